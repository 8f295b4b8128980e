"""Search against plain minimax, and the endgame tables against known counts and themselves."""

import math
import random

import numpy as np
import pytest

from rlsuite.envs.checkers import (
    MCTS,
    AlphaBeta,
    Board,
    Endgames,
    RandomPlayer,
    endgames,
    openings,
    play_game,
    read_pdn,
)

CENSUS = {
    (1, 1): (716, 2370, 402, 13),
    (2, 1): (97_740, 261, 15, 61),
    (1, 2): (2510, 8216, 87_290, 13),
    (2, 2): (793_856, 1_694_908, 174_168, 109),
    (3, 1): (1_773_169, 14, 9, 59),
    (1, 3): (7279, 23_000, 1_742_913, 13),
}
KINGS_CENSUS = {
    (1, 1): (230, 654, 108, 11),
    (2, 1): (14_846, 34, 0, 33),
    (2, 2): (58_361, 153_456, 3943, 49),
}


@pytest.fixture(scope="module")
def tables():
    return Endgames()


def minimax(board, depth):
    moves = board.legal_moves()
    if not moves:
        return -math.inf
    if depth <= 0 and not moves[0].captured:
        worth = {"b": 0.5, "B": 0.75, "w": -0.5, "W": -0.75}
        return sum(map(worth.get, board.pieces().values())) * (1 if board.turn == "black" else -1)
    values = []
    for move in moves:
        board.push(move)
        values.append(-minimax(board, depth - 1))
        board.pop()
    return max(values)


def test_alpha_beta_finds_the_minimax_value_and_a_legal_line():
    rng, player = random.Random(1), AlphaBeta(depth=3, seed=0)
    for _ in range(40):
        board = Board()
        for _ in range(rng.randrange(8, 45)):
            board.push(rng.choice(board.legal_moves())) if board.legal_moves() else None
        if board.legal_moves():
            board = Board.from_fen(board.fen())
            found = player.analyse(board)
            assert found.value == pytest.approx(math.tanh(minimax(board, 3)))
            for move in found.line:
                board.push(move)


def test_a_deep_search_finds_the_wins_that_the_tables_know(tables):
    player, checked = AlphaBeta(depth=9, seed=0), 0
    for board in tables.sample(2, 2, 1500):
        result, plies = tables.probe(board)
        if result and 5 <= plies <= 9:
            found = player.analyse(board)
            assert (found.value, found.plies_to_end) == (result, plies)
            checked += 1
    assert checked > 20


def test_a_search_leaves_nothing_behind_and_keeps_its_limits():
    used, fresh = AlphaBeta(nodes=5000), AlphaBeta(nodes=5000, seed=1)
    used.analyse(Board())
    used.seed_predictions(1)
    assert used.analyse(Board()) == fresh.analyse(Board())
    assert used.analyse(Board()).nodes == 5000
    timed, ticks = AlphaBeta(seconds=3), iter(range(100))
    timed.clock = lambda: next(ticks)
    assert timed.analyse(Board()).nodes == 3 * 2048


def test_the_losing_side_takes_a_repetition():
    board = Board.from_fen("W:WK32,K31,K30:BK1")
    for move in ["32-28", "1-5", "28-32", "5-1", "32-28", "1-5", "28-32"]:
        board.push(move)
    found = AlphaBeta(depth=4, seed=0).analyse(board)
    assert (str(found.move), found.value) == ("5-1", 0)


def test_mcts_beats_random_play_and_sees_a_shot():
    player = MCTS(200, seed=0)
    results = [play_game(player, RandomPlayer(seed=0), b).result() for b in openings()[:10]]
    assert results.count("1-0") >= 9
    shot = Board.from_fen("W:W31,27,19:B17,12,5")
    assert MCTS(30_000, seed=0).best_move(shot) == AlphaBeta(depth=12, seed=0).best_move(shot)


@pytest.mark.parametrize("player", [AlphaBeta, MCTS, RandomPlayer])
def test_a_player_refuses_a_finished_game(player):
    with pytest.raises(ValueError, match="no move"):
        player().best_move(Board.from_fen("B:W32:B28"))


def test_the_tables_hold_the_known_counts(tables):
    assert {sizes: tuple(tables.census(*sizes).values()) for sizes in CENSUS} == CENSUS
    for sizes, counts in KINGS_CENSUS.items():
        assert tuple(tables.census(*sizes, kings_only=True).values()) == counts


@pytest.mark.parametrize(
    ("fen", "plies"),
    [
        ("B:W30:B25", 13),
        ("B:WK1:B3,4", 61),
        ("B:W7,9:BK6", 13),
        ("B:W29,30:B2,15", 109),
        ("B:WK2:B3,6,7", 59),
        ("B:W8,9,10:BK7", 13),
        ("W:WK1,K2:BK32", 33),
        ("W:WK27,K23:BK28,12", 57),
    ],
)
def test_the_longest_wins_are_converted_against_perfect_defence(tables, fen, plies):
    start, perfect = Board.from_fen(fen), AlphaBeta(endgames=4, seed=0)
    assert tables.probe(start) == (1, plies)
    end = play_game(perfect, perfect, start)
    assert end.verdict() == f"{start.turn.title()} wins"
    assert len(end.move_stack) == plies


def test_the_tables_follow_the_forty_move_rule_exactly(tables):
    """Each result is the best of its moves' results, which by induction makes it right."""
    rng, perfect, rescued = random.Random(2), AlphaBeta(endgames=4, seed=0), 0
    for sample in tables.sample(2, 2, 300) + tables.sample(2, 1, 150) + tables.sample(1, 2, 50):
        board = Board.from_fen(sample.fen(), quiet_plies=rng.randrange(55, 80))
        replies = []
        for move in board.legal_moves():
            board.push(move)
            replies.append(-tables.probe(board).result)
            board.pop()
        result, plies = tables.probe(board)
        assert result == max(replies, default=-1)
        if result == 1 and board.quiet_plies + plies > 80:
            assert play_game(perfect, perfect, board).result() == "1-0"
            rescued += 1
    assert rescued > 30


def test_a_damaged_cache_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("RLSUITE_CACHE", str(tmp_path))
    monkeypatch.setattr(endgames, "_tables", endgames._tables.__wrapped__)
    built, path = Endgames(3).tables, endgames.cache_path(3)
    whole = bytearray(path.read_bytes())
    flipped = whole.copy()
    flipped[len(whole) // 3] ^= 1
    for content in (flipped, whole[:1000]):
        path.write_bytes(content)
        np.testing.assert_equal(Endgames(3).tables, built)
    monkeypatch.setattr(endgames.retrograde, "build", None)
    np.testing.assert_equal(Endgames(3).tables, built)


def test_book_problems_agree_with_their_results(tables, real_data):
    checked = 0
    for path in (real_data / "checkers" / "english").glob("*.pdn"):
        for game in (
            read_pdn(path, on_error=lambda error: None) if "11_man" not in path.name else ()
        ):
            if tables.covers(board := game.board()):
                sign = 1 if board.turn == "black" else -1
                assert tables.probe(board).result * sign == game.black_result
                checked += 1
    assert checked == 69
