"""Do the policy searchers, with default settings, solve the classic tasks in 2 million steps?

Each run is checked every 100,000 steps, and stops early once the winner passes the mark with room
to spare. Its score then comes from 100 other episodes. Pass --full to spend the whole budget.
"""

import argparse
import statistics
import sys

import gymnasium as gym
from joblib import Parallel, delayed

import rlsuite
from rlsuite import agents

BUDGET, CHECK = 2_000_000, 100_000
SEARCHERS = "GeneticAlgorithm", "EvolutionStrategy", "CMAES", "CrossEntropy", "GeneticProgramming"
#: The env, the agent, the mark, and the score at which a run stops.
TASKS = [
    *(("CartPole-v1", name, 475, 500) for name in SEARCHERS),
    ("Acrobot-v1", "CMAES", -100, -85),
    ("Pendulum-v1", "CMAES", -200, -170),
]


def run(env_id, name, seed, enough):
    agent = getattr(agents, name)(gym.make(env_id), seed=seed)
    agent.learn(BUDGET, callback=lambda _: enough is None or agent.score(30) < enough, every=CHECK)
    return rlsuite.evaluate(agent, episodes=100, seed=seed).mean, agent.num_timesteps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--env", help="Only this env.")
    args = parser.parse_args()
    print(
        "| Env | Agent | Median return | Worst | Median steps | Mark |\n|---|---|---|---|---|---|"
    )
    missed = False
    for env_id, name, mark, enough in TASKS:
        if args.env in (None, env_id):
            stop_at = None if args.full else enough
            runs = (delayed(run)(env_id, name, seed, stop_at) for seed in range(args.seeds))
            scores, steps = zip(*Parallel(args.jobs)(runs), strict=True)
            median = statistics.median(scores)
            cells = f"{median:.1f}", f"{min(scores):.1f}", f"{statistics.median(steps):,.0f}"
            print(f"| {env_id} | {name} | {' | '.join(cells)} | {mark} |", flush=True)
            missed |= median < mark
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
