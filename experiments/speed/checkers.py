"""Checkers against OpenSpiel and py-draughts. checkers_matches.py measures strength."""

import os
import subprocess
import sys
import tempfile
import time

from timing import one_core, peer, rate, row

from rlsuite.agents import CheckersEngine
from rlsuite.core.rng import stream
from rlsuite.envs.checkers import Board, openings
from rlsuite.envs.checkers.game import random_games

PEER = "peer_checkers.py"
BUILD = """
from rlsuite.envs.checkers import Endgames
Endgames(4)
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def compare(work, unit, ours, name, theirs, target):
    row(work, f"{ours:,.0f} {unit}/s", f"{name} {theirs:,.0f}", ours / theirs, f"{target}×")


def searching():
    boards = openings()[::8]
    player = CheckersEngine.pretrained().player(seconds=0.1)
    player.analyse(boards[0])
    began = time.perf_counter()
    ours = sum(player.analyse(board).nodes for board in boards) / (time.perf_counter() - began)
    theirs = peer(PEER, "search", [(board.pieces(), board.turn) for board in boards], 0.1)
    compare("Search with the shipped evaluator", "nodes", ours, "py-draughts", theirs, 100)


def tables():
    """A new process with empty caches, so starting and compiling count too."""
    with tempfile.TemporaryDirectory() as folder:
        empty = os.environ | {"RLSUITE_CACHE": folder, "NUMBA_CACHE_DIR": folder}
        began = time.perf_counter()
        peak_kb = int(subprocess.check_output([sys.executable, "-c", BUILD], env=empty))
        spent = time.perf_counter() - began
    print(f"| Four-piece tables | {spent:.1f} s, {peak_kb / 1e3:.0f} MB | | | 30 s, 300 MB |")


if __name__ == "__main__":
    one_core()
    print("| Work | rlsuite | Peer | Ratio | Target |\n|---|---|---|---|---|")
    ours = rate(lambda: random_games(Board().state, 200_000, stream(0)), 200_000)
    compare("Random games", "games", ours, "OpenSpiel", peer(PEER, "random_games", 4000), 40)
    leaves, theirs = peer(PEER, "perft", 8)
    assert leaves == Board().perft(8)
    ours = rate(lambda: Board().perft(8), leaves, repeats=50)
    compare("perft to depth 8", "leaves", ours, "OpenSpiel", theirs, 150)
    searching()
    tables()
