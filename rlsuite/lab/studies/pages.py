"""The report of a study."""

import json
import platform
from collections import Counter, defaultdict
from importlib import metadata

import numpy as np
import pandas as pd

import rlsuite
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.lab import plot, statistics
from rlsuite.lab.report import Report, cell_text
from rlsuite.lab.studies import figures
from rlsuite.lab.studies.pairs import Pair
from rlsuite.lab.studies.results import Results
from rlsuite.lab.studies.runs import Result

_COLUMNS = {
    "mean_return": "final return",
    "optimum": "optimum",
    "regret": "regret",
    "score": "score",
    "train_return": "return while learning",
    "cumulative_regret": "cumulative regret",
}
_LIBRARIES = ("gymnasium", "numba", "numpy", "scipy", "scikit-learn", "stable-baselines3", "torch")
_LEGEND = (
    "Means over seeds, ± half of a 95% interval. † marks a return estimated from episodes, which "
    "can pass the optimum by luck."
)
_CHANGING = (
    " The env changes while agents learn. The optimum, regret and score are those of its last "
    "form, and the curves show returns."
)
_MOST_COMPARED = 8
#: The envs share this much room for animations, though each may have one.
_FILM_BYTES = 20_000_000


def study_report(results: Results) -> Report:
    """Return the whole page."""
    study, runs = results.study, results.runs
    report = Report(study.title, f"Runs: {len(runs):,}. Seeds for each pair: {len(study.seeds):,}.")
    failed = runs.dropna(subset="error")
    if len(failed):
        report.section("Failed runs", "These are left out of every figure below.")
        groups = failed.groupby(["env", "agent", "error"], sort=False).seed
        report.table(
            {"env": env, "agent": agent, "seeds": checks.some(seeds), "cause": error}
            for (env, agent, error), seeds in groups
        )
    _add_aggregates(report, runs, results.agent_numbers)
    _add_agents_by_envs(report, results)
    add_envs(report, results)
    if len(results.skipped):
        report.section("Pairs that cannot work")
        report.table(results.skipped.to_dict("records"))
    report.section("How this was run")
    settings = study.model_dump(by_alias=True, exclude_defaults=True, exclude={"seeds"})
    counted = study.seeds == list(range(len(study.seeds)))
    report.details("Seeds", f"0 to {study.seeds[-1]}" if counted else str(study.seeds))
    report.details("Settings", json.dumps(settings, indent=2, default=repr, ensure_ascii=False))
    report.details("Versions", _versions(results))
    return report


def _versions(results: Results) -> str:
    others = Counter(run.version for _, runs in results.by_pair for run in runs if run.version)
    lines = [f"rlsuite {rlsuite.__version__}"]
    lines += [f"rlsuite {version} made {count:,} of the runs" for version, count in others.items()]
    lines.append(f"Python {platform.python_version()}")
    for name in _LIBRARIES:
        lines += [f"{name} {found.version}" for found in metadata.distributions(name=name)][:1]
    return "\n".join([*lines, f"{platform.system()} {platform.machine()}"])


def _interval(point: float, low: float, high: float) -> str:
    return f"{point:.3f}" + ("" if np.isnan(low) else f" [{low:.3f}, {high:.3f}]")


