"""Thompson sampling with Beta or Gaussian beliefs."""

import math
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.bandit.arms import MAX_REWARD, Arms, bandit_kernels, forgetful, top_two
from rlsuite.agents.bandit.base import ANY, UNIT, BanditAgent
from rlsuite.agents.bandit.beliefs import Prior, beta_prior, beta_spread, checked_pair
from rlsuite.agents.bandit.live import EnvOrArms
from rlsuite.agents.bandit.sampling import fast_normal, gamma, gamma_slope
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.jit import kernel


class ThompsonMemory(NamedTuple):
    """All that `Thompson` keeps."""

    arms: Arms
    gaussian: bool
    #: A Beta's a and b; or a normal's mean, and the number of rewards that it is worth.
    prior: Prior
    noise: float
    #: For each arm, a Beta's a and b and the `gamma_slope` of each; or a standard deviation.
    beliefs: Array


@kernel
def _pick(memory: ThompsonMemory, mask: Array, rng: Array) -> int:
    arms, beliefs = memory.arms, memory.beliefs
    for arm in range(arms.values.size):
        if not memory.gaussian:
            # These odds rank the arms as the Beta number X / (X + Y) would.
            wins = gamma(rng, beliefs[arm, 0], beliefs[arm, 2])
            arms.scratch[arm] = wins / gamma(rng, beliefs[arm, 1], beliefs[arm, 3])
        elif memory.prior[1] + arms.counts[arm] > 0:
            arms.scratch[arm] = arms.values[arm] + beliefs[arm, 0] * fast_normal(rng)
        else:  # With no prior, an arm is tried before anything is believed of it.
            arms.scratch[arm] = 1e200 * (20 + fast_normal(rng))
    return top_two(arms.scratch, mask)[0]


@kernel
def _refresh(memory: ThompsonMemory, arm: Any) -> None:
    arms, beliefs, (first, second) = memory.arms, memory.beliefs, memory.prior
    if not memory.gaussian:
        a = first + max(arms.sums[arm], 0.0)
        b = second + max(arms.counts[arm] - arms.sums[arm], 0.0)
        beliefs[arm, 0], beliefs[arm, 2] = a, gamma_slope(a)
        beliefs[arm, 1], beliefs[arm, 3] = b, gamma_slope(b)
        arms.values[arm] = a / (a + b)
    elif second + arms.counts[arm] > 0:
        weight = second + arms.counts[arm]
        arms.values[arm] = (first * second + arms.sums[arm]) / weight
        beliefs[arm, 0] = memory.noise / math.sqrt(weight)


class Thompson(BanditAgent):
    """Draws a mean for each arm from its posterior, and pulls the arm that drew the highest.

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env, the number of arms, or their names.
    rewards : {"bernoulli", "gaussian"}, optional
        Bernoulli keeps Beta beliefs and needs rewards in [0, 1]; a fraction counts as that much of
        a success. It is the default, unless `noise` is given or the env has Gaussian arms.
    prior : pair of float, optional
        A Beta's (a, b), by default (1, 1). Or a normal's (mean, standard deviation); by default
        there is none, so each arm is tried once and rewards may lie anywhere.
    noise : float, optional
        The standard deviation of Gaussian rewards. By default the env's, or else 1.
    discount, window
        As for `UCB1`. Beliefs fade back to the prior.
    seed : int, optional

    References
    ----------
    Thompson (1933), "On the likelihood that one unknown probability exceeds another".
    """

    kernels = bandit_kernels(_pick, forgetful(_refresh))
    advice = "For other rewards give rewards='gaussian', and their standard deviation as noise."

    def __init__(
        self,
        env: EnvOrArms,
        *,
        rewards: str | None = None,
        prior: Prior | None = None,
        noise: float | None = None,
        discount: float = 1.0,
        window: int | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        if noise is None and rewards != "bernoulli" and self.env_noise() is not None:
            noise = self.settings["noise"] = self.env_noise()
        if rewards is None:
            rewards = "bernoulli" if noise is None else "gaussian"
        gaussian = checks.choice("rewards", rewards, ("bernoulli", "gaussian")) == "gaussian"
        if noise is not None and not gaussian:
            raise ValueError("noise is for Gaussian rewards. Leave it out.")
        noise = checks.number("noise", 1.0 if noise is None else noise, 0, 1e40)
        if not gaussian:
            prior = beta_prior((1, 1) if prior is None else prior)
        elif prior is not None:
            mean, spread = checked_pair(prior, "a mean and a standard deviation")
            spread = checks.number("The prior's standard deviation", spread, 1e-40)
            mean = checks.number("The prior's mean", mean, -MAX_REWARD, MAX_REWARD)
            prior = mean, (noise / spread) ** 2
        arms = self.new_arms(ANY if gaussian else UNIT, discount, window)
        beliefs = padded((len(self.arms), 4))
        self.memory = ThompsonMemory(arms, gaussian, prior or (0.0, 0.0), noise, beliefs)
        _refresh(self.memory, 0)
        arms.values[:], beliefs[:] = arms.values[0], beliefs[0]

    @property
    def uncertainty(self) -> Array:
        """The standard deviation of the belief about each arm, whose mean is the estimate."""
        memory = self.memory
        if not memory.gaussian:
            return beta_spread(memory.arms, memory.prior)
        return np.where(memory.prior[1] + memory.arms.counts > 0, memory.beliefs[:, 0], np.inf)

    def check_memory(self) -> bool:
        """Return whether Beta beliefs are ones that can be drawn from."""
        shapes, slopes = np.hsplit(self.memory.beliefs, 2)
        drawable = self.memory.gaussian or (
            ((shapes > 0) & (shapes < 1e30)).all()
            and np.allclose(slopes, np.vectorize(gamma_slope)(shapes), atol=0)
        )
        return super().check_memory() and bool(drawable)
