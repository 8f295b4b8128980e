"""The best possible strategy for Bernoulli arms and a fixed number of pulls.

A belief is the successes and failures of each arm: 2k counts. With c[j] the sum of the first j + 1
counts, the sum over j of C(c[j] + j, j + 1) numbers all beliefs without gaps, those with fewer
pulls first. Leaving out the last term numbers the beliefs that have one total.
"""

import functools
import itertools
import math
from typing import Any, NamedTuple, Self

import numpy as np

from rlsuite.agents.bandit.arms import REPORTED, Arms, bandit_kernels, highest
from rlsuite.agents.bandit.base import BINARY, BanditAgent
from rlsuite.agents.bandit.beliefs import Prior, believe, beta_prior, beta_spread
from rlsuite.agents.bandit.live import EnvOrArms
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.fusion import time_limit
from rlsuite.core.jit import compiled, kernel
from rlsuite.core.rng import word

MAX_BYTES = 2**30
#: The most pairs of a belief and an arm to weigh.
MAX_WORK = 2**34


class Strategy(NamedTuple):
    """The best arm for every belief."""

    #: The arms, packed at `bits` each.
    choices: Array
    bits: int
    #: Entry [j, c] is C(c + j, j + 1).
    terms: Array
    horizon: int
    value: float


def _solve_layer(
    strategy: Strategy, prior: Prior, pulls: int, values: Array, sums: Array, rows: Array
) -> None:
    """Replace the values of the beliefs after `pulls` + 1 pulls by those after `pulls`.

    A belief's successors never have lower numbers than it has, so one array serves both. Beliefs
    that differ only in the first arm's successes lie side by side, and are solved as a row.
    """
    (a, b), terms, last = prior, strategy.terms, sums.size - 1
    best, chosen = rows[0], rows[1]
    ahead = np.uint64(pulls + 1 < strategy.horizon)  # After the last pull, all read one zero.
    future = values if ahead else rows[2]
    for j in range(last):
        sums[j] = 0
    sums[last], here, bit = pulls, 0, terms[last, pulls] * strategy.bits
    while True:
        width, after_failure = sums[1] + 1, here
        for i in range(width):
            best[i] = -1.0
        for arm in range(last // 2, -1, -1):
            j = 2 * arm
            if j + 1 < last:
                after_failure += terms[j + 1, sums[j + 1] + 1] - terms[j + 1, sums[j + 1]]
            after_success = after_failure + terms[j, sums[j] + 1] - terms[j, sums[j]]
            before = sums[j - 1] if arm else 0
            share = 1 / (a + b + sums[j + 1] - before)
            first_mean, slope = (a + sums[j] - before) * share, 0.0 if arm else share
            won, lost = np.uint64(after_success) * ahead, np.uint64(after_failure) * ahead
            for i in range(width):
                mean, at = first_mean + slope * i, np.uint64(i)
                worth = future[lost + at] + mean * (1 + future[won + at] - future[lost + at])
                chosen[i] = arm if worth >= best[i] else chosen[i]
                best[i] = worth if worth >= best[i] else best[i]
            after_failure = after_success
        for i in range(width):
            values[np.uint64(here + i)] = best[i]
            strategy.choices[np.uint64(bit >> 6)] |= np.int64(chosen[i]) << (bit & 63)
            bit += strategy.bits
        here, j = here + width, 1
        while j < last and sums[j] == sums[j + 1]:
            sums[j], j = 0, j + 1
        if j == last:
            return
        sums[j] += 1


def _bits(k: int) -> int:
    return 1 << (max(k - 1, 1).bit_length() - 1).bit_length()


def _fits(k: int, horizon: int) -> bool:
    counts, pulls = 2 * k, horizon - 1
    if min(counts, pulls) > 64 or counts * horizon > 2**22:
        return False
    beliefs, widest = math.comb(pulls + counts, counts), math.comb(pulls + counts - 1, pulls)
    return beliefs * _bits(k) // 8 + 8 * widest <= MAX_BYTES and beliefs * k <= MAX_WORK


@functools.lru_cache(maxsize=2)
def _solve(k: int, horizon: int, prior: Prior) -> Strategy:
    terms = np.empty((2 * k, horizon + 1), np.int64)
    terms[0] = np.arange(horizon + 1)
    for j in range(1, 2 * k):
        terms[j] = np.cumsum(terms[j - 1])
    beliefs = int(terms[-1, horizon])
    strategy = Strategy(
        np.zeros(beliefs * _bits(k) // 64 + 1, np.int64), _bits(k), terms, horizon, 0.0
    )
    values = np.zeros(beliefs - terms[-1, horizon - 1])
    buffers = values, np.zeros(2 * k, np.int64), np.zeros((3, horizon + 1))
    solve_layer = compiled(_solve_layer, (strategy, prior, 0, *buffers))
    for pulls in reversed(range(horizon)):
        solve_layer(strategy, prior, pulls, *buffers)
    strategy.choices.flags.writeable = terms.flags.writeable = False
    return strategy._replace(value=float(values[0]))


class BayesMemory(NamedTuple):
    """All that `BayesOptimal` keeps."""

    arms: Arms
    prior: Prior
    #: It follows from the options, so it is shared and not saved.
    scratch: Strategy


@kernel
def _pick(memory: BayesMemory, mask: Array, rng: Array) -> int:
    arms, strategy = memory.arms, memory.scratch
    if arms.totals[REPORTED] < strategy.horizon:
        number = before = 0
        for arm in range(mask.size):
            number += strategy.terms[2 * arm, before + int(arms.sums[arm])]
            before += int(arms.counts[arm])
            number += strategy.terms[2 * arm + 1, before]
        bit = number * strategy.bits
        planned = int(strategy.choices[bit >> 6] >> (bit & 63)) & ((1 << strategy.bits) - 1)
        if mask[planned]:
            return planned
    return highest(arms.values, mask, word(rng))


class BayesOptimal(BanditAgent):
    """The strategy with the most expected successes in `horizon` pulls, by backward induction.

    No agent earns more on average over Bernoulli arms drawn from the prior. The strategy is solved
    when the agent is built. Past the horizon, or when its arm is ruled out, it pulls the arm with
    the best posterior mean.

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env, the number of arms, or their names.
    horizon : int, optional
        By default, the env's. The strategy must fit in 1 GiB.
    prior : pair of float
        The (a, b) of the Beta belief about every arm.
    seed : int, optional

    References
    ----------
    Bellman (1956), "A problem in the sequential design of experiments".
    """

    kernels = bandit_kernels(_pick, believe)
    advice = "For other rewards use Thompson or UCB1."

    def __init__(
        self,
        env: EnvOrArms,
        *,
        horizon: int | None = None,
        prior: Prior = (1, 1),
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        if horizon is None:
            if not hasattr(self.env.unwrapped, "horizon"):
                raise ValueError("BayesOptimal needs the number of pulls: give horizon.")
            horizon = min(self.env.unwrapped.horizon, time_limit(self.env))
        horizon = self.settings["horizon"] = checks.integer("horizon", horizon, 1)
        arms, prior, k = self.new_arms(BINARY), beta_prior(prior), len(self.arms)
        if not _fits(k, horizon):
            longest = next(h for h in itertools.count() if not _fits(k, h + 1))
            raise ValueError(
                f"The exact strategy for {k:,} arms and {horizon:,} pulls does not fit in memory: "
                f"the limit is {longest:,} pulls. Use Gittins, an index policy that comes close."
            )
        arms.values[:] = prior[0] / sum(prior)
        self.memory = BayesMemory(arms, prior, _solve(k, horizon, prior))

    @property
    def value(self) -> float:
        """The expected number of successes over the horizon, for arms drawn from the prior."""
        return float(self.memory.scratch.value)

    @property
    def uncertainty(self) -> Array:
        """The standard deviation of the belief about each arm, whose mean is the estimate."""
        return beta_spread(self.memory.arms, self.memory.prior)

    def learn(self, total_timesteps: int | None = None, **options: Any) -> Self:
        """Play the strategy for a budget, as any agent learns. With no budget, pull nothing."""
        if total_timesteps is None and all(options.get(n) is None for n in ("episodes", "seconds")):
            return self
        return super().learn(total_timesteps, **options)
