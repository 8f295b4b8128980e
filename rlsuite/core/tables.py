"""Tables as people save them: CSV, TSV, xlsx, Parquet or a DataFrame."""

import io
import itertools
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.files import StrPath, read_text

MAX_BYTES = 500_000_000
MAX_COLUMNS, MAX_CELLS = 20_000, 50_000_000
_SHEET_ROWS = 2**20
TEXT = "string[pyarrow]"
#: What people and programs write for "no value", in lower case.
MISSING = (
    *("", "-", "--", "---", "–", "—", "?", ".", "na", "n/a", "n.a.", "#n/a", "#na", "nan", "nat"),
    *("nd", "n/e", "null", "none", "nil", "missing", "empty", "unknown", "unavailable", "no data"),
    *("<na>", "\\n", "k.a.", "#value!", "#div/0!", "#ref!", "#num!", "#name?"),
)
#: How many rows at each end of a file decide its separator, header and footer.
_SAMPLE = 300
_VALUE = re.compile(r"""["'=$€£(+−\s-]*[.,]?\d(?!.*[^\W\d]{4})""")
_UNIT = re.compile(r"[\[(].*[\])]|[kmg]?wh?|°?[cf]|%|utc|", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand |sub)?(totals?|totaal|sum|summe|gesamt|average|mean)\b:?", re.I)


def read_table(source: Any, *, decimal: str | None = None, sheet: str | None = None) -> Any:
    """Return the table in a file, without its titles, footers and empty rows.

    Text stays text, stripped, with "" for an empty cell: `numbers` converts a column. The index
    holds each row's line in the file, for `place`. ``attrs["skipped"]`` lists the footers.

    Parameters
    ----------
    source : path or DataFrame
        The format follows the file's content, not its name. Files over 500 MB, 20,000 columns or
        50 million cells are refused.
    decimal : {".", ","}, optional
        The decimal mark, for files whose numbers do not settle it.
    sheet : str, optional
        The sheet of a workbook that holds several tables.
    """
    if decimal is not None:
        checks.choice("decimal mark", decimal, ".,")
    if isinstance(source, pd.DataFrame | pd.Series):
        name, table = "The table", _from_frame(pd.DataFrame(source))
    elif not isinstance(source, str) and not hasattr(source, "__fspath__"):
        raise TypeError(f"Give the path of a table, or a DataFrame; got {source!r:.80}.")
    else:
        name, table = str(source), _from_file(source, sheet)
    if table.empty:
        raise ValueError(f"{name} holds no rows of data.")
    table.attrs = {"skipped": [], "separator": "", **table.attrs}
    table.attrs.update(source=name, decimal=decimal)
    return table


def place(table: Any, row: int) -> str:
    """Return the file and line of the row at a position, for a message."""
    word = "line" if table.attrs["separator"] else "row"
    return f"{table.attrs['source']}, {word} {table.index[row]}"


def plain(name: Any) -> str:
    """Return a name without the case, spacing and underscores that vary between files."""
    return " ".join(re.sub(r"[_-]", " ", str(name)).casefold().split())


def find_column(table: Any, name: str) -> str:
    """Return the column that has this name in any letter case, or else the one that contains it."""
    wanted = plain(name)
    for found in (
        [column for column in table if column == name],
        [column for column in table if plain(column) == wanted],
        [
            column
            for column in table
            if re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", plain(column))
        ],
    ):
        if len(found) == 1:
            return str(found[0])
    problem = checks.unknown("column", name, found or table.columns)
    raise ValueError(f"{table.attrs['source']}: {problem}")


def texts(column: Any) -> Any:
    """Return a column as stripped text, with "" for an empty cell."""
    return column.astype(TEXT).fillna("").str.strip()


def numbers(table: Any, name: str) -> Array:
    """Return a column as floats, with NaN where a cell is empty or says that it is missing.

    It takes decimal commas, thousands separators, currency signs and a unit after every number.
    Anything else is an error that names the line.
    """
    column = table[name]
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, copy=True, na_value=np.nan)
    else:
        values, typed = np.full(len(column), np.nan), np.zeros(len(column), bool)
        if column.dtype == object:  # A spreadsheet's column can mix numbers with text.
            typed = column.map(pd.api.types.is_number).to_numpy(bool)
            values[typed] = column[typed].to_numpy(float)
        text = texts(column)
        written = ~typed & ~text.str.lower().isin(MISSING).to_numpy(bool)
        values[written] = _parse(table, text[written], np.flatnonzero(written))
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        raise ValueError(f"{place(table, row)}: the value of {name!r} is infinite.")
    return np.asarray(values)


