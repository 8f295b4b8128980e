"""What every bandit agent without a context offers in Python."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from rlsuite.agents.bandit.arms import MAX_REWARD, NEXT_ROW, REPORTED, Arms, Rewards
from rlsuite.agents.bandit.live import EnvOrArms, Roster, env_or_stand_in, reward_error
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.codecs import full_mask
from rlsuite.core.contracts import Transition
from rlsuite.core.fusion import alteration
from rlsuite.core.jit import bind, kernel
from rlsuite.core.online import CompiledAgent
from rlsuite.core.snapshots import array_fields, indices_within

MAX_WINDOW = 10_000_000
#: What an agent may assume of its rewards.
ANY, UNIT, BINARY = "finite rewards", "rewards in [0, 1]", "rewards of 0 or 1"


@functools.cache
def _live_kernels(act: Any, update: Any) -> tuple[Callable[..., int], Callable[..., int]]:
    @kernel
    def choose(memory: Any, obs: Array, mask: Array, rng: Array, arm: Array) -> int:
        act(memory, obs, mask, rng, arm)
        return int(arm[0])

    @kernel
    def report(memory: Any, obs: Array, mask: Array, rng: Array, arm: Array, reward: Array) -> int:
        return int(
            update(memory, Transition(obs, mask, arm, reward[0], obs, mask, False, False), rng)
        )

    return choose, report


class _Desk:
    """An agent's kernels, bound for single decisions."""

    def __init__(self, agent: "BanditAgent") -> None:
        choose, report = _live_kernels(agent.kernels.act, agent.kernels.update)
        obs, arm, reward = padded(1, np.int64), padded(1, np.int64), padded(1)
        everything, self.allowed = full_mask(agent.action_space), full_mask(agent.action_space)
        self.choose = bind(choose, agent.memory, obs, everything, agent.stream, arm)
        self.choose_allowed = bind(choose, agent.memory, obs, self.allowed, agent.stream, arm)
        self.report = bind(report, agent.memory, obs, everything, agent.stream, arm, reward)
        self.arm: Any = arm.data
        self.reward: Any = reward.data
        self.lock = threading.Lock()


class BanditAgent(CompiledAgent):
    """An agent that ignores observations, and whose memory has a field `arms`.

    In place of an env it takes a number of arms, or a list of their names. It then works through
    `choose` and `report`. Its deterministic policy is the pulled arm with the best estimate.
    """

    transient = (*CompiledAgent.transient, "_desk")
    #: What to do about rewards that the agent does not accept.
    advice = "Scale the rewards, or use EpsilonGreedy or Thompson(rewards='gaussian')."

    def __init__(self, env: EnvOrArms, *, seed: int | None = None) -> None:
        super().__init__(env_or_stand_in(type(self).__name__, env, spaces.Discrete(1)), seed=seed)
        self.roster, self.assumes = Roster(self.env), ANY
        self._base_attributes |= {"roster", "assumes"}

    def env_noise(self) -> float | None:
        """Return the standard deviation of the env's rewards, if it says that they are Gaussian."""
        is_bandit = "regret" in self.history.info_keys and not alteration(self.env)
        return getattr(self.env.unwrapped, "noise", None) if is_bandit else None

    def new_arms(self, assumes: str, discount: float = 1.0, window: int | None = None) -> Arms:
        """Return the memory of arms that have not been pulled."""
        self.assumes, k = assumes, len(self.arms)
        if assumes != ANY and self.env_noise() is not None:
            raise ValueError(
                f"{type(self).__name__} assumes {assumes}, but this env's are Gaussian. "
                "Use Thompson, UCB1 or EpsilonGreedy with their default options."
            )
        discount = checks.number("discount", discount, 0, 1, above=True)
        rows = 0 if window is None else checks.integer("window", window, 1, MAX_WINDOW)
        if rows and discount < 1:
            raise ValueError("Give either discount or window, not both.")
        low, high = (-MAX_REWARD, MAX_REWARD) if assumes == ANY else (0.0, 1.0)
        return Arms(
            counts=padded(k),
            sums=padded(k),
            squares=padded(k),
            values=padded(k),
            totals=padded(3),
            discount=discount,
            window=padded((rows, 2)),
            rewards=Rewards(low, high, assumes == BINARY, padded(1)),
            scratch=padded(k),
        )

    def choose(self, *, exclude: Any = None, mask: Any = None) -> Any:
        """Return the arm to pull next.

        Parameters
        ----------
        exclude : list of arms, optional
            Arms that are ruled out for this round.
        mask : array, optional
            The same as a 1 for each arm that is allowed, and a 0 for each that is not.
        """
        desk = self._desk
        with desk.lock:
            if exclude is None and mask is None:
                return self.roster.names[desk.choose()]
            desk.allowed[:] = self.roster.mask(exclude, mask)
            return self.roster.names[desk.choose_allowed()]

    def report(self, arm: Any, reward: float) -> None:
        """Learn what an arm paid. Reports may come late, in any order, and from any thread."""
        desk = self._desk
        with desk.lock:
            try:
                desk.arm[0] = self.roster.places[arm]
            except (KeyError, TypeError):
                desk.arm[0] = self.roster.place(arm)
            try:
                desk.reward[0] = reward
            except (TypeError, ValueError):
                raise reward_error(type(self).__name__, reward, self.assumes) from None
            if status := desk.report():
                self.service(status)

    @property
    def arms(self) -> tuple[Any, ...]:
        """The arms' names, in the order of every array."""
        return self.roster.names

    @property
    def counts(self) -> Array:
        """How many rewards of each arm are remembered: all, without a discount or window."""
        return np.array(self.memory.arms.counts)

    @property
    def estimates(self) -> Array:
        """The estimated mean reward of each arm. Reading it changes nothing."""
        return np.array(self.memory.arms.values)

    @property
    def uncertainty(self) -> Array:
        """The standard error of each arm's mean reward; infinite until it has two rewards."""
        arms = self.memory.arms
        counts = np.where(arms.counts > 1, arms.counts, np.nan)
        variance = np.maximum(arms.squares / counts - (arms.sums / counts) ** 2, 0)
        return np.where(arms.counts > 1, np.sqrt(variance / (counts - 1)), np.inf)

    def check_ready(self) -> None:
        """Raise a ValueError if no arm has been pulled."""
        if not self.counts.any():
            raise ValueError(
                f"{type(self).__name__} has pulled no arm yet, and evaluate scores the arm that it "
                "has settled on. Call learn(pulls) first; rlsuite.play_runs scores its play on the "
                "way."
            )

    def service(self, status: int) -> None:
        """Raise the error for the reward that `update` refused."""
        reward = float(self.memory.arms.rewards.scratch[0])
        advice = self.advice if abs(reward) <= MAX_REWARD else ""
        raise reward_error(type(self).__name__, reward, self.assumes, advice)

    def check_memory(self) -> bool:
        """Return whether the sums are finite, and safe to use as indices where they are."""
        arms = self.memory.arms
        if self.assumes == BINARY and not (
            ((arms.sums >= 0) & (arms.sums <= arms.counts)).all()
            and arms.counts.sum() == arms.totals[REPORTED]
        ):
            return False
        return (
            all(np.isfinite(array).all() for array in array_fields(arms).values())
            and bool((arms.counts >= 0).all() and (arms.totals >= 0).all())
            and indices_within(arms.window[:, 0], arms.counts.size)
            and arms.totals[NEXT_ROW] < max(len(arms.window), 1)
        )

    @functools.cached_property
    def _desk(self) -> _Desk:
        return _Desk(self)
