"""Dyna-Q."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular import model as models
from rlsuite.agents.tabular.base import EPSILON, STEP_SIZE, TabularAgent
from rlsuite.agents.tabular.model import ACTION, PAIRS, STATE, Model, expected_target, remember
from rlsuite.agents.tabular.q_learning import q_update
from rlsuite.agents.tabular.table import Table, act, policy, state_of
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.rng import below
from rlsuite.core.schedules import Schedule, rate


class DynaMemory(NamedTuple):
    """The table and the learned model."""

    table: Table
    model: Model
    planning_steps: int


@kernel
def _update(memory: DynaMemory, step: Transition, rng: Array) -> int:
    table, model, planning_steps = memory
    q_update(memory, step, rng)
    state, next_state = state_of(table, step.obs), state_of(table, step.next_obs)
    full = remember(model, state, step.action[0], next_state, step)
    for _ in range(planning_steps):
        pair = below(rng, model.used[PAIRS])
        state, action = np.uint64(model.pairs[pair, STATE]), np.uint64(model.pairs[pair, ACTION])
        step_size = rate(table.step_size, table.steps[0] - 1, table.visits[state, action] - 1)
        target = expected_target(model, table, state, action)
        table.q[state, action] += step_size * (target - table.q[state, action])
    return int(full)


class DynaQ(TabularAgent):
    """Q-learning that also plans with a model learned from its own steps.

    After each real update it updates `planning_steps` pairs, drawn evenly from those it has tried.
    The textbook's model keeps a pair's last outcome. This one counts them all and plans with their
    mean, which is the same in a deterministic world and right in a stochastic one.

    Parameters
    ----------
    env : gymnasium.Env
        With countable observations and `Discrete` actions.
    planning_steps : int
    gamma : float
        The discount, from 0 to 1.
    step_size, epsilon : float or Schedule
        By default both fall as a state is visited.
    seed : int, optional

    References
    ----------
    Sutton (1990). Sutton and Barto (2018), section 8.2.
    """

    kernels = Kernels(act, _update, policy)
    growing = tuple(f"model.{name}" for name in models.GROWING)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        planning_steps: int = 10,
        gamma: float = 0.99,
        step_size: float | Schedule = STEP_SIZE,
        epsilon: float | Schedule = EPSILON,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.new_table(gamma, step_size, epsilon)
        steps = checks.integer("planning_steps", planning_steps, 0, 10**7)
        self.memory = DynaMemory(table, models.new_model(table.q.shape), steps)

    def service(self, status: int) -> None:
        """Make room in the model."""
        self.memory = self.memory._replace(model=models.with_room(self.memory.model))

    def check_memory(self) -> bool:
        """Return whether the model's indices are valid."""
        return super().check_memory() and models.is_sound(self.memory.model)
