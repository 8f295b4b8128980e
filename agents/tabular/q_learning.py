"""Q-learning."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.base import EPSILON, STEP_SIZE, TabularAgent
from rlsuite.agents.tabular.table import Table, act, best_value, learn_from, policy, state_of
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import Schedule


class QMemory(NamedTuple):
    """All that Q-learning keeps."""

    table: Table


@kernel
def q_update(memory: Any, step: Transition, rng: Array) -> int:
    """Move Q(S, A) towards R + gamma * max Q(S', a), over the legal actions a."""
    table = memory.table
    target = step.reward
    if not step.terminated:
        target += table.gamma * best_value(table.q, state_of(table, step.next_obs), step.next_mask)
    learn_from(table, state_of(table, step.obs), np.uint64(step.action[0]), target)
    return 0


class QLearning(TabularAgent):
    """Off-policy temporal-difference control, which learns the values of the best policy.

    Q(S, A) += step_size * (R + gamma * max_a Q(S', a) - Q(S, A)), from a table of zeros. The
    maximum is over legal actions, and is zero after termination but not after a time limit.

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
    Watkins and Dayan (1992), "Q-learning". Sutton and Barto (2018), equation 6.8.
    """

    kernels = Kernels(act, q_update, policy)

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
        self.memory = QMemory(self.new_table(gamma, step_size, epsilon))
