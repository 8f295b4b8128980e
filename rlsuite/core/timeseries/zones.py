"""From clock readings to UTC, through clock changes."""

import datetime
import difflib
import re
import zoneinfo
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core.arrays import Array
from rlsuite.core.timeseries.stamps import ABBREVIATIONS, Stamps

UTC = datetime.UTC
#: Stands for a clock reading that a change to summer time skipped.
NEVER = np.iinfo(np.int64).min


def zone_named(name: Any) -> datetime.tzinfo:
    """Return the zone with a name such as Europe/Paris, in any letter case, or UTC+1."""
    if isinstance(name, datetime.tzinfo):
        return name
    text = str(name).strip().replace(" ", "_")
    if text.upper() in ("UTC", "Z"):
        return UTC
    if match := re.fullmatch(r"(?i)(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", text):
        offset = datetime.timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return datetime.timezone(offset if match[1] == "+" else -offset)
    try:
        return zoneinfo.ZoneInfo(text)
    except (KeyError, OSError, ValueError):
        known = {key.lower(): key for key in zoneinfo.available_timezones()}
    if text.lower() not in known:
        spellings = {key.rpartition("/")[2]: zone for key, zone in sorted(known.items())} | known
        close = difflib.get_close_matches(text.lower(), spellings, n=1, cutoff=0.8)
        hint = f" Did you mean {spellings[close[0]]!r}?" if close else ""
        raise ValueError(
            f"Unknown time zone {name!r}.{hint} Give a name such as Europe/Paris or "
            "America/Chicago, or an offset such as UTC+1."
        )
    return zoneinfo.ZoneInfo(known[text.lower()])


def zone_in_header(header: str) -> datetime.tzinfo | None:
    """Return the zone that a column's name states, as in "Time (CET/CEST)"."""
    if match := re.search(r"(?i)(UTC|GMT)[+-]\d+(:\d\d)?", header):
        return zone_named(match[0])
    words = [word for word in re.findall(r"[A-Z]{3,}", header.upper()) if word in ABBREVIATIONS]
    if not words:
        return None
    return UTC if words == ["GMT"] else zone_named(ABBREVIATIONS[words[0]][0])


def times_at(seconds: Array, zone: Any = UTC) -> Any:
    """Return UTC seconds as a DatetimeIndex in a zone."""
    return pd.DatetimeIndex(np.asarray(seconds).astype("datetime64[s]"), tz=UTC).tz_convert(zone)


def wall_clock(seconds: Array, zone: Any) -> Array:
    """Return what the clocks of a zone show at UTC seconds."""
    return np.asarray(times_at(seconds, zone).tz_localize(None).asi8)


def zone_with_offsets(seconds: Array, offsets: Array) -> datetime.tzinfo | None:
    """Return a zone whose clocks have these offsets at these times, if there is one."""
    if np.ptp(offsets) == 0:
        return datetime.timezone(datetime.timedelta(seconds=int(offsets[0])))
    order = np.argsort(seconds)
    changes = np.flatnonzero(np.diff(offsets[order]))[:200]
    rows = order[np.concatenate([changes, changes + 1, [0, -1]])]
    usual = [zone for zone, _ in ABBREVIATIONS.values()]
    for name in (*usual, *sorted(zoneinfo.available_timezones())):
        zone = zoneinfo.ZoneInfo(name)
        if np.array_equal(wall_clock(seconds[rows], zone), seconds[rows] + offsets[rows]):
            return zone
    return None


def may_be_clock_change(wall: Array) -> bool:
    """Return whether all these clock readings lie where clocks are usually put back."""
    times = times_at(wall)
    night = (times.day_of_week == 6) & (times.hour >= 1) & (times.hour <= 3)
    return bool((night & times.month.isin([4, 10, 11])).all())


def to_utc(stamps: Stamps, zone: Any, ends: bool, groups: Array) -> Array:
    """Return UTC seconds, or `NEVER`. A group's repeated hour is read in the rows' order."""
    if stamps.offsets is not None:
        return np.asarray(stamps.wall - stamps.offsets)
    # Publishers label the hours around a clock change in several ways. At most one of them fits.
    readings = [_localised(stamps.wall, zone, groups)]
    if ends:
        before = _localised(stamps.wall - 1, zone, groups)
        readings.insert(0, np.where(before == NEVER, NEVER, before + 1))
    if stamps.elapsed is not None:
        midnight = pd.DatetimeIndex((stamps.wall - stamps.elapsed).astype("datetime64[s]"))
        summer = np.ones(len(midnight), bool)
        local = midnight.tz_localize(zone, ambiguous=summer, nonexistent="shift_forward")
        counted = local.as_unit("s").asi8 + stamps.elapsed
        readings.insert(0 if stamps.elapsed.max() >= 86_400 else len(readings), counted)
    if len(readings) == 1:
        return readings[0]
    return max(readings, key=lambda seconds: len(pd.unique(seconds[seconds != NEVER])))


def _localised(wall: Array, zone: Any, groups: Array) -> Array:
    if isinstance(zone, datetime.timezone):
        return wall - int(zone.utcoffset(None).total_seconds())
    # Offsets change on a quarter-hour, so one look-up a day serves all days without a change.
    days, day = np.unique(wall // 86_400 * 86_400, return_inverse=True)
    before, after = (wall_clock(days + shift, zone) - days - shift for shift in (-86_400, 172_800))
    seconds, near = wall - before[day], np.flatnonzero((before != after)[day])
    rows = pd.DataFrame({"wall": wall[near], "group": groups[near]})
    newest_first = np.sign(np.diff(wall)).sum() < -len(wall) / 10
    first = ~rows.duplicated(keep="last" if newest_first else "first").to_numpy()
    times = pd.DatetimeIndex(wall[near].astype("datetime64[s]"))
    seconds[near] = times.tz_localize(zone, ambiguous=first, nonexistent="NaT").asi8
    return np.asarray(seconds)
