"""The moves of English draughts: the one generator behind the envs, the search and the tables.

A position is four integers: the sets `own` and `other` of the side to move and its opponent, the
set `kings` of both, and `side`. A move is one integer. Its low 35 bits are the squares that it
empties or fills, the next 6 its first square, and each further pair the direction of one hop.
"""

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.intrinsics import count_bits, lowest_bit
from rlsuite.core.jit import jit, kernel, select
from rlsuite.core.rng import scaled, word
from rlsuite.envs.checkers.bits import BITS, BOARD, FIRST_ROW, LAST_ROW, offset

#: More than any arrangement of pieces allows.
MAX_MOVES = 128
ROUTE = BITS + 6
#: Forty moves each with no capture and no man's move draw the game.
QUIET_LIMIT = 80
_MIXERS = tuple(map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)))


@kernel
def _movers(own: int, kings: int, side: int) -> tuple[int, int]:
    """Return the pieces that may move to higher squares, and those that may move to lower ones."""
    return own & (kings | (side - 1)), own & (kings | -side)


@kernel
def steppers(own: int, other: int, kings: int, side: int) -> tuple[int, int, int, int]:
    """Return, for each direction, the pieces with an empty square there."""
    empty = BOARD & ~(own | other)
    up, down = _movers(own, kings, side)
    return up & empty >> 4, up & empty >> 5, down & empty << 5, down & empty << 4


@kernel
def count_steps(own: int, other: int, kings: int, side: int) -> int:
    """Return how many moves there would be if no capture were open."""
    a, b, c, d = steppers(own, other, kings, side)
    return count_bits(a) + count_bits(b) + count_bits(c) + count_bits(d)


@kernel
def jumpers(own: int, other: int, kings: int, side: int) -> int:
    """Return the pieces that can capture."""
    empty = BOARD & ~(own | other)
    up, down = _movers(own, kings, side)
    up &= (other >> 4 & empty >> 8) | (other >> 5 & empty >> 10)
    down &= (other << 4 & empty << 8) | (other << 5 & empty << 10)
    return up | down


@kernel
def blocked(own: int, other: int, kings: int, side: int) -> bool:
    """Return whether the side to move has no move, and so has lost."""
    a, b, c, d = steppers(own, other, kings, side)
    return (a | b | c | d | jumpers(own, other, kings, side)) == 0


@kernel
def _step(bit: int, direction: int) -> int:
    return 1 << bit | 1 << (bit + offset(direction)) | bit << BITS | direction << ROUTE


@kernel
def _add_steps(pieces: int, direction: int, moves: Array, count: int) -> int:
    while pieces:
        moves[count] = _step(lowest_bit(pieces), direction)
        count += 1
        pieces &= pieces - 1
    return count


@kernel
def _open_jumps(bit: int, prey: int, empty: int) -> int:
    """Return a bit for each direction in which a king on `bit` could jump."""
    return (
        ((prey >> 4 & empty >> 8) >> bit & 1)
        | ((prey >> 5 & empty >> 10) >> bit & 1) << 1
        | ((prey << 5 & empty << 10) >> bit & 1) << 2
        | ((prey << 4 & empty << 8) >> bit & 1) << 3
    )


@kernel
def _add_chains(start: int, allowed: int, other: int, empty: int, moves: Array, count: int) -> int:
    """Add every whole chain of one piece, depth first.

    `untried` is the stack: four bits for each square on the route. A man that reaches the far row
    has no jump forwards, so crowning ends the move.
    """
    bit, prey, route, hops = start, other, 0, 0
    untried = _open_jumps(bit, prey, empty) & allowed
    while untried:
        if untried & 15:
            direction = lowest_bit(untried)
            prey ^= 1 << (bit + offset(direction))
            bit += 2 * offset(direction)
            route |= direction << 2 * hops
            hops += 1
            onward = _open_jumps(bit, prey, empty) & allowed
            untried = (untried & (untried - 1)) << 4 | onward
            if onward == 0:
                changed = (1 << start ^ 1 << bit) | (other ^ prey)
                moves[count] = changed | start << BITS | route << ROUTE
                count += 1
        else:
            hops -= 1
            direction = route >> 2 * hops
            route ^= direction << 2 * hops
            prey ^= 1 << (bit - offset(direction))
            bit -= 2 * offset(direction)
            untried >>= 4
    return count


@kernel
def captures(own: int, other: int, kings: int, side: int, pieces: int, moves: Array) -> int:
    """Write the captures by some of the side's pieces to `moves`, and return their number."""
    count, empty = 0, BOARD & ~(own | other)
    while pieces:
        start = lowest_bit(pieces)
        allowed = select(kings >> start & 1 != 0, 15, 3 << 2 * side)
        count = _add_chains(start, allowed, other, empty | 1 << start, moves, count)
        pieces &= pieces - 1
    return count


