"""What an env pays without any learning: the zero of a normalised score."""

import itertools
import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.random_agent import RandomAgent
from rlsuite.core.arrays import Array
from rlsuite.lab.evaluation import evaluate

_LEVELS, _MOST_CANDIDATES = 5, 256


class Baselines(NamedTuple):
    """How far the random policy and the best constant action each fall short of the optimum."""

    random_regret: float
    constant_regret: float


class _Constant(RandomAgent):
    """A random agent whose range holds one action. Where that is illegal, it plays any other."""

    def hold(self, action: Any) -> "_Constant":
        self.memory.low[:] = self.memory.high[:] = action
        return self

    def tabulate(self, masks: Array, observations: Array | None = None) -> Array:
        action = int(self.memory.low[0])
        held = np.arange(masks.shape[1]) == action
        return np.where(masks[:, action, None], held, super().tabulate(masks))


def baselines(env: gym.Env[Any, Any], episodes: int, optimum: float | None) -> Baselines | None:
    """Return an env's baselines, or None if it has no reference.

    Constant actions are tried on a grid of five levels for each entry. Where that is too large,
    all entries take the same level. One that earns what the exact plan does has no regret, though
    a policy that sees the clock may earn a trifle more: that would be no scale for a score.
    """
    score = evaluate(RandomAgent(env, seed=0), env, episodes=episodes, optimum=optimum)
    if score.optimum is None or score.regret is None:
        return None
    agent = _Constant(env, seed=0)
    low, high, countable = agent.memory
    shares = np.linspace(0, 1, int(high[0]) + 1 if countable and low.size == 1 else _LEVELS)
    if len(shares) ** low.size <= _MOST_CANDIDATES:
        grid = np.array(list(itertools.product(shares, repeat=low.size)))
    else:
        grid = shares[:: -(-len(shares) // _MOST_CANDIDATES), None]
    candidates = low + grid * (high - low)
    best = max(
        evaluate(agent.hold(action), env, episodes=1 if score.exact else episodes, optimum=0).mean
        for action in np.unique(candidates.round() if countable else candidates, axis=0)
    )
    is_plan = score.planned is not None and math.isclose(best, score.planned)
    return Baselines(score.regret, 0.0 if is_plan else score.optimum - best)
