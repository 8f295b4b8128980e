"""The figures in a study's report."""

from collections import defaultdict
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from rlsuite.core.arrays import Array
from rlsuite.lab import plot
from rlsuite.lab.report import new_figure
from rlsuite.lab.studies.pairs import Pair
from rlsuite.lab.studies.runs import Result

Finished: TypeAlias = list[tuple[Pair, list[Result]]]
#: About how many letters of a legend fit across a figure.
_LEGEND_WIDTH = 84


def intervals(summary: pd.DataFrame, colours: dict[str, int]) -> Figure:
    """Draw each agent's interquartile mean and its interval."""
    figure = new_figure(height=max(3.3, 0.25 * len(summary)))
    ax = figure.subplots()
    for place, row in enumerate(summary.itertuples()):
        colour = plot.style(colours[row.agent])["color"]
        ax.hlines(place, row.low, row.high, colour, linewidth=7, alpha=0.4, capstyle="butt")
        ax.plot(row.iqm, place, "o", color=colour)
    ax.set_yticks(range(len(summary)), map(plot.literal, summary.agent))
    ax.set_ylim(len(summary) - 0.5, -0.5)
    plot.finish(ax, "interquartile mean score", "")
    return figure


def profiles(table: pd.DataFrame, colours: dict[str, int]) -> Figure:
    """Draw the share of runs above each score."""
    figure = new_figure()
    ax = figure.subplots()
    for agent, rows in table.groupby("agent", sort=False):
        style = plot.style(colours[agent])
        ax.plot(rows.threshold, rows.share, label=plot.literal(agent), **style)
        ax.fill_between(rows.threshold, rows.low, rows.high, color=style["color"], alpha=0.18, lw=0)
    _finish(ax, "score", "share of runs above it")
    return figure


def changing(pairs: Finished) -> bool:
    """Return whether the env changed under the runs, so that no one optimum holds throughout."""
    return any("changing" in runs[0].row for _, runs in pairs)


def curves(pairs: Finished, colours: dict[str, int]) -> dict[str, Figure]:
    """Draw learning against steps, and the greedy policy's regret against steps and seconds."""
    optima = [run.row["optimum"] for _, runs in pairs for run in runs]
    optimum = None if None in optima or changing(pairs) else float(np.mean(optima))
    greedy = "return" if optimum is None else "regret"
    online = "episode_steps" in pairs[0][1][0].row
    learning = "cumulative regret" if online else "return while learning"
    panels = [("steps", learning, lambda run: run.train.T)]
    for column, x in enumerate(("steps", "seconds")):

        def points(run: Result, column: int = column) -> Any:
            returns = run.greedy[:, 2]
            return run.greedy[:, column], returns if optimum is None else run.row[
                "optimum"
            ] - returns

        panels.append((x, f"{greedy} of the greedy policy", points))
    drawn = {}
    for x, y, points_of in panels:
        points_by_pair = [(pair, list(map(points_of, runs))) for pair, runs in pairs]
        lines = {pair.agent_name: _aligned(pair, each) for pair, each in points_by_pair}
        if not any(np.isfinite(ys).any() for _, ys in lines.values()):
            continue
        figure = new_figure(height=3.3 + 0.06 * len(lines))
        ax = figure.subplots()
        for name, (xs, ys) in lines.items():
            plot.band(ax, xs, ys, name, colours[name])
        if x == "seconds":
            _log_x(ax)
        best = optimum if y.startswith("return") or optimum is None else 0.0
        # The optimum of a held-out test is not that of the episodes played while learning.
        _finish(ax, x, y, None if y == "return while learning" and pairs[0][0].env.test else best)
        _fit_to_lines(ax)
        most = max(len(ys) for _, ys in lines.values())
        seeds = "seeds" if most == max(len(runs) for _, runs in pairs) else f"{most:,} of the seeds"
        drawn[f"The {y} against {x}: mean and 95% band over {seeds}."] = figure
    return drawn


def _finish(ax: Axes, x_label: str, y_label: str, optimum: float | None = None) -> None:
    """Finish a plot with its legend under it, where it hides no data."""
    plot.finish(ax, x_label, y_label, optimum)
    if legend := ax.get_legend():
        longest = max(len(text.get_text()) for text in legend.get_texts())
        legend.remove()
        columns = min(4, max(1, _LEGEND_WIDTH // (longest + 8)))
        ax.figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=8)


def _log_x(ax: Axes) -> None:
    """Make the x axis logarithmic, with few enough labels that they stay apart."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    multiples = (1, 2, 5) if high < 50 * low else (1, 3) if high < 1000 * low else (1,)
    ax.xaxis.set_major_locator(LogLocator(subs=multiples, numticks=7))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def _fit_to_lines(ax: Axes) -> None:
    """Cut off bands that reach far past the means, as they do with few seeds."""
    heights = np.concatenate([np.asarray(line.get_ydata(), float) for line in ax.lines])
    low, high = np.nanmin(heights), np.nanmax(heights)
    if high > low:
        (bottom, top), margin = ax.get_ylim(), 0.15 * (high - low)
        ax.set_ylim(max(bottom, low - margin), min(top, high + margin))


def _aligned(pair: Pair, lines: list[Any]) -> tuple[Array, Array]:
    """Return the runs' median positions and their values, as far as all the runs have points."""
    if pair.budget.seconds is None:  # Of many short runs, only the first are scored on the way.
        longest = max(len(xs) for xs, _ in lines)
        lines = [line for line in lines if len(line[0]) == longest]
    length = min(len(xs) for xs, _ in lines)
    xs, ys = (np.array([line[axis][:length] for line in lines]) for axis in (0, 1))
    return np.median(xs, axis=0), ys


def sensitivity(pairs: Finished, column: str) -> dict[str, Figure]:
    """Draw a result against each swept option, with a line for each setting of the others."""
    sweeps: dict[tuple[str, str], dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for pair, runs in pairs:
        samples = np.array([run.row[column] for run in runs], float)
        for option, value in pair.swept.items():
            others = ", ".join(f"{k}={v}" for k, v in pair.swept.items() if k != option)
            sweeps[pair.entry, option][others or pair.entry].append((value, samples))
    label = "final return" if column == "mean_return" else column.replace("_", " ")
    drawn = {}
    for (entry, option), lines in sweeps.items():
        figure = new_figure()
        ax = figure.subplots()
        for number, (name, line) in enumerate(lines.items()):
            numeric = all(type(value) in (int, float) for value, _ in line)
            line = sorted(line, key=lambda point: point[0]) if numeric else line
            xs: list[Any] = [value if numeric else plot.literal(str(value)) for value, _ in line]
            means = [samples.mean() for _, samples in line]
            errors = np.nan_to_num([plot.half_width(samples) for _, samples in line])
            ax.errorbar(
                xs, means, errors, marker="o", label=plot.literal(name), **plot.style(number)
            )
            if numeric and 0 < 30 * min(xs) <= max(xs):
                _log_x(ax)
        _finish(ax, plot.literal(option), label)
        drawn[f"The {label} of {entry} against {option}, with 95% intervals."] = figure
    return drawn
