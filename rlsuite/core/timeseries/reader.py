"""Reads one series from one or more tables."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.tables import find_column, numbers, place, read_table, texts
from rlsuite.core.timeseries import columns, grid, zones
from rlsuite.core.timeseries.meters import looks_cumulative, meter_intervals
from rlsuite.core.timeseries.series import TimeSeries
from rlsuite.core.timeseries.stamps import DAY, read_stamps

#: The share of empty cells above which their meaning must be given.
_MANY_BLANKS = 0.1


class _Part(NamedTuple):
    """One table, with the UTC second and the filter's label of each row."""

    table: Any
    times: list[str]
    seconds: Array
    labels: Array
    ends: bool


def read_series(
    source: Any,
    column: str | None = None,
    *,
    role: str = "load",
    kind: str | None = None,
    step: Any = None,
    blanks: str | None = None,
    **options: Any,
) -> TimeSeries:
    """Read a time series as meters, utilities and grid operators export it.

    What the file leaves open is an error that names the option to settle it. The result's
    `describe` says what was understood.

    Parameters
    ----------
    source : path, DataFrame or Series, or a list of them
        CSV, TSV, xlsx or Parquet. Several make one series, and may overlap where they agree.
    column : str, optional
        The column of readings. By default, the only one that fits `role`.
    role : {"load", "pv", "price", "temperature", "operator"}
        What the readings are. It guides the choice of column, and how rows are combined.
    kind : {"power", "energy", "cumulative"}, optional
        Whether a reading is a mean over its interval, a sum, or a meter's running count. By default
        a unit such as kWh means energy, and anything else power.
    step : str, optional
        Such as "1h". By default, the file's own.
    blanks : {"missing", "zero"}, optional
        What an empty cell means. It must be given if over a tenth of the load is empty.
    time : str or list of str, optional
        The column of stamps, or a date column and a column of times, hours or periods.
    where : mapping or str, optional
        The rows of a long table to keep, as ``{"Register": ["Day", "Night"]}`` or
        ``"Register=Day,Night"``. Several values are added up.
    stamps : {"start", "end"}, optional
        Which end of its interval a stamp marks. By default the start, unless the header or a
        "24:00" says otherwise.
    timezone : str, optional
        Local time, such as "Europe/Paris". By default, what the stamps or the header say.
    file_timezone : str, optional
        The zone of stamps that state none, if it is not local time.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order in dates such as 01/02/24.
    decimal : {".", ","}, optional
        The decimal mark, for files whose numbers do not settle it.
    sheet : str, optional
        The sheet of a workbook that holds several tables.

    Returns
    -------
    TimeSeries
    """
    own, readers = (checks.parameter_names(f)[2:] for f in (read_series, SeriesReader.__init__))
    for name in options.keys() - {*readers}:
        raise TypeError(checks.unknown("option", name, ["column", *own, *readers]))
    reader = SeriesReader(source, **options)
    return reader.series(column, role=role, kind=kind, step=step, blanks=blanks)


