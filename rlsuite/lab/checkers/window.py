"""The window in which a person plays the engine."""

import itertools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rlsuite.core.arrays import Array
from rlsuite.core.drawing import (  # type: ignore[attr-defined]
    INK,
    MUTED,
    ORANGE,
    SKY,
    TILE,
    WHITE,
    Canvas,
    Point,
    pygame,
)
from rlsuite.core.window import Window
from rlsuite.envs.checkers import Move
from rlsuite.envs.checkers.painter import Layout, draw_board, draw_piece
from rlsuite.lab.checkers.session import Session

WIDTH, HEIGHT = 880, 624
_LEFT, _TOP, _CELL = 58, 24, 72
_PANEL, _PANEL_WIDTH, _MOVE_ROWS = 664, 196, 13
_SECONDS_A_HOP = 0.24


class Button(NamedTuple):
    """A button, and the key that presses it."""

    label: str
    key: str
    area: Any
    press: Callable[[], object]


class Flight(NamedTuple):
    """A move that is being shown, and when its first hop began."""

    move: Move
    began: float


class PlayWindow:
    """Pieces move by click or by drag. `run` returns when the window is closed."""

    def __init__(self, session: Session) -> None:
        self.session, self.open = session, True
        self._window = Window("rlsuite checkers")
        if self._window.unseen:
            self._window.close()
            raise OSError("There is no display to open a window on.")
        self.flight: Flight | None = None
        self._held: Point | None = None
        self._note, self._hinting, self._bar = "", False, 0.0
        self._drawn: Any = None

    @property
    def layout(self) -> Layout:
        """The board's place, with the person at the bottom."""
        return Layout(_LEFT, _TOP, _CELL, self.session.colour == "white")

    def buttons(self) -> list[Button]:
        """Return the buttons as they stand."""
        session, half = self.session, (_PANEL_WIDTH - 8) // 2
        rows = (
            [(f"Level: {session.level}", "l", session.next_level)],
            [("Undo", "u", session.undo), ("Hint", "h", self._hint)],
            [("New game", "n", session.restart), ("Swap sides", "w", session.swap)],
            [("Save as PDN", "s", self._save)],
        )
        found = []
        for number, row in enumerate(rows):
            width = half if len(row) > 1 else _PANEL_WIDTH
            for place, (label, key, press) in enumerate(row):
                area = pygame.Rect(_PANEL + place * (half + 8), 440 + 44 * number, width, 36)
                found.append(Button(label, key, area, press))
        return found

    def run(self) -> None:
        """Play until the window is closed."""
        try:
            while self.open:
                self.tick()
                self._window.wait(60)
        finally:
            self._window.close()
            self.session.close()

    def tick(self) -> None:
        """Take in events, let the game go on, and draw whatever has changed."""
        for event in pygame.event.get():
            self._handle(event)
        session = self.session
        if self.flight is None:
            self._launch(session.poll())
        elif self._hops_flown() >= len(self.flight.move.path) - 1:
            session.play(self.flight.move)
            self.flight, self._hinting = None, False
        self._bar += min(max(session.value - self._bar, -0.04), 0.04)
        scene = (
            (session.board.move_stack[:], session.picked, session.advice, session.level),
            (session.colour, self._note, self._hinting, self._held, round(self._bar, 3)),
        )
        if self.flight or scene != self._drawn:
            self._window.show(self.picture())
            self._drawn = None if self.flight else scene

    def _handle(self, event: Any) -> None:
        key = pygame.key.name(event.key) if event.type == pygame.KEYDOWN else None
        pressed = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
        if event.type == pygame.QUIT or key in ("q", "escape"):
            self.open = False
        elif event.type == pygame.WINDOWEXPOSED:
            self._drawn = None
        elif event.type == pygame.MOUSEMOTION and self._held:
            self._held = event.pos
        elif event.type == pygame.MOUSEBUTTONUP and self._held:
            self._held, square = None, self.layout.square_at(event.pos)
            if square not in (None, *self.session.picked[-1:]):
                self._launch(self.session.pick(square), dropped_on=square)
        for button in self.buttons():
            if key == button.key or (pressed and button.area.collidepoint(event.pos)):
                if self.flight is not None:
                    self.session.play(self.flight.move)
                self.flight, self._held, self._note, self._hinting = None, None, "", False
                button.press()
                return
        if pressed and self.flight is None:
            square, self._note = self.layout.square_at(event.pos), ""
            self._launch(self.session.pick(square))
            if self.flight is None and self.session.picked[-1:] == (square,):
                self._held = event.pos

    def _launch(self, move: Move | None, dropped_on: int | None = None) -> None:
        if move is not None:
            done = max(len(self.session.picked) - 1, 0)
            done = move.path.index(dropped_on, done + 1) if dropped_on else done
            self.flight = Flight(move, time.perf_counter() - done * _SECONDS_A_HOP)

    def _hops_flown(self) -> float:
        return (time.perf_counter() - self.flight.began) / _SECONDS_A_HOP if self.flight else 0.0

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

    def picture(self) -> Array:
        """Return what the window shows."""
        canvas = Canvas(WIDTH, HEIGHT)
        self._draw_game(canvas)
        self._draw_bar(canvas)
        self._draw_panel(canvas)
        return canvas.pixels()

    def _draw_game(self, canvas: Canvas) -> None:
        session, layout = self.session, self.layout
        pieces, picked, options = session.board.pieces(), session.picked, session.options()
        moving = self.flight.move if self.flight else options[0] if picked else None
        hops = self._hops_flown() if self.flight else len(picked) - 1
        piece = pieces.pop(moving.path[0]) if moving else ""
        for square in moving.captured[: int(hops + 0.25)] if moving else ():
            del pieces[square]
        last = session.board.move_stack[-1].path if session.board.move_stack else ()
        draw_board(canvas, layout, pieces, picked or last)
        for move in options if self.flight is None else ():
            if picked:
                for square in move.path[len(picked) :]:
                    size = 0.15 if square == move.path[len(picked)] else 0.08
                    canvas.circle(layout.centre(square), _CELL * size, ORANGE)
            else:
                x, y = layout.centre(move.path[0])
                canvas.circle((x, y + 1), _CELL * 0.43, ORANGE, width=2.5)
        if moving and self.flight:
            hop = min(int(hops), len(moving.path) - 2)
            share = min(hops - hop, 1.0)
            start, end = (complex(*layout.centre(s)) for s in moving.path[hop : hop + 2])
            at = start + (end - start) * share * share * (3 - 2 * share)
            lift = math.sin(math.pi * share) * (0.45 if moving.captured else 0.08)
            draw_piece(canvas, (at.real, at.imag), _CELL, piece, lift)
        elif moving:
            draw_piece(canvas, self._held or layout.centre(picked[-1]), _CELL, piece, 0.06)
        elif self._hinting and session.advice:
            points = [layout.centre(square) for square in session.advice.path]
            for tail, tip in itertools.pairwise(points):
                canvas.arrow(tail, tip, SKY, width=7)

    def _draw_bar(self, canvas: Canvas) -> None:
        """Draw the share of the points that each side can expect, at its own end."""
        top, height = _TOP - 8, 8 * _CELL + 16
        black = (height - 4) * (1 + self._bar) / 2
        canvas.box(18, top, 20, height, INK, radius=4)
        white_top = top + 2 + (black if self.layout.white_below else 0)
        canvas.box(20, white_top, 16, height - 4 - black, WHITE, radius=2)
        canvas.box(15, top + height / 2 - 1, 26, 2, ORANGE)

    def _draw_panel(self, canvas: Canvas) -> None:
        board, options = self.session.board, self.session.options()
        title, detail = "Thinking…", f"You play {self.session.colour.title()}"
        if board.is_game_over():
            title, _, reason = board.verdict().partition(" by ")
            detail = f"by {reason}" if reason else detail
        elif options:
            title, detail = "Your move", "You must capture" if options[0].captured else detail
        canvas.text(title, (_PANEL, 32), size=22, anchor="midleft", style="Sans-Bold")
        canvas.text(
            (self._note or detail)[:32], (_PANEL, 60), size=12, colour=MUTED, anchor="midleft"
        )
        canvas.box(_PANEL, 80, _PANEL_WIDTH, 346, WHITE, radius=8)
        texts = ["…"] * (board.root().turn == "white") + [
            str(Move((move.path[0], move.path[-1]), move.captured)) for move in board.move_stack
        ]
        rows = list(enumerate(range(0, len(texts), 2), 1))[-_MOVE_ROWS:]
        for place, (number, first) in enumerate(rows):
            y = 103 + 25 * place
            canvas.text(f"{number}.", (_PANEL + 38, y), colour=MUTED, anchor="midright")
            for column, text in enumerate(texts[first : first + 2]):
                at = _PANEL + 52 + 70 * column, y
                canvas.text(text, at, size=14, anchor="midleft", style="SansMono")
        for button in self.buttons():
            x, y, width, height = button.area
            canvas.box(x, y, width, height, TILE, radius=8)
            canvas.text(button.label, button.area.center, size=14)
