"""The estimators that scikit-learn lacks, in its manner."""

from typing import Any, Self

import numpy as np
from minisom import MiniSom
from sklearn.base import BaseEstimator, ClusterMixin, RegressorMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from rlsuite.core import checks
from rlsuite.core.arrays import Array


class LocallyWeighted(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a ridge regression around each query, to its neighbours weighted by nearness.

    Predictions stay within the neighbours' targets, so that repeated fits cannot run away.

    Parameters
    ----------
    n_neighbors : int
        The weights fall as a Gaussian, to exp(-4) at the farthest of them.
    alpha : float
        The penalty on the slopes.

    References
    ----------
    Atkeson, Moore and Schaal (1997), "Locally weighted learning".
    """

    def __init__(self, n_neighbors: int = 20, alpha: float = 0.01) -> None:
        self.n_neighbors, self.alpha = n_neighbors, alpha

    def fit(self, x: Any, y: Any) -> Self:
        """Keep the examples."""
        self.points_, self.targets_ = validate_data(self, x, y, y_numeric=True, dtype=np.float64)
        checks.number("alpha", self.alpha, 0, above=True)
        count = min(checks.integer("n_neighbors", self.n_neighbors, 1), len(self.points_))
        self.search_ = NearestNeighbors(n_neighbors=count).fit(self.points_)
        return self

    def predict(self, x: Any) -> Array:
        """Return the height of the local plane at each row."""
        check_is_fitted(self)
        x = validate_data(self, x, reset=False, dtype=np.float64)
        rows = max(1, 2**22 // (x.shape[1] * max(x.shape[1], self.search_.n_neighbors)))
        return np.concatenate([self._solve(x[part]) for part in gen_batches(len(x), rows)])

    def _solve(self, x: Array) -> Array:
        distances, nearest = self.search_.kneighbors(x)
        weights = np.exp(-4 * (distances / np.maximum(distances[:, -1:], 1e-12)) ** 2)
        targets = self.targets_[nearest]
        design = np.dstack([np.ones_like(weights), self.points_[nearest] - x[:, None]])
        weighted = design.transpose(0, 2, 1) * weights[:, None]
        penalty = np.diag([0.0] + [self.alpha] * x.shape[1])
        planes = np.linalg.solve(weighted @ design + penalty, weighted @ targets[..., None])
        return np.asarray(planes[:, 0, 0].clip(targets.min(axis=1), targets.max(axis=1)))


class GridClusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Cuts the range of each feature into `bins` equal parts; a cell is a cluster."""

    def __init__(self, bins: int = 8) -> None:
        self.bins = bins

    @property
    def n_clusters(self) -> int:
        """The number of cells, visited or not."""
        return int(int(self.bins) ** int(self.n_features_in_))

    def fit(self, x: Any, y: Any = None) -> Self:
        """Take the ranges from the rows."""
        x = validate_data(self, x)
        if checks.integer("bins", self.bins, 1) ** x.shape[1] > 2**24:
            raise ValueError(
                f"{self.bins} bins on each of {x.shape[1]} features make more than {2**24:,} "
                'cells. Use fewer bins, or "kmeans".'
            )
        self.low_, span = x.min(axis=0), np.ptp(x, axis=0)
        self.width_ = np.where(span > 0, span, 1) / self.bins
        self.labels_ = self.predict(x)
        return self

    def predict(self, x: Any) -> Array:
        """Return each row's cell. Values beyond the range fall in the outer cells."""
        bins = ((np.asarray(x) - self.low_) / self.width_).clip(0, self.bins - 1).astype(np.int64)
        return np.asarray(np.ravel_multi_index(tuple(bins.T), (int(self.bins),) * len(self.low_)))


class SelfOrganisingMap(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """A Kohonen map of `rows` by `columns` units, trained by MiniSom; a unit is a cluster."""

    def __init__(
        self, rows: int = 12, columns: int = 12, steps: int = 5000, random_state: Any = None
    ) -> None:
        self.rows, self.columns, self.steps, self.random_state = rows, columns, steps, random_state

    def fit(self, x: Any, y: Any = None) -> Self:
        """Train the map on rows drawn at random."""
        x = validate_data(self, x, dtype=np.float64)
        shape = [checks.integer(name, getattr(self, name), 1, 1000) for name in ("rows", "columns")]
        som = MiniSom(
            *shape,
            x.shape[1],
            sigma=max(shape) / 4,
            sigma_decay_function="linear_decay_to_one" if max(shape) > 4 else "asymptotic_decay",
            random_seed=(rng := check_random_state(self.random_state)).randint(2**31),
        )
        som.random_weights_init(x)
        steps = checks.integer("steps", self.steps, 1)
        som.train(x[rng.randint(len(x), size=steps)], steps)
        self.cluster_centers_ = som.get_weights().reshape(-1, x.shape[1])
        self.labels_ = self.predict(x)
        return self

    def predict(self, x: Any) -> Array:
        """Return each row's nearest unit."""
        return np.asarray(pairwise_distances_argmin(np.asarray(x, float), self.cluster_centers_))
