"""Redraw the textbook figures, and print our numbers beside the published ones.

    python experiments/textbook [--out FOLDER] [figure_6_5 chapter_08 ...]

Each function named figure_*, example_* or table_* in a chapter_NN.py here takes an empty Matplotlib
figure, draws on it, and returns ``{quantity: (ours, published)}``.
"""

import argparse
import importlib
import inspect
import time
from pathlib import Path

from joblib import Parallel, delayed
from matplotlib.figure import Figure

from rlsuite.core import checks


def find():
    """Return the chapter of each figure, in the order of the book."""
    return {
        name: path.stem
        for path in sorted(Path(__file__).parent.glob("chapter_*.py"))
        for name, value in vars(importlib.import_module(path.stem)).items()
        if name.startswith(("figure_", "example_", "table_")) and inspect.isfunction(value)
    }


def draw(chapter, name, folder):
    """Save one figure, and return its table in Markdown."""
    began = time.perf_counter()
    function = getattr(importlib.import_module(chapter), name)
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    numbers = function(figure)
    figure.savefig(folder / f"{name}.png", dpi=90)
    lines = [
        f"### {inspect.getdoc(function).splitlines()[0]} ({time.perf_counter() - began:.1f} s)",
        "",
        "| | rlsuite | Published |",
        "|---|---|---|",
        *(f"| {what} | {cell(ours)} | {cell(book)} |" for what, (ours, book) in numbers.items()),
    ]
    return "\n".join(lines) + "\n"


def cell(value):
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="figures or chapters; by default, all")
    parser.add_argument("--out", type=Path, default=Path("build/textbook"))
    parser.add_argument("--workers", type=int, default=-1, help="by default, one for each core")
    options = parser.parse_args()
    began, chapters = time.perf_counter(), find()
    known = [*chapters, *dict.fromkeys(chapters.values())]
    for name in {*options.names} - {*known}:
        parser.error(checks.unknown("figure", name, known))
    options.out.mkdir(parents=True, exist_ok=True)
    jobs = [
        delayed(draw)(chapter, name, options.out)
        for name, chapter in chapters.items()
        if not options.names or {name, chapter} & {*options.names}
    ]
    for table in Parallel(options.workers, batch_size=1, return_as="generator")(jobs):
        print(table, flush=True)
    print(f"Drew {len(jobs)} figures in {options.out} in {time.perf_counter() - began:.1f} s.")


if __name__ == "__main__":
    main()
