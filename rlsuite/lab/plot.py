"""Plots. Each draws on the Matplotlib axes that it is given, or on new ones, and returns them."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from rlsuite.core import checks, drawing
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.core.fusion import step_limit
from rlsuite.core.history import History, span_edges, span_means
from rlsuite.envs.finite.env import FiniteMDPEnv
from rlsuite.lab.playing import env_for, episode_seeds

__all__ = ["learning_curves", "policy", "values"]

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#707886")
_MOST_IN_A_LEGEND = 4
_LINES = ("-", "--", ":", "-.")


def values(agent: Any, env: gym.Env[Any, Any] | None = None, *, ax: Axes | None = None) -> Axes:
    """Show the values of an agent, a plan or an array on the env's picture."""
    shown = SimpleNamespace(values=agent) if isinstance(agent, np.ndarray) else agent
    return _tables(shown, env, ax, with_policy=False)


def policy(agent: Any, env: gym.Env[Any, Any] | None = None, *, ax: Axes | None = None) -> Axes:
    """Show the policy of an agent, a plan or an array as arrows, over any values that it has."""
    return _tables(agent, env, ax, with_policy=True)


def _tables(agent: Any, env: Any, ax: Axes | None, *, with_policy: bool) -> Axes:
    env = getattr(agent, "env", None) if env is None else env
    if env is None or isinstance(env, Detached):
        raise TypeError("Give the env to draw on, after the agent.")
    env = env_for(agent, env)  # Its walls may have changed while the agent learned.
    core, name = env.unwrapped, "policy" if with_policy else "values"
    if isinstance(core, FiniteMDPEnv):
        masks = core.mdp.action_mask
    else:
        masks = np.ones(
            (getattr(env.observation_space, "n", 0), getattr(env.action_space, "n", 1)), bool
        )
    found = dict(zip(("values", "policy"), drawing.learned(agent, masks), strict=True))
    table = found[name]
    if table is None:
        raise ValueError(f"{type(agent).__name__} has no {name} for each state of this env.")
    if isinstance(core, FiniteMDPEnv):
        shown = SimpleNamespace(values=found["values"], policy=table if with_policy else None)
        picture = core.picture(shown, token=False)
        if ax is None:  # A new figure has the picture's own pixels, and no margin.
            ax = _axes(None, figsize=np.divide(picture.shape[1::-1], 100), dpi=100, layout="none")
            ax.set_position((0, 0, 1, 1))
        ax.imshow(picture)
        ax.set_axis_off()
    else:
        ax = _axes(ax)
        ax.plot(table, ".", color=COLOURS[0])
        ax.set(xlabel="state", ylabel="action" if with_policy else "value")
    return ax


def learning_curves(
    agents: Any,
    *,
    x: str = "steps",
    y: str = "return",
    points: int = 100,
    optimum: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the episodes played while learning, which include exploration.

    Parameters
    ----------
    agents
        An agent, a list of agents, or a dict from labels to either. Runs with one label, or of one
        class and settings, make one curve with a 95% band.
    x : {"steps", "episodes"}
    y : {"return", "length", "cumulative"}
        An episode's return or length, or the sum of the finished episodes' returns.
    points : int
        The episodes are averaged in this many spans.
    optimum : float, optional
        Where to draw a line. By default, the env's optimum if it is known.
    """
    checks.choice("x", x, ("steps", "episodes"))
    checks.choice("y", y, ("return", "length", "cumulative"))
    groups, ax = _groups(agents), _axes(ax)
    for number, (label, runs) in enumerate(groups.items()):
        last = min(run.num_timesteps if x == "steps" else len(run.history) for run in runs)
        if not all(len(run.history) for run in runs):
            raise ValueError(f"{label} has finished no episode yet. Call learn first.")
        edges = span_edges(last, checks.integer("points", points, 1))
        band(ax, edges, np.array([binned(run.history, edges, x, y) for run in runs]), label, number)
    if optimum is None and y == "return":
        optimum = _shared_optimum([runs[0].env for runs in groups.values()])
    measure = "cumulative reward" if y == "cumulative" else f"episode {y}"
    finish(ax, x, f"{measure} while learning", optimum)
    return ax


def binned(history: History, edges: Array, x: str = "steps", y: str = "return") -> Array:
    """Return a history's returns or lengths, averaged over spans; or the returns' sum so far."""
    ends = history.steps if x == "steps" else np.arange(1, len(history) + 1)
    if y == "cumulative":
        return np.asarray(np.append(0, history.returns.cumsum())[ends.searchsorted(edges, "right")])
    return span_means(ends, history.returns if y == "return" else history.lengths, edges)


def half_width(samples: Array) -> Array:
    """Return half of Student's 95% interval for the mean over the first axis; NaN for one row."""
    from scipy.special import stdtrit

    count = len(samples)
    if count < 2:
        return np.full(samples.shape[1:], np.nan)
    return np.asarray(stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(count))


def style(number: int) -> dict[str, Any]:
    """Return the look of the `number`th line. Colour-blind readers can tell them apart."""
    line = _LINES[number // len(COLOURS) % len(_LINES)]
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": line, "linewidth": 1.8}


def band(ax: Axes, x: Array, runs: Array, label: str, number: int) -> None:
    """Draw the mean of runs with its 95% band, in the `number`th colour."""
    mean, half = runs.mean(axis=0), half_width(runs)
    colour = style(number)["color"]
    ax.plot(x, mean, label=literal(label), marker="o" if len(x) == 1 else None, **style(number))
    ax.fill_between(x, mean - half, mean + half, color=colour, alpha=0.18, linewidth=0)


def finish(ax: Axes, x_label: str, y_label: str, optimum: float | None = None) -> None:
    """Add the optimum, labels and a legend, in the house style."""
    if optimum is not None:
        ax.axhline(optimum, color="#262e3e", linestyle="--", linewidth=1, label="optimum")
    ax.set(xlabel=x_label, ylabel=y_label)
    if x_label in ("steps", "episodes"):
        ax.locator_params("x", nbins=6)
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    lines = len(ax.get_legend_handles_labels()[0])
    if lines > _MOST_IN_A_LEGEND:
        below: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, -0.2),
            "ncols": 2 + (lines > 10),
        }
        ax.legend(frameon=False, fontsize="x-small", **below)
    elif lines:
        ax.legend(frameon=False, fontsize="small")


def literal(text: str) -> str:
    """Return text that Matplotlib shows as it is, not as mathematics or as a hidden label."""
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def _axes(ax: Axes | None, **figure: Any) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    figure.setdefault("layout", "constrained")
    return pyplot.figure(**figure).add_subplot()


def _groups(agents: Any) -> dict[str, list[Agent]]:
    if isinstance(agents, Mapping):
        return {str(k): list(v) if isinstance(v, Sequence) else [v] for k, v in agents.items()}
    groups: dict[str, list[Agent]] = {}
    for agent in agents if isinstance(agents, Sequence) else [agents]:
        options = ", ".join(f"{k}={v!r:.40}" for k, v in agent.settings.items() if k != "seed")
        groups.setdefault(type(agent).__name__ + (options and f" ({options})"), []).append(agent)
    return groups


def _shared_optimum(envs: list[gym.Env[Any, Any]]) -> float | None:
    from rlsuite.lab.references import reference

    found = [reference(env, episode_seeds(0, 5), step_limit(env, None)) for env in envs]
    optima = {None if best is None or best.returns is not None else best.value for best in found}
    return optima.pop() if len(optima) == 1 else None
