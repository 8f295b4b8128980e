"""The bettermdptools peer."""

import gymnasium as gym
import numpy as np
from bettermdptools.algorithms.rl import RL
from timing import seconds, serve


class Counted(gym.Wrapper):
    """Counts steps by reading the time limit's clock once an episode, so a step costs no more."""

    steps = 0

    def __init__(self, env):
        super().__init__(env)
        self.step = env.step

    def reset(self, **options):
        self.steps += self.env._elapsed_steps or 0
        return self.env.reset(**options)


def q_learning(env_id, episodes=1000):
    """Return steps a second for Q-learning with a step size and an epsilon of 0.1."""
    env = None

    def work():
        nonlocal env
        # Its Gymnasium is older, and knows Taxi by the earlier id.
        env = Counted(gym.make(env_id if env_id in gym.registry else "Taxi-v3"))
        env.reset(seed=0)
        np.random.seed(0)  # noqa: NPY002
        rates = {"init_alpha": 0.1, "min_alpha": 0.1, "init_epsilon": 0.1, "min_epsilon": 0.1}
        RL(env).q_learning(gamma=0.99, n_episodes=episodes, **rates)
        env.reset()

    took = seconds(work, repeats=2)
    return env.steps / took


if __name__ == "__main__":
    serve(q_learning)
