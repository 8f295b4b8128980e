"""The record of the episodes that an agent finished while learning."""

import numpy as np

from rlsuite.core.arrays import Array, grown

END, LENGTH, RETURN = range(3)


class History:
    """One entry for each finished training episode. They include exploration.

    Attributes
    ----------
    log : ndarray
        A row for each episode: the step at which it ended, its length, its return, and the sum of
        each of `info_keys`. Rows past the last episode are spare.
    """

    def __init__(self, count: Array, info_keys: tuple[str, ...] = ()) -> None:
        self._count, self.info_keys = count, info_keys
        self.log: Array = np.zeros((16, RETURN + 1 + len(info_keys)))

    def __len__(self) -> int:
        return int(self._count[0])

    @property
    def returns(self) -> Array:
        """The undiscounted return of each episode."""
        return self.log[: len(self), RETURN].copy()

    @property
    def lengths(self) -> Array:
        """The number of steps in each episode."""
        return self.log[: len(self), LENGTH].astype(np.int64)

    @property
    def steps(self) -> Array:
        """The agent's step count at the end of each episode."""
        return self.log[: len(self), END].astype(np.int64)

    @property
    def info(self) -> dict[str, Array]:
        """For each number that the env reports in `info`, its sum over each episode."""
        sums = self.log[: len(self), RETURN + 1 :].T.copy()
        return dict(zip(self.info_keys, sums, strict=True))

    def reserve(self) -> None:
        """Make room for at least one more episode."""
        if len(self) == len(self.log):
            self.log = grown(self.log, max(16, 2 * len(self)))

    def append(self, end: int, length: int, sums: Array | list[float]) -> None:
        """Record an episode; `sums` is its return, then the sum of each of `info_keys`."""
        self.reserve()
        self.log[len(self)] = (end, length, *sums)
        self._count[0] += 1

    def __repr__(self) -> str:
        return f"History({len(self):,} episodes)"


def span_edges(last: int, points: int) -> Array:
    """Return the whole-number ends of up to `points` even spans that cover 1 to `last`."""
    points = min(points, last)
    return -(-last * np.arange(1, points + 1) // max(points, 1))


def span_means(ends: Array, measured: Array, edges: Array) -> Array:
    """Return the mean of the episodes that end in each span, or else of the one under way.

    `measured` has an entry for each episode along its last axis.
    """
    if not len(ends):
        return np.full((*measured.shape[:-1], len(edges)), np.nan)
    stops = np.searchsorted(ends, edges, "right")
    firsts = np.minimum(np.concatenate([[0], stops[:-1]]), len(ends) - 1)
    stops = np.maximum(stops, firsts + 1)
    sums = np.cumsum(measured, axis=-1)
    return np.asarray(
        (sums[..., stops - 1] - sums[..., firsts] + measured[..., firsts]) / (stops - firsts)
    )
