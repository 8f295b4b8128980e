"""What every bandit agent remembers of its arms, and the kernels that they share.

An agent supplies two rules, and `bandit_kernels` makes the core's kernels from them::

    pick(memory, mask, rng) -> arm           # writes only to scratch arrays
    learn(memory, arm, reward) -> None
"""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.contracts import CARRY_ON, Kernels, Transition
from rlsuite.core.jit import kernel, select
from rlsuite.core.rng import scaled

#: The status of an `update` that refused its reward, and learned nothing.
BAD_REWARD = 1
#: The largest reward. Sums of its squares stay finite.
MAX_REWARD = 1e100
#: Positions in `Arms.totals`: the rewards reported, those remembered, and the window's next row.
REPORTED, REMEMBERED, NEXT_ROW = range(3)
# A count that has faded below this is as good as none.
_FORGOTTEN = 1e-12


class Rewards(NamedTuple):
    """The rewards that an agent accepts."""

    low: float
    high: float
    #: Whether only `low` and `high` themselves count.
    binary: bool
    #: One entry: the last reward refused.
    scratch: Array


class Arms(NamedTuple):
    """The count, sum and sum of squares of the rewards that are remembered for each arm."""

    counts: Array
    sums: Array
    squares: Array
    #: The agent's estimate of each arm's mean.
    values: Array
    totals: Array
    #: Below 1, every pull shrinks all that came before.
    discount: float
    #: The arm and reward of the latest pulls, if only those are remembered.
    window: Array
    rewards: Rewards
    #: A score for each arm.
    scratch: Array


@kernel
def refuses(rewards: Rewards, reward: float) -> bool:
    """Return whether a reward is not one that the agent assumes, and keep it if so."""
    inside = (reward >= rewards.low) & (reward <= rewards.high)
    at_end = (reward == rewards.low) | (reward == rewards.high)
    if inside & (at_end | (not rewards.binary)):
        return False
    rewards.scratch[0] = reward
    return True


@kernel
def count(arms: Arms, arm: Any, reward: float) -> None:
    """Add a reward to an arm's sums."""
    arms.counts[arm] += 1
    arms.sums[arm] += reward
    arms.squares[arm] += reward * reward
    arms.totals[REPORTED] += 1
    arms.totals[REMEMBERED] += 1


@kernel
def _shrink(arms: Arms, arm: Any, share: float) -> None:
    arms.counts[arm] *= share
    arms.sums[arm] *= share
    arms.squares[arm] *= share


@kernel
def forget(arms: Arms, arm: Any, reward: float) -> bool:
    """Make room for a reward by discounting or by sliding the window. Return whether it does."""
    if arms.discount < 1:
        for each in range(arms.counts.size):
            _shrink(arms, each, arms.discount if arms.counts[each] > _FORGOTTEN else 0.0)
        arms.totals[REMEMBERED] *= arms.discount
        return True
    if len(arms.window) == 0:
        return False
    row = int(arms.totals[NEXT_ROW])
    if arms.totals[REMEMBERED] >= len(arms.window):
        oldest, old_reward = int(arms.window[row, 0]), arms.window[row, 1]
        arms.counts[oldest] -= 1
        arms.sums[oldest] -= old_reward
        arms.squares[oldest] -= old_reward * old_reward
        arms.totals[REMEMBERED] -= 1
        if arms.counts[oldest] < 1:  # Rounding may have left a little in the sums.
            _shrink(arms, oldest, 0.0)
    arms.window[row, 0], arms.window[row, 1] = arm, reward
    arms.totals[NEXT_ROW] = row + 1 if row + 1 < len(arms.window) else 0
    return True


@kernel
def average(arms: Arms, arm: Any) -> None:
    """Set an arm's value to the mean of its rewards, if it has any."""
    if arms.counts[arm] > 0:
        arms.values[arm] = arms.sums[arm] / arms.counts[arm]


def forgetful(refresh: Any) -> Any:
    """Return a `learn` that forgets and counts, then calls `refresh(memory, arm)` as needed."""

    @kernel
    def learn(memory: Any, arm: Any, reward: float) -> None:
        all_changed = forget(memory.arms, arm, reward)
        count(memory.arms, arm, reward)
        if all_changed:
            for each in range(memory.arms.counts.size):
                refresh(memory, np.uint64(each))
        else:
            refresh(memory, arm)

    return learn


@kernel
def top_two(scores: Array, mask: Array) -> tuple[int, float, float]:
    """Return the first legal arm with the highest score, that score, and the next highest."""
    first, best, second = -1, -np.inf, -np.inf
    for arm in range(mask.size):
        score = scores[arm] if mask[arm] else -np.inf
        first = select(score > best, arm, first)
        lower = score if score < best else best
        best = score if score > best else best
        second = lower if lower > second else second
    if first < 0:  # No score is a number above -inf, so any legal arm will do.
        for arm in range(mask.size - 1, -1, -1):
            first = arm if mask[arm] else first
    return max(first, 0), best, second


@kernel
def one_of(scores: Array, mask: Array, best: float, first: int, bits: np.uint64) -> int:
    """Return one of the legal arms that score `best`, picked evenly by the low half of `bits`."""
    ties = 0
    for arm in range(mask.size):
        ties += (mask[arm] != 0) & (scores[arm] >= best)
    skip, chosen = scaled(bits, ties), 0
    for arm in range(mask.size - 1):
        skip -= (mask[arm] != 0) & (scores[arm] >= best)
        chosen += skip >= 0
    return chosen if ties else first


@kernel
def highest(scores: Array, mask: Array, bits: np.uint64) -> int:
    """Return a legal arm with the highest score. `bits` breaks ties."""
    first, best, second = top_two(scores, mask)
    return first if best > second else one_of(scores, mask, best, first, bits)


@kernel
def best_estimate(arms: Arms, mask: Array) -> int:
    """Return the first legal arm with the highest value, among those pulled if any was."""
    for arm in range(mask.size):
        arms.scratch[arm] = arms.values[arm] if arms.counts[arm] > 0 else -np.inf
    return top_two(arms.scratch, mask)[0]


@kernel
def _nothing(memory: Any, arm: int) -> None:
    pass


def bandit_kernels(pick: Any, learn: Any, picked: Any = _nothing) -> Kernels:
    """Return the kernels of an agent. ``picked(memory, arm)`` may note a choice made in earnest."""

    @kernel
    def act(memory: Any, obs: Array, mask: Array, rng: Array, action: Array) -> None:
        action[0] = arm = pick(memory, mask, rng)
        picked(memory, arm)

    @kernel
    def update(memory: Any, step: Transition, rng: Array) -> int:
        if refuses(memory.arms.rewards, step.reward):
            return BAD_REWARD
        learn(memory, np.uint64(step.action[0]), step.reward)
        return CARRY_ON

    @kernel
    def policy(
        memory: Any, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
    ) -> None:
        action[0] = best_estimate(memory.arms, mask) if deterministic else pick(memory, mask, rng)

    return Kernels(act, update, policy)
