"""Plays episodes in Python with anything that can choose actions."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.plan import Plan
from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import NO_LIMIT
from rlsuite.core.env import CompiledEnv
from rlsuite.core.fusion import mask_source, time_limit
from rlsuite.core.rng import derive_seeds
from rlsuite.core.saving import require_spaces

#: Where an episode is cut if nothing else would ever end it.
FALLBACK_LIMIT = 10_000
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
    env = getattr(agent, "env", None) if env is None else env
    if not isinstance(env, gym.Env) or isinstance(env, Detached):
        raise TypeError("Give the env to play on, as gym.make returns it, after the agent.")
    if hasattr(agent, "observation_space") and isinstance(agent, Agent):
        require_spaces(type(agent).__name__, agent.observation_space, agent.action_space, env)
        if agent._run is not None and env is agent.env and hasattr(env.unwrapped, "as_reached"):
            # A seeded reset would put a changing world back as it was before learning.
            reached: gym.Env[Any, Any] = env.unwrapped.as_reached(env, agent._run.state)
            return reached
        in_use = agent.learning and env.unwrapped is agent.env.unwrapped
        if in_use and not (agent.owns_run or agent.loop == "fused"):
            return copy.deepcopy(env)
    return env


def step_limit(env: gym.Env[Any, Any], max_steps: int | None) -> int:
    """Return the most steps that an episode is given."""
    limit, core = time_limit(env), env.unwrapped
    if isinstance(core, CompiledEnv) and core.dynamics.horizon is not None:
        limit = min(limit, core.dynamics.horizon)
    if max_steps is not None:
        return min(limit, checks.integer("max_steps", max_steps, 1))
    return FALLBACK_LIMIT if limit == NO_LIMIT else limit


def action_table(agent: Any, env: gym.Env[Any, Any]) -> Array | None:
    """Return a plan's or an array's action for each state; None for any other kind of agent."""
    if isinstance(agent, Plan) and agent.schedule is not None:
        return None  # It acts by the clock, through its own `predict`.
    if not isinstance(agent, Plan | np.ndarray | list | tuple):
        return None
    table, space = (
        np.asarray(agent.policy if isinstance(agent, Plan) else agent),
        env.observation_space,
    )
    if not isinstance(space, gym.spaces.Discrete) or table.shape[:1] != (space.n,):
        raise ValueError(
            f"A policy array needs one action for each state of a Discrete space; got shape "
            f"{table.shape} for {space}."
        )
    return table


def _chooser(
    agent: Any, env: gym.Env[Any, Any], seed: int, deterministic: bool
) -> Callable[..., Any]:
    """Return a function of the observation and the mask, for one episode."""
    if (table := action_table(agent, env)) is not None:
        if table.ndim == 2 and isinstance(env.action_space, gym.spaces.Discrete):
            rng = np.random.default_rng(seed)
            return lambda obs, mask: int(rng.choice(table.shape[1], p=table[obs]))
        return lambda obs, mask: table[obs]
    if hasattr(agent, "predict"):
        if isinstance(agent, Agent):
            agent.seed_predictions(seed)
        takes_masks, state, starting = checks.accepts(agent.predict, "action_masks"), None, True

        def choose(obs: Any, mask: Any) -> Any:
            nonlocal state, starting
            masks = {"action_masks": mask} if takes_masks and mask is not None else {}
            action, state = agent.predict(
                obs,
                state=state,
                episode_start=np.array([starting]),
                deterministic=deterministic,
                **masks,
            )
            starting = False
            return action.item() if isinstance(action, np.ndarray) and action.ndim == 0 else action

        return choose
    if not callable(agent):
        raise TypeError(
            "Expected an agent, a plan, a function of the observation or an array of actions; "
            f"got {agent!r:.200}."
        )
    if hasattr(agent, "__code__") and "action_mask" in checks.parameter_names(agent):
        return lambda obs, mask: agent(obs, action_mask=mask)
    return lambda obs, mask: agent(obs)


def play(
    agent: Any, env: gym.Env[Any, Any], seed: int, limit: int, *, deterministic: bool = True
) -> Iterator[Step]:
    """Play one episode, pausing after the reset and after each step."""
    choose = _chooser(agent, env, seed, deterministic)
    obs, info = env.reset(seed=seed)
    mask_of, total = mask_source(env, info), 0.0
    yield Step(0, total, False, info)
    for number in range(1, limit + 1):
        obs, reward, terminated, truncated, info = env.step(choose(obs, mask_of and mask_of(info)))
        total += float(reward)
        yield Step(number, total, bool(terminated), info)
        if terminated or truncated:
            return
