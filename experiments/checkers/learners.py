"""Each self-play learner after a short training: `python experiments/checkers/learners.py`.

With its defaults and three seeds, it plays 5,000 games against itself, and then 100 against a count
of material, both at depth 4. All of it takes about four minutes.
"""

import time
from functools import partial

import numpy as np

from rlsuite.agents import Blondie, CheckersEngine, SamuelPlayer
from rlsuite.lab.checkers import match

LEARNERS = {
    "CheckersEngine()": CheckersEngine,
    'CheckersEngine(method="td")': partial(CheckersEngine, method="td"),
    'CheckersEngine(evaluator="network")': partial(CheckersEngine, evaluator="network"),
    "SamuelPlayer()": SamuelPlayer,
    "Blondie()": Blondie,
}


def score(agent):
    return match(agent.player(depth=4), "alphabeta:4", 100, seed=agent.seed).score


def run(agent):
    """Return an agent's score before and after, and the CPU-seconds of learning."""
    before = score(agent)
    agent.learn(episodes=1)  # It compiles.
    began = time.process_time()
    agent.learn(episodes=4999)
    spent = time.process_time() - began
    return before, score(agent), spent


if __name__ == "__main__":
    print("| Agent | Before | After | CPU-seconds |\n|---|---|---|---|")
    for name, build in LEARNERS.items():
        before, after, spent = np.transpose([run(build(seed=seed)) for seed in range(3)])
        spread = f"{after.mean():.0%} ({after.min():.0%} to {after.max():.0%})"
        print(f"| `{name}` | {before.mean():.0%} | {spread} | {spent.mean():.0f} |", flush=True)
