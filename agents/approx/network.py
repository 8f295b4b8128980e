"""A small dense network for kernels, with backpropagation and Adam, all in float32.

The weights lie in one flat array. Each layer has a matrix with a row for each input, then its
biases. The last layer is linear.

References
----------
Kingma and Ba (2015), "Adam: a method for stochastic optimization", ICLR.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.approx.matmul import multiply
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.jit import kernel

ACTIVATIONS = ("relu", "tanh")
RELU, TANH = range(2)
MAX_WEIGHTS = 2**26
_ZERO, _ONE = np.float32(0), np.float32(1)
_BETA1, _BETA2, _ADAM_EPSILON = 0.9, 0.999, 1e-8
# The averages of an idle weight decay into subnormal numbers, which are many times slower.
_NEGLIGIBLE = np.float32(1e-30)


class Workspace(NamedTuple):
    """A network's shape and buffers. It is never saved, so no file can alter the shape."""

    sizes: Array
    #: The outputs of each layer: a row for a single input, and a row each for a batch.
    units: Array
    batch_units: Array
    #: The gradient of the loss with respect to each layer's sums.
    deltas: Array
    transposed: Array
    zeros: Array
    one: Array


class Network(NamedTuple):
    """A network. Put other `weights` beside the same `scratch` to run another of its shape."""

    weights: Array
    scratch: Workspace
    activation: int


class Adam(NamedTuple):
    """The running averages of a gradient and its square, and the number of steps."""

    mean: Array
    square: Array
    steps: Array


def hidden_sizes(name: str, value: Any) -> tuple[int, ...]:
    """Check an option that lists the widths of the hidden layers. One number means one layer."""
    widths = value if isinstance(value, list | tuple | np.ndarray) else [value]
    if len(widths) > 64:
        raise ValueError(f"{name} may list at most 64 layers; got {len(widths):,}.")
    return tuple(checks.integer(f"Each width in {name}", width, 1, 2**14) for width in widths)


def weight_count(sizes: Sequence[int]) -> int:
    """Return the number of weights and biases between layers of these sizes."""
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))


def new_network(
    sizes: Sequence[int],
    rng: np.random.Generator | None = None,
    *,
    activation: str = "relu",
    batch: int = 0,
) -> Network:
    """Return a network with layers of these sizes, from the inputs to the outputs.

    With `rng`, weights are uniform within 1 / sqrt(inputs), as in torch; without, they are zero.
    `batch` is the most rows that `forward_batch` will be given.
    """
    kind = ACTIVATIONS.index(checks.choice("activation", activation, ACTIVATIONS))
    shape = len(sizes) - 1, max(sizes[1:])
    if max(weight_count(sizes), math.prod(shape) * batch) > MAX_WEIGHTS:
        raise ValueError(
            f"A network holds at most {MAX_WEIGHTS:,} weights, and as many values for a batch. "
            f"Use smaller layers than {tuple(sizes)}, or a smaller batch."
        )
    weights = padded(weight_count(sizes), np.float32)
    if rng is not None:
        pairs = itertools.pairwise(sizes)
        weights[:] = np.concatenate([rng.uniform(-1, 1, (n + 1) * m) / n**0.5 for n, m in pairs])
    batch_shape = shape[0], shape[1] * batch
    shapes = shape, batch_shape, batch_shape, weights.size if batch else 0, shape[1]
    buffers = (padded(each, np.float32) for each in shapes)
    scratch = Workspace._make([np.array(sizes, np.int64), *buffers, np.ones(1, np.float32)])
    return Network(weights, scratch, kind)


def new_adam(network: Network) -> Adam:
    """Return the state of an optimiser that has taken no step."""
    size = network.weights.size
    return Adam(padded(size, np.float32), padded(size, np.float32), padded(1))


@kernel
def _activate(values: Array, kind: int) -> None:
    if kind == RELU:
        for j in range(values.size):
            values[j] = _ZERO if values[j] < 0 else values[j]
    else:
        for j in range(values.size):
            values[j] = math.tanh(values[j])


@kernel
def _layer(weights: Array, inputs: Array, sums: Array) -> None:
    width = sums.size
    biases = weights[inputs.size * width :]
    for j in range(width):
        sums[j] = biases[j]
    for i in range(inputs.size):
        value, row = np.float32(inputs[i]), weights[i * width :]
        if value != 0:
            for j in range(width):
                sums[j] += value * row[j]


