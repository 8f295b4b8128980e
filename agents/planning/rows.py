"""Sparse rows of backups, packed so that a policy can be swept quickly."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.core.mdp import FiniteMDP

ONE, TWO = np.uint64(1), np.uint64(2)


class Rows(NamedTuple):
    """Each row's value is its reward plus a weighted sum of the values of some states."""

    starts: Array
    targets: Array
    weights: Array
    rewards: Array


def empty_rows(count: int, entries: int, dtype: DTypeLike = np.float64) -> Rows:
    """Return room for `count` rows. Entries that are never written take no memory."""
    starts = np.zeros(count + 1, np.uint32)
    return Rows(
        starts, np.empty(entries, np.uint32), np.empty(entries, dtype), np.zeros(count, dtype)
    )


def policy_rows(mdp: FiniteMDP, count: int, dtype: DTypeLike = np.float64) -> Rows:
    """Return room for one action's outcomes in each of `count` states."""
    return empty_rows(count, min(mdp.probabilities.size, count * mdp.widest), dtype)


@kernel
def row_value(rows: Rows, row: Any, values: Array) -> float:
    """Return the value of a row, whose number is unsigned."""
    value: float = added(rows.rewards[row], rows, row, values)
    return value


@kernel
def added(total: Any, rows: Rows, row: Any, values: Array) -> Any:
    """Return `total` plus a row's weighted sum."""
    entry, stop = np.uint64(rows.starts[row]), np.uint64(rows.starts[row + ONE])
    while entry + TWO < stop:  # Three at a time, which is all of a slippery grid's row.
        more = _term(rows, entry, values) + _term(rows, entry + ONE, values)
        total, entry = total + _term(rows, entry + TWO, values) + more, entry + TWO + ONE
    while entry < stop:
        total, entry = total + _term(rows, entry, values), entry + ONE
    return total


@kernel
def _term(rows: Rows, entry: Any, values: Array) -> float:
    term: float = rows.weights[entry] * values[rows.targets[entry]]
    return term
