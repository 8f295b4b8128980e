"""The recent steps that wait for their n-step or Monte Carlo returns."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.tabular.table import Table, centre, discount_of, error_of, visit
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import rate
from rlsuite.core.snapshots import indices_within

GROWING_WINDOW = ("window.pairs", "window.numbers")
#: A Monte Carlo learner treats an episode that grows this long as cut by a time limit.
LONGEST = 2**17
OLDEST, WAITING = range(2)
REWARD, STEP_SIZE, DISCOUNT = range(3)
LATEST, COUNT = range(2)


class Window(NamedTuple):
    """A ring of steps, whose length is a power of two. It grows only until it holds `n`."""

    span: Array
    pairs: Array
    numbers: Array
    #: For each pair: the step of its latest first visit, and how many it has had. Empty if every
    #: visit counts.
    firsts: Array
    n: int

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Return whether a window from a file is safe for a table of this shape."""
        return (
            len(self.pairs) == len(self.numbers)
            and indices_within(self.span, len(self.pairs))
            and indices_within(self.pairs[:, 0], shape[0])
            and indices_within(self.pairs[:, 1], shape[1])
        )


def step_window(n: int) -> Window:
    """Return an empty window for returns of `n` steps."""
    return _window(checks.integer("n", n, 1, LONGEST - 1), (0, 0))


def episode_window(shape: tuple[int, ...], first_visit: bool) -> Window:
    """Return an empty window for whole episodes."""
    return _window(LONGEST, shape if checks.flag("first_visit", first_visit) else (0, 0))


def _window(n: int, firsts: tuple[int, ...]) -> Window:
    pairs, numbers = np.zeros((128, 2), np.uint32), np.zeros((128, 3))
    return Window(padded(2, np.int64), pairs, numbers, np.zeros((*firsts, 2)), n)


@kernel
def _slot(window: Window, age: int) -> Any:
    return np.uint64((window.span[OLDEST] + age) & (len(window.pairs) - 1))


@kernel
def _settle(
    table: Table, window: Window, slot: Any, reward: float, discount: float, next_value: float
) -> None:
    state, action = window.pairs[slot, 0], window.pairs[slot, 1]
    error = error_of(table, table.q[state, action], reward, discount, next_value)
    table.q[state, action] += window.numbers[slot, STEP_SIZE] * error


@kernel
def learn_with_window(
    table: Table,
    window: Window,
    state: Any,
    action: Any,
    step: Transition,
    next_value: float,
    cut: bool,
) -> int:
    """Add a step, and update the pairs whose returns it completes, the oldest first.

    `cut` completes them all, as the end of an episode does. Returns the status for `update`: 1 if
    the window needs more room.
    """
    span, pairs, numbers, firsts, n = window
    step_size = visit(table, state, action)
    if firsts.size:
        step_size, first = 0.0, firsts[state, action]
        if first[LATEST] < table.steps[0] - span[WAITING]:
            step_size = rate(table.step_size, table.steps[0] - 1, first[COUNT])
            first[LATEST], first[COUNT] = table.steps[0], first[COUNT] + 1
    slot, waiting = _slot(window, span[WAITING]), span[WAITING] + 1
    pairs[slot, 0], pairs[slot, 1] = state, action
    numbers[slot, REWARD], numbers[slot, STEP_SIZE] = step.reward, step_size
    ended = cut or step.terminated or step.truncated or waiting >= LONGEST
    if not ended and waiting < n:
        span[WAITING] = waiting
        return int(waiting + 1 >= len(pairs))
    reward, discount, onward = 0.0, discount_of(table, step), 1.0
    for age in range(waiting - 1, -1, -1):
        slot = _slot(window, age)
        reward, onward = numbers[slot, REWARD] + table.gamma * reward, discount
        discount *= table.gamma
        if ended:
            numbers[slot, REWARD], numbers[slot, DISCOUNT] = reward, onward
    if ended:
        for age in range(waiting):
            slot = _slot(window, age)
            _settle(table, window, slot, numbers[slot, REWARD], numbers[slot, DISCOUNT], next_value)
        span[OLDEST] = span[WAITING] = 0
    else:
        _settle(table, window, slot, reward, onward, next_value)
        span[OLDEST] = _slot(window, 1)
    centre(table)
    return 0


@kernel
def clear_window(memory: Any) -> None:
    """The `begin` kernel of a memory that has a `window`. It drops an abandoned episode."""
    memory.window.span[OLDEST] = memory.window.span[WAITING] = 0
