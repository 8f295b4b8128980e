"""The checks that are too long for the tests: `python experiments/checkers/verify.py [CHECK...]`.

The checks are perft (to depth 13), deep_perft (to 16), five_pieces and strength. All of them take
about five minutes.
"""

import sys
from collections import Counter

from rlsuite.agents import CheckersEngine
from rlsuite.envs.checkers import Board, Endgames, rules
from rlsuite.envs.checkers.tables import DRAWN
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


def five_pieces():
    endgames, longest = Endgames(5), 0
    for own, count in {1: 23_204_660, 2: 46_520_744, 3: 46_520_744, 4: 23_204_660}.items():
        census = endgames.census(own, 5 - own)
        longest = max(longest, census.pop("longest_win"))
        expect(f"{own} against {5 - own} {census}", sum(census.values()), count)
    expect("The longest win, which Trice and Dodgen give", longest, 159)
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
