"""The layout of the endgame tables, and how kernels look a position up.

Positions are stored as if Black were to move. Each side's army, seen from its own end of the
board, has a number among the armies of its size, and two such numbers give an index. Indices
whose pieces overlap are unused.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.intrinsics import count_bits, lowest_bit
from rlsuite.core.jit import kernel
from rlsuite.envs.checkers.bits import BITS, facing, index_of, turned
from rlsuite.envs.checkers.rules import QUIET_LIMIT

MAX_PIECES = 5
DRAWN, UNUSED = 254, 255
#: Longer than any win in the tables.
LONGEST = 200
MAN_SQUARES = 28


def _layout() -> tuple[Array, Array, Array]:
    sizes = range(MAX_PIECES)
    blocks = [
        [math.comb(MAN_SQUARES, n - k) * math.comb(32, k) if k <= n else 0 for k in sizes]
        for n in sizes
    ]
    army_starts = np.cumsum(np.pad(blocks, ((0, 0), (1, 0))), axis=1)
    starts, ends = np.zeros((MAX_PIECES, MAX_PIECES), np.int64), np.zeros(MAX_PIECES + 1, np.int64)
    for total in range(2, MAX_PIECES + 1):
        ends[total] = ends[total - 1]
        for own in range(1, total):
            starts[own, total - own] = ends[total]
            ends[total] += army_starts[own, -1] * army_starts[total - own, -1]
    return army_starts, starts, ends


#: ``ARMY_STARTS[pieces, kings]`` numbers the first such army, and the last column counts them all.
#: ``STARTS[own, other]`` is the first index of that material; ``ENDS[n]`` ends that of n pieces.
ARMY_STARTS, STARTS, ENDS = _layout()
_CHOOSE = np.array(
    [[math.comb(index_of(bit), k) for k in range(MAX_PIECES)] for bit in range(BITS + 1)]
)
_KING_SETS = np.array([math.comb(32, k) for k in range(MAX_PIECES)])


class Tables(NamedTuple):
    """The tables of all positions with up to `pieces` pieces."""

    #: Plies until the loser has no move, with no draw by move count: odd for a win, or `DRAWN`.
    plies: Array
    #: In a decided position, the plies of kings' moves that the loser can make the winner spend
    #: before a capture, a man's move or the end.
    delay: Array
    pieces: int

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # Nothing writes to finished tables.


NO_TABLES = Tables(np.zeros(0, np.uint8), np.zeros(0, np.uint8), 0)


@kernel
def _rank(bits: int) -> int:
    """Return a set's place among the sets of its size, in colexicographic order."""
    rank, size = 0, 0
    while bits:
        size += 1
        rank += _CHOOSE[lowest_bit(bits), size]
        bits &= bits - 1
    return rank


@kernel
def army_number(pieces: int, kings: int) -> int:
    """Return the number of an army that moves as Black does."""
    crowned = count_bits(pieces & kings)
    within = _rank(pieces & ~kings) * _KING_SETS[crowned] + _rank(pieces & kings)
    return int(ARMY_STARTS[count_bits(pieces), crowned] + within)


@kernel
def locate(own: int, other: int, kings: int, side: int) -> int:
    """Return the index of a position in which both sides have a piece."""
    own, other, kings = facing(own, other, kings, side)
    others = count_bits(other)
    row = army_number(own, kings) * ARMY_STARTS[others, MAX_PIECES]
    return int(STARTS[count_bits(own), others] + row + army_number(turned(other), turned(kings)))


@kernel
def probe(
    tables: Tables, own: int, other: int, kings: int, side: int, quiet: int
) -> tuple[int, int]:
    """Return the result for the side to move under the forty-move rule, and a distance.

    The winner makes progress by always lowering the distance. It is the length of the win where
    that surely fits the rule, and otherwise a greater number that follows `delay`.
    """
    if own == 0 or other == 0:
        return (-1 if own == 0 else 1), 0
    index = locate(own, other, kings, side)
    plies, delay = int(np.int64(tables.plies[index])), int(np.int64(tables.delay[index]))
    if plies >= DRAWN or (plies > 0 and quiet + delay >= QUIET_LIMIT):
        return 0, 0
    fits = quiet == 0 or quiet + plies <= QUIET_LIMIT
    return 2 * (plies & 1) - 1, plies if fits else LONGEST + delay
