"""Statistics over runs, for results with the columns `env`, `agent` and `score`.

Each env counts equally, and rows without a score are left out. Intervals come from a stratified
bootstrap that resamples the seeds within each env. An env with one seed gives no interval.

References
----------
Agarwal, Schwarzer, Castro, Courville and Bellemare (2021), "Deep reinforcement learning at the edge
of the statistical precipice". Unlike them, a resample draws one run fewer than an env has (Rao and
Wu, 1988), which keeps the intervals from being too narrow when there are few seeds.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rlsuite.core import checks
from rlsuite.core.arrays import Array

__all__ = ["aggregate", "performance_profiles", "probability_of_improvement"]

_CHUNK = 200_000


class _Sample:
    """One agent's scores in rising order, and ways to weigh them."""

    def __init__(self, rows: pd.DataFrame, column: str) -> None:
        by_env = [group.to_numpy(float) for _, group in rows.groupby("env")[column]]
        sizes = np.array(list(map(len, by_env)))
        scores = np.concatenate(by_env)
        order = np.argsort(scores, kind="stable")
        self.scores, self._places = scores[order], np.argsort(order)
        self.envs = np.repeat(np.arange(len(sizes)), sizes)[order]
        self.sizes = sizes
        #: The weights of the sample as it is. Each env's sum to one.
        self.weights: Array = 1 / sizes[self.envs][None]

    def resamples(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` rows of weights."""
        drawn, total = self.sizes - 1, len(self.scores)
        firsts = np.repeat(np.cumsum(self.sizes) - self.sizes, drawn)
        picks = rng.random((count, firsts.size)) * np.repeat(self.sizes, drawn)
        places = self._places[picks.astype(np.intp) + firsts] + total * np.arange(count)[:, None]
        counts = np.bincount(places.ravel(), minlength=count * total).reshape(count, total)
        return np.asarray(counts / drawn[self.envs])

    def mean(self, weights: Array) -> Array:
        return np.asarray(weights @ self.scores / len(self.sizes))

    def interquartile_mean(self, weights: Array) -> Array:
        total = len(self.sizes)
        cut = total * (len(self.scores) // 4) / len(self.scores)  # Whole runs, as `trim_mean` cuts.
        reached = np.clip(np.cumsum(weights, axis=1), cut, total - cut) - cut
        return np.asarray(reached @ -np.diff(self.scores, append=0) / (total - 2 * cut))

    def share_above(self, weights: Array, thresholds: Array) -> Array:
        below = np.pad(np.cumsum(weights, axis=1), ((0, 0), (1, 0))) / len(self.sizes)
        return np.asarray(
            (1 - below[:, np.searchsorted(self.scores, thresholds, "right")]).clip(0, 1)
        )


def _estimate(
    statistic: Callable[..., Array], samples: list[_Sample], resamples: int, level: float, seed: int
) -> tuple[Any, Any, Any]:
    """Return a statistic of the samples' weights, and the two ends of its interval."""
    point = statistic(*(sample.weights for sample in samples))[0]
    resamples, tail = (
        checks.integer("resamples", resamples, 1),
        (1 - checks.number("level", level, 0, 1)) / 2,
    )
    if min(sample.sizes.min() for sample in samples) < 2:
        return point, point * np.nan, point * np.nan
    rng, chunk = np.random.default_rng(seed), 1 + _CHUNK // len(samples[0].scores)
    values = [
        statistic(*(sample.resamples(min(chunk, resamples - done), rng) for sample in samples))
        for done in range(0, resamples, chunk)
    ]
    low, high = np.quantile(np.concatenate(values), [tail, 1 - tail], axis=0)
    return point, low, high


def _by_agent(runs: pd.DataFrame, column: str) -> Iterator[tuple[str, pd.DataFrame]]:
    for name in ("env", "agent", column):
        checks.choice("column", name, map(str, runs.columns))
    if "seed" in runs and runs.duplicated(["env", "agent", "seed"]).any():
        raise ValueError("An env, agent and seed appear twice. Give one row for each run.")
    yield from runs[np.isfinite(runs[column].astype(float))].groupby("agent", sort=False)


def aggregate(
    runs: pd.DataFrame,
    column: str = "score",
    *,
    statistic: str = "iqm",
    resamples: int = 2000,
    level: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """Return each agent's interquartile mean or mean over all envs, with its interval.

    Parameters
    ----------
    runs : DataFrame
        A row for each run, as `benchmark` returns.
    column : str
        The measure. It should be on one scale in all envs.
    statistic : {"iqm", "mean"}
    resamples, level, seed
        The bootstrap's size, the interval's coverage, and the seed of the resampling.

    Returns
    -------
    DataFrame
        The columns `agent`, the statistic, `low`, `high`, and the numbers of `envs` and `runs`.
    """
    checks.choice("statistic", statistic, ("iqm", "mean"))
    rows = []
    for agent, own in _by_agent(runs, column):
        sample = _Sample(own, column)
        function = sample.interquartile_mean if statistic == "iqm" else sample.mean
        estimate = _estimate(function, [sample], resamples, level, seed)
        rows.append((agent, *estimate, len(sample.sizes), len(own)))
    return pd.DataFrame(rows, columns=["agent", statistic, "low", "high", "envs", "runs"])


def performance_profiles(
    runs: pd.DataFrame,
    thresholds: ArrayLike,
    column: str = "score",
    *,
    resamples: int = 2000,
    level: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """Return the share of each agent's runs that score above each threshold.

    The columns are `agent`, `threshold`, `share`, and the ends of a pointwise interval, `low` and
    `high`. The other parameters are those of `aggregate`.
    """
    marks, rows = np.ravel(thresholds).astype(float), list[Any]()
    for agent, own in _by_agent(runs, column):
        sample = _Sample(own, column)

        def shares(weights: Array, sample: _Sample = sample) -> Array:
            return sample.share_above(weights, marks)

        estimate = _estimate(shares, [sample], resamples, level, seed)
        rows += [(agent, *row) for row in zip(marks, *estimate, strict=True)]
    return pd.DataFrame(rows, columns=["agent", "threshold", "share", "low", "high"])


def probability_of_improvement(
    runs: pd.DataFrame,
    column: str = "score",
    *,
    resamples: int = 2000,
    level: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """Return the chance that a run of `agent` beats one of `other`, on an env that both ran.

    A tie counts a half. There is a row for each pair of agents, with its `probability`, `low`,
    `high` and the number of shared `envs`. The parameters are those of `aggregate`.
    """
    rows = []
    for (agent, own), (other, theirs) in itertools.combinations(_by_agent(runs, column), 2):
        shared = list(set(own.env) & set(theirs.env))
        if shared:
            first, second = (_Sample(r[r.env.isin(shared)], column) for r in (own, theirs))
            estimate = _estimate(_beats(first, second), [first, second], resamples, level, seed)
            rows.append((agent, other, *estimate, len(shared)))
    return pd.DataFrame(rows, columns=["agent", "other", "probability", "low", "high", "envs"])


def _beats(first: _Sample, second: _Sample) -> Callable[[Array, Array], Array]:
    # Ranked by env and then by score, the weight before a run is its env's number, plus the
    # share of that env's rivals that it beats.
    _, ranks = np.unique(np.append(first.scores, second.scores), return_inverse=True)
    own, rivals = np.split(
        np.append(first.envs, second.envs) * ranks.size + ranks, [len(first.envs)]
    )
    order = np.argsort(rivals)
    left, right = np.searchsorted(rivals[order], own), np.searchsorted(rivals[order], own, "right")

    def chance(weights: Array, rival_weights: Array) -> Array:
        before = np.pad(np.cumsum(rival_weights[:, order], axis=1), ((0, 0), (1, 0)))
        beaten = (before[:, left] + before[:, right]) / 2 - first.envs
        return np.asarray(((weights * beaten).sum(axis=1) / len(first.sizes)).clip(0, 1))

    return chance
