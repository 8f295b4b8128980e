"""A year's backtest against statsforecast's MSTL, and reading 30 years of quarter-hours.

Give parts to run only those: backtest, reading. Times are CPU seconds on one core.

MSTL decomposes the series afresh for each day, which takes seconds. So it forecasts every 29th day,
its time is scaled up to 365, and both are scored on those days. `--every 1` runs them all.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import one_core, peer, row

import rlsuite


def command(*args):
    """Return the CPU seconds and the peak megabytes of the whole command."""
    words = [sys.executable, "-m", "rlsuite", "forecast", *map(str, args)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def backtest(folder, every):
    from rlsuite.envs.load.sources import as_series

    load = as_series("portugal").values
    load[:500].to_csv(folder / "short.csv")
    command(folder / "short.csv", "--out", folder)  # Fills the compiler's cache.
    ours, megabytes = command("portugal", "--backtest", 365, "--out", folder)
    work = "365-day backtest on 3 years of hours"
    row(f"{work}: whole command", f"{ours:.1f} s", "20 s allowed", 20 / ours, "1×")
    row(f"{work}: memory", f"{megabytes:.0f} MB", "500 MB allowed", 500 / megabytes, "1×")
    np.save(folder / "load.npy", load.to_numpy())
    arguments = "backtest", str(folder / "load.npy"), 365, every
    seconds, theirs = peer("peer_statsforecast.py", *arguments, venv="statsforecast")
    theirs = np.reshape(theirs, (-1, 24))
    seconds *= 365 / len(theirs)
    row(
        work,
        f"{ours:.1f} s",
        f"MSTL {seconds:.0f} s, from {len(theirs)} days",
        seconds / ours,
        "2×",
    )
    tested = pd.read_csv(folder / "backtest.csv")
    actual, mine = (
        tested[k].to_numpy().reshape(-1, 24)[::-every][::-1] for k in ("actual", "forecast")
    )
    mine, theirs = np.abs(mine - actual).mean(), np.abs(theirs - actual).mean()
    row("MAE on those days", f"{mine:.1f} kW", f"MSTL {theirs:.1f} kW", theirs / mine, "above 1×")


def reading(folder, every):
    times = pd.date_range("1995", "2025", freq="15min", tz="Europe/Paris", inclusive="left")
    load = np.random.default_rng(0).normal(1000, 100, len(times)).round(2)
    table = pd.DataFrame({"time": times.tz_localize(None), "load": load})
    table.to_csv(folder / "long.csv", index=False, sep=";", decimal=",")
    read = rlsuite.read_series
    began = time.process_time()
    series = read(folder / "long.csv", timezone="Europe/Paris")
    series.describe()
    ours = time.process_time() - began
    np.testing.assert_array_equal(series.values, load)
    row("Reading 30 years of quarter-hours", f"{ours:.1f} s", "5 s allowed", 5 / ours, "1×")


def main():
    parts = {"backtest": backtest, "reading": reading}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--every", type=int, default=29)
    options = parser.parse_args()
    one_core()
    print("| Work | Ours | Peer | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts:
            parts[name](Path(folder), options.every)


if __name__ == "__main__":
    main()
