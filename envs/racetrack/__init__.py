"""The racetrack: ``gym.make("rlsuite/Racetrack-v0", track=...)``."""

from rlsuite.envs.racetrack.env import TRACKS, RacetrackEnv

__all__ = ["TRACKS", "RacetrackEnv"]
