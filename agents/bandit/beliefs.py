"""Beta beliefs about Bernoulli arms."""

from typing import Any

import numpy as np

from rlsuite.agents.bandit.arms import Arms, count
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel

Prior = tuple[float, float]


def checked_pair(prior: Any, meaning: str) -> tuple[Any, Any]:
    """Return the two entries of a prior."""
    if not isinstance(prior, tuple | list | np.ndarray) or np.shape(prior) != (2,):
        raise ValueError(f"prior must be two numbers, {meaning}; got {prior!r:.200}.")
    return prior[0], prior[1]


def beta_prior(prior: Any) -> Prior:
    """Return the checked parameters of a Beta distribution."""
    a, b = checked_pair(prior, "the a and b of a Beta distribution")
    return checks.number("The prior's a", a, 0.01, 1e9), checks.number(
        "The prior's b", b, 0.01, 1e9
    )


def beta_spread(arms: Arms, prior: Prior) -> Array:
    """Return the standard deviation of the belief about each arm, whose value is its mean."""
    return np.asarray(np.sqrt(arms.values * (1 - arms.values) / (sum(prior) + arms.counts + 1)))


@kernel
def believe(memory: Any, arm: Any, reward: float) -> None:
    """Count a reward, and set the arm's value to its posterior mean under `memory.prior`."""
    arms, (a, b) = memory.arms, memory.prior
    count(arms, arm, reward)
    arms.values[arm] = (a + arms.sums[arm]) / (a + b + arms.counts[arm])
