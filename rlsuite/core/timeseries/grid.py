"""Puts readings on a regular grid of time steps, keeping their energy."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlsuite.core.arrays import Array
from rlsuite.core.timeseries.stamps import DAY, HOUR

MAX_STEPS = 20_000_000
_ROUND_STEPS = np.array(
    [1, 2, 5, 10, 15, 20, 30]
    + [60 * minutes for minutes in (1, 2, 3, 5, 6, 10, 12, 15, 20, 30)]
    + [HOUR * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24)]
)
#: How many readings in a row make a change of step, and not a gap.
_RUN = 12


class Intervals(NamedTuple):
    """Readings that each cover a span of UTC seconds. They are in order and do not overlap."""

    start: Array
    end: Array
    value: Array


def parse_step(step: Any) -> int:
    """Return a step such as "15min" or "1h" in seconds."""
    seconds = duration("step", step)
    if DAY % seconds:
        raise ValueError(f"step must divide a day, as 15min and 1h do; got {step!r}.")
    return seconds


def duration(name: str, text: Any) -> int:
    """Return a length of time such as "36h" in seconds."""
    spelled = text.strip().lower().replace("d", "D") if isinstance(text, str) else text
    if isinstance(spelled, str):
        spelled = ("1" if spelled[:1].isalpha() else "") + spelled.replace("Day", "day")
    try:
        seconds = pd.Timedelta(spelled).total_seconds()
    except (TypeError, ValueError):
        seconds = 0.0
    if not seconds >= 1 or seconds % 1:
        raise ValueError(f"{name} must be a length of time such as 15min or 24h; got {text!r}.")
    return int(seconds)


def spell(seconds: int) -> str:
    """Return a step as people write it."""
    size, unit = next(
        pair for pair in ((HOUR, "h"), (60, "min"), (1, "s")) if seconds % pair[0] == 0
    )
    return f"{seconds // size} {unit}"


def _rounded(seconds: Array) -> Array:
    middles = np.sqrt(_ROUND_STEPS[1:] * _ROUND_STEPS[:-1])
    return np.asarray(_ROUND_STEPS[np.searchsorted(middles, seconds)])


def snapped(times: Array) -> Array:
    """Move sorted stamps that jitter around a round step, such as 12:59:58, onto it."""
    step = min(int(_rounded(np.median(np.diff(times)))), HOUR)
    nearest = (times + step // 2) // step * step
    close = np.abs(times - nearest) <= step / 14
    moved = np.where(close, nearest, times)
    return moved if close.mean() > 0.9 and (np.diff(moved) > 0).all() else times


def lengths(times: Array) -> Array:
    """Return how long the reading that starts at each time lasts: to the next, unless rows lack."""
    apart = np.diff(times)
    usual = np.full(len(apart), apart.min())
    if (odd := np.flatnonzero(apart > apart.min())).size:
        padded = np.pad(apart, _RUN - 1, mode="reflect")
        windows = np.lib.stride_tricks.sliding_window_view(padded, _RUN)
        sides = [np.sort(windows[odd + shift], axis=1)[:, _RUN // 4] for shift in (0, _RUN - 1)]
        usual[odd] = np.maximum(*sides)
        # A logger without a fixed step holds each reading until the next.
        if np.isin(apart, _ROUND_STEPS).mean() < 0.5:
            usual[odd] = np.maximum(usual[odd], 4 * np.median(apart))
    lasting = np.where(apart < 1.5 * usual, apart, usual)
    return np.append(lasting, lasting[-1])


def natural_step(spans: Array) -> int:
    """Return the coarsest step that a good part of the readings have, going by the time covered."""
    if np.median(spans) > 1.5 * DAY:
        raise ValueError("The readings are more than a day apart. They must be daily or finer.")
    steps, which = np.unique(_rounded(spans), return_inverse=True)
    covered = np.bincount(which, spans)
    return int(steps[covered >= min(0.25 * covered.sum(), covered.max())].max())


def edges_for(first: int, last: int, step: int, phase: int) -> Array:
    """Return the edges of the steps that cover a span."""
    start = first - (first - phase) % step
    count = -((start - last) // step)
    if count > MAX_STEPS:
        raise ValueError(
            f"The stamps span {(last - first) / DAY:,.0f} days, which is over the limit of "
            f"{MAX_STEPS:,} steps of {spell(step)}. Look for a mistyped year, or set a longer step."
        )
    return start + step * np.arange(count + 1)


def onto_grid(
    readings: Intervals, edges: Array, *, energy: bool, longest: float
) -> tuple[Array, Array]:
    """Return each step's mean or energy, and whether it was measured and not just estimated.

    A reading that lasts over `longest` seconds gives only an estimate, unless it is no energy.
    """
    start, end, value = (part[~np.isnan(readings.value)] for part in readings)
    cuts = np.sort(np.concatenate([edges, start, end]), kind="stable")
    cuts = cuts[np.diff(cuts, prepend=cuts[0] - 1) > 0]
    left, width = cuts[:-1], np.diff(cuts)
    row = np.searchsorted(start, left, side="right") - 1
    inside = (row >= 0) & (left < np.append(end, 0)[row]) & (left >= edges[0]) & (left < edges[-1])
    row, left, width = row[inside], left[inside], width[inside]
    step, count = edges[1] - edges[0], len(edges) - 1
    cell, span = (left - edges[0]) // step, (end - start)[row]
    covered = np.bincount(cell, width, count)
    shares = width / (span if energy else covered[cell])
    estimate = np.where(covered > 0, np.bincount(cell, value[row] * shares, count), np.nan)
    sharp = np.bincount(cell, width * ((span <= longest) | (energy & (value[row] == 0))), count)
    return estimate, sharp >= step * (0.97 if energy else 0.9)
