"""Fixed features for linear learners: tile coding, radial basis functions and the Fourier basis.

An agent's `features` option is a name, or a table of a name and its options, such as
``{"name": "tiles", "tilings": 8, "tiles": 8}``. Every kind also takes `low` and `high`, the range
of each observation entry. An entry without bounds is squashed by x / (1 + abs(x)).

References
----------
Sutton and Barto (2018), section 9.5. Konidaris, Osentoski and Thomas (2011), "Value function
approximation in reinforcement learning using the Fourier basis".
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.approx.spaces import centre_and_scale
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.codecs import Codec
from rlsuite.core.jit import jit, kernel

TILES, RBF, FOURIER, RAW = range(4)
MAX_FEATURES = 2**24
#: With more entries than this, features cover a few entries each, not all together.
_MOST_JOINT = 6
_MOST_DENSE = 2**14


class Basis(NamedTuple):
    """The features on the unit cube, with a row for each one that is active at a time."""

    kind: int
    #: The number of features in all.
    size: int
    #: The entries of the observation that each row reads, and a number for each: a tiling's
    #: offset, a centre, or a frequency.
    entries: Array
    numbers: Array
    #: For each entry, the number of tiles or widths in its range.
    cells: Array
    #: For each row, a tiling's first feature or a wave's amplitude.
    extras: Array
    unit: Array
    #: What `activate` writes: the active features and their values.
    active: Array
    value: Array


class Features(NamedTuple):
    """A basis, and the map from observations to its cube. Only the map is saved."""

    centre: Array
    scale: Array
    bounded: Array
    scratch: Basis


def _basis(kind: int, size: int, entries: Any, numbers: Any, cells: Array, extras: Any) -> Basis:
    rows = len(numbers)
    index, value = padded(rows, np.int64), padded(rows)
    index[:], value[:] = np.arange(rows), 1.0
    entries = np.array(np.broadcast_to(entries, np.shape(numbers)), np.int64, order="C")
    numbers, cells = (np.array(each, float, order="C") for each in (numbers, cells))
    extras = np.array(np.broadcast_to(extras, rows), float)
    return Basis(kind, size, entries, numbers, cells, extras, padded(cells.size), index, value)


def _at_most(count: int, limit: int) -> int:
    if count > limit:
        raise ValueError(f"These features would number more than {limit:,}. Ask for fewer.")
    return count


def _tilings(entries: Array, offsets: Array, cells: Array) -> Basis:
    sizes = [math.prod(int(cells[entry]) + 1 for entry in row) for row in entries]
    size = _at_most(sum(sizes), MAX_FEATURES)
    return _basis(TILES, size, entries, offsets, cells, np.cumsum([0, *sizes[:-1]]))


def _tiles(codec: Codec, tilings: int | None = None, tiles: int | None = None) -> Basis:
    """Return `tilings` grids of `tiles` a side, displaced by the first odd numbers."""
    n, joint = codec.size, codec.size <= _MOST_JOINT
    tilings = (8 if n <= 2 else 16 if joint else max(32, n)) if tilings is None else tilings
    tiles = (8 if n <= 2 else 6 if n <= 4 else 4) if tiles is None else tiles
    count = checks.integer("tilings", tilings, 1, _MOST_DENSE)
    entries = np.tile(np.arange(n), (count, 1)) if joint else _triples(n, count)
    offsets = np.outer(np.arange(count), 2 * np.arange(entries.shape[1]) + 1) % count / count
    return _tilings(entries, offsets, np.full(n, checks.integer("tiles", tiles, 1, MAX_FEATURES)))


def _triples(n: int, count: int) -> Array:
    rng = np.random.RandomState(0)  # Its numbers never change, and saved weights rely on them.
    orders = [rng.permutation(n) for _ in range(3 * count // n + 1)]
    return np.concatenate(orders)[: 3 * count].reshape(count, 3)


def _one_hot(codec: Codec) -> Basis:
    """Return a feature for each state; or, if they are too many, for each value of each entry."""
    if codec.counts is None:
        raise ValueError(f'"one_hot" needs countable observations, not {codec.space}. Use "tiles".')
    joint = math.prod(codec.counts.tolist()) <= 2**20
    entries = np.arange(codec.size).reshape((1, -1) if joint else (-1, 1))
    return _tilings(entries, np.full(entries.shape, 0.5), codec.counts - 1)


def _rbf(codec: Codec, centres: int | None = None) -> Basis:
    """Return Gaussians that sum to 1, on a grid of `centres` a side; or that many at random."""
    n = codec.size
    if n > _MOST_JOINT:
        count = checks.integer("centres", 128 if centres is None else centres, 2, _MOST_DENSE)
        points = np.random.RandomState(0).uniform(size=(count, n))
        return _basis(RBF, count, np.arange(n), points, np.full(n, 4 / n**0.25), 0)
    side = min(12, max(3, int(150 ** (1 / n)))) if centres is None else centres
    count = _at_most(checks.integer("centres", side, 2, _MOST_DENSE) ** n, _MOST_DENSE)
    points = np.array([*itertools.product(np.linspace(0, 1, int(side)), repeat=n)])
    return _basis(RBF, count, np.arange(n), points, np.full(n, 1.5 * (side - 1)), 0)


def _fourier(codec: Codec, order: int | None = None) -> Basis:
    """Return cosines up to `order`, scaled so that a frequency c learns at 1 / |c| of the rate."""
    n = codec.size
    order = min(7, max(2, int(300 ** (1 / n)) - 1)) if order is None else order
    order = checks.integer("order", order, 1, _MOST_DENSE)
    if n > _MOST_JOINT:
        pairs = np.array([(0, 0), *itertools.product(range(n), range(1, order + 1))])
        count, entries, waves = _at_most(len(pairs), _MOST_DENSE), pairs[:, :1], pairs[:, 1:]
    else:
        count, entries = _at_most((order + 1) ** n, _MOST_DENSE), np.arange(n)
        waves = np.array([*itertools.product(range(order + 1), repeat=n)])
    amplitudes = np.maximum(np.linalg.norm(waves, axis=1), 1) ** -0.5
    return _basis(FOURIER, count, entries, np.pi * waves, np.ones(n), amplitudes)


def _raw(codec: Codec) -> Basis:
    """Return the entries themselves, scaled to [-1, 1] where bounded, and a constant."""
    count = codec.size + 1
    return _basis(RAW, count, 0, np.zeros((count, 0)), np.ones(codec.size), 0)


_MAKERS: dict[str, Any] = {
    "tiles": _tiles,
    "rbf": _rbf,
    "fourier": _fourier,
    "one_hot": _one_hot,
    "raw": _raw,
}


def new_features(given: Any, codec: Codec, default: str | None = None) -> Features:
    """Return the features that an option asks for. None means one-hot if possible, or `default`."""
    if given is None:
        # Tiles generalise too little once they must cover more than a plane.
        default = default or ("fourier" if 2 < codec.size <= _MOST_JOINT else "tiles")
        given = default if codec.counts is None else "one_hot"
    options = dict(given) if isinstance(given, dict) else {"name": given}
    name = checks.choice("kind of features", options.pop("name", None), _MAKERS)
    for key in options:
        own = checks.parameter_names(_MAKERS[name])[1:]
        checks.choice(f"{name} option", key, [*own, "low", "high"])
    try:
        low, high = (
            np.broadcast_to(np.asarray(options.pop(end, getattr(codec, end)), float), codec.size)
            for end in ("low", "high")
        )
    except ValueError:
        raise ValueError(f"low and high each need one number, or {codec.size}.") from None
    if not (low <= high).all():
        raise ValueError(f"low must not exceed high; got {low} and {high}.")
    return Features(*centre_and_scale(low, high), _MAKERS[name](codec, **options))


def typical_square(features: Features) -> float:
    """Return the usual squared length of a feature vector, which sets the size of a safe step."""
    basis = features.scratch
    if basis.kind == RBF:
        bumps = np.exp(-0.5 * np.square(basis.numbers * basis.cells).sum(axis=1))  # In a corner.
        return float(np.square(bumps / bumps.sum()).sum())
    return float(np.square(basis.extras).sum()) if basis.kind == FOURIER else basis.active.size


@kernel
def activate(features: Features, obs: Array) -> None:
    """Write an observation's active features to the basis's `active` and `value`."""
    kind, _, entries, numbers, cells, extras, unit, index, value = features.scratch
    for i in range(obs.size):
        x = (obs[i] - features.centre[i]) * features.scale[i]
        if kind == RAW:
            value[i] = x
        x = 0.5 + 0.5 * (x if features.bounded[i] else x / (1 + abs(x)))
        unit[i] = min(x, 1.0) if x > 0 else 0.0
    if kind == TILES:
        for row in range(index.size):
            tile = 0
            for j in range(entries.shape[1]):
                count = cells[entries[row, j]]
                tile = tile * (int(count) + 1) + int(
                    unit[entries[row, j]] * count + numbers[row, j]
                )
            index[row] = int(extras[row]) + tile
    elif kind == FOURIER:
        for row in range(index.size):
            phase = 0.0
            for j in range(entries.shape[1]):
                phase += numbers[row, j] * unit[entries[row, j]]
            value[row] = extras[row] * math.cos(phase)
    elif kind == RBF:
        total = 1e-300
        for row in range(index.size):
            square = 0.0
            for j in range(unit.size):
                square += ((unit[j] - numbers[row, j]) * cells[j]) ** 2
            value[row] = math.exp(-0.5 * square)
            total += value[row]
        for row in range(index.size):
            value[row] /= total


@kernel
def weigh(features: Features, weights: Array, sums: Array) -> None:
    """Write the sum of each column of `weights` under the features that are active."""
    index, value = features.scratch.active, features.scratch.value
    for column in range(sums.size):
        total = 0.0
        for row in range(index.size):
            total += value[row] * weights[np.uint64(index[row]), column]
        sums[column] = total


@jit
def feature_rows(features: Features, rows: Array) -> tuple[Array, Array]:
    """Return the active features of each flat observation, and their values."""
    basis = features.scratch
    shape = len(rows), basis.active.size
    index, value = np.empty(shape, np.int32), np.empty(shape)
    for i in range(len(rows)):
        activate(features, rows[i])
        for j in range(shape[1]):
            index[i, j], value[i, j] = basis.active[j], basis.value[j]
    return index, value


@jit
def weighed_rows(features: Features, weights: Array, rows: Array) -> Array:
    """Return the weighted sums for each flat observation."""
    sums = np.empty((len(rows), weights.shape[1]))
    for i in range(len(rows)):
        activate(features, rows[i])
        weigh(features, weights, sums[i])
    return sums
