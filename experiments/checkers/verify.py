"""The checks that are too long for the tests: `python experiments/checkers/verify.py [CHECK...]`.

The checks are perft (to depth 13), deep_perft (to 16), five_pieces and strength. All of them take
a few minutes.
"""

import sys
from collections import Counter

import numpy as np

from rlsuite.agents import CheckersEngine
from rlsuite.core.jit import jit
from rlsuite.envs.checkers import Board, Endgames, rules
from rlsuite.envs.checkers.bits import BLACK, WHITE
from rlsuite.envs.checkers.retrograde import armies, opposed
from rlsuite.envs.checkers.tables import DRAWN, STARTS, UNUSED, locate
from rlsuite.lab.checkers import error_rate, match

#: Aart Bik's counts (OEIS A133046), and Rein Halbersma's with routes merged.
PERFT = {11: 85_242_128, 12: 388_623_673, 13: 1_766_623_630}
MERGED = {12: 388_617_999, 13: 1_766_564_893}
DEEP = {14: 7_978_439_499, 15: 36_263_167_175, 16: 165_629_569_428}


def expect(what, found, expected):
    print(f"{what}: {found:,}", flush=True)
    assert found == expected, f"It should be {expected:,}."


def perft():
    for depth, count in PERFT.items():
        expect(f"perft {depth}", Board().perft(depth), count)
    for depth, count in MERGED.items():
        expect(f"perft {depth}, merged", Board().perft(depth, merge_routes=True), count)


def deep_perft():
    """Positions that nine plies reach in several ways are counted from once."""
    ways = Counter([Board().position])
    for _ in range(9):
        earlier, ways = ways, Counter()
        for position, count in earlier.items():
            board = Board.from_position(position)
            for move in board.legal_moves():
                board.push(move)
                ways[board.position] += count
                board.pop()
    for depth, expected in DEEP.items():
        found = sum(n * rules.perft(*position, depth - 9, False) for position, n in ways.items())
        expect(f"perft {depth}", found, expected)


@jit
def misfits(plies, start, owns, others):
    """Count the entries that are not one ply more than the best of their moves' entries.

    With none, the tables are right by induction on the length of a win, however they were built.
    """
    moves, count = np.empty(rules.MAX_MOVES, np.int64), 0
    for i in range(len(owns)):
        for j in range(len(others)):
            entry = np.int64(plies[start + i * len(others) + j])
            if entry == UNUSED:
                continue
            own, other, kings = opposed(owns[i], others[j])
            win, otherwise = DRAWN, 0
            for move in moves[: rules.generate(own, other, kings, BLACK, moves, 0)]:
                a, b, c = rules.after(own, other, kings, move)
                reply = np.int64(plies[locate(a, b, c, WHITE)]) if a else 0
                if reply != DRAWN and reply % 2 == 0:
                    win = min(win, reply + 1)
                otherwise = max(otherwise, min(reply + 1, DRAWN))
            count += entry != (otherwise if win == DRAWN else win)
    return count


def five_pieces():
    endgames = Endgames(5)
    for own, count in {1: 23_204_660, 2: 46_520_744, 3: 46_520_744, 4: 23_204_660}.items():
        census = endgames.census(own, 5 - own)
        total = census["wins"] + census["draws"] + census["losses"]
        expect(f"{own} against {5 - own} {census}", total, count)
    expect("Three kings' longest win", endgames.census(3, 2, kings_only=True)["longest_win"], 67)
    sizes = [(own, other) for own in range(1, 5) for other in range(1, 6 - own)]
    wrong = (misfits(endgames.tables.plies, STARTS[n, m], armies(n), armies(m)) for n, m in sizes)
    expect("Entries that disagree with their moves", sum(wrong), 0)
    delay = endgames.tables.delay
    most = int(delay.max(where=delay < DRAWN, initial=0))
    print(f"The most quiet plies that a win needs: {most}")
    assert most < rules.QUIET_LIMIT, "The tables assume that a fresh count never cuts a win short."


def strength():
    engine = CheckersEngine.pretrained(endgames=0)
    print("At depth 6 against material:", match(engine.player(depth=6), "alphabeta:6", 312))
    for name, player in {"engine": engine.player(depth=6), "material": "alphabeta:6"}.items():
        print(f"Four-piece endings at depth 6, {name}: {error_rate(player, 2000)}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (perft, deep_perft, five_pieces, strength)}
    for name in sys.argv[1:] or checks:
        checks[name]()
