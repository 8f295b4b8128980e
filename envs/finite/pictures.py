"""Pictures that suit the named problems."""

from collections.abc import Callable

import numpy as np

from rlsuite.core import drawing
from rlsuite.core.arrays import Array
from rlsuite.core.drawing import BLUE, GREEN, INK, MUTED, ORANGE, TILE, WHITE, Canvas, Point
from rlsuite.core.mdp import FiniteMDP
from rlsuite.envs.finite.painter import GraphPainter, Painter

_WIDTH, _LEFT, _RIGHT = 640, 64, 616
_WATER, _BARK = (205, 230, 244), (120, 84, 56)


def _figure(value: float) -> str:
    whole = 100 <= abs(value) < 1e6 or (value == int(value) and abs(value) < 100)
    return f"{value:,.0f}" if whole else drawing.short(value)


class LinePainter(Painter):
    """Draws states along a line, under a chart of their values."""

    ground, height = 210, 270

    def __init__(self, mdp: FiniteMDP) -> None:
        super().__init__(mdp)
        self.pitch = (_RIGHT - _LEFT) / mdp.n_states
        self.radius = min(20.0, 0.36 * self.pitch)
        self.token_radius = max(6.0, 0.65 * self.radius)

    def centre(self, state: int) -> Point:
        """Return where the token stands in a state."""
        return _LEFT + (state + 0.5) * self.pitch, self.ground

    def background(self, values: Array | None, policy: Array | None) -> Array:
        """Return the chart and the scene."""
        canvas = Canvas(_WIDTH, self.height)
        self.chart(canvas, "value", values, 30, 150)
        self.scene(canvas, np.full(self.mdp.n_states, -1) if policy is None else policy)
        return canvas.pixels()

    def chart(self, canvas: Canvas, label: str, heights: Array | None, top: int, foot: int) -> None:
        """Draw a bar for each live state."""
        shown = np.zeros(self.mdp.n_states) if heights is None else heights
        shown = np.where(self.mdp.terminal | ~np.isfinite(shown), 0.0, shown)
        low, high = min(shown.min(), 0.0), max(shown.max(), 0.0)
        tips = foot - (np.append(shown, 0.0) - low) / ((high - low) or 1) * (foot - top)
        zero, colours = tips[-1], drawing.heat(0.35 + 0.65 * (foot - tips) / (foot - top))
        stride = 1 + self.mdp.n_states // 1200
        width = min(44.0, 0.72 * self.pitch) if self.pitch > 3 else stride * self.pitch + 0.5
        for state in np.flatnonzero(~self.mdp.terminal)[::stride]:
            x, y = self.centre(state)[0], min(tips[state], zero)
            canvas.box(x - width / 2, y, width, abs(tips[state] - zero), colours[state])
            if heights is not None and self.pitch > 40:
                canvas.text(_figure(shown[state]), (x, y - 9), size=12)
        canvas.line([(_LEFT, zero), (_RIGHT, zero)], MUTED)
        canvas.text(label, (_LEFT - 8, (top + foot) / 2 - 14), size=12, anchor="midright")
        for level, y in ((high, top), (low, foot)) if high > low else ():
            canvas.text(_figure(level), (_LEFT - 8, y), size=11, colour=MUTED, anchor="midright")

    def scene(self, canvas: Canvas, policy: Array) -> None:
        """Draw a walk: its states, and what its ends pay."""
        last = self.mdp.n_states - 1
        canvas.line([self.centre(0), self.centre(last)], MUTED, width=2)
        self.places(canvas, TILE)
        for end, inside, which in (0, 1, 0), (last, last - 1, -1):
            x, y = self.centre(end)
            side = max(2 * self.radius, 24)
            canvas.box(x - side / 2, y - side / 2, side, side, INK, radius=side / 6)
            reward = self.mdp.outcomes(inside, 0)[which][2]
            canvas.text(f"{reward:+g}" if reward else "0", (x, y), size=side / 2.4, colour=WHITE)

    def places(self, canvas: Canvas, colour: drawing.Colour | None) -> None:
        """Number some of the states, and draw each as a disc if there is room."""
        count = self.mdp.n_states
        for state in range(count) if colour and self.radius >= 4 else ():
            canvas.circle(self.centre(state), self.radius, colour)
        every = 1 if count <= 24 else 10 ** len(str(count // 12))
        for state in range(0, count, every):
            canvas.text(
                f"{state:,}", (self.centre(state)[0], self.height - 20), size=11, colour=MUTED
            )


class RiverPainter(LinePainter):
    """Draws RiverSwim: stones in a current, and which way the policy swims."""

    def scene(self, canvas: Canvas, policy: Array) -> None:
        """Draw the river."""
        canvas.box(_LEFT, self.ground - 30, _RIGHT - _LEFT, 60, _WATER, radius=14)
        for x in range(_LEFT + 40, _RIGHT - 20, 46):
            y = self.ground + (24 if x % 4 else -24)
            canvas.arrow((x + 12, y), (x - 12, y), drawing.SKY, width=1.4)
        self.places(canvas, WHITE)
        for state in np.flatnonzero(policy >= 0).tolist() if self.radius >= 4 else ():
            (across, level), reach = (
                self.centre(state),
                0.6 * self.radius * (1 if policy[state] else -1),
            )
            canvas.arrow(
                (across - reach, level), (across + reach, level), INK, width=self.radius / 7
            )
        for state, action in (0, 0), (self.mdp.n_states - 1, 1):
            prize = f"{self.mdp.outcomes(state, action)[0][2]:+,g}"
            at = self.centre(state)[0], self.ground - 41
            canvas.text(prize, at, size=12, colour=GREEN, style="Sans-Bold")


class ForestPainter(LinePainter):
    """Draws a tree of each age, orange where the policy cuts it."""

    ground, height = 262, 316

    def scene(self, canvas: Canvas, policy: Array) -> None:
        """Draw the trees."""
        count, foot = self.mdp.n_states, self.ground - 16
        for age in range(0, count, 1 + count // 100):
            x, tall = self.centre(age)[0], 24 + 58 * age / (count - 1)
            wide = min(0.36 * tall, max(2.5, 0.46 * self.pitch))
            canvas.box(x - wide / 6, foot - tall / 4, wide / 3, tall / 4, _BARK)
            for base, reach in (0.16, 1.0), (0.38, 0.8), (0.58, 0.55):
                y = foot - base * tall
                crown = [(x - reach * wide, y), (x + reach * wide, y), (x, y - 0.42 * tall)]
                canvas.polygon(crown, ORANGE if policy[age] == 1 else GREEN)
            if policy[age] >= 0 and self.pitch > 30:
                canvas.text(self.mdp.actions[policy[age]], (x, self.ground + 20), size=11)
        canvas.line([(_LEFT, foot), (_RIGHT, foot)], _BARK, width=2)
        canvas.text("age", (_LEFT - 8, self.height - 20), size=12, anchor="midright")
        self.places(canvas, None)


class GamblerPainter(LinePainter):
    """Draws the value and the stake of each capital."""

    ground, height = 312, 356

    def scene(self, canvas: Canvas, policy: Array) -> None:
        """Draw the stakes."""
        self.chart(canvas, "stake", np.maximum(policy, 0), 186, 298)
        canvas.text("capital", (_LEFT - 8, self.height - 20), size=12, anchor="midright")
        self.places(canvas, None)


class CarRentalPainter(Painter):
    """Draws the cars moved and the values, by the cars at each lot, as in figure 4.2."""

    _SIDE, _TOP, _LEFTS = 315, 34, (48, 400)
    token_radius = 6.0

    def __init__(self, mdp: FiniteMDP) -> None:
        super().__init__(mdp)
        self._size = round(mdp.n_states**0.5)

    def centre(self, state: int) -> Point:
        """Return the middle of a state's cell in the left panel."""
        (first, second), tile = divmod(state, self._size), self._SIDE / self._size
        return self._LEFTS[0] + (second + 0.5) * tile, self._TOP + self._SIDE - (first + 0.5) * tile

    def background(self, values: Array | None, policy: Array | None) -> Array:
        """Return the two panels."""
        canvas, side, top, size = Canvas(732, 400), self._SIDE, self._TOP, self._size
        moved, worth = np.zeros(size**2, int), np.tile(TILE, (size**2, 1))
        if policy is not None:
            moved = np.where(policy < 0, 0, policy - self.mdp.n_actions // 2)
        strength = 0.8 * np.abs(moved)[:, None] / max(self.mdp.n_actions // 2, 1)
        tints = (1 - strength) * TILE + strength * np.where(moved[:, None] > 0, ORANGE, drawing.SKY)
        if values is not None:
            shares, low, high = drawing.shares_of(values, ~self.mdp.terminal)
            worth = drawing.heat(shares)
            canvas.colour_bar("value", low, high, (self._LEFTS[1] + side / 2, 18))
        canvas.text("cars moved from the first lot to the second", (self._LEFTS[0] + side / 2, 18))
        for left, colours in zip(self._LEFTS, (tints, worth), strict=True):
            image = colours.astype(np.uint8).reshape(size, size, 3)[::-1]
            canvas.paste(image, left, top, side, side)
            canvas.text("cars at the second lot", (left + side / 2, top + side + 32), size=12)
            for cars in range(0, size, 5 if size > 6 else 1):
                x, y = self.centre(cars * (size + 1))
                canvas.text(
                    str(cars), (x - self._LEFTS[0] + left, top + side + 11), size=11, colour=MUTED
                )
                canvas.text(str(cars), (left - 6, y), size=11, colour=MUTED, anchor="midright")
        for line, word in enumerate(("first", "lot")):
            canvas.text(word, (4, top + 0.37 * side + 14 * line), size=12, anchor="midleft")
        for state in np.flatnonzero(moved).tolist():
            canvas.text(str(moved[state]), self.centre(state), size=min(13, 0.6 * side / size))
        return canvas.pixels()


class BiasPainter(Painter):
    """Draws the two choices of the maximisation bias example, with the policy's in bold."""

    def centre(self, state: int) -> Point:
        """Return where the token stands in a state."""
        return ((412, 82), (262, 82), (548, 82))[state]

    def background(self, values: Array | None, policy: Array | None) -> Array:
        """Return the diagram."""
        canvas, mdp, y = Canvas(600, 220), self.mdp, 110
        at_a, at_b = (-1, -1) if policy is None else policy[:2]

        def arrow(tail: Point, tip: Point, chosen: bool) -> None:
            canvas.arrow(tail, tip, BLUE if chosen else MUTED, width=3.2 if chosen else 1.3)

        count = min(int(mdp.legal[1].sum()), 12)
        for action in range(count):
            offset = action - (count - 1) / 2
            arrow((204, y + 2.5 * offset), (78, y + 12 * offset), action == at_b)
        arrow((352, y), (280, y), at_a == 0)
        arrow((428, y), (506, y), at_a == 1)
        canvas.box(36, y - 74, 36, 148, INK, radius=6)
        canvas.box(512, y - 18, 36, 36, INK, radius=6)
        noise = 0.0 if mdp.reward_noise is None else mdp.reward_noise[1, 0]
        canvas.text(f"reward {mdp.expected_rewards[1, 0]:g} ± {noise:g}", (160, 190), size=12)
        for x, label in (316, "left"), (466, "right"):
            canvas.text(label, (x, y - 18), size=12)
            canvas.text("0", (x, y + 18), size=12, colour=MUTED)
        for state, x in enumerate((390, 240)):
            canvas.circle((x, y), 32, TILE)
            canvas.text(
                str(mdp.states[state]),
                (x, y - 8 * (values is not None)),
                size=18,
                style="Sans-Bold",
            )
            if values is not None:
                canvas.text(drawing.short(values[state]), (x, y + 12), size=12)
        return canvas.pixels()


_PAINTERS: dict[str, Callable[[FiniteMDP], Painter]] = {
    "random_walk": LinePainter,
    "gambler": GamblerPainter,
    "car_rental": CarRentalPainter,
    "forest": ForestPainter,
    "maximisation_bias": BiasPainter,
    "river_swim": RiverPainter,
}


def painter_for(mdp: FiniteMDP) -> Painter:
    """Return what suits a named problem, or else a drawing of the MDP's graph."""
    return _PAINTERS.get(str(mdp.name), GraphPainter)(mdp)
