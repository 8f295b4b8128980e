"""Any finite MDP: ``gym.make("rlsuite/FiniteMDP-v0", mdp=...)``."""

from rlsuite.envs.finite.env import FiniteMDPEnv
from rlsuite.envs.finite.named import (
    NAMED,
    car_rental,
    forest,
    gambler,
    maximisation_bias,
    random_walk,
    random_walk_19,
    random_walk_1000,
    recycling_robot,
    river_swim,
)

__all__ = [
    "NAMED",
    "FiniteMDPEnv",
    "car_rental",
    "forest",
    "gambler",
    "maximisation_bias",
    "random_walk",
    "random_walk_19",
    "random_walk_1000",
    "recycling_robot",
    "river_swim",
]
