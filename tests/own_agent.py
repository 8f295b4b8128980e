"""An agent as a user would write one."""

from collections import defaultdict

import numpy as np

import rlsuite


class MyQ(rlsuite.Agent):
    def __init__(self, env, step_size=0.5):
        super().__init__(env)
        self.step_size = step_size
        self.table = defaultdict(lambda: np.zeros(env.action_space.n))

    def act(self, observation):
        if self.training and self.rng.random() < 0.1:
            return int(self.rng.integers(self.action_space.n))
        return int(self.table[observation].argmax())

    def update(self, observation, action, reward, next_observation, terminated, truncated):
        target = reward + (0 if terminated else self.table[next_observation].max())
        self.table[observation][action] += self.step_size * (
            target - self.table[observation][action]
        )
