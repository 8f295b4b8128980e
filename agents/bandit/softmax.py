"""Bandits that draw an arm from exponential weights: softmax, the gradient bandit and EXP3."""

import math
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.bandit.arms import REPORTED, Arms, bandit_kernels, top_two
from rlsuite.agents.bandit.base import ANY, UNIT, BanditAgent
from rlsuite.agents.bandit.greedy import checked_step_size, scheduled, track
from rlsuite.agents.bandit.live import EnvOrArms
from rlsuite.core import checks
from rlsuite.core.arrays import Array, copy_into, padded
from rlsuite.core.codecs import full_mask
from rlsuite.core.jit import kernel
from rlsuite.core.rng import uniform
from rlsuite.core.schedules import Schedule, as_schedule, per_visit

#: Hot at first, so that an unlucky start rules no arm out.
TEMPERATURE = per_visit(1.0, 0.05, scale=30)


@kernel
def _weigh(scores: Array, scale: float, mask: Array, chances: Array) -> None:
    """Write chances in proportion to exp(scale * score), and 0 for arms that are ruled out."""
    best, total = top_two(scores, mask)[1], 0.0
    for arm in range(mask.size):
        chances[arm] = math.exp(scale * (scores[arm] - best)) if mask[arm] else 0.0
        total += chances[arm]
    for arm in range(mask.size):
        chances[arm] /= total


@kernel
def _draw(chances: Array, mask: Array, rng: Array) -> int:
    left, chosen = uniform(rng), 0
    for arm in range(mask.size):
        if mask[arm] and not left < 0:
            chosen, left = arm, left - chances[arm]
    return chosen


class SoftmaxMemory(NamedTuple):
    """All that `Softmax` keeps."""

    arms: Arms
    temperature: Schedule
    step_size: float


@kernel
def _softmax_pick(memory: SoftmaxMemory, mask: Array, rng: Array) -> int:
    arms = memory.arms
    _weigh(arms.values, 1 / scheduled(memory.temperature, arms), mask, arms.scratch)
    return _draw(arms.scratch, mask, rng)


@kernel
def _softmax_learn(memory: SoftmaxMemory, arm: Any, reward: float) -> None:
    track(memory.arms, arm, reward, memory.step_size)


