"""What each entry of a full observation means."""

from typing import NamedTuple

import numpy as np

from rlsuite.core.arrays import Array

#: One number each. `clock` is the issue time in centuries since 1970. `log_level` is a tenth of the
#: logarithm of the level: the mean size of the last week's load. Every other load is divided by it.
SCALARS = ("clock", "log_level", "year_level", "scale")
#: A number for each of the last 26 hours' steps: the load, 1 if it was measured, the median at
#: that time of day over the week before, and the load a week before.
RECENT = ("recent", "measured", "recent_usual", "recent_last_week")
#: The load at the same local time on the latest days, and on the same weekday in the latest weeks.
DAYS = tuple(f"day_{k}" for k in range(1, 9))
WEEKS = tuple(f"week_{k}" for k in range(1, 5))
#: A number for each step ahead. `hour`, `weekday` and `season` run from 0 to 1 over their cycles.
#: `yesterday` and `last_week` lie whole multiples of 24 and 168 hours back.
AHEAD = (
    *("yesterday", "last_week", *DAYS, *WEEKS, "year_change", "date_change"),
    *("hour", "weekday", "season", "holiday", "holiday_before", "holiday_after"),
    *("holiday_day_1", "holiday_week_1"),
)
#: Temperatures are smoothed over these hours, and given as (°C - 15) / 10.
SMOOTHING = (0, 4, 24, 96)
WEATHER_NOW = ("has_temperature", *(f"now_{hours}" for hours in SMOOTHING))
WEATHER_AHEAD = tuple(f"{when}_{h}" for when in ("then", "t_day_1", "t_week_1") for h in SMOOTHING)
CENTURY = 36_525 * 86_400


class Layout(NamedTuple):
    """The sizes that fix an observation's parts."""

    per_day: int
    horizon: int
    temperature: bool

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each part, in order."""
        return (
            dict.fromkeys(SCALARS + WEATHER_NOW * self.temperature, 1)
            | dict.fromkeys(RECENT, self.per_day + -(-self.per_day // 12))
            | dict.fromkeys(AHEAD + WEATHER_AHEAD * self.temperature, self.horizon)
        )

    def split(self, observations: Array) -> dict[str, Array]:
        """Return views of the parts of one observation, or of a row for each, by name."""
        parts, start = {}, 0
        for name, size in self.sizes.items():
            parts[name], start = observations[..., start : start + size], start + size
        return parts


def level_of(parts: dict[str, Array]) -> Array:
    """Return the load, in the series' unit, that the loads in observations are divided by."""
    return np.asarray(np.exp(10 * parts["log_level"]))
