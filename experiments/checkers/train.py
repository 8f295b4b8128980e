"""Make the weights that ship with rlsuite: `python experiments/checkers/train.py`.

From zero knowledge, the engine plays itself at depth 2 and then at depth 4. The budget is in
games, so one machine always makes the same file. It takes under ten CPU-minutes.
"""

import time

from rlsuite.agents.checkers.engine import SHIPPED, CheckersEngine

#: The depth and the number of games of each stage.
STAGES = ((2, 200_000), (4, 30_000))
PART = 10_000

if __name__ == "__main__":
    engine = CheckersEngine(seed=0)
    for depth, games in STAGES:
        engine.lesson = engine.lesson._replace(depth=depth)
        for _ in range(games // PART):
            engine.learn(episodes=PART)
            print(f"{len(engine.history):,} games, {time.process_time():.0f} CPU-s", flush=True)
    engine.export(SHIPPED)
