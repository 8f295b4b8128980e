"""Pictures of the racetrack."""

from typing import Any

import numpy as np

from rlsuite.core import drawing
from rlsuite.core.arrays import Array
from rlsuite.core.drawing import INK, ORANGE, PAPER, RED, TILE, WHITE, Canvas, Point
from rlsuite.core.mdp import FiniteMDP
from rlsuite.envs.finite.painter import Painter
from rlsuite.envs.grid.maps import GOAL, START, WALL

_MARGIN, _LONGEST_LINE = 16, 500
_VERGE = (74, 84, 102)


class RacetrackPainter(Painter):
    """Colours each cell by its value at rest, and draws the policy's racing lines."""

    def __init__(self, cells: Array, cars: Array, mdp: FiniteMDP) -> None:
        super().__init__(mdp)
        self._cells, self._cars = cells, cars
        self._tile = min(48.0, 770 / cells.shape[1], 520 / cells.shape[0])
        self._width = max(360, round(cells.shape[1] * self._tile) + 2 * _MARGIN)
        self._left = (self._width - cells.shape[1] * self._tile) / 2
        self._goals = np.argwhere(cells == GOAL)
        self.token_radius = max(4.0, 0.4 * self._tile)

    def centre(self, state: int) -> Point:
        """Return the middle of a state's cell."""
        finished = state == len(self._cars)
        return self._at(
            *(self._goals[len(self._goals) // 2] if finished else self._cars[state, :2])
        )

    def background(self, values: Array | None, policy: Array | None) -> Array:
        """Return the track without the car."""
        (rows, columns), tile = self._cells.shape, self._tile
        height = round(rows * tile) + 2 * _MARGIN + 20
        canvas = Canvas(self._width, height)
        colours = np.where((self._cells == WALL)[..., None], _VERGE, TILE).astype(np.uint8)
        if values is not None:
            resting = np.append(~self._cars[:, 2:].any(axis=1), False)
            shares, low, high = drawing.shares_of(values, resting)
            colours[tuple(self._cars[resting[:-1], :2].T)] = drawing.heat(shares[resting])
            canvas.colour_bar("value at rest", low, high, (self._width / 2, height - 17))
        canvas.paste(colours, self._left, _MARGIN, max(1, columns * tile), max(1, rows * tile))
        for row, column in np.argwhere(self._cells != WALL) if tile >= 8 else ():
            x, y = self._at(row - 0.5, column - 0.5)
            canvas.line([(x, y + tile), (x, y), (x + tile, y)], PAPER, width=0.5)
        for row, column in self._goals:
            for square in range(9):
                x, y = self._at(row - 0.5 + square // 3 / 3, column - 0.5 + square % 3 / 3)
                dark = (row + column + square) % 2 == 0
                canvas.box(x, y, tile / 3, tile / 3, INK if dark else WHITE)
        for row, column in np.argwhere(self._cells == START):
            canvas.circle(self._at(row, column), 0.36 * tile, WHITE)
            canvas.text("S", self._at(row, column), size=max(1, 0.45 * tile), style="Sans-Bold")
        if policy is not None:
            starts = np.flatnonzero(self.mdp.start)
            self._racing_line(canvas, policy, starts[len(starts) // 2])
        return canvas.pixels()

    def adorn(self, pixels: Array, agent: Any, state: int) -> Array:
        """Add an arrow for the car's velocity."""
        if state == len(self._cars) or not self._cars[state, 2:].any():
            return pixels
        canvas, car = self.canvas_of(pixels), self._cars[state]
        canvas.arrow(self.centre(state), self._at(*car[:2] + car[2:]), ORANGE, width=self._tile / 7)
        return canvas.pixels()

    def _at(self, row: float, column: float) -> Point:
        return self._left + (column + 0.5) * self._tile, _MARGIN + (row + 0.5) * self._tile

    def _racing_line(self, canvas: Canvas, policy: Array, state: int) -> None:
        """Draw where the policy drives if it never slips, up to the finish or a crash."""
        for _ in range(_LONGEST_LINE):
            if not 0 <= policy[state] < self.mdp.n_actions:
                return
            _, entered, _, finished = self.mdp.outcomes(state, policy[state])[0]
            here = self.centre(state)
            if not finished and self.mdp.start[entered] > 0:
                canvas.circle(here, self._tile / 4, RED)
                return
            there = self.centre(entered)
            if finished:
                ahead = self._cars[state, :2] + self._cars[state, 2:]
                there = self._at(*self._goals[np.abs(self._goals - ahead).sum(axis=1).argmin()])
            canvas.line([here, there], INK, width=1.6)
            canvas.circle(there, self._tile / 7, INK)
            if finished:
                return
            state = entered
