"""The Gymnasium class of the smart home."""

import copy
import datetime as dt
import functools
import itertools
import os
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Dynamics
from rlsuite.core.env import CompiledEnv
from rlsuite.core.files import StrPath
from rlsuite.envs.home import features, rules
from rlsuite.envs.home import state as s
from rlsuite.envs.home.calendar import AHEAD, LONGEST_TRAINING_DAYS, Calendar, as_date
from rlsuite.envs.home.controls import MODES
from rlsuite.envs.home.house import House, HouseSource, read_house
from rlsuite.envs.home.observation import observation_space
from rlsuite.envs.home.series import SeriesSource, read_inputs
from rlsuite.envs.home.tables import PRICE, World, lay_out
from rlsuite.envs.home.weather import Weather, read_weather

STEP_MINUTES = (5, 6, 10, 12, 15, 20, 30, 60)
POWERS = spaces.Box(-1, 1, (len(s.ACTIONS),), np.float32)
_HUGE = 1e12


class SmartHomeEnv(CompiledEnv):
    """A house with its devices, occupants, weather and tariff: ``rlsuite/SmartHome-v0``.

    Observations hold meter readings, the clock, the routine and hourly forecasts for a day, in the
    units that `feature_names` gives. The readings are those of the step about to be played.

    Continuous actions are five shares of full power, from -1 to 1: the heat pump (negative cools),
    the tank, the battery (negative discharges), the car, and the appliance (positive starts it).
    Zero is idle, and the entries of absent devices are ignored. A discrete action picks a mode for
    each device, as listed in `action_names`.

    The reward is minus the `cost` and the priced `discomfort_kh`, `cold_water_kwh` and
    `car_short_kwh`, which are in `info` with the energy of each device. An episode starts at
    midnight and terminates after `days`, when emptied stores are charged for (see `settlement`).
    ``reset(seed=k)`` plays the split's k-th episode, counting round and round.

    Parameters
    ----------
    house : str, path, dict or House
        A preset ("flat", "family", "all_electric"), a TOML file, or its tables.
    weather : str or path
        An EPW or TMY3 file, "greensboro" or "sand_point".
    prices, load, pv : path, Series or dict, optional
        Prices in place of the tariff's schedule, and measured household load and PV output in
        place of the simulated ones. A dict holds the "file" and options of the time-series reader.
    timezone : str, optional
        The house's zone, which also holds for stamps that name none.
    step_minutes : int
        From 5 to 60, and a divisor of 60.
    days : int
        From 1 to 366.
    split : {"train", "validation", "test", "all"}, optional
        By default "train"; or "all" if `start` is given or `days` is over 28.
    start : str or date, optional
        The one day on which episodes start.
    actions : {"continuous", "discrete"}

    Attributes
    ----------
    house : House
    calendar : Calendar
    world : World
    first_days : DatetimeIndex
        When each of the split's episodes starts.
    notes : list of str
        What was read from the files.
    """

    metadata = {**CompiledEnv.metadata, "render_fps": 12}  # noqa: RUF012
    feature_names = features.NAMES
    evaluation_episodes = 16

    def __init__(
        self,
        house: HouseSource = "all_electric",
        *,
        weather: Weather | StrPath = "greensboro",
        prices: SeriesSource | None = None,
        load: SeriesSource | None = None,
        pv: SeriesSource | None = None,
        timezone: str | None = None,
        step_minutes: int = 15,
        days: int = 7,
        split: str | None = None,
        start: str | dt.date | None = None,
        actions: str = "continuous",
        render_mode: str | None = None,
    ) -> None:
        self.house, self.days = read_house(house), checks.integer("days", days, 1, 366)
        self.step_minutes = checks.integer("step_minutes", step_minutes, 5, 60)
        if self.step_minutes not in STEP_MINUTES:
            raise ValueError(f"step_minutes must be one of {STEP_MINUTES}; got {step_minutes}.")
        discrete = checks.choice("actions", actions, ("continuous", "discrete")) == "discrete"
        first_day = None if start is None else as_date(start)
        self.split = split or ("all" if start or self.days > LONGEST_TRAINING_DAYS else "train")
        year = read_weather(weather)
        sources = {"price": prices, "load": load, "pv": pv}
        series, zone, self.notes = read_inputs(self.house.tariff, year, sources, timezone)
        if first_day is None and self.days == 366 and not series:
            first_day = dt.date(2024, 1, 1)
        self.calendar = Calendar(year, series, zone, first_day if self.split == "all" else None)
        first_hours = self.calendar.first_hours(self.split, self.days, first_day)
        self.first_days: pd.DatetimeIndex = self.calendar.times[first_hours]
        seen, per_hour = np.zeros(features.SIZE, np.float32), 60 // self.step_minutes
        self.world = lay_out(self.house, self.calendar, first_hours, self.days, per_hour, seen)
        _check_penalties(self.house, float(np.median(self.world.steps[:, PRICE])))
        self._files = {"weather": weather, "prices": prices, "load": load, "pv": pv}
        self._painter: Any = None

        action_space: spaces.Space[Any] = copy.deepcopy(POWERS)
        self.action_names: tuple[str, ...] = s.ACTIONS
        if discrete:
            modes = [MODES[name] for name in reversed(MODES) if getattr(self.house, name)]
            self.action_names = tuple(", ".join(m[::-1]) for m in itertools.product(*modes))
            action_space = spaces.Discrete(len(self.action_names))
        dynamics = Dynamics(
            rules.reset,
            rules.step_modes if discrete else rules.step,
            self.world,
            np.zeros(s.STATE_SIZE),
            _state_range(self.world),
            s.INFO_KEYS,
            horizon=self.world.length,
        )
        space = observation_space(self.world, self.house.building.network().loss_kw_per_k)
        super().__init__(dynamics, space, action_space, render_mode=render_mode)

    @functools.cached_property
    def digest(self) -> str:
        """A hash that is the same for envs with the same episodes."""
        return self.dynamics.digest()

    @property
    def now(self) -> pd.Timestamp:
        """The local time at which the next step starts."""
        minutes = self.state[s.PART] * self.step_minutes
        return self.calendar.times[int(self.state[s.HOUR])] + pd.Timedelta(minutes=minutes)

    def picture(self, agent: Any = None) -> Array:
        """Return a cutaway house with its energy flows, above charts of the last day."""
        from rlsuite.envs.home.painter import HomePainter

        self._painter = self._painter or HomePainter()
        picture: Array = self._painter.picture(self)
        return picture

    def text(self) -> str:
        """Return the time and the main readings."""
        shown = ("air_c", "outdoor_c", "price", "pv_kw", "battery_kwh", "tank_kwh", "car_kwh")
        readings = (f"{name} {self.obs[features.NAMES.index(name)]:.2f}" for name in shown)
        return f"{self.now:%a %d %b %H:%M}  {'  '.join(readings)}\n"

    def portable_options(self) -> dict[str, Any]:
        """Return the house's tables in place of its file, and other files' absolute paths."""
        paths = {
            name: os.path.abspath(source)  # noqa: PTH100
            for name, source in self._files.items()
            if isinstance(source, str | os.PathLike) and os.path.isfile(source)  # noqa: PTH113
        }
        return {"house": self.house.tables(), **paths}


def _check_penalties(house: House, usual_price: float) -> None:
    """Refuse prices at which going without would be the cheapest way to run the house."""
    for device, key in ("tank", "cold_water_price_per_kwh"), ("car", "car_short_price_per_kwh"):
        if getattr(house, device) and getattr(house.comfort, key) <= 1.2 * usual_price:
            raise ValueError(
                f"comfort.{key} is {getattr(house.comfort, key):g}, but electricity usually costs "
                f"{usual_price:.3g} per kWh, so going without would pay. Check the unit of the "
                "prices, or set the prices in [comfort] in their currency."
            )


def _state_range(world: World) -> tuple[Array, Array]:
    low, high = np.zeros(s.STATE_SIZE), np.full(s.STATE_SIZE, _HUGE)
    low[[s.AIR, s.MASS]] = -_HUGE
    high[[s.STEP, s.EPISODE]] = world.length, len(world.first_hours) - 1
    high[[s.HOUR, s.PART]] = len(world.hours) - AHEAD - 1, world.steps_per_hour - 1
    high[[s.SEED, s.DOING]] = 2**rules.SEED_BITS, 2
    return low, high
