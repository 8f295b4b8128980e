"""The policies that searchers evolve. Each is a kernel, and a genome: one flat float32 array.

A genome starts with the centre and the scale of each continuous observation, so it holds all that
it needs to act. A policy computes scores. For discrete actions the best legal score wins, and
between two actions a single score does: the second action if it is positive. For continuous actions
a score from -1 to 1 spans the range.
"""

import copy
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.approx.network import Network, Workspace, forward, new_network
from rlsuite.core.arrays import Array, padded, padded_copy
from rlsuite.core.codecs import Codec
from rlsuite.core.intrinsics import lowest_bit
from rlsuite.core.jit import kernel, select

#: Normalised observations are cut off at this many standard deviations.
CLIP = np.float32(5)
MAX_GENES = 2**22
#: Shrinks the scores' biases. At full size, most candidates would keep to one action.
SMALL_BIAS = 0.2
#: The spread of a network's first weights. Well above `sigma`, candidates share their features.
_FIRST_SPREAD = 3.0
#: With more actions than this, listing the legal ones is quicker than looking at all.
MANY_ACTIONS = 16
_LARGEST = float(np.finfo(np.float32).max)


class Layout(NamedTuple):
    """The shape of a policy and its buffers. It comes from the spaces, and never from a file."""

    #: How many values each entry of a countable observation has; empty for continuous ones.
    values: Array
    features: Array
    scores: Array
    #: The scores that count, in order: all of them, until `list_legal` writes to it.
    listed: Array
    #: How many choices each entry of a countable action has; empty for continuous ones.
    choices: Array
    #: Rows for the least value, greatest value, middle and half-range of each continuous action.
    ranges: Array
    #: Whatever else the kind of policy needs.
    work: Any


class Policy(NamedTuple):
    """The memory of a `policy` kernel."""

    genome: Array
    #: Where to sum the observations' deviations from the centre, then their squares; or empty.
    moments: Array
    scratch: Layout


class Layers(NamedTuple):
    """All of a network but its weights."""

    workspace: Workspace
    activation: int


@kernel
def read_features(policy: Policy, obs: Array) -> int:
    """Write the features, one-hot or normalised, and return where the rest of the genome starts."""
    genome, moments, layout = policy
    features, size = layout.features, obs.size
    if layout.values.size:
        for i in range(features.size):
            features[i] = 0
        start = 0
        for i in range(size):
            features[start + int(obs[i])] = 1
            start += layout.values[i]
        return 0
    scales = genome[size:]
    for i in range(size):
        value = np.float32(obs[i] - genome[i]) * scales[i]
        value = value if value > -CLIP else -CLIP  # NaN, from an overflow, fails both tests.
        features[i] = value if value < CLIP else CLIP
    if moments.size:
        squares = moments[size:]
        for i in range(size):
            deviation = np.float64(obs[i]) - genome[i]
            moments[i] += deviation
            squares[i] += deviation * deviation
    return 2 * size


@kernel
def list_legal(mask: Array, listed: Array) -> int:
    """Write the legal actions to the start of `listed`, and return how many there are."""
    count = 0
    for first in range(0, mask.size, 64):
        part, bits = mask[first : first + 64], 0
        for i in range(part.size):
            bits |= int(part[i] != 0) << i
        while bits:
            listed[np.uint64(count)] = first + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    return count


@kernel
def best_listed(scores: Array, listed: Array) -> int:
    """Return the first listed action with the best score. NaN never wins."""
    chosen, best = listed[0], np.float32(-np.inf)
    for i in range(listed.size):
        score = scores[np.uint64(listed[i])]
        chosen = select(score > best, listed[i], chosen)
        best = score if score > best else best
    return int(chosen)


@kernel
def write_action(layout: Layout, scores: Array, mask: Array, action: Array) -> None:
    """Write an action that the space and the mask allow, whatever the scores are."""
    if mask.size == 2:
        action[0] = mask[0] == 0 or (mask[1] != 0 and scores[0] > 0)
    elif mask.size > MANY_ACTIONS:
        action[0] = best_listed(scores, layout.listed[: list_legal(mask, layout.listed)])
    elif mask.size:
        chosen, best = 0, np.float32(-np.inf)
        for i in range(mask.size):
            score = scores[i] if scores[i] > -_LARGEST else np.float32(-_LARGEST)
            score = select(mask[i] != 0, score, np.float32(-np.inf))
            chosen = select(score > best, i, chosen)
            best = score if score > best else best
        action[0] = chosen
    elif layout.choices.size:
        start = 0
        for i in range(action.size):
            chosen = 0
            for choice in range(1, layout.choices[i]):
                chosen = choice if scores[start + choice] > scores[start + chosen] else chosen
            action[i], start = chosen, start + layout.choices[i]
    else:
        ranges = layout.ranges
        low, high, middle, half = ranges[0], ranges[1], ranges[2], ranges[3]
        for i in range(action.size):
            value = middle[i] + half[i] * scores[i]
            value = value if value > low[i] else low[i]
            action[i] = value if value < high[i] else high[i]


