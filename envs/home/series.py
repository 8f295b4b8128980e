"""Prices, household load and PV output from files, in the simulator's units."""

import datetime as dt
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.timeseries import TimeSeries, read_series
from rlsuite.core.timeseries.series import runs
from rlsuite.core.timeseries.zones import zone_named
from rlsuite.envs.home.tariff import PRICE_UNITS, Tariff
from rlsuite.envs.home.weather import Weather

#: What `read_series` takes; or a dict of that "file", a "unit" and the reader's options.
SeriesSource: TypeAlias = Any
_LONGEST_FILLED_GAP = pd.Timedelta(hours=3)
_KILO = {"w": 1e-3, "wh": 1e-3, "kw": 1.0, "kwh": 1.0, "mw": 1e3, "mwh": 1e3}
_MOST_KW, _MOST_UNLABELLED_KW, _MOST_UNLABELLED_PRICE = 1000.0, 50.0, 1.0


class Inputs(NamedTuple):
    """Series by role, the local zone, and an account of what was read."""

    series: dict[str, pd.Series]
    zone: dt.tzinfo
    notes: list[str]


def read_inputs(
    tariff: Tariff, weather: Weather, sources: Mapping[str, SeriesSource], timezone: str | None
) -> Inputs:
    """Read the sources of the roles "price", "load" and "pv" that are not None.

    Local time is `timezone`, or else a zone that a file names, or else the weather's standard time.
    """
    sources = {**sources, "price": tariff.file if sources["price"] is None else sources["price"]}
    options = {
        role: file_options(role, given) for role, given in sources.items() if given is not None
    }
    units = {role: given.pop("unit", None) for role, given in options.items()}

    def read(role: str, zone: Any) -> TimeSeries:
        try:
            return read_series(role=role, **{"timezone": zone} | options[role])
        except (TypeError, ValueError) as error:  # Gymnasium would bury a TypeError in kwargs.
            flag = "--prices-option" if role == "price" else f"--{role}-option"
            how = f" The command takes options as {flag} KEY=VALUE." * ("option" in str(error))
            raise ValueError(f"The {role} series: {error}{how}") from error

    found = {role: read(role, timezone) for role in options}
    named = [s.zone for s in found.values() if s.zoned and str(s.zone) != "UTC"]
    standard = dt.timezone(dt.timedelta(hours=weather.utc_offset_h))
    zone = zone_named(timezone) if timezone else named[0] if named else standard
    series, notes = {}, []
    for role, reading in found.items():
        if not reading.zoned and named:
            reading = read(role, zone)
        if role == "price":
            unit = units[role] or tariff.file_unit or _price_unit(reading)
            values = reading.filled() * PRICE_UNITS[checks.choice("price unit", unit, PRICE_UNITS)]
        else:
            values, unit = _kilowatts(role, reading, units[role])
        if len(values) < 2:
            raise ValueError(f"The {role} series has only one reading.")
        starts, steps = runs(reading.estimates.isna().to_numpy())
        for start, length in zip(starts, steps, strict=True):
            if length * reading.step > _LONGEST_FILLED_GAP:
                values.iloc[start : start + length] = np.nan
        clock = values.index if reading.zoned else values.index.tz_localize(None).tz_localize(zone)
        series[role] = values.set_axis(clock.tz_convert(zone))
        said = unit.replace("_", " ").replace("kwh", "kWh").replace("mwh", "MWh")
        notes.append(f"{reading.describe()}\nUnit: {said}.")
    return Inputs(series, zone, notes)


def file_options(role: str, given: SeriesSource) -> dict[str, Any]:
    """Return a reader's arguments, given a source or a dict of its "file" and other options."""
    if not isinstance(given, Mapping):
        return {"source": given}
    if "file" not in given:
        raise ValueError(f'The options of the {role} series need a "file"; got {list(given)}.')
    return {"source" if key == "file" else key: value for key, value in given.items()}


def _price_unit(reading: TimeSeries) -> str:
    label = re.sub(r"[\W_]+", " ", f"{reading.unit} {reading.name}".lower().replace("¢", "c"))
    if "mwh" in label:
        return "per_mwh"
    if re.search(r"\b(c|ct|cts|cents?|p|pence|rp|öre|øre)\b", label):
        return "cents_per_kwh"
    usual = float(reading.values.abs().median())
    if "kwh" in label or usual <= _MOST_UNLABELLED_PRICE:
        return "per_kwh"
    raise ValueError(
        f"The column {reading.name!r} names no unit, and its prices are around {usual:.3g}. Give "
        f"--price-unit, or file_unit in [tariff]: one of {', '.join(PRICE_UNITS)}."
    )


def _kilowatts(role: str, reading: TimeSeries, unit: str | None) -> tuple[pd.Series, str]:
    values, unit = reading.filled(), unit or reading.unit
    is_energy = reading.kind == "energy" or unit.lower().endswith("h")
    if not unit and values.abs().max() > _MOST_UNLABELLED_KW:
        raise ValueError(
            f"The {role} column {reading.name!r} names no unit, and reaches {values.max():.4g}. "
            f"Give the option unit, as in --{role}-option unit=W."
        )
    unit = unit or ("kWh" if is_energy else "kW")
    values = values * _KILO[checks.choice(f"{role} unit", unit.lower(), _KILO)]
    if is_energy:
        values /= reading.step / pd.Timedelta(hours=1)
    # Inverters draw a few watts at night.
    wrong = values[(values < (-0.1 if role == "pv" else 0)) | (values > _MOST_KW)]
    if len(wrong):
        raise ValueError(
            f"The {role} series is {wrong.iloc[0]:.4g} kW at {wrong.index[0]}, but must be from 0 "
            f"to {_MOST_KW:g} kW. Give the house's own {role}, not the net flow at its meter."
        )
    return values.clip(lower=0), unit
