"""What learners with a table offer in Python."""

import math
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.exploration import as_exploration
from rlsuite.agents.tabular.table import (
    COUNT_BONUS,
    DUE,
    FIRST_CENTRING,
    GAIN,
    GREEDY,
    SOFTMAX,
    Table,
)
from rlsuite.core import checks
from rlsuite.core.arrays import Array, grown, padded
from rlsuite.core.fusion import has_model, model_of
from rlsuite.core.online import CompiledAgent
from rlsuite.core.schedules import Schedule, as_schedule, constant, per_visit
from rlsuite.core.snapshots import indices_within

MAX_ENTRIES = 2**28
ZERO = constant(0.0)
_INSTEAD = "Use an agent with an approximator, such as DQN or FittedQ."


class TableAgent(CompiledAgent):
    """An agent whose memory has a field `table`.

    `gamma` and `step_size` may be assigned between calls of `learn`. A field of the memory that
    holds indices has a method ``fits(shape)``, and one that grows has its arrays in `growing`.
    """

    #: Large steps at first carry values far; the decay then averages the noise away.
    default_step_size: ClassVar[Schedule] = per_visit(1.0, 0.0, scale=25)
    #: Whether the default step size comes with `table.centre`.
    centres: ClassVar[bool] = True
    #: The steps before its first shift, for each entry of the table. Where steps cost, the zeros
    #: lure the agent to what is new, and an early shift would end that before a goal is found.
    centring_wait: ClassVar[int] = 50

    def table_shape(self) -> tuple[int, int]:
        """Return the numbers of states and actions, or say why the env has no table."""
        name, counts = type(self).__name__, self.obs_codec.counts
        if not isinstance(self.action_space, gym.spaces.Discrete):
            raise ValueError(
                f"{name} needs Discrete actions, but this env has {self.action_space}. "
                "Use an agent for continuous actions, such as CMAES."
            )
        if counts is None:
            raise ValueError(
                f"{name} needs countable observations, but this env has {self.observation_space}. "
                f"{_INSTEAD}"
            )
        shape = math.prod(counts.tolist()), int(self.action_space.n)
        if shape[0] * shape[1] > MAX_ENTRIES:
            raise ValueError(
                f"{name} holds at most {MAX_ENTRIES:,} values, and this env needs more. {_INSTEAD}"
            )
        return shape

    def new_table(self, shape: tuple[int, int], gamma: float, step_size: Any) -> Table:
        """Return a table of zeros that chooses greedily."""
        drift, is_default = padded(4), step_size is None
        drift[DUE] = max(FIRST_CENTRING, self.centring_wait * math.prod(shape))
        drift[GAIN] = 1.0
        return Table(
            q=padded(shape),
            visits=padded(shape),
            state_visits=padded(shape[0]),
            steps=padded(1),
            strides=self._strides(),
            drift=drift,
            scratch=padded(shape[0], np.uint32),
            familiarity=padded(shape, np.float32),
            played=padded(2, np.uint32),
            gamma=checks.number("gamma", gamma, 0, 1),
            step_size=self.default_step_size if is_default else as_schedule("step_size", step_size),
            centring=self.centres and is_default,
            epsilon=ZERO,
            default_exploration=False,
            rule=GREEDY,
            strength=ZERO,
        )

    def state_index(self, observation: Any) -> Any:
        """Return the row of the tables that holds an observation, or the rows of a batch."""
        rows, single = self.obs_codec.encode(observation)
        states = rows @ self.memory.table.strides
        return int(states[0]) if single else states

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
        self._change("step_size", as_schedule("step_size", value), centring=False)

    def service(self, status: int) -> None:
        """Double the length of the arrays that grow."""
        for path in self.growing:
            name, _, field = path.partition(".")
            if field:
                part = getattr(self.memory, name)
                longer = grown(getattr(part, field), 2 * len(getattr(part, field)))
                self._memory = self.memory._replace(**{name: part._replace(**{field: longer})})
        self.memory = self._memory

    def check_memory(self) -> bool:
        """Return whether the values are finite and all indices lie within the table."""
        fields, shape = self.memory._asdict(), self.memory.table.q.shape
        tables = [part for part in fields.values() if isinstance(part, Table)]
        return (
            all(np.array_equal(table.strides, self._strides()) for table in tables)
            and all(np.isfinite(table.q).all() for table in tables)
            and all((table.played < table.q.shape).all() for table in tables)
            and all(part.fits(shape) for part in fields.values() if hasattr(part, "fits"))
            and ("promised" not in fields or indices_within(fields["promised"][1:], shape[1]))
        )

    def explain_divergence(self) -> str:
        """Return the likely cause."""
        return "Lower step_size or lam."

    def _strides(self) -> Array:
        counts: Any = self.obs_codec.counts
        return np.array([math.prod(counts[i + 1 :].tolist()) for i in range(counts.size)], np.int64)

    def _change(self, name: str, value: Any, **others: Any) -> None:
        table = self.memory.table._replace(**{name: value}, **others)
        self.memory = self.memory._replace(table=table)
        if checks.accepts(type(self).__init__, name):
            self.settings[name] = value


