"""Finds the columns that hold the time and the readings, or says which option would."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.tables import MISSING, find_column, plain, texts
from rlsuite.core.timeseries.stamps import DATE

#: Words that give away what a column holds. The first role that matches counts.
ROLES = {
    "temperature": r"temperat|\btemp\b|^t$|°|\bt2m\b|dry ?bulb",
    "operator": r"forecast|pr[ée]vision|prognos|predict",
    "price": r"price|preis|prix|prijs|precio|tariff?\b|\blmp\b|\bcost|€|\$|\beur\b",
    "pv": r"\bpv\b|solar|photovolt",
    "load": r"^(actual |total |system )*(load|demand|consumption|consommation|usage|verbrauch"
    r"|verbruik|consumo|last)$",
}
_PERIOD = r"\b(hour|hr|he|period|periode|sp|interval|stunde|heures?|hora|uur|time)\b"
_TIME = r"time|date|datum|stamp|epoch|unix|^(ts|ds|dt|day|start)$"
_END = r"\b(end|ending|ended|he|to|until|bis|ende|tot|fin)\b"
_IDENTITY = r"\b(id|ean|mpan|meter|register|sensor|entity|site|zone|region|channel|account)\b"
_UNIT = re.compile(r"(?i)(?<![a-z])((?:[a-z€$£]+ ?/ ?)?[kmg]?wh?|° ?[cf])(?![a-z])")


def _sample(table: Any, name: str) -> Any:
    column = table[name].dropna()
    text = texts(column.iloc[:: max(1, len(column) // 997) | 1])
    return text[~text.str.lower().isin(MISSING)]


def _mostly(sample: Any, pattern: str) -> bool:
    return bool(len(sample) and sample.str.match(pattern).mean() > 0.8)


def marks_ends(name: str) -> bool:
    """Return whether a column's name says that it holds the ends of intervals."""
    spaced = plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return bool(re.search(_END, spaced)) and not re.search(r"start|begin|from", spaced)


