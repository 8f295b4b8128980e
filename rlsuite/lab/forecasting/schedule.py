"""Which forecasts are issued, and which of their steps are kept."""

import dataclasses
import datetime
from typing import Any

import numpy as np

from rlsuite.core import checks
from rlsuite.core.timeseries import TimeSeries
from rlsuite.core.timeseries.grid import duration, spell
from rlsuite.core.timeseries.stamps import DAY, HOUR
from rlsuite.core.timeseries.zones import times_at
from rlsuite.envs.load.issues import WARM_UP_DAYS, Timeline, time_of_day

#: Older history than this many days, or than this many forecast steps, costs time and adds little.
_HISTORY_DAYS, _HISTORY_STEPS = 5 * 364, 150_000


class Schedule:
    """One forecast a day at the same local time. The last is live; those before are tested.

    Attributes
    ----------
    series : TimeSeries
        The load, without history that is too old to be used.
    env_options : dict
        What makes ``LoadForecast-v0`` issue these forecasts.
    first : int
        The backtest's first issue.
    tested, live : tuple of ndarray
        The issue and the step ahead of each step that is kept. In the backtest, each step comes
        once: from the last 24 hours of a horizon, by the local clock.
    """

    def __init__(
        self, series: TimeSeries, issue_time: Any, horizon: Any, backtest: int | None
    ) -> None:
        line = Timeline(series, 0)
        time = line.wall[line.count] % DAY if issue_time is None else time_of_day(issue_time)
        time = line.on_grid(int(time)) % DAY
        ahead = DAY + -time % DAY if horizon is None else duration("horizon", horizon)
        if horizon is not None and (ahead % line.step or ahead > 14 * DAY):
            raise ValueError(
                f"horizon must be a whole number of steps of {spell(line.step)}, and at most 14 "
                f"days; got {horizon!r}."
            )
        # A day on which the clocks go back is an hour longer.
        spare = 0 if isinstance(series.zone, datetime.timezone) else HOUR
        steps = -(-(ahead + spare) // line.step)
        wanted = None if backtest is None else checks.integer("backtest", backtest, 1)
        needed = max(min(_HISTORY_DAYS, _HISTORY_STEPS // steps), (wanted or 365) + 120)
        old = max(line.count // line.per_day - needed, 0) // 91 * 91 * line.per_day
        self.series = dataclasses.replace(
            series, values=series.values.iloc[old:], estimates=series.estimates.iloc[old:]
        )
        self.issue_time = f"{time // HOUR:02}:{time % HOUR // 60:02}"
        self.env_options = {"issue_time": self.issue_time, "horizon": f"{steps * line.step}s"}

        self._line = line = Timeline(self.series, steps)
        self._origins = origins = line.daily_origins(time)
        targets = origins[:, None] + np.arange(steps)
        ends = (line.wall[origins, None] - time) // DAY * DAY + time + ahead
        within = line.wall[targets] < ends
        past = np.flatnonzero(~(within & (targets >= line.count)).any(axis=1))
        if len(past) < 2:
            raise ValueError(
                f"Forecasting needs at least {WARM_UP_DAYS + 2 + -(-ahead // DAY)} days of load; "
                f"{series.name!r} has {line.count / line.per_day:.1f}."
            )
        self.days = min(365, (len(past) + 1) // 2) if wanted is None else wanted
        if self.days > len(past):
            raise ValueError(
                f"backtest can be at most {len(past):,} days here, as the first week is history "
                f"only; got {backtest!r}."
            )
        self.first = int(past[-self.days])
        kept = within & (line.wall[targets] >= ends - DAY)
        kept[: self.first] = kept[past[-1] + 1 :] = False
        self.tested = np.nonzero(kept)
        leads = np.flatnonzero(within[-1]) if horizon is None else np.arange(ahead // line.step)
        self.live = np.full(len(leads), len(origins) - 1), leads

    def times(self, chosen: Any) -> Any:
        """Return the local times at which the steps of `tested` or `live` start."""
        issues, leads = chosen
        return times_at(self._line.seconds[self._origins[issues] + leads], self.series.zone)

    @property
    def unused(self) -> int:
        """The steps of load after the live forecast's issue time."""
        return int(self._line.count - self._origins[-1])
