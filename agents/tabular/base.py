"""What every learner with a table of action values offers in Python."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.table import Table
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.online import CompiledAgent
from rlsuite.core.schedules import Schedule, as_schedule, per_visit

MAX_ENTRIES = 2**28
#: Full steps at first carry values far; the decay then averages the noise away.
STEP_SIZE = per_visit(1.0, 0.0, scale=50)
#: A state is explored until it is well known, however late it is found.
EPSILON = per_visit(1.0, 0.05, scale=500)


class TabularAgent(CompiledAgent):
    """An agent whose memory has a field `table`.

    `gamma`, `step_size` and `epsilon` may be assigned between calls of `learn`.
    """

    def new_table(self, gamma: float, step_size: Any, epsilon: Any) -> Table:
        """Return a table of zeros for the env's spaces."""
        name, counts = type(self).__name__, self.obs_codec.counts
        if not isinstance(self.action_space, gym.spaces.Discrete):
            raise ValueError(
                f"{name} needs Discrete actions, but this env has {self.action_space}. "
                "Use an agent for continuous actions, such as CMAES."
            )
        if counts is None:
            raise ValueError(
                f"{name} needs countable observations, but this env has {self.observation_space}. "
                "Use an agent with an approximator, such as DQN or FittedQ."
            )
        shape = math.prod(counts.tolist()), int(self.action_space.n)
        if shape[0] * shape[1] > MAX_ENTRIES:
            raise ValueError(
                f"{name} holds at most {MAX_ENTRIES:,} values, and this env needs more. "
                "Use an agent with an approximator, such as DQN or FittedQ."
            )
        return Table(
            q=padded(shape),
            visits=padded(shape),
            state_visits=padded(shape[0]),
            steps=padded(1),
            strides=self._strides(),
            gamma=checks.number("gamma", gamma, 0, 1),
            step_size=as_schedule("step_size", step_size),
            epsilon=as_schedule("epsilon", epsilon),
        )

    @property
    def q(self) -> Array:
        """The action values, of shape (n_states, n_actions). Writing to them changes the agent."""
        q: Array = self.memory.table.q
        return q

    @q.setter
    def q(self, values: Any) -> None:
        if not np.isfinite(values).all():
            raise ValueError("Action values must be finite.")
        self.memory.table.q[:] = values

    @property
    def visits(self) -> Array:
        """How often each action was taken in each state."""
        return np.asarray(self.memory.table.visits, np.int64)

    @property
    def values(self) -> Array:
        """The value of the best action in each state."""
        return np.asarray(self._offered_q().max(axis=1))

    @property
    def policy(self) -> Array:
        """The first of the best actions in each state."""
        return np.asarray(self._offered_q().argmax(axis=1))

    @property
    def gamma(self) -> float:
        """The discount."""
        return float(self.memory.table.gamma)

    @gamma.setter
    def gamma(self, value: float) -> None:
        self._change("gamma", checks.number("gamma", value, 0, 1))

    @property
    def step_size(self) -> Schedule:
        """The schedule of the step size."""
        return Schedule(*self.memory.table.step_size)

    @step_size.setter
    def step_size(self, value: float | Schedule) -> None:
        self._change("step_size", as_schedule("step_size", value))

    @property
    def epsilon(self) -> Schedule:
        """The schedule of the chance of a random action."""
        return Schedule(*self.memory.table.epsilon)

    @epsilon.setter
    def epsilon(self, value: float | Schedule) -> None:
        self._change("epsilon", as_schedule("epsilon", value))

    def default_masks(self, rows: Array) -> Array:
        """Return the actions tried in each state, as only those are known to be legal."""
        return self._tried(rows @ self.memory.table.strides)

    def check_memory(self) -> bool:
        """Return whether the table is finite and fits the observations."""
        table = self.memory.table
        return bool(np.array_equal(table.strides, self._strides()) and np.isfinite(table.q).all())

    def _strides(self) -> Array:
        counts: Any = self.obs_codec.counts
        return np.append(np.cumprod(counts[:0:-1])[::-1], 1)

    def _tried(self, states: Any) -> Array:
        tried = self.memory.table.visits[states] > 0
        return np.asarray(tried | ~tried.any(axis=1, keepdims=True))

    def _offered_q(self) -> Array:
        return np.where(self._tried(slice(None)), self.q, -np.inf) if self.masked else self.q

    def _change(self, name: str, value: Any) -> None:
        self.memory = self.memory._replace(table=self.memory.table._replace(**{name: value}))
        if checks.accepts(type(self).__init__, name):
            self.settings[name] = value
