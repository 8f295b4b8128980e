"""Games between two players, and the openings that they start from."""

import functools
from pathlib import Path

from rlsuite.envs.checkers.board import Board
from rlsuite.envs.checkers.players import Player


@functools.cache
def _ballots() -> tuple[Board, ...]:
    boards = []
    for line in (Path(__file__).parent / "data" / "openings.txt").read_text("utf-8").splitlines():
        first_two, thirds = line.split(":")
        for third in thirds.split():
            boards.append(Board())
            for move in (*first_two.split(), third):
                boards[-1].push(move)
    return tuple(boards)


def openings() -> list[Board]:
    """Return the American Checker Federation's 156 three-move openings, none of which loses."""
    return [board.copy() for board in _ballots()]


def play_game(black: Player, white: Player, start: Board | None = None) -> Board:
    """Play a game to its end, on a copy of `start`, and return the board."""
    board = Board() if start is None else start.copy()
    while not board.is_game_over():
        board.push((black if board.turn == "black" else white).best_move(board))
    return board
