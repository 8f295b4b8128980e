"""Upper confidence bounds: UCB1 and KL-UCB, with discounted and sliding-window forms."""

import math
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.bandit.arms import (
    REMEMBERED,
    Arms,
    average,
    bandit_kernels,
    best_estimate,
    forgetful,
    highest,
    one_of,
    top_two,
)
from rlsuite.agents.bandit.base import ANY, UNIT, BanditAgent
from rlsuite.agents.bandit.live import EnvOrArms
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.jit import kernel, select
from rlsuite.core.rng import word

# The width of an arm that has no rewards. Any bonus times it outweighs every mean.
_UNTRIED = 1e250
_TINY = 1e-12
_LEADER, _BONUS, _RIVAL, _UNTIL = range(4)
# Early in a run, when every pull needs a search, looking these up is faster than computing them.
_ROOT_LOGS = np.sqrt(np.log(np.arange(1, 4097)))
_WIDTHS = np.append(_UNTRIED, 1 / np.sqrt(np.arange(1, 4096)))


class UCBMemory(NamedTuple):
    """All that `UCB1` keeps."""

    arms: Arms
    #: 1 / sqrt(count) for each arm.
    widths: Array
    c: float
    #: Late in a run, what spares a search: the last arm picked, the bonus then, and a score that
    #: no other arm exceeds until a given number of pulls.
    scratch: Array


@kernel
def _search(memory: UCBMemory, bonus: float, mask: Array, rng: Array) -> int:
    arms = memory.arms
    for arm in range(mask.size):
        arms.scratch[arm] = arms.values[arm] + bonus * memory.widths[arm]
    first, best, _ = top_two(arms.scratch, mask)
    return first if best < 1e120 else one_of(arms.scratch, mask, best, first, word(rng))


@kernel
def _ucb_pick(memory: UCBMemory, mask: Array, rng: Array) -> int:
    arms, known, earlier = memory.arms, memory.scratch, memory.arms.totals[REMEMBERED]
    if earlier < known[_UNTIL]:
        last = np.uint64(int(known[_LEADER]))
        if mask[last] and arms.values[last] + known[_BONUS] * memory.widths[last] > known[_RIVAL]:
            return int(known[_LEADER])
    early = earlier < _ROOT_LOGS.size
    if early and arms.discount == 1:
        root_log = _ROOT_LOGS[np.uint64(int(earlier))]
    else:
        root_log = math.sqrt(math.log(earlier + 1))
    bonus = max(memory.c * root_log, 1e-100)
    leader = _search(memory, bonus, mask, rng)
    if not early and arms.counts[leader] > 0:
        rival = -np.inf
        for arm in range(mask.size):  # With 0.015% more pulls, the bonus grows by under 0.001%.
            score = arms.values[arm] + 1.00001 * bonus * memory.widths[arm]
            rival = score if score > rival and arm != leader else rival
        known[_LEADER], known[_BONUS], known[_RIVAL] = leader, bonus, rival
        known[_UNTIL] = 1.00015 * earlier
    return leader


@kernel
def _ucb_refresh(memory: UCBMemory, arm: Any) -> None:
    average(memory.arms, arm)
    pulls, known = memory.arms.counts[arm], memory.scratch
    if pulls < _WIDTHS.size and memory.arms.discount == 1:
        memory.widths[arm] = _WIDTHS[np.uint64(max(int(pulls), 0))]
    else:
        memory.widths[arm] = 1 / math.sqrt(pulls) if pulls > 0 else _UNTRIED
    known[_UNTIL] = select(np.int64(arm) == int(known[_LEADER]), known[_UNTIL], 0.0)


