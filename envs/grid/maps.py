"""Reads text maps."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.files import read_text
from rlsuite.envs.finite.env import known_name

MAX_CELLS, MAX_LINES = 16_000_000, 100_000
FLOOR, WALL, START, GOAL, PIT, CLIFF = b".#SGPC"
TELEPORTS = "ABDETUVW"

# FrozenLake's letters are welcome, and letter case matters only for teleports.
_SYNONYMS = str.maketrans("sgpcFfHh", "SGPC..PP")
_UNKNOWN = re.compile(f"[^.#SGPC{TELEPORTS}{TELEPORTS.lower()}]")
_SEPARATOR = re.compile("[,;\t|]")
#: What only a title or a note has: a word with a vowel, or one in another script.
_WORD = re.compile(r"(?i)[aeiouy][a-z]{2}|[a-z][aeiouy][a-z]|[a-z]{2}[aeiouy]|[^\W\d_a-z]{2}")
_MARKUP = re.compile(r'"?sep=.?"?|```\w*')
_SPACING = str.maketrans("", "", ' \t,;|"')
_FLOORS = frozenset(".Ff")
_SYMBOLS = (
    ". floor, # wall, S start, G goal, P pit, C cliff, and a teleport from one of "
    f"{TELEPORTS} to its lower-case letter"
)


def read_map(
    option: str, given: Any, named: Mapping[str, str], synonyms: Mapping[int, int] = {}
) -> tuple[Array, str | None, bool]:
    """Return the cells of a name, file or map; its name if any; and whether it was a file."""
    if isinstance(given, list | tuple | np.ndarray):
        given = "".join("".join(map(str, row)) + "\n" for row in given)
    if not isinstance(given, str | os.PathLike):
        raise ValueError(f"{option} must be a name, a path or a map; got {given!r}.")
    if isinstance(given, str) and (name := known_name(given[:100], named)):
        return parse_map(named[name]), name, False
    if isinstance(given, os.PathLike) or os.path.isfile(given):  # noqa: PTH113
        text = read_text(given, max_bytes=4 * MAX_CELLS)
        return parse_map(text.translate(synonyms), str(given)), None, True
    if "\n" not in given and re.search("[a-z]{3}", given):
        names = checks.unknown(option, given, named)
        raise ValueError(f"{names} There is no file of that name either.")
    return parse_map(given.translate(synonyms)), None, False


def enlarged(cells: Array, scale: int) -> Array:
    """Return a map with a square of cells for each one. A start or a landing stays one cell."""
    if cells.size * scale**2 > MAX_CELLS:
        raise ValueError(f"A grid may have at most {MAX_CELLS:,} cells. Lower scale={scale}.")
    single = np.isin(cells, [START, *TELEPORTS.lower().encode()])
    larger = np.where(single, FLOOR, cells).repeat(scale, 0).repeat(scale, 1)
    larger[::scale, ::scale] = cells
    return larger


def parse_map(text: str, source: str = "the map") -> Array:
    """Return a map as an array of character codes.

    Rows may be indented. Cells may be separated by spaces, or as a spreadsheet saves them, where
    an empty cell is floor. In a drawing without dots, spaces are floor. Lines of words above and
    below the map are skipped.
    """
    too_large = ValueError(
        f"A map may have at most {MAX_CELLS:,} cells and {MAX_LINES:,} lines; {source} is larger."
    )
    if len(text) > 4 * MAX_CELLS or sum(map(text.count, " ,;\t|")) > 2 * MAX_CELLS:
        raise too_large
    # Word processors and spreadsheets turn three dots into an ellipsis.
    text = text.lstrip("\ufeff").replace("…", "...").replace("\r\n", "\n")
    lines = dict(enumerate(text.replace("\r", "\n").split("\n", MAX_LINES + 1), 1))
    if not lines[len(lines)]:
        lines.popitem()
    if len(lines) > MAX_LINES:
        raise too_large
    lines = _without_captions(lines)
    if any(_SEPARATOR.search(line.strip()) for line in lines.values()):
        if sum(map(text.count, ",;\t|")) > MAX_CELLS:
            raise too_large
        parts = _sheet(lines, source)
    else:
        parts = _drawing(lines)
    if not parts:
        raise ValueError(f"There are no rows in {source}. Draw one with {_SYMBOLS}.")
    numbers = list(parts)
    rows = [_row(parts[n], lines[n], f"Line {n} of {source}") for n in numbers]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    for number, row in zip(numbers, rows, strict=True):
        if len(row) != width:
            raise ValueError(
                f"Line {number} of {source} has {len(row)} cells, but other rows have {width}. "
                "Make all rows equally long."
            )
    if width * len(rows) > MAX_CELLS:
        raise too_large
    joined = "".join(rows)
    if "S" not in joined:
        raise ValueError(f"There is no start in {source}. Mark at least one cell with S.")
    for letter in TELEPORTS:
        if (letter in joined) != joined.count(letter.lower()):
            first = joined.index(letter if letter in joined else letter.lower())
            raise ValueError(
                f"Line {numbers[first // width]} of {source}, cell {first % width + 1}: a "
                f"teleport needs {letter} where it starts and exactly one {letter.lower()} where "
                "it lands."
            )
    return np.frombuffer(joined.encode(), np.uint8).reshape(len(rows), width)


def map_text(cells: Array) -> str:
    """Return the text that `parse_map` reads as `cells`."""
    return "".join(row.tobytes().decode() + "\n" for row in cells)


def _without_captions(lines: dict[int, str]) -> dict[int, str]:
    """Drop the titles above a map and the notes below it, but never a row with a slip in it."""
    bare = {number: line.translate(_SPACING).strip() for number, line in lines.items()}
    widths = [
        len(cells)
        for cells in bare.values()
        if cells and not _UNKNOWN.search(cells.translate(_SYNONYMS))
    ]

    def is_caption(number: int) -> bool:
        line, cells = lines[number].strip(" \t,;|")[:1000], bare[number]
        if not (widths and _UNKNOWN.search(cells.translate(_SYNONYMS))):
            return False
        row_like = len(cells) in (widths[0], widths[-1]) and " " not in line
        return bool(_MARKUP.fullmatch(line) or (_WORD.search(line) and not row_like))

    captions: set[int] = set()
    filled = [number for number, cells in bare.items() if cells]
    for edge in filled, reversed(filled):
        captions.update(itertools.takewhile(is_caption, edge))
    return {number: line for number, line in lines.items() if number not in captions}


def _drawing(lines: dict[int, str]) -> dict[int, list[str]]:
    """Return the rows of plain text by line number. Spaces part the cells, or else are floor."""
    rows = {n: row for n, line in lines.items() if (row := line.strip().strip('"').strip())}
    parts = {number: row.split() for number, row in rows.items()}
    spaced = all(len(part) == 1 for row in parts.values() for part in row)
    aligned = len({(lines[number].index(row), len(row)) for number, row in rows.items()}) == 1
    if aligned and not spaced and not any(map(_FLOORS.intersection, rows.values())):
        return {number: [row.replace(" ", ".")] for number, row in rows.items()}
    return parts


def _sheet(lines: dict[int, str], source: str) -> dict[int, list[str]]:
    """Return the cells of a spreadsheet by line number, without its empty margins."""
    rows = {
        number: [part.strip().strip('"') for part in _SEPARATOR.split(line)]
        for number, line in lines.items()
        if line.strip(" ")
    }
    filled = {number: row for number, row in rows.items() if any(row)}
    if not filled:
        return {}
    used = {column for row in filled.values() for column, part in enumerate(row) if part}
    inner = {number: row[min(used) : max(used) + 1] for number, row in filled.items()}
    typed_floor = any(_FLOORS.intersection("".join(row)) for row in inner.values())
    if all(map(all, inner.values())) and typed_floor:
        return inner
    # Here floor is left empty, so an empty row or column at the edge could be either.
    edges = [f"Line {n}" for n in (min(rows), max(rows)) if n not in filled]
    edges += [f"Column {c + 1}" for c in (0, max(map(len, rows.values())) - 1) if c not in used]
    if edges:
        raise ValueError(
            f"{edges[0]} of {source} is empty, so it could be floor or a margin. Type '.' in one "
            "of its cells, or delete it."
        )
    return {number: [part or "." for part in row] for number, row in rows.items()}


def _row(parts: list[str], line: str, where: str) -> str:
    if len(parts) > 1 and any(len(part) > 1 for part in parts):
        raise ValueError(
            f"{where} is not a row of cells: {line.strip()!r:.60}. Each cell is one symbol, and "
            "floor is '.'. A title or a note goes above or below the map."
        )
    row = "".join(parts).translate(_SYNONYMS)
    if unknown := _UNKNOWN.search(row):
        raise ValueError(
            f"{where} has the unknown symbol {unknown.group()!r} in cell {unknown.start() + 1}. "
            f"Use {_SYMBOLS}."
        )
    return row
