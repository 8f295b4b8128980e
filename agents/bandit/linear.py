"""Contextual bandits with a ridge regression for each arm: LinUCB and linear Thompson sampling.

Each regression is kept as a triangular R with R'R = ridge * I + X'X, and is updated by rotations.
Unlike a running inverse, that stays accurate when features differ greatly in size.
"""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rlsuite.agents.bandit.arms import MAX_REWARD, highest, top_two
from rlsuite.agents.bandit.live import Contextual, EnvOrArms, Roster, reward_error
from rlsuite.agents.bandit.sampling import fast_normal
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import CARRY_ON, Kernels, Transition
from rlsuite.core.fusion import alteration
from rlsuite.core.jit import jit, kernel
from rlsuite.core.online import CompiledAgent
from rlsuite.core.rng import word

MAX_NUMBERS = 2**27
_TOO_LARGE = 1


class Work(NamedTuple):
    """Room for a context with its intercept and reward, and for a score for each arm."""

    row: Array
    scores: Array


class Ridges(NamedTuple):
    """A regression for each arm, over the features and then the intercept."""

    #: For each arm, R with the column inverse(R') X'y beside it.
    factors: Array
    weights: Array
    counts: Array
    #: The constant feature: 1, or 0 for no intercept.
    constant: float
    alpha: float
    samples: bool
    scratch: Work


@kernel
def _load(ridges: Ridges, obs: Array) -> None:
    row = ridges.scratch.row
    for i in range(obs.size):
        row[i] = obs[i]
    row[obs.size] = ridges.constant


@kernel
def _estimate(ridges: Ridges, arm: int, obs: Array) -> float:
    total: float = ridges.weights[arm, obs.size] * ridges.constant
    for i in range(obs.size):
        total += ridges.weights[arm, i] * obs[i]
    return total


@kernel
def _width(ridges: Ridges, arm: int, obs: Array) -> float:
    """Return sqrt(x' inverse(R'R) x), by forward substitution."""
    _load(ridges, obs)
    row, size, total = ridges.scratch.row, obs.size + 1, 0.0
    for i in range(size):
        line = ridges.factors[arm, i]
        solved = row[i] / line[i]
        total += solved * solved
        if solved != 0:
            for j in range(np.uint64(i + 1), np.uint64(size)):
                row[j] -= solved * line[j]
    return math.sqrt(total)


