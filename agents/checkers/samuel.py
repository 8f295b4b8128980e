"""Samuel's learner: a linear evaluation over named features, and a memory of positions.

References
----------
Samuel (1959), "Some studies in machine learning using the game of checkers", IBM Journal 3(3).
"""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.checkers.learner import SelfPlayAgent, lesson
from rlsuite.agents.checkers.patterns import nudged, row_sum
from rlsuite.agents.checkers.selfplay import SAMUEL, Learnable
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.intrinsics import count_bits
from rlsuite.core.jit import kernel
from rlsuite.envs.checkers.bits import BLACK, BOARD, FIRST_ROW, ROWS, around, bits_of, turned
from rlsuite.envs.checkers.evaluators import Evaluator
from rlsuite.envs.checkers.rules import count_steps, jumpers, position_key

#: Each is counted for the side to move, less the same count for its opponent.
FEATURES = (
    "material",
    "advancement",
    "back row",
    "bridge",
    "centre",
    "king centre",
    "edge",
    "double corner",
    "dyke",
    "mobility",
    "threat",
    "exposure",
    "loose men",
    "near crowning",
)
_BRIDGE, _CENTRE = bits_of((1, 3)), bits_of((10, 11, 14, 15, 18, 19, 22, 23))
_EDGE, _DOUBLE_CORNER = bits_of((4, 5, 12, 13, 20, 21, 28, 29)), bits_of((1, 5, 6, 9))
_FAR_ROWS = ROWS[5] | ROWS[6]
#: Keeps the score of a remembered position finite.
_SUREST = 0.999


class Knowledge(NamedTuple):
    """The weights of the features, and the remembered positions' keys and scores."""

    weights: Array
    keys: Array
    scores: Array


@kernel
def _features(own: int, other: int, kings: int) -> tuple[float, ...]:
    men, empty = own & ~kings, BOARD & ~(own | other)
    lined_up = (own & own << 4 & own >> 4) | (own & own << 5 & own >> 5)
    exposed = own & ((empty << 4 & empty >> 4) | (empty << 5 & empty >> 5))
    return (
        count_bits(own) + count_bits(own & kings) / 2,
        row_sum(men) / 4,
        float(count_bits(men & FIRST_ROW)),
        1.0 * (men & _BRIDGE == _BRIDGE and other & kings == 0),
        float(count_bits(men & _CENTRE)),
        float(count_bits(own & kings & _CENTRE)),
        float(count_bits(own & _EDGE)),
        float(count_bits(own & _DOUBLE_CORNER)),
        float(count_bits(lined_up)),
        count_steps(own, other, kings, BLACK) / 2,
        float(count_bits(jumpers(own, other, kings, BLACK))),
        float(count_bits(exposed)),
        float(count_bits(men & ~around(own))),
        float(count_bits(men & _FAR_ROWS)),
    )


@kernel
def _both(own: int, other: int, kings: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    return _features(own, other, kings), _features(turned(other), turned(own), turned(kings))


@kernel
def _polynomial(weights: Array, own: int, other: int, kings: int) -> float:
    ours, theirs = _both(own, other, kings)
    total = 0.0
    for i in range(len(ours)):
        total += weights[i] * (ours[i] - theirs[i])
    return total


@kernel
def _score(knowledge: Knowledge, own: int, other: int, kings: int) -> float:
    if knowledge.keys.size:
        key = position_key(own, other, kings, BLACK)
        if knowledge.keys[key % knowledge.keys.size] == key:
            return float(knowledge.scores[key % knowledge.keys.size])
    return _polynomial(knowledge.weights, own, other, kings)


@kernel
def _adjust(
    knowledge: Knowledge, squares: Array, position: Array, target: float, _: float, step_size: float
) -> None:
    own, other, kings = position[0], position[1], position[2]
    error = target - math.tanh(_polynomial(knowledge.weights, own, other, kings))
    ours, theirs = _both(own, other, kings)
    for i in range(len(ours)):
        nudged((knowledge.weights, squares, error, step_size), i, ours[i] - theirs[i])
    if knowledge.keys.size:
        key = position_key(own, other, kings, BLACK)
        knowledge.keys[key % knowledge.keys.size] = key
        knowledge.scores[key % knowledge.keys.size] = math.atanh(
            min(max(target, -_SUREST), _SUREST)
        )


class SamuelPlayer(SelfPlayAgent):
    """Learns by generalisation and by rote, as Samuel's programs did.

    The value of each position in a game moves towards what the search found on later turns.
    That value is also kept, a little discounted, and later searches take it in place of the
    polynomial. It starts by counting material, with two kings to three men. Unlike Samuel's, this
    program sees the results of its games, keeps all of its features in use, steps by AdaGrad, and
    may change the weight of material, which other features would otherwise learn to cancel.
    See `CheckersEngine` for the other parameters.

    Parameters
    ----------
    lam : float
        0 looks only at the next turn, as Samuel did.
    memory : int
        How many positions it can remember; newer ones push older ones out. 0 turns rote off.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any] | None = None,
        *,
        memory: int = 2**16,
        depth: int = 3,
        lam: float = 0.8,
        gamma: float = 0.995,
        epsilon: float = 0.03,
        step_size: float = 0.03,
        nodes: int = 20_000,
        endgames: int = 0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, nodes, endgames, seed)
        size = checks.integer("memory", memory, 0, 2**26)
        weights, squares = np.zeros(len(FEATURES)), np.zeros(len(FEATURES))
        weights[0] = 0.5
        knowledge = Knowledge(weights, np.zeros(size, np.int64), np.zeros(size, np.float32))
        self.set_up(
            Learnable(Evaluator(_score, knowledge), _adjust, squares),
            lesson(SAMUEL, depth, lam, gamma, epsilon, step_size),
        )

    @property
    def weights(self) -> dict[str, float]:
        """What a unit of each feature is worth, beside the weight of a man's material."""
        return dict(zip(FEATURES, self.evaluator.weights.weights.tolist(), strict=True))

    @property
    def remembered(self) -> int:
        """How many positions it knows by rote."""
        return int(np.count_nonzero(self.evaluator.weights.keys))
