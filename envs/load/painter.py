"""Draws the last days' load, the latest forecast, and what came of it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from rlsuite.core import drawing
from rlsuite.core.arrays import Array
from rlsuite.core.timeseries.series import runs

if TYPE_CHECKING:
    from rlsuite.envs.load.env import LoadForecastEnv

_WIDTH, _HEIGHT = 640, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 624, 62, 308
_BAND = (190, 222, 243)


def paint(env: "LoadForecastEnv") -> Array:
    """Return the picture of an env's latest forecast."""
    (row, forecast), line = env.latest(), env.line
    origin, naive = int(env.issues.origin[row]), env.issues.naive[row]
    history = max(line.per_day * (3 if len(naive) > 1 else 1), 6)
    steps = np.arange(origin - history, origin + len(naive))
    xs = np.linspace(_LEFT, _RIGHT, len(steps))
    load = line.values[steps]
    if forecast is None:
        load[history:] = np.nan
    # The axis follows the past month, so that it holds still as the days roll by.
    month = pd.Series(line.filled[max(origin - 28 * line.per_day, 0) : origin])
    shown = np.concatenate([month.quantile([0.005, 0.995]), load, naive])
    if forecast is not None:
        shown = np.append(shown, forecast)
    low, high = np.nanmin(shown), np.nanmax(shown)
    ticks = np.array(MaxNLocator(6).tick_values(low, high if high > low else low + 1))

    def points(values: Array, at: Array) -> list[tuple[float, float]]:
        ys = np.interp(values, ticks[[0, -1]], [_BOTTOM, _TOP])
        return list(zip(at.tolist(), ys.tolist(), strict=True))

    def curve(values: Array, at: Array, colour: drawing.Colour, width: float) -> None:
        for start, length in zip(*runs(~np.isnan(values)), strict=True):
            joined = points(values[start : start + length], at[start : start + length])
            if length > 1:
                canvas.line(joined, colour, width=width)
            else:
                canvas.circle(joined[0], width + 1.5, colour)

    canvas, ahead = drawing.Canvas(_WIDTH, _HEIGHT), xs[history:]
    edge = (xs[history - 1] + ahead[0]) / 2
    canvas.box(edge, _TOP, _RIGHT + 8 - edge, _BOTTOM - _TOP, drawing.WHITE)
    for tick, (_, y) in zip(ticks, points(ticks, ticks), strict=True):
        canvas.line([(_LEFT, y), (_RIGHT + 8, y)], drawing.TILE)
        canvas.text(
            f"{tick:,.6g}", (_LEFT - 6, y), size=11, colour=drawing.MUTED, anchor="midright"
        )
    days = env.local_times(steps).strftime("%a %d")
    changes = np.flatnonzero(days[1:] != days[:-1]) + 1
    for day in np.split(np.arange(len(steps)), changes):
        if xs[day[-1]] - xs[day[0]] > 45:
            canvas.text(days[day[0]], (xs[day].mean(), _BOTTOM + 14), size=11, colour=drawing.MUTED)
    for change in changes:
        canvas.line([(xs[change], _BOTTOM), (xs[change], _BOTTOM + 5)], drawing.MUTED)
    keys = {"load": drawing.INK, "naive": drawing.ORANGE, "forecast": drawing.BLUE}
    if forecast is not None and forecast.shape[1] > 1 and len(naive) > 1:
        canvas.polygon(points(forecast[:, 0], ahead) + points(forecast[:, -1], ahead)[::-1], _BAND)
        keys[f"{env.levels[0]:.0%} to {env.levels[-1]:.0%}"] = _BAND
    canvas.line([(edge, _TOP), (edge, _BOTTOM)], drawing.MUTED)
    curve(naive, ahead, drawing.ORANGE, 1)
    curve(load, xs, drawing.INK, 1.5)
    if forecast is not None:
        curve(forecast[:, env.dynamics.params.middle], ahead, drawing.BLUE, 2)
    canvas.text(env.text().strip()[:70], (_LEFT, 20), size=14, anchor="midleft", style="Sans-Bold")
    for number, (label, colour) in enumerate(keys.items()):
        x = _LEFT + 92 * number
        canvas.box(x, 42, 18, 5, colour, radius=2)
        canvas.text(label, (x + 24, 44), size=12, colour=drawing.MUTED, anchor="midleft")
    return canvas.pixels()