@kernel
def _act(ridges: Ridges, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    for arm in range(ridges.counts.size):
        if mask[arm]:
            boldness = ridges.alpha * (fast_normal(rng) if ridges.samples else 1.0)
            bonus = boldness * _width(ridges, arm, obs)
            ridges.scratch.scores[arm] = _estimate(ridges, arm, obs) + bonus
    action[0] = highest(ridges.scratch.scores, mask, word(rng))


@kernel
def _update(ridges: Ridges, step: Transition, rng: Array) -> int:
    _load(ridges, step.obs)
    arm, size, row = step.action[0], step.obs.size + 1, ridges.scratch.row
    factor, weights = ridges.factors[arm], ridges.weights[arm]
    row[size] = step.reward
    for i in range(size + 1):
        if abs(row[i]) > MAX_REWARD:
            return _TOO_LARGE
    for i in range(size):
        if row[i] != 0:
            line = factor[i]
            length = math.sqrt(line[i] * line[i] + row[i] * row[i])
            cosine, sine = line[i] / length, row[i] / length
            for j in range(np.uint64(i), np.uint64(size + 1)):
                line[j], row[j] = cosine * line[j] + sine * row[j], cosine * row[j] - sine * line[j]
    for i in range(size - 1, -1, -1):
        total = factor[i, size]
        for j in range(np.uint64(i + 1), np.uint64(size)):
            total -= factor[i, j] * weights[j]
        weights[i] = total / factor[i, i]
    ridges.counts[arm] += 1
    return CARRY_ON


@kernel
def _policy(
    ridges: Ridges, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    if not deterministic:
        _act(ridges, obs, mask, rng, action)
        return
    for arm in range(mask.size):
        known = ridges.counts[arm] > 0
        ridges.scratch.scores[arm] = _estimate(ridges, arm, obs) if known else -np.inf
    action[0] = top_two(ridges.scratch.scores, mask)[0]


@jit
def _widths(ridges: Ridges, rows: Array, widths: Array) -> None:
    for i in range(len(rows)):
        for arm in range(ridges.counts.size):
            widths[i, arm] = _width(ridges, arm, rows[i])


class LinUCB(Contextual, CompiledAgent):
    """Pulls the arm with the highest w'x + alpha sqrt(x' inverse(A) x), for the context x.

    Each arm has its own ridge regression, with weights w and A = ridge * I + X'X.

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env with a `Box` of contexts; or the number of arms, or their names.
    features : int, optional
        The length of a context, if there is no env.
    alpha : float, optional
        How much to explore, in the units of the reward; by default 0.5.
    ridge : float, optional
        By default 1. On a labelled table it is, for each feature, the square of its largest size,
        so that the units of the columns do not matter.
    intercept : bool
        Whether to add a constant feature.
    seed : int, optional

    References
    ----------
    Li, Chu, Langford and Schapire (2010), "A contextual-bandit approach to personalized news
    article recommendation", algorithm 1.
    """

    kernels = Kernels(_act, _update, _policy)
    _samples: ClassVar[bool] = False
    _alpha: ClassVar[float] = 0.5

    def __init__(
        self,
        env: EnvOrArms,
        *,
        features: int | None = None,
        alpha: float | None = None,
        ridge: float | None = None,
        intercept: bool = True,
        seed: int | None = None,
    ) -> None:
        name = type(self).__name__
        super().__init__(self.stand_in(name, env, features), seed=seed)
        self.roster = Roster(self.env)
        self._base_attributes |= {"roster"}
        k, size = len(self.arms), self.obs_codec.size + 1
        if k * size * (size + 1) > MAX_NUMBERS:
            raise ValueError(
                f"{name} holds at most {MAX_NUMBERS:,} numbers, and {k:,} arms with {size - 1:,} "
                "features need more. Use fewer features, or LearnerBandit."
            )
        factors = padded((k, size, size + 1))
        roots, diagonal = np.ones(size), np.arange(size)
        if ridge is not None:
            roots[:] = math.sqrt(checks.number("ridge", ridge, 1e-30, 1e100))
        elif not alteration(self.env):
            roots[:-1] = getattr(self.env.unwrapped, "feature_sizes", 1.0)
        factors[:, diagonal, diagonal] = roots
        self.memory = Ridges(
            factors=factors,
            weights=padded((k, size)),
            counts=padded(k),
            constant=float(checks.flag("intercept", intercept)),
            alpha=checks.number("alpha", self._alpha if alpha is None else alpha, 0, MAX_REWARD),
            samples=self._samples,
            scratch=Work(padded(size + 1), padded(k)),
        )

    @property
    def counts(self) -> Array:
        """How many rewards each arm has had."""
        return np.array(self.memory.counts)

    @property
    def weights(self) -> Array:
        """Each arm's weight for each feature, and then its intercept."""
        return np.array(self.memory.weights)

    def estimates_for(self, context: Any) -> Array:
        """Return each arm's estimated mean reward in a context, or in each of several."""
        rows, single = self.obs_codec.encode(context)
        weights = self.memory.weights
        estimates = rows @ weights[:, :-1].T + weights[:, -1]
        return np.asarray(estimates[0] if single else estimates)

    def uncertainty_for(self, context: Any) -> Array:
        """Return alpha sqrt(x' inverse(A) x) for each arm in a context, or in each of several."""
        rows, single = self.obs_codec.encode(context)
        widths = np.empty((len(rows), len(self.arms)))
        _widths(self.memory, rows, widths)
        return np.asarray(self.memory.alpha * (widths[0] if single else widths))

    def service(self, status: int) -> None:
        """Raise the error for a step that `update` refused."""
        reward = float(self.memory.scratch.row[-1])
        raise reward_error(
            type(self).__name__, reward, f"rewards and contexts within ±{MAX_REWARD:g}"
        )

    def check_memory(self) -> bool:
        """Return whether the regressions are finite."""
        factors, weights = self.memory.factors, self.memory.weights
        solvable = (np.diagonal(factors, axis1=1, axis2=2) > 0).all()
        return bool(solvable and np.isfinite(factors).all() and np.isfinite(weights).all())


class LinearThompson(LinUCB):
    """Draws each arm's weights from N(w, alpha² inverse(A)), and pulls the arm they favour.

    The options are those of `LinUCB`. Here `alpha` is the standard deviation assumed of the noise;
    by default 0.25.

    References
    ----------
    Agrawal and Goyal (2013), "Thompson sampling for contextual bandits with linear payoffs".
    """

    _samples, _alpha = True, 0.25
