"""The smart home against CityLearn, and the time of its optimum and its command.

Give parts to run only those: envs, week, year, command. Times are CPU seconds on one core.
"""

import resource
import subprocess
import sys
import tempfile
import time

import gymnasium as gym
import numpy as np
from timing import one_core, peer, row

from rlsuite.agents import home_optimum

HOME = "rlsuite/SmartHome-v0"


def cpu_seconds(work, *args):
    began = time.process_time()
    work(*args)
    return time.process_time() - began


def envs():
    theirs = peer("peer_citylearn.py", "steps_per_second", 2000, venv="citylearn")
    rng = np.random.default_rng(0)

    def one(env, actions):
        env.reset(seed=0)
        for action in actions:
            if env.step(action)[2]:
                env.reset()

    def many(env, actions):
        env.reset(seed=0)
        for step in range(700):
            env.step(actions[step % len(actions)])

    works = {
        "One env": (one, gym.make(HOME), (50_000, 5), 50_000, 50),
        "1,024 envs": (many, gym.make_vec(HOME, 1024), (50, 1024, 5), 700 * 1024, 1000),
    }
    for name, (work, env, shape, count, target) in works.items():
        actions = rng.uniform(-1, 1, shape).astype(np.float32)
        ours = count / min(cpu_seconds(work, env, actions) for _ in range(4))
        rates = f"{ours:,.0f} steps/s", f"CityLearn, {theirs:,.0f}"
        row(f"Smart home: {name.lower()}", *rates, ours / theirs, f"{target:,}×")


def week():
    env = gym.make(HOME, split="test")
    home_optimum(env, 100)
    times = [cpu_seconds(home_optimum, env, seed) for seed in range(8)]
    took = f"median {np.median(times):.2f} s, longest {max(times):.2f} s"
    print(f"| The optimum for each of 8 test weeks | {took} | | | under 0.5 s |", flush=True)


def year():
    env = gym.make(HOME, days=365)
    took, best = cpu_seconds(home_optimum, env), home_optimum(env)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    found = f"{took:.0f} s, {memory:.2f} GB; total {best.total:.1f}, bound {best.bound:.1f}"
    print(f"| The optimum for a year | {found} | | | under 60 s and 1 GB |")


def command():
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "rlsuite", "home", "--out", folder]
        subprocess.run(line, check=True, capture_output=True)
    took = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"| `rlsuite home` | {took:.0f} s | | | under 3 minutes |")


if __name__ == "__main__":
    one_core()
    print("| Work | rlsuite | Peer | Ratio | Target |\n|---|---|---|---|---|")
    parts = {part.__name__: part for part in (envs, week, year, command)}
    for name in sys.argv[1:] or parts:
        parts[name]()
