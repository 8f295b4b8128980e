"""Finds the errors in games, and a player's exact error rate in endgames."""

import copy
import textwrap
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core import checks
from rlsuite.core.progress import Progress
from rlsuite.envs.checkers import AlphaBeta, Board, CheckersEnv, Endgames, Game, Move, play_game
from rlsuite.envs.checkers.players import Analysis
from rlsuite.envs.checkers.rules import QUIET_LIMIT
from rlsuite.lab.checkers.players import player_named
from rlsuite.lab.references import Reference

#: How much of the expected result, on its scale from -1 to 1, a blunder and a mistake give away.
#: A man in the opening is worth about 0.35.
BLUNDER, MISTAKE = 0.3, 0.15


class Remark(NamedTuple):
    """A judgement of one move. Values are the mover's expected result, from -1 to 1."""

    #: Counted from 1. `number` is the move's number in PDN.
    ply: int
    number: int
    side: str
    move: Move
    value: float
    best: Move
    best_value: float

    @property
    def mark(self) -> str:
        """The move's mark: "??" for a blunder, "?" for a mistake, and otherwise nothing."""
        loss = self.best_value - self.value
        return "??" if loss >= BLUNDER else "?" if loss >= MISTAKE else ""


def searcher_named(who: Any, seconds: float | None) -> AlphaBeta:
    """Return a player that can analyse."""
    player = player_named(who, seconds=seconds)
    if not isinstance(player, AlphaBeta):
        raise ValueError(f"{who} gives no values. Use engine, alphabeta or a self-play agent.")
    return player


def summary(board: Board, player: AlphaBeta) -> str:
    """Return the best move in a position, its value and the line that follows."""
    if board.is_game_over():
        return f"{board.verdict()}."
    found = player.analyse(board)
    outlook = f"value {found.value:+z.2f} at depth {found.depth}"
    if found.plies_to_end is not None:
        outlook = f"{'wins' if found.value > 0 else 'loses'} in {found.plies_to_end} plies"
    solved, moves = len(board.pieces()) <= player.endgames, found.line
    if solved and abs(found.value) < 1:
        outlook = "a draw with best play"
    elif solved:
        moves = tuple(play_game(player, player, board).move_stack[len(board.move_stack) :])
    line = " ".join(map(str, ("Line:", *moves)))
    wrapped = textwrap.fill(line, 80, subsequent_indent=" " * 6, break_on_hyphens=False)
    return f"{board.verdict()}: {moves[0]}, {outlook}\n{wrapped}"


def review(game: Game, engine: Any = "engine", *, seconds: float | None = None) -> list[Remark]:
    """Judge each move of a game by comparing it with the engine's choice.

    `engine` is a player that searches by alpha-beta, named as for `match`, and `seconds` its time
    for each position.
    """
    player, board, remarks = searcher_named(engine, seconds), game.board(), []

    def search() -> Analysis | None:
        # Players may play on where they could claim a draw, so the position is judged afresh.
        fresh = Board.from_position(board.position, board.quiet_plies % QUIET_LIMIT)
        return player.analyse(fresh) if board.legal_moves() else None

    found = search()
    with Progress("Analysing") as progress:
        for ply, move in enumerate(game.moves, 1):
            place, before = (ply, board.move_number, board.turn), found
            board.push(move)
            found = search()
            assert before is not None
            value = before.value if move == before.move else 0.0 - found.value if found else 1.0
            remarks.append(Remark(*place, move, value, before.move, before.value))
            progress.update(ply / len(game.moves))
    return remarks


def annotated(game: Game, remarks: list[Remark]) -> Game:
    """Return a copy of a game with the errors that `review` found marked, and the better moves."""
    marked = copy.deepcopy(game)
    for remark in remarks:
        if remark.mark:
            note = f"{remark.value:+z.2f}; {remark.best} keeps {remark.best_value:+z.2f}"
            marked.marks[remark.ply] = remark.mark
            marked.comments[remark.ply] = f"{marked.comments.get(remark.ply, '')} {note}".strip()
    return marked


class ErrorRate(NamedTuple):
    """How many of the positions in which a move could throw a result away saw that happen."""

    errors: int
    positions: int

    @property
    def rate(self) -> float:
        """The share of errors."""
        return self.errors / self.positions


def error_rate(player: Any, positions: int = 1000, *, pieces: int = 4, seed: int = 0) -> ErrorRate:
    """Judge a player's moves by the endgame tables, in random positions of even material.

    `player` is as for `match`, and `pieces` is from 2 to 5. Only positions that have both a right
    and a wrong move count.
    """
    tables, ready = Endgames(pieces), player_named(player, seed=seed)
    positions, rng = checks.integer("positions", positions, 1, 10**7), np.random.default_rng(seed)
    errors = judged = 0
    with Progress("Judging") as progress:
        while judged < positions:
            own = (pieces + int(rng.integers(2))) // 2
            for board in tables.sample(own, pieces - own, 64, seed=int(rng.integers(2**62))):
                if judged < positions and any(tables.loss(board, m) for m in board.legal_moves()):
                    errors += tables.loss(board, ready.best_move(board)) > 0
                    judged += 1
            progress.update(judged / positions)
    return ErrorRate(errors, judged)


def perfect_play(env: CheckersEnv, seeds: Any, limit: int) -> Reference | None:
    """Return the best mean return where the tables know it.

    That is when every start is won, or the opponent plays from the tables and so never errs.
    """
    starts = env.starts()
    if any(len(board.pieces()) > 4 for board, _ in starts):
        return None
    tables, results = Endgames(), []
    for board, learner in starts:
        outcome = tables.probe(board)
        if (outcome.plies or 0) > limit:
            return None
        results.append(outcome.result * (1 if board.turn == learner else -1))
    flawless = isinstance(env.opponent, AlphaBeta) and env.opponent.endgames >= 4
    if min(results) < 1 and not (flawless and len(set(results)) == 1):
        return None
    return Reference(float(results[0]), "perfect play from endgame tables")
