"""What the approximating agents ask of spaces, and the rules that they share."""

import warnings
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.table import first_best, greedy
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec
from rlsuite.core.jit import kernel
from rlsuite.core.rng import fraction, legal_action, word

#: Bounds this wide only say that there are none.
_UNBOUNDED = 1e9
_LONGEST_HORIZON = 1e4


def action_count(agent: Any) -> int:
    """Return the number of an agent's actions, which must be `Discrete`."""
    if not isinstance(agent.action_space, gym.spaces.Discrete):
        raise ValueError(
            f"{type(agent).__name__} needs Discrete actions, but this env has "
            f"{agent.action_space}. Wrap the env in rlsuite.discrete_actions, or use an agent for "
            "continuous actions, such as LinearActorCritic or CMAES."
        )
    return int(agent.action_space.n)


def centre_and_scale(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """Return what maps each bounded entry onto [-1, 1] and leaves the rest, and which are which."""
    bounded = (np.abs(low) < _UNBOUNDED) & (np.abs(high) < _UNBOUNDED)
    low, high = (np.where(bounded, end, 0).astype(float) for end in (low, high))
    return (low + high) / 2, 2 / np.where(high > low, high - low, 2), bounded


def one_hot_starts(codec: Codec) -> Array:
    """Return where each entry's columns start, then their total; empty if none are needed."""
    if codec.counts is None or codec.counts.max() <= 2:
        return np.zeros(0, np.int64)
    return np.append(0, np.cumsum(codec.counts))


def warn_of_missing_mask(agent: Any, stacklevel: int = 4) -> None:
    """Say that an agent cannot know which actions are legal."""
    warnings.warn(
        f"{type(agent).__name__} learned under action masks, and without one may pick an illegal "
        'action. Pass action_masks=info["action_mask"] to predict.',
        stacklevel=stacklevel,
    )


@kernel
def same(first: Array, second: Array) -> bool:
    """Return whether two flat observations are equal."""
    equal = True
    for i in range(first.size):
        equal &= first[i] == second[i]
    return equal


@kernel
def choose(q: Array, mask: Array, epsilon: float, rng: Array) -> int:
    """Return an epsilon-greedy action for the values in the first row of `q`, breaking ties."""
    bits = word(rng)
    if fraction(bits) >= epsilon:
        chosen = greedy(q, 0, mask, bits)
        if mask[chosen]:
            return chosen
    return legal_action(bits, mask)


@kernel
def best_legal(q: Array, row: int, mask: Array) -> int:
    """Return the first of the best legal actions. It is legal even if the values overflowed."""
    best = first_best(q, row, mask)[0]
    return best if mask[best] else legal_action(np.uint64(0), mask)


@kernel
def ran_away(value: float, largest_reward: float, gamma: float) -> bool:
    """Return whether a value is NaN, or a thousand times what the rewards so far could add to."""
    return not abs(value) * max(1 - gamma, 1 / _LONGEST_HORIZON) < 1000 * (largest_reward + 1)
