"""Makes the README's animation: Dyna-Q's values spreading through four rooms, then its walk."""

from pathlib import Path

import gymnasium as gym
import numpy as np

import rlsuite
from rlsuite.agents import DynaQ
from rlsuite.core.drawing import captioned
from rlsuite.lab.recording import frames, gif

LAYOUT = """
S....#....#.....
.....#....#..P..
.##.......#.....
.#...#.........G
.#...###.##..P..
.....#....#.....
..P.......#.....
"""

env = gym.make("rlsuite/Grid-v0", layout=LAYOUT, slip=0.1)
agent = DynaQ(env, planning_steps=5, seed=0)
pictures = []
for steps in np.unique(np.geomspace(100, 100_000, 24).astype(int)):
    agent.learn(steps - agent.num_timesteps).show_run()
    pictures.append(captioned(env.unwrapped.picture(agent), f"learning: step {steps:,}"))
pictures += frames(agent)
(Path(__file__).parent.parent / "docs" / "images" / "dyna.gif").write_bytes(gif(pictures, 6))
print(rlsuite.evaluate(agent))
