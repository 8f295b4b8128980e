"""The load that ships with rlsuite, and what is put beside a load series: holidays and weather."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.timeseries import TimeSeries, read_series


class Shipped(NamedTuple):
    """A series in the package. `data/CREDITS.md` has its source."""

    country: str
    credit: str


SHIPPED = {
    "portugal": Shipped("PT", "The mean of 321 Portuguese clients (Trindade; UCI, CC BY 4.0)."),
    "household": Shipped("FR", "One French household (Hebrail and Berard; UCI, CC BY 4.0)."),
}


def is_shipped(data: Any) -> bool:
    """Return whether `data` is the name of a shipped series."""
    return isinstance(data, str) and data in SHIPPED


def shipped_path(name: str) -> Path:
    """Return the file of a shipped series."""
    return Path(__file__).parent / "data" / f"{name}.parquet"


@functools.cache
def _shipped(name: str) -> TimeSeries:
    return read_series(shipped_path(name))


def as_series(data: Any, **options: Any) -> TimeSeries:
    """Return a series as it is, by its shipped name, or read with default options."""
    if isinstance(data, TimeSeries):
        return data
    if is_shipped(data):
        return _shipped(data)
    if isinstance(data, str) and not Path(data).suffix and not Path(data).exists():
        raise ValueError(checks.unknown("series", data, SHIPPED) + " Or give the path of a file.")
    return read_series(data, **options)


def holiday_flags(country: str | None, days: Array) -> Array:
    """Return which days, counted from 1970, are public holidays in a place such as "DE-BY"."""
    if country is None:
        return np.zeros(days.shape, bool)
    import holidays

    code, _, region = str(country).strip().upper().partition("-")
    first, last = np.array([days.min(), days.max()], "datetime64[D]").tolist()
    try:
        years = range(first.year, last.year + 1)
        found = holidays.country_holidays(code, subdiv=region or None, years=years)
    except (NotImplementedError, TypeError) as error:
        raise ValueError(
            f"No holidays are known for the country {country!r}. Give an ISO code such as FR, or "
            "one with a region such as DE-BY or US-TX."
        ) from error
    return np.isin(days, np.array(list(found), "datetime64[D]").astype(np.int64))


def temperature_at(temperature: TimeSeries, seconds: Array, unit: str) -> Array:
    """Return degrees Celsius at UTC seconds, with NaN where there is no reading."""
    values = temperature.estimates.to_numpy()
    start, step = temperature.values.index[0].timestamp(), temperature.step.total_seconds()
    row = ((seconds - start) // step).astype(np.int64)
    found = np.where((row >= 0) & (row < len(values)), values[row.clip(0, len(values) - 1)], np.nan)
    found = {"C": found, "F": (found - 32) / 1.8, "K": found - 273.15}[unit]
    # Loggers write numbers such as -999 for a missing reading.
    return np.where(np.abs(found) < 70, found, np.nan)
