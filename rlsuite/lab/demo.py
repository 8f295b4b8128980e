"""The demo: a short study from each family, on one page."""

from pathlib import Path

import pandas as pd

from rlsuite.core.files import StrPath
from rlsuite.families import FAMILIES, resolve
from rlsuite.lab.benchmarking import benchmark
from rlsuite.lab.report import Report, write_csv


def demo(out: StrPath) -> pd.DataFrame:
    """Write `report.html` and `results.csv` to a folder, and return the results.

    Each family's function adds its sections to the report, and returns rows with at least the
    columns `env`, `agent`, `mean_return`, `optimum` and `regret`.
    """
    Path(out).mkdir(parents=True, exist_ok=True)
    report = Report("rlsuite demo", "Agents trained just now, each beside the best possible score.")
    tables = [resolve(family.demo)(report) for family in FAMILIES if family.demo]
    results = pd.concat(tables, ignore_index=True)
    write_csv(results, Path(out) / "results.csv")
    report.write(Path(out) / "report.html")
    return results


def grids(report: Report) -> pd.DataFrame:
    """Compare three tabular learners on two grids."""
    study = {
        "title": "Grids",
        "seeds": 10,
        "steps": 100_000,
        "envs": {
            "Slippery four rooms": {"id": "rlsuite/Grid-v0", "layout": "four_rooms", "slip": 0.1},
            "Cliff walk": {"id": "rlsuite/Grid-v0", "layout": "cliff"},
        },
        "agents": {"QLearning": {}, "Sarsa": {}, "DynaQ": {}},
    }
    return benchmark(study, report=report)
