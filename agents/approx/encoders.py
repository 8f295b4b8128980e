"""Learned states: any clusterer makes observations discrete, and any transformer makes features."""

import warnings
from typing import Any, Self

import gymnasium as gym
import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from rlsuite.agents.approx.estimators import GridClusterer, SelfOrganisingMap
from rlsuite.agents.approx.learners import Names, build, final_step, scaled
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec
from rlsuite.core.jit import jit

ENCODERS: Names = {
    "grid": GridClusterer,
    "kmeans": lambda: scaled(KMeans(128)),
    "pca": lambda: scaled(PCA(0.99)),
    "som": lambda: scaled(SelfOrganisingMap()),
}
_BY_CENTRES = KMeans, MiniBatchKMeans, SelfOrganisingMap


@jit
def _nearest(points: Array, rows: Array) -> Array:
    """Return the nearest point to each row; scikit-learn takes 50 times as long for one row."""
    found = np.zeros(len(rows), np.int64)
    for i in range(len(rows)):
        least = np.inf
        for j in range(len(points)):
            square = 0.0
            for k in range(rows.shape[1]):
                square += (rows[i, k] - points[j, k]) ** 2
            if square < least:
                found[i], least = j, square
    return found


class Encoder:
    """Turns observations into discrete states with a clusterer, or features with a transformer.

    A clusterer that cannot predict gives a row the cluster of the nearest row that it was fitted
    to, leaving out those that it took for noise. Encoding never changes the encoder.

    Parameters
    ----------
    method : str, dict or estimator
        "grid", "kmeans", "som" or "pca"; a table of a name and options; or any scikit-learn
        clusterer, mixture, transformer or pipeline, of which a copy is fitted.
    seed : int, optional

    Attributes
    ----------
    space : Discrete or Box or None
        What it gives, once fitted. A box has the range of the features that were seen.
    """

    def __init__(self, method: Any = "kmeans", *, seed: int | None = None) -> None:
        self.method, self.model = method, build("encoder", method, ENCODERS, seed)
        last = final_step(self.model)
        self.clusters = hasattr(last, "fit_predict")
        if not self.clusters and not hasattr(last, "transform"):
            raise ValueError(
                f"An encoder must cluster, or transform new rows; {type(last).__name__} does not."
            )
        self.space: Any = None
        #: Where states are assigned by nearest neighbour: the points, and the state of each.
        self._points: Any = None
        self._labels: Any = None

    def fit(self, observations: Any) -> Self:
        """Learn from a batch of observations, such as `collect` gives."""
        rows, last = _as_rows(observations), final_step(self.model)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            if not self.clusters:
                self.model.fit(rows)
                features = _as_rows(self.model.transform(rows)).astype(np.float32)
                low, high = features.min(axis=0), features.max(axis=0)
                self.space = gym.spaces.Box(low, np.where(high > low, high, low + abs(low) + 1))
                return self
            labels = self.model.fit_predict(rows)
        count = 1 + int(labels.max())
        if count == 0:
            raise ValueError(
                f"{type(last).__name__} took every observation for noise. Scale the observations "
                "or loosen its settings."
            )
        if type(last) in _BY_CENTRES:
            self._points = np.asarray(last.cluster_centers_, float)
            self._labels = np.arange(count := len(self._points))
        elif not hasattr(last, "predict"):
            self._points, self._labels = self._prepared(rows[labels >= 0]), labels[labels >= 0]
        else:
            declared = (getattr(last, name, None) for name in ("n_clusters", "n_components"))
            count = max([count, *(n for n in declared if isinstance(n, int))])
        self.space = gym.spaces.Discrete(count)
        return self

    def transform(self, observations: Any) -> Array:
        """Return a state, or a row of features, for each of a batch of observations."""
        if self.space is None:
            raise ValueError("The encoder is not fitted. Call fit(observations) first.")
        rows = _as_rows(observations)
        if not self.clusters:
            return _as_rows(self.model.transform(rows)).astype(np.float32)
        if self._points is None:
            return np.asarray(self.model.predict(rows), np.int64).clip(0, self.space.n - 1)
        rows = self._prepared(rows)
        if rows.shape[1:] != self._points.shape[1:]:
            raise ValueError(f"The encoder was not fitted to rows of {rows.shape[1]} numbers.")
        return np.asarray(self._labels[_nearest(self._points, rows)], np.int64)

    def wrap(self, env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
        """Return `env` with encoded observations, for an agent that `Encoded` cannot hold."""
        if self.space is None:
            raise ValueError("The encoder is not fitted. Call fit(observations) first.")
        codec = Codec(env.observation_space, "observation")
        space = self.space if self.clusters else gym.spaces.Box(-np.inf, np.inf, self.space.shape)
        return gym.wrappers.TransformObservation(
            env, lambda obs: self.transform(codec.encode(obs)[0])[0], space
        )

    def _prepared(self, rows: Array) -> Array:
        """Return rows as the last step of a pipeline sees them."""
        model = self.model
        while isinstance(model, Pipeline):
            *front, model = (step for _, step in model.steps if step not in (None, "passthrough"))
            for step in front:
                plain = type(step) is StandardScaler and step.with_mean and step.with_std
                if plain and rows.shape[1] == step.n_features_in_:
                    rows = (rows - step.mean_) / step.scale_
                else:
                    rows = _as_rows(step.transform(rows))
        return rows

    def get_state(self) -> dict[str, Any]:
        """Return what has been fitted."""
        return {
            "model": self.model,
            "space": self.space,
            "points": self._points,
            "labels": self._labels,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned."""
        self.model, self.space = state["model"], state["space"]
        self._points, self._labels = state["points"], state["labels"]
        if self._points is not None:
            self._points, self._labels = _as_rows(self._points), np.asarray(self._labels)
            if self._labels.shape != (len(self._points),):
                raise ValueError("Its encoder does not have a state for each point.")


def _as_rows(values: Any) -> Array:
    array = np.asarray(values.toarray() if sparse.issparse(values) else values, float)
    if not array.size or not array.ndim or not np.isfinite(array).all():
        raise ValueError(
            f"An encoder needs, and must give, rows of finite numbers; got {array!r:.200}."
        )
    return array.reshape(len(array), -1)
