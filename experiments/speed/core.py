"""Stepping grids, the plain loop's overhead, start-up and the demo."""

import os
import subprocess
import sys
import tempfile
import time

import gymnasium as gym
import numpy as np
from timing import one_core, peer, rate, row, seconds

from rlsuite.agents import QLearning


def single_rate(env, steps=100_000):
    actions = np.random.default_rng(0).integers(4, size=steps).tolist()
    env.reset(seed=0)

    def work():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return rate(work, steps)


def single():
    lake = gym.make("FrozenLake8x8-v1")
    rows = [row.tobytes().decode() for row in lake.unwrapped.desc]
    grid = gym.make("rlsuite/Grid-v0", layout=rows, slip=2 / 3, max_episode_steps=200)
    ours, theirs = single_rate(grid), single_rate(lake)
    row(
        "`gym.make`, FrozenLake8x8",
        f"{ours / 1e3:.0f}k/s",
        f"{theirs / 1e3:.0f}k/s",
        ours / theirs,
        "3×",
    )


def vector(count=1024, steps=2000):
    envs = gym.make_vec("rlsuite/Grid-v0", count, layout="four_rooms", slip=1 / 3)
    actions = np.random.default_rng(0).integers(4, size=(steps, count))
    envs.reset(seed=0)
    ours = rate(lambda: all(map(envs.step, actions)), count * steps)
    theirs = peer("peer_jax.py", "four_rooms")
    row("1,024 envs, gymnax", f"{ours / 1e6:.1f}M/s", f"{theirs / 1e6:.1f}M/s", ours / theirs, "2×")


class Canned(gym.Env):
    """An env that does next to nothing, so that the loop's own cost shows."""

    action_space = gym.spaces.Discrete(6)

    def __init__(self, space, info):
        self.observation_space, self.result = space, (space.sample(), -1.0, False, False, info)

    def reset(self, *, seed=None, options=None):
        return self.result[0], self.result[4]

    def step(self, action):
        return self.result


def plain(name, space, info, steps=200_000):
    env = Canned(space, info)
    agent = QLearning(env, seed=0)

    def bare():
        for _ in range(steps):
            env.step(0)

    added = (seconds(lambda: agent.learn(steps, progress=False)) - seconds(bare)) / steps
    print(f"| Plain loop, {name} | adds {added * 1e6:.2f} µs | | | 1.5 µs |")


def start_up():
    def python(*args):
        command = [sys.executable, *args]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 15)

    base = python("-c", "import gymnasium")
    for name, args, target in [
        ("`import rlsuite`", ("-c", "import rlsuite"), "at most 1.1×"),
        ("`rlsuite --help`", ("-m", "rlsuite", "--help"), "at most 2×"),
    ]:
        taken = python(*args)
        row(f"{name}, `import gymnasium`", f"{taken:.3f} s", f"{base:.3f} s", taken / base, target)


def demo():
    with tempfile.TemporaryDirectory() as folder:
        caches = {"NUMBA_CACHE_DIR": folder, "RLSUITE_CACHE": folder}
        for name in "cold", "warm":
            began = time.perf_counter()
            command = [sys.executable, "-m", "rlsuite", "demo"]
            child = subprocess.Popen(
                command, cwd=folder, env=os.environ | caches, stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            taken = time.perf_counter() - began
            print(
                f"| `rlsuite demo`, {name} | {taken:.1f} s, {usage.ru_maxrss / 1024:.0f} MB | | | |"
            )


if __name__ == "__main__":
    demo()
    one_core()
    single()
    vector()
    discrete = gym.spaces.Discrete(500)
    plain("Discrete", discrete, {})
    plain("Discrete with masks", discrete, {"action_mask": np.ones(6, np.int8)})
    plain("Tuple", gym.spaces.Tuple([gym.spaces.Discrete(n) for n in (32, 11, 2)]), {})
    start_up()
