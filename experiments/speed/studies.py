"""Studies: scaling over cores, tiny runs, resuming, and bootstrap intervals beside rliable."""

import contextlib
import tempfile
import threading
import time
from unittest import mock

import numpy as np
import pandas as pd
import psutil
from timing import one_core, peer, row, seconds

import rlsuite

GRID = {"id": "rlsuite/Grid-v0", "layout": "russell_norvig"}


def timed(study, **options):
    began = time.perf_counter()
    rlsuite.benchmark(study, **options)
    return time.perf_counter() - began


@contextlib.contextmanager
def memory():
    """Yield a list that gathers samples of the megabytes of this process and its workers."""
    samples, ended, caller = [], threading.Event(), psutil.Process()

    def watch():
        while not ended.wait(0.1):
            with contextlib.suppress(psutil.NoSuchProcess):
                samples.append(sum(p.memory_info().rss for p in (caller, *caller.children())) / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    yield samples
    ended.set()


def scaling(name, agent, env, steps):
    study = {
        "seeds": 8,
        "steps": steps,
        "evaluations": 0,
        "envs": {"e": env},
        "agents": {"a": agent},
    }
    timed(study | {"seeds": 1, "steps": min(steps, 10_000)})
    one, two = timed(study, jobs=1), timed(study, jobs=2)
    row(f"Two cores against one, {name}", f"{two:.1f} s", f"{one:.1f} s", one / two, "1.8×")


def tiny_runs():
    tiny = {"steps": 1000, "envs": {"grid": GRID}, "agents": {"QLearning": {}}}
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for count, out in (10_000, small), (100_000, large):
            with memory() as megabytes:
                taken = timed(tiny | {"seeds": count}, out=out)
            ours = f"{taken:.1f} s, {max(megabytes):.0f} MB in all"
            print(f"| {count:,} runs of 1,000 steps | {ours} | | | 60 s, 1 GB |", flush=True)
        with mock.patch("rlsuite.lab.benchmarking.write_results"):
            taken = timed(tiny | {"seeds": 10_000}, out=small)
        print(f"| Resuming 10,000 finished runs, before the report | {taken:.2f} s | | | 5 s |")


def bootstrap(resamples=5000):
    scores = np.random.default_rng(0).random((10, 26))
    runs = pd.DataFrame(
        {"env": env, "agent": "a", "score": score} for (_, env), score in np.ndenumerate(scores)
    )
    taken, iqm = peer("peer_rliable.py", "intervals", scores.tolist(), resamples, venv="rliable")
    assert np.isclose(rlsuite.statistics.aggregate(runs).iqm[0], iqm)
    ours = seconds(lambda: rlsuite.statistics.aggregate(runs, resamples=resamples))
    row("Bootstrap interval, rliable", f"{ours:.3f} s", f"{taken:.2f} s", taken / ours, "10×")


if __name__ == "__main__":
    tiny_runs()
    scaling("QLearning", {"class": "QLearning"}, GRID | {"layout": "sutton_barto"}, 30_000_000)
    scaling("FittedQ", {"class": "FittedQ"}, {"id": "CartPole-v1"}, 10_000)
    one_core()
    bootstrap()
