"""A game in progress, as one flat array: the position, and what the draw rules need."""

import numpy as np

from rlsuite.core.arrays import Array, copy_into
from rlsuite.core.jit import jit, kernel
from rlsuite.envs.checkers.bits import BLACK, BOARD, FIRST_ROW, LAST_ROW, bits_of
from rlsuite.envs.checkers.rules import (
    MAX_MOVES,
    QUIET_LIMIT,
    after,
    blocked,
    generate,
    next_quiet,
    position_key,
    random_move,
    repeats,
)

#: `QUIET` counts plies since a capture or a man's move. `JUMPING` is the square of a piece in the
#: middle of a chain, or 0. ``KEYS + n`` holds the key of the position at which `QUIET` was n.
OWN, OTHER, KINGS, SIDE, QUIET, JUMPING, KEYS = range(7)
SIZE = KEYS + QUIET_LIMIT + 1
#: How a game stands. Only the side to move can lose.
PLAYING, LOST, REPEATED, STALLED = range(4)
BLACK_START, WHITE_START = bits_of(range(1, 13)), bits_of(range(21, 33))


@kernel
def set_up(game: Array, own: int, other: int, kings: int, side: int, quiet: int) -> None:
    """Start a game from a position."""
    for i in range(JUMPING, SIZE):
        game[i] = 0
    _place(game, own, other, kings, side, quiet)


@kernel
def _place(game: Array, own: int, other: int, kings: int, side: int, quiet: int) -> None:
    game[OWN], game[OTHER], game[KINGS], game[SIDE] = own, other, kings, side
    game[QUIET], game[JUMPING] = quiet, 0
    game[KEYS + quiet] = position_key(own, other, kings, side)


@kernel
def make_sound(game: Array) -> None:
    """Turn any three sets into a position: one piece a square, and no man on its crowning row."""
    own = game[OWN] & BOARD
    other = game[OTHER] & BOARD & ~own
    black, white = (own, other) if game[SIDE] == BLACK else (other, own)
    game[KINGS] = game[KINGS] & (own | other) | black & LAST_ROW | white & FIRST_ROW
    game[OWN], game[OTHER] = own, other


@kernel
def legal(game: Array, moves: Array) -> int:
    """Write the legal moves, and return their number."""
    return generate(game[OWN], game[OTHER], game[KINGS], game[SIDE], moves, game[JUMPING])


@kernel
def any_move(moves: Array, game: Array, rng: Array) -> int:
    """Return a random legal move."""
    return random_move(game[OWN], game[OTHER], game[KINGS], game[SIDE], moves, rng)


@kernel
def play(game: Array, move: int) -> None:
    """Make a legal move."""
    quiet = next_quiet(game[QUIET], game[OWN], game[OTHER], game[KINGS], move)
    own, other, kings = after(game[OWN], game[OTHER], game[KINGS], move)
    _place(game, own, other, kings, 1 - game[SIDE], quiet)


@kernel
def times_seen(game: Array) -> int:
    """Return how often the present position stood before."""
    return repeats(game, KEYS + game[QUIET], game[QUIET])


@kernel
def status(game: Array) -> int:
    """Return how the game stands. A move that blocks the opponent wins, even as the eightieth."""
    if blocked(game[OWN], game[OTHER], game[KINGS], game[SIDE]):
        return LOST
    if game[QUIET] >= QUIET_LIMIT:
        return STALLED
    return REPEATED if times_seen(game) >= 2 else PLAYING


@kernel
def play_out(game: Array, moves: Array, rng: Array) -> int:
    """Play at random to the end, and return 1, 0 or -1 for the side that is to move now."""
    own, other, kings, side, quiet = game[OWN], game[OTHER], game[KINGS], game[SIDE], game[QUIET]
    while True:
        move = random_move(own, other, kings, side, moves, rng)
        if move == 0:
            return -1 if side == game[SIDE] else 1
        if quiet >= QUIET_LIMIT or repeats(game, KEYS + quiet, quiet) >= 2:
            return 0
        quiet = next_quiet(quiet, own, other, kings, move)
        own, other, kings = after(own, other, kings, move)
        side = 1 - side
        game[KEYS + quiet] = position_key(own, other, kings, side)


@jit
def random_games(start: Array, count: int, rng: Array) -> Array:
    """Return how many random games the side to move lost, drew and won."""
    game, moves, tally = start.copy(), np.empty(MAX_MOVES, np.int64), np.zeros(3, np.int64)
    for _ in range(count):
        copy_into(game, start)
        tally[play_out(game, moves, rng) + 1] += 1
    return tally
