"""The shipped player against installable engines, at 0.1 CPU-seconds a move for each side.

    python experiments/speed/checkers_matches.py [GAMES]

Each finished pair of games is added to results/checkers-matches.csv, and a second run goes on from
there; GAMES of 0 only prints the table. 200 games take about 15 minutes for each opponent.
rlsuite referees. OpenSpiel calls a draw after 40 plies with no capture, and such games count as
draws. Only moves cost neither side any time.
"""

import csv
import hashlib
import json
import subprocess
import sys
import time

import numpy as np
from timing import HERE, PEERS

from rlsuite.agents.checkers.engine import CheckersEngine
from rlsuite.envs.checkers import Game
from rlsuite.lab.checkers.rating import points_of, schedule, score_interval

SECONDS = 0.1
RESULTS = HERE.parent.parent / "results" / "checkers-matches.csv"
PYTHON = [PEERS / "main" / "bin" / "python", HERE / "peer_checkers.py"]
OPPONENTS = {
    "OpenSpiel MCTS": ([*PYTHON, "spiel_player", f"[{SECONDS}]"], 0.97),
    "py-draughts": ([*PYTHON, "draughts_player", f"[{SECONDS}]"], 0.85),
    "rapid-draughts": (["node", HERE / "peer_checkers.mjs", PEERS, str(SECONDS)], 0.85),
}
WEIGHTS = hashlib.sha256(CheckersEngine.pretrained().evaluator.weights).hexdigest()[:12]


def ask(peer, board):
    """Return a peer's move, or None if it calls the game drawn, and the time that it took."""
    moves = [move.path for move in board.move_stack]
    question = {"pieces": board.pieces(), "turn": board.turn, "moves": moves}
    print(json.dumps(question), file=peer.stdin, flush=True)
    reply = json.loads(peer.stdout.readline())
    if "path" in reply:
        move = board.parse("x".join(map(str, reply["path"]))) if reply["path"] else None
    else:
        meant = reply["ends"], sorted(reply["captured"])
        legal = board.legal_moves()
        move = next(m for m in legal if ([m.path[0], m.path[-1]], sorted(m.captured)) == meant)
    return move, reply["cpu"]


def play(player, peer, start, as_black):
    board, times = start.copy(), ([], [])
    while not board.is_game_over():
        move, *others = board.legal_moves()
        if others and (board.turn == "black") == as_black:
            began = time.process_time()
            move = player.best_move(board)
            times[0].append(time.process_time() - began)
        elif others:
            move, spent = ask(peer, board)
            times[1].append(spent)
            if move is None:
                break
        board.push(move)
    return {
        "points": points_of(Game.from_board(board), as_black),
        "called": int(not board.is_game_over()),
        "our_seconds": round(np.mean(times[0]), 4),
        "their_seconds": round(np.mean(times[1]), 4),
        "moves": " ".join(map(str, board.move_stack)),
    }


def finished(name):
    lines = RESULTS.read_text("utf-8").splitlines() if RESULTS.exists() else []
    return [r for r in csv.DictReader(lines) if (r["opponent"], r["weights"]) == (name, WEIGHTS)]


def record(rows):
    RESULTS.parent.mkdir(exist_ok=True)
    with RESULTS.open("a", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        if not file.tell():
            writer.writeheader()
        writer.writerows(rows)


def run(games):
    player = CheckersEngine.pretrained().player(seconds=SECONDS)
    player.clock, plan = time.process_time, list(schedule(games, seed=0))
    player.best_move(plan[0][0])  # Compiling is no part of a game.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    peers = {name: subprocess.Popen(command, **pipes) for name, (command, _) in OPPONENTS.items()}
    for number in range(0, games, 2):
        for name, peer in peers.items():
            if len(finished(name)) == number:
                label = {"opponent": name, "weights": WEIGHTS}
                record([label | play(player, peer, *game) for game in plan[number : number + 2]])
    for peer in peers.values():
        peer.communicate()


def report():
    print("| Opponent | Games | Won, drawn, lost | Score (95%) | CPU-s a move | Target |")
    print("|---|---|---|---|---|---|")
    for name, (_, target) in OPPONENTS.items():
        if rows := finished(name):
            points, called, ours, theirs = (
                np.array([float(row[key]) for row in rows])
                for key in ("points", "called", "our_seconds", "their_seconds")
            )
            counts = ", ".join(str(sum(points == each)) for each in (1, 0.5, 0))
            counts += f" ({called.sum():.0f} called drawn)" * bool(called.any())
            low, high = score_interval(points)
            print(
                f"| {name} | {len(rows)} | {counts} | {points.mean():.1%} ({low:.1%} to {high:.1%})"
                f" | {ours.mean():.3f} against {theirs.mean():.3f} | {target:.0%} |"
            )


if __name__ == "__main__":
    if games := int(sys.argv[1]) if sys.argv[1:] else 200:
        run(games)
    report()
