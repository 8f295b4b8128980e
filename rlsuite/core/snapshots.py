"""Takes the arrays out of a kernel's NamedTuple for saving, and puts checked ones back."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rlsuite.core.arrays import Array


def array_fields(fields: Any, prefix: str = "") -> dict[str, Array]:
    """Return the arrays in nested NamedTuples by dotted path, leaving out `scratch` fields."""
    arrays = {}
    for name, value in fields._asdict().items():
        if name != "scratch" and isinstance(value, np.ndarray):
            arrays[prefix + name] = value
        elif name != "scratch" and hasattr(value, "_asdict"):
            arrays |= array_fields(value, f"{prefix}{name}.")
    return arrays


def restore_fields(
    fields: Any, saved: dict[str, Any], growing: Collection[str] = (), prefix: str = ""
) -> Any:
    """Return `fields` holding the saved arrays, each of the type and shape that it has now.

    The arrays whose paths are in `growing` may differ in length.
    """
    replaced = {}
    for name, value in fields._asdict().items():
        path = prefix + name
        if name != "scratch" and hasattr(value, "_asdict"):
            replaced[name] = restore_fields(value, saved, growing, f"{path}.")
        elif name != "scratch" and isinstance(value, np.ndarray):
            array = checked_like(path, saved[path], value, any_length=path in growing)
            if path in growing:
                replaced[name] = np.array(array, order="C")
            else:
                value[...] = array
    return fields._replace(**replaced)


def checked_like(name: str, array: Any, like: Array, *, any_length: bool = False) -> Array:
    """Return an array from a file if it has the type and shape of `like`, and holds no NaN."""
    skip = int(any_length)
    if not (
        isinstance(array, np.ndarray)
        and (array.dtype, array.ndim, array.shape[skip:])
        == (like.dtype, like.ndim, like.shape[skip:])
    ):
        raise ValueError(f"{name} should be a {like.dtype} array of shape {like.shape}.")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError(f"{name} holds NaN.")
    return array


def indices_within(array: Array, stop: int, *, start: int = 0) -> bool:
    """Return whether every entry lies from `start` up to, but not including, `stop`."""
    return bool(np.all((array >= start) & (array < stop)))
