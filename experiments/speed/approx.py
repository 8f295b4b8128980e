"""DQN beside stable-baselines3, and the time that FittedQ takes.

python experiments/speed/approx.py [seeds of the learning comparison, by default 10]
"""

import sys
import time

import gymnasium as gym
import numpy as np
from sklearn.dummy import DummyRegressor
from timing import one_core, peer, row, seconds

import rlsuite
from rlsuite.agents import DQN, FittedQ, collect

#: The defaults of stable-baselines3, which do not learn CartPole in so few steps.
THEIR_DEFAULTS = {
    "learning_rate": 1e-4,
    "buffer_size": 1_000_000,
    "learning_starts": 100,
    "batch_size": 32,
    "train_freq": 4,
    "n_steps": 1,
    "target_update_interval": 10_000,
    "exploration_fraction": 0.1,
    "policy_kwargs": {"net_arch": [64, 64]},
}
LEARNING = THEIR_DEFAULTS | {
    "learning_rate": 1e-3,
    "learning_starts": 500,
    "batch_size": 64,
    "n_steps": 5,
    "exploration_final_eps": 0.15,
    "target_update_interval": 250,
    "exploration_fraction": 0.3,
}


def trained(agent, steps):
    began = time.perf_counter()
    agent.learn(steps, progress=False)
    return time.perf_counter() - began, rlsuite.evaluate(agent, episodes=10).mean


def compare_dqn(work, options, steps, seeds):
    def ours(seed, count):
        env = gym.make("CartPole-v1")
        alike = {"double_q": False, "averaging": 0, "planned_steps": count}
        return trained(DQN(env, seed=seed, **alike, **options), count)

    ours(0, 1000)
    both = [[ours(seed, steps) for seed in range(seeds)]]
    both.append(peer("peer_approx.py", "dqn", options, steps, seeds))
    medians = np.median(both, axis=1)
    texts = [
        f"{steps / taken:,.0f} steps/s, return {score:.0f} (mean {mean:.0f})"
        for (taken, score), mean in zip(medians, np.mean(both, axis=1)[:, 1], strict=True)
    ]
    row(work, *texts, medians[1, 0] / medians[0, 0], "10×")


def time_fitted_q():
    env = gym.make("CartPole-v1")
    FittedQ(env, seed=0).learn(200, progress=False)
    taken, score = trained(FittedQ(env, seed=0), 10_000)
    work = "FittedQ on CartPole, 10,000 steps"
    row(work, f"{taken:.0f} s, return {score:.0f}", "60 s", 60 / taken, "1×, return 475")
    # The learner does next to nothing here, and that little is counted too.
    agent = FittedQ(env, learner=DummyRegressor(), iterations=1)
    agent.fit(collect(env, 100_000, seed=0), iterations=1)
    taken = seconds(agent.refit)
    work = "FittedQ outside the learner: an iteration and its set-up, 100,000 transitions"
    row(work, f"{1000 * taken:.1f} ms", "50 ms", 0.05 / taken, "1×")


if __name__ == "__main__":
    one_core()
    print("| Work | rlsuite | Peer or limit | Ratio | Target |\n|---|---|---|---|---|")
    compare_dqn("DQN on CartPole, stable-baselines3's defaults", THEIR_DEFAULTS, 20_000, 1)
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    compare_dqn(f"DQN on CartPole, learning, median of {count}", LEARNING, 60_000, count)
    time_fitted_q()
