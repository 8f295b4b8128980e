"""A contextual bandit that predicts rewards with any scikit-learn learner."""

import math
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from rlsuite.agents.approx.learners import CLASSIFIERS, REGRESSORS, build, fitted
from rlsuite.agents.bandit.arms import MAX_REWARD
from rlsuite.agents.bandit.base import ANY, BINARY
from rlsuite.agents.bandit.live import Contextual, EnvOrArms, Roster, reward_error
from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.core.arrays import Array, grown
from rlsuite.core.codecs import Codec, encode_masks
from rlsuite.core.schedules import Schedule, as_schedule, per_visit
from rlsuite.core.snapshots import checked_like, indices_within

EPSILON = per_visit(1.0, 0.0, scale=200)
#: Until an arm has this many rewards, and two that differ, their mean stands in for its model.
FEWEST = 10
_BATCH, _CACHE_BYTES = 1000, 2**26


class LearnerBandit(Contextual, Agent):
    """Epsilon-greedy on the predictions of one scikit-learn model for each arm.

    A model learns its arm's reward from the contexts in which the arm was pulled. All are refitted
    whenever the data has grown by a share, so the total work is a few times that of the last fit.

    Parameters
    ----------
    env : gymnasium.Env, int or list
        An env with a `Box` of contexts; or the number of arms, or their names.
    features : int, optional
        The length of a context, if there is no env.
    learner : str, dict or estimator
        A regressor or pipeline, or its short name. With rewards of 0 or 1 it may be a classifier.
    epsilon : float or Schedule
        By default 200 / (200 + the pulls so far).
    growth : float
        The share by which the data grows between fits.
    seed : int, optional
    """

    transient = ("_cache", "_models")

    def __init__(
        self,
        env: EnvOrArms,
        *,
        features: int | None = None,
        learner: Any = "extra_trees",
        epsilon: float | Schedule = EPSILON,
        growth: float = 0.2,
        seed: int | None = None,
    ) -> None:
        super().__init__(self.stand_in(type(self).__name__, env, features), seed=seed)
        self.roster, self._codec = Roster(self.env), Codec(self.observation_space, "observation")
        self._epsilon = as_schedule("epsilon", epsilon)
        self._growth = checks.number("growth", growth, 0)
        self._learner = learner
        prototype = self._prototype()
        self._assumes = BINARY if is_classifier(prototype) else ANY
        if not hasattr(prototype, "predict"):
            raise ValueError(f"The learner must be able to predict; got {learner!r:.200}.")
        #: A row for each pull: the context, the arm's position and the reward.
        self._log = np.zeros((64, self._codec.size + 2))
        #: How many pulls have been logged, and how many of them the models learn from.
        self._logged = self._used = 0

    @property
    def counts(self) -> Array:
        """How many rewards each arm has had."""
        arms = self._log[: self._logged, -2].astype(np.int64)
        return np.bincount(arms, minlength=len(self.arms)).astype(float)

    @property
    def models(self) -> list[Any]:
        """Each arm's fitted model, or else the mean of its rewards: NaN if it has none."""
        if "_models" not in vars(self):
            log, prototype, models = self._log[: self._used], self._prototype(), []
            for arm in range(len(self.arms)):
                rows = log[log[:, -2] == arm]
                if len(rows) >= FEWEST and np.ptp(rows[:, -1]) > 0:
                    models.append(fitted(prototype, rows[:, :-2], rows[:, -1]))
                else:
                    models.append(float(rows[:, -1].mean()) if len(rows) else math.nan)
            self._models: list[Any] = models
            self._cache: dict[bytes, Array] = {}
        return self._models

    def estimates_for(self, context: Any) -> Array:
        """Return each arm's estimated mean reward in a context, or in each of several."""
        rows, single = self._codec.encode(context)
        return self._remembered(rows[0]).copy() if single else self._predicted(rows)

    def act(self, observation: Any, action_mask: Any = None) -> int:
        """Return an action to play, exploring as in training."""
        rows, single = self._codec.encode(observation)
        if not single:
            raise ValueError("Give one context. For several, use predict.")
        return self._explore(self._remembered(rows[0]), self._masks(action_mask, 1)[0], self.rng)

    def update(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """Log a pull, and have the models refitted if it is time."""
        if not abs(reward) <= MAX_REWARD or (self._assumes == BINARY and reward not in (0, 1)):
            advice = "For other rewards use a regressor." if self._assumes == BINARY else ""
            raise reward_error(type(self).__name__, reward, self._assumes, advice)
        rows, single = self._codec.encode(observation)
        if not single:
            raise ValueError("Give one context for each reward.")
        arm = checks.integer("The arm", int(action) - self.roster.first, 0, len(self.arms) - 1)
        if self._logged == len(self._log):
            self._log = grown(self._log, 2 * self._logged + 64)
        self._log[self._logged, :-2], self._log[self._logged, -2:] = rows[0], (arm, reward)
        self._logged += 1
        if self._logged >= self._next_fit():
            self._used = self._logged
            vars(self).pop("_models", None)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the action for one context or a batch, and `state` unchanged."""
        estimates = self.estimates_for(observation)
        table = np.atleast_2d(estimates)
        masks = self._masks(action_masks, len(table))
        if deterministic:
            scores = np.where(masks, np.fmax(table, -np.finfo(float).max), -np.inf)
            actions = scores.argmax(axis=1) + self.roster.first
        else:
            was_training, self.training = self.training, False
            rng, self.training = self.rng, was_training
            actions = np.array(
                [self._explore(*pair, rng) for pair in zip(table, masks, strict=True)]
            )
        return actions[0] if estimates.ndim == 1 else actions, state

    def get_state(self) -> dict[str, Any]:
        """Return the pulls. The models follow from them and the seed, and are fitted again."""
        return {"log": self._log[: self._logged], "used": self._used}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned."""
        log = checked_like("The log", state["log"], self._log, any_length=True)
        if not (indices_within(log[:, -2], len(self.arms)) and np.isfinite(log).all()):
            raise ValueError("Its log holds impossible pulls")
        self._log, self._logged = log.copy(), len(log)
        self._used = checks.integer("The number of pulls used", state["used"], 0, len(log))
        vars(self).pop("_models", None)

    def _prototype(self) -> Any:
        return build("learner", self._learner, {**CLASSIFIERS, **REGRESSORS}, self.seed)

    def _next_fit(self) -> int:
        return self._used + max(1, math.ceil(self._growth * self._used))

    def _masks(self, masks: Any, rows: int) -> Array:
        k = len(self.arms)
        return np.ones((rows, k), np.int8) if masks is None else encode_masks(masks, rows, k)

    def _explore(self, estimates: Array, mask: Array, rng: np.random.Generator) -> int:
        arms = mask.nonzero()[0]
        if rng.random() >= self._epsilon(self._logged):
            scores = np.fmin(estimates[arms], np.inf)  # An arm without rewards comes first.
            arms = arms[scores == scores.max()]
        return int(arms[int(rng.random() * arms.size)]) + self.roster.first

    def _predicted(self, rows: Array) -> Array:
        rows, estimates = rows.astype(float), np.empty((len(rows), len(self.arms)))
        for arm, model in enumerate(self.models):
            if isinstance(model, float):
                estimates[:, arm] = model
            elif is_classifier(model) and hasattr(model, "predict_proba"):
                estimates[:, arm] = model.predict_proba(rows) @ model.classes_
            else:
                estimates[:, arm] = model.predict(rows)
        return estimates

    def _remembered(self, row: Array) -> Array:
        """Return the estimates for one context, predicting the env's next ones in the same call.

        scikit-learn takes about as long for one row as for a thousand.
        """
        if self.models and row.tobytes() not in self._cache:
            rows, core = row[None], self.env.unwrapped
            if hasattr(core, "upcoming") and row.tobytes() == core.obs.tobytes():  # type: ignore[attr-defined]
                wanted = self._next_fit() - self._logged - 1 if self.learning else _BATCH
                rows = np.vstack([rows, core.upcoming(min(wanted, _BATCH))])
            if len(self._cache) * (row.nbytes + 8 * len(self.arms) + 200) > _CACHE_BYTES:
                self._cache.clear()
            self._cache.update(
                zip(map(np.ndarray.tobytes, rows), self._predicted(rows), strict=True)
            )
        return self._cache[row.tobytes()]
