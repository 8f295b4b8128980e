"""The commands that run studies: demo, bench and tune."""

from pathlib import Path
from typing import Annotated, Any

import typer

import rlsuite
from rlsuite.cli.shared import print_table

StudyFile = Annotated[Path, typer.Argument(help="A TOML file.")]
Folder = Annotated[Path, typer.Option(help="The folder for report.html and results.csv.")]
Jobs = Annotated[int | None, typer.Option(help="Runs at once; by default, one for each core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="tcp://HOST:PORT", help="Run on this Dask cluster.")
]


def demo(out: Folder = Path("rlsuite-demo")) -> None:
    """Train a few agents, compare them with the optimum and write a report."""
    from rlsuite.lab.demo import demo as run_demo

    _summarise(run_demo(out), out)


def bench(
    study: StudyFile,
    out: Folder = Path("results"),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    any_version: Annotated[
        bool, typer.Option("--any-version", help="Reuse runs that another rlsuite stored.")
    ] = False,
) -> None:
    """Run a study over seeds on all cores, and write a report.

    Runs that the folder already holds are not repeated, so the same command resumes.
    """
    results = rlsuite.benchmark(
        study, out=out, jobs=jobs, scheduler=scheduler, any_version=any_version
    )
    _summarise(results, out)


def tune(
    study: StudyFile,
    out: Folder = Path("tuning"),
    trials: Annotated[int, typer.Option(help="Settings to try for each agent.")] = 30,
    tuning_seeds: Annotated[int, typer.Option(help="Seeds to try each setting on.")] = 5,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Search for agents' best options, and report them on fresh seeds."""
    results = rlsuite.tune(
        study, out=out, trials=trials, tuning_seeds=tuning_seeds, jobs=jobs, scheduler=scheduler
    )
    print(f"The study with the best options is {out / 'tuned.toml'}\n")
    _summarise(results, out)


def _summarise(results: Any, out: Path) -> None:
    columns = [c for c in ("mean_return", "optimum", "regret", "cumulative_regret") if c in results]
    means = results.groupby(["env", "agent"], sort=False)[columns].mean()
    print_table(means.reset_index().to_dict("records"))
    print(f"\nWrote {out / 'report.html'} and {out / 'results.csv'}")
    if "error" in results and results.error.notna().any():
        raise typer.Exit(1)
