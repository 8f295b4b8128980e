"""Control with eligibility traces: Sarsa(λ) and Watkins's Q(λ)."""

from typing import Any, NamedTuple

import gymnasium as gym

from rlsuite.agents.tabular.base import TabularAgent
from rlsuite.agents.tabular.choosing import act, keep_promise, no_promise, policy, promise
from rlsuite.agents.tabular.table import Table, best_next, best_value, pair_of
from rlsuite.agents.tabular.traces import (
    GROWING_TRACES,
    Traces,
    clear_traces,
    learn_with_traces,
    new_traces,
)
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import Schedule


class SarsaLambdaMemory(NamedTuple):
    """Sarsa's memory, with traces."""

    table: Table
    traces: Traces
    promised: Array


@kernel
def _sarsa_update(memory: SarsaLambdaMemory, step: Transition, rng: Array) -> int:
    state, action = pair_of(memory.table, step)
    next_value, probe = promise(memory, step, rng)
    status = learn_with_traces(memory.table, memory.traces, state, action, step, next_value)
    if probe:
        clear_traces(memory)
    return status


@kernel
def _sarsa_begin(memory: SarsaLambdaMemory) -> None:
    clear_traces(memory)
    memory.promised[0] = -1


class SarsaLambda(TabularAgent):
    """Sarsa whose error also updates the pairs that led up to it.

    A pair's trace rises when it is played and decays by gamma * lam a step. Each pair moves by
    step_size * trace * error. Traces end with the episode, and when they fall below 1e-6.
    They are also cut by a random action that the values do not allow for (see `Sarsa`).

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.
    lam : float
        From 0, which is `Sarsa`, to 1.
    traces : {"replacing", "accumulating"}
        Whether playing a pair sets its trace to 1 or adds 1.

    References
    ----------
    Singh and Sutton (1996). Sutton and Barto (2018), section 12.7.
    """

    kernels = Kernels(keep_promise, _sarsa_update, policy, _sarsa_begin)
    growing = GROWING_TRACES

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        lam: float = 0.5,
        traces: str = "replacing",
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        self.memory = SarsaLambdaMemory(table, new_traces(lam, traces), no_promise())


class QLambdaMemory(NamedTuple):
    """The table and its traces."""

    table: Table
    traces: Traces


@kernel
def _watkins_update(memory: QLambdaMemory, step: Transition, rng: Array) -> int:
    table, traces = memory
    state, action = pair_of(table, step)
    if table.q[state, action] < best_value(table.q, state, step.mask):
        clear_traces(memory)
    return learn_with_traces(table, traces, state, action, step, best_next(table, table.q, step))


class QLambda(TabularAgent):
    """Watkins's Q(λ): Q-learning with traces, which an action that is not greedy cuts.

    The error of such an action reaches no earlier pair. One that ties for the best is greedy.

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.
    lam, traces
        As for `SarsaLambda`.

    References
    ----------
    Watkins (1989), "Learning from delayed rewards". Sutton and Barto (2018), section 12.10.
    """

    kernels = Kernels(act, _watkins_update, policy, clear_traces)
    growing = GROWING_TRACES

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        lam: float = 0.5,
        traces: str = "replacing",
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        self.memory = QLambdaMemory(table, new_traces(lam, traces))
