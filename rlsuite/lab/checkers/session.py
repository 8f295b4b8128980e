"""A game between a person and the engine, apart from how it is drawn."""

import datetime
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlsuite.agents.checkers.base import CheckersAgent
from rlsuite.core import checks
from rlsuite.core.files import StrPath, unused_path
from rlsuite.envs.checkers import AlphaBeta, Board, Game, Move, write_pdn
from rlsuite.envs.checkers.board import COLOURS


class Level(NamedTuple):
    """How far the engine looks, and the chance that it plays at random."""

    depth: int | None = None
    seconds: float | None = None
    slips: float = 0.0


LEVELS = {
    "beginner": Level(depth=1, slips=0.4),
    "easy": Level(depth=1, slips=0.1),
    "medium": Level(depth=3),
    "hard": Level(depth=6),
    "expert": Level(seconds=0.1),
    "master": Level(seconds=1.0),
}
_GLANCE_NODES = 100_000


class Thought(NamedTuple):
    """The engine's move, or its advice, and Black's expected result."""

    move: Move
    value: float


class Session:
    """The board, the squares picked so far, and an engine that thinks on another thread.

    Attributes
    ----------
    picked : tuple of int
        The start of the person's move.
    value : float
        Black's expected result, from -1 to 1.
    advice : Move or None
        The engine's choice for the person, once it has one.
    """

    def __init__(
        self, engine: CheckersAgent, *, colour: str, level: str, start: Board, out: StrPath | None
    ) -> None:
        self.engine, self._start, self._out = engine, start, out
        self.colour = checks.choice("colour", colour.lower(), COLOURS)
        self.level = checks.choice("level", level.lower(), LEVELS)
        self._worker = ThreadPoolExecutor(1)
        self._thought: Future[Thought] | None = None
        self._judge: AlphaBeta | None = None
        self._rng, self._warm = np.random.default_rng(), False
        self.restart()

    def restart(self) -> None:
        """Begin a new game."""
        self.board, self.value = self._start.copy(), 0.0
        self._file: Path | None = None
        self._changed()

    def _changed(self) -> None:
        self.picked: tuple[int, ...] = ()
        self.advice: Move | None = None
        if self._thought is not None:
            self._thought.cancel()
        self._thought = None
        if self.board.is_game_over():
            self.value = Game.from_board(self.board).black_result or 0
        else:
            level = None if self.board.turn == self.colour else LEVELS[self.level]
            self._thought = self._worker.submit(self._think, self.board.copy(), level)

    def _think(self, board: Board, level: Level | None) -> Thought:
        self._judge = self._judge or self.engine.player(nodes=_GLANCE_NODES)
        found = self._judge.analyse(board)
        move, rng = found.move, self._rng
        if level is not None and rng.random() < level.slips:
            move = board.legal_moves()[int(rng.integers(len(board.legal_moves())))]
        elif level is not None:
            endgames, seed = None if level.seconds else 0, int(rng.integers(2**62))
            limits = {"depth": level.depth, "seconds": level.seconds, "endgames": endgames}
            move = self.engine.player(**limits, seed=seed).best_move(board)  # type: ignore[arg-type]
        return Thought(move, found.value if board.turn == "black" else -found.value)

    def poll(self) -> Move | None:
        """Take in what the engine has found, and return its move if one is due."""
        if self._thought is None or not self._thought.done():
            return None
        (move, self.value), self._thought, self._warm = self._thought.result(), None, True
        if self.board.turn != self.colour:
            return move
        self.advice = move
        return None

    def status(self) -> tuple[str, str]:
        """Return how the game stands for the person: a title, and a line of detail."""
        detail = f"You play {self.colour.title()}"
        if self.board.is_game_over():
            title, _, reason = self.board.verdict().partition(" by ")
            if reason:
                return title, f"by {reason}"
            return "You lose" if self.board.turn == self.colour else "You win", title
        if options := self.options():
            return "Your move", "You must capture" if options[0].captured else detail
        return "Thinking…", detail if self._warm else "Its very first move is slow"

    def options(self) -> list[Move]:
        """Return the person's moves that begin with the picked squares."""
        if self.board.turn != self.colour or self.board.is_game_over():
            return []
        return [m for m in self.board.legal_moves() if m.path[: len(self.picked)] == self.picked]

    def pick(self, square: int | None) -> Move | None:
        """Take a click on a square, and return the move if that completes one.

        A chain is given landing by landing, or by its last square if that is enough.
        """
        count, options = len(self.picked), self.options()
        going = [move for move in options if move.path[count] == square]
        if count and not going:
            ending = [move for move in options if move.path[-1] == square != move.path[0]]
            if len(ending) == 1:
                return ending[0]
            self.picked = ()
            return self.pick(square)
        if count and len(going) == 1:
            return going[0]
        if going and square is not None:
            self.picked += (square,)
        return None

    def play(self, move: Move) -> None:
        """Make either side's move."""
        self.board.push(move)
        self._changed()

    def undo(self) -> None:
        """Go back to before the person's last move."""
        plies = 2 if self.board.turn == self.colour else 1
        if len(self.board.move_stack) >= plies:
            for _ in range(plies):
                self.board.pop()
            self._changed()

    def next_level(self) -> None:
        """Go up a level, or from the highest to the lowest."""
        names = list(LEVELS)
        self.level = names[(names.index(self.level) + 1) % len(names)]
        self._changed()

    def swap(self) -> None:
        """Change colours with the engine."""
        self.colour = COLOURS[1 - COLOURS.index(self.colour)]
        self._changed()

    def save(self) -> Path:
        """Write the game as PDN. Each game gets a file of its own, and replaces no other."""
        today = datetime.date.today()
        path = self._file or unused_path(Path(self._out or f"checkers-{today}.pdn"))
        names = {c.title(): "You" if c == self.colour else f"rlsuite {self.level}" for c in COLOURS}
        write_pdn(Game.from_board(self.board, Date=f"{today:%Y.%m.%d}", **names), path)
        self._file = path
        return path

    def close(self) -> None:
        """Let the engine's thread end."""
        self._worker.shutdown(cancel_futures=True)
