"""The rules, against published counts and a second move generator."""

import random

import numpy as np
import pytest
from scipy import stats

from rlsuite.core.jit import jit
from rlsuite.core.rng import stream
from rlsuite.envs.checkers import Board, Move, openings
from rlsuite.envs.checkers.game import any_move, random_games

START_PERFT = [7, 49, 302, 1469, 7361, 36768, 179740, 845931, 3963680, 18391564, 85242128]
PERFT = {
    "B:W18,26,27,25,11,19:BK15": (
        [5, 26, 68, 414, 902, 5138, 15750, 98274],
        [4, 24, 60, 402, 875, 5085, 15542, 97948],
    ),
    "B:W18,26,27,25,11,19:BK15,K14": (
        [8, 22, 129, 590, 2654, 13018, 63592, 332033],
        [7, 20, 113, 568, 2574, 12897, 63075, 331324],
    ),
    "B:W17,26,25:B23": ([1, 4, 6, 13, 32, 81, 197, 486],) * 2,
    "W:W27,19,18,11,7,6,5:B28,26,25,20,17,10,9,4,3,2": (
        [9, 76, 458, 2509, 11995, 61781, 255427, 1314029],
        [9, 76, 458, 2509, 11995, 61781, 255401, 1313985],
    ),
    "B:W6,7,14,15,22,23,32:BK2,K10": (
        [12, 52, 160, 797, 3194, 15282, 67851, 343368],
        [9, 40, 112, 599, 2344, 11711, 49095, 262478],
    ),
    "B:W9,10,11,17,18,19,25,26,27:BK6,K8,K29": (
        [15, 27, 44, 107, 361, 959, 4656, 15339],
        [9, 17, 26, 61, 203, 541, 2563, 8674],
    ),
}
PLACES = {s + 1: (s // 4, 2 * (s % 4) + 1 - s // 4 % 2) for s in range(32)}
SQUARES = {place: square for square, place in PLACES.items()}


def plain_moves(pieces, turn):
    """A second generator, on rows and columns. It returns each path with the pieces after it."""
    steps, jumps = {}, {}

    def neighbours(square, piece):
        row, column = PLACES[square]
        for down in {"b": [1], "w": [-1]}.get(piece, [1, -1]):
            for right in (1, -1):
                yield (SQUARES.get((row + k * down, column + k * right)) for k in (1, 2))

    def landed(rest, square, piece):
        return rest | {square: piece.upper() if PLACES[square][0] in (0, 7) else piece}

    def jump(path, piece, rest):
        onward = [
            (over, to)
            for over, to in neighbours(path[-1], piece)
            if to and to not in rest and rest.get(over, piece).lower() != turn[0]
        ]
        for over, to in onward:
            jump((*path, to), piece, {s: p for s, p in rest.items() if s != over})
        if len(path) > 1 and not onward:
            jumps[path] = landed(rest, path[-1], piece)

    for square, piece in pieces.items():
        if piece.lower() == turn[0]:
            rest = {s: p for s, p in pieces.items() if s != square}
            jump((square,), piece, rest)
            for to, _ in neighbours(square, piece):
                if to and to not in pieces:
                    steps[square, to] = landed(rest, to, piece)
    return jumps or steps


def played(fen, moves, **options):
    board = Board.from_fen(fen, **options)
    for move in moves.split():
        board.push(move)
    return board


def test_perft_from_the_start():
    assert [Board().perft(depth) for depth in range(12)] == [1, *START_PERFT]


@pytest.mark.parametrize("fen", PERFT)
def test_perft_with_routes_kept_and_merged(fen):
    board = Board.from_fen(fen)
    for merged, counts in enumerate(PERFT[fen]):
        assert [board.perft(depth, merge_routes=merged) for depth in range(1, 9)] == counts


@pytest.mark.parametrize(
    ("fen", "moves"),
    [
        ("B:W14,15,23:B10", "10x17 10x19x26"),
        ("B:W10:B14", "14-17 14-18"),
        ("B:W17,26,25:B23", "23x30"),
        ("B:W14,15,22,23:BK10", "10x17x26x19x10 10x19x26x17x10"),
        ("B:W14,15,22,23:B10", "10x17x26 10x19x26"),
        ("B:W32:B28", ""),
    ],
)
def test_rules_that_are_easy_to_get_wrong(fen, moves):
    assert [str(move) for move in Board.from_fen(fen).legal_moves()] == moves.split()


def test_random_games_agree_with_a_second_generator_and_undo_restores_everything():
    rng = random.Random(0)
    for start in [Board()] * 10 + [Board.from_fen(fen) for fen in PERFT] * 3:
        board, states = start.copy(), []
        while not board.is_game_over():
            expected = plain_moves(board.pieces(), board.turn)
            assert [move.path for move in board.legal_moves()] == sorted(expected)
            assert Board.from_fen(board.fen()).position == board.position
            states.append(board.state.copy())
            move = board.push(board.notation(rng.choice(board.legal_moves())))
            assert board.pieces() == expected[move.path]
        for state in reversed(states):
            board.pop()
            np.testing.assert_array_equal(board.state, state)


@pytest.mark.parametrize("fen", ["W:WK1,K4,K10,K19,K22,K29,K32,24,28:B5", *list(PERFT)[:1]])
def test_the_fast_random_move_is_uniform_over_the_legal_moves(fen):
    board, rng, scratch = Board.from_fen(fen), stream(1), np.zeros(128, np.int64)
    draw = jit(any_move)
    drawn = [draw(scratch, board.state, rng) for _ in range(3000)]
    codes, counts = np.unique(drawn, return_counts=True)
    assert set(codes) == {move.code for move in board.legal_moves()}
    assert stats.chisquare(counts).pvalue > 0.001


def test_random_games_keep_the_draw_rule():
    board = Board.from_fen("B:WK32:BK1", quiet_plies=77)
    assert random_games(board.state, 50, stream(0)).tolist() == [0, 50, 0]


def test_a_position_draws_the_third_time():
    board = played("B:WK32:BK1", "1-5 32-28 5-1 28-32 1-5 32-28 5-1")
    assert board.result() == "*"
    board.push("28-32")
    assert (board.result(), board.verdict()) == ("1/2-1/2", "Draw by repetition")


@pytest.mark.parametrize(
    ("fen", "quiet", "move", "result", "count"),
    [
        ("B:WK32:BK1,12", 78, "1-5", "*", 79),
        ("B:WK32:BK1,12", 79, "1-5", "1/2-1/2", 80),
        ("B:WK32:BK1,12", 79, "12-16", "*", 0),
        ("B:WK32,6:BK1", 79, "1x10", "*", 0),
        ("B:W5:BK6", 79, "6-1", "1-0", 80),
    ],
)
def test_the_forty_move_rule(fen, quiet, move, result, count):
    board = played(fen, move, quiet_plies=quiet)
    assert (board.result(), board.quiet_plies) == (result, count)


def test_only_the_side_to_move_loses_by_being_blocked():
    assert Board.from_fen("B:W32:B28").result() == "0-1"
    assert Board.from_fen("W:W32:B28").result() == "*"


@pytest.mark.parametrize(
    ("move", "message"),
    [
        ("10-14", "illegal.*10x17x26, 10x19x26"),
        ("10x17", "illegal"),
        ("10x26", "ambiguous"),
        ("e3-d4", "not a move"),
        (Move((9, 13), code=2**60), "illegal"),
    ],
)
def test_a_bad_move_is_refused_and_changes_nothing(move, message):
    board = Board.from_fen("B:W14,15,22,23:B10")
    with pytest.raises(ValueError, match=message):
        board.push(move)
    assert (board.fen(), board.move_stack) == ("B:W14,15,22,23:B10", [])


@pytest.mark.parametrize("fen", ["B:W21-32:B1-12", " b:b1-12: w21-32. ", "?:W21-32:B01-11,12,"])
def test_fen_spellings(fen):
    assert Board.from_fen(fen).position == Board().position


@pytest.mark.parametrize(
    ("fen", "message"),
    [
        ("W::.", "no pieces"),
        ("B:W21", "both colours"),
        ("B:W33:B1", "1 to 32"),
        ("B:W5:B5", "two pieces on 5"),
        ("B:W1:B9", "crowning row"),
        ("B:W32:B1-13", "more than 12"),
    ],
)
def test_a_bad_fen_names_its_fault(fen, message):
    with pytest.raises(ValueError, match=message):
        Board.from_fen(fen)


def test_the_tournament_deck_has_156_different_openings():
    assert len({board.fen() for board in openings()}) == len(openings()) == 156
