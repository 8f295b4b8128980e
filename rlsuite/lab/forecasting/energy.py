"""The expected energy of a forecast. Medians do not add up to it: they leave out the spikes."""

import datetime
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core.arrays import Array
from rlsuite.core.timeseries import TimeSeries
from rlsuite.envs.load.issues import Issues
from rlsuite.lab.forecasting.schedule import Schedule
from rlsuite.lab.report import cell_text

#: Two whole weeks. A longer memory lags behind the forecaster, whose medians fall as it learns.
_REMEMBERED_DAYS = 14
#: An error counts for at most this many usual ones, so that a faulty reading cannot swamp the rest.
_WILDEST = 50


@dataclass(frozen=True, eq=False, repr=False)
class Energy:
    """The energy to expect over a forecast, and how the same estimate did in the backtest.

    Attributes
    ----------
    expected : float
        The total for all the forecast's steps. Power is multiplied by hours.
    by_day : mapping
        The part of it on each local date.
    unit : str
    backtest : DataFrame
        For the measured steps of each forecast, by the `time` of the first: the energy that was
        `expected`, the sum of the `medians`, and the `actual` energy.
    """

    expected: float
    by_day: Mapping[datetime.date, float]
    unit: str
    backtest: Any

    def __repr__(self) -> str:
        days = [f"{self._amount(part)} on {day:%a %d %b}" for day, part in self.by_day.items()]
        split = f" ({', '.join(days)})" if len(days) > 1 else ""
        expected, medians, actual = self.backtest.sum()
        miss = (self.backtest["expected"] - self.backtest["actual"]).abs().mean()
        return (
            f"Expected energy: {self._amount(self.expected)} over the forecast{split}. Use this "
            "as the total: the forecast of each step is a median, and medians do not add up.\n"
            f"In the backtest, {self._amount(actual)} was measured. The expected energy came to "
            f"{self._beside(expected, actual)} and the medians to {self._beside(medians, actual)}. "
            f"One day's expected energy was off by {self._amount(miss)} on average."
        )

    def _amount(self, value: float) -> str:
        return f"{cell_text(float(value))} {self.unit}".rstrip()

    def _beside(self, value: float, actual: float) -> str:
        share = f" ({(value - actual) / abs(actual):+z.1%})" if actual else ""
        return self._amount(value) + share


def mean_forecasts(medians: Array, issues: Issues) -> Array:
    """Return the medians, by issue and step ahead, plus the recent mean error that far ahead.

    An error counts only once its step is over. Load that has never been negative stays so.
    """
    limit, leads = _WILDEST * issues.scale[:, None], np.arange(medians.shape[1])
    errors = pd.DataFrame(np.clip(issues.actual - medians, -limit, limit))
    recent = errors.rolling(_REMEMBERED_DAYS, min_periods=1).mean()
    negative = np.logical_or.accumulate(issues.actual < 0)
    # Row n of a shifted table sums up the first n issues.
    over = np.searchsorted(issues.origin, issues.origin[:, None] - leads)
    shift = recent.shift().fillna(0.0).to_numpy()[over, leads]
    signed = (negative[over - 1, leads] & (over > 0)).any(axis=1, keepdims=True)
    return np.asarray(
        np.maximum(medians + shift, np.where(signed, -np.inf, np.minimum(medians, 0)))
    )


def expected_energy(tested: Array, live: Array, issues: Issues, plan: Schedule) -> Energy:
    """Return the energy of the `live` medians, checked on the `tested` ones."""
    hours, unit = _to_energy(plan.series)
    coming = pd.Series(hours * mean_forecasts(live, issues)[plan.live])
    columns = {
        "expected": mean_forecasts(tested, issues),
        "medians": tested,
        "actual": issues.actual,
    }
    steps = pd.DataFrame({name: hours * values[plan.tested] for name, values in columns.items()})
    first = pd.Series(plan.times(plan.tested), name="time").groupby(plan.tested[0]).transform("min")
    return Energy(
        expected=float(coming.sum()),
        by_day=coming.groupby(plan.times(plan.live).date).sum().to_dict(),
        unit=unit,
        backtest=steps.dropna().groupby(first).sum(),
    )


def _to_energy(series: TimeSeries) -> tuple[float, str]:
    """Return what turns a step's value into energy, and the unit of that."""
    if series.kind == "energy":
        return 1.0, series.unit
    watts = re.fullmatch("(?i)[kmg]?w", series.unit)
    return 24 / series.per_day, f"{series.unit}h" if watts else f"{series.unit or 'load'} × hours"
