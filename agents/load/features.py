"""Turns observations into the inputs of the learning experts.

Load is modelled on a scale that is logarithmic for a grid and linear near zero, as its change from
the latest day, in units of the naive forecast's usual error. So one set of settings suits a country
and a household.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.envs.load.layout import CENTURY, DAYS, SMOOTHING, WEEKS, Layout, level_of

#: The share of the level below which the scale is linear.
_KNEE = 0.5
#: A lone reading this many usual errors from its neighbours is replaced.
_SPIKE = 6.0
#: Where heating and cooling set in: 3, 10 and 15 °C, and 15, 20 and 25 °C.
_HEATING, _COOLING = (-1.2, -0.5, 0.0), (0.0, 0.5, 1.0)
#: The last inputs tell the steps ahead apart, for models that serve them all.
POSITION_INPUTS = 9
_VALUES_AT_ONCE = 3000


class Batch:
    """Several days' observations. Their inputs are built only if an expert asks for them."""

    def __init__(self, observations: Array, layout: Layout) -> None:
        self.part = part = layout.split(observations)
        self.spread = np.clip(part["scale"] / np.maximum(part["year_level"], 1e-9), 1e-3, 1.0)
        lags = np.arcsinh(np.array([part[name] for name in DAYS + WEEKS[1:]]) / _KNEE) / self.spread
        self.lags = _without_spikes(lags, np.median(lags, axis=0))
        self._layout = layout

    @functools.cached_property
    def inputs(self) -> Array:
        """The inputs by day, step ahead and input."""
        return _inputs(self.part, self.lags, self.spread, self._layout)


class Day(NamedTuple):
    """One issue, as the experts see it. Loads are relative to `level`."""

    observation: Array
    part: dict[str, Array]
    #: The first step ahead, counted from 1970.
    origin: int
    level: float
    spread: float
    base: Array
    #: The days whose inputs are built together, and this day's row among them.
    batch: Batch
    row: int

    @property
    def inputs(self) -> Array:
        """A row of inputs for each step ahead."""
        return np.asarray(self.batch.inputs[self.row])

    def change(self, load: Array) -> Array:
        """Return loads, with steps ahead on the last axis, on the scale that experts model."""
        return np.asarray(np.arcsinh(load / _KNEE) / self.spread - self.base)

    def load(self, change: Array) -> Array:
        """Undo `change`."""
        return np.asarray(_KNEE * np.sinh(np.clip((change + self.base) * self.spread, -15, 15)))


