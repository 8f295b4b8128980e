"""For each time at which a forecast is issued: what is known then, and what follows.

Nothing but `actual`, and temperature that is declared known ahead, reads a step at or after its
issue time.
"""

import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlsuite.core.arrays import Array
from rlsuite.core.timeseries import TimeSeries
from rlsuite.core.timeseries.series import fill_from_past
from rlsuite.core.timeseries.stamps import CLOCK, DAY, HOUR
from rlsuite.core.timeseries.zones import wall_clock
from rlsuite.envs.load.layout import CENTURY, DAYS, SMOOTHING, WEEKS, Layout
from rlsuite.envs.load.sources import holiday_flags, temperature_at

WARM_UP_DAYS = 7
MAX_VALUES = 60_000_000
#: No entry of an observation is larger.
BOUND = 1e6


class Issues(NamedTuple):
    """A row for each issue time, in order."""

    #: The position in the series of the first step that is forecast.
    origin: Array
    observation: Array
    #: The seasonal naive forecast and the measured load (NaN if none), for each step ahead.
    naive: Array
    actual: Array
    #: The usual size of the naive forecast's error, from earlier steps.
    scale: Array


def time_of_day(text: Any) -> int:
    """Return a local time such as "12:00" in seconds after midnight."""
    spelled = f"{text:%H:%M}" if isinstance(text, datetime.time) else str(text).strip()
    match = CLOCK.fullmatch({"noon": "12", "midnight": "0"}.get(spelled.lower(), spelled))
    if match and not any(match.groups()[4:]):
        hour = int(match[1]) % 12 + 12 * (match[4].lower() == "p") if match[4] else int(match[1])
        if int(match[2] or 0) < 60 and (seconds := hour * HOUR + int(match[2] or 0) * 60) <= DAY:
            return seconds % DAY
    raise ValueError(f"issue_time must be a local time of day such as 12:00; got {text!r}.")


