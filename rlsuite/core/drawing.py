"""The palette and the canvas that every picture is drawn with. It needs no display."""

import functools
import io
import math
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rlsuite.core.arrays import Array

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

Colour: TypeAlias = tuple[int, int, int]
Point: TypeAlias = tuple[float, float]

PAPER: Colour = (250, 249, 246)
WHITE: Colour = (255, 255, 255)
TILE: Colour = (233, 232, 227)
MUTED: Colour = (112, 120, 134)
INK: Colour = (38, 46, 62)
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE: Colour = (0, 114, 178)
ORANGE: Colour = (230, 159, 0)
GREEN: Colour = (0, 158, 115)
RED: Colour = (213, 94, 0)
PURPLE: Colour = (204, 121, 167)
SKY: Colour = (86, 180, 233)
YELLOW: Colour = (240, 228, 66)

HEAT: tuple[Colour, ...] = ((243, 245, 226), (190, 228, 205), (112, 194, 203), (58, 134, 194))


def heat(shares: Array) -> Array:
    """Return the colours of numbers from 0 (low) to 1 (high)."""
    stops = np.linspace(0, 1, len(HEAT))
    channels = [np.interp(shares, stops, channel) for channel in zip(*HEAT, strict=True)]
    return np.stack(channels, axis=-1).astype(np.uint8)


def shares_of(values: Array, among: Array) -> tuple[Array, float, float]:
    """Scale values so that those chosen by `among` span 0 to 1. Also return their range."""
    shown = values[among & np.isfinite(values)]
    low, high = (float(shown.min()), float(shown.max())) if shown.size else (0.0, 0.0)
    return np.clip(np.nan_to_num((values - low) / ((high - low) or 1.0)), 0, 1), low, high


def short(value: float) -> str:
    """Return a number in about four characters."""
    size = abs(value)
    if size >= 1e4 or 0 < size < 0.005:
        return f"{value:.0e}".replace("e-0", "e-").replace("e+0", "e")
    return f"{value + 0.0:.{0 if size >= 100 else 1 if size >= 10 else 2}f}"


def learned(agent: Any, masks: Array) -> tuple[Array | None, Array | None]:
    """Return an agent's value and action for each state of a finite MDP, as far as it has them."""

    def table(name: str, shape: tuple[int, ...]) -> Array | None:
        found = getattr(agent, name, None)
        return found if isinstance(found, np.ndarray) and found.shape == shape else None

    values, policy = table("values", masks.shape[:1]), table("policy", masks.shape[:1])
    if (q := table("q", masks.shape)) is not None:
        offered = np.where(masks, q, -np.inf)
        values = offered.max(axis=1) if values is None else values
        policy = offered.argmax(axis=1) if policy is None else policy
        # Where all actions look alike, the agent has no preference to draw.
        undecided = (masks.sum(axis=1) > 1) & ((offered == values[:, None]) | ~masks).all(axis=1)
        policy = np.where(undecided, -1, policy)
    if isinstance(agent, np.ndarray | list) and np.shape(agent) == masks.shape[:1]:
        policy = np.asarray(agent)
    return values, policy


@functools.cache
def _font(size: int, style: str) -> Any:
    # Matplotlib ships DejaVu, so pictures and plots share one typeface on every machine.
    spec: Any = find_spec("matplotlib")
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)
    return pygame.font.Font(
        Path(spec.origin).parent / f"mpl-data/fonts/ttf/DejaVu{style}.ttf", size
    )


