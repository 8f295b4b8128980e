"""Plays episodes in Python with anything that can choose actions."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym

from rlsuite.agents.policies import chooser
from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.core.fusion import mask_source
from rlsuite.core.rng import derive_seeds
from rlsuite.core.saving import names_of, require_names, require_spaces

_EPISODE_SEEDS = 2**31


class Step(NamedTuple):
    """Where an episode stands. Step 0 is the reset."""

    number: int
    total: float
    terminated: bool
    info: dict[str, Any]


def episode_seeds(seed: int | None, episodes: int) -> Array:
    """Return a seed for each episode, apart from any that training uses."""
    seed = None if seed is None else checks.integer("seed", seed)
    count = checks.integer("episodes", episodes, 1, 10**8)
    return derive_seeds(seed, count, purpose=_EPISODE_SEEDS)


def env_for(agent: Any, env: gym.Env[Any, Any] | None) -> gym.Env[Any, Any]:
    """Return the env to play on: a copy, if the agent is in the middle of learning on it."""
    if isinstance(agent, gym.Env):
        raise TypeError("Give the agent first, and then the env.")
    env = getattr(agent, "env", None) if env is None else env
    if not isinstance(env, gym.Env) or isinstance(env, Detached):
        raise TypeError("Give the env to play on: after the agent, or as load(path, env=env).")
    if hasattr(agent, "observation_space") and isinstance(agent, Agent):
        require_spaces(type(agent).__name__, agent.observation_space, agent.action_space, env)
        if env is not agent.env:
            require_names(type(agent).__name__, names_of(agent.env), env)
        if agent._run is not None and env is agent.env and hasattr(env.unwrapped, "as_reached"):
            # A seeded reset would put a changing world back as it was before learning.
            reached: gym.Env[Any, Any] = env.unwrapped.as_reached(env, agent._run.state)
            return reached
        in_use = agent.learning and env.unwrapped is agent.env.unwrapped
        if in_use and not (agent.owns_run or agent.loop == "fused"):
            return copy.deepcopy(env)
    return env


def play(
    agent: Any, env: gym.Env[Any, Any], seed: int, limit: int, *, deterministic: bool = True
) -> Iterator[Step]:
    """Play one episode, pausing after the reset and after each step."""
    choose = chooser(agent, env, seed, deterministic)
    obs, info = env.reset(seed=seed)
    mask_of, total = mask_source(env, info), 0.0
    yield Step(0, total, False, info)
    for number in range(1, limit + 1):
        obs, reward, terminated, truncated, info = env.step(choose(obs, mask_of and mask_of(info)))
        total += float(reward)
        yield Step(number, total, bool(terminated), info)
        if terminated or truncated:
            return
