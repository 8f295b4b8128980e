"""The window that steps through a recorded game."""

import textwrap
import time

from rlsuite.core import checks
from rlsuite.core.drawing import TILE, Canvas
from rlsuite.envs.checkers import Game, Move
from rlsuite.envs.checkers.painter import Layout, draw_board
from rlsuite.lab.checkers.window import (
    CELL,
    PANEL,
    PANEL_WIDTH,
    TOP,
    BoardWindow,
    Button,
    Flight,
    draw_heading,
    draw_moves,
)


def replay(game: Game, *, speed: float = 1.5) -> None:
    """Show a game and its comments in a window, at up to `speed` plies a second.

    Space pauses, ← and → step, Home and End jump, F turns the board and Q quits.
    """
    ReplayWindow(game, speed).run()


class ReplayWindow(BoardWindow):
    """Plays a game through, or steps either way."""

    def __init__(self, game: Game, speed: float) -> None:
        self._pause = 1 / checks.number("speed", speed, 0.1)
        super().__init__("Record a GIF instead.")
        self.game, self.board = game, game.board()
        self.running, self._white_below = bool(game.moves), False
        self._due = time.perf_counter() + self._pause

    @property
    def ply(self) -> int:
        """How many moves have been shown."""
        return len(self.board.move_stack)

    def buttons(self) -> list[list[Button]]:
        """Return the rows of buttons."""
        return [
            [Button("Pause" if self.running else "Play", "space", self._toggle)],
            [
                Button("← Back", "left", lambda: self._go_to(self.ply - 1)),
                Button("Next →", "right", self._step),
            ],
            [
                Button("Start", "home", lambda: self._go_to(0)),
                Button("End", "end", lambda: self._go_to(len(self.game.moves))),
            ],
            [Button("Flip the board", "f", self._flip)],
        ]

    def land(self, move: Move) -> None:
        """Make the move, and stop after the last."""
        self.board.push(move)
        self.running &= self.ply < len(self.game.moves)

    def advance(self) -> object:
        """Begin the next move if it is due."""
        if self.running and self.flight is None and time.perf_counter() >= self._due:
            self._launch()
        return self.ply, self.running, self._white_below

    def _launch(self) -> None:
        if self.ply < len(self.game.moves):
            self.flight = Flight.of(self.game.moves[self.ply])
            self._due = time.perf_counter() + self._pause

    def _toggle(self) -> None:
        if self.ply == len(self.game.moves):
            self._go_to(0)
        self.running = not self.running and bool(self.game.moves)

    def _step(self) -> None:
        self.running = False
        self._launch()

    def _go_to(self, ply: int) -> None:
        self.running = False
        while self.ply > max(ply, 0):
            self.board.pop()
        for move in self.game.moves[self.ply : max(ply, 0)]:
            self.board.push(move)

    def _flip(self) -> None:
        self._white_below = not self._white_below

    def draw(self, canvas: Canvas) -> None:
        """Draw the board, the moves so far, and the comment on the last."""
        game, board, layout = self.game, self.board, Layout(44, TOP, CELL, self._white_below)
        if self.flight:
            self.flight.draw(canvas, layout, board)
        else:
            draw_board(canvas, layout, board.pieces(), board.last_path)
        ended = self.ply == len(game.moves) > 0
        draw_heading(
            canvas, (ended and game.outcome) or f"{board.turn.title()} to move", game.title
        )
        draw_moves(canvas, board, game.marks, rows=6 if game.comments else 13)
        if game.comments:
            canvas.box(PANEL + 10, 248, PANEL_WIDTH - 20, 1, TILE)
            comment = "".join(filter(str.isprintable, game.comments.get(self.ply, "")[:1000]))
            for row, line in enumerate(textwrap.wrap(comment, 29, max_lines=11, placeholder=" …")):
                canvas.text(line, (PANEL + 10, 263 + 15 * row), size=11, anchor="midleft")
