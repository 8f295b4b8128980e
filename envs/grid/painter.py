"""Pictures of grids."""

import math
from typing import Any

import numpy as np

from rlsuite.core import drawing
from rlsuite.core.arrays import Array
from rlsuite.core.drawing import GREEN, INK, MUTED, PURPLE, RED, TILE, WHITE, Canvas, Point
from rlsuite.core.mdp import FiniteMDP
from rlsuite.envs.finite.painter import Painter
from rlsuite.envs.grid.maps import CLIFF, GOAL, PIT, START, TELEPORTS, WALL
from rlsuite.envs.grid.rules import MOVES, Rules

_MARGIN, _FOOTER, _WIND_STRIP = 14, 20, 22
_SMALLEST_TILE, _SMALLEST_WITH_NUMBERS = 12, 40
_FIXED_COLOURS = {WALL: INK, GOAL: GREEN, PIT: RED, CLIFF: RED}
_DIRECTIONS = list(MOVES.values())


class GridPainter(Painter):
    """Draws a grid as tiles, or as one pixel block a cell if it is large."""

    def __init__(self, cells: Array, rules: Rules, mdp: FiniteMDP) -> None:
        super().__init__(mdp)
        self._cells, self._rules = cells, rules
        rows, columns = cells.shape
        tile = min(96.0, 720 / columns, 560 / rows)
        self._tile = float(int(tile)) if tile >= 1 else tile
        self._width = max(360, math.ceil(columns * self._tile) + 2 * _MARGIN)
        self._left = (self._width - columns * self._tile) // 2
        self._bottom = _MARGIN + rows * self._tile
        self._marks_starts = np.count_nonzero(mdp.start) < max(mdp.n_live, 2)
        self.token_radius = max(4.0, 0.22 * self._tile)

    def centre(self, state: int) -> Point:
        """Return the middle of a state's cell."""
        row, column = divmod(state, self._cells.shape[1])
        return self._left + (column + 0.5) * self._tile, _MARGIN + (row + 0.5) * self._tile

    def background(self, values: Array | None, policy: Array | None) -> Array:
        """Return the grid without the agent."""
        flat, tile = self._cells.ravel(), self._tile
        windy = any(self._rules.wind) and tile >= _SMALLEST_TILE
        height = math.ceil(self._bottom) + _MARGIN + _FOOTER + _WIND_STRIP * windy
        canvas = Canvas(self._width, height)
        colours = np.tile(np.array(TILE, np.uint8), (flat.size, 1))
        if values is not None:
            shares, low, high = drawing.shares_of(values, ~self.mdp.terminal)
            colours = drawing.heat(shares)
            canvas.colour_bar("value", low, high, (self._width / 2, height - 17))
        for symbol, colour in _FIXED_COLOURS.items():
            colours[flat == symbol] = colour
        if tile < _SMALLEST_TILE:
            rows, columns = self._cells.shape
            image = colours.reshape(rows, columns, 3)
            canvas.paste(image, self._left, _MARGIN, max(1, columns * tile), max(1, rows * tile))
            for goal in np.flatnonzero(flat == GOAL)[:100]:
                canvas.circle(self.centre(goal), max(4, tile / 2), GREEN)
            return canvas.pixels()
        for state, symbol in enumerate(flat):
            x, y = self.centre(state)
            side = tile - max(1, tile // 24)
            canvas.box(x - side / 2, y - side / 2, side, side, colours[state], radius=tile / 9)
            self._mark(canvas, symbol, x, y)
            if not self.mdp.terminal[state]:
                jumps = chr(symbol) in TELEPORTS
                action = -1 if policy is None or jumps else int(policy[state])
                self._annotate(canvas, None if values is None else values[state], action, x, y)
        if windy:
            for column, strength in enumerate(self._rules.wind):
                label = f"{'↑' if strength > 0 else '↓'}{abs(strength)}" if strength else ""
                canvas.text(label, (self.centre(column)[0], self._bottom + 13), colour=MUTED)
        return canvas.pixels()

    def adorn(self, pixels: Array, agent: Any, state: int) -> Array:
        """Add a disc on each cell, as large as the agent's belief that it stands there."""
        belief = getattr(agent, "belief", None)
        if not isinstance(belief, np.ndarray) or belief.shape != (self._cells.size,):
            return pixels
        canvas = self.canvas_of(pixels)
        for cell in np.flatnonzero(belief > 1e-3).tolist():
            canvas.circle(self.centre(cell), 0.46 * self._tile * belief[cell] ** 0.5, drawing.SKY)
        return canvas.pixels()

    def _mark(self, canvas: Canvas, symbol: int, x: float, y: float) -> None:
        tile, letter = self._tile, chr(symbol)
        if symbol == GOAL:
            turns = np.arange(10) * np.pi / 5
            reach = tile * np.resize([0.33, 0.14], 10)
            points = x + reach * np.sin(turns), y + 0.02 * tile - reach * np.cos(turns)
            canvas.polygon(list(zip(*points, strict=True)), WHITE)
        elif symbol == PIT:
            canvas.circle((x, y), 0.3 * tile, (150, 62, 0))
            canvas.circle((x, y), 0.22 * tile, INK)
        elif symbol == CLIFF:
            peaks = [(-0.32, 0.2), (-0.12, -0.22), (0.04, 0.06), (0.15, -0.1), (0.32, 0.2)]
            canvas.polygon([(x + dx * tile, y + dy * tile) for dx, dy in peaks], (150, 62, 0))
        elif letter in TELEPORTS:
            canvas.circle((x, y - 0.05 * tile), 0.25 * tile, PURPLE)
            at = x, y - 0.05 * tile
            canvas.text(letter, at, size=0.28 * tile, colour=WHITE, style="Sans-Bold")
        elif (symbol == START and self._marks_starts) or letter.upper() in TELEPORTS:
            corner = x - 0.31 * tile, y - 0.31 * tile
            canvas.circle(corner, 0.13 * tile, WHITE if symbol == START else PURPLE)
            colour = INK if symbol == START else WHITE
            canvas.text(letter, corner, size=0.17 * tile, colour=colour, style="Sans-Bold")

    def _annotate(
        self, canvas: Canvas, value: float | None, action: int, x: float, y: float
    ) -> None:
        tile = self._tile
        if value is not None and tile >= _SMALLEST_WITH_NUMBERS:
            canvas.text(drawing.short(value), (x, y + 0.33 * tile), size=max(9.5, 0.16 * tile))
            y -= 0.06 * tile
        if 0 <= action < self._rules.moves:
            down, right = _DIRECTIONS[action]
            reach = 0.2 * tile / math.hypot(down, right)
            dx, dy = right * reach, down * reach
            canvas.arrow((x - dx, y - dy), (x + dx, y + dy), INK, width=max(1.0, 0.055 * tile))
