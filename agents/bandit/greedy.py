"""The epsilon-greedy bandit."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.bandit.arms import (
    MAX_REWARD,
    REPORTED,
    Arms,
    bandit_kernels,
    count,
    one_of,
    top_two,
)
from rlsuite.agents.bandit.base import ANY, BanditAgent
from rlsuite.agents.bandit.live import EnvOrArms
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.jit import kernel
from rlsuite.core.rng import fraction, legal_action, word
from rlsuite.core.schedules import Schedule, as_schedule, rate

_LEADER, _RIVAL = range(2)


class GreedyMemory(NamedTuple):
    """All that `EpsilonGreedy` keeps."""

    arms: Arms
    epsilon: Schedule
    #: Zero for sample averages.
    step_size: float
    #: An arm, and a value that no other exceeds. While the arm's is higher, no search is needed.
    scratch: Array


@kernel
def track(arms: Arms, arm: Any, reward: float, step_size: float) -> None:
    """Count a reward, and move the arm's value towards it. A step size of zero averages."""
    count(arms, arm, reward)
    if step_size > 0:
        arms.values[arm] += step_size * (reward - arms.values[arm])
    else:
        arms.values[arm] = arms.sums[arm] / arms.counts[arm]


def checked_step_size(step_size: float | None) -> float:
    """Return a step size as `track` takes it."""
    return 0.0 if step_size is None else checks.number("step_size", step_size, 0, 1, above=True)


@kernel
def scheduled(schedule: Schedule, arms: Arms) -> float:
    """Return a schedule's rate after the rewards so far."""
    return rate(schedule, arms.totals[REPORTED], arms.totals[REPORTED])


@kernel
def _pick(memory: GreedyMemory, mask: Array, rng: Array) -> int:
    bits, values, known = word(rng), memory.arms.values, memory.scratch
    if fraction(bits) < scheduled(memory.epsilon, memory.arms):
        return legal_action(bits, mask)
    leader = int(known[_LEADER])
    if values[np.uint64(leader)] > known[_RIVAL] and mask[np.uint64(leader)]:
        return leader
    first, best, second = top_two(values, mask)
    known[_LEADER], known[_RIVAL] = first, second
    for arm in range(mask.size):
        if not mask[arm]:
            known[_RIVAL] = np.inf
    return first if best > second else one_of(values, mask, best, first, bits)


@kernel
def _learn(memory: GreedyMemory, arm: Any, reward: float) -> None:
    track(memory.arms, arm, reward, memory.step_size)
    if np.int64(arm) != int(memory.scratch[_LEADER]):
        memory.scratch[_RIVAL] = max(memory.scratch[_RIVAL], memory.arms.values[arm])


class EpsilonGreedy(BanditAgent):
    """Pulls a random arm with chance `epsilon`, and otherwise one with the best estimate.

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env, the number of arms, or their names.
    epsilon : float or Schedule
    step_size : float, optional
        Q += step_size * (R - Q), which follows arms that drift. By default Q is the sample average.
    initial : float
        The estimate of an arm before its first pull. An optimistic one makes it try every arm.
    seed : int, optional

    References
    ----------
    Sutton and Barto (2018), sections 2.2 to 2.6.
    """

    kernels = bandit_kernels(_pick, _learn)

    def __init__(
        self,
        env: EnvOrArms,
        *,
        epsilon: float | Schedule = 0.1,
        step_size: float | None = None,
        initial: float = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        arms, known = self.new_arms(ANY), padded(2)
        arms.values[:] = checks.number("initial", initial, -MAX_REWARD, MAX_REWARD)
        known[_RIVAL] = np.inf
        epsilon = as_schedule("epsilon", epsilon)
        self.memory = GreedyMemory(arms, epsilon, checked_step_size(step_size), known)

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over saved estimates, and search for the best one afresh."""
        self.memory.scratch[_RIVAL] = np.inf
        super().set_state(state)
