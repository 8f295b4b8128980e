"""Array types, and helpers for the buffers that kernels write to."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rlsuite.core.jit import kernel

Array: TypeAlias = NDArray[Any]

_CACHE_LINE = 64


def padded(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """Return zeros that share no cache line with another array, and so with another thread."""
    size = shape if isinstance(shape, int) else math.prod(shape)
    margin = _CACHE_LINE // np.dtype(dtype).itemsize
    return np.zeros(size + 2 * margin, dtype)[margin : margin + size].reshape(shape)


def padded_copy(array: Array) -> Array:
    """Return a `padded` copy of an array."""
    result = padded(array.shape, array.dtype)
    result[...] = array
    return result


def grown(array: Array, rows: int) -> Array:
    """Return a copy of `array` lengthened to `rows` with zeros."""
    result = np.zeros((rows, *array.shape[1:]), array.dtype)
    result[: len(array)] = array
    return result


@kernel
def copy_into(target: Array, source: Array) -> None:
    """Copy a flat array. Slice assignment would allocate."""
    for i in range(target.size):
        target[i] = source[i]
