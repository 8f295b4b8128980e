"""Draws the board and its pieces."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from rlsuite.core.arrays import Array
from rlsuite.core.drawing import INK, Canvas, Colour, Point
from rlsuite.envs.checkers.board import Board

_LIGHT, _DARK, _MARKED = (238, 232, 213), (106, 146, 120), (178, 186, 104)
_NUMBER, _SHADOW, _GOLD = (222, 234, 224), (62, 92, 74), (236, 176, 44)
#: The face, the groove and the side of each colour's pieces.
_PIECES: dict[str, tuple[Colour, Colour, Colour]] = {
    "b": ((52, 60, 78), (88, 98, 120), (24, 29, 40)),
    "w": ((252, 250, 243), (208, 201, 184), (184, 175, 155)),
}
_CROWN = ((-1, 0.62), (-1.15, -0.5), (-0.5, 0.02), (0, -0.8), (0.5, 0.02), (1.15, -0.5), (1, 0.62))


class Layout(NamedTuple):
    """Where a board lies in a picture."""

    left: float
    top: float
    cell: float
    white_below: bool

    def centre(self, square: int) -> Point:
        """Return the middle of a square."""
        row, place = divmod(square - 1 if self.white_below else 32 - square, 4)
        column = 2 * place + 1 - row % 2
        return self.left + (column + 0.5) * self.cell, self.top + (row + 0.5) * self.cell

    def square_at(self, point: Point) -> int | None:
        """Return the playing square under a point, if there is one."""
        for square in range(1, 33):
            if all(
                abs(a - b) <= self.cell / 2 for a, b in zip(point, self.centre(square), strict=True)
            ):
                return square
        return None


def draw_board(
    canvas: Canvas, layout: Layout, pieces: Mapping[int, str], marked: Collection[int] = ()
) -> None:
    """Draw numbered squares and the pieces on them."""
    left, top, cell, _ = layout
    rim = cell / 9
    canvas.box(left - rim, top - rim, 8 * cell + 2 * rim, 8 * cell + 2 * rim, INK, radius=rim)
    canvas.box(left, top, 8 * cell, 8 * cell, _LIGHT)
    for square in range(1, 33):
        x, y = (middle - cell / 2 for middle in layout.centre(square))
        ground, ink = (_MARKED, _SHADOW) if square in marked else (_DARK, _NUMBER)
        canvas.box(x, y, cell, cell, ground)
        corner = x + cell * 0.03, y + cell * 0.01
        canvas.text(str(square), corner, size=max(cell * 0.16, 8.5), colour=ink, anchor="topleft")
    for square, piece in pieces.items():
        draw_piece(canvas, layout.centre(square), cell, piece)


def draw_piece(canvas: Canvas, at: Point, cell: float, piece: str, lift: float = 0) -> None:
    """Draw a piece, raised by `lift` cells above its shadow."""
    face, groove, side = _PIECES[piece.lower()]
    x, y, radius = at[0], at[1], cell * 0.355
    canvas.circle((x + cell * 0.015, y + cell * 0.065), radius, _SHADOW)
    y, radius = y - lift * cell, radius * (1 + lift / 3)
    canvas.circle((x, y + cell * 0.04), radius, side)
    y -= cell * 0.02
    canvas.circle((x, y), radius, face)
    canvas.circle((x, y), radius * 0.76, groove, width=cell / 50)
    if piece.isupper():
        size = radius * 0.46
        canvas.polygon([(x + dx * size, y + dy * size) for dx, dy in _CROWN], _GOLD)
    else:
        canvas.circle((x, y), radius * 0.46, groove, width=cell / 50)


def picture(board: Board, marked: Collection[int] = (), *, white_below: bool = False) -> Array:
    """Return a picture of a board."""
    canvas = Canvas(400, 400)
    draw_board(canvas, Layout(16, 16, 46, white_below), board.pieces(), marked)
    return canvas.pixels()
