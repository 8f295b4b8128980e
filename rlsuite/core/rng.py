"""Random numbers for kernels: SplitMix64, with its one word of state in an array.

References
----------
Steele, Lea and Flood (2014), "Fast splittable pseudorandom number generators", OOPSLA.
"""

import math

import numpy as np

from rlsuite.core.arrays import Array, padded
from rlsuite.core.jit import kernel

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIXER = np.uint64(0x94D049BB133111EB)
LOW_HALF = np.uint64(0xFFFFFFFF)
HALF = np.uint64(32)


def stream(seed: int) -> Array:
    """Return the state of a new random stream."""
    rng = padded(1, np.uint64)
    rng[0] = seed % 2**64
    return rng


def derive_seeds(seed: int | None, count: int, *, purpose: int = 0) -> Array:
    """Return independent 63-bit seeds. Different purposes get different ones from one seed."""
    words = np.random.SeedSequence(seed, spawn_key=(purpose,)).generate_state(count, np.uint64)
    return (words >> np.uint64(1)).astype(np.int64)


@kernel
def word(rng: Array) -> np.uint64:
    """Return 64 random bits."""
    bits: np.uint64 = rng[0] + _INCREMENT
    rng[0] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIXER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIXER
    return bits ^ (bits >> np.uint64(31))


@kernel
def fraction(bits: np.uint64) -> float:
    """Turn the high half of a word into a number in [0, 1)."""
    return float(np.int64(bits >> HALF)) * 2.0**-32


@kernel
def scaled(bits: np.uint64, count: int) -> int:
    """Turn the low half of a word into an integer in [0, count), for count below 2**32."""
    return np.int64(((bits & LOW_HALF) * np.uint64(count)) >> HALF)  # type: ignore[return-value]


@kernel
def uniform(rng: Array) -> float:
    """Return a number in [0, 1)."""
    return float(np.int64(word(rng) >> np.uint64(11))) * 2.0**-53


@kernel
def below(rng: Array, count: int) -> int:
    """Return an integer in [0, count)."""
    return int(uniform(rng) * count)


@kernel
def normal(rng: Array) -> float:
    """Return a standard normal number, by Marsaglia's polar method."""
    while True:
        x, y = 2.0 * uniform(rng) - 1.0, 2.0 * uniform(rng) - 1.0
        square = x * x + y * y
        if 0.0 < square < 1.0:
            return x * math.sqrt(-2.0 * math.log(square) / square)


@kernel
def legal_action(bits: np.uint64, mask: Array) -> int:
    """Turn the low half of a word into one of the actions that `mask` allows."""
    count = 0
    for action in range(mask.size):
        count += mask[action] != 0
    skip = scaled(bits, count)
    if count == mask.size:
        return skip
    chosen = 0
    for action in range(mask.size - 1):
        skip -= mask[action] != 0
        chosen += skip >= 0
    return chosen
