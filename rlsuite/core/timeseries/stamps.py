"""Turns the dates and times in a table into clock readings. Times are int64 seconds since 1970."""

import datetime
import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rlsuite.core.arrays import Array
from rlsuite.core.tables import numbers, place, texts

HOUR, DAY = 3600, 86400
_YEARS, _LONGEST_STAMP = (1900, 2200), 200
#: Abbreviations that name one zone, with their hours from UTC.
ABBREVIATIONS = {
    name: (zone, hours + summer)
    for zone, hours, names in (
        ("UTC", 0, "UTC"),
        ("UTC", 0, "Z"),
        ("Europe/London", 0, "GMT BST"),
        ("Europe/Lisbon", 0, "WET WEST"),
        ("Europe/Brussels", 1, "CET CEST"),
        ("Europe/Berlin", 1, "MEZ MESZ"),
        ("Europe/Athens", 2, "EET EEST"),
        ("America/New_York", -5, "EST EDT"),
        ("America/Chicago", -6, "CST CDT"),
        ("America/Denver", -7, "MST MDT"),
        ("America/Los_Angeles", -8, "PST PDT"),
        ("Australia/Sydney", 10, "AEST AEDT"),
        ("Pacific/Auckland", 12, "NZST NZDT"),
        ("Asia/Tokyo", 9, "JST"),
    )
    for summer, name in enumerate(names.split())
}
DATE = (
    r"(?i)(?:[a-z]{2,9}\.?,? )?(?:\d{1,4}([-/. ]) ?\d{1,2}[-/. ] ?\d{2,4}"
    r"|\d{1,2}(?:st|nd|rd|th)?[-/. ]*[a-z]{3,9}[-/., ]*\d{2,4}|[a-z]{3,9}\.? \d{1,2}\w*,? \d{4}"
    r"|\d{4}[-/ ][a-z]{3}[-/ ]\d\d|(?:19|20)\d{6}T)"
)
CLOCK = re.compile(
    r"(?i)(\d{1,2})(?:[:.h]?(\d\d)(?:[:.]?(\d\d(?:[.,]\d+)?))?)?\s*(?:([ap])\.?m\.?)?\s*(?:h|uhr)?"
    r"\s*\(?([a-z]{1,4})?\)?\s*(?:([+-])(\d{1,2}):?(\d\d)?)?\)?"
)


class Stamps(NamedTuple):
    """What a clock showed for each row."""

    wall: Array
    #: Seconds ahead of UTC, if the stamps say.
    offsets: Array | None = None
    #: The zone that the stamps name, if any.
    zone: Any = None
    #: Whether the stamps mark the ends of their intervals, if their form shows it.
    ends: bool | None = None
    #: Seconds since local midnight, if the rows are numbered periods of a day.
    elapsed: Array | None = None


def read_stamps(table: Any, columns: list[str], dates: str | None) -> Stamps:
    """Read one column of stamps, a date and a time or period, or year, month, day and hour."""
    if len(columns) > 2:
        parts = [numbers(table, name) for name in columns]
        days = pd.to_datetime(
            dict(zip(("year", "month", "day"), parts, strict=False)), errors="coerce"
        )
        _require(table, columns[2], days.notna().to_numpy(), "a day of that month")
        _require(table, columns[0], days.dt.year.between(*_YEARS).to_numpy(), "a year")
        stamps = Stamps(_seconds(days))
        if len(columns) == 5:
            for name, part, most in zip(columns[3:], parts[3:], (24, 60), strict=True):
                _require(table, name, (part >= 0) & (part <= most), f"a number from 0 to {most}")
            return Stamps(stamps.wall + (parts[3] * HOUR + parts[4] * 60).astype(np.int64))
    else:
        stamps = _one_column(table, columns[0], dates)
    if len(columns) in (1, 3):
        return stamps
    midnight, name = stamps.wall // DAY * DAY, columns[-1]
    # A spreadsheet holds 24:00 as the first day of its calendar.
    text = _stamp_texts(table, name).str.replace(r"^(1900-01-01|1 days?,?) 0?0:", "24:", regex=True)
    if text.str.fullmatch(r"(?i)(he? ?)?\d{1,4}(\.0)?").all():
        return _periods(midnight, text.str.extract(r"(\d+)")[0].to_numpy(np.int64))
    clock = _clocks(table, name, _range_starts(text))
    return clock._replace(wall=midnight + clock.wall)


