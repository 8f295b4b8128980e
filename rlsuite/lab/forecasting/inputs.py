"""Reads the load, and any temperature and operator's forecast that go with it."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from rlsuite.core import checks
from rlsuite.core.timeseries import SeriesReader, TimeSeries
from rlsuite.envs.load import sources

_MOST_STEPS_A_DAY = 288


class Inputs(NamedTuple):
    """The series, and the lines that say how they were read."""

    load: TimeSeries
    temperature: TimeSeries | None
    operator: TimeSeries | None
    notes: list[str]


def read_inputs(
    source: Any,
    load: str | None,
    temperature: Any,
    operator: Any,
    *,
    reading: dict[str, Any],
    temperature_timezone: Any,
    **options: Any,
) -> Inputs:
    """Read everything. `reading` holds the options about a file, and `options` those about load."""
    reader, notes = None, []
    if isinstance(source, TimeSeries):
        if given := [name for name, value in (reading | options | {"load": load}).items() if value]:
            raise ValueError(
                f"The series is already read. Give {checks.some(given)} to read_series."
            )
        series = source
    else:
        if sources.is_shipped(source):
            notes.append(sources.SHIPPED[source].credit)
            source = sources.shipped_path(source)
        reader = SeriesReader(source, **reading)
        series = reader.series(load, **options)
        if options["step"] is None and series.per_day > _MOST_STEPS_A_DAY:
            series = reader.series(load, **options | {"step": "15min"})
            notes.append("Readings under 5 minutes apart are taken together in steps of 15 min.")
    notes += series.describe().splitlines()

    def companion(given: Any, role: str, kind: str | None) -> TimeSeries | None:
        if given is False or (isinstance(given, str) and given.lower() == "none"):
            return None
        if given is None:
            named = [name for name in (reader.named(role) if reader else ()) if name != series.name]
            if len(named) > 1:
                notes.append(f"The option {role} can choose among {checks.some(map(repr, named))}.")
            if len(named) != 1:
                return None
            given = named[0]
        if not isinstance(given, TimeSeries):
            table, column = _file_and_column(given)
            own = reader
            if table is not None:
                zone = series.zone if series.zoned else None
                clock = temperature_timezone if role == "temperature" else reading["file_timezone"]
                own = SeriesReader(
                    table, timezone=zone, file_timezone=clock, dates=reading["dates"]
                )
            if own is None:
                raise ValueError(f"There is no file or table with a column {given!r}.")
            given = own.series(column, role=role, kind=kind, step=series.step)
            if table is None and given.name == series.name:
                raise ValueError(
                    f"Column {given.name!r} is the load. It cannot also be the {role}."
                )
        if given.zoned != series.zoned:
            raise ValueError(
                f"Only one of the load and the {role} states its zone, so they cannot be lined up. "
                "Set the option timezone."
            )
        notes.append(" ".join(note for note in given.notes if note not in series.notes))
        found: TimeSeries = given
        return found

    weather = companion(temperature, "temperature", "power")
    return Inputs(series, weather, companion(operator, "operator", series.kind), notes)


def _file_and_column(given: Any) -> tuple[Any, str | None]:
    """Tell apart a column, a file, and "FILE:COLUMN"."""
    if not isinstance(given, str):
        return given, None
    path, _, column = given.rpartition(":")
    if path and Path(path).is_file():
        return path, column
    is_file = Path(given).is_file() or re.search(r"(?i)\.(csv|tsv|txt|xlsx?|parquet)(:|$)", given)
    return (given, None) if is_file else (None, given)


def unit_of_temperature(temperature: TimeSeries, until: Any) -> str:
    """Return "C", "F" or "K", going by the column's name or else the readings before a time."""
    if stated := re.search(
        r"(?i)(?:°|deg|[(\[_]) ?([cfk])\b|\b(celsius|fahrenheit|kelvin)", temperature.name
    ):
        return (stated[1] or stated[2])[0].upper()
    earlier = temperature.values[temperature.values.index < until].dropna()
    if earlier.empty:
        earlier = temperature.values.dropna().head(7 * temperature.per_day)
    return "K" if earlier.median() > 150 else "F" if earlier.quantile(0.98) > 47 else "C"
