"""The best possible score of a bandit, and regret beside the Lai-Robbins line."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.bandit.ucb import bernoulli_kl
from rlsuite.core.arrays import Array
from rlsuite.core.fusion import alteration, time_limit
from rlsuite.envs.bandit.base import ArmsEnv
from rlsuite.envs.bandit.env import BanditEnv
from rlsuite.lab.references import Reference

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rlsuite.lab.bandit_runs import Runs

BEST_ARM = "best arm"


def best_arm(env: ArmsEnv, seeds: Array, limit: int) -> Reference:
    """Return what pulling the best arm every time is expected to earn."""
    pulls = min(limit, env.horizon)
    if isinstance(env, BanditEnv) and env.stationary:
        return Reference(float(env.first_means().max() * pulls), BEST_ARM, regret_key="regret")
    returns = env.best_returns(seeds, pulls)
    return Reference(float(returns.mean()), f"{BEST_ARM} at each pull", returns, "regret")


def random_regret(env: gym.Env[Any, Any], problem_seeds: Iterable[int | None]) -> float | None:
    """Return random play's exact regret in an episode, as a mean over problems; None if unknown."""
    core = env.unwrapped
    if not (isinstance(core, BanditEnv) and core.stationary) or alteration(env):
        return None
    means = np.array([core.first_means(seed) for seed in problem_seeds])
    gaps = means.max(axis=1, keepdims=True) - means
    return float(gaps.mean() * min(core.horizon, time_limit(env)))


def lai_robbins(env: gym.Env[Any, Any]) -> float:
    """Return the C for which no consistent agent's regret grows more slowly than C ln(pulls).

    C sums gap / KL(arm, best arm) over the worse arms. The bound holds only in the limit: good
    agents often lie below the line for a long time.

    References
    ----------
    Lai and Robbins (1985), "Asymptotically efficient adaptive allocation rules".
    """
    core = getattr(env, "unwrapped", None)
    if not (isinstance(core, BanditEnv) and core.stationary):
        raise ValueError(
            "The Lai-Robbins bound needs rlsuite/Bandit-v0 with arms that do not move."
        )
    means = core.first_means()
    best = float(means.max())
    worse = means[means < best]
    if core.noise is not None:
        return float((2 * core.noise**2 / (best - worse)).sum())
    if best == 1:  # One failure tells a worse arm from a sure one.
        return 0.0
    return float(sum((best - mean) / bernoulli_kl(mean, best) for mean in worse))


def plot_regret(
    runs: "dict[str, Runs]", env: gym.Env[Any, Any] | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Plot the regret so far of each labelled result of `play_runs`, with its 95% band.

    With the env whose arms they all played, the axis is logarithmic and has the Lai-Robbins line.
    """
    from rlsuite.lab import plot

    if not runs:
        raise ValueError("Give a dict from labels to results of play_runs.")
    ax = plot._axes(ax)
    for number, (label, result) in enumerate(runs.items()):
        plot.band(ax, result.steps, result.regrets, str(label), number)
    if env is not None:
        ends = np.array([1, max(result.steps[-1] for result in runs.values())])
        line = lai_robbins(env) * np.log(ends)
        ax.plot(ends, line, "--", color="#262e3e", linewidth=1, label="Lai–Robbins")
        ax.set_xscale("log")
    plot.finish(ax, "pulls", "regret so far")
    return ax
