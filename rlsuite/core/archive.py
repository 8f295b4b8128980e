"""A zip of one JSON manifest and `.npy` arrays. Reading it runs and imports nothing it names."""

import json
import math
import os
import zipfile
from collections import deque
from typing import Any

import numpy as np
from gymnasium import spaces

from rlsuite.core.arrays import Array
from rlsuite.core.files import StrPath, replacing
from rlsuite.core.schedules import Schedule

FORMAT_VERSION = 1
MAX_BYTES = 16 * 2**30
#: Parsed JSON takes up to this many times the memory of its text.
_MANIFEST_WEIGHT = 64
#: The longest that a space or an empty array may be. Neither takes room in the file.
_MOST_ENTRIES = 2**24
_MANIFEST = "manifest.json"
_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SMALL = 64
_SPACES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "Discrete": (spaces.Discrete, ("n", "start", "dtype")),
    "MultiDiscrete": (spaces.MultiDiscrete, ("nvec", "start", "dtype")),
    "MultiBinary": (spaces.MultiBinary, ("n",)),
    "Box": (spaces.Box, ("low", "high", "dtype")),
    "Tuple": (spaces.Tuple, ("spaces",)),
    "Dict": (spaces.Dict, ("spaces",)),
}


def write_archive(path: StrPath, content: dict[str, Any]) -> None:
    """Write nested containers of numbers, text, arrays, estimators and spaces, atomically."""
    arrays: list[Array] = []
    manifest = json.dumps(
        {"format": FORMAT_VERSION} | _encode(content, arrays, ""), allow_nan=False
    )
    if sum(array.nbytes for array in arrays) + _MANIFEST_WEIGHT * len(manifest) > MAX_BYTES:
        raise ValueError(
            f"{path} could not be loaded again: it would need over {MAX_BYTES >> 30} GiB. "
            "Keep less, or keep it in arrays."
        )
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_MANIFEST, manifest)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def read_archive(path: StrPath) -> dict[str, Any]:
    """Return what `write_archive` wrote. A file that is not whole raises `ValueError`."""
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            with zipfile.ZipFile(file) as archive:
                _require_room(archive)
                with archive.open(_MANIFEST) as member:
                    manifest = json.loads(member.read(archive.getinfo(_MANIFEST).file_size))
                if manifest["format"] == FORMAT_VERSION:
                    return dict(_decode(manifest, archive, set()))
        except Exception as error:  # Each layer of a damaged zip fails in a way of its own.
            raise damaged(path, error) from error
    raise ValueError(
        f"{path} has format version {manifest['format']!r}, and this rlsuite reads version "
        f"{FORMAT_VERSION}. Upgrade rlsuite."
    )


def damaged(path: StrPath, cause: Exception) -> ValueError:
    """Return the error for a file that cannot be loaded."""
    reason = f"Missing {cause}" if isinstance(cause, KeyError) else str(cause).rstrip(".")
    if isinstance(cause, MemoryError):
        return ValueError(
            f"{path} is too large to load, or is damaged. {reason:.300}".strip() + "."
        )
    return ValueError(
        f"{path} is damaged, or was not saved by rlsuite. {reason:.600}. Copy or save it again."
    )


