"""R-max."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.choosing import policy, steer
from rlsuite.agents.tabular.dyna import MAX_PLANNING_STEPS
from rlsuite.agents.tabular.model import (
    ACTION,
    BACKUPS,
    PAIRS,
    STATE,
    Model,
    ModelAgent,
    new_model,
    remember,
    reward_scale,
)
from rlsuite.agents.tabular.queue import Queue, new_queue, reconsider, sweep
from rlsuite.agents.tabular.sweeping import RELATIVE_THRESHOLD
from rlsuite.agents.tabular.table import Table, pair_of, visit
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import Schedule, constant

KNOWN, CREDIT = range(2)
#: The most updates that can be saved up for the step at which a pair becomes known.
_MOST_CREDIT = 100_000


class RMaxMemory(NamedTuple):
    """The learned model, with a queue for the optimistic values and one for the table's."""

    table: Table
    model: Model
    hopes: Array
    hopes_queue: Queue
    queue: Queue
    #: The visits that make a pair known, and the updates saved up.
    counts: Array
    max_value: float
    planning_steps: int
    #: Whether the table holds values without optimism, and the visits needed keep doubling.
    separate: bool


@kernel
def _doubt(memory: RMaxMemory, threshold: float) -> None:
    """Double the visits that make a pair known, and plan afresh from the highest value."""
    table, model, hopes, queue = memory.table, memory.model, memory.hopes, memory.hopes_queue
    memory.counts[KNOWN] *= 2
    queue.heap[0] = 0
    for pair in range(model.used[PAIRS]):
        state, action = model.pairs[pair, STATE], model.pairs[pair, ACTION]
        hopes[state, action] = memory.max_value
        queue.places[np.int64(state) * hopes.shape[1] + np.int64(action)] = 0
    for pair in range(model.used[PAIRS]):
        state, action = model.pairs[pair, STATE], model.pairs[pair, ACTION]
        if table.visits[state, action] >= memory.counts[KNOWN]:
            reconsider(table, hopes, model, queue, state, action, threshold)


@kernel
def _update(memory: RMaxMemory, step: Transition, rng: Array) -> int:
    table, model, hopes, hopes_queue, queue, counts, _, planning_steps, separate = memory
    state, action = pair_of(table, step)
    visit(table, state, action)
    visits = table.visits[state, action]
    status = remember(model, table, step) if separate or visits <= counts[KNOWN] else 0
    threshold = RELATIVE_THRESHOLD * reward_scale(model)
    if separate and table.steps[0] >= 16.0 * counts[KNOWN] ** 2:
        _doubt(memory, threshold)
    counts[CREDIT] = min(counts[CREDIT] + planning_steps, max(_MOST_CREDIT, planning_steps))
    # One loop serves both tables, so that the planner is compiled once.
    for plain in range(1 + separate):
        q, waiting = (table.q, queue) if plain else (hopes, hopes_queue)
        known, most = (1, planning_steps) if plain else (counts[KNOWN], counts[CREDIT])
        if plain or visits % known == 0:
            reconsider(table, q, model, waiting, state, action, threshold)
        done = sweep(table, q, model, waiting, most, threshold, float(known))
        if not plain:
            counts[CREDIT] -= done
            model.used[BACKUPS] += done
    return status


class RMax(ModelAgent):
    """Plans in a learned model in which a pair tried fewer than `m` times has the highest value.

    So it heads for whatever it does not know yet, however far away. It plans by prioritized
    sweeping, to 0.001 standard deviations of the reward.

    Parameters
    ----------
    env, gamma, seed
        As for `QLearning`.
    m : int, optional
        Given one, a pair's model is fixed after `m` visits, as in the paper. By default the model
        keeps learning and `m` starts at 1 and doubles whenever the steps have quadrupled. Then `q`
        only steers: `values`, `policy` and `predict` come from the model without optimism.
    max_reward, max_value : float, optional
        A bound on one reward, or on the return. By default it is taken from the env's model.
    planning_steps : int
        The updates allowed for each step. Unused ones are saved, up to 100,000.
    epsilon : float or Schedule
        The chance of a random action.

    References
    ----------
    Brafman and Tennenholtz (2002). Strehl, Li and Littman (2009), section 3.1.
    """

    kernels = Kernels(steer, _update, policy)
    default_step_size = constant(1.0)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        m: int | None = None,
        max_reward: float | None = None,
        max_value: float | None = None,
        planning_steps: int = 5,
        gamma: float = 0.99,
        epsilon: float | Schedule = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table, counts = self.action_table(gamma, None, epsilon, None), padded(2, np.int64)
        counts[:] = 1 if m is None else checks.integer("m", m, 1), _MOST_CREDIT
        hopes = padded(table.q.shape) if m is None else table.q
        hopes[:] = highest = self.highest_value(table.gamma, max_reward, max_value)
        self.memory = RMaxMemory(
            table,
            new_model(hopes.shape),
            hopes,
            hopes_queue=new_queue(hopes.size),
            queue=new_queue(hopes.size if m is None else 0),
            counts=counts,
            max_value=highest,
            planning_steps=checks.integer("planning_steps", planning_steps, 1, MAX_PLANNING_STEPS),
            separate=m is None,
        )

    def check_memory(self) -> bool:
        """Return whether all indices and counts are in range."""
        known, credit = self.memory.counts.tolist()
        return super().check_memory() and known >= 1 and 0 <= credit <= MAX_PLANNING_STEPS