class SeriesReader:
    """Tables whose times have been read, so that several columns can be taken from them.

    The options are those of `read_series`.
    """

    def __init__(
        self,
        source: Any,
        *,
        time: str | Iterable[str] | None = None,
        where: Any = None,
        stamps: str | None = None,
        timezone: Any = None,
        file_timezone: Any = None,
        dates: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
    ) -> None:
        self._stamps = stamps and checks.choice("stamps", stamps, ("start", "end"))
        self._dates = dates and checks.choice("dates", dates, ("dmy", "mdy", "ymd"))
        self._where = columns.parse_where(where)
        self._local = None if timezone is None else zones.zone_named(timezone)
        self._clock = None if file_timezone is None else zones.zone_named(file_timezone)
        self._notes: dict[str, None] = {}
        self._stated: list[Any] = []
        sources = source if isinstance(source, list | tuple) else [source]
        if not sources:
            raise ValueError("Give at least one file to read.")
        tables = (read_table(each, decimal=decimal, sheet=sheet) for each in sources)
        self._parts = [self._timed(table, time) for table in tables]
        self.zone = self._local or self._zone_of_stamps()

    def named(self, role: str) -> list[str]:
        """Return the columns of numbers whose names say that they have this role."""
        table, times, *_ = self._parts[-1]
        found = columns.numeric_columns(table, times)
        return [name for name in found if columns.role_of(name) == role]

    def series(
        self,
        column: str | None = None,
        *,
        role: str = "load",
        kind: str | None = None,
        step: Any = None,
        blanks: str | None = None,
    ) -> TimeSeries:
        """Return one column as a series. The options are those of `read_series`."""
        checks.choice("role", role, columns.ROLES)
        if blanks is not None:
            checks.choice("blanks", blanks, ("missing", "zero"))
        rows, name, unit = self._rows(column, role, blanks)
        groups = self._groups(rows, role)
        kind, why = _kind(kind, role, name, unit, groups[0][1])
        faults: dict[int, str] = {}
        readings = [self._intervals(*group, kind, faults) for group in groups]
        spans = [grid.lengths(times) for times, _ in groups]
        own = max(map(grid.natural_step, spans))
        seconds = own if step is None else grid.parse_step(step)
        edges = self._edges(readings, seconds, regular=seconds <= own and kind != "cumulative")
        longest = 1.5 * seconds if role in ("load", "pv") else np.inf
        cells = [
            grid.onto_grid(r, edges, energy=kind != "power", longest=longest) for r in readings
        ]
        combine = np.sum if role in ("load", "pv", "operator") else np.mean
        estimates = combine([estimate for estimate, _ in cells], axis=0)
        if kind == "cumulative":  # One meter's gap must not lose what the others counted.
            estimates = pd.DataFrame(np.transpose([e for e, _ in cells])).sum(axis=1, min_count=1)
        values = np.where(np.all([measured for _, measured in cells], axis=0), estimates, np.nan)
        known = np.flatnonzero(~np.isnan(estimates))
        if not known.size:
            raise ValueError(f"Column {name!r} holds no readings that cover a step.")
        kept = slice(known[0], known[-1] + 1)
        index = zones.times_at(edges[:-1][kept]).rename("time")
        return TimeSeries(
            values=pd.Series(values[kept], index, name=name),
            estimates=pd.Series(np.asarray(estimates)[kept], index, name=name),
            step=pd.Timedelta(seconds=seconds),
            zone=self.zone or zones.UTC,
            zoned=self.zone is not None,
            kind="power" if kind == "power" else "energy",
            name=name,
            unit=unit,
            notes=(
                f"{'PV' if role == 'pv' else role.capitalize()}: column {name!r}, {why}.",
                *self._notes,
                self._zone_note(),
            ),
            faults=dict(
                zip(zones.times_at(np.array(list(faults), int)), faults.values(), strict=True)
            ),
        )

    def _timed(self, table: Any, time: Any) -> _Part:
        table, labels = columns.filtered(table, self._where)
        times = columns.time_columns(table, time)
        first = table[times[0]]
        dated = first.notna() if first.dtype.kind in "Mfi" else texts(first) != ""
        last = len(table) - int(dated.to_numpy(bool)[::-1].argmax())
        if skipped := len(table.attrs["skipped"]) + len(table) - last:
            self._notes[
                f"Skipped in {table.attrs['source']}: rows without a date ({skipped:,})."
            ] = None
        table, labels = table.iloc[:last], labels[:last]
        if not dated.iloc[:last].all():
            row = int(dated.to_numpy(bool).argmin())
            raise ValueError(f"{place(table, row)} has no date in column {times[0]!r}.")
        stamps = read_stamps(table, times, self._dates)
        columns.require_one_series(table, stamps.wall, self._where)
        ends = stamps.ends or columns.marks_ends(times[-1])
        ends = self._stamps == "end" if self._stamps else ends
        if stamps.ends is False:  # Periods that count from 1 are the same spans either way.
            ends = False
        clock = self._clock or zones.zone_in_header(" ".join(times))
        if stamps.offsets is None and not (stamps.wall % DAY).any():
            clock = self._local = zones.UTC  # Whole days have no clock to change.
        groups = pd.factorize(labels)[0]
        seconds = zones.to_utc(stamps, clock or self._local or zones.UTC, ends, groups)
        self._stated.append((stamps.zone and zones.zone_named(stamps.zone), clock, stamps.offsets))
        side = "end" if ends else "start"
        marks = (
            "numbered periods" if stamps.ends is False else f"each stamp the {side} of its interval"
        )
        self._notes[f"Time: {' and '.join(map(repr, times))}, {marks}."] = None
        return _Part(table, times, seconds, labels, bool(ends))

    def _zone_of_stamps(self) -> Any:
        named, clock, _ = self._stated[-1]
        marked = [
            (part.seconds, offsets)
            for part, (_, _, offsets) in zip(self._parts, self._stated, strict=True)
            if offsets is not None
        ]
        if len({stated[1] is None and stated[2] is None for stated in self._stated}) > 1:
            raise ValueError("Only some of the files state their zone. Set the option timezone.")
        if named or not marked:
            return named or clock
        zone = zones.zone_with_offsets(*map(np.concatenate, zip(*marked, strict=True)))
        if zone is None:
            raise ValueError("The stamps' offsets fit no one zone. Set the option timezone.")
        return zone

    def _zone_note(self) -> str:
        if self.zone is None:
            return (
                "Zone: none is stated, so the clock is taken as UTC. The option timezone sets one."
            )
        origin = "" if self._local else ", going by the file. The option timezone sets another"
        return f"Zone: local time is {self.zone}{origin}."

    def _rows(self, column: str | None, role: str, blanks: str | None) -> tuple[Any, str, str]:
        """Return every row's time, value and origin, and the column's name and unit."""
        frames, units = [], {}
        for number, (table, times, seconds, labels, _) in enumerate(self._parts):
            name = (
                find_column(table, column) if column else columns.value_column(table, times, role)
            )
            values, real = numbers(table, name), seconds != zones.NEVER
            unit = columns.unit_of(table, name)
            units[unit.lower()] = unit
            if (wrong := ~real & (np.nan_to_num(values) != 0)).any():
                raise ValueError(
                    f"{place(table, int(wrong.argmax()))}: the clocks of {self.zone} skipped this "
                    "time. If the stamps are in UTC or ignore summer time, set the option "
                    "file_timezone, as in UTC or UTC+1. If they end their intervals, set "
                    "stamps to end."
                )
            blank = np.isnan(values)
            blank[blank] = (texts(table[name][blank]) == "").to_numpy(bool)
            frame = {"time": seconds, "value": values, "blank": blank, "label": labels}
            frames.append(pd.DataFrame(frame | {"part": number, "row": range(len(table))})[real])
        if len(units.keys() - {""}) > 1:
            raise ValueError(f"The files have different units: {checks.some(units.values())}.")
        rows = pd.concat(frames, ignore_index=True).sort_values("time", kind="stable")
        if blanks == "zero":
            rows.loc[rows["blank"], "value"] = 0.0
        known = np.flatnonzero(rows["value"].notna())
        if not known.size:
            raise ValueError(
                f"Column {name!r} holds no numbers. Name another, or set blanks to zero."
            )
        share = rows["blank"].iloc[known[0] : known[-1] + 1].mean()
        if blanks is None and role in ("load", "pv") and share > _MANY_BLANKS:
            raise ValueError(
                f"{share:.0%} of the cells in column {name!r} are empty. Set the option blanks to "
                '"zero" if that means no use, or to "missing" if those readings were lost.'
            )
        return rows, name, max(units.values())

    def _groups(self, rows: Any, role: str) -> list[tuple[Array, Array]]:
        """Return the times and values of each series that the filter adds up."""
        if len({part.ends for part in self._parts}) > 1:
            raise ValueError(
                "Only some of the files mark the ends of intervals. Set the option stamps."
            )
        groups = []
        # Registers that take turns, as day and night do, are one series. Meters run side by side.
        several = bool(self._where) and rows["label"].nunique() > 1
        if several and role != "operator":
            shared = rows.drop_duplicates(["time", "label"]).duplicated("time").any()
            several = shared or all(
                looks_cumulative(g.to_numpy()) for _, g in rows.groupby("label")["value"]
            )
        for group in [group for _, group in rows.groupby("label")] if several else [rows]:
            times, values = group["time"].to_numpy(), group["value"].to_numpy()
            if not np.diff(times).all():
                distinct = group.dropna(subset="value").drop_duplicates(["time", "value"])
                if (clash := distinct.duplicated("time", keep=False)).any():
                    raise self._clash(distinct[clash])
                if self.zone is None and zones.may_be_clock_change(times[1:][np.diff(times) == 0]):
                    raise ValueError(
                        "The stamps repeat an hour of a Sunday night, as when the clocks go back. "
                        "Set the option timezone, as in Europe/Paris."
                    )
                merged = group.groupby("time")["value"].first()
                self._notes[f"Repeated rows, counted once: {len(group) - len(merged):,}."] = None
                times, values = merged.index.to_numpy(), merged.to_numpy()
            if len(times) < 2:
                raise ValueError("A series needs readings at two times or more.")
            groups.append((grid.snapped(times), values))
        return groups

    def _clash(self, rows: Any) -> ValueError:
        """Return the error for rows that give one time different values."""
        (first, a), (second, b) = (
            (self._parts[row.part].table, row.row) for row in rows.head(2).itertuples()
        )
        advice = "Remove one of them."
        if self.zone is None:
            advice = "If the clocks changed there, set the option timezone, as in Europe/Paris."
        elif len(rows) < len(first) / 50:
            advice += (
                " If the clocks changed there, check the option timezone and the option stamps."
            )
        if first is second and len(rows) > len(first) / 50:
            advice = "If the time of day is in another column, name both with the option time."
            for name in first:
                cells = texts(first[name]).unique()
                if (
                    str(first[name].iloc[a]) != str(first[name].iloc[b])
                    and len(cells) <= len(first) / 10
                ):
                    return ValueError(
                        f"{first.attrs['source']} {columns.several_series(name, cells)}"
                    )
        return ValueError(
            f"{place(first, a)} and {place(second, b)} give different values for one time. {advice}"
        )

    def _intervals(
        self, times: Array, values: Array, kind: str, faults: dict[int, str]
    ) -> grid.Intervals:
        if kind == "cumulative":
            intervals, found = meter_intervals(times, values)
            faults |= found
            if not intervals.value.size:
                raise ValueError("A cumulative meter needs two readings or more.")
            return intervals
        if self._parts[0].ends:
            return grid.Intervals(times - grid.lengths(-times[::-1])[::-1], times, values)
        return grid.Intervals(times, times + grid.lengths(times), values)

    def _edges(self, readings: list[grid.Intervals], step: int, *, regular: bool) -> Array:
        """Return steps that line up with regular readings, and otherwise with local time."""
        first = min(int(each.start[0]) for each in readings)
        last = max(int(each.end[-1]) for each in readings)
        phase = first - int(zones.wall_clock(np.array([first]), self.zone or zones.UTC)[0])
        phases = readings[0].start % step
        if regular and (phases == phases[0]).mean() > 0.9:
            phase = int(phases[0])
        return grid.edges_for(first, last, step, phase)


def _kind(kind: str | None, role: str, name: str, unit: str, values: Array) -> tuple[str, str]:
    """Return what kind of readings these are, and the words that say so."""
    words = {"power": "a mean over each step", "energy": "energy", "cumulative": "a running count"}
    within = f" in {unit}" if unit else ""
    if kind is not None:
        return checks.choice("kind", kind, words), words[kind] + within
    if role in ("load", "pv") and looks_cumulative(values):
        raise ValueError(
            f'Column {name!r} hardly ever falls. Set the option kind to "cumulative" if it is a '
            'meter\'s running count, and otherwise to "power" or "energy".'
        )
    kind = "energy" if role != "price" and re.fullmatch("(?i)[kmg]?wh", unit) else "power"
    doubt = " (if it is energy, set the option kind)" if not unit and role in ("load", "pv") else ""
    return kind, words[kind] + within + doubt
