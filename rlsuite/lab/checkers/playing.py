"""The window in which a person plays the engine."""

import itertools
from typing import Any

from rlsuite.core.drawing import (  # type: ignore[attr-defined]
    INK,
    ORANGE,
    SKY,
    WHITE,
    Canvas,
    Point,
    pygame,
)
from rlsuite.core.files import StrPath
from rlsuite.envs.checkers import Board, Move
from rlsuite.envs.checkers.painter import Layout, draw_board, draw_piece
from rlsuite.lab.checkers.players import self_taught
from rlsuite.lab.checkers.session import Session
from rlsuite.lab.checkers.window import (
    CELL,
    TOP,
    BoardWindow,
    Button,
    Flight,
    draw_heading,
    draw_moves,
    is_click,
)


def play(
    engine: Any = "engine",
    *,
    level: str = "easy",
    colour: str | None = None,
    start: Board | None = None,
    out: StrPath | None = None,
) -> Board:
    """Play an engine in a window, and return the board as it stood when that was closed.

    Parameters
    ----------
    engine : str, path or agent
        "engine" for the shipped one, an agent that learned by self-play, or its file.
    level : {"beginner", "easy", "medium", "hard", "expert", "master"}
    colour : {"black", "white"}, optional
        Yours. By default you move first.
    start : Board, optional
    out : path, optional
        The PDN file that Save writes. A number is added to a name that is taken.
    """
    start = start or Board()
    side = colour or start.turn
    session = Session(self_taught(engine), colour=side, level=level, start=start, out=out)
    try:
        PlayWindow(session).run()
    finally:
        session.close()
    return session.board


class PlayWindow(BoardWindow):
    """Shows a session. Pieces move by click or by drag."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._held: Point | None = None
        self._note, self._hinting, self._bar = "", False, 0.0

    @property
    def layout(self) -> Layout:
        """The board's place, with the person at the bottom."""
        return Layout(58, TOP, CELL, self.session.colour == "white")

    def buttons(self) -> list[list[Button]]:
        """Return the rows of buttons."""
        session = self.session
        return [
            [Button(f"Level: {session.level}", "l", session.next_level)],
            [Button("Undo", "u", session.undo), Button("Hint", "h", self._hint)],
            [Button("New game", "n", session.restart), Button("Swap sides", "w", session.swap)],
            [Button("Save as PDN", "s", self._save)],
        ]

    def press(self, button: Button) -> None:
        """Press a button, which ends a drag and clears the last one's note or hint."""
        self._held, self._note, self._hinting = None, "", False
        super().press(button)

    def land(self, move: Move) -> None:
        """Make either side's move."""
        self.session.play(move)
        self._hinting = False

    def advance(self) -> object:
        """Take in what the engine has found."""
        session = self.session
        if self.flight is None:
            self._launch(session.poll())
        self._bar += min(max(session.value - self._bar, -0.04), 0.04)
        return (
            (session.board.move_stack[:], session.picked, session.advice, session.level),
            (session.colour, self._note, self._hinting, self._held, round(self._bar, 3)),
        )

    def handle(self, event: Any) -> None:
        """Pick a piece up, drag it, or put it down."""
        session = self.session
        if event.type == pygame.MOUSEMOTION and self._held:
            self._held = event.pos
        elif event.type == pygame.MOUSEBUTTONUP and self._held:
            self._held, square = None, self.layout.square_at(event.pos)
            if square not in (None, *session.picked[-1:]):
                self._launch(session.pick(square), dropped_on=square)
        elif is_click(event) and self.flight is None:
            square, self._note = self.layout.square_at(event.pos), ""
            self._launch(session.pick(square))
            if self.flight is None and session.picked[-1:] == (square,):
                self._held = event.pos

    def _launch(self, move: Move | None, dropped_on: int | None = None) -> None:
        if move is not None:
            done = max(len(self.session.picked) - 1, 0)
            done = move.path.index(dropped_on, done + 1) if dropped_on else done
            self.flight = Flight.of(move, done)

    def _hint(self) -> None:
        self._hinting = True

    def _save(self) -> None:
        try:
            path = self.session.save()
        except OSError as error:
            self._note = "Could not save"
            print(f"Could not save: {error}", flush=True)
        else:
            self._note = f"Saved {path.name}"
            print(f"Wrote {path}", flush=True)

    def draw(self, canvas: Canvas) -> None:
        """Draw the board, the bar and the panel."""
        if self.flight:
            self.flight.draw(canvas, self.layout, self.session.board)
        elif self.session.picked:
            self._draw_picked(canvas)
        else:
            self._draw_at_rest(canvas)
        self._draw_bar(canvas)
        title, detail = self.session.status()
        draw_heading(canvas, title, self._note or detail)
        draw_moves(canvas, self.session.board, {})

    def _draw_at_rest(self, canvas: Canvas) -> None:
        """Ring the pieces that can move, and show the hint if it was asked for."""
        session, layout, board = self.session, self.layout, self.session.board
        draw_board(canvas, layout, board.pieces(), board.last_path)
        for move in session.options():
            x, y = layout.centre(move.path[0])
            canvas.circle((x, y + 1), CELL * 0.43, ORANGE, width=2.5)
        if self._hinting and session.advice:
            for tail, tip in itertools.pairwise(map(layout.centre, session.advice.path)):
                canvas.arrow(tail, tip, SKY, width=7)

    def _draw_picked(self, canvas: Canvas) -> None:
        """Show the piece in hand, and where it can go."""
        layout, picked, options = self.layout, self.session.picked, self.session.options()
        pieces = self.session.board.pieces()
        piece = pieces.pop(picked[0])
        for square in options[0].captured[: len(picked) - 1]:
            del pieces[square]
        draw_board(canvas, layout, pieces, picked)
        for move in options:
            for later, square in enumerate(move.path[len(picked) :]):
                canvas.circle(layout.centre(square), CELL * (0.08 if later else 0.15), ORANGE)
        draw_piece(canvas, self._held or layout.centre(picked[-1]), CELL, piece, 0.06)

    def _draw_bar(self, canvas: Canvas) -> None:
        """Draw the share of the points that each side can expect, at its own end."""
        top, height = TOP - 8, 8 * CELL + 16
        black = (height - 4) * (1 + self._bar) / 2
        canvas.box(18, top, 20, height, INK, radius=4)
        white_top = top + 2 + (black if self.layout.white_below else 0)
        canvas.box(20, white_top, 16, height - 4 - black, WHITE, radius=2)
        canvas.box(15, top + height / 2 - 1, 26, 2, ORANGE)