def _require_room(archive: zipfile.ZipFile) -> None:
    """Refuse an archive that memory cannot hold twice: as it is read, and within the agent."""
    members, room = archive.infolist(), MAX_BYTES
    # The other methods unpack without limit, whatever size a member states.
    if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
        raise ValueError("It is not compressed as rlsuite compresses")
    if hasattr(os, "sysconf"):
        room = min(room, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
    needed = sum(member.file_size for member in members)
    needed += _MANIFEST_WEIGHT * archive.getinfo(_MANIFEST).file_size
    if needed > room:
        raise MemoryError(
            f"It needs {needed / 2**30:,.1f} GiB, and the limit here is {room / 2**30:.1f} GiB"
        )


def _encode(value: Any, arrays: list[Array], where: str) -> Any:
    """Return JSON data, in which ``{"$": kind, "value": ...}`` stands for what JSON lacks."""

    def tagged(kind: str, inner: Any) -> Any:
        return {"$": kind, "value": _encode(inner, arrays, where)}

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return tagged("float", repr(value))
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        if value.size <= _SMALL and value.dtype.kind in "biuf":
            return tagged("small", [value.dtype.name, value.shape, value.ravel().tolist()])
        arrays.append(value)
        return tagged("array", len(arrays) - 1)
    if isinstance(value, dict):
        if all(isinstance(key, str) and key != "$" for key in value):
            return {key: _encode(item, arrays, f"{where}.{key}") for key, item in value.items()}
        return tagged("dict", [list(pair) for pair in value.items()])
    if isinstance(value, list):
        return [_encode(item, arrays, where) for item in value]
    if isinstance(value, Schedule):
        return tagged("schedule", list(value))
    if type(value) in _CONTAINERS.values():
        return tagged(type(value).__name__, list(value))
    if isinstance(value, deque):
        return tagged("deque", [list(value), value.maxlen])
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return tagged("generator", value.bit_generator.state)
    if isinstance(value, np.dtype):
        return value.name
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    for kind, (cls, fields) in _SPACES.items():
        if isinstance(value, cls):
            return tagged(kind, {field: getattr(value, field) for field in fields})
    if hasattr(value, "__sklearn_tags__") and not isinstance(value, type):
        from rlsuite.core.estimators import dump_estimator

        return tagged("estimator", np.frombuffer(dump_estimator(value, where[1:]), np.uint8))
    raise TypeError(
        f"Cannot save {where.lstrip('.')}, which holds a {type(value).__name__}. Use numbers, "
        "text, arrays, scikit-learn estimators and containers of them, or override get_state and "
        "set_state."
    )


def _decode(data: Any, archive: zipfile.ZipFile, used: set[int]) -> Any:
    if isinstance(data, list):
        return [_decode(item, archive, used) for item in data]
    if not isinstance(data, dict):
        return data
    if "$" not in data:
        return {key: _decode(item, archive, used) for key, item in data.items()}
    kind, value = data["$"], _decode(data["value"], archive, used)
    match kind:
        case "float":
            return float(value)
        case "small" if np.dtype(value[0]).kind in "biuf":
            return _bounded(np.array(value[2], value[0]).reshape(value[1]))
        case "array" if type(value) is int and value not in used:
            used.add(value)  # Reading one member many times would get round the size limit.
            return _bounded(_read_array(archive, f"{value}.npy"))
        case "dict":
            return dict(value)
        case "schedule":
            return Schedule(*value)
        case "deque" if isinstance(value[0], list):
            return deque(*value)
        case "estimator":
            from rlsuite.core.estimators import load_estimator

            return load_estimator(value.tobytes())
        case "generator":
            generator = np.random.default_rng()
            generator.bit_generator.state = value
            return generator
    if kind in _SPACES:
        cls, fields = _SPACES[kind]
        space = cls(**{field: value[field] for field in fields})
        if kind == "MultiBinary" and math.prod(space.shape) > _MOST_ENTRIES:
            raise ValueError(f"It names a space of over {_MOST_ENTRIES:,} entries")
        return space
    if kind not in _CONTAINERS or not isinstance(value, list):
        raise ValueError(f"It holds an unreadable {kind!r:.40}")
    return _CONTAINERS[kind](value)


def _bounded(array: Array) -> Array:
    if not array.nbytes and math.prod(filter(None, array.shape)) > _MOST_ENTRIES:
        raise ValueError(f"It holds an empty array of shape {array.shape}")
    return array


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - member.tell():
            raise ValueError(f"{name} does not hold the array that its header describes")
        member.seek(0)
        return np.asarray(np.lib.format.read_array(member, allow_pickle=False))
