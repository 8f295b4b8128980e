"""Linear weights with eligibility traces. A step costs only as much as the traces that are live."""

from typing import NamedTuple

import numpy as np

from rlsuite.agents.approx.features import TILES, Features
from rlsuite.core.arrays import Array, padded
from rlsuite.core.jit import kernel
from rlsuite.core.snapshots import indices_within

MAX_WEIGHTS = 2**26
#: A trace below this is dropped.
_FADED = 1e-4


class Traced(NamedTuple):
    """A row of weights for each feature, and the traces that are not zero, in no order."""

    weights: Array
    #: For each live trace, its row and column, and its value.
    places: Array
    traces: Array
    live: Array
    #: For each weight, one more than the number of its trace; zero if it has none.
    slots: Array


def new_traced(features: Features, columns: int) -> Traced:
    """Return zero weights without traces."""
    shape = features.scratch.size, columns
    size = shape[0] * columns
    if size > MAX_WEIGHTS:
        raise ValueError(
            f"{shape[0]:,} features for {columns:,} actions make more than {MAX_WEIGHTS:,} "
            "weights. Use fewer features."
        )
    places, slots = padded((size, 2), np.uint32), padded(shape, np.uint32)
    return Traced(padded(shape), places, padded(size), padded(1, np.int64), slots)


def is_sound(traced: Traced) -> bool:
    """Return whether weights and traces from a file are finite, and safe for the kernels."""
    count = int(traced.live[0])
    rows, columns = traced.places[:count].T
    return bool(
        count == len(rows) == np.count_nonzero(traced.slots)
        and indices_within(rows, len(traced.weights))
        and indices_within(columns, traced.weights.shape[1])
        and np.array_equal(traced.slots[rows, columns], np.arange(count) + 1)
        and np.isfinite(traced.weights).all()
        and np.isfinite(traced.traces).all()
    )


@kernel
def mark(traced: Traced, features: Features, column: int, amount: float, replace: bool) -> None:
    """Add `amount` times the active features to a column's traces. Tiles may `replace` theirs."""
    basis = features.scratch
    kept = 0.0 if replace and basis.kind == TILES else 1.0
    for i in range(basis.active.size):
        row = np.uint64(basis.active[i])
        slot = np.int64(traced.slots[row, column]) - 1
        if slot < 0:
            slot = traced.live[0]
            traced.places[slot, 0], traced.places[slot, 1], traced.traces[slot] = row, column, 0.0
            traced.slots[row, column] = traced.live[0] = slot + 1
        traced.traces[slot] = kept * traced.traces[slot] + amount * basis.value[i]


@kernel
def reinforce(traced: Traced, amount: float, decay: float) -> None:
    """Add `amount` times each trace to its weight, then multiply the traces by `decay`."""
    weights, places, traces, count, slots = traced
    for slot in range(count[0] - 1, -1, -1):
        row, column = places[slot, 0], places[slot, 1]
        weights[row, column] += amount * traces[slot]
        traces[slot] *= decay
        if abs(traces[slot]) < _FADED:
            last = count[0] = count[0] - 1
            places[slot, 0], places[slot, 1] = places[last, 0], places[last, 1]
            traces[slot], slots[places[slot, 0], places[slot, 1]] = traces[last], slot + 1
            slots[row, column] = 0


@kernel
def forget(traced: Traced) -> None:
    """Drop all traces."""
    for slot in range(traced.live[0]):
        traced.slots[traced.places[slot, 0], traced.places[slot, 1]] = 0
    traced.live[0] = 0
