"""Sarsa and Expected Sarsa."""

from typing import Any, NamedTuple

import gymnasium as gym

from rlsuite.agents.tabular.base import TabularAgent
from rlsuite.agents.tabular.choosing import (
    act,
    expected_value,
    keep_promise,
    no_promise,
    policy,
    promise,
)
from rlsuite.agents.tabular.q_learning import QMemory
from rlsuite.agents.tabular.table import Table, learn_from, state_of
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import Schedule


class SarsaMemory(NamedTuple):
    """The table, and the action that the last update counted on."""

    table: Table
    promised: Array


@kernel
def _update(memory: SarsaMemory, step: Transition, rng: Array) -> int:
    learn_from(memory.table, step, promise(memory, step, rng)[0])
    return 0


@kernel
def _begin(memory: SarsaMemory) -> None:
    memory.promised[0] = -1


class Sarsa(TabularAgent):
    """On-policy temporal-difference control, which allows for its own exploration.

    Q(S, A) += step_size * (R + gamma * Q(S', A') - Q(S, A)), from a table of zeros. `update` picks
    A', and the next `act` in S' returns it.

    With the default `epsilon`, the values allow for a falling share of the random actions: after
    the others, the best action stands in for A'. So the policy that is learned becomes greedy
    while exploration goes on. Given an `epsilon`, they allow for all.

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.

    References
    ----------
    Rummery and Niranjan (1994). Sutton and Barto (2018), equation 6.7.
    """

    kernels = Kernels(keep_promise, _update, policy, _begin)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        self.memory = SarsaMemory(table, no_promise())


@kernel
def _expected_update(memory: QMemory, step: Transition, rng: Array) -> int:
    table, next_value = memory.table, 0.0
    if not step.terminated:
        next_value = expected_value(table, state_of(table, step.next_obs), step.next_mask, rng)
    learn_from(table, step, next_value)
    return 0


class ExpectedSarsa(TabularAgent):
    """Sarsa without the noise of the next action.

    Q(S, A) moves towards R + gamma * sum_a pi(a | S') Q(S', a), where pi is the exploring policy.

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.

    References
    ----------
    van Seijen, van Hasselt, Whiteson and Wiering (2009). Sutton and Barto (2018), equation 6.9.
    """

    kernels = Kernels(act, _expected_update, policy)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        self.memory = QMemory(table)
