"""A regular time series, with an account of how it was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.timeseries.grid import spell
from rlsuite.core.timeseries.stamps import DAY


def runs(flags: Array) -> tuple[Array, Array]:
    """Return where each run of true flags starts, and its length."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2] - edges[::2]


def fill_from_past(values: Array, per_day: int) -> Array:
    """Fill each gap from earlier values only. Those before the first value stay NaN.

    A gap's first hour repeats the last value. The rest repeats the latest day that has one.
    """
    series = pd.Series(values)
    if not series.hasnans:
        return np.array(values, float)
    held = series.ffill(limit=per_day // 24) if per_day >= 24 else series
    daily = series.groupby(np.arange(len(series)) % per_day).ffill()
    return np.array(held.fillna(daily).ffill(), float)


@dataclass(frozen=True, eq=False, repr=False)
class TimeSeries:
    """Readings at a regular step.

    Attributes
    ----------
    values : pandas.Series
        Indexed by the start of each step in UTC. NaN where a step was not measured.
    estimates : pandas.Series
        `values`, and in the gaps any share of a reading that spans several steps. A share is known
        only once that reading ends, so no earlier forecast uses it.
    step : pandas.Timedelta
    zone : tzinfo
        Local time.
    zoned : bool
        False if no zone was known, so that the file's clock stands in for UTC.
    kind : {"power", "energy"}
        Whether a value is a mean over its step, as prices and temperatures are, or a sum.
    name, unit : str
    notes : tuple of str
        How the file was understood.
    faults : mapping
        What was wrong with a cumulative meter, by time.
    """

    values: Any
    estimates: Any
    step: Any
    zone: Any
    zoned: bool = True
    kind: str = "power"
    name: str = "load"
    unit: str = ""
    notes: tuple[str, ...] = ()
    faults: Mapping[Any, str] = field(default_factory=dict)

    @property
    def per_day(self) -> int:
        """The number of steps in 24 hours."""
        return DAY // int(self.step.total_seconds())

    @property
    def total(self) -> float:
        """The energy read, with what a meter counted across gaps. Power is multiplied by hours."""
        return float(self.estimates.sum() * (1 if self.kind == "energy" else 24 / self.per_day))

    def filled(self) -> Any:
        """Return the estimates, with the remaining gaps filled from the past."""
        filled = fill_from_past(self.estimates.to_numpy(), self.per_day)
        return pd.Series(filled, self.values.index, name=self.name)

    def gaps(self) -> Any:
        """Return the local `start` and the number of `steps` of each gap."""
        starts, steps = runs(self.values.isna().to_numpy())
        return pd.DataFrame(
            {"start": self.values.index[starts].tz_convert(self.zone), "steps": steps}
        )

    def suspects(self) -> Any:
        """Return the local `time`, `value` and `reason` of each reading that looks wrong."""
        known = self.values.dropna()
        away = (known - known.rolling(7, center=True, min_periods=1).median()).abs()
        limit = max(5 * away.quantile(0.98), 0.3 * known.abs().mean())
        found = dict.fromkeys(known.index[away > limit], "far from its neighbours")
        starts, steps = runs((known.diff().eq(0) & known.ne(0)).to_numpy())
        for start in starts[steps >= max(self.per_day, 6)]:
            found[known.index[start - 1]] = "repeats for a day or more"
        times = pd.DatetimeIndex(sorted(found := found | dict(self.faults)), tz="UTC")
        return pd.DataFrame(
            {
                "time": times.tz_convert(self.zone),
                "value": known.reindex(times).to_numpy(),
                "reason": [found[time] for time in times],
            }
        )

    def describe(self) -> str:
        """Return what was read: columns, span, step, zone, gaps and suspect readings."""
        index, gaps, suspects = self.values.index, self.gaps(), self.suspects()
        first, last = (time.tz_convert(self.zone) for time in (index[0], index[-1] + self.step))
        lines = [
            *self.notes,
            f"Span: {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, "
            f"{len(index):,} steps of {spell(DAY // self.per_day)}.",
            "Gaps: none.",
            "Suspect readings: none.",
        ]
        if len(gaps):
            longest = gaps.loc[gaps["steps"].idxmax()]
            lines[-2] = (
                f"Gaps: {len(gaps):,}, over {gaps['steps'].sum():,} of the steps. The longest has "
                f"{longest['steps']:,}, from {longest['start']:%Y-%m-%d %H:%M}."
            )
        if len(suspects):
            listed = (f"{row.time:%Y-%m-%d %H:%M} ({row.reason})" for row in suspects.itertuples())
            lines[-1] = f"Suspect readings: {checks.some(listed, 3)}."
        return "\n".join(lines)

    def __repr__(self) -> str:
        return (
            f"TimeSeries({self.name!r}, {len(self.values):,} steps of {spell(DAY // self.per_day)})"
        )
