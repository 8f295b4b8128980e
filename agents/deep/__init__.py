"""The agents of stable-baselines3. Only building one imports torch."""

from rlsuite.agents.deep import sb3

__all__ = ["sb3"]
