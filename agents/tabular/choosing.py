"""The kernels that choose actions from a table."""

import math
from typing import Any

import numpy as np

from rlsuite.agents.tabular.table import (
    GREEDY,
    SOFTMAX,
    Table,
    best_value,
    first_best,
    greedy,
    if_legal,
    state_of,
)
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import Transition
from rlsuite.core.hints import rarely
from rlsuite.core.jit import kernel, select
from rlsuite.core.rng import fraction, legal_action, uniform, word
from rlsuite.core.schedules import rate

_UNTRIED = np.finfo(np.float64).max
_HALF_HEEDED_AFTER = 20.0
#: The share of the default's exploring steps that are not random.
_DIRECTED = 0.7


@kernel
def _guessed_greedy(q: Array, guesses: Array, state: Any, mask: Array, bits: np.uint64) -> int:
    """Return what `greedy` would.

    The state's last choice is usually still the only best. The processor goes on with that guess
    while it checks the row, whereas it would have to wait for a search.
    """
    guess = guesses[state]
    value, as_good = q[state, guess], 0
    for action in range(mask.size):
        as_good += if_legal(q[state, action], mask, action) >= value
    if as_good == 1 and mask[guess]:
        return int(guess)
    chosen = greedy(q, state, mask, bits)
    guesses[state] = chosen
    return chosen


@kernel
def _weigh(table: Table, q: Array, state: Any, mask: Array, rng: Array) -> tuple[int, float]:
    """Return a draw from the softmax or count-bonus policy, and that policy's mean value."""
    strength = rate(table.strength, table.steps[0], table.state_visits[state])
    top, total, weighted, chosen = -np.inf, 0.0, 0.0, 0
    for action in range(q.shape[1]):
        if not mask[action]:
            continue
        score, visits = q[state, action], table.visits[state, action]
        if table.rule != SOFTMAX:
            bonus = strength * math.sqrt(math.log(table.state_visits[state]) / visits)
            score = score + bonus if visits else _UNTRIED
        # The weight of the lower of this score and the top one so far, where the higher has 1.
        lower = 1.0 if score == top else 0.0
        if table.rule == SOFTMAX and score != top:
            lower = math.exp(-abs(score - top) / strength)
        kept, weight = (lower, 1.0) if score > top else (1.0, lower)
        top, total = max(top, score), kept * total + weight
        weighted = kept * weighted + weight * q[state, action]
        if uniform(rng) * total < weight:
            chosen = action
    return chosen, weighted / total


@kernel
def epsilon_in(table: Table, state: Any) -> float:
    """Return the chance of a random action in a state."""
    return rate(table.epsilon, table.steps[0], table.state_visits[state])


@kernel
def _heeded(table: Table, state: Any) -> float:
    """Return the share of a state's random actions that on-policy values allow for."""
    if not table.default_exploration:
        return 1.0
    return float(_HALF_HEEDED_AFTER / (_HALF_HEEDED_AFTER + table.state_visits[state]))


@kernel
def _least_familiar(table: Table, state: Any, mask: Array, chosen: Any) -> Any:
    """Return the action that led to the least visited state; `chosen` if none is better.

    Random steps seldom get far along a rival route, least of all among pits. An action that ended
    the episode counts as leading to the start, which is well known.
    """
    least = table.familiarity[state, chosen] + table.visits[state, chosen]
    for action in range(mask.size):
        known = -if_legal(
            -table.familiarity[state, action] - table.visits[state, action], mask, action
        )
        chosen, least = select(known < least, action, chosen), min(known, least)
    return chosen


@kernel
def share_of_exploring(table: Table, state: Any, mask: Array, action: Any, legal: int) -> float:
    """Return the chance that an exploring step plays `action`, one of `legal` actions."""
    if not table.default_exploration:
        return 1 / legal
    directed = _least_familiar(table, state, mask, np.int64(action)) == action
    return float((1 - _DIRECTED) / legal + _DIRECTED * directed)


