"""The commands that run studies: demo and bench."""

from pathlib import Path
from typing import Annotated, Any

import typer

import rlsuite
from rlsuite.cli.shared import print_table

Folder = Annotated[Path, typer.Option(help="The folder for report.html and results.csv.")]


def demo(out: Folder = Path("rlsuite-demo")) -> None:
    """Train a few agents, compare them with the optimum and write a report."""
    from rlsuite.lab.demo import demo as run_demo

    _summarise(run_demo(out), out)


def bench(
    study: Annotated[Path, typer.Argument(help="A TOML file.")],
    out: Folder = Path("results"),
    jobs: Annotated[int | None, typer.Option(help="Runs at once; by default, one a core.")] = None,
) -> None:
    """Run a study over seeds on all cores, and write a report."""
    _summarise(rlsuite.benchmark(study, out=out, jobs=jobs), out)


def _summarise(results: Any, out: Path) -> None:
    means = results.groupby(["env", "agent"], sort=False)[
        ["mean_return", "optimum", "regret"]
    ].mean()
    print_table(means.reset_index().to_dict("records"))
    print(f"\nWrote {out / 'report.html'} and {out / 'results.csv'}")
