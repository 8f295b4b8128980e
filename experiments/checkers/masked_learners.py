"""DQN and MaskablePPO learn against the random opponent, in an env that refuses illegal moves."""

import sys

import gymnasium as gym

import rlsuite
from rlsuite.agents import DQN, sb3

LEARNERS = {
    "DQN": lambda env: DQN(env, seed=0).learn(300_000),
    "MaskablePPO": lambda env: sb3.MaskablePPO(
        env, n_envs=32, n_steps=128, batch_size=512, n_epochs=4, learning_rate=2e-3, seed=0
    ).learn(300_000),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or LEARNERS:
        agent = LEARNERS[name](gym.make("rlsuite/Checkers-v0", colour="random", strict=True))
        score = rlsuite.evaluate(agent, episodes=500, seed=1)
        print(f"{name} won {(score.returns == 1).mean():.1%} of 500 games", flush=True)
