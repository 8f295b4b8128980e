"""The bandits' part of the demo."""

from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from rlsuite.agents.bandit.bayes_optimal import BayesOptimal
from rlsuite.agents.bandit.greedy import EpsilonGreedy
from rlsuite.agents.bandit.thompson import Thompson
from rlsuite.agents.bandit.ucb import UCB1
from rlsuite.lab.bandit import plot_regret
from rlsuite.lab.bandit_runs import play_runs
from rlsuite.lab.plot import half_width
from rlsuite.lab.recording import gif
from rlsuite.lab.report import Report, new_figure

_ARMS, _PULLS, _RUNS = 2, 100, 5000
_FRAMES, _PULLS_PER_FRAME = 30, 10


def _film() -> bytes:
    """Return Thompson sampling's first pulls as a GIF."""
    env: Any = gym.make("rlsuite/Bandit-v0", k=8, horizon=_FRAMES * _PULLS_PER_FRAME)
    agent, core, pictures = Thompson(len(env.unwrapped.arms), seed=1), env.unwrapped, []
    env.reset(seed=0)
    for pull in range(1, core.horizon + 1):
        arm = agent.choose()
        agent.report(arm, env.step(arm)[1])
        if pull % _PULLS_PER_FRAME == 0:
            pictures.append(core.picture(agent))
    return gif(pictures, 6)


def bandits(report: Report) -> pd.DataFrame:
    """Compare three practical policies with the best possible strategy."""
    name = f"{_ARMS} arms, {_PULLS} pulls"
    env = gym.make("rlsuite/Bandit-v0", k=_ARMS, horizon=_PULLS)
    best = BayesOptimal(env)
    agents = best, Thompson(env), UCB1(env), EpsilonGreedy(env)
    marks = np.arange(2, _PULLS, 2)
    runs = {type(agent).__name__: play_runs(agent, _RUNS, checkpoints=marks) for agent in agents}
    report.section(
        "Bandits",
        f"Each of {_RUNS:,} runs draws {_ARMS} coins of unknown bias and has {_PULLS} pulls. The "
        f"Bayes-optimal strategy expects {best.value:.2f} successes, and none can expect more. "
        "Regret is what a player who knew the coins would have added.",
    )
    shown, rows = [], []
    for agent, result in runs.items():
        regrets = result.regrets[:, -1]
        behind = regrets - runs["BayesOptimal"].regrets[:, -1]
        shown.append(
            {
                "agent": agent,
                "regret while learning": f"{regrets.mean():.2f} ± {half_width(regrets):.2f}",
                "short of the best strategy": f"{behind.mean():.2f} ± {half_width(behind):.2f}",
            }
        )
        final, optimum = result.greedy_returns[:, -1].mean(), result.optimum.mean()
        rows.append(
            {
                "env": f"Bandit: {name}",
                "agent": agent,
                "mean_return": final,
                "optimum": optimum,
                "regret": optimum - final,
                "train_return": result.returns[:, -1].mean(),
                "cumulative_regret": regrets.mean(),
                "reference": result.reference,
            }
        )
    report.table(shown, "Means over the runs, with 95% intervals.")
    figure = new_figure()
    plot_regret(runs, ax=figure.subplots())
    report.figures({f"Regret while learning: {name}": figure})
    report.animations({"Thompson sampling learns eight arms": _film()})
    return pd.DataFrame(rows)
