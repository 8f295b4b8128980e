"""Eligibility traces, kept as a list so that a step costs time only in the live ones."""

import math
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.tabular.table import Table, centre, discount_of, error_of, visit
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import DIVERGED, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.snapshots import indices_within

GROWING_TRACES = ("traces.pairs", "traces.weights")
#: A trace is dropped when it falls below this share of a new one.
CUTOFF = 1e-6


class Traces(NamedTuple):
    """The pairs with a live trace."""

    #: One entry: how many there are.
    used: Array
    pairs: Array
    #: Each pair's trace times its step size.
    weights: Array
    lam: float
    replacing: bool

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Return whether traces from a file are safe for a table of this shape."""
        return (
            0 <= self.used[0] < len(self.pairs) == len(self.weights)
            and indices_within(self.pairs[:, 0], shape[0])
            and indices_within(self.pairs[:, 1], shape[1])
        )


def new_traces(lam: float, kind: str) -> Traces:
    """Check the options, and return traces of which none is live."""
    lam = checks.number("lam", lam, 0, 1)
    replacing = checks.choice("kind of traces", kind, ("accumulating", "replacing")) == "replacing"
    return Traces(padded(1, np.int64), np.zeros((64, 2), np.uint32), np.zeros(64), lam, replacing)


@kernel
def learn_with_traces(
    table: Table, traces: Traces, state: Any, action: Any, step: Transition, next_value: float
) -> int:
    """Raise a pair's trace, spread the step's error over all traces, and decay them.

    Returns the status for `update`: 1 if the list needs more room.
    """
    q, pairs, weights, used = table.q, traces.pairs, traces.weights, traces.used[0]
    error = error_of(table, q[state, action], step.reward, discount_of(table, step), next_value)
    if not math.isfinite(error):
        return DIVERGED
    step_size = weight = visit(table, state, action)
    decay, least, kept = table.gamma * traces.lam, CUTOFF * step_size, np.uint64(0)
    for i in range(used):
        row, column, earlier = pairs[i, 0], pairs[i, 1], weights[i]
        if (row == state) & (column == action):
            weight += 0.0 if traces.replacing else earlier
        elif earlier > least:
            q[row, column] += earlier * error
            pairs[kept, 0], pairs[kept, 1], weights[kept] = row, column, earlier * decay
            kept += np.uint64(1)
    q[state, action] += weight * error
    pairs[kept, 0], pairs[kept, 1], weights[kept] = state, action, weight * decay
    traces.used[0] = np.int64(kept) + 1
    centre(table)
    return int(traces.used[0] == len(weights))


@kernel
def clear_traces(memory: Any) -> None:
    """The `begin` kernel of a memory that has `traces`."""
    memory.traces.used[0] = 0
