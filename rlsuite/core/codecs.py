"""Conversion between the values of a Gymnasium space and the flat arrays that kernels see.

Countable spaces become int64 indices that start at zero. Everything else becomes floats.
Nothing is written without being checked, because kernels check no bounds.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rlsuite.core.arrays import Array, padded


class Codec:
    """The flat form of a space.

    Parameters
    ----------
    space : Space
    role : {"observation", "action"}
        Continuous actions must lie within their bounds; observations need only be finite.

    Attributes
    ----------
    size : int
        The length of the flat array.
    counts : ndarray or None
        For a countable space, how many values each entry has.
    low, high : ndarray
        The bounds of each entry of the flat array, both included.
    """

    def __init__(self, space: Space[Any], role: str) -> None:
        self.space, self.role = space, role
        self.counts, self._starts = _counts_and_starts(space)
        self._nested = self.counts is None and not isinstance(space, spaces.Box)
        self.dtype: Any = np.int64
        if self.counts is not None:
            self.low, self.high = np.zeros_like(self.counts), self.counts - 1
        else:
            box = spaces.flatten_space(space) if self._nested else space
            if not isinstance(box, spaces.Box):
                raise ValueError(f"The {role} space {space} has no fixed size.")
            self.dtype = np.float64 if box.dtype == np.float64 else np.float32
            self.low, self.high = (b.ravel().astype(self.dtype) for b in (box.low, box.high))
        self.size = self.low.size
        self.shape = (self.size,) if space.shape is None else space.shape
        self._from_zero = not self._starts.any()
        #: The whole numbers that are their own flat form.
        self._indices = range(
            space.n if isinstance(space, spaces.Discrete) and self._from_zero else 0
        )

    def buffer(self) -> Array:
        """Return a flat array that can hold one value."""
        return padded(self.size, self.dtype)

    def encode(self, values: Any) -> tuple[Array, bool]:
        """Return one value or a batch as checked rows, and whether it was a single value."""
        if type(values) in (int, np.int64) and int(values) in self._indices:
            return np.array([[values]], np.int64), True
        try:
            array = np.asarray(self._flatten(values) if self._nested else values)
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise self._refuse(values) from error
        single = array.shape == self.shape
        kinds = "biuf" if self.counts is None else "biu"
        if array.dtype.kind not in kinds or not (single or array.shape[1:] == self.shape):
            raise self._refuse(values)
        rows = array.reshape(-1, self.size)
        if rows.dtype == self.dtype:
            rows = rows.copy()
        else:
            with np.errstate(over="ignore"):
                rows = rows.astype(self.dtype, order="C")
        if not self._from_zero:
            rows -= self._starts
        valid = self.within(rows)
        if np.count_nonzero(valid) < valid.size:
            raise self._refuse(values if single else array[valid.all(axis=1).argmin()].tolist())
        return rows, single

    def within(self, rows: Array) -> Array:
        """Return which entries of flat values a kernel may be given."""
        if self.counts is None and self.role == "observation":
            return np.asarray(np.isfinite(rows))
        return np.asarray(np.isfinite(rows) & (rows >= self.low) & (rows <= self.high))

    def decode(self, rows: Array) -> Array:
        """Return flat rows as a new batch of the space's values."""
        values = rows if self._from_zero else rows + self._starts
        return values.astype(self.space.dtype or self.dtype).reshape(len(rows), *self.shape)

    def writer(self, buffer: Array) -> Callable[[Any], None]:
        """Return a function that checks one value and writes it to `buffer`."""
        view: Any = buffer.data

        def write(value: Any) -> None:
            rows, single = self.encode(value)
            if not single:
                raise self._refuse(value)
            buffer[:] = rows[0]

        if count := len(self._indices):

            def write_index(value: Any) -> None:
                try:
                    view[0] = value
                except (TypeError, ValueError):
                    raise self._refuse(value) from None
                if not 0 <= view[0] < count:
                    view[0] = 0
                    raise self._refuse(value)

            return write_index

        if self.counts is not None and len(self.shape) == 1 and self._from_zero:
            counts, size = self.counts.tolist(), self.size

            def write_indices(value: Any) -> None:
                try:
                    parts = value.tolist() if type(value) is np.ndarray else value
                    i = 0
                    for part in parts:
                        view[i] = part
                        if not 0 <= view[i] < counts[i]:
                            break
                        i += 1
                    if i == size:
                        return
                except (TypeError, ValueError, IndexError):
                    pass
                buffer[:] = 0
                write(value)

            return write_indices

        if isinstance(self.space, spaces.Box) and self.size <= 64:
            shape, dtype, shaped = self.shape, buffer.dtype, buffer.reshape(self.shape)
            # The tightest bounds pass most values at once; `write` judges the rest.
            bounded = self.role == "action"
            low, high = float(self.low.max()), float(self.high.min())

            def write_floats(value: Any) -> None:
                if type(value) is not np.ndarray or value.shape != shape or value.dtype != dtype:
                    return write(value)
                shaped[...] = value
                floats = view.tolist()
                if not math.isfinite(sum(floats)) or (
                    bounded and (min(floats) < low or max(floats) > high)
                ):
                    write(value)
                return None

            return write_floats
        return write

    def reader(self, buffer: Array) -> Callable[[], Any]:
        """Return a function that gives what `buffer` holds as a new value of the space."""
        view: Any = buffer.data
        if isinstance(self.space, spaces.Discrete):
            start = int(self.space.start)
            return lambda: view[0] + start
        if isinstance(self.space, spaces.Tuple) and not self._nested:
            return lambda: tuple((buffer + self._starts).tolist())
        if self._nested:
            return lambda: spaces.unflatten(self.space, buffer.copy())
        if buffer.dtype == self.space.dtype and self._from_zero:
            return buffer.reshape(self.shape).copy
        return lambda: self.decode(buffer[None])[0]

    def _flatten(self, values: Any) -> Any:
        if isinstance(values, list):
            return [spaces.flatten(self.space, value) for value in values]
        return spaces.flatten(self.space, values)

    def _refuse(self, value: Any) -> ValueError:
        if isinstance(self.space, spaces.Discrete):
            first = int(self.space.start)
            fix = f"Use a whole number from {first} to {first + int(self.space.n) - 1}."
        elif self.counts is not None:
            fix = f"Use whole numbers within the space, in the shape {self.shape}."
        elif self.role == "action":
            fix = f"Use finite numbers within the bounds, in the shape {self.shape}."
        else:
            fix = f"Use finite numbers in the shape {self.shape}."
        return ValueError(f"The {self.role} {value!r:.200} is not in {self.space}. {fix}")


