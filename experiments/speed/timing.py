"""What the speed scripts share. A peer runs in its own interpreter, on the same single core."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
#: The folder that `make peers` fills with virtual environments.
PEERS = Path(os.environ.get("RLSUITE_PEERS", HERE.parent.parent / ".peers"))


def one_core():
    """Keep this process and its children on one core, where the system allows it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def seconds(work, repeats=5):
    """Return the least time that `work` takes, after one call to warm up."""
    work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def rate(work, count, repeats=5):
    """Return how many items a second `work` handles, if one call handles `count`."""
    return count / seconds(work, repeats)


def peer(script, function, *args, venv="main"):
    """Return what a function of a peer's script returns."""
    command = [PEERS / venv / "bin" / "python", HERE / script, function, json.dumps(args)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def serve(*functions):
    """Answer a call of `peer`."""
    function = {f.__name__: f for f in functions}[sys.argv[1]]
    print(json.dumps(function(*json.loads(sys.argv[2]))))


def row(work, ours, theirs, ratio, target):
    """Print one row of a Markdown table."""
    print(f"| {work} | {ours} | {theirs} | {ratio:,.2f}× | {target} |", flush=True)