def _seconds(times: Any) -> Array:
    return np.asarray(pd.DatetimeIndex(times).round("s").as_unit("s").asi8)


def _require(table: Any, name: str, good: Array, what: str) -> None:
    if not good.all():
        row = int(good.argmin())
        cell = str(table[name].iloc[row])
        raise ValueError(f"{place(table, row)}: {cell!r:.60} in column {name!r} is not {what}.")


def _stamp_texts(table: Any, name: str) -> Any:
    text = texts(table[name])
    _require(table, name, (text.str.len() <= _LONGEST_STAMP).to_numpy(bool), "a date or a time")
    return text


def _one_column(table: Any, name: str, dates: str | None) -> Stamps:
    column = table[name]
    if pd.api.types.is_datetime64_any_dtype(column):
        bare = column.dt.tz_convert(None) if column.dt.tz else column
        if not (usual := bare.dt.year.between(*_YEARS).to_numpy(bool)).all():
            raise ValueError(
                f"{place(table, int(usual.argmin()))}: the date in column {name!r} is not in the "
                f"years {_YEARS[0]} to {_YEARS[1]}."
            )
        wall = _seconds(column.dt.tz_localize(None))
        return Stamps(wall, wall - _seconds(bare), column.dt.tz) if column.dt.tz else Stamps(wall)
    text = _stamp_texts(table, name)
    if re.fullmatch(r"\d+([.,]\d+)?", text.iloc[0]):
        if not re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d\d){0,3}", text.iloc[0]):
            return _counted(table, name)
        text = text.str.slice(0, 8) + "T" + text.str.slice(8).str.pad(6, "right", "0")
    date, clock = _split(_range_starts(text))
    codes, spellings = pd.factorize(date)
    days = _days(list(spellings), dates, f"{table.attrs['source']}, column {name!r}")[codes]
    _require(table, name, ~np.isnat(days), "a date")
    clocks = _clocks(table, name, clock)
    return clocks._replace(wall=days.astype(np.int64) + clocks.wall)


def _split(text: Any) -> tuple[Any, Any]:
    """Return the date and the rest of each stamp."""
    if text.str.match(r"(\d{4}-\d\d-\d\d|\d\d[-./]\d\d[-./]\d{4})([ T]\d|$)").all():
        return text.str.slice(0, 10), text.str.slice(11)
    pattern = rf"^(?P<date>{DATE[4:].replace('([', '(?:[')})[T ,_:]*(?:at )?(?P<clock>.*)$"
    parts = pc.extract_regex(pa.array(text), f"(?i){pattern}")
    date, clock = (pc.struct_field(parts, key).fill_null("") for key in ("date", "clock"))
    return date.to_pandas(), clock.to_pandas()


def _range_starts(text: Any) -> Any:
    """Cut "start - end" down to the start."""
    if re.search(r"\d:\d\d.*(\s(-|to|bis)\s|–|/\d{4}-).*\d:\d\d", text.iloc[0]):
        return text.str.replace(r"(\d:\d\d.*?)(\s+(-|to|bis)\s|\s*–|/\d{4}-).*", r"\1", regex=True)
    # In 00:00-01:00 the second part is an offset, unless it moves with the first.
    sample = text.head(100).str.extract(r"\d:\d\d-(\d\d?:\d\d)$")[0]
    return text.str.replace(r"-\d\d?:\d\d$", "", regex=True) if sample.nunique() > 2 else text


def _counted(table: Any, name: str) -> Stamps:
    """Read Unix times, in seconds or finer, or a spreadsheet's day numbers."""
    values = numbers(table, name)
    if ((values > 20_000) & (values < 80_000)).all():
        return Stamps(np.round((values - 25_569) * DAY).astype(np.int64))
    while values[0] > 1e11:
        values = values / 1000
    _require(table, name, (values > 1e8) & (values < 7e9), "a date")
    return Stamps(np.round(values).astype(np.int64), np.zeros(len(values), np.int64), "UTC")


