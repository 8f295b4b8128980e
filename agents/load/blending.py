"""Weighs the experts by their record, and puts calibrated quantiles around the result."""

import numpy as np
from scipy import optimize, special

from rlsuite.agents.load.features import Day
from rlsuite.agents.load.parts import Part
from rlsuite.core.arrays import Array
from rlsuite.envs.load.layout import Layout

_MEMORY = 0.99
_BLOCKS = 3


class Blend(Part):
    """The weights, none negative and summing to one, that would lately have erred least.

    Near, middle and far steps have their own. Large errors are weighted down, so the loss is close
    to absolute error.
    """

    def __init__(self, layout: Layout, experts: int) -> None:
        blocks = min(_BLOCKS, layout.horizon)
        self.weights = np.full((blocks, experts), 1 / experts)
        self.products = np.zeros((blocks, experts, experts))
        self.counts, self.lessons = np.zeros(blocks), 0
        self._block = np.arange(layout.horizon) * blocks // layout.horizon

    def mix(self, changes: Array) -> Array:
        """Return the blend of a row of forecasts from each expert."""
        return np.asarray(np.einsum("ij,ji->i", self.weights[self._block], changes))

    def learn(self, leads: Array, errors: Array, own_errors: Array) -> None:
        """Take in each expert's errors and the blend's, for all steps, of which `leads` count."""
        self.lessons += 1
        for block in np.unique(self._block[leads]):
            chosen = leads[self._block[leads] == block]
            rows = errors[:, chosen].clip(-8, 8) / np.sqrt(np.abs(own_errors[chosen]) + 0.2)
            self.products[block] = _MEMORY * self.products[block] + rows @ rows.T
            self.counts[block] = _MEMORY * self.counts[block] + 1
            if self.counts[block] > 20 and self.lessons % 4:
                continue  # A long record changes slowly.
            # Leaning on each expert's own error keeps a short record from being trusted too much.
            products = self.products[block] / (np.trace(self.products[block]) + 1e-12)
            leaning = np.diag(np.diag(products) * (0.02 + 2 / self.counts[block]) + 1e-9)
            upper = np.linalg.cholesky(products + leaning).T
            ones = np.linalg.solve(upper.T, np.ones(len(upper)))
            weights = optimize.nnls(upper, ones)[0]
            self.weights[block] = weights / weights.sum()


class Calibration(Part):
    """Quantiles as multiples of the error to expect, each tracked to be right in the long run.

    The error to expect follows each step ahead slowly, all steps together quickly, and holidays.
    A multiple rises when the load tops its quantile too often, and falls otherwise.

    References
    ----------
    Angelopoulos, Candès and Tibshirani (2023), "Conformal PID control for time series prediction".
    """

    def __init__(self, layout: Layout, levels: tuple[float, ...]) -> None:
        self._levels = np.array(levels)
        self.multiples = 0.76 * special.logit(self._levels)
        self.sizes, self.counts = np.full(layout.horizon, 0.8), np.zeros(layout.horizon)
        #: Recent errors and holidays' errors, as multiples of `sizes`.
        self.factors = np.array([1.0, 1.5])
        self._per_day = layout.horizon

    def _special(self, day: Day) -> Array:
        holidays = day.part["holiday"] + day.part["holiday_day_1"]
        return np.asarray((holidays > 0) | (day.part["season"] > 0.975))

    def offsets(self, day: Day) -> Array:
        """Return how far each quantile lies from the point forecast, by quantile and step."""
        return np.outer(self.multiples, self._expected(day))

    def _expected(self, day: Day) -> Array:
        holiday = np.where(self._special(day), self.factors[1], 1.0)
        return np.asarray(self.sizes * np.sqrt(self.factors[0]) * holiday)

    def learn(self, day: Day, leads: Array, errors: Array, offsets: Array) -> None:
        """Take in the errors of the point forecast, and the offsets that were issued with it."""
        errors, share = errors[leads], len(leads) / self._per_day
        # A quantile that is hit exactly, as on a flat series, is neither too high nor too low.
        missed = errors - offsets[:, leads]
        levels = self._levels[:, None]
        pull = np.where(np.abs(missed) < 1e-9, 0.0, levels - (missed < 0)).mean(axis=1)
        self.counts[leads] += 1
        rate = share * (0.1 + 10 / (self.counts[leads].mean() + 10))
        moved, side = self.multiples + rate * pull, np.sign(self._levels - 0.5)
        self.multiples[:] = np.sort(side * np.maximum(side * moved, 0))

        ratios, on_holiday = (
            np.minimum(np.abs(errors) / self.sizes[leads], 6),
            self._special(day)[leads],
        )
        if on_holiday.any():
            self.factors[1] += (
                0.08 * share * (max(ratios[on_holiday].mean(), 0.5) - self.factors[1])
            )
        if (plain := leads[~on_holiday]).size:
            ratios = ratios[~on_holiday]
            self.factors[0] += 0.2 * share * (ratios.mean() - self.factors[0])
            # The first days' errors are a beginner's, and are soon forgotten.
            speed = np.maximum(3 / (self.counts[plain] + 10), 0.02)
            self.sizes[plain] = np.maximum(self.sizes[plain] * (1 + speed * (ratios - 1)), 1e-4)
