"""The table that tabular learners share, and the kernels that read and update it."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Transition
from rlsuite.core.hints import rarely
from rlsuite.core.jit import kernel, select
from rlsuite.core.rng import scaled
from rlsuite.core.schedules import Schedule, rate

GREEDY, SOFTMAX, COUNT_BONUS = range(3)
ERRORS, WEIGHTS, DUE, GAIN = range(4)
FIRST_CENTRING = 1000.0
#: Where episodes terminate, values near their ends do not share the common error.
_EPISODIC_GAIN = 0.05
# Looking a mask entry up here spares a branch that the processor could not predict.
_PENALTY = np.array([-np.inf] + [-0.0] * 255)


class Table(NamedTuple):
    """Values, how often each was tried, and the settings of the textbook rules.

    A table of state values has a single column.
    """

    q: Array
    visits: Array
    state_visits: Array
    #: One entry: the number of steps so far.
    steps: Array
    #: What each entry of an observation adds to the state's number.
    strides: Array
    #: For `centre`: two sums, the step at which it next shifts, and the share that it applies.
    drift: Array
    #: For each state, a guess at the best action. It affects only speed.
    scratch: Array
    #: For each pair, the visits to the state that followed it, when it was last played; and the
    #: state and action last played. Only the default exploration keeps them.
    familiarity: Array
    played: Array
    gamma: float
    step_size: Schedule
    centring: bool
    epsilon: Schedule
    #: Whether exploration is the default: most exploring steps head for little-known states, and
    #: an on-policy learner's values gradually cease to allow for them.
    default_exploration: bool
    #: How to choose when not at random, and that rule's temperature or weight.
    rule: int
    strength: Schedule


@kernel
def state_of(table: Table, obs: Array) -> Any:
    """Return an observation's row. It is unsigned, which spares the check for negative indices."""
    state = obs[obs.size - 1]
    for i in range(obs.size - 1):
        state += obs[i] * table.strides[i]
    return np.uint64(state)


@kernel
def pair_of(table: Table, step: Transition) -> tuple[Any, Any]:
    """Return the row and column of a step's state and action."""
    return state_of(table, step.obs), np.uint64(step.action[0])


@kernel
def if_legal(value: float, mask: Array, action: int) -> float:
    """Return `value`, or -inf if the action is illegal."""
    return float(value + _PENALTY[np.uint8(mask[action])])


@kernel
def best_value(q: Array, state: Any, mask: Array) -> float:
    """Return the highest value among a state's legal actions."""
    best = if_legal(q[state, 0], mask, 0)
    for action in range(1, mask.size):
        value = if_legal(q[state, action], mask, action)
        best = value if value > best else best
    return best


@kernel
def first_best(q: Array, state: Any, mask: Array) -> tuple[int, float]:
    """Return the first of the best legal actions, and its value."""
    first, best = 0, if_legal(q[state, 0], mask, 0)
    for action in range(1, mask.size):
        value = if_legal(q[state, action], mask, action)
        first = select(value > best, action, first)
        best = value if value > best else best
    return first, best


@kernel
def greedy(q: Array, state: Any, mask: Array, bits: np.uint64) -> int:
    """Return one of the best legal actions, picked evenly by the low half of `bits`."""
    best, ties = best_value(q, state, mask), 0
    for action in range(mask.size):
        ties += if_legal(q[state, action], mask, action) >= best
    skip, chosen = scaled(bits, ties), 0
    for action in range(mask.size - 1):
        skip -= if_legal(q[state, action], mask, action) >= best
        chosen += skip >= 0
    return chosen


@kernel
def visit(table: Table, state: Any, action: Any) -> float:
    """Count a real step, and return the step size for it."""
    step_size = rate(table.step_size, table.steps[0], table.visits[state, action])
    table.visits[state, action] += 1
    table.state_visits[state] += 1
    table.steps[0] += 1
    return step_size


@kernel
def error_of(
    table: Table, value: float, reward: float, discount: float, next_value: float
) -> float:
    """Return reward + discount * next_value - value, and note it for `centre`."""
    error = reward + discount * next_value - value
    if table.centring:
        table.drift[ERRORS] += error
        table.drift[WEIGHTS] += 1.0 - discount
        if discount == 0:
            table.drift[GAIN] = _EPISODIC_GAIN
    return error


@kernel
def centre(table: Table) -> None:
    """Now and then, add to all tried entries the constant that cancels the mean recent error.

    One-step updates correct an error common to all values by only 1 - gamma of it at a time, and
    fastest where they are most frequent, which hides the differences between actions. The shift
    keeps the fixed point, where the mean error is zero. Shifts are further apart than the table
    is long, so they cost constant time a step.
    """
    if table.centring and rarely(table.steps[0] >= table.drift[DUE]):
        shift = table.drift[GAIN] * table.drift[ERRORS] / (table.drift[WEIGHTS] + 10.0)
        for state in range(table.q.shape[0]):
            for action in range(table.q.shape[1]):
                table.q[state, action] += shift if table.visits[state, action] else 0.0
        wait = max(FIRST_CENTRING, float(table.q.size), table.steps[0] / 50)
        table.drift[ERRORS], table.drift[WEIGHTS], table.drift[DUE] = 0, 0, table.steps[0] + wait


@kernel
def discount_of(table: Table, step: Transition) -> float:
    """Return gamma, even at a time limit, or zero after termination."""
    return 0.0 if step.terminated else table.gamma


@kernel
def learn_from(table: Table, step: Transition, next_value: float) -> None:
    """Move the value of a real step towards its reward plus the discounted `next_value`."""
    state, action = pair_of(table, step)
    value = table.q[state, action]
    error = error_of(table, value, step.reward, discount_of(table, step), next_value)
    table.q[state, action] = value + visit(table, state, action) * error
    centre(table)


@kernel
def best_next(table: Table, q: Array, step: Transition) -> float:
    """Return the highest legal value in `q` after a step, or zero after termination."""
    if step.terminated:
        return 0.0
    return best_value(q, state_of(table, step.next_obs), step.next_mask)
