"""Temporal-difference learning from games against oneself.

After each game, one position for each ply moves towards its λ-return. Values are hyperbolic
tangents of scores, and the error is not scaled by the tangent's slope, which makes it the gradient
of the cross-entropy. An exploring move cuts the return.

References
----------
Sutton (1988), "Learning to predict by the methods of temporal differences", Machine Learning 3.
Baxter, Tridgell and Weaver (2000), "Learning to play chess using temporal differences", Machine
Learning 40.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.core.rng import below, uniform
from rlsuite.envs.checkers.bits import BLACK, facing
from rlsuite.envs.checkers.evaluators import Evaluator
from rlsuite.envs.checkers.game import (
    BLACK_START,
    KINGS,
    LOST,
    OTHER,
    OWN,
    PLAYING,
    SIDE,
    SIZE,
    WHITE_START,
    any_move,
    play,
    set_up,
    status,
)
from rlsuite.envs.checkers.rules import after, jumpers
from rlsuite.envs.checkers.search import DECIDED, SCALE, Search, begin, new_search
from rlsuite.envs.checkers.tables import NO_TABLES

#: Which position of each ply learns, and from which values. TD-Leaf: the end of the best line,
#: from searched values. TD: the position on the board, from unsearched values. Samuel: the
#: position on the board, from searched values.
TD_LEAF, TD, SAMUEL = range(3)
#: A game that is still going is cut here, and its last value stands in for the result.
MAX_PLIES = 300


class Learnable(NamedTuple):
    """An evaluator that can learn.

    Its kernel ``adjust(weights, optimizer, position, target, error, step_size)`` takes a position
    as the three sets that `score` is given.
    """

    evaluator: Evaluator
    adjust: Callable[..., None]
    optimizer: Any


class Lesson(NamedTuple):
    """How games are played and learned from."""

    method: int
    depth: int
    lam: float
    gamma: float
    epsilon: float
    step_size: float
    #: Each game opens with up to this many random moves.
    opening: int


class Record(NamedTuple):
    """One game, a row for each ply. Values are for the side to move at that ply."""

    game: Array
    search: Search
    positions: Array
    #: 1 if that side also moves in the position to learn, -1 if not, and 0 if there is none.
    signs: Array
    values: Array
    explored: Array


def new_record() -> Record:
    """Return the memory for one game."""
    plies = (np.zeros(MAX_PLIES, kind) for kind in (np.int64, np.float64, np.bool_))
    positions = np.zeros((MAX_PLIES, 3), np.int64)
    return Record(np.zeros(SIZE, np.int64), new_search(NO_TABLES, 12), positions, *plies)


@kernel
def _note(record: Record, ply: int, method: int) -> None:
    """Keep the searched value of a ply, and the position that is to learn."""
    game, control = record.game, record.search.control[0]
    own, other, kings = game[OWN], game[OTHER], game[KINGS]
    length = control.length if method == TD_LEAF else 0
    for i in range(length):
        own, other, kings = after(own, other, kings, record.search.best[i])
    side, position = game[SIDE] ^ length & 1, record.positions[ply]
    position[0], position[1], position[2] = facing(own, other, kings, side)
    evaluated = jumpers(own, other, kings, side) == 0
    evaluated &= method != TD_LEAF or abs(control.value) <= DECIDED
    record.signs[ply] = (1 - 2 * (length & 1)) * evaluated
    record.values[ply] = math.tanh(control.value / SCALE)


@functools.cache
def rehearsal(advance: Callable[..., bool]) -> Callable[..., tuple[int, int]]:
    """Return a kernel that plays one game, and returns its recorded plies and how it stands."""

    @kernel
    def play_game(record: Record, weights: Any, lesson: Lesson, rng: Array) -> tuple[int, int]:
        game, search = record.game, record.search
        set_up(game, BLACK_START, WHITE_START, 0, BLACK, 0)
        # The random opening shares the loop, as plies below 0, so that the rules compile once.
        ply = -below(rng, lesson.opening + 1)
        while True:
            ending = status(game)
            if ending != PLAYING or ply == MAX_PLIES:
                return max(ply, 0), ending
            if ply >= 0:
                begin(search, game, lesson.depth, False)
                advance(search, weights, rng, 2**62)
                _note(record, ply, lesson.method)
            move = search.best[0]
            if ply < 0 or uniform(rng) < lesson.epsilon:
                move = any_move(search.moves[0], game, rng)
            record.explored[max(ply, 0)] = move != search.best[0]
            play(game, move)
            ply += 1

    return play_game


@functools.cache
def review(score: Callable[..., float], adjust: Callable[..., None]) -> Callable[..., None]:
    """Return a kernel that learns from a recorded game, from its end backwards."""

    @kernel
    def learn(
        record: Record, plies: int, ending: int, weights: Any, optimizer: Any, lesson: Lesson
    ) -> None:
        onward = -1.0 if ending == LOST else 0.0
        for ply in range(plies - 1, -1, -1):
            position, sign, value = record.positions[ply], record.signs[ply], record.values[ply]
            cut = record.explored[ply] or (ply == plies - 1 and ending == PLAYING)
            target = -lesson.gamma * onward
            if sign:
                guess = math.tanh(score(weights, position[0], position[1], position[2]))
                value = guess if lesson.method == TD else value
                if not cut:
                    aim = sign * target
                    adjust(weights, optimizer, position, aim, aim - guess, lesson.step_size)
            elif lesson.method == TD and not cut:
                value = target
            onward = value if cut else value + lesson.lam * (target - value)

    return learn
