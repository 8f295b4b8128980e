"""Replays a series day by day. The last forecast is live; those before it are the backtest."""

import functools
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from rlsuite.agents.load.forecasters import LastWeek, Mixture, Yesterday
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.files import StrPath
from rlsuite.core.progress import Progress
from rlsuite.core.timeseries import TimeSeries
from rlsuite.envs.load import sources
from rlsuite.lab.forecasting.energy import expected_energy
from rlsuite.lab.forecasting.general import agent_options, forecasts_of
from rlsuite.lab.forecasting.inputs import read_inputs, unit_of_temperature
from rlsuite.lab.forecasting.result import FILES, MAIN, Forecast
from rlsuite.lab.forecasting.schedule import Schedule
from rlsuite.lab.forecasting.scores import LEVELS, dropout_notes, score_table

#: The days before the backtest in which the baselines' bands settle.
_SETTLING_DAYS = 60


def forecast(
    source: Any = "portugal",
    *,
    load: str | None = None,
    temperature: Any = None,
    operator: Any = None,
    country: str | None = None,
    issue_time: Any = None,
    horizon: Any = None,
    backtest: int | None = None,
    perfect_weather: bool = False,
    out: StrPath | None = None,
    time: Any = None,
    where: Any = None,
    kind: str | None = None,
    stamps: str | None = None,
    timezone: Any = None,
    file_timezone: Any = None,
    step: Any = None,
    blanks: str | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    temperature_unit: str | None = None,
    temperature_timezone: Any = None,
    learner: Any = None,
    agents: Iterable[str] | Mapping[str, Any] = (),
    seed: int = 0,
    say: Callable[[str], Any] | None = None,
) -> Forecast:
    """Backtest the default forecaster on a load series, and forecast what comes next.

    Parameters
    ----------
    source : path, DataFrame or TimeSeries, or a list of paths
        Or the name of a shipped series: "portugal" or "household".
    load : str, optional
        The column of load.
    temperature, operator : str, path, DataFrame or TimeSeries, optional
        A column, a file, "FILE:COLUMN" or "none". `operator` is someone else's forecast, to score
        beside ours. By default each is the only column whose name says so, if there is one.
    country : str, optional
        Whose public holidays count, such as "FR" or "DE-BY".
    issue_time : str, optional
        The local time of each day's forecast. By default, the time at which the readings end.
    horizon : str, optional
        Such as "36h". By default, to the end of the next local day.
    backtest : int, optional
        The days to score. By default half of them, up to 365.
    perfect_weather : bool
        Let the backtest see each target day's temperature, even if the live forecast cannot.
    out : path, optional
        A folder for `forecast.csv`, `backtest.csv` and `report.html`.
    time, where, kind, stamps, timezone, file_timezone, step, blanks, dates, decimal, sheet
        As for `read_series`.
    temperature_unit : {"C", "F", "K"}, optional
        By default, what the column's name or the readings before the backtest suggest.
    temperature_timezone : str, optional
        The zone of a temperature file's stamps, if they state none and are not local.
    learner : str or estimator, optional
        The mixture's scikit-learn regressor, a short name such as "forest", or "none".
    agents : names, or a mapping of names to options
        Other agents to train on the days before the backtest and score beside the rest.
    seed : int
    say : callable, optional
        Called with each line about the input as soon as it is known.

    Returns
    -------
    Forecast
        Its `forecast` and `backtest` are the tables of the two CSV files, in which the column
        `forecast` is a median. `energy.expected` is the total to expect over the forecast,
        `scores` has a row for each model, and `notes` says what was read. `write(out)` saves it.
    """
    others, perfect_weather = agent_options(agents), checks.flag("perfect_weather", perfect_weather)
    _protect_inputs(out, source, temperature, operator)
    reading = {"time": time, "where": where, "stamps": stamps, "timezone": timezone}
    reading |= {"file_timezone": file_timezone, "dates": dates, "decimal": decimal, "sheet": sheet}
    series, weather, rival, read = read_inputs(
        source,
        load,
        temperature,
        operator,
        reading=reading,
        temperature_timezone=temperature_timezone,
        kind=kind,
        step=step,
        blanks=blanks,
    )
    notes: list[str] = []

    def note(*lines: str) -> None:
        notes.extend(lines)
        for line in lines if say else ():
            say(line)  # type: ignore[misc]

    note(*read)
    plan = Schedule(series, issue_time, horizon, backtest)
    tested, live = plan.times(plan.tested), plan.times(plan.live)
    if sources.is_shipped(source):
        country = country or sources.SHIPPED[source].country
    note(
        f"Holidays: {country or 'none. The option country adds them'}.",
        *_schedule_notes(plan, series),
    )
    options: dict[str, Any] = {"data": plan.series, "country": country, **plan.env_options}
    covered = weather is not None and _covers(weather, live)
    if weather is not None:
        unit = (temperature_unit or unit_of_temperature(weather, tested[0])).upper()
        options |= {"temperature": weather, "temperature_unit": unit}
        note(_weather_note(unit, covered, perfect_weather))
    make = functools.partial(
        gym.make, "rlsuite/LoadForecast-v0", **options, perfect_weather=covered or perfect_weather
    )

    env: Any = make(split="all", quantiles=LEVELS).unwrapped
    issues = env.issues
    actual, naive = issues.actual[plan.tested], issues.naive[plan.tested]
    scale = issues.scale[plan.tested[0]]
    if np.isnan(actual).all():
        raise ValueError(
            "No step of the backtest was measured. Make it longer with the option backtest."
        )
    note(*dropout_notes(actual, tested))
    bands, experts, weights = _replay(Mixture(env, learner=learner, seed=seed))
    table = {MAIN: bands} | dict(zip(weights, experts, strict=True))
    for name, baseline in ("Yesterday", Yesterday), ("Last week", LastWeek):
        start = max(plan.first - _SETTLING_DAYS, 0)
        table[name] = _replay(baseline(env, seed=seed), start)[0]
    issues = issues._replace(observation=np.empty(0))
    del env  # A second replay needs the memory of the observations.
    coming = bands
    if covered or perfect_weather:
        blind: Any = make(split="all", quantiles=LEVELS, perfect_weather=False).unwrapped
        without = _replay(Mixture(blind, learner=learner, seed=seed))[0]
        table[f"{MAIN} without the day's temperature"] = without
        coming = bands if covered else without
    for name, (cls, settings) in others.items():
        table.setdefault(name, forecasts_of(cls, settings, make, plan.first, seed))
    forecasts = {name: values[plan.tested] for name, values in table.items()}
    if rival is not None:
        forecasts["Operator"] = rival.estimates.reindex(tested.tz_convert("UTC")).to_numpy()
    result = Forecast(
        forecast=_frame(live, coming[plan.live]),
        backtest=_frame(tested, forecasts[MAIN]).assign(actual=actual),
        energy=expected_energy(bands[..., 1], coming[..., 1], issues, plan),
        scores=score_table(actual, naive, scale, forecasts),
        points=pd.DataFrame(
            {k: v[:, 1] if v.ndim > 1 else v for k, v in forecasts.items()}, tested
        ),
        weights=weights,
        series=series,
        notes=tuple(notes),
    )
    if out is not None:
        result.write(out)
    return result