@kernel
def forward(network: Network, inputs: Array, outputs: Array) -> None:
    """Write the outputs for one flat input of any numeric type. Inputs of zero cost nothing."""
    sizes, units = network.scratch.sizes, network.scratch.units
    _layer(network.weights, inputs, units[0, : sizes[1]])
    start = 0
    for layer in range(1, sizes.size - 1):
        start += (sizes[layer - 1] + 1) * sizes[layer]
        below = units[layer - 1, : sizes[layer]]
        _activate(below, network.activation)
        _layer(network.weights[start:], below, units[layer, : sizes[layer + 1]])
    for j in range(outputs.size):
        outputs[j] = units[sizes.size - 2, j]


@kernel
def forward_batch(network: Network, inputs: Array, outputs: Array) -> None:
    """Write a row of outputs for each row of inputs. Both are C-ordered float32 matrices."""
    sizes, units, weights = network.scratch.sizes, network.scratch.batch_units, network.weights
    rows, last, start, below = len(inputs), sizes.size - 2, 0, inputs
    for layer in range(last + 1):
        height, width = sizes[layer], sizes[layer + 1]
        end = start + height * width
        sums = outputs if layer == last else units[layer:]
        multiply(sums, below, weights[start:], weights[end:], (rows, height, width), (height, 1))
        if layer < last:
            _activate(units[layer, : rows * width], network.activation)
        below, start = sums, end + width


@kernel
def backward_batch(network: Network, inputs: Array, slopes: Array, gradient: Array) -> None:
    """Write the gradient of a loss with respect to the weights, summed over the batch.

    It must follow `forward_batch` on the same inputs. `slopes` is a C-ordered float32 matrix of
    the derivative of the loss with respect to each output.
    """
    sizes, _, units, deltas, transposed, zeros, one = network.scratch
    rows, end, above = len(inputs), gradient.size, slopes
    for layer in range(sizes.size - 2, -1, -1):
        height, width = sizes[layer], sizes[layer + 1]
        start = end - (height + 1) * width
        below = inputs if layer == 0 else units[layer - 1 :]
        multiply(gradient[start:], below, above, zeros, (height, rows, width), (1, height))
        multiply(gradient[end - width :], one, above, zeros, (1, rows, width), (0, 0))
        if layer > 0:
            for i in range(height):
                row = network.weights[start + i * width :]
                for j in range(width):
                    transposed[np.uint64(j * height + i)] = row[j]
            seen, delta = units[layer - 1, : rows * height], deltas[layer - 1, : rows * height]
            multiply(delta, above, transposed, zeros, (rows, width, height), (width, 1))
            if network.activation == RELU:
                for j in range(delta.size):
                    delta[j] *= _ONE if seen[j] > 0 else _ZERO
            else:
                for j in range(delta.size):
                    delta[j] *= _ONE - seen[j] * seen[j]
            above = deltas[layer - 1 :]
        end = start


@kernel
def _length(vector: Array) -> float:
    first = second = 0.0  # Two sums overlap in the processor.
    for i in range(vector.size // 2):
        first += vector[2 * i] * vector[2 * i]
        second += vector[2 * i + 1] * vector[2 * i + 1]
    return math.sqrt(first + second + vector.size % 2 * vector[-1] ** 2)


@kernel
def adam_step(
    adam: Adam, weights: Array, gradient: Array, step_size: float, max_norm: float
) -> bool:
    """Step against the gradient, first shortened to `max_norm`, which may be infinite.

    If the gradient is not finite, change nothing and return False.
    """
    norm = _length(gradient)
    if not norm < 1e18:  # Beyond this its square would overflow.
        return False
    adam.steps[0] += 1
    shrink = np.float32(min(1.0, max_norm / (norm + 1e-6)))
    step = np.float32(step_size / (1 - _BETA1 ** adam.steps[0]))
    unbias = np.float32(1 / math.sqrt(1 - _BETA2 ** adam.steps[0]))
    for i in range(weights.size):
        slope = gradient[i] * shrink
        mean = adam.mean[i] + np.float32(1 - _BETA1) * (slope - adam.mean[i])
        square = adam.square[i] + np.float32(1 - _BETA2) * (slope * slope - adam.square[i])
        adam.mean[i] = mean if abs(mean) > _NEGLIGIBLE else _ZERO
        adam.square[i] = square if square > _NEGLIGIBLE else _ZERO
        weights[i] -= step * mean / (np.sqrt(square) * unbias + np.float32(_ADAM_EPSILON))
    return True
