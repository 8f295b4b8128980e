"""The base of agents that keep their examples and fit a model to all of them now and then."""

import functools
import math
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx.spaces import one_hot_starts, warn_of_missing_mask
from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.core.arrays import Array, grown
from rlsuite.core.codecs import Codec, encode_masks, mask_size
from rlsuite.core.snapshots import checked_like

_FIRST_FIT = 100
_GROWTH = 1.25
_MOST_ONE_HOT = 2048
_MOST_REMEMBERED = 4096


class Reservoir:
    """Rows of several arrays. Once it is full, each row ever added is as likely to be in it.

    Keeping only the latest would forget the mistakes that a good policy no longer makes.
    """

    def __init__(self, capacity: int, **examples: Array) -> None:
        self.capacity, self.seen = checks.integer("buffer_size", capacity, 1, 10**8), 0
        self.columns = {name: np.asarray(row)[None][:0] for name, row in examples.items()}

    def __len__(self) -> int:
        return min(self.seen, self.capacity)

    def __getitem__(self, name: str) -> Array:
        return self.columns[name][: len(self)]

    def add(self, rng: np.random.Generator, *values: Any) -> None:
        """Offer one row, with a value for each column."""
        row = self.seen if self.seen < self.capacity else int(rng.random() * (self.seen + 1))
        if row < self.capacity:
            for (name, column), value in zip(self.columns.items(), values, strict=True):
                if row == len(column):
                    column = self.columns[name] = grown(column, min(self.capacity, 2 * row + 64))
                column[row] = value
        self.seen += 1

    def replace(self, columns: dict[str, Array], seen: Any) -> None:
        """Hold these rows in place of any others, making room for them all."""
        checked = {
            name: np.array(checked_like(name, columns[name], like, any_length=True))
            for name, like in self.columns.items()
        }
        (count,) = {*map(len, checked.values())}
        self.seen = checks.integer("The number of examples", seen, count)
        self.capacity = max(count, 1) if self.seen > count else max(count, self.capacity)
        self.columns, self.seen = checked, self.seen if count else 0


class RefittingAgent(Agent):
    """An agent with `examples`, which calls `refit` at step counts that grow by a quarter.

    A subclass writes `refit` and `decide`, and calls `count_step` from `update`.
    """

    examples: Reservoir
    transient: ClassVar[tuple[str, ...]] = ("_remembered", "_forests", "_writer")

    def __init__(self, env: gym.Env[Any, Any], refit_every: int | None, seed: int | None) -> None:
        super().__init__(env, seed=seed)
        self.obs_codec = Codec(env.observation_space, "observation")
        self.action_codec = Codec(env.action_space, "action")
        self._every = None if refit_every is None else checks.integer("refit_every", refit_every, 1)
        self._steps, self._next_fit = 0, self._every or _FIRST_FIT
        #: Whether the agent has learned under action masks.
        self.masked = False
        self._everything = np.ones((1, mask_size(self.action_space)), np.int8)
        self._starts = np.zeros(0, np.int64)

    def refit(self) -> None:
        """Fit the model to the examples now."""
        raise NotImplementedError

    def decide(self, rows: Array, masks: Array, deterministic: bool) -> Array:
        """Return a flat action for each flat observation."""
        raise NotImplementedError

    def count_step(self) -> None:
        """Note a step, and refit if it is time."""
        self._steps += 1
        if self._steps >= self._next_fit:
            self._next_fit = self._steps + (self._every or math.ceil(self._steps * (_GROWTH - 1)))
            self.refit()

    def use_one_hot(self) -> None:
        """Give `inputs` a column for each value of a countable observation, unless too many."""
        starts = one_hot_starts(self.obs_codec)
        self._starts = starts if starts.size and starts[-1] <= _MOST_ONE_HOT else starts[:0]

    def inputs(self, rows: Array) -> Array:
        """Return flat observations as a learner sees them."""
        if not self._starts.size:
            return rows.astype(float)
        columns = np.zeros((len(rows), self._starts[-1]))
        np.put_along_axis(columns, rows + self._starts[:-1], 1, axis=1)
        return columns

    def one_row(self, observation: Any) -> Array:
        """Return one checked observation as a batch of one."""
        row, write = self._writer
        write(observation)
        return row[None].copy()

    @functools.cached_property
    def _writer(self) -> tuple[Array, Any]:
        row = self.obs_codec.buffer()
        return row, self.obs_codec.writer(row)

    def one_mask(self, mask: Any, *, may_be_empty: bool = False) -> Array:
        """Return one checked mask as a batch of one."""
        if mask is None or not self._everything.size:
            return self._everything
        checked = encode_masks(mask, 1, self._everything.size, may_be_empty=may_be_empty)
        self.masked |= bool(checked.any() and not checked.all())
        return checked

    def remembered(self, compute: Any, rows: Array, masks: Array) -> Array:
        """Return ``compute(rows, masks)``, sparing a slow learner a single row that it has seen."""
        if len(rows) != 1:
            return np.asarray(compute(rows, masks))
        known, key = vars(self).setdefault("_remembered", {}), rows.tobytes() + masks.tobytes()
        if key not in known:
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            known[key] = compute(rows, masks)
        return np.array(known[key])

    def forget_predictions(self) -> None:
        """Drop all that was derived from a model which has changed."""
        for name in RefittingAgent.transient:
            vars(self).pop(name, None)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the action for one observation or a batch, and `state` unchanged.

        It follows stable-baselines3's `predict`, and never alters training.
        """
        rows, single = self.obs_codec.encode(observation)
        size = self._everything.size
        if action_masks is None or not size:
            if self.masked:
                warn_of_missing_mask(self, 3)
            masks = self._everything.repeat(len(rows), axis=0)
        else:
            masks = encode_masks(action_masks, len(rows), size)
        was_training, self.training = self.training, False
        try:
            actions = self.action_codec.decode(self.decide(rows, masks, deterministic))
        finally:
            self.training = was_training
        return actions[0] if single else actions, state

    def tabulate(self, masks: Array, observations: Array | None = None) -> Array | None:
        """Return the deterministic policy's action in every state."""
        states = np.arange(len(masks)) if observations is None else observations
        return np.asarray(self.predict(states, deterministic=True, action_masks=masks)[0])

    def get_state(self) -> dict[str, Any]:
        """Return the examples, and when the next fit is due."""
        examples = self.examples
        return {
            "examples": [{name: examples[name] for name in examples.columns}, examples.seen],
            "steps": [self._steps, self._next_fit],
            "masked": self.masked,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, refusing observations outside their space."""
        self.examples.replace(*state["examples"])
        self._steps, self._next_fit = (checks.integer("A step count", n) for n in state["steps"])
        self.masked = bool(state["masked"])
        for name in (name for name in self.examples.columns if name.endswith("observations")):
            if not self.obs_codec.within(self.examples[name]).all():
                raise ValueError("Its examples lie outside the observation space.")
        self.forget_predictions()