def _replay(agent: Any, start: int = 0) -> tuple[Array, Array, dict[str, float]]:
    """Return quantiles by issue, step and level, each expert's forecasts, and their weights."""
    observations = agent.env.unwrapped.issues.observation
    shape = len(observations), agent.layout.horizon
    bands, experts = np.zeros((*shape, len(LEVELS))), np.zeros((len(agent.panel.weights), *shape))
    with Progress("Forecasting") as progress:
        for row, issued in enumerate(agent.replay(observations[start:]), start):
            bands[row], experts[:, row] = issued.quantiles.T, issued.experts
            progress.update((row + 1) / len(observations))
    return bands, experts, agent.panel.weights


def _frame(times: Any, bands: Array) -> Any:
    return pd.DataFrame(
        {"time": times, "forecast": bands[:, 1], "q10": bands[:, 0], "q90": bands[:, 2]}
    )


def _covers(weather: TimeSeries, times: Any) -> bool:
    """Return whether there is a temperature for nearly all these times, and for their end."""
    known = weather.estimates.notna().reindex(times.tz_convert("UTC"), method="ffill")
    known &= known.index < weather.values.index[-1] + weather.step + pd.Timedelta(hours=1)
    return bool(known.mean() >= 0.9 and known.iloc[-3:].any())


def _schedule_notes(plan: Schedule, series: TimeSeries) -> list[str]:
    tested, live = plan.times(plan.tested), plan.times(plan.live)
    lines = [
        f"Backtest: {plan.days:,} forecasts issued at {plan.issue_time}, scored from "
        f"{tested[0]:%Y-%m-%d %H:%M} to {tested[-1] + series.step:%Y-%m-%d %H:%M}.",
        f"Forecast: {live[0]:%Y-%m-%d %H:%M} to {live[-1] + series.step:%Y-%m-%d %H:%M}. "
        "Each time written is the start of its step.",
    ]
    if plan.unused:
        lines.append(
            f"Steps after the last issue time, which the forecast does not use: {plan.unused:,}."
        )
    if len(plan.series.values) < len(series.values):
        start = plan.series.values.index[0].tz_convert(series.zone)
        lines.append(f"History before {start:%Y-%m-%d} is too old to be used.")
    return lines


def _weather_note(unit: str, covered: bool, perfect: bool) -> str:
    opening = f"Weather: read as °{unit} (the option temperature_unit sets another). "
    if covered:
        return opening + (
            "It covers the forecast, so the backtest sees each day's recorded temperature, "
            "which is better than any weather forecast."
        )
    if perfect:
        return opening + "The backtest sees each day's temperature, but the live forecast cannot."
    return opening + "It does not cover the forecast, so only past temperature is used."


def _protect_inputs(out: StrPath | None, *given: Any) -> None:
    """Refuse a folder in which the results would replace one of the files to be read."""
    if out is None:
        return
    if Path(out).exists() and not Path(out).is_dir():
        raise NotADirectoryError(f"{out} is a file. Give a folder for the results.")
    written = {(Path(out) / name).resolve() for name in FILES}
    for item in (each for g in given for each in (g if isinstance(g, list | tuple) else [g])):
        if isinstance(item, str | Path):
            for path in Path(item), Path(str(item).rpartition(":")[0]):
                if path.is_file() and path.resolve() in written:
                    raise ValueError(f"The results would replace {path}. Choose another folder.")
