"""A study's part of a report."""

import json
from collections import defaultdict
from typing import Any

import numpy as np

from rlsuite.lab import plot
from rlsuite.lab.report import Report, cell_text, new_figure
from rlsuite.lab.studies.runs import CURVE_POINTS, Result
from rlsuite.lab.studies.spec import Study

_COLUMNS = {
    "mean_return": "final return",
    "optimum": "optimum",
    "regret": "regret",
    "train_return": "return while learning",
    "cumulative_regret": "cumulative regret",
}


def add_study(report: Report, study: Study, results: list[Result]) -> None:
    """Add a section for each env: a table, learning curves and an episode of each agent."""
    groups: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        groups[result.row["env"]][result.row["agent"]].append(result)
    for env_name, by_agent in groups.items():
        kind = next(iter(by_agent.values()))[0].row["reference"]
        best = f"The reference is the {kind}." if kind else "No best score is known."
        report.section(
            env_name, f"{study.steps:,} steps from each of {study.seeds:,} seeds. {best}"
        )
        report.table(
            (_summary(name, runs) for name, runs in by_agent.items()),
            "Means over seeds, ± a 95% interval. Final return and regret describe the greedy "
            "policy at the end; the last two columns describe play while learning.",
        )
        report.figures(_curves(study, by_agent))
        report.animations(
            {
                f"{name}, seed 0": runs[0].animation
                for name, runs in by_agent.items()
                if runs[0].animation
            }
        )
    settings = study.model_dump(exclude={"folder"})
    report.details("Settings", json.dumps(settings, indent=2, default=repr, ensure_ascii=False))


def _summary(name: str, runs: list[Result]) -> dict[str, Any]:
    row = {"agent": name}
    for column, heading in _COLUMNS.items():
        samples = np.array([run.row[column] for run in runs], float)
        half, mean = float(plot.half_width(samples)), float(samples.mean())
        spread = f" ± {cell_text(float(f'{half:.2g}'))}" if half > 1e-9 * abs(mean) else ""
        row[heading] = cell_text(mean) + spread
    return row


def _curves(study: Study, by_agent: dict[str, list[Result]]) -> dict[str, Any]:
    optimum = np.mean([run.row["optimum"] for runs in by_agent.values() for run in runs])
    edges = plot.span_edges(study.steps, CURVE_POINTS)
    panels: dict[str, dict[str, Any]] = {
        "return of the greedy policy": {
            name: (runs[0].greedy_steps, np.array([run.greedy_curve for run in runs]))
            for name, runs in by_agent.items()
        },
        "return while learning": {
            name: (edges, np.array([run.train_curve for run in runs]))
            for name, runs in by_agent.items()
        },
    }
    figures = {}
    for label, curves in panels.items():
        if not any(np.isfinite(runs).any() for _, runs in curves.values()):
            continue
        figure = new_figure()
        ax = figure.subplots()
        for number, (name, (steps, runs)) in enumerate(curves.items()):
            plot.band(ax, np.asarray(steps), runs, name, number)
        plot.finish(ax, "steps", label, None if np.isnan(optimum) else float(optimum))
        figures[f"The {label}: mean and 95% band over seeds."] = figure
    return figures
