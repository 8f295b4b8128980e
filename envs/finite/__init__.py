"""Any finite MDP: ``gym.make("rlsuite/FiniteMDP-v0", mdp=...)``."""

from rlsuite.envs.finite.env import FiniteMDPEnv

__all__ = ["FiniteMDPEnv"]
