"""Logs of a house, from the simulator or from its sensors."""

from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from rlsuite.agents.home.base import home_of
from rlsuite.agents.home.optimum import Optimum
from rlsuite.core import checks
from rlsuite.core.progress import Progress
from rlsuite.core.tables import numbers, place, plain, read_table, texts
from rlsuite.core.timeseries import columns
from rlsuite.core.timeseries.stamps import read_stamps
from rlsuite.core.timeseries.zones import zone_named
from rlsuite.envs.home import features
from rlsuite.envs.home.occupants import gains_kw
from rlsuite.envs.home.state import INFO_KEYS
from rlsuite.lab.playing import play

_STATES = dict.fromkeys(["on", "true", "yes", "home", "occupied", "present"], 1.0)
_STATES |= dict.fromkeys(["off", "false", "no", "not_home", "away", "vacant", "absent"], 0.0)
_MOST_HOURS, _MOST_SENSORS = 20 * 8784, 100


def home_log(controller: Any, env: gym.Env[Any, Any], seed: int = 0) -> pd.DataFrame:
    """Play the episode that ``env.reset(seed=seed)`` starts, and return a row for each step.

    A row holds the readings at the start of the step, what `info` reported of it, its `reward`,
    and the heat pump's `heat_kw` and the occupants' `gains_kw`. The index is local time.

    Parameters
    ----------
    controller : agent, function or Optimum
        Anything that `evaluate` takes, or what `home_optimum` returned for the same seed.
    env : gymnasium.Env
        ``rlsuite/SmartHome-v0``.
    seed : int
    """
    core = home_of(env)
    home, length = core.world.home, core.world.length
    if isinstance(controller, Optimum):
        actions = iter(controller.actions)

        def controller(obs: Any) -> Any:
            return next(actions)

    seen, reported, totals = [], [], []
    readings = env.unwrapped.obs  # type: ignore[attr-defined]
    with Progress("Playing") as progress:
        for step in play(controller, env, checks.integer("seed", seed), length):
            if step.number:
                reported.append([step.info[key] for key in INFO_KEYS])
            seen.append(readings[: features.OUTDOORS].astype(float))
            totals.append(step.total)
            progress.update(step.number / length)
    first = core.first_days[seed % len(core.first_days)]
    times = pd.date_range(first, periods=len(reported), freq=f"{core.step_minutes}min", name="time")
    names = *features.NAMES[: features.OUTDOORS], *INFO_KEYS
    log = pd.DataFrame(np.hstack([seen[:-1], reported]), times, names)
    return log.assign(
        reward=np.diff(totals),
        heat_kw=log["heat_kwh"] / home.hours,
        gains_kw=gains_kw(home.people, log["present"], log["load_kw"]),
    )


def read_home_log(
    source: Any, *, time: str | None = None, timezone: str | None = None, dates: str | None = None
) -> pd.DataFrame:
    """Read a sensor log into columns of numbers, indexed by the local clock.

    A log of readings has a time and a column for each sensor; "on" and "off" count as 1 and 0.
    A log of events has a start, an end and the sensor's name. It becomes the minutes for which each
    sensor was active in each hour, and `present` is whether any was.

    Parameters
    ----------
    source : path or DataFrame
    time : str, optional
        The column of stamps, if it is not obvious.
    timezone : str, optional
        Local time, for stamps that state another offset.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order in dates such as 01/02/24.
    """
    if isinstance(source, pd.DataFrame) and isinstance(source.index, pd.DatetimeIndex):
        return source.select_dtypes(["number", "bool"]).astype(float).sort_index(kind="stable")
    table = read_table(source)
    table = table[~texts(table.iloc[:, 0]).str.fullmatch("-{3,}").to_numpy(bool)]

    def clock(names: list[str]) -> pd.DatetimeIndex:
        stamps = read_stamps(table, names, dates)
        if timezone is None or stamps.offsets is None:
            return pd.to_datetime(stamps.wall, unit="s")
        utc = pd.to_datetime(stamps.wall - stamps.offsets, unit="s", utc=True)
        return utc.tz_convert(zone_named(timezone)).tz_localize(None)

    times = columns.time_columns(table, time)
    numeric = columns.numeric_columns(table, times)
    ends = [name for name in table if name not in times and columns.marks_ends(name)]
    if ends and not numeric:
        # Such logs are lined up with extra tabs, so each row's cells are moved to the left.
        cells = table.apply(texts).to_numpy(object)
        cells = np.take_along_axis(cells, (cells == "").argsort(axis=1, kind="stable"), axis=1)
        attrs, table = table.attrs, pd.DataFrame(cells, table.index, table.columns)
        table.attrs = attrs
        return _events(table, clock(times), clock(ends[:1]), [*times, *ends])
    readings = {plain(name).replace(" ", "_"): numbers(table, name) for name in numeric}
    for name in (name for name in table if name not in (*numeric, *times)):
        states = texts(table[name]).str.lower().map(_STATES).astype(float)
        if states.notna().mean() > 0.5:
            readings[plain(name).replace(" ", "_")] = states.to_numpy()
    if not readings:
        raise ValueError(f"{table.attrs['source']} has no column of readings.")
    log = pd.DataFrame(readings, clock(times).rename("time")).sort_index(kind="stable")
    _check_span(log.index[0], log.index[-1])
    return log


def hourly(log: pd.DataFrame) -> pd.DataFrame:
    """Return a log's means for each hour of the local clock."""
    if log.empty:
        raise ValueError("The log holds no readings.")
    _check_span(log.index[0], log.index[-1])
    return log.tz_localize(None).replace([np.inf, -np.inf], np.nan).resample("h").mean()


def _check_span(first: pd.Timestamp, last: pd.Timestamp) -> None:
    if (last - first) / pd.Timedelta(hours=1) > _MOST_HOURS:
        raise ValueError(f"The log runs from {first} to {last}, but the limit is 20 years.")


def _events(table: Any, starts: Any, ends: Any, times: list[str]) -> pd.DataFrame:
    labels = table.drop(columns=times)
    names = labels.iloc[:, 0].to_numpy() if labels.shape[1] else np.full(len(table), "sensor")
    if len(set(names)) > _MOST_SENSORS:
        raise ValueError(f"{table.attrs['source']} names more than {_MOST_SENSORS} sensors.")
    if (backwards := ends < starts).mean() > 0.1:
        raise ValueError(
            f"{place(table, int(backwards.argmax()))}: the event ends before it starts."
        )
    _check_span(starts.min(), ends.max())
    hours = pd.date_range(starts.min().floor("h"), max(starts.max(), ends.max()), freq="h")
    minute = pd.Timedelta(minutes=1)
    on = ((starts - hours[0]) / minute).to_numpy()
    off = np.maximum(((ends - hours[0]) / minute).to_numpy(), on + 1 / 60)
    edges, active = 60.0 * np.arange(len(hours) + 1), {}
    for name in sorted(set(names)):
        moments = np.concatenate([on[names == name], off[names == name]])
        order = moments.argsort(kind="stable")
        is_on = np.repeat([1, -1], len(order) // 2)[order].cumsum() > 0
        so_far = np.concatenate([[0], (np.diff(moments[order]) * is_on[:-1]).cumsum()])
        active[plain(name)] = np.diff(np.interp(edges, moments[order], so_far))
    log = pd.DataFrame(active, hours.rename("time"))
    return log.assign(present=(log.sum(axis=1) > 0).astype(float))
