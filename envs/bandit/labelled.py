"""Turns a labelled table into contexts and classes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.tables import MISSING, find_column, numbers, place, plain, read_table, texts

MAX_CLASSES, MAX_FEATURES, MAX_CELLS = 1000, 20_000, 2**29
_LARGEST = 1e30
_MOST_GUESSED_NUMBERS = 12
_LABEL_NAMES = ("label", "target", "class", "y")


class Labelled(NamedTuple):
    """A float32 row of features and a class number for each example, and the names of both."""

    contexts: Array
    labels: Array
    feature_names: list[str]
    classes: list[Any]


def read_labelled(
    data: Any, label: str | None, columns: Sequence[str] | None, decimal: str | None
) -> Labelled:
    """Read "digits", a pair of features and labels, a DataFrame or a file."""
    if isinstance(data, str) and data == "digits":
        from sklearn.datasets import load_digits

        data = load_digits(return_X_y=True)
    if isinstance(data, tuple | list):
        if label is not None:
            raise ValueError("label names a column, but this data has its labels apart.")
        return _from_pair(data, columns, decimal)
    if not isinstance(data, str | pd.DataFrame) and not hasattr(data, "__fspath__"):
        raise TypeError(
            'data must be "digits", "linear", a path, a DataFrame or a pair (features, labels); '
            f"got {data!r:.100}."
        )
    table = read_table(data, decimal=decimal)
    if label is None:
        usual = [name for name in table if plain(name) in _LABEL_NAMES]
        if len(usual) > 1:
            raise ValueError(f"Any of {checks.some(usual)} could hold the classes. Give label.")
        label = usual[0] if usual else table.columns[-1]
        most = min(len(table) // 2, _MOST_GUESSED_NUMBERS)
        if not usual and _numeric(table, label) and table[label].nunique() > max(most, 2):
            raise ValueError(
                f"{table.attrs['source']}: the last column, {label!r}, looks like a measurement. "
                "Name the column of classes with the option label."
            )
    return _from_table(table, find_column(table, label), columns)


def _from_pair(data: Any, columns: Sequence[str] | None, decimal: str | None) -> Labelled:
    if len(data) != 2 or np.ndim(data[0]) < 2 or np.shape(data[1]) != (len(data[0]),):
        raise ValueError(
            "data must be a pair of features, with a row for each example, and one label for each "
            f"row; got shapes {checks.some(np.shape(part) for part in data)}."
        )
    features, labels = data
    if not isinstance(features, pd.DataFrame):
        features = pd.DataFrame(np.asarray(features).reshape(len(features), -1))
    name = "the labels"
    table = read_table(features.assign(**{name: np.asarray(labels)}), decimal=decimal)
    return _from_table(table, name, columns)


def _from_table(table: Any, label: str, columns: Sequence[str] | None) -> Labelled:
    source = table.attrs["source"]
    if columns is None:
        chosen = [name for name in table if name != label and not _is_row_number(table, name)]
    else:
        chosen = [
            find_column(table, n) for n in ([columns] if isinstance(columns, str) else columns)
        ]
    if label in chosen:
        raise ValueError(f"{label!r} holds the labels, so it cannot be one of the columns too.")
    if not chosen:
        raise ValueError(f"{source} needs a column of features besides the labels, {label!r}.")
    labels, classes = _classes(table, label)
    parts = {name: _feature(table, name) for name in chosen}
    names = [each for _, part_names in parts.values() for each in part_names]
    if len(names) > MAX_FEATURES or len(names) * len(table) > MAX_CELLS:
        widest = max(parts, key=lambda name: len(parts[name][1]))
        raise ValueError(
            f"{source} makes {len(names):,} features, {len(parts[widest][1]):,} of them from "
            f"{widest!r}. The limits are {MAX_FEATURES:,} features and {MAX_CELLS:,} numbers in "
            "all. Pick the ones to use with the option columns."
        )
    contexts, first = np.zeros((len(table), len(names)), np.float32), 0
    for values, part_names in parts.values():
        if values.dtype == float:
            contexts[:, first] = values
        else:
            contexts[np.arange(len(table)), first + values] = 1
        first += len(part_names)
    return Labelled(contexts, labels, names, classes)


def _is_row_number(table: Any, name: str) -> bool:
    """Return whether a column only numbers the rows. In a sorted table it gives the label away."""
    is_first = name == table.columns[0] == "column 1" and "column 2" not in table
    return (is_first or plain(name) in ("id", "index", "unnamed: 0")) and table[name].is_unique


def _numeric(table: Any, name: str) -> bool:
    """Return whether most of a column is numbers, so that a stray word in it is a mistake."""
    if pd.api.types.is_numeric_dtype(table[name]):
        return True
    cells = texts(table[name])
    cells = cells[~cells.str.lower().isin(MISSING)]
    number = "[-+−($€£\\s]*[.,]?\\d[\\d.,'’\\s\u00a0\u202f]*([eE][-+]?\\d+)?[-)%$€£\\s]*"
    return bool(len(cells) and cells.str.fullmatch(number).mean() > 0.8)


def _categories(cells: Any) -> tuple[Array, list[Any]]:
    """Number texts in alphabetical order, whatever their case. Each keeps its usual spelling."""
    cells = cells.str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
    codes, _ = pd.factorize(cells.str.lower(), sort=True)
    counts = pd.DataFrame({"code": codes, "text": cells.to_numpy()}).value_counts()
    usual = counts.reset_index().drop_duplicates("code").sort_values("code")
    return np.asarray(codes, np.int64), usual["text"].tolist()


def _complete(table: Any, name: str, missing: Array) -> None:
    if missing.any():
        raise ValueError(
            f"{place(table, int(missing.argmax()))} has no value for {name!r} "
            f"(rows like it: {missing.sum():,}). Fill in or remove those rows, or leave the "
            "column out of the option columns."
        )


def _feature(table: Any, name: str) -> tuple[Array, list[str]]:
    """Return a column as floats, or as the number of each row's category, and its names."""
    if not _numeric(table, name):
        codes, categories = _categories(texts(table[name]))
        return codes, [f"{name} = {category}" for category in categories]
    values = numbers(table, name)
    _complete(table, name, np.isnan(values))
    if (large := np.abs(values) > _LARGEST).any():
        raise ValueError(f"{place(table, int(large.argmax()))}: {name!r} is beyond ±{_LARGEST:g}.")
    return values, [name]


def _classes(table: Any, label: str) -> tuple[Array, list[Any]]:
    cells = texts(table[label])
    # "None" and "unknown" can be the names of classes.
    _complete(table, label, cells.str.lower().isin(("", "?", "nan", "na", "n/a")).to_numpy(bool))
    if cells.str.fullmatch(r"[-+]?\d{1,15}([.,]0+)?").all():
        distinct, labels = np.unique(numbers(table, label), return_inverse=True)
        classes = distinct.astype(np.int64).tolist()
    else:
        labels, classes = _categories(cells)
    if not 2 <= len(classes) <= min(MAX_CLASSES, max(20, len(table) // 2)):
        raise ValueError(
            f"{table.attrs['source']}: {label!r} has {len(classes):,} different values in "
            f"{len(table):,} rows, so it does not hold classes (from 2 to {MAX_CLASSES:,}, that "
            "recur). Name the column that does with the option label."
        )
    return labels.astype(np.int64), classes
