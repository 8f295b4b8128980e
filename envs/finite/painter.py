"""Pictures of finite MDPs."""

import cmath
import math
from typing import Any

import numpy as np

from rlsuite.core import drawing
from rlsuite.core.arrays import Array
from rlsuite.core.drawing import INK, MUTED, TILE, Canvas, Point
from rlsuite.core.mdp import FiniteMDP

_MOST_ON_A_RING = 24
_SIDE = 480


class Painter:
    """Draws a token on a background, which is drawn again only when the agent has changed."""

    token_radius = 8.0

    def __init__(self, mdp: FiniteMDP) -> None:
        self.mdp = mdp
        self._drawn: tuple[Any, Array] | None = None

    def background(self, values: Array | None, policy: Array | None) -> Array:
        """Return the picture without the token. An action of -1 is not drawn."""
        raise NotImplementedError

    def centre(self, state: int) -> Point:
        """Return where the token stands in a state."""
        raise NotImplementedError

    def adorn(self, pixels: Array, agent: Any, state: int) -> Array:
        """Return the background with whatever changes at each step, besides the token."""
        return pixels

    @staticmethod
    def canvas_of(pixels: Array) -> Canvas:
        """Return a canvas to draw on top of a picture."""
        canvas = Canvas(pixels.shape[1], pixels.shape[0])
        canvas.paste(pixels, 0, 0, *canvas.size)
        return canvas

    def picture(self, agent: Any, state: int | None) -> Array:
        """Return the picture of what `agent` has learned, with the token on `state`."""
        tables = drawing.learned(agent, self.mdp.action_mask)
        key = [None if table is None else table.tobytes() for table in tables]
        if self._drawn is None or self._drawn[0] != key:
            self._drawn = key, self.background(*tables)
        pixels = self._drawn[1].copy()
        if state is not None:
            pixels = self.adorn(pixels, agent, state)
            drawing.stamp_token(pixels, self.centre(state), self.token_radius)
        return pixels


class GraphPainter(Painter):
    """Draws a small MDP as a ring of states with arrows, and a large one as a mosaic."""

    def __init__(self, mdp: FiniteMDP) -> None:
        super().__init__(mdp)
        self._on_ring = mdp.n_states <= _MOST_ON_A_RING
        self._radius = min(42.0, 480 / mdp.n_states)
        self._columns = math.ceil(math.sqrt(mdp.n_states))

    def centre(self, state: int) -> Point:
        """Return where the token stands in a state."""
        if self._on_ring:
            point = self._node(state) + self._radius * cmath.rect(1, -math.pi / 4)
            return point.real, point.imag
        row, column = divmod(state, self._columns)
        tile = (_SIDE - 32) / self._columns
        return 16 + (column + 0.5) * tile, 16 + (row + 0.5) * tile

    def background(self, values: Array | None, policy: Array | None) -> Array:
        """Return the states, coloured by value, with arrows for the policy's outcomes."""
        mdp, canvas = self.mdp, Canvas(_SIDE, _SIDE + 20)
        colours = np.tile(np.array(TILE, np.uint8), (self._columns**2, 1))
        if values is not None:
            shares, low, high = drawing.shares_of(values, ~mdp.terminal)
            colours[: mdp.n_states] = drawing.heat(shares)
            canvas.colour_bar("value", low, high, (_SIDE / 2, _SIDE + 3))
        colours[: mdp.n_states][mdp.terminal], colours[mdp.n_states :] = (
            (200, 204, 212),
            drawing.PAPER,
        )
        if not self._on_ring:
            canvas.paste(colours.reshape(self._columns, -1, 3), 16, 16, _SIDE - 32, _SIDE - 32)
            return canvas.pixels()
        for state in range(mdp.n_states):
            action = -1 if policy is None or mdp.terminal[state] else int(policy[state])
            self._edges(canvas, state, action)
            node, size = self._node(state), max(8, self._radius / 3)
            canvas.circle((node.real, node.imag), self._radius, colours[state])
            lines = [str(mdp.states[state])[:10]]
            if values is not None:
                lines.append(drawing.short(values[state]))
            if action >= 0:
                lines.append(f"› {mdp.actions[action]}"[:11])
            for i, line in enumerate(lines):
                y = node.imag + (i - (len(lines) - 1) / 2) * 1.2 * size
                style = "Sans" if i else "Sans-Bold"
                canvas.text(line, (node.real, y), size=size * (0.85 if i else 1), style=style)
        return canvas.pixels()

    def _node(self, state: int) -> complex:
        angle = math.pi + 2 * math.pi * state / self.mdp.n_states
        return complex(_SIDE, _SIDE) / 2 + cmath.rect(_SIDE / 2 - 16 - self._radius, angle)

    def _edges(self, canvas: Canvas, state: int, chosen: int) -> None:
        targets: dict[int, bool] = {}
        for action in range(self.mdp.n_actions):
            for _, target, _, _ in self.mdp.outcomes(state, action):
                targets[target] = targets.get(target, False) or action == chosen
        for target, on_policy in targets.items():
            if target != state:
                start, end = self._node(state), self._node(target)
                along = (end - start) / abs(end - start)
                tail = start + along * (self._radius + 3 + 6j)
                tip = end - along * (self._radius + 3 - 6j)
                colour, width = (INK, 2.6) if on_policy else (MUTED, 1.2)
                canvas.arrow((tail.real, tail.imag), (tip.real, tip.imag), colour, width=width)
