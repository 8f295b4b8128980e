"""The linear policy. It has a kernel of its own because it costs as much as an env's step."""

import numpy as np

from rlsuite.agents.approx.matmul import four_dots
from rlsuite.agents.search.policies import (
    MANY_ACTIONS,
    SMALL_BIAS,
    Policy,
    Shape,
    best_listed,
    list_legal,
    read_features,
    write_action,
)
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec
from rlsuite.core.jit import kernel

#: Fewer features than this are not worth vector registers.
_MANY_FEATURES = 8


@kernel
def linear_policy(
    policy: Policy, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    """Score each action with a row of weights and a bias; of many, only the legal ones."""
    layout, weights = policy.scratch, policy.genome[read_features(policy, obs) :]
    features, scores, listed = layout.features, layout.scores, layout.listed
    size, row = features.size, features.size + 1
    count = list_legal(mask, listed) if mask.size > MANY_ACTIONS else scores.size
    if size < _MANY_FEATURES:
        for i in range(count):
            output = listed[i] if mask.size > MANY_ACTIONS else i
            own = weights[output * row :]
            score = own[size]
            for j in range(size):
                score += own[j] * features[j]
            scores[output] = score
    else:
        for i in range(0, count, 4):
            last = count - 1
            a, b = listed[i], listed[min(i + 1, last)]
            c, d = listed[min(i + 2, last)], listed[min(i + 3, last)]
            sums = four_dots((weights, features), (a * row, b * row, c * row, d * row), size)
            for k, output in enumerate((a, b, c, d)):
                scores[np.uint64(output)] = sums[k] + weights[np.uint64(output * row + size)]
    if mask.size > MANY_ACTIONS:
        action[0] = best_listed(scores, listed[:count])
    else:
        write_action(layout, scores, mask, action)


class LinearShape(Shape):
    """A row of weights and a bias for each score."""

    kernel = staticmethod(linear_policy)

    def __init__(self, seen: Codec, taken: Codec) -> None:
        super().__init__(seen, taken)
        self.require_room((self.inputs + 1) * self.outputs)
        scales = np.full((self.outputs, self.inputs + 1), (seen.size + 1) ** -0.5)
        if taken.counts is not None:
            scales[:, -1] *= SMALL_BIAS
        self.gene_scales = scales.ravel()
