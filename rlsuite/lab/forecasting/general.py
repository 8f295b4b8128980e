"""Trains general agents on the days before a backtest, so that they can stand in its table."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.load.base import LoadAgent
from rlsuite.core.arrays import Array
from rlsuite.envs.load.rules import STRETCH
from rlsuite.lab.loading import agent_class, make_agent

_SEARCH = {"steps": 300_000, "policy": "linear", "sigma": 0.03, "episodes": 1}
#: A forecast changes nothing that follows, so there is nothing to discount.
_STARTING_POINTS: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("CMAES", "CrossEntropy", "EvolutionStrategy", "GeneticAlgorithm"), _SEARCH),
    "FittedQ": {"steps": 5_000, "gamma": 0.0, "adjustments": 9},
    **{name: {"gamma": 0.0, "adjustments": 9} for name in ("DQN", "sb3.DQN", "LSPI")},
    **{name: {"gamma": 0.0, "adjustments": 9} for name in ("LinearSarsa", "LinearQLearning")},
    "sb3.PPO": {"gamma": 0.0, "policy_kwargs": {"log_std_init": -2.5}},
}


def agent_options(
    agents: Iterable[str] | Mapping[str, Any],
) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Return each agent's class and options, so that a wrong name is refused before any work."""
    named = [agents] if isinstance(agents, str) else agents
    given = named if isinstance(named, Mapping) else {name: {} for name in named}
    return {n: (agent_class(n), _STARTING_POINTS.get(n, {}) | dict(o)) for n, o in given.items()}


def forecasts_of(
    cls: Any, options: dict[str, Any], make: Callable[..., gym.Env[Any, Any]], first: int, seed: int
) -> Array:
    """Return a point forecast for each issue and step, by an agent trained before issue `first`.

    `options` go to the agent, except for `steps`, its budget, and the env's `adjustments`.
    """
    options = dict(options)
    steps, form = options.pop("steps", 20_000), {"adjustments": options.pop("adjustments", None)}
    if issubclass(cls, LoadAgent):
        env: Any = make(split="all")
        replayed = make_agent(cls, env, options, seed).replay(env.unwrapped.issues.observation)
        return np.array([issued.point for issued in replayed])
    whole: Any = make(split="all", observation="compact", **form).unwrapped
    issues, adjustments = whole.issues, whole.dynamics.params.adjustments
    later = int((issues.origin[first:] < whole.line.count).sum())
    env = make(observation="compact", validation_days=0, test_days=later, episode_days=28, **form)
    agent = make_agent(cls, env, options, seed).learn(steps)
    actions = agent.predict(issues.observation, deterministic=True)[0]
    shifts = adjustments[actions][:, None] if adjustments.size else np.sinh(STRETCH * actions)
    return np.asarray(issues.naive + issues.scale[:, None] * shifts)
