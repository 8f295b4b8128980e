"""Delayed Q-learning."""

from typing import Any, NamedTuple

import gymnasium as gym

from rlsuite.agents.tabular.base import ZERO, TabularAgent
from rlsuite.agents.tabular.choosing import play, policy
from rlsuite.agents.tabular.q_learning import q_update
from rlsuite.agents.tabular.table import Table, best_next, discount_of, pair_of, state_of, visit
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import Schedule, per_visit

TOTAL, COUNT, BEGAN, RESTING = range(4)
#: The optimistic values and the estimates take turns of this many steps to choose actions.
_TURN = 4096


class DelayedMemory(NamedTuple):
    """The optimistic values, and each pair's attempt to lower its own."""

    table: Table
    hopes: Array
    #: For each pair: the sum and count of its targets, the step of the first, and whether it rests.
    attempts: Array
    #: One entry: the step at which a value last changed.
    changed: Array
    m: int
    margin: float
    #: Whether the table holds estimates of its own, and not `hopes`.
    separate: bool


@kernel
def _act(memory: DelayedMemory, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    table = memory.table
    q = table.q if int(table.steps[0]) // _TURN % 2 else memory.hopes
    action[0] = play(table, q, state_of(table, obs), mask, rng)[0]


@kernel
def _update(memory: DelayedMemory, step: Transition, rng: Array) -> int:
    table, hopes, attempts, changed, m, margin, separate = memory
    state, action = pair_of(table, step)
    if separate:
        q_update(memory, step, rng)
    else:
        visit(table, state, action)
    attempt, now = attempts[state, action], table.steps[0]
    if attempt[RESTING] and attempt[BEGAN] > changed[0]:
        return 0
    if not attempt[COUNT]:
        attempt[BEGAN], attempt[RESTING] = now, False
    attempt[TOTAL] += step.reward + discount_of(table, step) * best_next(table, hopes, step)
    attempt[COUNT] += 1
    if attempt[COUNT] >= m:
        mean = attempt[TOTAL] / m
        if hopes[state, action] - mean >= 2 * margin:
            hopes[state, action], changed[0] = mean + margin, now
        else:
            attempt[RESTING] = attempt[BEGAN] > changed[0]
        attempt[TOTAL] = attempt[COUNT] = 0.0
    return 0


class DelayedQLearning(TabularAgent):
    """Model-free learning from optimistic values that fall only on the evidence of `m` steps.

    `q` starts at a bound on the return. A pair averages `m` targets R + gamma * max Q(S', a). If
    its value exceeds their mean by at least 2 * margin, it becomes the mean plus `margin`. A pair
    that fails, with no value changed since it began, rests until one does.

    The paper's `m` runs to hundreds of millions, and with a small one chance pulls values down for
    good. So by default `m` is 5 and `q` only explores: `values`, `policy` and `predict` come from
    Q-learning on the same steps, and the two take turns to act. Given `m`, the method is exactly
    the paper's: one table, played greedily.

    Parameters
    ----------
    env, gamma, seed
        As for `QLearning`.
    m : int, optional
    margin : float, optional
        The paper's epsilon_1. By default, 1e-4 of the size of `max_value`.
    max_reward, max_value : float, optional
        A bound on one reward, or on the return. By default it is taken from the env's model.
    epsilon : float or Schedule, optional
        The chance of a random action.

    References
    ----------
    Strehl, Li, Wiewiora, Langford and Littman (2006), "PAC model-free reinforcement learning".
    """

    kernels = Kernels(_act, _update, policy)
    default_epsilon = per_visit(0.5, 0.1, scale=1000)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        m: int | None = None,
        margin: float | None = None,
        max_reward: float | None = None,
        max_value: float | None = None,
        gamma: float = 0.99,
        epsilon: float | Schedule | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        separate = m is None
        epsilon = ZERO if epsilon is None and not separate else epsilon
        table = self.action_table(gamma, None, epsilon, None)
        hopes = padded(table.q.shape) if separate else table.q
        hopes[:] = highest = self.highest_value(table.gamma, max_reward, max_value)
        self.memory = DelayedMemory(
            table,
            hopes,
            attempts=padded((*hopes.shape, 4)),
            changed=padded(1),
            m=checks.integer("m", 5 if m is None else m, 1),
            margin=checks.number("margin", 1e-4 * abs(highest) if margin is None else margin, 0),
            separate=separate,
        )
