"""The board as 35 bits.

Three unused bits make every step a shift by 4 or 5, with no test for the edge::

       squares              bits
     1   2   3   4       0   1   2   3
   5   6   7   8       4   5   6   7   (8)
     9  10  11  12       9  10  11  12
  13  14  15  16      13  14  15  16   (17)
    17  18  19  20      18  19  20  21
  21  22  23  24      22  23  24  25   (26)
    25  26  27  28      27  28  29  30
  29  30  31  32      31  32  33  34
"""

from collections.abc import Iterable

from rlsuite.core.intrinsics import reversed_bits
from rlsuite.core.jit import kernel, select

BLACK, WHITE = 0, 1
BITS = 35


def bits_of(squares: Iterable[int]) -> int:
    """Return the set of some squares, which are numbered from 1."""
    return sum({1 << bit_of(square - 1) for square in squares})


def squares_of(bits: int) -> list[int]:
    """Return the numbers of the squares in a set."""
    return [index + 1 for index in range(32) if bits >> bit_of(index) & 1]


@kernel
def bit_of(index: int) -> int:
    """Return the bit of a square, counting squares from 0."""
    return index + (index >> 3)


@kernel
def index_of(bit: int) -> int:
    """Return the square of a bit, counting squares from 0."""
    return bit - bit // 9


@kernel
def offset(direction: int) -> int:
    """Return the shift of one step: 4, 5, -5 or -4. Direction ``3 - d`` is opposite to `d`."""
    return direction + 4 - 11 * (direction >> 1)


@kernel
def turned(bits: int) -> int:
    """Turn the board by half a circle."""
    return reversed_bits(bits << 28) >> 1


@kernel
def facing(own: int, other: int, kings: int, side: int) -> tuple[int, int, int]:
    """Return a position as if the side to move were Black."""
    white = side == WHITE
    return (
        select(white, turned(own), own),
        select(white, turned(other), other),
        select(white, turned(kings), kings),
    )


@kernel
def around(bits: int) -> int:
    """Return the squares one step from any in a set."""
    return (bits << 4 | bits << 5 | bits >> 4 | bits >> 5) & BOARD


BOARD = bits_of(range(1, 33))
ROWS = tuple(bits_of(range(first, first + 4)) for first in range(1, 33, 4))
#: The rows on which White's men and Black's men are crowned.
FIRST_ROW, LAST_ROW = ROWS[0], ROWS[7]
