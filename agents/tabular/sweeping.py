"""Prioritized sweeping."""

from typing import Any, NamedTuple

import gymnasium as gym

from rlsuite.agents.tabular.choosing import act, policy
from rlsuite.agents.tabular.dyna import MAX_PLANNING_STEPS
from rlsuite.agents.tabular.model import (
    BACKUPS,
    Model,
    ModelAgent,
    new_model,
    remember,
    reward_scale,
)
from rlsuite.agents.tabular.queue import Queue, new_queue, reconsider, sweep
from rlsuite.agents.tabular.table import Table, pair_of, visit
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import Schedule, constant

#: The default threshold, in standard deviations of the reward.
RELATIVE_THRESHOLD = 1e-3


class SweepingMemory(NamedTuple):
    """The table, the learned model and the pairs that wait for an update."""

    table: Table
    model: Model
    queue: Queue
    planning_steps: int
    threshold: float
    #: Whether `threshold` follows the rewards' scale.
    relative: bool


@kernel
def _update(memory: SweepingMemory, step: Transition, rng: Array) -> int:
    table, model, queue, planning_steps, threshold, relative = memory
    state, action = pair_of(table, step)
    visit(table, state, action)
    status = remember(model, table, step)
    if relative:
        threshold *= reward_scale(model)
    reconsider(table, table.q, model, queue, state, action, threshold)
    model.used[BACKUPS] += sweep(table, table.q, model, queue, planning_steps, threshold, 1.0)
    return status


class PrioritizedSweeping(ModelAgent):
    """Planning with a learned model that updates the pairs with the largest errors first.

    A real step queues its pair. Then up to `planning_steps` pairs are updated towards their
    expected targets, and each update queues the pairs that lead to its state. The model is
    `DynaQ`'s, so it is right in a stochastic world.

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.
        The step size is 1 by default, as the targets are already averages.
    planning_steps : int
    threshold : float, optional
        Smaller errors are left alone. By default, 0.001 standard deviations of the reward.

    References
    ----------
    Moore and Atkeson (1993). Sutton and Barto (2018), section 8.4.
    """

    kernels = Kernels(act, _update, policy)
    default_step_size = constant(1.0)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        planning_steps: int = 5,
        threshold: float | None = None,
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        relative = threshold is None
        self.memory = SweepingMemory(
            table,
            new_model(table.q.shape),
            new_queue(table.q.size),
            checks.integer("planning_steps", planning_steps, 1, MAX_PLANNING_STEPS),
            RELATIVE_THRESHOLD if relative else checks.number("threshold", threshold, 0),
            relative,
        )
