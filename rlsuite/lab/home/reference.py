"""The best score of the smart home, for `evaluate`."""

import numpy as np

from rlsuite.agents.home.optimum import home_optimum
from rlsuite.core.arrays import Array
from rlsuite.core.progress import Progress
from rlsuite.envs.home.env import SmartHomeEnv
from rlsuite.lab.references import Reference


def perfect_foresight(env: SmartHomeEnv, seeds: Array, limit: int) -> Reference:
    """Return a proven bound on the return of each episode."""
    returns = np.zeros(len(seeds))
    with Progress("Optimum") as progress:
        for number, seed in enumerate(seeds.tolist()):
            returns[number] = -home_optimum(env, seed, limit).bound
            progress.update((number + 1) / len(seeds))
    return Reference(float(returns.mean()), "optimal control with perfect foresight", returns)