@kernel
def _choose(table: Table, q: Array, state: Any, mask: Array, rng: Array) -> tuple[int, bool]:
    """Return an action by the table's rule and the values `q`, and whether it was to explore."""
    bits, epsilon = word(rng), epsilon_in(table, state)
    if fraction(bits) < epsilon:
        action = legal_action(bits, mask)
        if table.default_exploration and fraction(bits) < _DIRECTED * epsilon:
            action = _least_familiar(table, state, mask, action)
        return action, True
    if not rarely(table.rule != GREEDY):
        return _guessed_greedy(q, table.scratch, state, mask, bits), False
    return _weigh(table, q, state, mask, rng)[0], False


@kernel
def play(table: Table, q: Array, state: Any, mask: Array, rng: Array) -> tuple[int, bool]:
    """Choose while learning, and note where the last choice led."""
    action, explores = _choose(table, q, state, mask, rng)
    if table.default_exploration:
        table.familiarity[table.played[0], table.played[1]] = table.state_visits[state]
        table.played[0], table.played[1] = state, action
    return action, explores


@kernel
def expected_value(table: Table, state: Any, mask: Array, rng: Array) -> float:
    """Return the mean value of the action that the table's rule would choose."""
    if table.rule == GREEDY:
        chosen = best_value(table.q, state, mask)
    else:
        chosen = _weigh(table, table.q, state, mask, rng)[1]
    shortfall, count = 0.0, 0
    for action in range(mask.size):
        shortfall += (chosen - table.q[state, action]) * (mask[action] != 0)
        count += mask[action] != 0
    return chosen - epsilon_in(table, state) * _heeded(table, state) / count * shortfall


@kernel
def act(memory: Any, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    """The `act` kernel of a memory that has a `table`."""
    table = memory.table
    action[0] = play(table, table.q, state_of(table, obs), mask, rng)[0]


@kernel
def steer(memory: Any, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    """The `act` kernel of a memory that explores by the values in its field `hopes`."""
    action[0] = play(memory.table, memory.hopes, state_of(memory.table, obs), mask, rng)[0]


@kernel
def decide(table: Table, obs: Array, mask: Array, rng: Array, deterministic: bool) -> int:
    """Return the first of the best actions, or else one that explores."""
    if deterministic:
        return first_best(table.q, state_of(table, obs), mask)[0]
    return _choose(table, table.q, state_of(table, obs), mask, rng)[0]


@kernel
def policy(
    memory: Any, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    """The `policy` kernel of a memory that has a `table`."""
    action[0] = decide(memory.table, obs, mask, rng, deterministic)


def no_promise() -> Array:
    """Return the `promised` field of an on-policy learner: a state (-1 for none) and an action."""
    promised = padded(2, np.int64)
    promised[0] = -1
    return promised


@kernel
def promise(memory: Any, step: Transition, rng: Array) -> tuple[float, bool]:
    """Choose the action that follows a step. Return its value, and whether it is a probe.

    A probe is a random action that the values do not allow for. The best action's value stands in
    for its own, and what follows it must not reach earlier steps.
    """
    if step.terminated:
        return 0.0, False
    table = memory.table
    state = state_of(table, step.next_obs)
    action, random = play(table, table.q, state, step.next_mask, rng)
    memory.promised[0], memory.promised[1] = state, action
    value = table.q[state, np.uint64(action)]
    if random and table.default_exploration and uniform(rng) >= _heeded(table, state):
        best = best_value(table.q, state, step.next_mask)
        return best, value < best
    return value, False


@kernel
def keep_promise(memory: Any, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    """The `act` kernel that plays the action which the last update counted on."""
    state, promised = memory.promised[0], memory.promised[1]
    if state == np.int64(state_of(memory.table, obs)) and mask[np.uint64(promised)]:
        action[0] = promised
    else:
        act(memory, obs, mask, rng, action)
