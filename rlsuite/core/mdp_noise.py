"""The kernels that play a `FiniteMDP` whose rewards have Gaussian noise."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Dynamics
from rlsuite.core.jit import kernel
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.mdp_sampler import reset, sampling_dynamics, step
from rlsuite.core.rng import normal


class NoisySampler(NamedTuple):
    """An MDP's sampler, and the standard deviation of each state and action's reward."""

    sampler: Any
    spreads: Array


def noisy_dynamics(mdp: FiniteMDP, spreads: Array) -> Dynamics:
    """Return dynamics that play `mdp` and add noise to its rewards."""
    plain = sampling_dynamics(mdp)
    # An illegal action plays the first legal one, and so takes its noise.
    of_first = spreads[np.arange(mdp.n_states), mdp.legal.argmax(axis=1)]
    params = NoisySampler(plain.params, np.where(mdp.legal, spreads, of_first[:, None]))
    return plain._replace(reset=_reset, step=_step, params=params)


@kernel
def _reset(params: NoisySampler, state: Array, rng: Array, obs: Array, mask: Array) -> None:
    reset(params.sampler, state, rng, obs, mask)


@kernel
def _step(
    params: NoisySampler,
    state: Array,
    action: Array,
    rng: Array,
    obs: Array,
    mask: Array,
    info: Array,
) -> tuple[float, bool, bool]:
    spread = params.spreads[state[0], action[0]]
    reward, terminated, _ = step(params.sampler, state, action, rng, obs, mask, info)
    if spread > 0:
        reward += spread * normal(rng)
    return reward, terminated, False