@kernel
def table_policy(
    policy: Policy, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    """Look up the scores of a state."""
    layout, state = policy.scratch, int(obs[0])
    for i in range(1, obs.size):
        state = state * layout.values[i] + int(obs[i])
    write_action(layout, policy.genome[state * layout.scores.size :], mask, action)


@kernel
def network_policy(
    policy: Policy, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    """Score with a network."""
    layout, weights = policy.scratch, policy.genome[read_features(policy, obs) :]
    network = Network(weights, layout.work.workspace, layout.work.activation)
    forward(network, layout.features, layout.scores)
    write_action(layout, layout.scores, mask, action)


class Shape:
    """A kind of policy for one pair of spaces.

    Attributes
    ----------
    kernel : callable
        The `policy` kernel.
    inputs, outputs : int
        The numbers of features and of scores.
    normalised : int
        The number of observations that have a centre and a scale.
    gene_scales : ndarray
        What turns an optimiser's vector into the rest of a genome. It gives scores of about 1 from
        a vector of standard normal numbers, whatever the number of features.
    """

    kernel: Callable[..., None]
    gene_scales: Array

    def __init__(self, seen: Codec, taken: Codec) -> None:
        self._values = np.zeros(0, np.int64) if seen.counts is None else seen.counts
        self._choices = np.zeros(0, np.int64) if taken.counts is None else taken.counts
        self.normalised = seen.size if seen.counts is None else 0
        self.inputs = self.normalised + sum(self._values.tolist())
        self.outputs = taken.size if taken.counts is None else sum(taken.counts.tolist())
        if self.outputs == 2 and taken.shape == () and taken.counts is not None:
            self.outputs = 1
        self.require_room(max(self.inputs, self.outputs))
        low, high = (np.clip(b.astype(float), -_LARGEST, _LARGEST) for b in (taken.low, taken.high))
        bounded = (low > -_LARGEST) & (high < _LARGEST)
        middle = np.where(bounded, (low + high) / 2, np.clip(0, low, high))
        self._ranges = np.array([low, high, middle, np.where(bounded, (high - low) / 2, 1)])
        self.work: Any = 0

    def require_room(self, genes: int) -> None:
        """Refuse a policy too large to search."""
        if genes > MAX_GENES:
            raise ValueError(
                f"This policy needs {genes:,} numbers, and at most {MAX_GENES:,} can be searched. "
                "Use a smaller policy, or a value learner such as QLearning or DQN."
            )

    def policy(self) -> Policy:
        """Return an empty policy with buffers of its own, so that it can run on any thread."""
        features, scores = padded(self.inputs, np.float32), padded(self.outputs, np.float32)
        listed, work = padded_copy(np.arange(self.outputs)), copy.deepcopy(self.work)
        layout = Layout(self._values, features, scores, listed, self._choices, self._ranges, work)
        genome = padded(2 * self.normalised + self.gene_scales.size, np.float32)
        return Policy(genome, np.zeros(0), layout)

    def start(self, rng: np.random.Generator) -> Array:
        """Return the vector that a search starts from. All its scores are zero."""
        return np.zeros(self.gene_scales.size)

    def genomes(self, vectors: Array, centre: Array, scale: Array) -> Array:
        """Return a genome for each of an optimiser's vectors."""
        size = self.normalised
        rows = np.empty((len(vectors), 2 * size + self.gene_scales.size), np.float32)
        rows[:, :size], rows[:, size : 2 * size] = centre, scale
        np.multiply(vectors, self.gene_scales, out=rows[:, 2 * size :], casting="same_kind")
        return rows

    def allows(self, genome: Array) -> bool:
        """Return whether a genome from a file is safe for the kernel."""
        return bool(np.isfinite(genome).all())


class TableShape(Shape):
    """A row of scores for each state."""

    kernel = staticmethod(table_policy)

    def __init__(self, seen: Codec, taken: Codec) -> None:
        if seen.counts is None:
            raise ValueError(
                f"A tabular policy needs countable observations; got {seen.space}. "
                'Use policy="linear" or "neural".'
            )
        super().__init__(seen, taken)
        genes = math.prod(seen.counts.tolist()) * self.outputs
        self.require_room(genes)
        self.gene_scales = np.ones(genes)


class NetworkShape(Shape):
    """A network with these hidden layers."""

    kernel = staticmethod(network_policy)

    def __init__(self, seen: Codec, taken: Codec, hidden: Sequence[int], activation: str) -> None:
        super().__init__(seen, taken)
        self._sizes = sizes = self.inputs, *hidden, self.outputs
        network = new_network(sizes, activation=activation)
        self.require_room(network.weights.size)
        self.work = Layers(network.scratch, network.activation)
        active = seen.size, *hidden  # Of one-hot features, one for each entry is not zero.
        layers = zip(itertools.pairwise(sizes), active, strict=True)
        self.gene_scales = np.concatenate(
            [np.full((inputs + 1) * outputs, (n + 1) ** -0.5) for (inputs, outputs), n in layers]
        )
        self.gene_scales[-self.outputs :] *= SMALL_BIAS

    def start(self, rng: np.random.Generator) -> Array:
        """Return random hidden weights under a last layer of zeros.

        Around all zeros a score is a product of two perturbations, so no direction is uphill.
        """
        vector, first = super().start(rng), 0
        for inputs, outputs in itertools.pairwise(self._sizes[:-1]):
            spread = 1.0 if first else _FIRST_SPREAD
            vector[first : first + inputs * outputs] = rng.normal(0, spread, inputs * outputs)
            first += (inputs + 1) * outputs
        return vector


@functools.cache
def exploring(policy: Any) -> Callable[..., None]:
    """Return the `act` kernel of a policy: a searcher explores between episodes, not within."""

    @kernel
    def act(memory: Policy, obs: Array, mask: Array, rng: Array, action: Array) -> None:
        policy(memory, obs, mask, rng, action, True)

    return act
