"""Sarsa."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.base import TabularAgent
from rlsuite.agents.tabular.table import Table, explore, learn_from, policy, state_of
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import Schedule, per_visit
from rlsuite.core.snapshots import indices_within

# An on-policy learner's values include its exploration, so that has to fade.
STEP_SIZE = per_visit(0.5, 0.0, scale=100)
EPSILON = per_visit(1.0, 0.0, scale=50)


class SarsaMemory(NamedTuple):
    """The table, and the action that the last update counted on."""

    table: Table
    #: The state (-1 for none) and the action.
    promised: Array


@kernel
def _act(memory: SarsaMemory, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    state = state_of(memory.table, obs)
    if memory.promised[0] == np.int64(state) and mask[memory.promised[1]]:
        action[0] = memory.promised[1]
    else:
        action[0] = explore(memory.table, state, mask, rng)


@kernel
def _update(memory: SarsaMemory, step: Transition, rng: Array) -> int:
    table = memory.table
    target = step.reward
    if not step.terminated:
        next_state = state_of(table, step.next_obs)
        next_action = explore(table, next_state, step.next_mask, rng)
        memory.promised[0], memory.promised[1] = next_state, next_action
        target += table.gamma * table.q[next_state, next_action]
    learn_from(table, state_of(table, step.obs), np.uint64(step.action[0]), target)
    return 0


@kernel
def _begin(memory: SarsaMemory) -> None:
    memory.promised[0] = -1


class Sarsa(TabularAgent):
    """On-policy temporal-difference control, which allows for its own exploration.

    Q(S, A) += step_size * (R + gamma * Q(S', A') - Q(S, A)), from a table of zeros. `update` picks
    A', and the next `act` in S' returns it.

    Parameters
    ----------
    env : gymnasium.Env
        With countable observations and `Discrete` actions.
    gamma : float
        The discount, from 0 to 1.
    step_size, epsilon : float or Schedule
        By default both fall as a state is visited.
    seed : int, optional

    References
    ----------
    Rummery and Niranjan (1994). Sutton and Barto (2018), equation 6.7.
    """

    kernels = Kernels(_act, _update, policy, _begin)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        gamma: float = 0.99,
        step_size: float | Schedule = STEP_SIZE,
        epsilon: float | Schedule = EPSILON,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        self.memory = SarsaMemory(self.new_table(gamma, step_size, epsilon), padded(2, np.int64))
        self.memory.promised[0] = -1

    def check_memory(self) -> bool:
        """Return whether the promised action exists."""
        return super().check_memory() and indices_within(self.memory.promised[1:], self.q.shape[1])
