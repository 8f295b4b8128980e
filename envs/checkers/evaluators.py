"""What the search asks of an evaluator, and the simplest one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.intrinsics import count_bits
from rlsuite.core.jit import kernel


class Evaluator(NamedTuple):
    """A kernel ``score(weights, own, other, kings) -> float``, and its first argument.

    It sees a position with no capture open, turned so that the side to move plays as Black. The
    hyperbolic tangent of the score is that side's expected result, from -1 to 1.
    """

    score: Callable[..., float]
    weights: Any


@kernel
def _material(worth: Array, own: int, other: int, kings: int) -> float:
    men = count_bits(own & ~kings) - count_bits(other & ~kings)
    return float(worth[0] * men + worth[1] * (count_bits(own & kings) - count_bits(other & kings)))


#: Counts pieces, with two kings worth three men.
MATERIAL = Evaluator(_material, np.array([0.5, 0.75]))
