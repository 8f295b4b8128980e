"""Q-learning, with one table and with two."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.base import TabularAgent
from rlsuite.agents.tabular.choosing import act, policy
from rlsuite.agents.tabular.table import (
    Table,
    best_next,
    centre,
    discount_of,
    error_of,
    if_legal,
    learn_from,
    pair_of,
    state_of,
    visit,
)
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel, select
from rlsuite.core.rng import word
from rlsuite.core.schedules import Schedule, per_visit

_SIGNS = np.array([1.0, -1.0])


class QMemory(NamedTuple):
    """All that a one-step learner keeps."""

    table: Table


@kernel
def q_update(memory: Any, step: Transition, rng: Array) -> int:
    """Move Q(S, A) towards R + gamma * max Q(S', a), over the legal actions a."""
    learn_from(memory.table, step, best_next(memory.table, memory.table.q, step))
    return 0


class QLearning(TabularAgent):
    """Off-policy temporal-difference control, which learns the values of the best policy.

    Q(S, A) += step_size * (R + gamma * max_a Q(S', a) - Q(S, A)), from a table of zeros. The
    maximum is over legal actions, and is zero after termination but not after a time limit.

    Parameters
    ----------
    env : gymnasium.Env
        With `Discrete` actions, and observations that are `Discrete`, `MultiDiscrete` or a tuple
        of `Discrete`.
    gamma : float
        The discount, from 0 to 1.
    step_size : float or Schedule, optional
        Given one, the rule is exactly the textbook's. By default it falls as a pair is visited,
        and now and then one constant is added to all values to cancel their mean error.
    epsilon : float or Schedule, optional
        The chance of a random action. By default it falls as a state is visited, and most such
        steps head for a little-known state instead.
    exploration : optional
        A rule from `rlsuite.agents.exploration`. By default, epsilon-greedy.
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
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        self.memory = QMemory(table)


class DoubleQMemory(NamedTuple):
    """Two tables, as their mean and half their difference, so that acting reads only one."""

    table: Table
    half_gap: Array


@kernel
def _double_update(memory: DoubleQMemory, step: Transition, rng: Array) -> int:
    table, half_gap = memory
    bits = word(rng)
    sign, next_value = _SIGNS[bits & np.uint64(1)], 0.0
    if not step.terminated:
        following, mask = state_of(table, step.next_obs), step.next_mask
        best, chosen, ties = -np.inf, 0, 0
        for action in range(mask.size):
            own = table.q[following, action] + sign * half_gap[following, action]
            own = if_legal(own, mask, action)
            chosen, ties = select(own > best, action, chosen), select(own > best, 1, ties)
            if (own == best) & (own > -np.inf):  # Each of the tied actions is as likely.
                ties += 1
                chosen = select(word(rng) % np.uint64(ties) == 0, action, chosen)
            best = own if own > best else best
        next_value = table.q[following, chosen] - sign * half_gap[following, chosen]
    state, taken = pair_of(table, step)
    value = table.q[state, taken] + sign * half_gap[state, taken]
    error = error_of(table, value, step.reward, discount_of(table, step), next_value)
    change = 0.5 * visit(table, state, taken) * error
    table.q[state, taken] += change
    half_gap[state, taken] += sign * change
    centre(table)
    return 0


class DoubleQLearning(TabularAgent):
    """Q-learning without the upward bias of a maximum over noisy values.

    A coin picks one of two tables, and Q1(S, A) moves towards R + gamma * Q2(S', argmax Q1(S')).
    `q` is the mean of the two, and the agent acts on it.

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.

    References
    ----------
    van Hasselt (2010), "Double Q-learning". Sutton and Barto (2018), equation 6.10.
    """

    kernels = Kernels(act, _double_update, policy)
    # Noise between the tables biases the values downwards at every step, so it is kept low.
    default_step_size = per_visit(0.3, 0.0, scale=250)
    default_epsilon = per_visit(1.0, 0.3, scale=500)
    centring_wait = 500  # Small steps take longer to carry a goal's value back.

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
        self.memory = DoubleQMemory(table, padded(table.q.shape))

    @property
    def tables(self) -> tuple[Array, Array]:
        """Copies of the two tables."""
        return self.q + self.memory.half_gap, self.q - self.memory.half_gap
