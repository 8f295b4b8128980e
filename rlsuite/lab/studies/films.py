"""The animations in a study's report."""

import threading
from collections.abc import Iterable
from typing import Any

import gymnasium as gym

from rlsuite.core.arrays import Array
from rlsuite.lab.recording import frames, gif

_STEPS = 60
_drawing = threading.Lock()  # pygame's fonts are shared.


def episode_film(agent: Any, env: gym.Env[Any, Any]) -> bytes | None:
    """Return the start of an episode of the greedy policy as a GIF."""
    return film(frames(agent, env, max_steps=_STEPS), env)


def film(pictures: Iterable[Array], env: gym.Env[Any, Any]) -> bytes | None:
    """Return a generator's pictures of an env as a GIF, or None if the env cannot be drawn."""
    if "rgb_array" not in env.metadata.get("render_modes", ()):
        return None
    with _drawing:
        try:
            return gif(pictures, env.metadata.get("render_fps", 10))
        except Exception:  # An env that fails to draw has still been learned and scored.
            return None
