"""Runs a study, keeping each run as it ends."""

import logging
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, overload

import joblib
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.files import StrPath
from rlsuite.core.progress import Progress
from rlsuite.lab.report import Report, write_csv
from rlsuite.lab.studies.checking import Checked, check
from rlsuite.lab.studies.keys import pair_key
from rlsuite.lab.studies.pairs import Pair, expand
from rlsuite.lab.studies.pool import Pool
from rlsuite.lab.studies.results import Results
from rlsuite.lab.studies.spec import Budget, Study, read_study
from rlsuite.lab.studies.store import Store
from rlsuite.lab.studies.workers import Block

# With more runs than this, their Python parts would queue for the GIL.
_MOST_RUNS_ON_THREADS = 200
#: The report shows an episode of only so many agents on an env.
_MOST_FILMS, _NO_SEED = 12, -1
_OTHER_VERSIONS = (
    "The folder has runs made by rlsuite %s. They are kept, but not used. To use them, give "
    "--any-version, or any_version=True."
)
_log = logging.getLogger("rlsuite")


@overload
def benchmark(study: Any, *, full: Literal[False] = False, **options: Any) -> pd.DataFrame: ...
@overload
def benchmark(study: Any, *, full: Literal[True], **options: Any) -> Results: ...
def benchmark(  # type: ignore[misc]
    study: StrPath | Mapping[str, Any],
    *,
    out: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    any_version: bool = False,
    report: Report | None = None,
    full: bool = False,
) -> pd.DataFrame | Results:
    """Run every agent of a study on every env from every seed, and return a row for each run.

    A run that fails does not stop the others: it warns, and has its cause in the column `error`.

    Parameters
    ----------
    study : path or dict
        A TOML file, or a dict of the same shape, in which a `class` may be the class itself.
    out : path, optional
        The folder for the results and the report. Runs that it already holds are not repeated.
    jobs : int, optional
        How many runs at once; by default, one for each core. The results do not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler to run on, such as "tcp://127.0.0.1:8786".
    any_version : bool
        Whether to reuse stored runs that another version of rlsuite made.
    report : Report, optional
        A page to add a section to for each env.
    full : bool
        Whether to return `Results`, with curves and statistics as further DataFrames.

    Returns
    -------
    DataFrame or Results
        The columns are `env`, `agent` and `seed`; the final greedy policy's `mean_return`,
        `standard_error`, `optimum`, `regret` and `reference`; `train_return` and
        `cumulative_regret` for the play while learning; the normalised `score`; and `steps`,
        `episodes`, `seconds` and `error`.
    """
    spec, folder = read_study(study)
    checked = check(expand(spec, folder))
    for row in checked.skipped:
        _log.warning("Skipping %(agent)s on %(env)s: %(reason)s", row)
    target = None if out is None else Path(out)
    if target is not None:
        target.mkdir(parents=True, exist_ok=True)
    with Store(target) as store, new_pool(checked, len(spec.seeds), jobs, scheduler) as pool:
        film = bool(target or report)
        results = run_pairs(spec, checked, store, pool, film=film, any_version=any_version)
    if target is not None:
        write_results(results, target)
    if report is not None:
        from rlsuite.lab.studies.pages import add_envs

        add_envs(report, results)
    if results.runs.error.notna().any():
        failed = results.runs.dropna(subset="error")
        first = "{agent} on {env}, seed {seed}: {error}".format(**failed.iloc[0])
        message = f"{len(failed):,} of {len(results.runs):,} runs failed. The first is {first}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return results if full else results.runs


def new_pool(checked: Checked, seeds: int, jobs: int | None, scheduler: str | None) -> Pool:
    """Return workers that suit the pairs."""
    jobs = joblib.cpu_count() if jobs is None else checks.integer("jobs", jobs, 1, 4096)
    timed = any(pair.budget.time_limit or pair.budget.seconds for pair in checked.pairs)
    one_by_one = [p for p in checked.pairs if p.at_once == 1]
    few = jobs == 1 or len(one_by_one) * seeds <= _MOST_RUNS_ON_THREADS
    return Pool(jobs, threads=checked.compiled and few and not timed, scheduler=scheduler)


def run_pairs(
    study: Study,
    checked: Checked,
    store: Store,
    pool: Pool,
    *,
    film: bool,
    any_version: bool = False,
) -> Results:
    """Run what the store lacks, and return the results of all the pairs."""
    blocks, baselines, films = [], {}, Counter[str]()
    for pair in checked.pairs:
        films[pair.env_name] += 1
        filmed = min(study.seeds) if films[pair.env_name] <= _MOST_FILMS else _NO_SEED
        blocks.append(Block(pair_key(pair), pair, study.seeds, filmed if film else None))
        if pair.env_name not in baselines:
            own = study.overridden(study.envs[pair.env_entry].budget)
            budget = Budget(evaluation_episodes=own.evaluation_episodes)
            alone = Pair(pair.env, None, {}, budget, pair.env_name, runner=pair.runner)
            baselines[pair.env_name] = Block(pair_key(alone), alone, [0], None)
    unique = {block.key: block for block in (*blocks, *baselines.values())}
    done = {key: store.read(key) for key in unique}
    if not any_version:
        others = {run.version for runs in done.values() for run in runs.values() if run.version}
        done = {key: {s: r for s, r in runs.items() if not r.version} for key, runs in done.items()}
        if film and others:
            _log.warning(_OTHER_VERSIONS, ", ".join(sorted(others)))
    work = [
        b._replace(seeds=[s for s in b.seeds if s not in done[key]]) for key, b in unique.items()
    ]
    total, count = sum(len(block.seeds) for block in work), 0
    new = sum(len(block.seeds) for block in work if block.pair.agent)
    if film and (stored := len(blocks) * len(study.seeds) - new):
        _log.info("%s runs are already done, and %s are left.", f"{stored:,}", f"{new:,}")
    with Progress(study.title) as progress:
        for batch in pool.run(work):
            store.add(batch)
            for key, result in batch:
                done[key][result.seed] = result
            count += len(batch)
            progress.update(count / total)
    for name, block in baselines.items():
        if error := done[block.key][0].row.get("error"):
            _log.warning("%s has no normalised score, as its baselines failed: %s", name, error)
    return Results(
        study,
        [(block.pair, [done[block.key][seed] for seed in study.seeds]) for block in blocks],
        {name: done[block.key][0].row for name, block in baselines.items()},
        pd.DataFrame(checked.skipped, columns=["env", "agent", "reason"]),
    )


def write_results(results: Results, folder: Path) -> None:
    """Write the tables, the report and its figures. Timings are kept out of `results.csv`."""
    from rlsuite.lab.studies.pages import study_report

    runs = results.runs
    write_csv(runs.drop(columns="seconds"), folder / "results.csv")
    write_csv(runs[["env", "agent", "seed", "seconds"]], folder / "timings.csv")
    write_csv(results.curves, folder / "curves.csv")
    report = study_report(results)
    report.write(folder / "report.html")
    report.export(folder)