def _counts_and_starts(space: Space[Any]) -> tuple[Array | None, Array]:
    counts: Any
    starts: Any
    if isinstance(space, spaces.Discrete):
        counts, starts = space.n, space.start
    elif isinstance(space, spaces.MultiDiscrete):
        counts, starts = space.nvec, space.start
    elif isinstance(space, spaces.MultiBinary):
        counts, starts = np.full(space.shape, 2), np.zeros(space.shape)
    elif isinstance(space, spaces.Tuple) and all(isinstance(s, spaces.Discrete) for s in space):
        counts, starts = ([getattr(s, key) for s in space.spaces] for key in ("n", "start"))
    else:
        return None, np.zeros(1, np.int64)
    return np.ravel(counts).astype(np.int64), np.ravel(starts).astype(np.int64)


def mask_size(action_space: Space[Any]) -> int:
    """Return the length of an action mask: only `Discrete` actions have one."""
    return int(action_space.n) if isinstance(action_space, spaces.Discrete) else 0


def full_mask(action_space: Space[Any]) -> Array:
    """Return a mask buffer that allows every action."""
    mask = padded(mask_size(action_space), np.int8)
    mask[:] = 1
    return mask


def encode_masks(masks: Any, rows: int, size: int, *, may_be_empty: bool = False) -> Array:
    """Return one mask, or one for each row, as a checked int8 array of shape (rows, size)."""
    array = np.asarray(masks)
    if array.dtype.kind not in "biuf" or array.shape not in ((size,), (1, size), (rows, size)):
        raise ValueError(
            f"An action mask needs a 0 or 1 for each of {size} actions; got {masks!r:.200}."
        )
    result = np.empty((rows, size), np.int8)
    result[:] = array != 0
    if not (may_be_empty or (np.count_nonzero(result) if rows == 1 else result.any(axis=1).all())):
        raise ValueError("The action mask allows no action. At least one entry must be 1.")
    return result


def mask_writer(buffer: Array) -> Callable[[Any, bool], None]:
    """Return a function of a mask (None allows all) and whether it may be empty."""
    view, size, dtype = buffer.view(np.uint8).data, buffer.size, buffer.dtype
    nothing, everything = bytes(size), b"\1" * size

    def write(mask: Any, may_be_empty: bool) -> None:
        if mask is None:
            view[:] = everything
        elif (
            type(mask) is np.ndarray
            and mask.dtype is dtype
            and len(content := mask.tobytes()) == size
            and content != nothing
        ):
            view[:] = content
        elif size:
            buffer[...] = encode_masks(mask, 1, size, may_be_empty=may_be_empty)[0]

    return write
