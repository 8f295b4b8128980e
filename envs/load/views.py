"""Smaller observations, for agents that know nothing of forecasting."""

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.timeseries.stamps import DAY, HOUR
from rlsuite.envs.load.issues import BOUND, WARM_UP_DAYS, Issues, Timeline
from rlsuite.envs.load.layout import Layout
from rlsuite.envs.load.sources import holiday_flags

#: The latest error of the naive forecast is binned at these numbers of usual errors.
_ERROR_EDGES = np.sinh(np.linspace(-1.75, 1.75, 8))
ONE_STEP_STATES = 24 * 2 * (len(_ERROR_EDGES) + 1)


def compact(observation: Array, layout: Layout, season: str) -> tuple[Array, list[str]]:
    """Return a dozen summaries of each full observation, and their names."""
    part = layout.split(observation)
    naive, scale = part["yesterday" if season == "day" else "last_week"], part["scale"]
    weekday = np.rint(7 * part["weekday"][:, -1:])
    columns = {
        "latest_change": (part["recent"][:, -1:] - part["recent"][:, [-1 - layout.per_day]])
        / scale,
        "yesterday_less_naive": (part["day_1"] - naive) / scale,
        "last_week_less_naive": (part["week_1"] - naive) / scale,
        "change_last_week": (part["day_7"] - part["day_8"]) / scale,
        "monday": weekday == 0,
        "saturday": weekday == 5,
        "sunday": weekday == 6,
        "holiday": part["holiday"],
        "after_holiday": part["holiday_before"],
        "winter": np.cos(2 * np.pi * part["season"]),
    }
    if layout.temperature:
        columns |= {"temperature": part["then_0"], "warming": part["then_0"] - part["t_day_1_0"]}
    means = np.column_stack([column.mean(axis=1) for column in columns.values()])
    return means.clip(-BOUND, BOUND), list(columns)


def one_step_issues(line: Timeline, season: str, country: str | None) -> Issues:
    """Return an issue at every step. It observes the hour, the kind of day and the latest error."""
    lag = line.per_day * (7 if season == "week" else 1)
    now = np.arange(WARM_UP_DAYS * line.per_day + 1, line.count + 1)
    scale = line.scales(now, lag)[2]
    error = (line.load(now - 1, now) - line.load(now - 1 - lag, now)) / scale
    day, hour = line.wall[now] // DAY, line.wall[now] % DAY // HOUR
    rest = ((day + 3) % 7 >= 5) | holiday_flags(country, day)
    state = (hour * 2 + rest) * (len(_ERROR_EDGES) + 1) + np.searchsorted(_ERROR_EDGES, error)
    return Issues(
        now, state[:, None], line.load(now - lag, now)[:, None], line.values[now, None], scale
    )