def days_of(observations: Array, layout: Layout) -> Iterator[Day]:
    """Yield a `Day` for each row of observations. Each depends on its own row alone."""
    size = max(1, _VALUES_AT_ONCE // layout.horizon)
    for start in range(0, len(observations), size):
        rows = observations[start : start + size]
        batch = Batch(rows, layout)
        part, spread, base = batch.part, batch.spread[:, 0], batch.lags[0]
        origins = np.rint(part["clock"][:, 0] * CENTURY) * layout.per_day // 86_400
        for row, level in enumerate(level_of(part)[:, 0]):
            own = {name: values[row] for name, values in part.items()}
            yield Day(rows[row], own, int(origins[row]), level, spread[row], base[row], batch, row)


def input_count(layout: Layout) -> int:
    """Return the number of inputs for each step ahead."""
    return int(Batch(np.ones((1, sum(layout.sizes.values()))), layout).inputs.shape[2])


def _without_spikes(values: Array, usual: Array) -> Array:
    if values.shape[-1] < 3:
        return values
    away = values - usual
    left = np.concatenate([away[..., 2:3], away[..., :-1]], axis=-1)
    right = np.concatenate([away[..., 1:], away[..., -3:-2]], axis=-1)
    middle = np.clip(away, np.minimum(left, right), np.maximum(left, right))
    return np.where(np.abs(away - middle) > _SPIKE, usual + middle, values)


def _mean(values: Array) -> Array:
    return np.asarray(values.mean(axis=-1, keepdims=True))


def _inputs(part: dict[str, Array], lags: Array, spread: Array, layout: Layout) -> Array:
    def scaled(load: Array | float) -> Array:
        return np.asarray(np.arcsinh(np.divide(load, _KNEE)) / spread)

    base, moves = lags[0], lags[1:] - lags[0]
    last_week, two_weeks = moves[5], moves[7]
    usual = scaled(part["recent_usual"])
    recent = _without_spikes(scaled(part["recent"]), usual)

    per_day, hour = layout.per_day, max(layout.per_day // 24, 1)

    def hours_ago(values: Array, hours: int) -> Array:
        end = max(values.shape[1] - hours * hour, 1)
        return _mean(values[:, max(end - hour, 0) : end])

    unusual = (recent - usual)[:, -per_day:]
    profile = [
        _mean(block) - _mean(unusual) for block in np.array_split(unusual, min(12, per_day), 1)
    ]
    now, day_ago = hours_ago(recent, 0), per_day // hour
    latest = now - hours_ago(recent, day_ago)
    on_the_week = now - hours_ago(scaled(part["recent_last_week"]), 0)
    day_mean = _mean(recent[:, -per_day:])
    above_week = _mean(base) - scaled(1.0)
    momentum = [
        *(latest, now - hours_ago(recent, 1), now - hours_ago(recent, 2), now - base, on_the_week),
        *(_mean(moves[0]), _mean(last_week), above_week, moves[0], last_week),
    ]
    around = np.pad(base, ((0, 0), (hour, hour)), mode="edge")
    season = 2 * np.pi * part["season"]
    columns = [
        *momentum,
        *(moves[k] for k in (1, 2, 3, 4, 6, 7, 8, 9)),
        *profile,
        hours_ago(recent, 1) - hours_ago(recent, day_ago + 1),
        recent[:, -1:] - now,
        day_mean - base,
        _mean(moves[6]),
        around[:, : -2 * hour] - base,
        around[:, 2 * hour :] - base,
        0.3 * (base - scaled(part["year_level"])),
        # Load returns to normal at different rates in different seasons, and from above and below.
        *(0.5 * np.cos(k * (season - 0.3)) * value for k in (1, 2) for value in momentum),
        *(0.5 * np.abs(value) for value in (latest, above_week, _mean(moves[0]))),
        *_calendar(part, lags, spread),
        part["holiday_week_1"] * (two_weeks - last_week),
        *(_weather(part) if layout.temperature else ()),
        *(3 * f(2 * np.pi * k * part["hour"]) for k in (1, 2, 3, 4) for f in (np.sin, np.cos)),
        4 * np.exp(-np.arange(layout.horizon) / (4 * hour)),
    ]
    inputs = np.stack(np.broadcast_arrays(*columns), axis=-1)
    return np.asarray(inputs.clip(-20, 20, out=inputs))


def _calendar(part: dict[str, Array], lags: Array, spread: Array) -> list[Array]:
    weekday = np.rint(7 * part["weekday"]).astype(int).clip(0, 6)
    on = [1.0 * (weekday == k) for k in range(7)]
    monday, friday, working = on[0], on[4], 1.0 * (weekday < 5)
    season, date = 2 * np.pi * part["season"], np.rint(365 * part["season"])
    holiday, after_holiday = part["holiday"], part["holiday_day_1"]
    last_week = lags[6] - lags[0]
    last_sunday = np.take_along_axis(lags, weekday[None], axis=0)[0] - lags[0]
    bridge = part["holiday_after"] * monday + part["holiday_before"] * friday
    special = [holiday * working, holiday * (1 - working), holiday * monday, bridge]
    special += [after_holiday, after_holiday * (1 - monday - on[6]), part["holiday_after"]]
    special += [part["holiday_week_1"] * working]
    year_end = [date == day for day in (357, 358, 359, 364, 0, 1)]
    year_end += [((date > 358) | (date < 2)) * working]
    return [
        np.ones(1),
        *(3 * flag for flag in on + special),
        *(2.0 * flag for flag in year_end),
        *(f(k * season) for k in (1, 2, 3) for f in (np.sin, np.cos)),
        *(
            on[k] * factor
            for k in (0, 5, 6)
            for factor in (np.sin(season), np.cos(season), last_week / 2)
        ),
        monday * (lags[2] - lags[0]) / 2,
        holiday * last_sunday,
        after_holiday * last_week,
        *(part[name] / spread * w for name in ("year_change", "date_change") for w in (1, holiday)),
    ]


def _weather(part: dict[str, Array]) -> list[Array]:
    def degrees(name: str) -> Array:
        heating = [np.maximum(knot - part[name], 0) for knot in _HEATING]
        return np.array(heating + [np.maximum(part[name] - knot, 0) for knot in _COOLING])

    then = {hours: degrees(f"then_{hours}") for hours in SMOOTHING}
    before = {hours: degrees(f"t_day_1_{hours}") for hours in SMOOTHING}
    warming, season = part["then_4"] - part["t_day_1_4"], 2 * np.pi * part["season"]
    factors = np.sin(season), np.cos(season), part["weekday"] < 0.7, part["then_24"]
    groups = [
        *(3 * (then[hours] - before[hours]) for hours in SMOOTHING),
        *(2 * (degrees(f"t_week_1_{hours}") - before[hours]) for hours in (4, 24)),
        *(then[0], then[24], 2 * (degrees("now_4") - before[4]), 3 * _mean(then[0] - before[0])),
    ]
    return [*(column for group in groups for column in group), *(2 * warming * f for f in factors)]
