"""Normal and gamma numbers at about one random word each, for Thompson sampling.

References
----------
Marsaglia and Tsang (2000), "The ziggurat method for generating random variables", and
"A simple method for generating gamma variables".
"""

import math

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.core.rng import uniform, word

_LAYERS, _TAIL = 256, 3.6541528853610088


def _layer_widths() -> Array:
    """Return the half-widths of boxes of equal area that cover exp(-x² / 2), from the bottom up."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    widths = [area / height, _TAIL]
    for _ in range(_LAYERS - 2):
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


_WIDTHS = _layer_widths()
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)


@kernel
def _normal_and_uniform(rng: Array) -> tuple[float, float]:
    """Return a standard normal number, and a uniform one made of the word's spare 24 bits."""
    while True:
        bits = word(rng)
        layer = bits & np.uint64(_LAYERS - 1)
        above = layer + np.uint64(1)
        x = (float(np.int64(bits) >> 32) + 0.5) * 2.0**-31 * _WIDTHS[layer]
        spare = (float((np.int64(bits) >> 8) & 0xFFFFFF) + 0.5) * 2.0**-24
        if abs(x) < _WIDTHS[above]:
            return x, spare
        if layer == 0:
            while True:
                beyond = -math.log(1 - uniform(rng)) / _TAIL
                if -2 * math.log(1 - uniform(rng)) > beyond * beyond:
                    return math.copysign(_TAIL + beyond, x), spare
        height = _HEIGHTS[layer] + uniform(rng) * (_HEIGHTS[above] - _HEIGHTS[layer])
        if height < math.exp(-x * x / 2):
            return x, spare


@kernel
def fast_normal(rng: Array) -> float:
    """Return a standard normal number."""
    return _normal_and_uniform(rng)[0]


@kernel
def gamma_slope(shape: float) -> float:
    """Return the constant that `gamma` needs for a shape, to be kept between draws."""
    return 1 / math.sqrt(9 * (shape + (shape < 1)) - 3)


@kernel
def gamma(rng: Array, shape: float, slope: float) -> float:
    """Return a gamma number of unit scale."""
    centre = shape + (shape < 1) - 1 / 3
    while True:
        x, u = _normal_and_uniform(rng)
        t = slope * x
        root, square = 1 + t, t * t
        # The series of log(1 + t) gives a test that nearly always spares the logarithms.
        if u * min(root, 1.0) > 0.75 * centre * square * square:
            break
        if root > 0 and math.log(1 - u) < 3 * centre * (
            math.log(root) - t + square / 2 - square * t / 3
        ):
            break
    value = centre * root * root * root
    if shape < 1:
        value = max(value * math.pow(1 - uniform(rng), 1 / shape), 1e-300)
    return value
