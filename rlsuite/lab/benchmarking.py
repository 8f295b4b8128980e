"""Runs a study on all cores."""

import itertools
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.files import StrPath
from rlsuite.core.progress import Progress
from rlsuite.lab.report import Report, write_csv
from rlsuite.lab.studies.pages import add_study
from rlsuite.lab.studies.runs import build, run
from rlsuite.lab.studies.spec import read_study


def benchmark(
    study: StrPath | Mapping[str, Any],
    *,
    out: StrPath | None = None,
    jobs: int | None = None,
    report: Report | None = None,
) -> pd.DataFrame:
    """Run every agent of a study on every env from every seed, and return a row for each run.

    Parameters
    ----------
    study : path or dict
        A TOML file, or a dict of the same shape.
    out : path, optional
        The folder in which to write `results.csv` and `report.html`.
    jobs : int, optional
        How many runs at once; by default, one for each core. The results do not depend on it.
    report : Report, optional
        A page to add the study's sections to.
    """
    spec = read_study(study)
    jobs = -1 if jobs is None else checks.integer("jobs", jobs, 1)
    pairs = list(itertools.product(spec.envs, spec.agents))
    loops = {build(spec, *pair, 0).loop for pair in pairs}  # Mistakes show before anything runs.
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)
    stop = threading.Event() if loops == {"fused"} else None
    tasks = (joblib.delayed(run)(spec, *p, seed, stop) for p in pairs for seed in range(spec.seeds))
    parallel = joblib.Parallel(jobs, prefer="threads" if stop else None, return_as="generator")
    results = []
    try:
        with Progress(spec.title) as progress:
            for result in parallel(tasks):
                if out is not None or report is not None:
                    result.film()
                results.append(result)
                progress.update(len(results) / (len(pairs) * spec.seeds))
    finally:
        if stop is not None:
            stop.set()
        table = pd.DataFrame([result.row for result in results])
        if out is not None and results:
            write_csv(table, Path(out) / "results.csv")
    if out is not None or report is not None:
        page = report or Report(spec.title)
        add_study(page, spec, results)
        if out is not None:
            page.write(Path(out) / "report.html")
    return table