class TabularAgent(TableAgent):
    """A control learner with a table of action values. `epsilon` may be assigned too."""

    #: A state is explored until it is well known, however late it is found.
    default_epsilon: ClassVar[Schedule] = per_visit(1.0, 0.07, scale=500)

    def action_table(self, gamma: float, step_size: Any, epsilon: Any, exploration: Any) -> Table:
        """Return the table of action values for the options that control learners share."""
        table = self.new_table(self.table_shape(), gamma, step_size)
        how = as_exploration(exploration)
        if how["rule"] == "epsilon_greedy":
            if epsilon is not None and how["epsilon"] is not None:
                raise ValueError("epsilon is given twice: by itself and in exploration. Drop one.")
            epsilon = how["epsilon"] or epsilon
            table = table._replace(
                epsilon=self.default_epsilon, default_exploration=epsilon is None
            )
        elif how["rule"] == "softmax":
            table = table._replace(rule=SOFTMAX, strength=how["temperature"])
        elif how["rule"] == "count_bonus":
            table = table._replace(rule=COUNT_BONUS, strength=how["weight"])
        else:
            if how["value"] is None:
                how["value"] = self.return_bound(table.gamma, "exploration.optimistic(value)")
            self.settings["exploration"], table.q[:] = how, how["value"]
            table = table._replace(centring=False)
        return table if epsilon is None else table._replace(epsilon=as_schedule("epsilon", epsilon))

    def return_bound(self, gamma: float, option: str) -> float:
        """Return a bound on the return from the rewards of the env's model, or ask for `option`."""
        if not has_model(self.env):
            raise ValueError(
                f"{type(self).__name__} needs a bound on the rewards, and this env has no model to "
                f"take one from. Give {option}."
            )
        mdp = model_of(self.env)
        last = float(mdp.rewards.max(where=mdp.terminated, initial=-np.inf))
        each = float(mdp.rewards.max(where=~mdp.terminated, initial=-np.inf))
        if gamma < 1:
            return max(last, each / (1 - gamma))
        if each > 0:
            raise ValueError(
                f"At gamma = 1 these rewards set no bound on the return. Give {option}, or a gamma "
                "below 1."
            )
        return max(last, 0.0)

    def highest_value(self, gamma: float, max_reward: Any, max_value: Any) -> float:
        """Return the bound on the return that an optimistic learner's options give."""
        if max_value is None and max_reward is None:
            max_value = self.return_bound(gamma, "max_value, the highest return, or max_reward")
        elif max_value is None:
            reward = checks.number("max_reward", max_reward)
            if gamma == 1 and reward > 0:
                raise ValueError("At gamma = 1, max_reward sets no bound. Give max_value instead.")
            max_value = reward / (1 - gamma) if reward > 0 else reward
        self.settings["max_value"] = value = checks.number("max_value", max_value)
        return value

    @property
    def q(self) -> Array:
        """The action values, of shape (n_states, n_actions). Writing to them changes the agent."""
        q: Array = getattr(self.memory, "hopes", self.memory.table.q)
        return q

    @q.setter
    def q(self, values: Any) -> None:
        assign(self.q, values)

    @property
    def visits(self) -> Array:
        """How often each action was taken in each state."""
        return np.asarray(self.memory.table.visits, np.int64)

    @property
    def values(self) -> Array:
        """The value of the best action in each state."""
        return np.asarray(offered(self.memory.table, self.masked).max(axis=1))

    @property
    def policy(self) -> Array:
        """The first of the best actions in each state."""
        return np.asarray(offered(self.memory.table, self.masked).argmax(axis=1))

    @property
    def epsilon(self) -> Schedule:
        """The schedule of the chance of a random action."""
        return Schedule(*self.memory.table.epsilon)

    @epsilon.setter
    def epsilon(self, value: float | Schedule) -> None:
        self._change("epsilon", as_schedule("epsilon", value), default_exploration=False)
        if as_exploration(self.settings.get("exploration"))["rule"] == "epsilon_greedy":
            self.settings.pop("exploration", None)

    def default_masks(self, rows: Array) -> Array:
        """Return the actions tried in each state, as only those are known to be legal."""
        return tried(self.memory.table, rows @ self.memory.table.strides)

    def check_memory(self) -> bool:
        """Return whether the values are finite and all indices lie within the table."""
        return super().check_memory() and bool(np.isfinite(self.q).all())


def assign(table: Array, values: Any) -> None:
    """Fill a table with a user's number or array."""
    if not np.isfinite(values).all():
        raise ValueError("Values must be finite.")
    table[:] = values


def tried(table: Table, states: Any) -> Array:
    """Return the actions tried in some states; all of them where none was."""
    seen = table.visits[states] > 0
    return np.asarray(seen | ~seen.any(axis=1, keepdims=True))


def offered(table: Table, masked: bool) -> Array:
    """Return the values, with -inf for actions that may be illegal."""
    return np.where(tried(table, slice(None)), table.q, -np.inf) if masked else table.q