class Softmax(BanditAgent):
    """Pulls an arm with a chance in proportion to exp(estimate / temperature).

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env, the number of arms, or their names.
    temperature : float or Schedule
        In the units of the reward. By default it falls from 1 towards 0.05.
    step_size : float, optional
        As for `EpsilonGreedy`.
    seed : int, optional
    """

    kernels = bandit_kernels(_softmax_pick, _softmax_learn)

    def __init__(
        self,
        env: EnvOrArms,
        *,
        temperature: float | Schedule = TEMPERATURE,
        step_size: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        temperature = as_schedule("temperature", temperature, 1e-12, 1e100)
        self.memory = SoftmaxMemory(self.new_arms(ANY), temperature, checked_step_size(step_size))


class GradientMemory(NamedTuple):
    """All that `GradientBandit` keeps."""

    arms: Arms
    preferences: Array
    #: The chances of the last choice, until its reward comes.
    chances: Array
    #: One entry: the mean of all rewards.
    mean_reward: Array
    step_size: float
    baseline: bool
    #: A mask that allows every arm.
    scratch: Array


@kernel
def _gradient_pick(memory: GradientMemory, mask: Array, rng: Array) -> int:
    _weigh(memory.preferences, 1.0, mask, memory.arms.scratch)
    return _draw(memory.arms.scratch, mask, rng)


@kernel
def _gradient_picked(memory: GradientMemory, arm: int) -> None:
    copy_into(memory.chances, memory.arms.scratch)


@kernel
def _gradient_learn(memory: GradientMemory, arm: Any, reward: float) -> None:
    track(memory.arms, arm, reward, 0.0)
    if memory.chances[arm] == 0:  # The reward is not for the last choice.
        _weigh(memory.preferences, 1.0, memory.scratch, memory.chances)
    memory.mean_reward[0] += (reward - memory.mean_reward[0]) / memory.arms.totals[REPORTED]
    push = memory.step_size * (reward - memory.mean_reward[0] if memory.baseline else reward)
    memory.preferences[arm] += push
    for each in range(memory.chances.size):
        memory.preferences[each] -= push * memory.chances[each]
        memory.chances[each] = 0.0


class GradientBandit(BanditAgent):
    """Climbs the gradient of the expected reward with respect to softmax preferences.

    H(a) += step_size * (R - mean R) * (1[a = A] - pi(a)). The mean includes R itself, so that a
    constant added to every reward changes nothing.

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env, the number of arms, or their names.
    step_size : float
    baseline : bool
        Whether to subtract the mean reward.
    seed : int, optional

    References
    ----------
    Sutton and Barto (2018), equation 2.12.
    """

    kernels = bandit_kernels(_gradient_pick, _gradient_learn, _gradient_picked)

    def __init__(
        self,
        env: EnvOrArms,
        *,
        step_size: float = 0.25,
        baseline: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        self.memory = GradientMemory(
            arms=self.new_arms(ANY),
            preferences=padded(len(self.arms)),
            chances=padded(len(self.arms)),
            mean_reward=padded(1),
            step_size=checks.number("step_size", step_size, 0, 1e30, above=True),
            baseline=checks.flag("baseline", baseline),
            scratch=full_mask(self.action_space),
        )

    @property
    def preferences(self) -> Array:
        """The preference H for each arm."""
        return np.array(self.memory.preferences)


class Exp3Memory(NamedTuple):
    """All that `EXP3` keeps."""

    arms: Arms
    losses: Array
    #: The chance that each arm had when it was last chosen.
    chances: Array
    #: Zero for the one that falls with time.
    step_size: float


@kernel
def _exp3_pick(memory: Exp3Memory, mask: Array, rng: Array) -> int:
    arms, step_size = memory.arms, memory.step_size
    if step_size == 0:
        step_size = math.sqrt(math.log(mask.size) / (mask.size * (arms.totals[REPORTED] + 1)))
    for arm in range(mask.size):
        arms.scratch[arm] = -memory.losses[arm]
    _weigh(arms.scratch, step_size, mask, arms.scratch)
    return _draw(arms.scratch, mask, rng)


@kernel
def _exp3_picked(memory: Exp3Memory, arm: int) -> None:
    memory.chances[arm] = memory.arms.scratch[arm]


@kernel
def _exp3_learn(memory: Exp3Memory, arm: Any, reward: float) -> None:
    track(memory.arms, arm, reward, 0.0)
    memory.losses[arm] += (1 - reward) / max(memory.chances[arm], 1e-100)


class EXP3(BanditAgent):
    """Exponential weights on importance-weighted losses, for rewards in [0, 1] from any source.

    An arm's chance is in proportion to exp(-step_size * L). A reward adds (1 - R) / p to the arm's
    L, where p is the chance that it had when it was last chosen. With the default step size the
    expected regret against any fixed arm is at most 2 sqrt(n k ln k), even against an adversary.

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env, the number of arms, or their names.
    step_size : float, optional
        By default sqrt(ln k / (t k)) at pull t.
    seed : int, optional

    References
    ----------
    Auer, Cesa-Bianchi, Freund and Schapire (2002), "The nonstochastic multiarmed bandit problem".
    The form without added exploration is that of Bubeck and Cesa-Bianchi (2012), chapter 3.
    """

    kernels = bandit_kernels(_exp3_pick, _exp3_learn, _exp3_picked)

    def __init__(
        self, env: EnvOrArms, *, step_size: float | None = None, seed: int | None = None
    ) -> None:
        super().__init__(env, seed=seed)
        k = len(self.arms)
        self.memory = Exp3Memory(
            self.new_arms(UNIT), padded(k), padded(k), checked_step_size(step_size)
        )
        self.memory.chances[:] = 1 / k