class Canvas:
    """A picture that is drawn larger and shrunk at the end, which smooths its edges."""

    def __init__(self, width: int, height: int, *, fill: Colour = PAPER, zoom: int = 2) -> None:
        self.size, self._zoom = (width, height), zoom
        self.surface = pygame.Surface((width * zoom, height * zoom), depth=32)
        self.surface.fill(fill)

    def box(
        self, x: float, y: float, width: float, height: float, colour: Any, *, radius: float = 0
    ) -> None:
        """Fill a rectangle, with rounded corners if `radius` is given."""
        left, top, right, bottom = (round(v * self._zoom) for v in (x, y, x + width, y + height))
        area = left, top, right - left, bottom - top
        pygame.draw.rect(self.surface, colour, area, border_radius=round(radius * self._zoom))

    def circle(self, centre: Point, radius: float, colour: Any, *, width: float = 0) -> None:
        """Fill a disc, or draw a ring of `width`."""
        zoom = self._zoom
        ring = math.ceil(width * zoom)
        pygame.draw.circle(self.surface, colour, self._at([centre])[0], radius * zoom, ring)

    def polygon(self, points: Sequence[Point], colour: Any) -> None:
        """Fill a polygon."""
        pygame.draw.polygon(self.surface, colour, self._at(points))

    def line(self, points: Sequence[Point], colour: Any, *, width: float = 1) -> None:
        """Join points with straight lines."""
        thickness = max(1, round(width * self._zoom))
        pygame.draw.lines(self.surface, colour, False, self._at(points), thickness)

    def arrow(self, tail: Point, tip: Point, colour: Any, *, width: float = 2) -> None:
        """Draw an arrow whose shaft has `width`."""
        start, end = complex(*tail), complex(*tip)
        along = (end - start) / (abs(end - start) or 1) * width
        neck, side = end - 3.2 * along, along * 0.5j
        half = [(start, 1.0), (neck, 1.0), (neck, 3.6)]
        outline = [p + side * k for p, k in half] + [end] + [p - side * k for p, k in half[::-1]]
        self.polygon([(p.real, p.imag) for p in outline], colour)

    def text(
        self,
        text: str,
        at: Point,
        *,
        size: float = 13,
        colour: Any = INK,
        anchor: str = "center",
        style: str = "Sans",
    ) -> None:
        """Write text. `anchor` names a point of a `pygame.Rect`, such as "midleft".

        `style` is "Sans", "Sans-Bold" or "SansMono".
        """
        image = _font(round(size * self._zoom), style).render(text, True, colour)
        self.surface.blit(image, image.get_rect(**{anchor: self._at([at])[0]}))

    def paste(self, pixels: Array, x: float, y: float, width: float, height: float) -> None:
        """Stretch an (rows, columns, 3) array over a rectangle."""
        image = pygame.surfarray.make_surface(pixels.swapaxes(0, 1))
        corner, extent = self._at([(x, y), (width, height)])
        self.surface.blit(pygame.transform.scale(image, extent), corner)

    def colour_bar(self, label: str, low: float, high: float, centre: Point) -> None:
        """Draw the key to `heat` colours."""
        x, y = centre
        self.paste(heat(np.linspace(0, 1, 120))[None], x - 45, y - 4, 120, 8)
        self.text(f"{label}   {short(low)}", (x - 52, y), size=12, colour=MUTED, anchor="midright")
        self.text(short(high), (x + 82, y), size=12, colour=MUTED, anchor="midleft")

    def pixels(self) -> Array:
        """Return the picture as an (height, width, 3) uint8 array."""
        small = pygame.transform.smoothscale(self.surface, self.size)
        data = np.frombuffer(pygame.image.tobytes(small, "RGB"), np.uint8)
        return data.reshape(self.size[1], self.size[0], 3).copy()

    def _at(self, points: Sequence[Point]) -> list[tuple[int, int]]:
        return [(round(x * self._zoom), round(y * self._zoom)) for x, y in points]


def stamp_token(pixels: Array, centre: Point, radius: float) -> None:
    """Draw the agent's token onto a finished picture."""
    x, y = centre
    reach = radius * 1.2 + 1
    rows = slice(max(0, int(y - reach)), int(y + reach) + 1)
    columns = slice(max(0, int(x - reach)), int(x + reach) + 1)
    patch = pixels[rows, columns]
    down, across = np.indices(patch.shape[:2]) + 0.5
    discs = [(0.0, 0.0, 1.16, WHITE), (0.0, 0.0, 1.0, ORANGE)]
    discs += [(side * 0.34, -0.16, 0.15, INK) for side in (-1, 1)]
    for dx, dy, size, colour in discs:
        distance = np.hypot(
            across + columns.start - x - dx * radius, down + rows.start - y - dy * radius
        )
        cover = np.clip(size * radius - distance + 0.5, 0, 1)[..., None]
        patch[:] = patch * (1 - cover) + np.array(colour) * cover


def png(pixels: Array) -> bytes:
    """Return a picture as the content of a PNG file."""
    output = io.BytesIO()
    pygame.image.save(pygame.surfarray.make_surface(pixels.swapaxes(0, 1)), output, "png")
    return output.getvalue()


def text_picture(text: str) -> Array:
    """Return a picture of the first lines of a text."""
    canvas = Canvas(480, 240)
    for number, line in enumerate(text.splitlines()[:12]):
        canvas.text(line[:56], (16, 12 + 18 * number), anchor="topleft", style="SansMono")
    return canvas.pixels()


def captioned(pixels: Array, caption: str, hint: str = "") -> Array:
    """Return a picture with a line of text below it, and a fainter second line."""
    strip = Canvas(pixels.shape[1], 46 if hint else 26, zoom=1)
    middle = pixels.shape[1] / 2
    strip.text(caption, (middle, 11), size=min(13, 1.7 * pixels.shape[1] / max(len(caption), 1)))
    if hint:
        strip.text(
            hint, (middle, 31), size=min(11, 1.7 * pixels.shape[1] / len(hint)), colour=MUTED
        )
    return np.vstack([pixels, strip.pixels()])