def _add_aggregates(report: Report, runs: pd.DataFrame, colours: dict[str, int]) -> None:
    """Add a section for each set of envs: only agents that ran on the same ones are compared."""
    scored = runs.dropna(subset="score")
    covered = {agent: tuple(own.env.unique()) for agent, own in scored.groupby("agent", sort=False)}
    groups = {
        envs: [agent for agent, own in covered.items() if set(envs) <= set(own)]
        for envs in covered.values()
    }
    compared = {agent for agents in groups.values() if len(agents) > 1 for agent in agents}
    groups = {e: agents for e, agents in groups.items() if agents[1:] or agents[0] not in compared}
    for envs, agents in groups.items():
        rows = scored[scored.agent.isin(agents) & scored.env.isin(envs)]
        resamples = int(np.clip(4e7 // len(rows), 200, 2000))
        report.section(
            "Overall" if len(groups) == 1 else f"Overall on {checks.some(envs, 3)}",
            "A score of 1 is the optimum, and 0 is the better of random play and the best constant "
            "action, or random play where a constant action is optimal, as on a bandit. "
            f"It covers {', '.join(envs)}; an env with no known optimum has no score.",
        )
        summary = statistics.aggregate(rows, resamples=resamples).sort_values(
            "iqm", ascending=False
        )
        report.table(
            (
                {
                    "agent": r.agent,
                    "interquartile mean": _interval(r.iqm, r.low, r.high),
                    "runs": r.runs,
                }
                for r in summary.itertuples()
            ),
            f"With 95% intervals from {resamples:,} resamples of the seeds within each env.",
        )
        if len(agents) < 2:
            continue
        best = rows[rows.agent.isin(summary.agent[:_MOST_COMPARED])]
        low, high = max(best.score.min(), -1.0), best.score.max()
        marks = np.linspace(low, high, 80) + np.linspace(-1, 1, 80) * 0.03 * (high - low or 1)
        profiles = statistics.performance_profiles(best, marks, resamples=resamples)
        report.figures(
            {
                "Interquartile mean score, with 95% intervals.": figures.intervals(
                    summary, colours
                ),
                "Performance profiles, with 95% bands.": figures.profiles(profiles, colours),
            }
        )
        ranked = pd.concat([best[best.agent == agent] for agent in summary.agent])
        chances = statistics.probability_of_improvement(ranked, resamples=resamples)
        report.table(
            (
                {
                    "agent": r.agent,
                    "beats": r.other,
                    "probability": _interval(r.probability, r.low, r.high),
                }
                for r in chances.itertuples()
            ),
            "The chance that a run of one agent beats a run of the other; a tie counts a half. "
            "With 95% intervals.",
            "probability of improvement",
        )


def _finished(results: Results) -> dict[str, figures.Finished]:
    """Return each env's pairs, with the runs that did not fail."""
    by_env: dict[str, figures.Finished] = defaultdict(list)
    for pair, runs in results.by_pair:
        if finished := [run for run in runs if "error" not in run.row]:
            by_env[pair.env_name].append((pair, finished))
    return by_env


def _add_agents_by_envs(report: Report, results: Results) -> None:
    by_env = _finished(results)
    if len(by_env) < 2:
        return
    columns = {}
    for env_name, pairs in by_env.items():
        online = "episode_steps" in pairs[0][1][0].row
        measure = "cumulative_regret" if online else "mean_return"
        heading = f"{env_name} ({_COLUMNS[measure]})"
        columns[heading] = {
            pair.agent_name: _cells(results, pair, runs)[measure] for pair, runs in pairs
        }
    report.section("Agents by envs")
    report.table(
        (
            {"agent": agent} | {heading: cells.get(agent) for heading, cells in columns.items()}
            for agent in results.agent_numbers
        ),
        _LEGEND,
    )


def add_envs(report: Report, results: Results) -> None:
    """Add a section for each env: a table, curves, and an episode of each agent."""
    by_env, colours = _finished(results), results.agent_numbers
    for env_name, pairs in by_env.items():
        rows = results.runs[(results.runs.env == env_name) & results.runs.error.isna()]
        first = pairs[0][1][0].row
        online = "episode_steps" in first
        budgets = {
            f"{pair.budget.seconds:g} seconds"
            if pair.budget.steps is None
            else f"{pair.budget.steps:,} steps"
            for pair, _ in pairs
        }
        text = f"Each run learns for {' or '.join(sorted(budgets))}. "
        text += (
            f"Reference: {first['reference']}." if first["reference"] else "No best score is known."
        )
        text += _CHANGING * figures.changing(pairs)
        report.section(env_name, text + " The score ranks play while learning." * online)
        columns = [column for column in _COLUMNS if rows[column].notna().any()]
        report.table(
            (
                {"agent": pair.agent_name, "seeds": len(runs)}
                | {_COLUMNS[column]: cells[column] for column in columns}
                for pair, runs in pairs
                for cells in [_cells(results, pair, runs)]
            ),
            f"{_LEGEND} Final return and regret describe the greedy policy at the end."
            + " Cumulative regret describes play while learning."
            * ("cumulative_regret" in columns),
        )
        measure = "cumulative_regret" if online else "mean_return"
        report.figures(figures.curves(pairs, colours) | figures.sensitivity(pairs, measure))
        films = {
            f"{pair.agent_name}, seed {run.seed}": run.animation
            for pair, runs in pairs
            for run in [min(runs, key=lambda run: run.seed)]
            if run.animation
        }
        sizes = np.cumsum([len(film) for film in films.values()])
        fitting = max(1, int(np.searchsorted(sizes, _FILM_BYTES / len(by_env))))
        report.animations(dict(list(films.items())[:fitting]))


def _mean(samples: Array) -> str:
    """Return a mean over runs as a table shows it."""
    half, mean = float(plot.half_width(samples)), float(samples.mean())
    text = cell_text(mean)
    if half > 1e-9 * abs(mean):
        digits = max(0, 1 - int(np.floor(np.log10(half))))
        text = f"{mean:z,.{digits}f} ± {half:,.{digits}f}"
    return text


def _cells(results: Results, pair: Pair, runs: list[Result]) -> dict[str, str]:
    """Return the text of each of `_COLUMNS` for a pair's finished runs."""
    rows = results.table(pair, runs)
    cells = {column: _mean(rows[column].to_numpy(float)) for column in _COLUMNS}
    if any(run.row.get("sampled") or run.row["standard_error"] != 0 for run in runs):
        cells["mean_return"] += " †"
    return cells