def _parse(table: Any, text: Any, rows: Array) -> Array:
    number = "[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?"
    bare, scale = text, 1.0
    if not (simple := bool(text.str.fullmatch(number).all())):
        bare = text.str.replace("[\\s\u00a0\u202f\u2009'’\"=$€£]", "", regex=True)
        bare = bare.str.replace("[−–]", "-", regex=True)
        bare = bare.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)
        unit = re.search(r"(?<=\d)[^\d.,]+$", bare.iloc[0])
        if unit and bare.str.endswith(unit[0]).all():
            bare, scale = bare.str.removesuffix(unit[0]), 0.01 if unit[0] == "%" else 1.0
    mark = _decimal_mark(table, bare, rows)
    group = "," if mark == "." else "."
    bad = bare.str.contains(group, regex=False).to_numpy(bool, copy=True)
    if bad.any():
        grouped = rf"[+-]?[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}}(\{mark}\d*)?"
        bad &= ~bare.str.fullmatch(grouped).to_numpy(bool)
        bare = bare.str.replace(group, "", regex=False)
    bare = bare.str.replace(",", ".", regex=False)
    if not simple:
        bad |= ~bare.str.fullmatch(number).to_numpy(bool)
    if bad.any():
        first = int(bad.argmax())
        raise ValueError(
            f"{place(table, rows[first])}: {text.iloc[first]!r:.60} in column {text.name!r} is not "
            f"a number with the decimal mark {mark!r}. Correct it, or leave the cell empty."
        )
    return np.asarray(bare.astype("float64[pyarrow]").to_numpy(float) * scale)


def _decimal_mark(table: Any, text: Any, rows: Array) -> str:
    """Return the decimal mark that the column shows, or else the one that the whole file shows."""

    def shown(cells: Any) -> str | None:
        votes = {}
        for mark, other in (".,", ",."):
            fraction = rf"[\d{other}]*\{mark}(\d{{1,2}}|\d{{4,}}|\d+[eE][+-]?\d+)"
            whole = rf"(0?|\d{{4,}}|\d+\{other}[\d{other}]+)\{mark}\d+|\d+(\{other}\d{{3}}){{2,}}"
            votes[mark] = cells.str.fullmatch(f"[+-]?({fraction}|{whole})").sum()
        return max(votes, key=votes.__getitem__) if any(votes.values()) else None

    if mark := table.attrs["decimal"] or shown(text.iloc[:2000]) or shown(text):
        return str(mark)
    # Every number left is whole, or of the form 1,234 or 1.234.
    separator = table.attrs["separator"]
    doubtful = text.str.contains(r"\d[.,]\d" if separator == ";" else r"\d,\d").to_numpy(bool)
    if not doubtful.any():
        return "."
    cells = table.head(_SAMPLE).select_dtypes("string").to_numpy().ravel()
    if mark := shown(pd.Series(cells, dtype=TEXT)) or ("." if separator == "," else None):
        return mark
    first = int(doubtful.argmax())
    raise ValueError(
        f"{place(table, rows[first])}: {text.iloc[first]!r} in column {text.name!r} could have a "
        'decimal mark or a thousands separator. Set the option decimal to "." or ",".'
    )


