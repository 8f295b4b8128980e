"""Fitted Q-iteration with any regressor."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from scipy import sparse

from rlsuite.agents.approx.batch import EPSILON, BatchAgent
from rlsuite.agents.approx.forests import Forests, is_forest, trees_of
from rlsuite.agents.approx.learners import fitted, regressor, splits_on_values
from rlsuite.agents.approx.spaces import ran_away
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.schedules import Schedule

_MOST_ITERATIONS = 300
#: Values have settled when no target moves by more than this share of the rewards' size.
_SETTLED = 1e-3
_LEAST_REFITS = 25


class FittedQ(BatchAgent):
    """Fitted Q-iteration with any scikit-learn regressor, online or from recorded data.

    An iteration fits a copy of the learner for each action to R + gamma * max Q(S', a), over the
    legal actions a. The maximum is kept within what the rewards could add up to. Trees and forests
    then keep their splits for `sweeps` more backups, which only average the targets in each leaf.

    Parameters
    ----------
    env : gymnasium.Env
        With `Discrete` actions.
    learner : str, dict or estimator
        A short name from `learners.REGRESSORS`, a table of a name and options, or any regressor or
        pipeline. It sees flat observations; countable ones are one-hot, except for trees.
    gamma : float
    epsilon : float or Schedule
    iterations : int, optional
        How many to run at each refit: by default 1 with sweeps, and otherwise 6.
    sweeps : int
        With this and `caution` at zero, an iteration is the textbook's.
    caution : float, optional
        The backup allows for this chance of a random action, as in Expected Sarsa. A plain maximum
        seeks out the learner's errors, and takes for safe what it has not seen. By default it is
        0.65 where episodes terminate and observations seldom repeat, and otherwise zero.
    refit_every : int, optional
        The steps between refits. By default, it refits whenever the steps have grown by a quarter.
    buffer_size : int
        Beyond this many transitions, an even sample of them is kept.
    seed : int, optional

    Attributes
    ----------
    models : list
        The fitted regressor for each action; empty before the first fit.

    References
    ----------
    Ernst, Geurts and Wehenkel (2005), "Tree-based batch mode reinforcement learning".
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        learner: Any = "extra_trees",
        gamma: float = 0.99,
        epsilon: float | Schedule = EPSILON,
        iterations: int | None = None,
        sweeps: int = 50,
        caution: float | None = None,
        refit_every: int | None = None,
        buffer_size: int = 50_000,
        seed: int | None = None,
    ) -> None:
        self._learner = made = regressor(learner)
        self.sweeps = checks.integer("sweeps", sweeps, 0, 10**6) * _averages(made)
        super().__init__(
            env,
            gamma=gamma,
            epsilon=epsilon,
            iterations=(1 if self.sweeps else 6) if iterations is None else iterations,
            caution=caution,
            refit_every=refit_every,
            buffer_size=buffer_size,
            seed=seed,
        )
        self.models: list[Any] = []
        if not splits_on_values(made):
            self.use_one_hot()

    def values(self, rows: Array, masks: Array) -> Array:
        """Return the action values, asking each action's model once for all its legal rows."""
        return self._predicted(self.models, self.inputs(rows), masks)

    def _predicted(self, models: list[Any], inputs: Array, masks: Array) -> Array:
        if models and is_forest(self._learner):
            if "_forests" not in vars(self) or self._forests[0] is not models:
                self._forests: Any = models, Forests(models, inputs.shape[1])
            return np.asarray(self._forests[1](inputs, masks)[:, :, 0])
        q = np.zeros(masks.shape, order="F")
        for action in np.flatnonzero(masks.any(axis=0)) if models else ():
            legal = slice(None) if masks[:, action].all() else masks[:, action] != 0
            q[legal, action] = np.ravel(models[action].predict(inputs[legal]))
        return q

    def iterate(self, iterations: int | None) -> None:
        """Run iterations on `data`. One that diverges leaves the models as they were."""
        backup = _Backup(self)
        targets = backup.targets(self._predicted(self.models, backup.next_inputs, backup.masks))
        horizon = math.log(_SETTLED) / math.log(min(max(self.gamma, _SETTLED), 1 - 1e-9))
        enough = math.ceil(
            min(horizon / (1 + self.sweeps), _MOST_ITERATIONS / (1 + self.sweeps) ** 0.5)
        )
        # Sweeps cannot part states that share a leaf, so the trees need their refits too.
        for _ in range(iterations or max(enough, _LEAST_REFITS)):
            learner = regressor(self._learner, int(self.rng.integers(2**32)))
            # An action that was never tried is worth no more than the worst one that was.
            models = [
                fitted(learner, inputs, targets[rows] if rows.size else targets.min()[None])
                for rows, inputs in backup.by_action
            ]
            if self.sweeps:
                q = backup.sweep(models, targets, self.sweeps)
            else:
                q = self._predicted(models, backup.next_inputs, backup.masks)
            previous, targets = targets, backup.targets(q)
            self.models = models
            self.forget_predictions()
            if iterations is None and np.abs(targets - previous).max() <= backup.tolerance:
                break

    def get_state(self) -> dict[str, Any]:
        """Return the models and the transitions."""
        return super().get_state() | {"models": self.models}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, refusing models that give no finite values."""
        super().set_state(state)
        self.models = list(state["models"])
        if len(self.models) not in (0, self.n_actions) or (
            is_forest(self._learner) and not all(map(is_forest, self.models))
        ):
            raise ValueError("It does not have a model for each action.")
        if not np.isfinite(self.values(self.obs_codec.buffer()[None], self._everything)).all():
            raise ValueError("Its models do not give finite values.")


def _averages(learner: Any) -> bool:
    """Return whether a learner predicts the mean target in each leaf of its trees."""
    plain = is_forest(learner) and learner.monotonic_cst is None
    return plain and learner.criterion in ("squared_error", "friedman_mse")


class _Backup:
    """The Bellman backup on one set of transitions, with all that does not change laid out once."""

    def __init__(self, agent: FittedQ) -> None:
        data, self.gamma = agent.data, agent.gamma
        self.rewards, self.going = data.rewards, np.flatnonzero(~data.terminated)
        self.next_inputs = agent.inputs(data.next_observations[self.going])
        self.masks = np.asfortranarray(agent.examples["next_action_masks"][self.going] != 0)
        taken = [np.flatnonzero(data.actions == action) for action in range(agent.n_actions)]
        self.by_action = [
            (rows, agent.inputs(data.observations[rows if rows.size else [0]])) for rows in taken
        ]
        self.caution = agent.chance_of_noise()
        self.shares = self.masks / self.masks.sum(axis=1, keepdims=True)
        self.largest = float(np.abs(self.rewards).max())
        self.tolerance = _SETTLED * self.largest * max(1 - self.gamma, _SETTLED)
        ends = np.array([min(0, self.rewards.min()), max(0, self.rewards.max())])
        self.range = ends / max(1 - self.gamma, 1e-12)

    def targets(self, q: Array) -> Array:
        """Return each transition's target, given the action values where it goes on."""
        if ran_away(float(np.abs(q).max(initial=0)), self.largest, self.gamma):
            raise FloatingPointError(
                "FittedQ diverged. Its learner predicts values far beyond what the rewards allow, "
                "as one that extrapolates can. Scale its inputs, regularise it, lower gamma, or "
                'use one that averages, such as "extra_trees" or "knn".'
            )
        best = np.full(len(q), -np.inf)
        for column, legal in zip(q.T, self.masks.T, strict=True):
            np.maximum(best, column, out=best, where=legal)
        if self.caution:
            best += self.caution * (np.einsum("ij,ij->i", q, self.shares) - best)
        targets = self.rewards.copy()
        targets[self.going] += self.gamma * best.clip(*self.range)
        return targets

    def sweep(self, models: list[Any], targets: Array, sweeps: int) -> Array:
        """Back up through fixed leaves, leave the result in the trees, and return the values."""
        parts = []
        for model, (rows, inputs), legal in zip(models, self.by_action, self.masks.T, strict=True):
            trees = trees_of(model)
            members = _leaves(trees, inputs).T
            sizes = np.maximum(members.sum(axis=1), 1)
            parts.append(
                (rows, members, sizes, legal, _leaves(trees, self.next_inputs[legal]) / len(trees))
            )
        q = np.zeros(self.masks.shape, order="F")
        for sweep in range(sweeps + 1):
            targets, means = self.targets(q) if sweep else targets, []
            for column, (rows, members, sizes, legal, reached) in zip(q.T, parts, strict=True):
                means.append(
                    members @ (targets[rows] if rows.size else targets.min()[None]) / sizes
                )
                column[legal] = reached @ means[-1]
        for trees, values in zip(map(trees_of, models), means, strict=True):
            ends = np.cumsum([each.node_count for each in trees])
            for each, own in zip(trees, np.split(values, ends[:-1]), strict=True):
                np.copyto(each.value[:, 0, 0], own, where=each.children_left < 0)
        return q


def _leaves(trees: list[Any], inputs: Array) -> Any:
    """Return a sparse matrix with a one for the leaf that each row reaches in each tree."""
    inputs = inputs.astype(np.float32)
    *roots, count = np.cumsum([0] + [each.node_count for each in trees])
    reached = np.column_stack([each.apply(inputs) for each in trees]) + roots
    starts = np.arange(len(inputs) + 1) * len(trees)
    return sparse.csr_array((np.ones(reached.size), reached.ravel(), starts), (len(inputs), count))
