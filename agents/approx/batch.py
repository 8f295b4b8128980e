"""The base of agents that fit action values to a set of transitions."""

import math
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx.refitting import RefittingAgent, Reservoir
from rlsuite.agents.approx.spaces import action_count
from rlsuite.agents.approx.transitions import Transitions, flattened
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.schedules import Schedule, as_schedule, exponential
from rlsuite.core.snapshots import indices_within

EPSILON = exponential(1.0, 0.2, half_life=1500)
_CAUTION = 0.65


class BatchAgent(RefittingAgent):
    """Learns online with epsilon-greedy play, or from recorded data with `fit`.

    A subclass writes `iterate` and `values`.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        gamma: float,
        epsilon: float | Schedule,
        iterations: int,
        caution: float | None,
        refit_every: int | None,
        buffer_size: int,
        seed: int | None,
    ) -> None:
        super().__init__(env, refit_every, seed)
        self.n_actions = action_count(self)
        self.gamma = checks.number("gamma", gamma, 0, 1)
        self.epsilon = as_schedule("epsilon", epsilon)
        self.iterations = checks.integer("iterations", iterations, 1)
        self.caution = None if caution is None else checks.number("caution", caution, 0, 1)
        row = self.obs_codec.buffer()
        example: Any = row, 0, 0.0, row, False, self._everything[0]
        self.examples = Reservoir(buffer_size, **Transitions(*example)._asdict())

    @property
    def data(self) -> Transitions:
        """The transitions that are kept, with flat observations and actions counted from zero."""
        return Transitions._make(self.examples[name] for name in Transitions._fields)

    def chance_of_noise(self) -> float:
        """Return the chance of a random action that backups allow for: `caution` or its default."""
        if self.caution is not None:
            return self.caution
        sample = self.data.observations[-1000:]
        novel = self.obs_codec.counts is None and 2 * len(np.unique(sample, axis=0)) > len(sample)
        return _CAUTION if novel and self.data.terminated.any() else 0.0

    def iterate(self, iterations: int | None) -> None:
        """Improve the values from `data`. None means until they should have settled."""
        raise NotImplementedError

    def values(self, rows: Array, masks: Array) -> Array:
        """Return a row of action values for each flat observation. Illegal ones may be anything."""
        raise NotImplementedError

    def fit(self, data: Any, *, iterations: int | None = None) -> Self:
        """Learn from recorded transitions, without touching the env.

        All of them are used, in place of any kept so far, and `learn` then adds to them.

        Parameters
        ----------
        data : Transitions, or a mapping with the same names
        iterations : int, optional
            By default, enough for the values to settle.
        """
        count = None if iterations is None else checks.integer("iterations", iterations, 1)
        flat = flattened(data, self.obs_codec, self.action_codec)
        self.examples.replace(flat._asdict(), len(flat.rewards))
        self.masked |= not self.examples["next_action_masks"][~flat.terminated].all()
        self._steps = max(self._steps, len(flat.rewards))  # It explores as if it had played them.
        self._next_fit = self._steps
        self.iterate(count)
        return self

    def refit(self) -> None:
        """Run `iterations` iterations on the transitions so far."""
        if len(self.examples):
            self.iterate(self.iterations)

    def q_values(self, observation: Any) -> Array:
        """Return the value of each action for one observation, or a row for each of a batch."""
        rows, single = self.obs_codec.encode(observation)
        q = self.values(rows, self._everything.repeat(len(rows), axis=0))
        return q[0] if single else q

    def decide(self, rows: Array, masks: Array, deterministic: bool) -> Array:
        """Return the first of the best legal actions; or explore, and break ties at random."""
        if deterministic:
            return np.asarray(self._best(rows, masks).argmax(axis=1)[:, None])
        draws = self.rng.random((len(rows), 1 + self.n_actions))
        greedy = draws[:, :1] >= self.epsilon(self._steps)
        choices = np.where(greedy, self._best(rows, masks), masks) if greedy.any() else masks
        return np.asarray((choices + 0.5 * draws[:, 1:]).argmax(axis=1)[:, None])

    def _best(self, rows: Array, masks: Array) -> Array:
        q = np.where(masks, self.remembered(self.values, rows, masks), -np.inf)
        return np.asarray(np.where(q < q.max(axis=1, keepdims=True), 0, masks))

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Return an action to play, exploring as in training."""
        chosen = self.decide(self.one_row(observation), self.one_mask(action_mask), False)
        return int(chosen[0, 0] + self.action_space.start)

    def update(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
        next_action_mask: Any = None,
    ) -> None:
        """Keep a step, and refit if it is time."""
        if not math.isfinite(reward):
            raise ValueError(f"The reward must be finite; got {reward!r}.")
        taken = action - self.action_space.start if isinstance(action, int) else -1
        if not 0 <= taken < self.n_actions:
            taken = self.action_codec.encode(action)[0].item()
        self.examples.add(
            self.rng,
            self.one_row(observation)[0],
            taken,
            reward,
            self.one_row(next_observation)[0],
            terminated,
            self.one_mask(next_action_mask, may_be_empty=terminated)[0],
        )
        self.count_step()

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, refusing impossible transitions."""
        super().set_state(state)
        data, masks = self.data, self.examples["next_action_masks"]
        goes_on = masks.any(axis=1) | data.terminated
        if not (indices_within(data.actions, self.n_actions) and goes_on.all()):
            raise ValueError("Its examples lie outside the action space.")
