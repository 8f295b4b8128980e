"""An evaluation by a dense network, with an input for each kind of piece on each square."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlsuite.agents.approx.network import (
    Adam,
    Network,
    adam_step,
    backward_batch,
    forward,
    forward_batch,
    new_adam,
    new_network,
)
from rlsuite.agents.checkers.selfplay import Learnable
from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.envs.checkers.evaluators import Evaluator
from rlsuite.envs.checkers.hops import mark_pieces


class Wired(NamedTuple):
    """A network, and one row each for its inputs and its output."""

    network: Network
    scratch: tuple[Array, Array]


class Descent(NamedTuple):
    """Adam's state, and room for a gradient."""

    adam: Adam
    scratch: Array


def wired(network: Network) -> Wired:
    """Return a network with its buffers."""
    inputs = np.zeros((1, network.scratch.sizes[0]), np.float32)
    return Wired(network, (inputs, np.zeros((1, 1), np.float32)))


@kernel
def _score(net: Wired, own: int, other: int, kings: int) -> float:
    inputs, output = net.scratch
    mark_pieces(inputs[0], own, other, kings, 0)
    forward(net.network, inputs[0], output[0])
    return float(output[0, 0])


@kernel
def _adjust(
    net: Wired, descent: Descent, position: Array, target: float, error: float, step_size: float
) -> None:
    inputs, output = net.scratch
    mark_pieces(inputs[0], position[0], position[1], position[2], 0)
    forward_batch(net.network, inputs, output)
    output[0, 0] = -error
    backward_batch(net.network, inputs, output, descent.scratch)
    adam_step(descent.adam, net.network.weights, descent.scratch, step_size, np.inf)


def new_neural(hidden: Sequence[int], rng: np.random.Generator) -> Learnable:
    """Return an untrained network."""
    network = new_network([128, *hidden, 1], rng, batch=1)
    descent = Descent(new_adam(network), np.zeros_like(network.weights))
    return Learnable(Evaluator(_score, wired(network)), _adjust, descent)
