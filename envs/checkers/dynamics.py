"""The kernels of the checkers env: the learner's hop, then the opponent's whole reply."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Dynamics
from rlsuite.core.jit import kernel
from rlsuite.core.rng import below
from rlsuite.envs.checkers.bits import BITS, BOARD
from rlsuite.envs.checkers.game import (
    JUMPING,
    KEYS,
    LOST,
    PLAYING,
    QUIET,
    SIDE,
    SIZE,
    make_sound,
    play,
    set_up,
    status,
)
from rlsuite.envs.checkers.hops import hop, observe
from rlsuite.envs.checkers.players import Player
from rlsuite.envs.checkers.rules import MAX_MOVES, QUIET_LIMIT

#: The state is a game, then the learner's colour and the squares of the opponent's last move.
LEARNER, LAST_REPLY = SIZE, SIZE + 1


class Table(NamedTuple):
    """The env's parameters."""

    #: A row for each way to start: a position, then the learner's colour.
    starts: Array
    #: A list of moves, and the opponent's memory.
    scratch: tuple[Array, Any]


@kernel
def settle(
    state: Array, forfeit: bool, obs: Array, mask: Array, moves: Array
) -> tuple[float, bool]:
    """Write what the learner sees, and return its reward and whether the game is over."""
    ending = status(state)
    over = forfeit or ending != PLAYING
    observe(state, state[LEARNER], not over, obs, mask, moves)
    lost = forfeit or state[SIDE] == state[LEARNER]
    return (-1.0 if lost else 1.0) if forfeit or ending == LOST else 0.0, over


@kernel
def _wait(memory: Any, game: Array, rng: Array) -> int:
    return 0


@functools.cache
def _kernels(choose: Callable[..., int]) -> tuple[Any, Any]:
    @kernel
    def reply(table: Table, state: Array, rng: Array) -> None:
        if state[SIDE] != state[LEARNER] and status(state) == PLAYING:
            state[JUMPING] = 0
            state[LAST_REPLY] = choose(table.scratch[1], state, rng) & BOARD
            if state[LAST_REPLY]:
                play(state, state[LAST_REPLY])

    @kernel
    def reset(table: Table, state: Array, rng: Array, obs: Array, mask: Array) -> None:
        start = table.starts[below(rng, len(table.starts))]
        set_up(state, start[0], start[1], start[2], start[3], 0)
        state[LEARNER], state[LAST_REPLY] = start[4], 0
        reply(table, state, rng)
        settle(state, False, obs, mask, table.scratch[0])

    @kernel
    def step(
        table: Table, state: Array, action: Array, rng: Array, obs: Array, mask: Array, info: Array
    ) -> tuple[float, bool, bool]:
        make_sound(state)  # It may have come from a file.
        allowed = hop(state, action[0], table.scratch[0])
        reply(table, state, rng)
        reward, over = settle(state, not allowed, obs, mask, table.scratch[0])
        return reward, over, False

    return reset, step


class _Rules(Dynamics):
    """Dynamics that can be pickled, though their kernels are closures."""

    recipe: tuple[Array, Player | None]

    def __reduce__(self) -> tuple[Any, ...]:
        return dynamics, self.recipe


def dynamics(starts: Array, opponent: Player | None) -> Dynamics:
    """Return the rules of play against an opponent. With None, the caller makes the replies."""
    choose, memory = (_wait, 0) if opponent is None else opponent.chooser() or (None, 0)
    if choose is None:
        raise ValueError(
            f"{type(opponent).__name__} runs in Python, so a compiled env cannot hold it. "
            'Use gym.make("rlsuite/Checkers-v0", opponent=...).'
        )
    low, high = np.zeros(SIZE + 2, np.int64), np.full(SIZE + 2, 2**BITS - 1)
    low[KEYS:SIZE], high[KEYS:SIZE] = -(2**63), 2**63 - 1
    high[[SIDE, LEARNER, QUIET]] = 1, 1, QUIET_LIMIT
    table = Table(starts, (np.zeros(MAX_MOVES, np.int64), memory))
    reset, step = _kernels(choose)
    rules = _Rules(reset, step, table, np.zeros(SIZE + 2, np.int64), (low, high), masked=True)
    rules.recipe = starts, opponent
    return rules