def time_columns(table: Any, given: str | Iterable[str] | None) -> list[str]:
    """Return the column of stamps, or the columns that make one up."""
    if given is not None:
        if isinstance(given, str):
            given = [given] if given in table else given.split(",")
        names = [find_column(table, name) for name in given]
        if not 1 <= len(names) <= 5:
            raise ValueError(f"time must name one to five columns; got {names}.")
        return names
    samples = {name: _sample(table, name) for name in sorted(table, key=marks_ends)}
    dated = [name for name, sample in samples.items() if _mostly(sample, DATE)] or [
        name
        for name, sample in samples.items()
        if re.search(_TIME, plain(name)) and _mostly(sample, r"\d{5,}([.,]\d+)?$")
    ]
    timed = [
        name
        for name in dated
        if samples[name].str.replace(DATE, "", n=1, regex=True).nunique() > 2
        and not _mostly(samples[name], r"\d{8}$|\d{5}$")
    ]
    if timed:
        exact = [n for n in timed if _mostly(samples[n], r".*:\d\d(\.\d+)? ?(Z|[+-]\d\d:?\d\d)$")]
        return (exact or [name for name in timed if "utc" in plain(name)] or timed)[:1]
    by_name = {plain(name): name for name in table}
    if not dated and {"year", "month", "day"} <= by_name.keys():
        parts = ("year", "month", "day", "hour", "minute")
        return [by_name[part] for part in parts if part in by_name]
    if not dated:
        raise ValueError(
            f"{table.attrs['source']}: no column holds dates. Name one with the option time. "
            f"The columns are: {checks.some(table.columns, 30)}."
        )
    others = {name: sample for name, sample in samples.items() if name not in dated}
    clocks = [
        name for name, sample in others.items() if _mostly(sample, r"\d\d?(:\d\d|\s*[AaPp]\.?[Mm])")
    ]
    periods = [
        name
        for name, sample in others.items()
        if re.search(_PERIOD, plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
        and _mostly(sample, r"(?i)(he? ?)?\d{1,4}([.h]\d\d?)?$")
    ]
    return dated[:1] + (clocks + periods)[:1]


def role_of(name: str) -> str | None:
    """Return what a column's name says that it holds."""
    bare = plain(_UNIT.sub(lambda unit: "°" * ("°" in unit[0]), re.sub(r"[][()]", " ", name[:200])))
    return next((role for role, words in ROLES.items() if re.search(words, bare)), None)


def numeric_columns(table: Any, times: list[str]) -> list[str]:
    """Return the columns of numbers, other than times, row numbers and identifiers."""
    found = []
    for name in table:
        sample = _sample(table, name)
        if (
            name in times
            or not _mostly(sample, r"[-+−($€£ ]*[.,]?\d[^:/]*$")
            or _mostly(sample, DATE)
        ):
            continue
        counts = re.fullmatch(r"column 1|unnamed: 0|index|year|month|day|hour|weekday", plain(name))
        constant = sample.nunique() == 1 and re.search(_IDENTITY, plain(name))
        if not counts and not constant and not _mostly(sample, r"\d+[A-Za-z]+\d"):
            found.append(name)
    return found


def value_column(table: Any, times: list[str], role: str) -> str:
    """Return the only column that can hold readings of this role."""
    numeric = numeric_columns(table, times)
    named = [name for name in numeric if role_of(name) == role]
    unnamed = [name for name in numeric if role_of(name) is None]
    found = named or unnamed or (numeric if role == "pv" else [])
    if len(found) == 1:
        return found[0]
    raise ValueError(
        f"{table.attrs['source']}: which column holds the {role}? Name it with the option "
        f"{'load' if role == 'load' else 'for that column'}. The columns of numbers are: "
        f"{checks.some(map(repr, numeric), 40) or 'none'}."
    )


def unit_of(table: Any, name: str) -> str:
    """Return the unit in a column's name, in a column of units, or after the numbers."""
    places = [name]
    for other in table:
        if re.fullmatch(r"units?( of measure\w*)?|uom|eenheid|einheit|unité", plain(other)):
            if len(units := _sample(table, other).unique()) > 1:
                raise ValueError(
                    f"{table.attrs['source']} mixes the units {checks.some(units)}. Choose rows "
                    f"with the option where, as in {other}={units[0]}."
                )
            places += list(units)
    for text in (*places, *_sample(table, name).head(1)):
        if match := _UNIT.search(text[:200]):
            return match[1].replace(" ", "")
    return ""


def parse_where(where: Any) -> dict[str, list[str]]:
    """Return a filter, given as a mapping or as texts of the form COLUMN=VALUE."""
    if isinstance(where, Mapping):
        return {
            str(name): list(map(str, value if pd.api.types.is_list_like(value) else [value]))
            for name, value in where.items()
        }
    parsed: dict[str, list[str]] = {}
    for text in [where] if isinstance(where, str) else where or ():
        name, equals, value = str(text).partition("=")
        if not equals:
            raise ValueError(f"Write where as COLUMN=VALUE or COLUMN=ONE,OTHER; got {text!r}.")
        parsed.setdefault(name.strip(), []).append(value)
    return parsed


def filtered(table: Any, where: dict[str, list[str]]) -> tuple[Any, Array]:
    """Return the rows that pass a filter, and a label for each one's combination of values."""
    keep, labels = np.ones(len(table), bool), np.full(len(table), "", object)
    for name, wanted in where.items():
        codes, cells = pd.factorize(texts(table[find_column(table, name)]))
        known = np.array([plain(cell) for cell in cells], object)
        values = [
            v for text in wanted for v in ([text] if plain(text) in known else text.split(","))
        ]
        for value in values:
            if plain(value) not in known:
                raise ValueError(
                    f"{table.attrs['source']}: no row has {value!r} in column {name!r}. "
                    f"It holds: {checks.some(cells, 30)}."
                )
        keep &= np.isin(known, [plain(value) for value in values])[codes]
        labels = labels + known[codes] + "\n"
    if not keep.any():
        raise ValueError(f"{table.attrs['source']}: no row passes every part of the option where.")
    return table[keep], labels[keep]


def require_one_series(table: Any, wall: Array, chosen: Iterable[str]) -> None:
    """Refuse a long table in which several meters take turns, unless the filter chose them."""
    settled = {find_column(table, name) for name in chosen}
    for name in table:
        if name not in settled and re.search(_IDENTITY, plain(name)):
            codes, cells = pd.factorize(texts(table[name]))
            if 1 < len(cells) <= len(table) / 10 and not re.search("time|reading", plain(name)):
                changes = np.count_nonzero(np.diff(codes[np.argsort(wall, kind="stable")]))
                if changes > 2 * len(cells) and not _mostly(pd.Series(cells), r"\d+[.,]\d+$"):
                    raise ValueError(f"{table.attrs['source']} {several_series(name, cells)}")


def several_series(name: str, cells: Iterable[str]) -> str:
    """Return the advice for a column that tells several series apart."""
    cells = list(cells)
    return (
        f"holds several series: column {name!r} has {checks.some(map(repr, cells))}. Choose with "
        f'the option where, as in "{name}={cells[0]}". Values joined by commas are added up.'
    )
