"""Teaches a classifier the optimum's choices, so that a tree can print them as rules."""

from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx.imitation import Imitation
from rlsuite.agents.home.base import home_of
from rlsuite.agents.home.optimum import home_optimum
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.core.loops import new_run
from rlsuite.core.rng import derive_seeds
from rlsuite.envs.home import rules
from rlsuite.envs.home.controls import follow, mode_set_points
from rlsuite.envs.home.tables import World

#: Modes that differ from the optimum by about as much are alike, and the first is taken.
_ALIKE = 0.02


@jit
def _label(world: World, run: Any, optimal: Array, modes: int) -> tuple[Array, Array]:
    """Replay the optimum, and return each observation and the mode that acts most like it."""
    seen = np.empty((len(optimal), run.obs.size), np.float32)
    labels, powers = np.zeros(len(optimal), np.int64), np.empty(optimal.shape[1], np.float32)
    rules.reset(world, run.state, run.env_rng, run.obs, run.mask)
    for i in range(len(optimal)):
        least = np.inf
        for mode in range(modes):
            if world.home.conditioned and mode % 3 == 2:
                continue  # Where the optimum rests, so does keeping the band, and that is safe.
            follow(world.home, run.obs, mode_set_points(world.home, run.obs, mode), powers)
            distance = 0.0
            for device in range(powers.size):
                distance += abs(powers[device] - optimal[i, device])
            if distance < least - _ALIKE:
                least, labels[i] = distance, mode
        for feature in range(run.obs.size):
            seen[i, feature] = run.obs[feature]
        rules.step(world, run.state, optimal[i], run.env_rng, run.obs, run.mask, run.info)
    return seen, labels


def imitate_optimum(
    env: gym.Env[Any, Any], *, episodes: int = 16, learner: Any = None, seed: int = 0
) -> Imitation:
    """Return an `Imitation` agent fitted to the optimum of some of the env's episodes.

    Parameters
    ----------
    env : gymnasium.Env
        ``rlsuite/SmartHome-v0`` with ``actions="discrete"``.
    episodes : int
    learner : str, dict or estimator, optional
        Any classifier. By default a tree of 24 leaves, which the agent's `rules` prints.
    seed : int
    """
    core = home_of(env)
    if core.dynamics.step is not rules.step_modes or env.action_space != core.action_space:
        raise ValueError('imitate_optimum learns modes, so make the env with actions="discrete".')
    learner = {"name": "tree", "max_leaf_nodes": 24} if learner is None else learner
    pupil = Imitation(env, teacher=None, learner=learner, seed=seed)
    count, choices = checks.integer("episodes", episodes, 1, 1000), len(core.first_days)
    # Seeds whose remainders spread the episodes evenly over the year.
    spread = np.arange(count) * choices // count
    seeds = (derive_seeds(seed, count) >> 16) // choices * choices + spread
    world, modes = core.dynamics.private_params(), len(core.action_names)
    lessons = [
        _label(world, new_run(core, core.dynamics, each), home_optimum(core, each).actions, modes)
        for each in seeds.tolist()
    ]
    seen, labels = zip(*lessons, strict=True)
    return pupil.fit(np.concatenate(seen), np.concatenate(labels))
