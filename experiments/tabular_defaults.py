"""How near each tabular control learner comes to the exact plan with its defaults.

    python experiments/tabular_defaults.py [--seeds 20] [--named] [QLearning Sarsa ...]

A cell counts the seeds that pass, and gives the worst shortfall. On the stochastic problems a seed
passes within 5% after a million steps, on a scale from the better of the random and the best
constant-action policy to the plan. With --named, it passes within 1% of the plan's return on the
named grids and Taxi after 500,000 steps.
"""

import argparse

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from joblib import Parallel, delayed

from rlsuite import FiniteMDP, agents, evaluate
from rlsuite.agents.tabular.prediction import Predictor
from rlsuite.families.tabular import FAMILY

GRIDS = ("russell_norvig", "sutton_barto", "cliff", "windy", "dyna_maze", "four_rooms")


def random_mdp(seed, states, actions, branches, *, scale, shift, ends=0, limit=200):
    """Each pair leads to a few random states, and each outcome pays a normal number."""
    rng = np.random.default_rng(seed)
    P = np.zeros((actions, states, states))
    for row in P.reshape(-1, states):
        row[rng.choice(states, branches, replace=False)] = rng.dirichlet(np.ones(branches))
    R = scale * (shift + rng.normal(size=P.shape))
    mdp = FiniteMDP.from_arrays(P, R, terminal=np.arange(states) < ends)
    return gym.make("rlsuite/FiniteMDP-v0", mdp=mdp, max_episode_steps=limit)


def grid_with_pits(seed, side, *, share, slip):
    cells = np.where(np.random.default_rng(seed).random((side, side)) < share, "P", ".")
    cells[0, 0], cells[0, 1], cells[1, 0], cells[-1, -1] = "S..G"
    return gym.make("rlsuite/Grid-v0", layout=["".join(row) for row in cells], slip=slip)


def stochastic_problems():
    """None of these was used to choose the defaults."""
    return {
        "100×4, gains": random_mdp(101, 100, 4, 4, scale=1e4, shift=10),
        "100×4, costs": random_mdp(102, 100, 4, 8, scale=1e-4, shift=-10, limit=1000),
        "60×4, episodic gains": random_mdp(103, 60, 4, 3, scale=1, shift=1, ends=3),
        "40×4, episodic costs": random_mdp(104, 40, 4, 5, scale=50, shift=-2, ends=1),
        "6×6 lake": gym.make("FrozenLake-v1", desc=generate_random_map(6, 0.9, seed=105)),
        "9×9 slippery maze": gym.make(
            "rlsuite/Grid-v0", layout="maze", size=9, problem_seed=106, slip=0.3
        ),
        "9×9 with pits": grid_with_pits(107, 9, share=0.15, slip=0.2),
    }


def simple_return(env):
    """Return what the better of the random and the best constant-action policy earns."""
    shape = env.observation_space.n, env.action_space.n
    simple = [np.full(shape, 1 / shape[1]), *(np.full(shape[0], a) for a in range(shape[1]))]
    return max(evaluate(policy, env, episodes=1).mean for policy in simple)


def shortfalls(name, env, seeds, named):
    learners = [getattr(agents, name)(env, seed=seed) for seed in range(seeds)]
    steps = 500_000 if named else 1_000_000
    Parallel(-1, prefer="threads")(delayed(agent.learn)(steps) for agent in learners)
    scores = [evaluate(agent, episodes=1) for agent in learners]
    planned, floor = scores[0].planned, 0 if named else simple_return(env)
    return np.array([planned - score.mean for score in scores]) / abs(planned - floor)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("learners", nargs="*")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--named", action="store_true")
    options = parser.parse_args()
    problems, allowed = stochastic_problems(), 0.05
    names = [n for n in FAMILY.agents if not issubclass(getattr(agents, n), Predictor)]
    names.remove("RandomAgent")
    if options.named:
        problems = {layout: gym.make("rlsuite/Grid-v0", layout=layout) for layout in GRIDS}
        problems["Taxi-v4"], allowed, names = gym.make("Taxi-v4"), 0.01, ["QLearning", "DynaQ"]
    print("| |", " | ".join(problems), "|\n" + "|---" * (1 + len(problems)) + "|")
    for name in options.learners or names:
        cells = []
        for env in problems.values():
            found = shortfalls(name, env, options.seeds, options.named)
            cells.append(f"{(found <= allowed).sum()} ({max(found.max(), 0):.1%})")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
