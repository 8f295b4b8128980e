"""Turns episodes into animated GIFs."""

import copy
import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.core.arrays import Array
from rlsuite.core.drawing import captioned
from rlsuite.core.env import CompiledEnv
from rlsuite.core.files import StrPath, replacing
from rlsuite.core.fusion import step_limit
from rlsuite.core.pacing import Callback
from rlsuite.lab.playing import Step, env_for, episode_seeds, play

_LAST_FRAME_MS, _LEARNING_FRAMES = 1200, 24


def camera(env: gym.Env[Any, Any], agent: Any) -> Callable[[], Array]:
    """Return a function that takes a picture of an env, whatever its render mode."""
    core = env.unwrapped
    if isinstance(core, CompiledEnv):
        return lambda: core.picture(agent)
    if "rgb_array" not in core.metadata.get("render_modes", ()):
        raise ValueError(f'{type(core).__name__} cannot be drawn: it has no "rgb_array" mode.')

    def shoot() -> Array:
        mode, core.render_mode = core.render_mode, "rgb_array"
        try:
            return np.asarray(core.render())
        finally:
            core.render_mode = mode

    return shoot


def filming_env(agent: Any, env: gym.Env[Any, Any] | None) -> gym.Env[Any, Any]:
    """Return an env to draw. Others' envs keep surfaces that cannot be copied, so use a copy."""
    env = env_for(agent, env)
    if isinstance(env.unwrapped, CompiledEnv) or env.render_mode is not None:
        return env
    try:
        return copy.deepcopy(env)
    except TypeError:
        return env


def caption(step: Step) -> str:
    """Return the line shown under a picture."""
    return f"step {step.number:,}    return {step.total:.5g}"


def frames(
    agent: Any,
    env: gym.Env[Any, Any] | None = None,
    *,
    episodes: int = 1,
    seed: int | None = 0,
    deterministic: bool = True,
    max_steps: int = 200,
) -> Iterator[Array]:
    """Yield a captioned picture of each step. The options are those of `record`."""
    env = filming_env(agent, env)
    shoot, limit = camera(env, agent), step_limit(env, max_steps)
    for episode_seed in episode_seeds(seed, episodes).tolist():
        for step in play(agent, env, episode_seed, limit, deterministic=deterministic):
            yield captioned(shoot(), caption(step))


def learning_camera(agent: Any) -> Callable[[], Array]:
    """Return a function that takes a picture of where an agent's training stands."""
    if not isinstance(agent, Agent):
        raise TypeError("Only an rlsuite.Agent can be shown while it learns.")
    shoot = camera(agent.env, agent)
    if agent.loop == "fused" and not agent.owns_run:
        agent.env.reset()  # Gymnasium's envs cannot be drawn before that.

    def shoot_run() -> Array:
        agent.show_run()
        return shoot()

    return shoot_run


def _learning_frames(agent: Any, steps: int) -> list[Array]:
    """Train an agent, and return pictures that lie ever further apart."""
    shoot, pictures = learning_camera(agent), []
    spaced = np.geomspace(max(1, steps / 1000), steps, _LEARNING_FRAMES).round().astype(int)
    counts = iter((agent.num_timesteps + np.unique(spaced)).tolist())

    def take(agent: Agent) -> None:
        pictures.append(captioned(shoot(), f"learning    step {agent.num_timesteps:,}"))
        callback.every = next(counts, callback.every)

    callback = Callback(take, next(counts))
    agent.learn(steps, callback=callback)
    return pictures


def gif(pictures: Iterable[Array], fps: float) -> bytes:
    """Return pictures as a looping GIF that rests on the last one."""
    packed = [(picture.shape, zlib.compress(picture.tobytes(), 1)) for picture in pictures]

    def unpacked(index: int) -> Array:
        shape, content = packed[index]
        return np.frombuffer(zlib.decompress(content), np.uint8).reshape(shape)

    # With one palette for all, each frame stores only what has changed.
    samples = [unpacked(i)[::2, ::2] for i in np.linspace(0, len(packed) - 1, 4, dtype=int)]
    palette = Image.fromarray(np.vstack(samples)).quantize(255, Image.Quantize.MAXCOVERAGE)
    rest = (
        Image.fromarray(unpacked(i)).quantize(palette=palette, dither=Image.Dither.NONE)
        for i in range(len(packed))
    )
    first = next(rest)
    durations = [max(20, round(1000 / fps))] * (len(packed) - 1) + [_LAST_FRAME_MS]
    output = io.BytesIO()
    first.save(
        output, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
    )
    return output.getvalue()


def record(
    agent: Any,
    env: gym.Env[Any, Any] | None,
    path: StrPath,
    *,
    episodes: int = 1,
    seed: int | None = 0,
    deterministic: bool = True,
    max_steps: int = 200,
    fps: float | None = None,
    learn: int | None = None,
) -> Path:
    """Write episodes to a GIF, and return its path.

    Parameters
    ----------
    agent, env, episodes, seed, deterministic
        As for `evaluate`. The env needs no render mode.
    path : str or path
    max_steps : int
        The most steps to show of each episode.
    fps : float, optional
        By default, the env's.
    learn : int, optional
        First train the agent for this many steps on its own env, and show that, ever faster.
    """
    if Path(path).suffix.lower() != ".gif":
        raise ValueError(f"record writes GIFs, so the name must end in .gif; got {path}.")
    usual = env_for(agent, env).metadata.get("render_fps", 10)
    fps = checks.number("fps", usual if fps is None else fps, 0.1)
    pictures = frames(
        agent, env, episodes=episodes, seed=seed, deterministic=deterministic, max_steps=max_steps
    )
    if learn is not None:
        pictures = chain(_learning_frames(agent, checks.integer("learn", learn, 1)), pictures)
    content = gif(pictures, fps)
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return Path(path)
