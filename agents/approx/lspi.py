"""Least-squares policy iteration."""

from typing import Any

import gymnasium as gym
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from rlsuite.agents.approx.batch import EPSILON, BatchAgent
from rlsuite.agents.approx.features import TILES, feature_rows, new_features, weighed_rows
from rlsuite.agents.approx.spaces import ran_away
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.schedules import Schedule
from rlsuite.core.snapshots import array_fields, checked_like, restore_fields

#: The most weights with features that are all active at once, and with tiles.
MAX_DENSE, MAX_SPARSE = 2**13, 2**22
_MANY_FEATURES = 200
_MOST_ITERATIONS = 100


class LSPI(BatchAgent):
    """Least-squares policy iteration on linear features, online or from recorded data.

    An iteration solves for the weights that make the greedy policy's temporal-difference errors
    orthogonal to the features. There is no step size. It stops once the policy stays the same.

    Parameters
    ----------
    env : gymnasium.Env
        With `Discrete` actions.
    features : str or dict, optional
        As for `LinearSarsa`. By default, countable observations are one-hot and others get "rbf".
    ridge : float, optional
        Added to the diagonal, so that features with little data get weights near zero. By default
        0.03; or 0.001 with over 200 features, since each then has a smaller share of the data.
    iterations : int
        The most to run at each refit.
    gamma, epsilon, caution, refit_every, buffer_size, seed
        As for `FittedQ`.

    References
    ----------
    Lagoudakis and Parr (2003), "Least-squares policy iteration".
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        features: str | dict[str, Any] | None = None,
        gamma: float = 0.99,
        epsilon: float | Schedule = EPSILON,
        ridge: float | None = None,
        iterations: int = 6,
        caution: float | None = None,
        refit_every: int | None = None,
        buffer_size: int = 50_000,
        seed: int | None = None,
    ) -> None:
        super().__init__(
            env,
            gamma=gamma,
            epsilon=epsilon,
            iterations=iterations,
            caution=caution,
            refit_every=refit_every,
            buffer_size=buffer_size,
            seed=seed,
        )
        self._features = new_features(features, self.obs_codec, "rbf")
        size, self._sparse = self._features.scratch.size, self._features.scratch.kind == TILES
        if size * self.n_actions > (limit := MAX_SPARSE if self._sparse else MAX_DENSE):
            raise ValueError(
                f"LSPI solves for at most {limit:,} such weights, and {size:,} features for "
                f"{self.n_actions:,} actions need more. Use fewer features, or LinearSarsa."
            )
        usual = 1e-3 if size > _MANY_FEATURES else 0.03
        self.ridge = checks.number("ridge", usual if ridge is None else ridge, 0, above=True)
        self._weights = np.zeros((size, self.n_actions))

    @property
    def weights(self) -> Array:
        """The weights, of shape (n_features, n_actions)."""
        return self._weights

    def values(self, rows: Array, masks: Array) -> Array:
        """Return the action values."""
        return weighed_rows(self._features, self.weights, rows)

    def iterate(self, iterations: int | None) -> None:
        """Evaluate and improve the policy. One that diverges leaves the weights as they were."""
        data, illegal = self.data, self.examples["next_action_masks"] == 0
        now, after = self._matrix(data.observations), self._matrix(data.next_observations)
        discounts = self.gamma * ~data.terminated
        fixed = self._products(now, data.actions, now, data.actions, np.ones(len(discounts)))
        fixed = fixed + self.ridge * sparse.eye_array(self.weights.size)
        if caution := self.chance_of_noise():  # The random part is the same for every policy.
            shares = caution * discounts / np.maximum((~illegal).sum(axis=1), 1)
            for action, legal in enumerate(~illegal.T):
                following = np.full(len(shares), action)
                fixed = fixed - self._products(now, data.actions, after, following, shares * legal)
            discounts = (1 - caution) * discounts
        payoffs = now.T @ (
            data.rewards[:, None] * (data.actions[:, None] == np.arange(self.n_actions))
        )
        q, policy, sound = after @ self.weights, np.zeros(0), False
        for _ in range(iterations or _MOST_ITERATIONS):
            previous, policy = policy, np.where(illegal, -np.inf, q).argmax(axis=1)
            if np.array_equal(previous, policy):
                break
            system = fixed - self._products(now, data.actions, after, policy, discounts)
            try:
                if self._sparse:
                    solution = splu(system.tocsc()).solve(payoffs.T.ravel())
                else:
                    solution = np.linalg.solve(system, payoffs.T.ravel())
            except (RuntimeError, np.linalg.LinAlgError):  # The system is singular.
                solution = np.full(self.weights.size, np.nan)
            weights = solution.reshape(self.n_actions, -1).T.copy()
            q = after @ weights
            # A nearly singular system gives wild values, which the next policy's often mend.
            if not np.isfinite(weights).all():
                break
            if not ran_away(np.abs(q).max(), np.abs(data.rewards).max(), self.gamma):
                self._weights[:], sound = weights, True
                self.forget_predictions()
        if not sound:
            raise FloatingPointError(
                "LSPI diverged. Its equations are nearly singular, so its values lie far beyond "
                "what the rewards allow. Raise ridge, lower gamma, or use fewer features."
            )

    def _matrix(self, rows: Array) -> Any:
        index, value = feature_rows(self._features, rows)
        if not self._sparse:
            return value
        starts = np.arange(len(rows) + 1) * index.shape[1]
        return sparse.csr_array(
            (value.ravel(), index.ravel(), starts), (len(rows), len(self.weights))
        )

    def _products(self, left: Any, actions: Array, right: Any, others: Array, scale: Array) -> Any:
        """Sum the rows' scaled outer products, each in the block of its two actions."""
        size, total = len(self.weights), self.weights.size
        if self._sparse:
            left, right = (
                sparse.csr_array(
                    (
                        each.data,
                        each.indices + (size * block).repeat(np.diff(each.indptr)),
                        each.indptr,
                    ),
                    (len(scale), total),
                )
                for each, block in ((left, actions), (right, others))
            )
            return left.T @ (sparse.diags_array(scale) @ right)
        sums, pairs = np.zeros((self.n_actions, size) * 2), actions * self.n_actions + others
        order = pairs.argsort(kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(pairs[order])) + 1):
            sums[actions[rows[0]], :, others[rows[0]]] = left[rows].T @ (
                scale[rows, None] * right[rows]
            )
        return sums.reshape(total, total)

    def get_state(self) -> dict[str, Any]:
        """Return the weights, the features' ranges and the transitions."""
        ranges = array_fields(self._features)
        return super().get_state() | {"weights": self.weights, "features": ranges}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned."""
        super().set_state(state)
        restore_fields(self._features, state["features"])
        self._weights[:] = checked_like("weights", state["weights"], self.weights)
        if not np.isfinite(self.weights).all():
            raise ValueError("Its weights are not finite.")
