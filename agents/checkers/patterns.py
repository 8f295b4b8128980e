"""An evaluation that sums learned tables, and is given no idea of what is good.

Thirteen overlapping windows of 4 by 4 hold eight squares each. A window's squares are empty, or
hold a piece of one set or of another, so it has a table of 3^8 weights for each pair of sets: men
against men, and four more pairs once there are kings. A few counts, with a weight for each number
of pieces on the board, carry what is learned over to patterns that are still rare.

References
----------
Buro (1999), "From simple features to sophisticated evaluation functions", Computers and Games.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rlsuite.agents.checkers.selfplay import Learnable
from rlsuite.core.arrays import Array
from rlsuite.core.intrinsics import count_bits
from rlsuite.core.jit import kernel
from rlsuite.envs.checkers.bits import BLACK, ROWS, WHITE, around
from rlsuite.envs.checkers.evaluators import Evaluator
from rlsuite.envs.checkers.rules import count_steps, jumpers

#: The first bit of each window. From there, its squares are the bits of `_WINDOW`.
_CORNERS = (0, 1, 2, 5, 6, 9, 10, 11, 14, 15, 18, 19, 20)
_WINDOW = 0b110_0110_0011_0011
_TERNARY = np.array([int(f"{bits:b}", 3) for bits in range(256)], np.uint16)
_PATTERNS, _PAIRS = 3**8, 6
_PAIR_SIZE = len(_CORNERS) * _PATTERNS
_ARMY, _TOTALS, _COUNTS = 13, 25, 12
_MATERIAL_START = _PAIRS * _PAIR_SIZE
_COUNTS_START = _MATERIAL_START + _ARMY**4
SIZE = _COUNTS_START + _TOTALS * _COUNTS
_ROW_BITS = tuple(sum(ROWS[row] for row in range(8) if row >> place & 1) for place in range(3))


@kernel
def _digits(bits: int, corner: int) -> int:
    window = bits >> corner & _WINDOW
    return int(np.int64(_TERNARY[(window | window >> 7) & 255]))


@kernel
def row_sum(bits: int) -> int:
    """Return the sum of the rows, from 0 to 7, of the squares in a set."""
    ones, twos, fours = _ROW_BITS
    return count_bits(bits & ones) + 2 * count_bits(bits & twos) + 4 * count_bits(bits & fours)


@kernel
def _nearness(kings: int, targets: int) -> int:
    near = around(around(kings) | kings)
    return count_bits(near & targets) + count_bits(around(near) & targets)


def _over_terms(visit: Callable[..., float]) -> Callable[..., float]:
    """Return a kernel that sums ``visit(context, index, value)`` over a position's terms."""

    @kernel
    def windows(context: Any, pair: int, first: int, second: int) -> float:
        total = np.float32(0)
        for number in range(len(_CORNERS)):
            corner = _CORNERS[number]
            pattern = _digits(first, corner) + 2 * _digits(second, corner)
            total += visit(context, pair * _PAIR_SIZE + number * _PATTERNS + pattern, 1.0)
        return total  # type: ignore[return-value]

    @kernel
    def terms(context: Any, own: int, other: int, kings: int) -> float:
        men, other_men = own & ~kings, other & ~kings
        a, b = min(count_bits(men), 12), min(count_bits(other_men), 12)
        c, d = min(count_bits(own & kings), 12), min(count_bits(other & kings), 12)
        counts = _COUNTS_START + min(a + b + c + d, _TOTALS - 1) * _COUNTS
        total = windows(context, int(kings != 0), men, other_men)
        total += visit(context, _MATERIAL_START + ((c * _ARMY + d) * _ARMY + a) * _ARMY + b, 1.0)
        total += visit(context, counts, a + c - b - d)
        total += visit(context, counts + 1, (row_sum(men) + row_sum(other_men) - 7 * b) * 0.125)
        total += visit(context, counts + 2, count_steps(own, other, kings, BLACK) * 0.25)
        total += visit(context, counts + 3, count_steps(other, own, kings, WHITE) * 0.25)
        total += visit(context, counts + 4, count_bits(jumpers(other, own, kings, WHITE)))
        if kings:
            total += windows(context, 2, own, other)
            total += windows(context, 3, own & kings, other_men)
            total += windows(context, 4, men, other & kings)
            total += windows(context, 5, own & kings, other & kings)
            total += visit(context, counts + 5, c - d)
            lead = int(a + c > b + d) - int(a + c < b + d)
            total += visit(context, counts + 7 + lead, _nearness(own & kings, other) * 0.25)
            total += visit(context, counts + 10 + lead, _nearness(other & kings, own) * 0.25)
        return total

    return terms


@kernel
def weighted(weights: Array, index: int, value: float) -> float:
    """Return one term of a linear evaluation."""
    return weights[np.uint64(index)] * np.float32(value)  # type: ignore[no-any-return]


@kernel
def nudged(context: tuple[Array, Array, float, float], index: int, value: float) -> float:
    """Take an AdaGrad step on one weight, so that rare terms learn as fast as common ones."""
    weights, squares, error, step_size = context
    slope = error * value
    squares[index] += slope * slope
    weights[index] += step_size * slope / math.sqrt(1.0 + squares[index])
    return np.float32(0)  # type: ignore[return-value]


_read, _write = _over_terms(weighted), _over_terms(nudged)


@kernel
def score(weights: Array, own: int, other: int, kings: int) -> float:
    """Return the sum of a position's terms."""
    return _read(weights, own, other, kings)


@kernel
def adjust(
    weights: Array, squares: Array, position: Array, target: float, error: float, step_size: float
) -> None:
    """Move a position's score in the direction of `error`."""
    _write((weights, squares, error, step_size), position[0], position[1], position[2])


def new_patterns() -> Learnable:
    """Return tables of zeros."""
    weights, squares = np.zeros(SIZE, np.float32), np.zeros(SIZE, np.float32)
    return Learnable(Evaluator(score, weights), adjust, squares)
