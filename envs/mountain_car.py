"""The mountain car of Sutton and Barto (2018), example 10.1, for the textbook's figure."""

import math
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Dynamics
from rlsuite.core.env import CompiledEnv
from rlsuite.core.jit import kernel
from rlsuite.core.rng import uniform

#: The least and greatest position and velocity.
LOW, HIGH = np.array([-1.2, -0.07]), np.array([0.5, 0.07])


class Car(NamedTuple):
    """What the engine and the steepest slope add to the velocity in a step."""

    force: float = 0.001
    gravity: float = 0.0025


@kernel
def _reset(car: Car, state: Array, rng: Array, obs: Array, mask: Array) -> None:
    obs[0] = state[0] = -0.6 + 0.2 * uniform(rng)
    obs[1] = state[1] = 0.0


@kernel
def _step(
    car: Car, state: Array, action: Array, rng: Array, obs: Array, mask: Array, info: Array
) -> tuple[float, bool, bool]:
    velocity = state[1] + car.force * (action[0] - 1) - car.gravity * math.cos(3 * state[0])
    velocity = min(HIGH[1], max(LOW[1], velocity))
    obs[0] = state[0] = min(HIGH[0], max(LOW[0], state[0] + velocity))
    obs[1] = state[1] = velocity if state[0] > LOW[0] else 0.0
    return -1.0, state[0] >= HIGH[0], False


def mountain_car() -> CompiledEnv:
    """Return the book's car. Gymnasium's has a longer track, and stops after 200 steps."""
    dynamics = Dynamics(_reset, _step, Car(), np.zeros(2), (LOW, HIGH))
    return CompiledEnv(dynamics, spaces.Box(LOW, HIGH, dtype=np.float64), spaces.Discrete(3))
