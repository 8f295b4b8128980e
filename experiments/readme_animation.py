"""Makes the README's animation: Dyna-Q's values spreading through four rooms, then its walk."""

from pathlib import Path

import gymnasium as gym

import rlsuite
from rlsuite.agents import DynaQ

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
agent = DynaQ(env, seed=0)
rlsuite.record(agent, env, Path(__file__).parent.parent / "docs/images/dyna.gif", learn=100_000)
print(rlsuite.evaluate(agent))
