"""The agent that every other should beat."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.online import CompiledAgent
from rlsuite.core.rng import below, legal_action, uniform, word


class Bounds(NamedTuple):
    """The range of each entry of an action."""

    low: Array
    high: Array
    countable: bool


@kernel
def _act(bounds: Bounds, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    if mask.size and (bounds.low[0] < bounds.high[0] or not mask[int(bounds.low[0])]):
        action[0] = legal_action(word(rng), mask)
        return
    for i in range(action.size):
        span = bounds.high[i] - bounds.low[i]
        offset = below(rng, int(span) + 1) if bounds.countable else span * uniform(rng)
        action[i] = bounds.low[i] + offset


@kernel
def _update(bounds: Bounds, transition: Transition, rng: Array) -> int:
    return 0


@kernel
def _policy(
    bounds: Bounds, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    _act(bounds, obs, mask, rng, action)


class RandomAgent(CompiledAgent):
    """Plays uniformly at random among the legal actions, even when asked to be deterministic.

    An unbounded continuous action is drawn from a range of width 2.
    """

    kernels = Kernels(_act, _update, _policy)

    def __init__(self, env: gym.Env[Any, Any], *, seed: int | None = None) -> None:
        super().__init__(env, seed=seed)
        self.memory = self._bounds()

    def _bounds(self) -> Bounds:
        low, high = self.action_codec.low.astype(float), self.action_codec.high.astype(float)
        low = np.where(np.isfinite(low), low, np.minimum(high, 1) - 2)
        high = np.where(np.isfinite(high), high, low + 2)
        return Bounds(low, high, self.action_codec.counts is not None)

    def check_memory(self) -> bool:
        """Return whether the bounds are those of the action space."""
        return np.array_equal(self.memory[:2], self._bounds()[:2])

    def tabulate(self, masks: Array, observations: Array | None = None) -> Array:
        """Return equal probabilities for the legal actions."""
        return np.asarray(masks / masks.sum(axis=1, keepdims=True))
