"""Train the approximators on Gymnasium's classic tasks with default settings, from many seeds.

    python experiments/approx.py [--seeds 10] [--jobs 2] [name ...]

Each score is the greedy policy's mean over fresh episodes, after a fixed number of steps.
"""

import argparse
import time

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed

import rlsuite
from rlsuite import agents

TARGETS = {"CartPole-v1": 475, "Acrobot-v1": -100}
#: Each run's agent, env and steps.
RUNS = {
    "dqn-cartpole": ("DQN", "CartPole-v1", 100_000),
    "fittedq-cartpole": ("FittedQ", "CartPole-v1", 10_000),
    "lspi-cartpole": ("LSPI", "CartPole-v1", 10_000),
    "cmaes-cartpole": ("CMAES", "CartPole-v1", 200_000),
    "sarsa-acrobot": ("LinearSarsa", "Acrobot-v1", 100_000),
    "dqn-acrobot": ("DQN", "Acrobot-v1", 150_000),
}
TREE, TREE_STEPS = {"name": "tree", "max_depth": 4}, 10_000


def train(name, env_id, steps, seed, episodes):
    """Return an agent's score and processor seconds; for a teacher on CartPole, also a tree's."""
    results = {}

    def measure(label, agent, steps):
        began = time.process_time()
        agent.learn(steps, progress=False)
        seconds = time.process_time() - began
        results[label, steps] = rlsuite.evaluate(agent, episodes=episodes, seed=seed).mean, seconds
        return agent

    agent = measure(name, getattr(agents, name)(gym.make(env_id), seed=seed), steps)
    if name in ("DQN", "CMAES") and env_id == "CartPole-v1":
        pupil = agents.Imitation(gym.make(env_id), teacher=agent, learner=TREE, seed=seed)
        measure("A tree of depth 4 imitating it", pupil, TREE_STEPS)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"of {', '.join(RUNS)}; by default, all")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    print("| Env | Agent | Steps | Median | Lowest | Highest | Target | Seeds on target | CPU s |")
    print("|---" * 9 + "|")
    for name, env_id, steps in (RUNS[key] for key in options.names or RUNS):
        runs = Parallel(options.jobs)(
            delayed(train)(name, env_id, steps, seed, options.episodes)
            for seed in range(options.seeds)
        )
        for label, taken in runs[0]:
            scores, seconds = np.array([run[label, taken] for run in runs]).T
            print(
                f"| {env_id} | {label} | {taken:,} | {np.median(scores):.1f} | {scores.min():.1f} "
                f"| {scores.max():.1f} | {TARGETS[env_id]} | {sum(scores >= TARGETS[env_id])} "
                f"| {np.median(seconds):.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