def _from_file(path: StrPath, sheet: str | None) -> Any:
    with Path(path).open("rb") as file:
        magic = file.read(4)
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES / 1e6:g} MB.")
    if magic == b"\xd0\xcf\x11\xe0":
        raise ValueError(f"{path} is an old or locked Excel file. Save it as xlsx or CSV.")
    if magic == b"PAR1":
        return _from_frame(_parquet(path))
    if magic == b"PK\x03\x04":
        return _trimmed(_sheet(path, sheet), path)
    text = read_text(path, max_bytes=MAX_BYTES).lstrip("\ufeff")
    lines = list(itertools.islice(io.StringIO(text[:4_000_000], newline=None), _SAMPLE))
    bare = [re.sub(r'"[^"]*"', "x", line) for line in lines]
    counts = {mark: sum(mark in line.strip() for line in bare) for mark in "\t;|,"}
    # `csv.Sniffer` gives up on a short table with a title. Commas come last, because they also
    # turn up in numbers and titles.
    separator = next((m for m, n in counts.items() if n > 0.7 * max(counts.values())), ",")
    ending = text[-20_000:].splitlines()[1:]
    width = 1 + max((line.count(separator) for line in lines + ending), default=0)
    _require_size(path, max(text.count("\n"), text.count("\r")), width)
    try:
        grid = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise ValueError(f"{path} is not a regular table: {str(error).strip()}") from error
    table = _trimmed(grid.apply(texts), path)
    table.attrs["separator"] = separator
    return table


def _require_size(name: Any, rows: int, columns: int, unpacked: int = 0) -> None:
    if columns > MAX_COLUMNS or rows * max(columns, 1) > MAX_CELLS or unpacked > MAX_BYTES:
        raise ValueError(
            f"{name} is over the limit of {MAX_COLUMNS:,} columns, {MAX_CELLS:,} cells with the "
            f"empty ones, or {MAX_BYTES / 1e6:g} MB unpacked. Keep only the part that you need."
        )


def _parquet(path: StrPath) -> Any:
    from pyarrow import parquet

    try:
        about = parquet.read_metadata(path)
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        rows, size = sum(g.num_rows for g in groups), sum(g.total_byte_size for g in groups)
        _require_size("it", rows, about.num_columns, size)
        return pd.read_parquet(path)
    except Exception as error:  # Each layer of a damaged file fails in a way of its own.
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from error


def _cells(sheet: Any) -> Any:
    """Return a sheet's values. One stray cell far from the others must not fill the memory."""
    sheet.reset_dimensions()
    rows, widest, seen = [], 0, 0
    for row in itertools.islice(sheet.values, _SHEET_ROWS):
        used = next((i for i in range(len(row), 0, -1) if row[i - 1] is not None), 0)
        rows.append(row[:used])
        widest, seen = max(widest, used), seen + len(row)
        _require_size("it", seen, 1)
    while rows and not rows[-1]:
        rows.pop()
    _require_size("it", len(rows), widest)
    return pd.DataFrame(rows, dtype=object).fillna("")


def _sheet(path: StrPath, wanted: str | None) -> Any:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _require_size("it", 0, 0, sum(member.file_size for member in archive.infolist()))
        with Path(path).open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheets = {sheet.title: _cells(sheet) for sheet in book.worksheets}
        largest = max(grid.size for grid in sheets.values())
    except Exception as error:  # Each layer of a damaged file fails in a way of its own.
        raise ValueError(f"{path} cannot be read as an xlsx workbook: {error}") from error
    if wanted is not None:
        return sheets[checks.choice("sheet", wanted, sheets)]
    tables = [name for name, grid in sheets.items() if grid.size >= largest / 10]
    if len(tables) > 1 and largest:
        raise ValueError(f"{path} has several tables. Set the option sheet: {checks.some(tables)}.")
    return sheets[tables[0]]


def _from_frame(frame: Any) -> Any:
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    if isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.rename_axis(frame.index.name or "time")
    named = any(name is not None and name not in frame for name in frame.index.names)
    frame = frame.reset_index(drop=not named)
    frame = frame.set_axis(_unique([str(name).strip() for name in frame]), axis=1)
    return frame.set_axis(frame.index + 1).dropna(how="all")


