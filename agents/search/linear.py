"""The linear policy. It has a kernel of its own because it costs as much as an env's step."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from rlsuite.agents.search.policies import SMALL_BIAS, Policy, Shape, read_features, write_action
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec
from rlsuite.core.jit import kernel

_LANES = 8


def _dot_in_lanes(typing_context: Any, first: Any, second: Any, blocks: Any) -> Any:
    """Multiply and sum so many blocks of two float32 arrays, in vector registers.

    The compiler would vectorise a sum only under `fastmath`. This order is the same everywhere.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.VectorType(ir.FloatType(), _LANES)
        arrays = (context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1))
        starts = [builder.bitcast(array.data, lanes.as_pointer()) for array in arrays]
        total = cgutils.alloca_once_value(builder, lanes([0.0] * _LANES))
        with cgutils.for_range(builder, args[2]) as loop:
            pair = [builder.load(builder.gep(start, [loop.index]), align=4) for start in starts]
            builder.store(builder.fadd(builder.load(total), builder.fmul(*pair)), total)
        sums, index = builder.load(total), ir.IntType(32)
        for half in 4, 2, 1:
            partners = ir.VectorType(index, _LANES)([lane ^ half for lane in range(_LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, index(0))

    return numba.float32(first, second, numba.intp), generate


_dot = intrinsic(_dot_in_lanes)


@kernel
def linear_policy(
    policy: Policy, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    """Score each legal action with a row of weights and a bias."""
    layout, start = policy.scratch, read_features(policy, obs)
    features, scores, size = layout.features, layout.scores, layout.features.size
    blocks = size // _LANES
    for output in range(scores.size):
        if mask.size <= 2 or mask[output]:
            row = policy.genome[start + output * (size + 1) :]
            score = row[size] + _dot(row, features, blocks) if blocks else row[size]
            for i in range(np.uint64(blocks * _LANES), np.uint64(size)):
                score += row[i] * features[i]
            scores[output] = score
    write_action(layout, scores, mask, action)


class LinearShape(Shape):
    """A row of weights and a bias for each score."""

    kernel = staticmethod(linear_policy)

    def __init__(self, seen: Codec, done: Codec) -> None:
        super().__init__(seen, done)
        self.require_room((self.inputs + 1) * self.outputs)
        scales = np.full((self.outputs, self.inputs + 1), (seen.size + 1) ** -0.5)
        if done.counts is not None:
            scales[:, -1] *= SMALL_BIAS
        self.gene_scales = scales.ravel()
