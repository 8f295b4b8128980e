"""Bandits with ten Bernoulli arms, beside NumPy and River. About half a minute."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
from timing import one_core, peer, rate, row

import rlsuite

POLICIES = "EpsilonGreedy", "UCB1", "Thompson"
RUNS, PULLS, DECISIONS = 2000, 1000, 30_000
SOLVE = """
import resource, time
from rlsuite.agents import BayesOptimal
began = time.perf_counter()
BayesOptimal(2, horizon=200).learn()
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
"""


def compare(work, ours, theirs, name):
    row(work, f"{ours / 1e6:.3g}M pulls/s", f"{theirs / 1e6:.3g}M, {name}", ours / theirs, "2×")


def batch(policy):
    env, make = gym.make("rlsuite/Bandit-v0"), getattr(rlsuite.agents, policy)
    study = {
        "seeds": RUNS,
        "steps": PULLS,
        "fresh_problems": True,
        "envs": {"ten arms": {"id": "rlsuite/Bandit-v0"}},
        "agents": {policy: {}},
    }
    works = {
        "one long run": lambda: make(env, seed=0).learn(RUNS * PULLS, progress=False),
        "2,000 runs by `play_runs`": lambda: rlsuite.play_runs(make(env), RUNS, checkpoints=()),
        "2,000 runs as a study": lambda: rlsuite.benchmark(study, jobs=1),
    }
    theirs = peer("peer_bandit.py", "numpy_rate", policy, RUNS, PULLS)
    for name, work in works.items():
        compare(f"{policy}, {name}", rate(work, RUNS * PULLS, repeats=3), theirs, "NumPy")


def live(policy):
    probs = gym.make("rlsuite/Bandit-v0").unwrapped.means.tolist()
    draws = np.random.default_rng(0).random(DECISIONS).tolist()

    def work():
        agent = getattr(rlsuite.agents, policy)(len(probs), seed=0)
        for draw in draws:
            arm = agent.choose()
            agent.report(arm, draw < probs[arm])

    theirs = peer("peer_bandit.py", "river_rate", policy, probs, DECISIONS)
    compare(f"{policy}, one decision at a time", rate(work, DECISIONS, repeats=3), theirs, "River")


def bayes_optimal():
    for _ in range(2):  # The first may have to compile.
        output = subprocess.run([sys.executable, "-c", SOLVE], check=True, capture_output=True)
    seconds, megabytes = map(float, output.stdout.split())
    ours = f"{seconds:.2f} s; {megabytes:.0f} MB for the whole process"
    print(f"| BayesOptimal, two arms, horizon 200 | {ours} | | | under 2 s and 200 MB |")


if __name__ == "__main__":
    one_core()
    print("| Work | rlsuite | Peer | Ratio | Target |\n|---|---|---|---|---|")
    bayes_optimal()  # First, because a child's peak memory starts at its parent's.
    for policy in POLICIES:
        batch(policy)
    for policy in POLICIES:
        live(policy)