def _trimmed(grid: Any, path: StrPath) -> Any:
    """Turn a grid of cells into the table that lies within it."""
    cells = grid.apply(texts)
    filled = (cells != "").to_numpy(bool, copy=True)
    rules = cells.head(_SAMPLE).apply(lambda column: column.str.fullmatch("([-=_]{4,})?"))
    filled[:_SAMPLE][rules.to_numpy(bool).all(axis=1)] = False
    grid = grid.set_axis(np.arange(1, len(grid) + 1))
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if grid.empty:
        return grid
    head = grid.head(_SAMPLE).apply(texts).to_numpy(object)
    names, first, valued = _header(head)
    body = grid.iloc[first:]
    lead = int(((head[first:] != "").mean(axis=0) >= 0.5).argmax()) if len(body) else 0
    skipped = _asides(body, names, lead, bool(valued[lead]))
    footers = [" ".join(texts(body.loc[line])).strip() for line in body.index[skipped][:20]]
    body = body[~skipped]
    used = (body.apply(texts) != "").to_numpy(bool).any(axis=0) if len(body) else valued
    kept = used | (np.array(names) != "")
    body, names = body.loc[:, kept], list(itertools.compress(names, kept))
    if names and not names[-1] and all(names[:-1]) and len(body):
        leading = texts(body.iloc[:, 0])
        if not (leading.is_unique and leading.str.isdigit().all()):
            line = body.index[(texts(body.iloc[:, -1]) != "").to_numpy(bool).argmax()]
            raise ValueError(
                f"{path}, line {line} has more cells than the header. Name every column, and put "
                "quotes around numbers that contain the separator."
            )
        names = ["", *names[:-1]]  # R gives the column of row numbers no place in the header.
    body = body.set_axis(_unique(names), axis=1)
    body.attrs["skipped"] = footers
    return body


def _header(head: Array) -> tuple[list[str], int, Array]:
    """Return the names, the first row of data, and which columns hold numbers or dates."""
    value = np.vectorize(lambda cell: bool(_VALUE.match(cell)), otypes=[bool])(head)
    word = ~value & ~np.vectorize(lambda cell: cell.lower() in MISSING, otypes=[bool])(head)
    later = slice(len(head) // 2, None)
    valued = value[later].sum(axis=0) > word[later].sum(axis=0) / 2
    sizes = (head != "").sum(axis=1)
    full = int((sizes >= np.median(sizes[later])).argmax())
    # A header has words where the rows below it have values. Titles can too, but fewer rows follow.
    labelled = valued & (np.arange(len(valued)) > 0) if valued[1:].any() else valued
    heads = np.any([word[:, c].sum(axis=1) > c.sum() / 2 for c in (valued, labelled)], axis=0)
    heads &= sizes >= min(1 + (len(valued) > 2), sizes.max())
    heads &= ~value[:, valued][:, :1].any(axis=1) & (
        (word[:, valued].sum(axis=1) > 1) | ~value.any(axis=1)
    )
    starts = np.flatnonzero(heads)
    if not starts.size:
        if valued.any() and value[full, valued].all():
            return [f"column {i + 1}" for i in range(head.shape[1])], full, valued
        return list(head[full]), full + 1, valued
    best = starts[np.diff(starts, append=len(head)).argmax()]
    row = int((head == head[best]).all(axis=1).argmax())
    units = head[row, labelled]
    if row and heads[row - 1] and all(map(_UNIT.fullmatch, units)) and max(map(len, units)) > 1:
        merged = [f"{name} {unit}".strip() for name, unit in head[row - 1 : row + 1].T]
        return merged, row + 1, valued
    return list(head[row]), row + 1, valued


def _asides(body: Any, names: list[str], lead: int, lead_is_value: bool) -> Array:
    """Return which rows are repeated headers, comments, totals or footers."""
    first = texts(body.iloc[:, lead])
    aside = (first == names[lead]).to_numpy(bool, copy=True)
    aside[aside] = (body[aside].astype(str) == names).all(axis=1)
    if lead_is_value and len(body):
        aside[0] |= all(_UNIT.fullmatch(cell.strip("-")) for cell in texts(body.iloc[0]))
        aside |= first.str.match(f"(?i)#\\D|{_SUMMARY.pattern}").to_numpy(bool)
    for row in range(len(body) - 1, max(len(body) - _SAMPLE, 0), -1):
        cells = [cell for cell in texts(body.iloc[row]) if cell]
        alone = len(cells) == 1 < len(names) and (lead_is_value or " " in cells[0])
        prose = not _VALUE.match(cells[0]) and cells[0].lower() not in MISSING
        if not (aside[row] or (prose and (alone or lead_is_value or _SUMMARY.fullmatch(cells[0])))):
            break
        aside[row] = True
    return np.asarray(aside)


def _unique(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = " ".join(name.split()) or f"column {number}"
        seen[f"{name} ({number})" if name in seen else name] = None
    return list(seen)