@kernel
def generate(own: int, other: int, kings: int, side: int, moves: Array, jumping: int) -> int:
    """Write the legal moves, and return their number. Each route of a capture counts.

    `jumping` is 0, or the square of a piece that is in the middle of a chain.
    """
    pieces = jumpers(own, other, kings, side) & select(jumping != 0, jumping, BOARD)
    if pieces:
        return captures(own, other, kings, side, pieces, moves)
    a, b, c, d = steppers(own, other, kings, side)
    count = _add_steps(b, 1, moves, _add_steps(a, 0, moves, 0))
    return _add_steps(d, 3, moves, _add_steps(c, 2, moves, count))


@kernel
def random_move(own: int, other: int, kings: int, side: int, moves: Array, rng: Array) -> int:
    """Return a legal move, each with the same chance, or 0 if there is none."""
    bits, pieces = word(rng), jumpers(own, other, kings, side)
    if pieces:
        return int(moves[scaled(bits, captures(own, other, kings, side, pieces, moves))])
    a, b, c, d = steppers(own, other, kings, side)
    # No piece steps up from the last row or down from the first, so two sets fit in one word.
    up, down = a | b << 31, c >> 4 | d << 27
    rising = count_bits(up)
    if up | down == 0:
        return 0
    skip = scaled(bits, rising + count_bits(down))
    falls = skip >= rising
    place = _nth_bit(select(falls, down, up), skip - rising * falls)
    second = place >= 31
    return _step(place - 31 * second + 4 * falls, 2 * falls + second)


@kernel
def _nth_bit(bits: int, skip: int) -> int:
    """Return the place of the set bit that has `skip` set bits below it."""
    while skip > 7:
        bits, skip = bits & (bits - 1), skip - 1
    for passed in range(7):  # A fixed count, because a loop of random length is mispredicted.
        bits &= bits - (passed < skip)
    return lowest_bit(bits)


@kernel
def after(own: int, other: int, kings: int, move: int) -> tuple[int, int, int]:
    """Return `own`, `other` and `kings` after a move, for the side that moves next."""
    taken = move & other
    path = (move & BOARD) ^ taken  # Empty after a king's circular jump.
    crowned = path & ~own & (FIRST_ROW | LAST_ROW)
    return other ^ taken, own ^ path, (kings & ~taken) ^ select(kings & path != 0, path, crowned)


@kernel
def next_quiet(quiet: int, own: int, other: int, kings: int, move: int) -> int:
    """Return the count of plies with no capture and no man's move, after a move."""
    progress = move & (other | (own & ~kings))
    return select(progress != 0, 0, min(quiet + 1, QUIET_LIMIT))  # type: ignore[no-any-return]


@kernel
def position_key(own: int, other: int, kings: int, side: int) -> int:
    """Return a 64-bit hash."""
    key = np.uint64(own) * _MIXERS[0]
    key = (key ^ key >> np.uint64(29) ^ np.uint64(other)) * _MIXERS[1]
    key = (key ^ key >> np.uint64(32) ^ np.uint64(kings << 1 | side)) * _MIXERS[2]
    return np.int64(key ^ key >> np.uint64(32))  # type: ignore[return-value]


@kernel
def repeats(keys: Array, at: int, quiet: int) -> int:
    """Return how often the position with the key ``keys[at]`` stood before."""
    count = 0
    back = 4
    while back <= quiet:
        count += keys[at - back] == keys[at]
        back += 2
    return count


@kernel
def _merge_routes(moves: Array, count: int) -> int:
    kept = 0
    for i in range(count):
        fresh = True
        for j in range(kept):
            fresh &= (moves[i] ^ moves[j]) << 64 - ROUTE != 0
        moves[kept] = moves[i]
        kept += fresh
    return kept


@kernel
def _count_moves(own: int, other: int, kings: int, side: int, moves: Array, merged: bool) -> int:
    pieces = jumpers(own, other, kings, side)
    if pieces == 0:
        return count_steps(own, other, kings, side)
    count = captures(own, other, kings, side, pieces, moves)
    return _merge_routes(moves, count) if merged else count


@jit
def perft(own: int, other: int, kings: int, side: int, depth: int, merged: bool) -> int:
    """Count the sequences of `depth` moves, for a depth of at least 2."""
    moves = np.empty((depth, MAX_MOVES), np.int64)
    stack = np.empty((depth, 4), np.int64)
    return _walk(own, other, kings, side, merged, moves, stack)


@kernel
def _walk(
    own: int, other: int, kings: int, side: int, merged: bool, moves: Array, stack: Array
) -> int:
    total, ply, last = 0, 0, len(stack) - 2
    while True:
        mover = side ^ ply & 1
        count = generate(own, other, kings, mover, moves[ply], 0)
        if merged:
            count = _merge_routes(moves[ply], count)
        if ply == last:
            for i in range(count):
                a, b, c = after(own, other, kings, moves[ply, i])
                total += _count_moves(a, b, c, 1 - mover, moves[ply + 1], merged)
            count = 0
        stack[ply, 0], stack[ply, 1], stack[ply, 2], stack[ply, 3] = own, other, kings, count
        while stack[ply, 3] == 0:
            if ply == 0:
                return total
            ply -= 1
        stack[ply, 3] -= 1
        move = moves[ply, stack[ply, 3]]
        own, other, kings = after(stack[ply, 0], stack[ply, 1], stack[ply, 2], move)
        ply += 1