class UCB1(BanditAgent):
    """Tries the arms in random order, then at pull t takes the first highest Q + c sqrt(ln t / N).

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env, the number of arms, or their names.
    c : float, optional
        By default sqrt(2), which assumes rewards in [0, 1]; on an env with Gaussian arms, twice
        their noise. Give it to use rewards of any size: about twice their standard deviation.
    discount : float
        Below 1, each pull multiplies the weight of all earlier ones by it. For arms that drift.
    window : int, optional
        Remember only this many pulls. For arms that switch. With either, t is the weight of what
        is remembered, plus 1.
    seed : int, optional

    References
    ----------
    Auer, Cesa-Bianchi and Fischer (2002), "Finite-time analysis of the multiarmed bandit problem".
    Garivier and Moulines (2011), "On upper-confidence bound policies for switching bandit
    problems". Sutton and Barto (2018), equation 2.10.
    """

    kernels = bandit_kernels(_ucb_pick, forgetful(_ucb_refresh))
    advice = "For other rewards give c, at about twice their standard deviation."

    def __init__(
        self,
        env: EnvOrArms,
        *,
        c: float | None = None,
        discount: float = 1.0,
        window: int | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        if c is None and (noise := self.env_noise()) is not None:
            c = self.settings["c"] = 2 * noise
        self.memory = UCBMemory(
            self.new_arms(UNIT if c is None else ANY, discount, window),
            padded(len(self.arms)),
            math.sqrt(2) if c is None else checks.number("c", c, 0, 1e40),
            padded(4),
        )
        self.memory.widths[:] = _UNTRIED

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over saved estimates, and search for the best arm afresh."""
        self.memory.scratch[_UNTIL] = 0
        super().set_state(state)


class KLMemory(NamedTuple):
    """All that `KLUCB` keeps."""

    arms: Arms
    c: float


@kernel
def bernoulli_kl(p: float, q: float) -> float:
    """Return the Kullback-Leibler divergence from a coin with chance p to one with chance q."""
    p, q = min(max(p, _TINY), 1 - _TINY), min(max(q, _TINY), 1 - _TINY)
    return p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))


@kernel
def kl_bound(mean: float, budget: float) -> float:
    """Return the highest q with ``bernoulli_kl(mean, q) <= budget``."""
    if mean >= 1 - _TINY or budget <= 0:
        return mean
    # Both starts lie above the root of a convex function, so Newton's steps fall straight to it.
    bound = min(mean + math.sqrt(budget / 2), 1 - (1 - mean) * math.exp(-budget / (1 - mean) - 1))
    bound = min(bound, 1 - _TINY)
    for _ in range(50):
        step = (bernoulli_kl(mean, bound) - budget) * bound * (1 - bound) / (bound - mean)
        if not step > 1e-9 * (1 - bound):
            break
        bound -= step
    return bound


@kernel
def _kl_pick(memory: KLMemory, mask: Array, rng: Array) -> int:
    arms = memory.arms
    level = math.log(arms.totals[REMEMBERED] + 1)
    level += memory.c * math.log(max(level, 1.0))
    leader = best_estimate(arms, mask)
    bar = kl_bound(arms.values[leader], level / max(arms.counts[leader], _TINY))
    for arm in range(mask.size):
        mean, pulls = arms.values[arm], arms.counts[arm]
        if pulls == 0:
            arms.scratch[arm] = 2.0
        elif arm == leader:
            arms.scratch[arm] = bar
        elif mean < bar and pulls * bernoulli_kl(mean, bar) > 1.001 * level:
            arms.scratch[arm] = mean  # Its bound is below the leader's, so it need not be found.
        else:
            arms.scratch[arm] = kl_bound(mean, level / pulls)
    return highest(arms.scratch, mask, word(rng))


@kernel
def _kl_refresh(memory: KLMemory, arm: Any) -> None:
    average(memory.arms, arm)
    memory.arms.values[arm] = min(max(memory.arms.values[arm], 0.0), 1.0)


class KLUCB(BanditAgent):
    """Takes the arm with the highest q such that N KL(Q, q) <= ln t + c ln ln t.

    It assumes rewards in [0, 1]. On Bernoulli arms it meets the Lai-Robbins bound in the limit.

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env, the number of arms, or their names.
    c : float
        The proof needs 3; 0 does better in practice.
    discount, window
        As for `UCB1`.
    seed : int, optional

    References
    ----------
    Garivier and Cappé (2011), "The KL-UCB algorithm for bounded stochastic bandits and beyond".
    """

    kernels = bandit_kernels(_kl_pick, forgetful(_kl_refresh))

    def __init__(
        self,
        env: EnvOrArms,
        *,
        c: float = 0.0,
        discount: float = 1.0,
        window: int | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        self.memory = KLMemory(self.new_arms(UNIT, discount, window), checks.number("c", c, 0))
