"""Searches for agents' options on tuning seeds, then reports on fresh ones."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.files import StrPath, replacing
from rlsuite.core.progress import Progress
from rlsuite.lab.benchmarking import benchmark, new_pool, run_pairs
from rlsuite.lab.report import write_csv
from rlsuite.lab.studies.checking import Checked, check
from rlsuite.lab.studies.pairs import LocalFile, expand, located, mapped
from rlsuite.lab.studies.pool import Pool
from rlsuite.lab.studies.spec import Range, Study, read_source, read_study
from rlsuite.lab.studies.store import Store

_FIRST_TUNING_SEED = 10**9


def tune(
    study: StrPath | Mapping[str, Any],
    *,
    out: StrPath,
    trials: int = 30,
    tuning_seeds: int = 5,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Tune each agent that has a `tune` table, and return the runs of the final comparison.

    The search never sees the study's own seeds, nor an env's test span. The folder `out` gets
    `tuned.toml`, a study with the best options, `trials.csv`, and a report that compares the
    tuned agents with the untuned ones on the study's seeds.

    Parameters
    ----------
    study, out, jobs, scheduler
        As for `benchmark`.
    trials : int
        How many settings to try for each agent.
    tuning_seeds : int
        How many seeds each is tried on.
    """
    try:
        import optuna
        import tomli_w
    except ImportError as error:
        raise ImportError(
            'Tuning needs Optuna. In the project\'s folder, run: pip install ".[tune]"'
        ) from error
    (spec, folder), target = read_study(study), Path(out)
    names = [name for name, entry in spec.agents.items() if entry.tune]
    if not names:
        raise ValueError(
            "No agent has options to tune. Add a table such as [agents.NAME.tune] with "
            "step_size = { low = 0.01, high = 1.0, log = true }."
        )
    first = max(_FIRST_TUNING_SEED, max(spec.seeds) + 1)
    seeds = list(range(first, first + checks.integer("tuning_seeds", tuning_seeds, 1, 10**6)))
    searching = spec.model_copy(update={"seeds": seeds, "evaluations": 0})
    checked = check(expand(searching, folder, held_out="validation"))
    trials = checks.integer("trials", trials, 1)
    target.mkdir(parents=True, exist_ok=True)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    best, tried = {}, list[dict[str, Any]]()
    with Store(target) as store, new_pool(checked, len(seeds), jobs, scheduler) as pool:
        for name in names:
            rows = _search(name, searching, checked, store, pool, trials)
            tried += [{"agent": name, "score": score, **options} for score, options in rows]
            best[name] = max(rows, key=lambda row: np.nan_to_num(row[0], nan=-np.inf))[1]
    write_csv(pd.DataFrame(tried), target / "trials.csv")

    content = mapped(read_source(study)[0], lambda value: located(value, folder))
    compared, tuned = copy.copy(content), copy.copy(content)
    compared["agents"], tuned["agents"] = {}, {}
    for name, entry in content["agents"].items():
        plain = {"class": name} | {key: value for key, value in entry.items() if key != "tune"}
        compared["agents"][name], tuned["agents"][name] = plain, plain | best.get(name, {})
        if name in best:
            compared["agents"][f"{name} (tuned)"] = tuned["agents"][name]
    with replacing(target / "tuned.toml") as temporary:
        temporary.write_text(
            tomli_w.dumps(mapped(tuned, lambda value: _as_toml(value, target))), "utf-8"
        )
    return benchmark(compared, out=target, jobs=jobs, scheduler=scheduler)


def _as_toml(value: Any, folder: Path) -> Any:
    if isinstance(value, LocalFile):
        return Path(os.path.relpath(value, folder.resolve())).as_posix()
    if isinstance(value, type):
        return f"{value.__module__}:{value.__qualname__}"
    return value if isinstance(value, str | int | float) else repr(value)


def _search(
    name: str, study: Study, checked: Checked, store: Store, pool: Pool, trials: int
) -> list[tuple[float, dict[str, Any]]]:
    """Return the score and the options of each trial. A trial that failed scores NaN."""
    import optuna

    entry, pairs = study.agents[name], [pair for pair in checked.pairs if pair.entry == name]
    if entry.sweep or not pairs:
        raise ValueError(
            f"[agents.{name}] cannot be tuned: it needs an env that suits it, and no sweep."
        )
    checks.options(pairs[0].cls, entry.tune)
    search = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    rows, cause = [], None
    with Progress(f"Tuning {name}") as progress:
        for number in range(trials):
            trial = search.ask()
            options = {key: _suggest(trial, key, space) for key, space in entry.tune.items()}
            tried = Checked([replace(pair, options=pair.options | options) for pair in pairs])
            runs = run_pairs(study, tried, store, pool, film=False).runs
            if runs.error.notna().any():
                score, cause = np.nan, runs.error.dropna().iloc[0]
            elif runs.score.notna().all() or len(pairs) == 1:
                score = runs.score.fillna(runs.mean_return).mean()
            else:
                raise ValueError(
                    f"{runs.env[runs.score.isna()].iloc[0]} has no known optimum, so its returns "
                    "cannot be weighed against others. Give it an optimum, or tune on it alone."
                )
            search.tell(trial, float(np.nan_to_num(score, nan=-np.inf)))
            rows.append((float(score), options))
            progress.update((number + 1) / trials)
    if all(np.isnan(score) for score, _ in rows):
        raise ValueError(f"Every trial of {name} failed. The last cause: {cause}")
    return rows


def _suggest(trial: Any, key: str, space: Range | list[Any]) -> Any:
    if isinstance(space, list):
        return space[trial.suggest_categorical(key, range(len(space)))]
    whole = isinstance(space.low, int) and isinstance(space.high, int)
    suggest = trial.suggest_int if whole else trial.suggest_float
    return suggest(key, space.low, space.high, log=space.log)
