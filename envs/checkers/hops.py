"""A game as a learner meets it: one hop at a time, with the board turned so that it plays Black.

Action ``4 * s + d`` moves or jumps the piece on square ``s + 1`` in direction `d`.
"""

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.intrinsics import count_bits, lowest_bit
from rlsuite.core.jit import kernel
from rlsuite.envs.checkers.bits import BITS, BLACK, bits_of, index_of, offset
from rlsuite.envs.checkers.game import (
    JUMPING,
    KINGS,
    OTHER,
    OWN,
    QUIET,
    SIDE,
    SIZE,
    legal,
    play,
    times_seen,
)
from rlsuite.envs.checkers.rules import QUIET_LIMIT, ROUTE

ACTIONS = 128
PLANES = ("own man", "own king", "other man", "other king", "jumping")
_COUNTERS = 32 * len(PLANES)
FEATURE_NAMES = (
    *(f"{plane} on {square}" for plane in PLANES for square in range(1, 33)),
    "quiet plies",
    "repetitions",
)
_DIRECTIONS = ("forward right", "forward left", "back right", "back left")
ACTION_NAMES = tuple(f"{square} {way}" for square in range(1, 33) for way in _DIRECTIONS)


@kernel
def first_hop(move: int, side: int) -> int:
    """Return the action that begins a move."""
    action = 4 * index_of(move >> BITS & 63) + (move >> ROUTE & 3)
    return action if side == BLACK else ACTIONS - 1 - action


@kernel
def _fill(obs: Array, plane: int, bits: int, side: int) -> None:
    while bits:
        obs[32 * plane + (index_of(lowest_bit(bits)) ^ 31 * side)] = 1
        bits &= bits - 1


@kernel
def mark_pieces(obs: Array, own: int, other: int, kings: int, side: int) -> None:
    """Clear an array, and write the four planes of pieces as `side` sees them."""
    for i in range(obs.size):
        obs[i] = 0
    for plane, bits in enumerate((own & ~kings, own & kings, other & ~kings, other & kings)):
        _fill(obs, plane, bits, side)


@kernel
def observe(game: Array, side: int, playing: bool, obs: Array, mask: Array, moves: Array) -> None:
    """Write what `side` sees, and the hops that it may make."""
    for i in range(mask.size):
        mask[i] = 0
    to_move, kings = side == game[SIDE], game[KINGS]
    own, other = (game[OWN], game[OTHER]) if to_move else (game[OTHER], game[OWN])
    mark_pieces(obs, own, other, kings, side)
    _fill(obs, 4, game[JUMPING] & game[OWN], side)
    obs[_COUNTERS], obs[_COUNTERS + 1] = game[QUIET] / QUIET_LIMIT, min(times_seen(game), 2) / 2
    if to_move and playing:
        for i in range(legal(game, moves)):
            mask[first_hop(moves[i], side)] = 1


@kernel
def hop(game: Array, action: int, moves: Array) -> bool:
    """Make a hop, unless it is illegal. The side to move changes only when the move is whole."""
    for i in range(legal(game, moves)):
        move = moves[i]
        if first_hop(move, game[SIDE]) == action:
            if count_bits(move & game[OTHER]) < 2:
                play(game, move)
                return True
            bit, step = move >> BITS & 63, offset(move >> ROUTE & 3)
            taken, path = 1 << bit + step, 1 << bit | 1 << bit + 2 * step
            game[KINGS] = game[KINGS] & ~taken ^ (path if game[KINGS] & path else 0)
            game[OWN] ^= path
            game[OTHER] ^= taken
            game[JUMPING], game[QUIET] = 1 << bit + 2 * step, 0
            return True
    return False


def game_of(obs: Array) -> Array:
    """Return the game that an observation shows, with Black to move and no earlier positions."""
    if obs.shape != (len(FEATURE_NAMES),) or not ((obs >= 0) & (obs <= 1)).all():
        raise ValueError(f"A checkers observation is {len(FEATURE_NAMES)} numbers from 0 to 1.")
    planes = obs[:_COUNTERS].reshape(-1, 32) > 0.5
    sets = (bits_of((np.flatnonzero(plane) + 1).tolist()) for plane in planes)
    men, kings, other_men, other_kings, jumping = sets
    game = np.zeros(SIZE, np.int64)
    game[[OWN, OTHER, KINGS]] = men | kings, other_men | other_kings, kings | other_kings
    game[[QUIET, JUMPING]] = round(float(obs[_COUNTERS]) * QUIET_LIMIT), jumping
    return game
