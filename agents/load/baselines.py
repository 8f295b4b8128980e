"""The forecasts that any other should beat."""

import numpy as np

from rlsuite.agents.load.features import Day
from rlsuite.agents.load.parts import Expert
from rlsuite.core.arrays import Array
from rlsuite.envs.load.layout import Layout

_MONTH_ENDS = np.cumsum([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])
#: Where each block of the regression's coefficients starts.
_TREND, _MONTH, _WEEK, _CUBIC_MONTH, _CUBIC_HOUR, _SIZE = np.cumsum([1, 1, 12, 168, 36, 72])


class Repeat(Expert):
    """Repeats a part of the observation: "yesterday" or "last_week"."""

    def __init__(self, name: str) -> None:
        self._name = name

    def forecast(self, day: Day) -> Array:
        """Return the load one season back."""
        return day.part[self._name]


class VanillaRegression(Expert):
    """Least squares on the calendar and temperature, with the terms that `Vanilla` lists."""

    def __init__(self, layout: Layout) -> None:
        self.gram, self.moments = np.zeros((_SIZE, _SIZE)), np.zeros(_SIZE)
        self.weights, self.first_clock = np.zeros(_SIZE), np.zeros(1)
        self.lessons = self.next_fit = 0
        self._layout = layout

    def _terms(self, day: Day) -> tuple[Array, Array]:
        """Return which coefficients apply to each step, and their factors."""
        part = day.part
        month = np.searchsorted(_MONTH_ENDS, np.rint(365 * part["season"]), side="right")
        hour = (24 * part["hour"] + 1e-6).astype(int) % 24
        weekday = np.rint(7 * part["weekday"]).astype(int) % 7
        which, factors = np.zeros((len(hour), 10), int), np.ones((len(hour), 10))
        which[:, 1], which[:, 2], which[:, 3] = _TREND, _MONTH + month, _WEEK + 24 * weekday + hour
        which[:, 4:7] = _CUBIC_MONTH + 3 * month[:, None] + np.arange(3)
        which[:, 7:] = _CUBIC_HOUR + 3 * hour[:, None] + np.arange(3)
        factors[:, 1] = 100 * (part["clock"] - self.first_clock)
        factors[:, 4:] = part["then_0"][:, None] ** [1, 2, 3, 1, 2, 3] if "then_0" in part else 0
        return which, factors

    def forecast(self, day: Day) -> Array:
        """Return the regression's forecast, or last week's load until it has seen a week."""
        if self.gram[0, 0] < 7 * min(self._layout.horizon, self._layout.per_day):
            return day.part["last_week"]
        which, factors = self._terms(day)
        return np.asarray((self.weights[which] * factors).sum(axis=1) / day.level)

    def learn(self, day: Day, leads: Array, load: Array) -> None:
        """Add the measured steps, and solve again every four weeks, or more often at first."""
        if not self.lessons:
            self.first_clock[:] = day.part["clock"]
        which, factors = (terms[leads] for terms in self._terms(day))
        cells = which[:, :, None] * _SIZE + which[:, None, :]
        np.add.at(
            self.gram.reshape(-1),
            cells.ravel(),
            (factors[:, :, None] * factors[:, None, :]).ravel(),
        )
        np.add.at(self.moments, which.ravel(), (factors * (day.level * load[leads, None])).ravel())
        self.lessons += 1
        if self.lessons >= self.next_fit:
            # The blocks overlap, and some months are unseen. A slight ridge picks one solution.
            sizes = np.diff([0, _TREND, _MONTH, _WEEK, _CUBIC_MONTH, _CUBIC_HOUR, _SIZE])
            ridge = np.diag(np.repeat([1e-9, 0.5, 1.0, 0.02, 2.0, 0.02], sizes))
            self.weights[:] = np.linalg.solve(self.gram + ridge, self.moments)
            self.next_fit = self.lessons + min(1 + self.lessons // 8, 28)
