"""The load-forecasting environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Dynamics
from rlsuite.core.env import CompiledEnv
from rlsuite.core.timeseries.grid import duration, spell
from rlsuite.core.timeseries.zones import times_at
from rlsuite.envs.load import rules, sources, views
from rlsuite.envs.load.issues import (
    BOUND,
    WARM_UP_DAYS,
    Issues,
    Timeline,
    build_issues,
    celsius_on,
    time_of_day,
)
from rlsuite.envs.load.layout import Layout

MAX_HORIZON = 700
_SPLITS = ("train", "validation", "test", "all")


class LoadForecastEnv(CompiledEnv):
    """Forecast real electric load, one day after another: ``rlsuite/LoadForecast-v0``.

    **Observations** hold what is known at the issue time: past load, the calendar and any
    temperature. ``layout.split(observation)`` names the parts.

    **Actions** lie in [-1, 1], one for each step ahead and, within it, each quantile. Zero is the
    seasonal naive forecast, and `a` adds sinh(3.5 a) times its usual error over the past year.

    **The reward** is minus the mean loss over the measured steps, divided by that usual error. So
    the naive forecast earns about -1 a day, and a perfect one 0.

    **An episode** runs through the span in order, and is then truncated. `info` has sums over the
    steps scored, in the series' unit: "loss", "absolute_error", "naive_error" and "steps_scored".

    Parameters
    ----------
    data : {"portugal", "household"}, path, DataFrame or TimeSeries
        Use `read_series` for a file that needs options.
    temperature : path, DataFrame or TimeSeries, optional
    temperature_unit : {"C", "F", "K"}
    perfect_weather : bool
        Whether the temperature of the steps ahead is known at the issue time.
    country : str, optional
        Whose public holidays count, such as "FR" or "DE-BY".
    horizon, issue_time : str
        How far ahead each forecast runs, and the local time at which it is issued.
    naive : {"day", "week"}
        The season of the naive forecast.
    quantiles : sequence of float, optional
        Forecast these quantiles, under the pinball loss. By default a point, under absolute error.
    surplus_price, shortfall_price : float
        The cost of buying a unit too much and too little, for a point forecast.
    split : {"train", "validation", "test", "all"}
    validation_days, test_days : int, optional
        The last two spans. By default an eighth and a third of the days, up to 90 and 365.
    episode_days : int, optional
        Play this many days from a random start, in place of the whole span.
    observation : {"full", "compact"}
        "compact" is a dozen summaries, which suit general agents.
    adjustments : int, optional
        Make actions discrete: this odd number of shifts, each applied to the whole horizon.
    one_step : bool
        Forecast only the next step, at every step, with discrete observations and adjustments.

    Attributes
    ----------
    series : TimeSeries
    issues : Issues
        The span's issue times. With ``split="all"`` they include one at the end of the data.
    levels : tuple of float
        The quantiles that the reward asks for.
    """

    def __init__(
        self,
        data: Any = "portugal",
        *,
        temperature: Any = None,
        temperature_unit: str = "C",
        perfect_weather: bool = False,
        country: str | None = None,
        horizon: Any = "24h",
        issue_time: Any = "00:00",
        naive: str = "day",
        quantiles: Sequence[float] | None = None,
        surplus_price: float = 1.0,
        shortfall_price: float = 1.0,
        split: str = "train",
        validation_days: int | None = None,
        test_days: int | None = None,
        episode_days: int | None = None,
        observation: str = "full",
        adjustments: int | None = None,
        one_step: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.naive = checks.choice("naive", naive, ("day", "week"))
        self.split = checks.choice("split", split, _SPLITS)
        checks.choice("observation", observation, ("full", "compact"))
        checks.choice("temperature_unit", temperature_unit, "CFK")
        if checks.flag("perfect_weather", perfect_weather) and temperature is None:
            raise ValueError("perfect_weather needs a temperature. Give one, or leave it out.")
        self.series = sources.as_series(data)
        if sources.is_shipped(data):
            country = country or sources.SHIPPED[data].country
        self.levels, shortfall, surplus = _prices(quantiles, surplus_price, shortfall_price)
        steps = 1 if checks.flag("one_step", one_step) else _steps(horizon, self.series.per_day)
        self.line = line = Timeline(self.series, steps)
        if line.count < (WARM_UP_DAYS + 2) * line.per_day:
            raise ValueError(
                f"Forecasting needs at least {WARM_UP_DAYS + 2} days of load; "
                f"{self.series.name!r} has {line.count / line.per_day:.1f}."
            )
        self.layout: Layout | None = None
        if one_step:
            issues = views.one_step_issues(line, naive, country)
            seen: spaces.Space[Any] = spaces.Discrete(views.ONE_STEP_STATES)
        else:
            layout, celsius = Layout(line.per_day, steps, temperature is not None), None
            if temperature is not None:
                weather = sources.as_series(temperature, role="temperature")
                celsius = celsius_on(line, weather, temperature_unit)
            origins = line.daily_origins(time_of_day(issue_time))
            issues = build_issues(
                line,
                origins,
                layout,
                season=naive,
                country=country,
                celsius=celsius,
                weather_known=perfect_weather,
            )
            if observation == "compact":
                summaries, self.feature_names = views.compact(issues.observation, layout, naive)
                issues = issues._replace(observation=summaries)
            else:
                self.layout = layout
            seen = spaces.Box(-BOUND, BOUND, issues.observation.shape[1:], np.float64)

        per_day = line.per_day if one_step else 1
        self.issues, shown = self._span(issues, per_day, validation_days, test_days)
        count = length = len(self.issues.origin)
        if episode_days is not None:
            length = min(checks.integer("episode_days", episode_days, 1) * per_day, count)
        #: How many episodes a study scores: one, if all are the same.
        self.evaluation_episodes = 1 if length == count else 20
        shifts = _shifts(9 if one_step and adjustments is None else adjustments, quantiles)
        middle = int(np.abs(np.array(self.levels) - 0.5).argmin())
        tables = rules.LoadTables(
            shown, *self.issues[2:], shortfall, surplus, middle, shifts, length
        )
        size = steps * len(self.levels)
        bounds = [0, 0, 0, *[-20] * size], [count, count, 1, *[20] * size]
        state = np.zeros(rules.SHIFTS + size)
        super().__init__(
            Dynamics(
                rules.reset, rules.step, tables, state, bounds, rules.INFO_KEYS, horizon=length
            ),
            seen,
            spaces.Discrete(len(shifts)) if len(shifts) else spaces.Box(-1, 1, (size,), np.float32),
            render_mode=render_mode,
        )

    def _span(
        self, issues: Issues, per_day: int, validation_days: int | None, test_days: int | None
    ) -> tuple[Issues, Array]:
        """Return the split's issues, and their observations with the one that follows."""
        count = int((issues.origin < self.line.count).sum())
        days = count // per_day
        test = min(365, days // 3) if test_days is None else checks.integer("test_days", test_days)
        validation = min(90, days // 8)
        if validation_days is not None:
            validation = checks.integer("validation_days", validation_days)
        edges = [0, count - (test + validation) * per_day, count - test * per_day, count]
        start, stop = (0, len(issues.origin))
        if self.split != "all":
            start, stop = edges[_SPLITS.index(self.split) :][:2]
        if not 0 <= start < stop:
            raise ValueError(
                f"The {self.split} span is empty: after a week of history the series has {days:,} "
                f"days, of which validation_days takes {validation:,} and test_days {test:,}."
            )
        span = Issues(*(part[start:stop] for part in issues))
        if stop < count:  # No reward may tell of the next span's load.
            later = span.origin[:, None] + np.arange(span.actual.shape[1]) >= issues.origin[stop]
            span = span._replace(actual=np.where(later, np.nan, span.actual))
        shown = issues.observation[np.minimum(np.arange(start, stop + 1), len(issues.origin) - 1)]
        return span._replace(observation=shown[:-1]), shown

    def latest(self) -> tuple[int, Array | None]:
        """Return the row of the latest forecast and its load by step and quantile, if any."""
        row = int(self.state[rules.ROW] - self.state[rules.PLAYED])
        if not self.state[rules.PLAYED]:
            return row, None
        shifts = self.state[rules.SHIFTS :].reshape(-1, len(self.levels))
        return row, self.issues.naive[row, :, None] + self.issues.scale[row] * shifts

    def local_times(self, steps: Array) -> Any:
        """Return the local times at which steps of `line` start."""
        return times_at(self.line.seconds[steps], self.series.zone)

    def picture(self, agent: Any = None) -> Array:
        """Return the recent load, the latest forecast with its band, and what came of it."""
        from rlsuite.envs.load.painter import paint

        return paint(self)

    def text(self) -> str:
        """Return the latest issue time, and how its forecast turned out."""
        row, forecast = self.latest()
        heading = f"{self.local_times(self.issues.origin[[row]])[0]:%a %d %b %Y %H:%M}"
        if forecast is None:
            return f"{heading}: no forecast yet\n"
        point = forecast[:, self.dynamics.params.middle]
        actual = self.issues.actual[row]
        if not (scored := ~np.isnan(actual)).any():
            return f"{heading}: not measured\n"
        ours, naive = (np.abs(f - actual)[scored].mean() for f in (point, self.issues.naive[row]))
        return (
            f"{heading}: mean error {ours:.4g}, naive {naive:.4g} {self.series.unit}".strip() + "\n"
        )


def _steps(horizon: Any, per_day: int) -> int:
    step = 86_400 // per_day
    steps, rest = divmod(duration("horizon", horizon), step)
    if rest or steps > MAX_HORIZON or steps > 15 * per_day:
        raise ValueError(
            f"horizon must be a whole number of the series' steps of {spell(step)}, within "
            f"{MAX_HORIZON} steps and 15 days; got {horizon!r}. A longer step allows more."
        )
    return steps


def _prices(
    quantiles: Any, surplus: float, shortfall: float
) -> tuple[tuple[float, ...], Array, Array]:
    """Return the quantiles that a loss asks for, and its prices. All three losses are pinballs."""
    surplus = checks.number("surplus_price", surplus, 0, above=True)
    shortfall = checks.number("shortfall_price", shortfall, 0, above=True)
    if quantiles is None:
        return (shortfall / (shortfall + surplus),), np.array([shortfall]), np.array([surplus])
    levels = np.array(
        [checks.number("A quantile", q, 0.001, 0.999) for q in np.atleast_1d(quantiles)]
    )
    if not 0 < len(levels) < 100 or (np.diff(levels) <= 0).any():
        raise ValueError(f"quantiles must be 1 to 99 rising numbers; got {quantiles!r}.")
    if (surplus, shortfall) != (1, 1):
        raise ValueError("Prices apply to a point forecast. Give either prices or quantiles.")
    return tuple(levels.tolist()), levels, 1 - levels


def _shifts(adjustments: int | None, quantiles: Any) -> Array:
    if adjustments is None:
        return np.zeros(0)
    if checks.integer("adjustments", adjustments, 3, 101) % 2 == 0 or quantiles is not None:
        raise ValueError(
            "adjustments must be odd, so that one of them is zero, and cannot go with quantiles; "
            f"got {adjustments!r}."
        )
    return np.sinh(np.linspace(-2, 2, int(adjustments)))
