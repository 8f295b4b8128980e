"""Finite Markov decision processes, stored sparsely."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit

if TYPE_CHECKING:
    from rlsuite.core.contracts import Dynamics

MAX_OUTCOMES = 2**31 - 1
_SUM_TOLERANCE = 1e-6


class FiniteMDP:
    """A finite MDP: for each state and action, a list of outcomes.

    An outcome has a probability, a next state, a reward, and says whether the episode ends. An
    action without outcomes is illegal. A state without a legal action is terminal: only outcomes
    that end the episode may lead there.

    Build one with `from_arrays`, `from_env` or `from_function`. The constructor takes the stored
    form, and keeps the arrays that it is given: do not change them afterwards.

    Parameters
    ----------
    n_actions : int
    offsets : array of shape (n_states * n_actions + 1,)
        The outcomes of state s and action a lie from ``offsets[s * n_actions + a]`` to the next.
    probabilities, next_states, rewards, terminated : arrays with an entry for each outcome
    start : array of shape (n_states,)
        The probability of starting in each state.
    states, actions : sequences, optional
        Labels, for messages and pictures.
    action_mask : array of shape (n_states, n_actions), optional
        The actions that the environment offers, where it offers fewer than are legal.
    reward_noise : float or array of shape (n_states, n_actions), optional
        The standard deviation of Gaussian noise that playing adds to the rewards. It changes no
        value, so planners ignore it.

    Attributes
    ----------
    legal : ndarray of bool, of shape (n_states, n_actions)
    terminal : ndarray of bool, of shape (n_states,)
    expected_rewards : ndarray of shape (n_states, n_actions)
        Each pair's mean reward; zero if it is illegal.
    episodic : bool
        Whether any outcome ends the episode.
    n_live, widest : int
        How many states are not terminal, and the most outcomes that a pair has.
    largest_reward : float
        The greatest size of a reward, without noise.
    name : str or None
        Which of the named problems this is, so that it gets its own picture.
    """

    name: str | None = None

    def __init__(
        self,
        *,
        n_actions: int,
        offsets: ArrayLike,
        probabilities: ArrayLike,
        next_states: ArrayLike,
        rewards: ArrayLike,
        terminated: ArrayLike,
        start: ArrayLike,
        states: Sequence[Any] | None = None,
        actions: Sequence[Any] | None = None,
        action_mask: ArrayLike | None = None,
        reward_noise: ArrayLike | None = None,
    ) -> None:
        self.n_actions = checks.integer("n_actions", n_actions, 1)
        self.offsets = np.require(offsets, np.int64, ["C", "W"])
        self.n_states = (self.offsets.size - 1) // self.n_actions
        self.probabilities = np.require(probabilities, np.float64, ["C", "W"])
        self.rewards = np.require(rewards, np.float64, ["C", "W"])
        self.terminated = np.require(terminated, bool, ["C", "W"])
        self.next_states: Array = np.asarray(next_states)
        self.start = np.array(start, np.float64)
        self.states = range(self.n_states) if states is None else states
        self.actions = range(self.n_actions) if actions is None else actions
        self._check_layout()
        self.next_states = np.require(self.next_states, np.int32, ["C", "W"])
        self.legal: Array = (np.diff(self.offsets) > 0).reshape(self.n_states, self.n_actions)
        self.terminal: Array = ~np.asarray(self.legal.any(axis=1))
        self.action_mask: Array = self.legal
        if action_mask is not None:
            self.action_mask = self.legal & np.asarray(action_mask, bool)
            if (~self.action_mask.any(axis=1) & ~self.terminal).any():
                raise ValueError("action_mask must offer a legal action in every live state.")
        self.reward_noise = None if reward_noise is None else self._spreads(reward_noise)
        self._check_outcomes()
        self._check_start()
        self.n_live = self.n_states - int(self.terminal.sum())
        self.widest, self.episodic = int(np.diff(self.offsets).max()), bool(self.terminated.any())
        self.largest_reward = float(max(self.rewards.max(), -self.rewards.min()))
        self.expected_rewards = self._mean(self.rewards)

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        *,
        start: ArrayLike | None = None,
        legal: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
        reward_noise: ArrayLike | None = None,
    ) -> "FiniteMDP":
        """Build an MDP from transition matrices.

        Parameters
        ----------
        P : sequence of matrices of shape (n_states, n_states)
            One for each action, dense or sparse: ``P[a][s, next_state]``.
        R : array of shape (n_states, n_actions) or (n_states,), or matrices like `P`
            The reward of each state and action, of leaving each state, or of each transition.
        start : int or array of shape (n_states,), optional
            The start state or distribution. By default every live state is equally likely.
        legal : array of shape (n_states, n_actions), optional
            The rows of illegal actions are ignored.
        terminal : state numbers, or booleans of shape (n_states,), optional
            Entering one of these states ends the episode.
        reward_noise : float or array of shape (n_states, n_actions), optional
            The standard deviation of Gaussian noise on the rewards.
        """
        from rlsuite.core.mdp_sources import read_arrays

        return cls(**read_arrays(P, R, start, legal, terminal), reward_noise=reward_noise)

    @classmethod
    def from_function(
        cls,
        outcomes: Callable[[Any, Any], Iterable[Sequence[Any]] | None],
        *,
        start: Hashable | dict[Any, float],
        actions: int | Sequence[Any],
        states: Iterable[Hashable] = (),
        max_states: int = 5_000_000,
        reward_noise: ArrayLike | None = None,
    ) -> "FiniteMDP":
        """Build an MDP from a function that lists outcomes, following them from the start.

        Parameters
        ----------
        outcomes : callable
            ``outcomes(state, action)`` gives tuples ``(probability, next_state, reward)``, with
            `terminated` as an optional fourth item. It gives none for an illegal action.
        start : state, or dict from states to probabilities
            A state is anything hashable.
        actions : int or sequence
            How many there are, or their labels.
        states : iterable, optional
            States to number first, in this order. Others are numbered as they are found.
        max_states : int
            Finding more states than this is an error.
        reward_noise : float or array of shape (n_states, n_actions), optional
            The standard deviation of Gaussian noise on the rewards.
        """
        from rlsuite.core.mdp_sources import read_function

        stored = read_function(outcomes, start, actions, states, max_states)
        return cls(**stored, reward_noise=reward_noise)

    @classmethod
    def from_env(cls, env: gym.Env[Any, Any]) -> "FiniteMDP":
        """Return the model of one of our finite envs, or of a Gymnasium toy-text env.

        The time limit is not part of the model. A wrapper or subclass that could change the
        rewards or dynamics is refused.
        """
        from rlsuite.core.fusion import model_of

        return model_of(env)

    def outcomes(self, state: int, action: int) -> list[tuple[float, int, float, bool]]:
        """Return the ``(probability, next_state, reward, terminated)`` of a numbered pair."""
        pair = checks.integer("state", state, 0, self.n_states - 1) * self.n_actions
        pair += checks.integer("action", action, 0, self.n_actions - 1)
        span = slice(self.offsets[pair], self.offsets[pair + 1])
        columns = self.probabilities, self.next_states, self.rewards, self.terminated
        return list(zip(*(column[span].tolist() for column in columns), strict=True))

    @cached_property
    def endings(self) -> Array:
        """The chance that each state and action ends the episode."""
        return self._mean(self.terminated)

    @cached_property
    def dynamics(self) -> "Dynamics":
        """The kernels and tables that play this MDP."""
        from rlsuite.core.mdp_noise import noisy_dynamics
        from rlsuite.core.mdp_sampler import sampling_dynamics

        if self.reward_noise is not None:
            return noisy_dynamics(self, self.reward_noise)
        return sampling_dynamics(self)

    def pair_sums(self, per_outcome: Array) -> Array:
        """Add up a number over the outcomes of each state and action."""
        return self._weighted_sums(per_outcome, np.ones(1))

    def name_states(self, chosen: Array) -> str:
        """List the labels of the states where `chosen` is true, for a message."""
        numbers = np.flatnonzero(chosen)
        rest = f" and {numbers.size - 8:,} more" if numbers.size > 8 else ""
        return ", ".join(repr(self.states[number]) for number in numbers[:8]) + rest

    def __repr__(self) -> str:
        return (
            f"FiniteMDP({self.n_states:,} states, {self.n_actions:,} actions, "
            f"{self.probabilities.size:,} outcomes)"
        )

    def _mean(self, per_outcome: Array) -> Array:
        return self._weighted_sums(self.probabilities, per_outcome)

    def _weighted_sums(self, numbers: Array, weights: Array) -> Array:
        return _sums(self.offsets, numbers, weights).reshape(self.n_states, self.n_actions)

    def _name_pair(self, pair: int) -> str:
        state, action = divmod(int(pair), self.n_actions)
        return f"state {self.states[state]!r}, action {self.actions[action]!r}"

    def _refuse_outcome(self, bad: Array, column: Array, what: str, fix: str) -> None:
        if bad.any():
            outcome = bad.argmax()
            pair = self._name_pair(int(np.searchsorted(self.offsets, outcome, "right")) - 1)
            raise ValueError(f"An outcome of {pair} has {what} {column[outcome]}. {fix}")

    def _spreads(self, noise: ArrayLike) -> Array:
        spreads = np.asarray(noise, np.float64)
        fits = spreads.shape in ((), (self.n_states, 1), self.legal.shape)
        if not (fits and np.isfinite(spreads).all() and (spreads >= 0).all()):
            raise ValueError(
                "reward_noise must be a standard deviation of at least 0, or an array of them of "
                f"shape {self.legal.shape}; got {noise!r:.200}."
            )
        return np.broadcast_to(spreads, self.legal.shape)

    def _check_layout(self) -> None:
        columns = self.probabilities, self.next_states, self.rewards, self.terminated
        if (
            self.n_states < 1
            or self.offsets.shape != (self.n_states * self.n_actions + 1,)
            or self.offsets[0] != 0
            or (np.diff(self.offsets) < 0).any()
            or any(column.shape != (self.offsets[-1],) for column in columns)
            or (len(self.states), len(self.actions)) != (self.n_states, self.n_actions)
        ):
            raise ValueError(
                "offsets must rise from 0 to the number of outcomes in n_states * n_actions steps, "
                "with one entry for each outcome in the other arrays and one label for each state."
            )
        if not 0 < self.offsets[-1] <= MAX_OUTCOMES:
            raise ValueError(f"An MDP needs from 1 to {MAX_OUTCOMES:,} outcomes.")
        targets, fix = self.next_states, f"States are numbered 0 to {self.n_states - 1}."
        if targets.dtype.kind not in "iu":
            raise ValueError(f"next_states must be whole numbers. {fix}")
        self._refuse_outcome((targets < 0) | (targets >= self.n_states), targets, "next state", fix)

    def _check_outcomes(self) -> None:
        chances, rewards = self.probabilities, self.rewards
        self._refuse_outcome(~(chances >= 0), chances, "probability", "Use a number from 0 to 1.")
        fix = "Use a finite number; to forbid an action, make it illegal."
        self._refuse_outcome(~np.isfinite(rewards), rewards, "reward", fix)
        totals = self.pair_sums(chances).ravel()
        errors = np.abs(totals - 1) * self.legal.ravel()
        if (errors > _SUM_TOLERANCE).any():
            pair = int((errors > _SUM_TOLERANCE).argmax())
            raise ValueError(
                f"The probabilities of {self._name_pair(pair)} sum to {totals[pair]:.9g}. "
                "Make them sum to 1."
            )
        if errors.max() > 1e-14:  # Rounded input would leak probability at every step.
            self.probabilities = chances / np.repeat(totals, np.diff(self.offsets))
        stranded = self.terminal[self.next_states] & ~self.terminated
        if stranded.any():
            entered = np.isin(np.arange(self.n_states), self.next_states[stranded])
            raise ValueError(
                f"State {self.name_states(entered)} can be entered but has no legal action. "
                "Give it one, or end the episode on entering it."
            )

    def _check_start(self) -> None:
        start = self.start
        if (
            start.shape != (self.n_states,)
            or not (start >= 0).all()
            or abs(start.sum() - 1) > _SUM_TOLERANCE
        ):
            raise ValueError(
                f"start must be {self.n_states} probabilities that sum to 1; got {start!r:.200}."
            )
        start /= start.sum()
        if (stuck := self.terminal & (start > 0)).any():
            raise ValueError(
                f"Start state {self.name_states(stuck)} has no legal action. Start elsewhere."
            )


@jit
def _sums(offsets: Array, numbers: Array, weights: Array) -> Array:
    sums = np.zeros(offsets.size - 1)
    for pair in range(sums.size):
        for outcome in range(offsets[pair], offsets[pair + 1]):
            sums[pair] += numbers[outcome] * weights[min(outcome, weights.size - 1)]
    return sums
