"""Learners of the values of a given policy: TD(λ), n-step TD and Monte Carlo."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.base import TableAgent, assign
from rlsuite.agents.tabular.given import exact_values, follow, policy_chances
from rlsuite.agents.tabular.table import Table, first_best, state_of
from rlsuite.agents.tabular.traces import (
    GROWING_TRACES,
    clear_traces,
    learn_with_traces,
    new_traces,
)
from rlsuite.agents.tabular.window import (
    GROWING_WINDOW,
    clear_window,
    episode_window,
    learn_with_window,
    step_window,
)
from rlsuite.core import checks
from rlsuite.core.agent import Detached
from rlsuite.core.arrays import Array, grown, padded
from rlsuite.core.contracts import DIVERGED, Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import Schedule, per_visit

_NEEDS_ROOM, _LOG_IS_FULL = 1, 2


class PredictionMemory(NamedTuple):
    """State values in a table of one column, the policy, and the error after each episode."""

    table: Table
    #: A learner has one of these two, and None for the other.
    traces: Any
    window: Any
    chances: Array
    #: The exact values, and each state's weight in the error. It is empty if none is tracked.
    truth: Array
    errors: Array
    #: One entry: how many `errors` there are.
    logged: Array


@kernel
def _policy(
    memory: PredictionMemory, obs: Array, mask: Array, rng: Array, action: Array, greedy: bool
) -> None:
    state = state_of(memory.table, obs)
    if greedy:
        action[0] = first_best(memory.chances, state, mask)[0]
    else:
        action[0] = follow(memory.chances[state], mask, rng)


@kernel
def _act(memory: PredictionMemory, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    _policy(memory, obs, mask, rng, action, False)


@kernel
def _next_value(table: Table, step: Transition) -> float:
    return 0.0 if step.terminated else float(table.q[state_of(table, step.next_obs), 0])


@kernel
def _log_error(memory: PredictionMemory, step: Transition, status: int) -> int:
    truth, errors, logged = memory.truth, memory.errors, memory.logged
    if status == DIVERGED or not (truth.size and (step.terminated or step.truncated)):
        return status
    total = 0.0
    for state in range(truth.shape[1]):
        total += truth[1, state] * (memory.table.q[state, 0] - truth[0, state]) ** 2
    errors[logged[0]] = math.sqrt(total)
    logged[0] += 1
    return status | _LOG_IS_FULL * (logged[0] == errors.size)  # type: ignore[no-any-return]


@kernel
def _trace_update(memory: PredictionMemory, step: Transition, rng: Array) -> int:
    table = memory.table
    state, after = state_of(table, step.obs), _next_value(table, step)
    status = learn_with_traces(table, memory.traces, state, np.uint64(0), step, after)
    return _log_error(memory, step, status)


@kernel
def _window_update(memory: PredictionMemory, step: Transition, rng: Array) -> int:
    table = memory.table
    state, after = state_of(table, step.obs), _next_value(table, step)
    status = learn_with_window(table, memory.window, state, np.uint64(0), step, after, False)
    return _log_error(memory, step, status)


class Predictor(TableAgent):
    """An agent that plays a given policy and learns its state values."""

    default_step_size = per_visit(0.5, 0.0, scale=20)

    def new_memory(
        self, policy: Any, gamma: float, step_size: Any, track_error: bool
    ) -> PredictionMemory:
        """Return a memory that still lacks its traces or window."""
        shape = self.table_shape()
        table = self.new_table((shape[0], 1), gamma, step_size)
        self.settings["policy"] = chances = policy_chances(policy, self.env, self.obs_codec, shape)
        tracked = checks.flag("track_error", track_error)
        truth = np.zeros((2, shape[0] * tracked))
        if tracked and not isinstance(self.env, Detached):
            truth[:] = exact_values(self.env, chances, table.gamma)
        logged = padded(1, np.int64)
        return PredictionMemory(table, None, None, chances, truth, np.zeros(128), logged)

    @property
    def values(self) -> Array:
        """The estimated value of each state. Writing to them changes the agent."""
        values: Array = self.memory.table.q[:, 0]
        return values

    @values.setter
    def values(self, values: Any) -> None:
        assign(self.values, values)

    @property
    def exact_values(self) -> Array:
        """The policy's true values, from the env's model."""
        return np.array(self._truth()[0])

    @property
    def error(self) -> float:
        """The root mean square error of `values`, over the states that the policy can reach."""
        exact, weights = self._truth()
        return math.sqrt(weights @ (self.values - exact) ** 2)

    @property
    def errors(self) -> Array:
        """The `error` after each episode."""
        if not self.memory.truth.size:
            raise ValueError("To keep the error after each episode, pass track_error=True.")
        return np.array(self.memory.errors[: self.memory.logged[0]])

    def default_masks(self, rows: Array) -> Array:
        """Return the actions that the policy plays."""
        return np.asarray(self.memory.chances[rows @ self.memory.table.strides] > 0)

    def service(self, status: int) -> None:
        """Make room in the traces or window, and for more errors."""
        if status & _NEEDS_ROOM:
            super().service(status)
        if status & _LOG_IS_FULL:
            errors = self.memory.errors
            self.memory = self.memory._replace(errors=grown(errors, 2 * errors.size))

    def check_memory(self) -> bool:
        """Return whether all indices are valid."""
        return super().check_memory() and 0 <= self.memory.logged[0] < self.memory.errors.size

    def _truth(self) -> Array:
        if self.memory.truth.size:
            return np.asarray(self.memory.truth)
        return exact_values(self.env, self.memory.chances, self.gamma)

    def _change(self, name: str, value: Any, **others: Any) -> None:
        if name == "gamma" and self.memory.truth.size:
            self.memory.truth[:] = exact_values(self.env, self.memory.chances, value)
        super()._change(name, value, **others)


class TD(Predictor):
    """TD(λ): each error R + gamma * V(S') - V(S) updates the states in proportion to their traces.

    Parameters
    ----------
    env, gamma, step_size, seed
        As for `QLearning`.
    policy : optional
        An action or a row of probabilities for each state, a function from an observation to
        either, or a plan or agent that has a `policy`. By default, legal actions at random.
    lam : float
        From 0, which updates only the last state, to 1.
    traces : {"accumulating", "replacing"}
    track_error : bool
        Whether to keep `errors`, which needs a model and one pass over the states an episode.

    References
    ----------
    Sutton (1988). Sutton and Barto (2018), sections 6.1 and 12.2.
    """

    kernels = Kernels(_act, _trace_update, _policy, clear_traces)
    growing = (*GROWING_TRACES, "errors")

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        policy: Any = None,
        lam: float = 0.0,
        traces: str = "accumulating",
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        track_error: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        memory = self.new_memory(policy, gamma, step_size, track_error)
        self.memory = memory._replace(traces=new_traces(lam, traces))
        if step_size is None:  # A long trace adds up many errors.
            start = self.default_step_size.start * max(1 - lam, 0.02)
            table = memory.table._replace(step_size=self.default_step_size._replace(start=start))
            self.memory = self.memory._replace(table=table)


class NStepTD(Predictor):
    """n-step TD: a state moves towards n rewards and then the value of the state n steps on.

    Parameters
    ----------
    env, policy, gamma, step_size, track_error, seed
        As for `TD`.
    n : int

    References
    ----------
    Sutton and Barto (2018), section 7.1.
    """

    kernels = Kernels(_act, _window_update, _policy, clear_window)
    growing = (*GROWING_WINDOW, "errors")

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        policy: Any = None,
        n: int = 4,
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        track_error: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        memory = self.new_memory(policy, gamma, step_size, track_error)
        self.memory = memory._replace(window=step_window(n))


class MonteCarloPrediction(Predictor):
    """When an episode ends, each state moves towards its return: by default, to their mean.

    After a time limit, the value of the last observation stands in for the rest of the return.

    Parameters
    ----------
    env, policy, gamma, step_size, track_error, seed
        As for `TD`.
    first_visit : bool
        Whether only a state's first visit in each episode counts.

    References
    ----------
    Sutton and Barto (2018), section 5.1 and equation 6.1.
    """

    kernels = NStepTD.kernels
    growing = NStepTD.growing
    default_step_size = per_visit()
    centres = False

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        policy: Any = None,
        first_visit: bool = False,
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        track_error: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        memory = self.new_memory(policy, gamma, step_size, track_error)
        self.memory = memory._replace(window=episode_window(memory.table.q.shape, first_visit))