class Timeline:
    """A load series, continued by `ahead` empty steps, with what is known at each step."""

    def __init__(self, series: TimeSeries, ahead: int) -> None:
        measured = np.flatnonzero(series.values.notna())
        if not measured.size:
            raise ValueError(
                f"No step of {series.name!r} was measured whole. Read it with a longer step."
            )
        kept = slice(measured[0], measured[-1] + 1)
        self.count, self.per_day = int(kept.stop - kept.start), series.per_day
        self.step = DAY // self.per_day
        steps = np.arange(self.count + ahead + 1)
        self.seconds = int(series.values.index[kept.start].timestamp()) + self.step * steps
        self.wall = wall_clock(self.seconds, series.zone)
        self._latest_wall = np.maximum.accumulate(self.wall)
        self.values, estimates = (
            np.append(part.to_numpy(float)[kept], np.full(ahead + 1, np.nan))
            for part in (series.values, series.estimates)
        )
        self.filled = fill_from_past(self.values, self.per_day)
        self._estimates = np.where(np.isnan(estimates), self.filled, estimates)
        unmeasured = np.where(np.isnan(self.values), len(steps), steps)
        self._gap_ends = np.minimum.accumulate(unmeasured[::-1])[::-1]

    def load(self, steps: Array, origin: Array) -> Array:
        """Return earlier load as known at `origin`. A meter tells of a gap once it is over."""
        return np.where(self._gap_ends[steps] < origin, self._estimates[steps], self.filled[steps])

    def at_wall(self, wall: Array) -> Array:
        """Return the first steps at which the local clock shows these readings, or later ones."""
        return np.asarray(np.searchsorted(self._latest_wall, wall))

    def on_grid(self, time: int) -> int:
        """Return the latest time of day, up to `time`, at which a step starts."""
        return int(time - (time - self.wall[self.count]) % self.step)

    def daily_origins(self, time: int) -> Array:
        """Return the step that starts at a local time on each day, once there is enough history."""
        days = np.arange(self.wall[0] // DAY, self.wall[self.count] // DAY + 1)
        origin = self.at_wall(days * DAY + self.on_grid(time))
        return np.asarray(origin[(origin >= WARM_UP_DAYS * self.per_day) & (origin <= self.count)])

    def mean_before(self, values: Array, origin: Array, days: int) -> Array:
        """Return the mean of the numbers in the days before each origin, or 0 if there are none."""
        rolling = pd.Series(values).rolling(days * self.per_day, min_periods=1).mean()
        return np.asarray(np.nan_to_num(rolling.to_numpy()[origin - 1]))

    def scales(self, origin: Array, season: int) -> tuple[Array, Array, Array]:
        """Return the last week's and the last year's mean load, and the naive error's mean size."""
        size = np.abs(self.filled)
        year = self.mean_before(size, origin, 364)
        year = np.where(year > 1e-30, year, 1.0)
        errors = np.append(
            np.full(season, np.nan), np.abs(self.values[season:] - self.filled[:-season])
        )
        scale = np.maximum(self.mean_before(errors, origin, 364), 0.002 * year)
        return np.maximum(self.mean_before(size, origin, 7), 0.05 * year), year, scale


def build_issues(
    line: Timeline,
    origin: Array,
    layout: Layout,
    *,
    season: str,
    country: str | None,
    celsius: Array | None,
    weather_known: bool,
) -> Issues:
    """Return the issues at the steps `origin`. `season` is "day" or "week"."""
    width = sum(layout.sizes.values())
    if len(origin) * width > MAX_VALUES:
        raise ValueError(
            f"{len(origin):,} days of forecasts for {layout.horizon:,} steps are over the limit of "
            f"{MAX_VALUES:,} observed values. Use a longer step, a shorter horizon or less history."
        )
    observation = np.zeros((len(origin), width))
    part, per_day = layout.split(observation), line.per_day
    now, lead = origin[:, None], np.arange(layout.horizon)
    target = now + lead
    wall = line.wall[target]
    level, year, scale = line.scales(origin, per_day * (7 if season == "week" else 1))

    def back(days: Any, period: int = 1) -> Array:
        """Return the steps at the same local time `days` earlier, or as many periods as exist."""
        most = (wall - line.wall[0]) // (period * DAY) * period
        return np.asarray(np.minimum(line.at_wall(wall - np.minimum(days, most) * DAY), now - 1))

    def relative(steps: Array) -> Array:
        return np.asarray(line.load(steps, now) / level[:, None])

    seasons = {"day": per_day, "week": 7 * per_day}
    earlier = {name: now - size + lead % size for name, size in seasons.items()}
    part["yesterday"][:], part["last_week"][:] = map(relative, earlier.values())
    whole_days, whole_weeks = lead // per_day, lead // (7 * per_day)
    for k, name in enumerate(DAYS, 1):
        part[name][:] = relative(back(whole_days + k))
    for k, name in enumerate(WEEKS, 1):
        part[name][:] = relative(back(7 * (whole_weeks + k), 7))
    # How the load moved over the same days a year ago, by weekday and by date.
    old = wall - line.wall[0] >= (380 + whole_days) * DAY
    moved = relative(back(364)) - relative(back(365 + whole_days))
    part["year_change"][:] = old * moved
    dates = pd.DatetimeIndex(line.wall.astype("datetime64[s]"))
    year_days = (dates - (dates - pd.DateOffset(years=1))).days.to_numpy()[target]
    around = (relative(back(year_days + 7)) + relative(back(year_days - 7))) / 2
    part["date_change"][:] = old * (relative(back(year_days)) - around)

    recent = now + np.arange(-part["recent"].shape[1], 0)
    part["recent"][:], part["measured"][:] = relative(recent), ~np.isnan(line.values[recent])
    before = [relative(np.maximum(recent - k * per_day, recent % per_day)) for k in range(1, 8)]
    part["recent_usual"][:], part["recent_last_week"][:] = np.median(before, axis=0), before[-1]
    part["clock"][:], part["log_level"][:, 0] = line.seconds[now] / CENTURY, np.log(level) / 10
    part["year_level"][:, 0], part["scale"][:, 0] = year / level, scale / level

    day = wall // DAY
    part["hour"][:], part["weekday"][:] = wall % DAY / DAY, (day + 3) % 7 / 7
    leap_day = dates.is_leap_year & (dates.month > 2)
    part["season"][:] = (dates.day_of_year.to_numpy() - 1 - leap_day)[target] / 365
    days = {
        "holiday": day,
        "holiday_before": day - 1,
        "holiday_after": day + 1,
        "holiday_day_1": day - 1 - whole_days,
        "holiday_week_1": day - 7 * (1 + whole_weeks),
    }
    first = int(day.min()) - 7 * (2 + whole_weeks[-1])
    holiday = holiday_flags(country, np.arange(first, day.max() + 2))
    for name, which in days.items():
        part[name][:] = holiday[which - first]
    if celsius is not None:
        lags = {"t_day_1": back(whole_days + 1), "t_week_1": back(7 * (whole_weeks + 1), 7)}
        _add_weather(part, celsius, line, now, target if weather_known else lags["t_day_1"], lags)
    np.clip(observation, -BOUND, BOUND, out=observation)
    return Issues(origin, observation, line.load(earlier[season], now), line.values[target], scale)


def celsius_on(line: Timeline, temperature: TimeSeries, unit: str) -> Array:
    """Return the temperature at each step, refusing one that belongs to other days."""
    celsius = temperature_at(temperature, line.seconds, unit)
    if np.isnan(celsius[max(line.count - 7 * line.per_day, 0) : line.count]).all():
        index = temperature.values.index
        raise ValueError(
            f"The temperature {temperature.name!r} runs from {index[0]:%Y-%m-%d} to "
            f"{index[-1]:%Y-%m-%d}, and has no reading in °{unit} for the load's last week. "
            "Give one that covers the same days, or set the option temperature to none."
        )
    return celsius


def _add_weather(
    part: dict[str, Array],
    celsius: Array,
    line: Timeline,
    now: Array,
    then: Array,
    lags: dict[str, Array],
) -> None:
    """Fill in temperatures. `then` holds the steps whose temperature stands for those ahead."""
    filled = pd.Series(fill_from_past((celsius - 15) / 10, line.per_day))
    known = filled.notna().to_numpy()[np.maximum(now - 7 * line.per_day, 0)]
    part["has_temperature"][:] = known
    ahead = np.nan_to_num(filled.to_numpy()[then])
    for hours in SMOOTHING:
        share = 1 - np.exp(-line.step / (hours * HOUR)) if hours else 1.0
        smooth = np.nan_to_num(filled.ewm(alpha=share, adjust=False).mean().to_numpy())
        part[f"now_{hours}"][:] = known * smooth[now - 1]
        for name, steps in lags.items():
            part[f"{name}_{hours}"][:] = known * smooth[steps]
        running = smooth[now[:, 0] - 1]
        for lead in range(ahead.shape[1]):
            running = running + share * (ahead[:, lead] - running)
            part[f"then_{hours}"][:, lead] = known[:, 0] * running
