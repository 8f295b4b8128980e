"""Builds the endgame tables by retrograde analysis, one count of pieces after another.

A position with a capture leads to fewer pieces, so it is settled at once. The others count their
moves. Then, a distance at a time, each settled position takes its moves back: what precedes a
loss is a win, and a position whose last move has turned out to lose is a loss.

References
----------
Thompson (1986), "Retrograde analysis of certain endgames", ICCA Journal 9(3).
"""

import itertools

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.intrinsics import lowest_bit
from rlsuite.core.jit import jit, kernel
from rlsuite.core.progress import Progress
from rlsuite.envs.checkers.bits import BLACK, LAST_ROW, WHITE, bit_of, offset, turned
from rlsuite.envs.checkers.rules import MAX_MOVES, after, generate, next_quiet, steppers
from rlsuite.envs.checkers.tables import (
    DRAWN,
    ENDS,
    LONGEST,
    MAN_SQUARES,
    STARTS,
    UNUSED,
    Tables,
    army_number,
    locate,
)

#: An unsettled entry is `LONGEST` plus its number of moves that are not known to lose.
_WAITING = LONGEST
_CHUNK = 2**22


def armies(size: int) -> Array:
    """Return the men and the kings of every army of a size, in the order of their numbers."""

    def sets(squares: int, count: int) -> Array:
        bits = [1 << bit_of(index) for index in range(squares)]
        return np.sort([sum(chosen) for chosen in itertools.combinations(bits, count)])

    grids = (
        np.meshgrid(sets(MAN_SQUARES, size - kings), sets(32, kings), indexing="ij")
        for kings in range(size + 1)
    )
    return np.vstack([np.stack(grid, axis=-1).reshape(-1, 2) for grid in grids]).astype(np.int64)


@kernel
def opposed(own: Array, other: Array) -> tuple[int, int, int]:
    """Return the position in which two armies face each other."""
    return own[0] | own[1], turned(other[0] | other[1]), own[1] | turned(other[1])


@kernel
def _plies_at(plies: Array, own: int, other: int, kings: int) -> int:
    return 0 if own == 0 else int(np.int64(plies[locate(own, other, kings, WHITE)]))


@kernel
def _first_plies(plies: Array, own: int, other: int, kings: int, moves: Array) -> int:
    count = generate(own, other, kings, BLACK, moves, 0)
    if count == 0 or moves[0] & other == 0:
        return _WAITING + count if count else 0
    win, loss = DRAWN, 0
    for i in range(count):
        a, b, c = after(own, other, kings, moves[i])
        reply = _plies_at(plies, a, b, c)
        if reply != DRAWN and reply & 1 == 0:
            win = min(win, reply + 1)
        loss = max(loss, reply + 1)
    return win if win != DRAWN else min(loss, DRAWN)


@kernel
def _first_delay(plies: Array, index: int, own: int, other: int, kings: int, moves: Array) -> int:
    if plies[index] == DRAWN:
        return DRAWN
    winning, waits = plies[index] & 1, 0
    for i in range(generate(own, other, kings, BLACK, moves, 0)):
        quiet = next_quiet(0, own, other, kings, moves[i])
        waits += quiet
        if winning:
            a, b, c = after(own, other, kings, moves[i])
            reply = _plies_at(plies, a, b, c)
            if reply == 0 or (quiet == 0 and reply != DRAWN and reply & 1 == 0):
                return 0
    return _WAITING + waits if waits else 0


@jit
def _begin(
    table: Array, plies: Array, delays: bool, start: int, owns: Array, others: Array
) -> None:
    """Write the first entries for some armies of the side to move, from the index `start`."""
    moves = np.empty(MAX_MOVES, np.int64)
    for i in range(len(owns)):
        for j in range(len(others)):
            index = start + i * len(others) + j
            own, other, kings = opposed(owns[i], others[j])
            if own & other or owns[i, 0] & owns[i, 1] or others[j, 0] & others[j, 1]:
                table[index] = UNUSED
            elif delays:
                table[index] = _first_delay(plies, index, own, other, kings, moves)
            else:
                table[index] = _first_plies(plies, own, other, kings, moves)


@kernel
def _tell(table: Array, index: int, distance: int, lost: bool, wins: bool) -> None:
    """Tell a position that one of its moves reaches a position settled at `distance`."""
    if _WAITING < table[index] < DRAWN:
        if lost or (table[index] == _WAITING + 1 and not wins):
            table[index] = distance + 1
        elif not wins:
            table[index] -= 1


@jit
def _take_back(
    table: Array,
    plies: Array,
    delays: bool,
    distance: int,
    sizes: tuple[int, int],
    owns: Array,
    others: Array,
) -> int:
    """Take back the moves into one material's positions at `distance`, and count those."""
    start, found = STARTS[sizes[0], sizes[1]], 0
    for i in range(len(owns)):
        row = table[start + i * len(others) : start + (i + 1) * len(others)]
        hits = 0
        for j in range(row.size):
            hits += row[j] == distance
        found += hits
        waiting = turned(owns[i, 0] | owns[i, 1])
        column = STARTS[sizes[1], sizes[0]] + i
        for j in range(row.size if hits else 0):
            if row[j] != distance:
                continue
            lost = plies[start + i * len(others) + j] & 1 == 0
            moved, kings = others[j, 0] | others[j, 1], others[j, 1]
            # A move is taken back as the other colour would make it.
            sources = steppers(moved, waiting, kings, WHITE)
            for direction in range(4):
                pieces = sources[direction] & (kings if delays else moved)
                while pieces:
                    now = pieces & -pieces
                    path = now | 1 << (lowest_bit(pieces) + offset(direction))
                    pieces ^= now
                    was_crowned = now & kings & LAST_ROW != 0 and not delays
                    for as_man in range(1 + was_crowned):
                        earlier = kings ^ (now if as_man else path) if now & kings else kings
                        index = column + army_number(moved ^ path, earlier) * len(owns)
                        wins = delays and plies[index] & 1 == 1
                        _tell(table, index, distance, lost, wins)
    return found


def _solve(table: Array, plies: Array, total: int, progress: Progress) -> None:
    delays = table is not plies
    all_armies = {size: armies(size) for size in range(1, total)}
    materials = [((n, total - n), all_armies[n], all_armies[total - n]) for n in range(1, total)]
    for sizes, owns, others in materials:
        rows = max(1, _CHUNK // len(others))
        for first in range(0, len(owns), rows):
            start = int(STARTS[sizes]) + first * len(others)
            _begin(table, plies, delays, start, owns[first : first + rows], others)
    part = table[ENDS[total - 1] : ENDS[total]]
    chunks = np.array_split(part, 1 + part.size // _CHUNK)
    settled = max(int(chunk.max(where=chunk < LONGEST, initial=0)) for chunk in chunks)
    for distance in range(LONGEST - 1):
        found = sum(_take_back(table, plies, delays, distance, *each) for each in materials)
        if not found and distance >= settled:
            break
        progress.update((delays + min(1, distance / (30 * total))) / 2, f"of {total} pieces")
    for chunk in chunks:
        chunk[(chunk > _WAITING) & (chunk < DRAWN)] = DRAWN


def build(pieces: int) -> Tables:
    """Solve every position of up to `pieces` pieces."""
    plies, delay = np.empty(ENDS[pieces], np.uint8), np.empty(ENDS[pieces], np.uint8)
    with Progress("Solving endgames") as progress:
        for total in range(2, pieces + 1):
            _solve(plies, plies, total, progress)
            _solve(delay, plies, total, progress)
    return Tables(plies, delay, pieces)
