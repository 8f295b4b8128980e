"""One run of a study: one agent, on one env, from one seed."""

import threading
import time
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.pacing import Callback
from rlsuite.lab.evaluation import evaluate
from rlsuite.lab.loading import agent_class, make_agent, make_env
from rlsuite.lab.plot import binned, span_edges
from rlsuite.lab.recording import frames, gif
from rlsuite.lab.studies.spec import Study

CURVE_POINTS = 50
_CHECKPOINT_EPISODES, _ANIMATION_STEPS = 10, 60


@dataclass
class Result:
    """What a run leaves: its row of the results, its curves and, for seed 0, its agent."""

    row: dict[str, Any]
    train_curve: Array
    greedy_steps: list[int]
    greedy_curve: list[float]
    animation: bytes | None = None
    agent: Any = None

    def film(self) -> None:
        """Replace the agent by an episode of it, if its env can be drawn."""
        agent, self.agent = self.agent, None
        if agent is not None and "rgb_array" in agent.env.metadata.get("render_modes", ()):
            pictures = frames(agent, max_steps=_ANIMATION_STEPS)
            self.animation = gif(pictures, agent.env.metadata.get("render_fps", 10))


def build(study: Study, env_name: str, agent_name: str, seed: int) -> Any:
    """Return the untrained agent of a run. An error names the table that caused it."""
    env_options, options = dict(study.envs[env_name]), dict(study.agents[agent_name])
    if study.fresh_problems:
        env_options["problem_seed"] = seed
    where = f"[envs.{env_name}]"
    try:
        name = env_options.pop("id", None) or env_options.pop("class", None)
        if not isinstance(name, str):
            raise ValueError('It needs an id, such as id = "rlsuite/Grid-v0".')
        env = make_env(name, env_options, study.folder)
        where = f"[agents.{agent_name}] on {where}"
        cls = options.pop("class", agent_name)
        cls = cls if isinstance(cls, type) else agent_class(str(cls), study.folder)
        return make_agent(cls, env, options, seed)
    except (TypeError, ValueError, OSError, gym.error.Error) as error:
        raise ValueError(f"{where}: {error}") from error


def run(
    study: Study, env_name: str, agent_name: str, seed: int, stop: threading.Event | None
) -> Result:
    """Train and score one agent. `stop` is given on threads, and None in a worker process."""
    agent = build(study, env_name, agent_name, seed)
    steps, curve, paused = [], [], 0.0

    def checkpoint(agent: Any) -> None:
        nonlocal paused
        began = time.perf_counter()
        steps.append(agent.num_timesteps)
        curve.append(evaluate(agent, episodes=_CHECKPOINT_EPISODES, seed=seed).mean)
        paused += time.perf_counter() - began

    every = max(1, study.steps // max(1, study.evaluations))
    began = time.perf_counter()
    callbacks = [Callback(checkpoint, every)] if study.evaluations else []
    agent.learn(study.steps, callback=callbacks, progress=False, stop=stop)
    seconds = time.perf_counter() - began - paused
    score = evaluate(agent, episodes=study.evaluation_episodes, seed=seed)
    returns, exact_regrets = agent.history.returns, agent.history.info.get("regret")
    if exact_regrets is not None:
        cumulative_regret = float(exact_regrets.sum())
    else:
        cumulative_regret = np.nan if score.optimum is None else (score.optimum - returns).sum()
    row = {
        "env": env_name,
        "agent": agent_name,
        "seed": seed,
        "mean_return": score.mean,
        "standard_error": score.standard_error,
        "optimum": np.nan if score.optimum is None else score.optimum,
        "regret": np.nan if score.regret is None else score.regret,
        "train_return": returns.mean() if returns.size else np.nan,
        "cumulative_regret": cumulative_regret if returns.size else np.nan,
        "steps": agent.num_timesteps,
        "episodes": returns.size,
        "seconds": seconds,
        "reference": score.reference,
    }
    train_curve = binned(agent.history, span_edges(study.steps, CURVE_POINTS))
    result = Result(row, train_curve, steps, curve, agent=agent if seed == 0 else None)
    if stop is None:  # pygame draws only on a process's main thread.
        result.film()
    return result
