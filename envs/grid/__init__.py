"""Grid worlds: ``gym.make("rlsuite/Grid-v0", layout=...)``."""

from rlsuite.envs.grid.env import GridEnv
from rlsuite.envs.grid.named import NAMED, maze

__all__ = ["NAMED", "GridEnv", "maze"]
