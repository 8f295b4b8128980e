"""The table of action values that tabular learners share, and its kernels."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel, select
from rlsuite.core.rng import fraction, legal_action, scaled, word
from rlsuite.core.schedules import Schedule, rate

# Looking a mask entry up here spares a branch that the processor could not predict.
_PENALTY = np.array([-np.inf] + [-0.0] * 255)


class Table(NamedTuple):
    """Action values, how often each was updated, and the settings of the textbook rules."""

    q: Array
    visits: Array
    state_visits: Array
    #: One entry: the number of updates so far.
    steps: Array
    #: What each entry of an observation adds to the state's number.
    strides: Array
    gamma: float
    step_size: Schedule
    epsilon: Schedule


@kernel
def state_of(table: Table, obs: Array) -> Any:
    """Return an observation's row. It is unsigned, which spares the check for negative indices."""
    state = obs[obs.size - 1]
    for i in range(obs.size - 1):
        state += obs[i] * table.strides[i]
    return np.uint64(state)


@kernel
def legal_value(q: Array, state: Any, mask: Array, action: int) -> float:
    """Return an action's value, or -inf if it is illegal."""
    return float(q[state, action] + _PENALTY[np.uint8(mask[action])])


@kernel
def best_value(q: Array, state: Any, mask: Array) -> float:
    """Return the highest value among a state's legal actions."""
    best = legal_value(q, state, mask, 0)
    for action in range(1, mask.size):
        value = legal_value(q, state, mask, action)
        best = value if value > best else best
    return best


@kernel
def first_best(q: Array, state: Any, mask: Array) -> tuple[int, float, bool]:
    """Return the first of the best legal actions, its value, and whether another shares it."""
    first, best, second = 0, legal_value(q, state, mask, 0), -np.inf
    for action in range(1, mask.size):
        value = legal_value(q, state, mask, action)
        first = select(value > best, action, first)
        lower = value if value < best else best
        best = value if value > best else best
        second = lower if lower > second else second
    return first, best, second >= best


@kernel
def greedy(q: Array, state: Any, mask: Array, bits: np.uint64) -> int:
    """Return one of the best legal actions, picked evenly by the low half of `bits`."""
    first, best, tied = first_best(q, state, mask)
    if not tied:
        return first
    ties = 0
    for action in range(mask.size):
        ties += legal_value(q, state, mask, action) >= best
    skip, chosen = scaled(bits, ties), 0
    for action in range(mask.size - 1):
        skip -= legal_value(q, state, mask, action) >= best
        chosen += skip >= 0
    return chosen


@kernel
def explore(table: Table, state: Any, mask: Array, rng: Array) -> int:
    """Return an epsilon-greedy action. The random one may be the greedy one."""
    bits = word(rng)
    if fraction(bits) < rate(table.epsilon, table.steps[0], table.state_visits[state]):
        return legal_action(bits, mask)
    return greedy(table.q, state, mask, bits)


@kernel
def learn_from(table: Table, state: Any, action: Any, target: float) -> None:
    """Move a value towards the target of a real step, and count the visit."""
    step_size = rate(table.step_size, table.steps[0], table.visits[state, action])
    table.q[state, action] += step_size * (target - table.q[state, action])
    table.visits[state, action] += 1
    table.state_visits[state] += 1
    table.steps[0] += 1


@kernel
def act(memory: Any, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    """The `act` kernel of a memory that has a `table`."""
    action[0] = explore(memory.table, state_of(memory.table, obs), mask, rng)


@kernel
def policy(
    memory: Any, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    """The `policy` kernel of a memory that has a `table`."""
    table = memory.table
    state = state_of(table, obs)
    if deterministic:
        action[0] = first_best(table.q, state, mask)[0]
    else:
        action[0] = explore(table, state, mask, rng)
