"""The calendar that weather, prices and measured series share, and its held-out weeks.

Time steps in UTC. Routines and tariffs follow the local clock, and weather its standard time.
"""

import datetime as dt
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.envs.home.weather import Weather, hour_of_year

#: How far forecasts look ahead, in hours.
AHEAD = 24
SPLITS = ("train", "validation", "test", "all")
#: The longest episode that fits between the held-out weeks of a year.
LONGEST_TRAINING_DAYS = 28
MAX_YEARS = 20
_USUAL_YEAR, _TEST_WEEKS = 2023, 8
_SEASONS = ("winter", "spring", "summer", "autumn")
_HOUR = pd.Timedelta(hours=1)


class Calendar:
    """Whole local days, hour by hour, and a little more for the last forecasts.

    Parameters
    ----------
    weather : Weather
    series : dict
        Regular series of interval starts, by what they hold. The calendar is their common span.
        Without any, it is a year from `first_day`.
    zone : tzinfo
        Local time.

    Attributes
    ----------
    times : DatetimeIndex
        The start of each hour, in local time.
    midnights : ndarray
        The hour at which each day starts.
    weather_hours : ndarray
        Each hour's position in the typical year.
    """

    def __init__(
        self,
        weather: Weather,
        series: Mapping[str, pd.Series],
        zone: dt.tzinfo,
        first_day: dt.date | None = None,
    ) -> None:
        self.weather, self.series = weather, series
        if series:
            first = max(s.index[0] for s in series.values()).tz_convert(zone)
            end = min(s.index[-1] + (s.index[1] - s.index[0]) for s in series.values())
        else:
            first = pd.Timestamp(first_day or dt.date(_USUAL_YEAR, 1, 1), tz="UTC")
            first = first.tz_localize(None).tz_localize(zone, nonexistent="shift_forward")
            end = first + 24 * _HOUR * (366 if first_day else 365)
        first += -pd.Timedelta(minutes=first.minute, seconds=first.second) % _HOUR
        self.hours = (end - first) // _HOUR
        if self.hours < 24:
            raise ValueError(f"There is no whole day in common: {self.spans()}.")
        if self.hours > MAX_YEARS * 8784:
            raise ValueError(f"The limit is {MAX_YEARS} years, but {self.spans()}.")
        self.times = pd.date_range(first, periods=self.hours + 2 * AHEAD + 1, freq="h")
        wall = self.times.tz_localize(None)
        self.clock_h, self.weekday = wall.hour.to_numpy(), wall.day_of_week.to_numpy()
        self.day = wall.to_numpy().astype("datetime64[D]").astype(np.int64)
        starts = np.diff(self.day, prepend=self.day[0] - (self.clock_h[0] == 0)) > 0
        self.midnights = np.flatnonzero(starts[: self.hours])
        utc = self.times.tz_convert("UTC").tz_localize(None)
        standard = utc + (first.utcoffset() - (first.dst() or dt.timedelta()))
        self.weather_hours = hour_of_year(standard.month, standard.day, standard.hour)
        covered = np.isfinite(weather.outdoor_c[self.weather_hours])
        for name in series:
            covered &= np.isfinite(self.means(name, 1))
        covered[self.hours :] = False
        self._missing_before = np.concatenate([[0], np.cumsum(~covered)])

    def means(self, name: str, steps_per_hour: int) -> Array:
        """Return the mean of a series over each step, or NaN where part of it is missing."""
        series = self.series[name]
        values = series.to_numpy(float)
        width = (series.index[1] - series.index[0]) / _HOUR
        edges = (series.index[0] - self.times[0]) / _HOUR + width * np.arange(len(values) + 1)
        wanted = np.arange(len(self.times) * steps_per_hour + 1) / steps_per_hour

        def mean(of: Array) -> Array:
            running = np.concatenate([[0], np.cumsum(of) * width])
            return np.asarray(np.diff(np.interp(wanted, edges, running)) * steps_per_hour)

        known = mean(np.isfinite(values)) > 1 - 1e-6
        return np.asarray(np.where(known, mean(np.nan_to_num(values)).round(9), np.nan))

    def covers(self, first_hours: Array, hours: int) -> Array:
        """Return whether all inputs are there for `hours` from each of the first hours."""
        ends = np.minimum(first_hours + hours, len(self.times))
        return np.asarray(self._missing_before[ends] == self._missing_before[first_hours])

    def longest_run(self, most_days: int) -> tuple[dt.date, int]:
        """Return the first day and the length of the longest covered stretch, up to `most_days`."""
        days = next(
            n for n in range(most_days, -1, -1) if self.covers(self.midnights, 24 * n).any()
        )
        return self.times[self.midnights[self.covers(self.midnights, 24 * days)][0]].date(), days

    def held_out(self) -> tuple[Array, Array]:
        """Return the first hours of the test weeks, and of the validation week after each."""
        fortnights = self.midnights[self.covers(self.midnights, 14 * 24)]
        count = min(_TEST_WEEKS, (len(fortnights) + 13) // 28 or int(len(fortnights) > 0))
        chosen = fortnights[(np.arange(count) * (len(fortnights) + 13)) // max(count, 1)]
        later = np.abs(self.midnights[:, None] - (chosen + 7 * 24)).argmin(axis=0)
        return chosen, self.midnights[later]

    def first_hours(self, split: str, days: int, start: dt.date | None = None) -> Array:
        """Return where the episodes of a split can start."""
        hours, starts = 24 * days, self.midnights
        if start is not None:
            starts = starts[self.day[starts] == (start - dt.date(1970, 1, 1)).days]
        starts = starts[self.covers(starts, hours)]
        if not len(starts):
            asked = f"{days} days in a row"
            if start is not None:
                asked = f"{start} to {start + dt.timedelta(days - 1)}"
            raise ValueError(f"The inputs do not cover {asked}: {self.spans()}.")
        if checks.choice("split", split, SPLITS) == "all":
            return starts
        test, validation = self.held_out()
        if split == "train":
            # Forecasts look a day ahead, and unpublished prices are guessed from the day before.
            after = starts[:, None] - test
            starts = starts[((after >= 15 * 24 + 1) | (after + hours + AHEAD < 0)).all(axis=1)]
        else:
            after = starts[:, None] - (test if split == "test" else validation)
            starts = starts[((after >= 0) & (after + hours <= 7 * 24 + (days < 7))).any(axis=1)]
        if not len(starts):
            raise ValueError(
                f"No episode of {days} days fits the {split} split: {self.spans()}. A test week, a "
                "validation week and a training week need 24 days of inputs or more. An env with "
                'split="all" holds no weeks out.'
            )
        return starts

    def missing_seasons(self, first_hours: Array) -> list[str]:
        """Return the seasons that hold none of the weeks whole. In the south, July is winter."""
        shift = 6 if self.weather.latitude < 0 else 0
        first, last = (
            (self.times[first_hours + later].month.to_numpy() + shift) % 12 // 3
            for later in (0, 7 * 24 - 1)
        )
        return [name for i, name in enumerate(_SEASONS) if i not in first[first == last]]

    def weeks_stood_for(self, first_hours: Array) -> Array:
        """Return how many weeks of a year are most like each given week, in warmth and sun."""
        weather, week = self.weather, np.arange(7 * 24)
        hourly = np.column_stack([weather.outdoor_c, weather.irradiance(0, 180)])
        weeks = hourly[(np.arange(0, len(hourly), 24)[:, None] + week) % len(hourly)].mean(axis=1)
        weeks = weeks[np.isfinite(weeks).all(axis=1)]
        given = hourly[self.weather_hours[first_hours[:, None] + week]].mean(axis=1)
        apart = (weeks[:, None] - given) / (weeks.std(axis=0) + 1e-9)
        nearest = (apart**2).sum(axis=2).argmin(axis=1)
        return np.bincount(nearest, minlength=len(given)) / len(weeks) * 365 / 7

    def spans(self) -> str:
        """Return what each input covers, as a clause."""
        spans = [_span(name, series) for name, series in self.series.items()]
        if missing := int(np.isnan(self.weather.outdoor_c).sum()):
            spans.append(f"the weather lacks {missing:,} hours of the year")
        return "; ".join(spans) or "the weather holds one year"


def _span(name: str, series: pd.Series) -> str:
    text = f"the {name} series runs from {series.index[0]:%Y-%m-%d} to {series.index[-1]:%Y-%m-%d}"
    gaps = sorted(set(series.index[series.isna()].strftime("%Y-%m-%d")))
    return f"{text}, with gaps on {checks.some(gaps, 4)}" if gaps else text


def as_date(value: Any) -> dt.date:
    """Return a date, given one or its ISO form."""
    try:
        day = dt.date.fromisoformat(str(value)[:10])
    except ValueError:
        day = dt.date.min
    if not 1970 <= day.year <= 2200:
        raise ValueError(f'start must be a date such as "2024-03-04"; got {value!r}.')
    return day
