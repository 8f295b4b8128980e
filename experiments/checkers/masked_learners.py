"""DQN and MaskablePPO learn against the random opponent, in an env that refuses illegal moves.

    python experiments/checkers/masked_learners.py [DQN] [MaskablePPO]

Each learns from three seeds, and then plays 500 games. All of it takes about two minutes.
"""

import sys
import time

import gymnasium as gym

import rlsuite
from rlsuite.agents import DQN, sb3

STEPS, SEEDS, GAMES = 300_000, range(3), 500
LEARNERS = {
    "DQN": lambda env, seed: DQN(env, seed=seed),
    "MaskablePPO": lambda env, seed: sb3.MaskablePPO(
        env, n_envs=32, n_steps=128, batch_size=512, n_epochs=4, learning_rate=2e-3, seed=seed
    ),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or LEARNERS:
        for seed in SEEDS:
            began = time.process_time()
            env = gym.make("rlsuite/Checkers-v0", colour="random", strict=True)
            score = rlsuite.evaluate(LEARNERS[name](env, seed).learn(STEPS), episodes=GAMES, seed=1)
            won, spent = (score.returns == 1).mean(), time.process_time() - began
            print(f"{name}, seed {seed}: won {won:.1%} of {GAMES}, {spent:.0f} CPU-s", flush=True)
