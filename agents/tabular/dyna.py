"""Dyna-Q and Dyna-Q+."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.choosing import act, policy, steer
from rlsuite.agents.tabular.model import (
    ACTION,
    BACKUPS,
    PAIRS,
    STATE,
    Model,
    ModelAgent,
    expected_target,
    new_model,
    remember,
    reward_scale,
)
from rlsuite.agents.tabular.q_learning import q_update
from rlsuite.agents.tabular.table import Table, best_value, pair_of
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded, padded_copy
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.rng import below, legal_action, word
from rlsuite.core.schedules import Schedule, per_visit, rate

MAX_PLANNING_STEPS = 10**7
#: Planning averages the outcomes, so the step size has little noise to remove.
_STEP_SIZE = per_visit(1.0, 0.0, scale=50)
#: The default kappa, in standard deviations of the reward.
_RELATIVE_KAPPA = 3e-3


class DynaMemory(NamedTuple):
    """The table and the learned model."""

    table: Table
    model: Model
    planning_steps: int


@kernel
def back_up(table: Table, q: Array, state: Any, action: Any, target: float) -> None:
    """Move a value towards a planned target, at the step size of the pair's last real step."""
    visits = max(table.visits[state, action] - 1, 0.0)
    step_size = rate(table.step_size, table.steps[0] - 1, visits)
    q[state, action] += step_size * (target - q[state, action])


@kernel
def _update(memory: DynaMemory, step: Transition, rng: Array) -> int:
    table, model, planning_steps = memory
    q_update(memory, step, rng)
    status = remember(model, table, step)
    for _ in range(planning_steps):
        pair = below(rng, model.used[PAIRS])
        state, action = model.pairs[pair, STATE], model.pairs[pair, ACTION]
        target = expected_target(model, table.q, table.gamma, state, action)
        back_up(table, table.q, state, action, target)
    model.used[BACKUPS] += 1 + planning_steps
    return status


class DynaQ(ModelAgent):
    """Q-learning that also plans with a model learned from its own steps.

    After each real update it updates `planning_steps` pairs, drawn evenly from those it has tried.
    The textbook's model keeps a pair's last outcome. This one counts them all and plans with their
    mean, which is right in a stochastic world. In a world that has looked deterministic, a pair's
    new outcome replaces the old, as in the textbook, unless the old one comes back.

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.
    planning_steps : int

    References
    ----------
    Sutton (1990). Sutton and Barto (2018), section 8.2.
    """

    kernels = Kernels(act, _update, policy)
    default_step_size = _STEP_SIZE

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        planning_steps: int = 10,
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        steps = checks.integer("planning_steps", planning_steps, 0, MAX_PLANNING_STEPS)
        self.memory = DynaMemory(table, new_model(table.q.shape), steps)


class DynaPlusMemory(NamedTuple):
    """Dyna's memory, with the values that include the bonus."""

    table: Table
    model: Model
    hopes: Array
    #: The step at which each pair was last tried.
    tried_at: Array
    planning_steps: int
    kappa: float
    #: Whether the table holds values without the bonus, and `kappa` follows the rewards' scale.
    separate: bool


@kernel
def _plus_update(memory: DynaPlusMemory, step: Transition, rng: Array) -> int:
    table, model, hopes, tried_at, planning_steps, kappa, separate = memory
    q_update(memory, step, rng)
    status, now = remember(model, table, step), table.steps[0]
    state, action = pair_of(table, step)
    tried_at[state, action] = now
    if separate:
        kappa *= reward_scale(model)
        back_up(
            table, hopes, state, action, expected_target(model, hopes, table.gamma, state, action)
        )
    for _ in range(planning_steps):
        state = np.uint64(model.pairs[below(rng, model.used[PAIRS]), STATE])
        action = np.uint64(legal_action(word(rng), model.masks[state]))
        if not model.newest[state, action]:
            target = table.gamma * best_value(hopes, state, model.masks[state])
        else:
            target = expected_target(model, hopes, table.gamma, state, action)
            if separate:
                plain = expected_target(model, table.q, table.gamma, state, action)
                back_up(table, table.q, state, action, plain)
        bonus = kappa * math.sqrt(now - tried_at[state, action])
        back_up(table, hopes, state, action, target + bonus)
    model.used[BACKUPS] += 1 + planning_steps
    return status


class DynaQPlus(ModelAgent):
    """Dyna-Q that goes back to what it has not tried for long, and so finds changes.

    Planning adds kappa * sqrt(steps since the pair was tried) to the reward. It also covers the
    untried actions of known states, which it takes to stay put for nothing.

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.
    planning_steps : int
    kappa : float, optional
        Given one, there is one table, as in the textbook. By default it is 0.003 standard
        deviations of the reward, and `q` only steers: `values`, `policy` and `predict` come from
        a second table without the bonus, so that the final policy makes no detours.

    References
    ----------
    Sutton (1990). Sutton and Barto (2018), section 8.3.
    """

    kernels = Kernels(steer, _plus_update, policy)
    default_step_size = _STEP_SIZE

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        planning_steps: int = 10,
        kappa: float | None = None,
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        self.memory = DynaPlusMemory(
            table,
            new_model(table.q.shape),
            hopes=padded_copy(table.q) if kappa is None else table.q,
            tried_at=padded(table.q.shape),
            planning_steps=checks.integer("planning_steps", planning_steps, 0, MAX_PLANNING_STEPS),
            kappa=_RELATIVE_KAPPA if kappa is None else checks.number("kappa", kappa, 0),
            separate=kappa is None,
        )