def _days(spellings: list[str], order: str | None, where: str) -> Array:
    """Return the day that each spelling names, or NaT."""
    found = [re.search(r"(\d+)([-/. ]) ?(\d+)[-/. ] ?(\d+)", text) for text in spellings]
    short = [match for match in found if match and len(match[1]) < 4]
    if short and order is None:
        day_first = any(int(match[1]) > 12 or match[2] == "." for match in short)
        month_first = any(int(match[3]) > 12 for match in short)
        if day_first == month_first:
            raise ValueError(
                f"{where}: dates such as {short[0][0]!r} do not show whether the day or the month "
                'comes first. Set the option dates to "dmy", "mdy" or "ymd".'
            )
        order = "dmy" if day_first else "mdy"
    days = np.full(len(spellings), np.datetime64("NaT", "s"))
    for i, (text, match) in enumerate(zip(spellings, found, strict=True)):
        try:
            if match:
                keys = "ymd" if len(match[1]) == 4 else str(order)
                part = dict(zip(keys, map(int, match.group(1, 3, 4)), strict=True))
                year = part["y"] + (0 if part["y"] > 99 else 2000 if part["y"] < 70 else 1900)
                day = datetime.date(year, part["m"], part["d"])
            else:
                with warnings.catch_warnings(action="ignore"):
                    day = pd.to_datetime(
                        text.removesuffix("T"), dayfirst=text[2:3] in "-/. "
                    ).date()
            if _YEARS[0] <= day.year <= _YEARS[1]:
                days[i] = day
        except (ValueError, OverflowError):
            continue
    return days


def _clocks(table: Any, name: str, text: Any) -> Stamps:
    """Read times of day, with any offsets and zone names."""
    codes, spellings = pd.factorize(text)
    seconds, offsets, zone = np.full(len(spellings), -1), np.full(len(spellings), np.nan), None
    for i, spelling in enumerate(spellings):
        if not (match := CLOCK.fullmatch(spelling.strip() or "0")):
            continue
        hour, minute, second, half, word, sign, hours, minutes = match.groups()
        word = (word or "DST").upper()  # "DST" only marks the repeated hour, as its order does.
        if int(minute or 0) > 59 or word not in (*ABBREVIATIONS, "DST"):
            continue
        hour = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
        seconds[i] = hour * HOUR + int(minute or 0) * 60
        seconds[i] += round(float((second or "0").replace(",", ".")))
        if sign:
            offsets[i] = int(f"{sign}1") * (int(hours) * HOUR + int(minutes or 0) * 60)
        elif word in ABBREVIATIONS:
            zone, offsets[i] = ABBREVIATIONS[word][0], ABBREVIATIONS[word][1] * HOUR
    _require(table, name, ((seconds >= 0) & (seconds <= DAY))[codes], "a time that can be read")
    ends = True if any(spelling.startswith("24") for spelling in spellings) else None
    if np.isnan(offsets).all():
        return Stamps(seconds[codes], ends=ends)
    _require(table, name, ~np.isnan(offsets)[codes], "marked with an offset, as other stamps are")
    return Stamps(seconds[codes], offsets.astype(np.int64)[codes], zone, ends)


def _periods(midnight: Array, number: Array) -> Stamps:
    """Read hours or settlement periods that are numbered within each day, or times such as 1430."""
    if number.max() >= 2300 and (number % 100 < 60).all():
        wall = midnight + number // 100 * HOUR + number % 100 * 60
        return Stamps(wall, ends=True if number.max() == 2400 else None)
    usual = pd.Series(number).groupby(midnight).max().quantile(0.75)
    count = next((n for n in (24, 48, 96, 144, 288) if usual <= n + n / 24), 1440)
    first = int(number.min() > 0)
    elapsed = (number - first) * (DAY // count)
    return Stamps(midnight + elapsed, ends=False if first else None, elapsed=elapsed)
