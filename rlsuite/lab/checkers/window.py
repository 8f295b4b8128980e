"""What the windows for play and replay share: a board whose pieces fly, a move list and buttons."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rlsuite.core.arrays import Array
from rlsuite.core.drawing import MUTED, TILE, WHITE, Canvas, pygame  # type: ignore[attr-defined]
from rlsuite.core.window import Window
from rlsuite.envs.checkers import Board, Move
from rlsuite.envs.checkers.painter import Layout, draw_board, draw_piece

WIDTH, HEIGHT = 880, 624
TOP, CELL = 24, 72
PANEL, PANEL_WIDTH = 664, 196
_SECONDS_A_HOP = 0.24


class Button(NamedTuple):
    """A button, and the key that presses it."""

    label: str
    key: str
    press: Callable[[], object]


class Flight(NamedTuple):
    """A move that is being shown, and when its first hop began."""

    move: Move
    began: float

    @classmethod
    def of(cls, move: Move, hops_done: int = 0) -> "Flight":
        """Return a flight that starts now."""
        return cls(move, time.perf_counter() - hops_done * _SECONDS_A_HOP)

    @property
    def hops(self) -> float:
        """How many hops have been flown."""
        return (time.perf_counter() - self.began) / _SECONDS_A_HOP

    @property
    def landed(self) -> bool:
        """Whether the piece has arrived."""
        return self.hops >= len(self.move.path) - 1

    def draw(self, canvas: Canvas, layout: Layout, board: Board) -> None:
        """Draw the board before the move, with the piece on its way."""
        path, hops = self.move.path, self.hops
        pieces = board.pieces()
        piece = pieces.pop(path[0])
        for square in self.move.captured[: int(hops + 0.25)]:
            del pieces[square]
        draw_board(canvas, layout, pieces, path)
        hop = min(int(hops), len(path) - 2)
        share = min(hops - hop, 1.0)
        start, end = (complex(*layout.centre(square)) for square in path[hop : hop + 2])
        at = start + (end - start) * share * share * (3 - 2 * share)
        lift = math.sin(math.pi * share) * (0.45 if self.move.captured else 0.08)
        draw_piece(canvas, (at.real, at.imag), layout.cell, piece, lift)


class BoardWindow:
    """A window that is drawn again only when it changes. `run` returns once it is closed."""

    def __init__(self, instead: str = "") -> None:
        self._window = Window("rlsuite checkers")
        if self._window.unseen:
            self._window.close()
            raise OSError(f"There is no display to open a window on. {instead}".strip())
        self.open = True
        self.flight: Flight | None = None
        self._drawn: object = None

    def buttons(self) -> list[list[Button]]:
        """Return four rows of buttons, as they stand."""
        raise NotImplementedError

    def land(self, move: Move) -> None:
        """Make the move whose flight has ended."""
        raise NotImplementedError

    def advance(self) -> object:
        """Let the game go on, and return a value that changes whenever the picture should."""
        raise NotImplementedError

    def draw(self, canvas: Canvas) -> None:
        """Draw all but the buttons."""
        raise NotImplementedError

    def handle(self, event: Any) -> None:
        """Take an event that is not for a button."""

    def run(self) -> None:
        """Show the window until it is closed."""
        try:
            while self.open:
                self.tick()
                self._window.wait(60)
        finally:
            self._window.close()

    def tick(self) -> None:
        """Take in events, let the game go on, and draw whatever has changed."""
        for event in pygame.event.get():
            self._dispatch(event)
        if self.flight and self.flight.landed:
            self._end_flight()
        scene = self.advance()
        if self.flight or scene != self._drawn:
            self._window.show(self.picture())
            self._drawn = None if self.flight else scene

    def press(self, button: Button) -> None:
        """Press a button, once any piece in the air has been put down."""
        self._end_flight()
        button.press()

    def picture(self) -> Array:
        """Return what the window shows."""
        canvas = Canvas(WIDTH, HEIGHT)
        self.draw(canvas)
        for button, area in self._placed():
            x, y, width, height = area
            canvas.box(x, y, width, height, TILE, radius=8)
            canvas.text(button.label, area.center, size=14)
        return canvas.pixels()

    def _end_flight(self) -> None:
        flight, self.flight = self.flight, None
        if flight:
            self.land(flight.move)

    def _placed(self) -> list[tuple[Button, Any]]:
        placed = []
        for number, row in enumerate(self.buttons()):
            pitch = (PANEL_WIDTH + 8) // len(row)
            for place, button in enumerate(row):
                area = pygame.Rect(PANEL + place * pitch, 440 + 44 * number, pitch - 8, 36)
                placed.append((button, area))
        return placed

    def _dispatch(self, event: Any) -> None:
        key = pygame.key.name(event.key) if event.type == pygame.KEYDOWN else None
        if event.type == pygame.QUIT or key in ("q", "escape"):
            self.open = False
        elif event.type == pygame.WINDOWEXPOSED:
            self._drawn = None
        for button, area in self._placed():
            if key == button.key or (is_click(event) and area.collidepoint(event.pos)):
                self.press(button)
                return
        self.handle(event)


def is_click(event: Any) -> bool:
    """Return whether an event is the left button going down."""
    return bool(event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT)


def draw_heading(canvas: Canvas, title: str, detail: str) -> None:
    """Write two lines at the top of the panel."""
    canvas.text(title, (PANEL, 32), size=22, anchor="midleft", style="Sans-Bold")
    canvas.text(detail[:32], (PANEL, 60), size=12, colour=MUTED, anchor="midleft")


def draw_moves(canvas: Canvas, board: Board, marks: Mapping[int, str], rows: int = 13) -> None:
    """List a board's last moves, with the marks of their plies."""
    canvas.box(PANEL, 80, PANEL_WIDTH, 346, WHITE, radius=8)
    texts = ["…"] * (board.root().turn == "white") + [
        f"{Move((move.path[0], move.path[-1]), move.captured)}{marks.get(ply, '').strip('()')[:2]}"
        for ply, move in enumerate(board.move_stack, 1)
    ]
    for place, first in enumerate(range(0, len(texts), 2)[-rows:]):
        y = 103 + 25 * place
        canvas.text(f"{first // 2 + 1}.", (PANEL + 38, y), colour=MUTED, anchor="midright")
        for column, text in enumerate(texts[first : first + 2]):
            at = PANEL + 52 + 70 * column, y
            canvas.text(text, at, size=14, anchor="midleft", style="SansMono")
