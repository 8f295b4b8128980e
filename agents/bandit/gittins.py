"""Gittins indices of Bernoulli arms, and the policy that follows them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from rlsuite.agents.bandit.arms import Arms, bandit_kernels, highest
from rlsuite.agents.bandit.base import BINARY, BanditAgent
from rlsuite.agents.bandit.beliefs import Prior, believe, beta_prior, beta_spread
from rlsuite.agents.bandit.live import EnvOrArms
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit, kernel
from rlsuite.core.rng import word

MAX_GAMMA, MAX_PULLS = 0.999, 2000
_WAGES = 1024
# How many standard deviations of a fair coin's count are searched on each side of a wage.
_REACH = 5.0
_MARGIN = 6


@jit
def _calibrate(
    wage: float, last_wage: float, gamma: float, prior: Prior, work: Array, tables: Array
) -> None:
    """Weigh an arm against a sure `wage`, and record the index of each belief that it overtakes.

    By backward induction, `later` holds what the arm is worth per step above the wage.
    ``tables[0]`` holds the indices, and ``tables[1]`` the gains at the last wage.
    """
    a, b = prior
    later, gains = work[0], work[1]
    depth = later.size - 1
    for pulls in range(depth, -1, -1):
        share = 1 / (a + b + pulls)
        middle, reach = wage / share - a, _REACH / 2 / math.sqrt(share) + 2
        low, high = max(0, int(middle - reach)), min(pulls + 1, int(middle + reach) + 1)
        if pulls == depth:
            high = low
        first_mean = (a + low) * share
        for i in range(high - low):
            wins = np.uint64(low + i)
            mean = first_mean + share * i
            future = later[wins] + mean * (later[wins + np.uint64(1)] - later[wins])
            gains[wins] = (1 - gamma) * (mean - wage) + gamma * future
        # Far from the wage, nothing that is learned would change the choice.
        edge = pulls + 1 if pulls == depth else min(pulls + 1, max(high, 0) + _MARGIN)
        for outside in range(max(0, min(low, pulls + 1) - _MARGIN), edge):
            if not low <= outside < high:
                later[outside] = max((a + outside) * share - wage, 0.0)
        for i in range(high - low):
            later[np.uint64(low + i)] = max(gains[np.uint64(low + i)], 0.0)
        if pulls < tables.shape[1]:
            # An index is at least the mean, so the next wage overtakes none above this belief.
            for i in range(min(high - 1, int(middle + 2 / _WAGES / share) + 1), low - 1, -1):
                gain, before = gains[i], tables[1, pulls, i]
                if gain <= 0 and before <= 0:
                    break
                if gain <= 0:
                    tables[0, pulls, i] = wage + (wage - last_wage) * gain / (before - gain)
                tables[1, pulls, i] = gain


@functools.lru_cache(maxsize=4)
def _indices_by_pulls(gamma: float, prior: Prior, pulls: int) -> Array:
    """Return the read-only indices after n pulls (rows) with s successes (columns)."""
    tables = np.zeros((2, pulls + 1, pulls + 1))
    work = np.zeros((2, pulls + 2 + math.ceil(6 / (1 - gamma))))
    # The wages crowd towards 0 and 1, where beliefs are narrow.
    wages = (np.sin(np.linspace(0, np.pi / 2, _WAGES)) ** 2).tolist()
    for last_wage, wage in zip([0.0, *wages], wages, strict=False):
        _calibrate(wage, last_wage, gamma, prior, work, tables)
    counts = np.arange(pulls + 1)
    means = (prior[0] + counts) / (sum(prior) + counts[:, None])
    indices: Array = np.maximum(tables[0], means)
    indices.flags.writeable = False
    return indices


def gittins_indices(gamma: float = 0.99, size: int = 5, *, prior: Prior = (1, 1)) -> Array:
    """Return the Gittins indices of a Bernoulli arm, as a reward per pull.

    Entry [s, f] is the index after s successes and f failures: the sure reward that is worth as
    much as the right to go on pulling the arm. It is accurate to about 0.00003.

    Parameters
    ----------
    gamma : float
        The discount, up to 0.999.
    size : int
        The table has this many rows and columns.
    prior : pair of float
        The (a, b) of the Beta belief before any pull.
    """
    gamma = checks.number("gamma", gamma, 0, MAX_GAMMA)
    size = checks.integer("size", size, 1, MAX_PULLS // 2)
    successes, failures = np.indices((size, size))
    table = _indices_by_pulls(gamma, beta_prior(prior), 2 * size - 2)
    return np.asarray(table[successes + failures, successes])


class GittinsMemory(NamedTuple):
    """All that `Gittins` keeps."""

    arms: Arms
    prior: Prior
    #: The table of indices. It follows from the options, so it is shared and not saved.
    scratch: Array


@kernel
def _index(memory: GittinsMemory, arm: int) -> float:
    table, (a, b) = memory.scratch, memory.prior
    pulls, wins, last = memory.arms.counts[arm], memory.arms.sums[arm], len(table) - 1
    if pulls <= last:
        return float(table[int(pulls), int(wins)])
    like = int(wins / pulls * last + 0.5)
    bonus = table[last, like] - (a + like) / (a + b + last)
    return float(memory.arms.values[arm] + bonus * (a + b + last) / (a + b + pulls))


@kernel
def _pick(memory: GittinsMemory, mask: Array, rng: Array) -> int:
    for arm in range(mask.size):
        memory.arms.scratch[arm] = _index(memory, arm)
    return highest(memory.arms.scratch, mask, word(rng))


class Gittins(BanditAgent):
    """Pulls the Bernoulli arm with the highest Gittins index: optimal for discounted rewards.

    Indices are tabulated for the first 10 / (1 - gamma) pulls of an arm, but at least 200 and at
    most 2,000. After that an index's excess over the posterior mean shrinks as 1 / pulls.

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env, the number of arms, or their names.
    gamma : float
        The discount, up to 0.999. It looks about 1 / (1 - gamma) pulls ahead.
    prior : pair of float
        The (a, b) of the Beta belief about every arm.
    seed : int, optional

    References
    ----------
    Gittins (1979), "Bandit processes and dynamic allocation indices".
    """

    kernels = bandit_kernels(_pick, believe)
    advice = "For other rewards use Thompson or UCB1."

    def __init__(
        self, env: EnvOrArms, *, gamma: float = 0.99, prior: Prior = (1, 1), seed: int | None = None
    ) -> None:
        super().__init__(env, seed=seed)
        gamma, prior = checks.number("gamma", gamma, 0, MAX_GAMMA), beta_prior(prior)
        arms, pulls = self.new_arms(BINARY), min(max(round(10 / (1 - gamma)), 200), MAX_PULLS)
        arms.values[:] = prior[0] / sum(prior)
        self.memory = GittinsMemory(arms, prior, _indices_by_pulls(gamma, prior, pulls))

    @property
    def indices(self) -> Array:
        """The index of each arm now."""
        return np.array([_index(self.memory, arm) for arm in range(len(self.arms))])

    @property
    def uncertainty(self) -> Array:
        """The standard deviation of the belief about each arm, whose mean is the estimate."""
        return beta_spread(self.memory.arms, self.memory.prior)
