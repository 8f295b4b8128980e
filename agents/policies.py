"""Treats anything that can choose actions alike: an agent, a plan, an array or a function."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.plan import Plan
from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.core.arrays import Array
from rlsuite.families import AGENTS, resolve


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


def chooser(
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


def named_agent(given: str | dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return the class and options for an agent's name, or a table of a "name" and options."""
    options = dict(given) if isinstance(given, dict) else {"name": given}
    name = checks.choice("agent", options.pop("name", None), AGENTS)
    return resolve(f"{AGENTS[name]}:{name}"), options
