"""Lays a house on a calendar: all that the kernels look up and no action changes."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.envs.home.calendar import AHEAD, Calendar
from rlsuite.envs.home.heat_pump import cooling_cop, heating_cop
from rlsuite.envs.home.house import Home, House
from rlsuite.envs.home.occupants import ASLEEP, AWAKE, AWAY, DOING, gains_kw, sampled_days
from rlsuite.envs.home.settlement import settlement_terms
from rlsuite.envs.home.tank import tank_cop
from rlsuite.envs.home.tariff import export_prices

#: The columns of `World.steps`, and of `World.hours`.
PRICE, EXPORT_PRICE, PV, METERED = range(4)
OUTDOOR, SUN, CLOCK, WEEKDAY, DAY, DEPARTURE, AWAKE_SOON, PRICE_LOW, PRICE_HIGH, PRICE_SOON = range(
    10
)
#: How many different runs of forecast errors there are.
ERROR_RUNS = 2**15
LONGEST_WAIT_H = 48.0
_ERROR_MEMORY_H = 12.0
#: The local hour from which tomorrow's prices are known.
_PUBLISHED_H = 13


class World(NamedTuple):
    """The parameters of the kernels."""

    home: Home
    steps: Array
    hours: Array
    #: The true outdoor temperature, solar gain and PV output, hour by hour.
    truth: Array
    #: For each hour, the prices of the following ones, as far as they are known then.
    prices_ahead: Array
    #: Two autoregressive series, for temperature and sun, and what is left of each value later.
    errors: Array
    fading: Array
    #: For each episode: its first hour, its first temperature and its settlement terms.
    first_hours: Array
    first_c: Array
    terms: Array
    steps_per_hour: int
    length: int
    metered: bool
    scratch: tuple[Array, Array, Array]

    def played_hours(self) -> Array:
        """Return the hours that some episode plays."""
        return np.unique(self.first_hours[:, None] + np.arange(self.length // self.steps_per_hour))


@jit
def kwh_per_kwh_heat(home: Home, outdoor_c: Array) -> Array:
    """Return the electricity for a kWh of heating, of cooling and of hot water, as three rows."""
    needed = np.empty((3, outdoor_c.size))
    for i in range(outdoor_c.size):
        needed[0, i] = 1 / heating_cop(home.heat_pump, outdoor_c[i])
        needed[1, i] = 1 / cooling_cop(home.heat_pump, outdoor_c[i])
        needed[2, i] = 1 / tank_cop(home.tank, outdoor_c[i])
    return needed


def lay_out(
    house: House, calendar: Calendar, first_hours: Array, days: int, per_hour: int, seen: Array
) -> World:
    """Return the world of the episodes that start at `first_hours`. `seen` is scratch space."""
    home, weather = house.build(1 / per_hour), calendar.weather

    def typical(year: Array) -> Array:
        return _filled(year[calendar.weather_hours], 24)

    def series(name: str, otherwise: Array) -> Array:
        if name in calendar.series:
            return _filled(calendar.means(name, per_hour), 24 * per_hour)
        return otherwise.repeat(len(calendar.times) * per_hour // len(otherwise))

    outdoor_c, sun_kw = typical(weather.outdoor_c), typical(house.building.sun_kw(weather))
    clock_h = (calendar.clock_h[:, None] + np.arange(per_hour) / per_hour).ravel()
    scheduled = house.tariff.scheduled(clock_h, (calendar.weekday >= 5).repeat(per_hour))
    prices = house.tariff.retail(series("price", scheduled))
    pv_kw = series("pv", typical(house.pv.power_kw(weather)) if house.pv else np.zeros(1))
    steps = np.column_stack(
        [prices, export_prices(home.grid, prices), pv_kw, series("load", np.zeros(1))]
    )
    hourly_price, hourly_pv = (s.reshape(-1, per_hour).mean(axis=1) for s in (prices, pv_kw))
    ahead = _prices_ahead(hourly_price, calendar)
    known = np.column_stack([hourly_price, ahead])
    clock = calendar.clock_h, calendar.weekday, calendar.day
    outlook = known.min(axis=1), known.max(axis=1), ahead[:, :3].mean(axis=1)
    hours = np.column_stack([outdoor_c, sun_kw, *clock, *_routine(home, calendar), *outlook])
    first_c = _first_c(house, home, first_hours, outdoor_c, sun_kw)
    terms = [
        settlement_terms(
            home,
            start_c,
            prices[first * per_hour : (first + 24 * days) * per_hour],
            outdoor_c[first : first + 24 * days],
        )
        for first, start_c in zip(first_hours.tolist(), first_c.tolist(), strict=True)
    ]
    fading = np.exp(-np.arange(1, AHEAD + 1) / _ERROR_MEMORY_H)
    spreads = np.array([[house.forecast.outdoor_error_k], [house.forecast.solar_error_share]])
    return World(
        home=home,
        steps=steps,
        hours=hours,
        truth=np.array([outdoor_c, sun_kw, hourly_pv], np.float32),
        prices_ahead=np.ascontiguousarray(ahead, np.float32),
        errors=(_unit_errors() * spreads / np.sqrt(1 - fading[-1] ** 2)).astype(np.float32),
        fading=fading.astype(np.float32),
        first_hours=first_hours.astype(np.int64),
        first_c=first_c,
        terms=np.array(terms, float),
        steps_per_hour=per_hour,
        length=24 * days * per_hour,
        metered="load" in calendar.series,
        scratch=(np.zeros(16, np.uint64)[8:9], seen, np.zeros(5, np.float32)),
    )


def _filled(values: Array, per_day: int) -> Array:
    """Fill gaps from the day before. No episode plays them, but forecasts look into them."""
    values = values.copy()
    for i in np.flatnonzero(np.isnan(values)):
        values[i] = values[i - per_day] if i >= per_day else 0.0
    return values


def _prices_ahead(prices: Array, calendar: Calendar) -> Array:
    """Return the prices to come. Those of a file are the day before's until they are published."""
    padded = np.concatenate([prices[:24], prices, prices[-AHEAD:]])
    windows = sliding_window_view(padded, AHEAD)[1:]
    coming, day_before = windows[24:], windows[:-24]
    if "price" not in calendar.series:
        return coming
    days = sliding_window_view(np.pad(calendar.day, (0, AHEAD), "edge"), AHEAD)[1:]
    known = days <= (calendar.day + (calendar.clock_h >= _PUBLISHED_H))[:, None]
    day_before = np.where(
        np.arange(len(prices))[:, None] + np.arange(AHEAD) < 23, prices[0], day_before
    )
    return np.where(known, coming, day_before)


def _routine(home: Home, calendar: Calendar) -> tuple[Array, Array]:
    """Return the hours until they could first leave, and the chance of being up next hour."""
    doing = sampled_days(home.people)[..., DOING]
    now = (calendar.weekday >= 5).astype(int), calendar.clock_h
    leaving = ((doing != AWAY) & (np.roll(doing, -1, axis=2) == AWAY)).any(axis=1)[now]
    hours = np.arange(len(leaving))
    next_leaving = np.minimum.accumulate(np.where(leaving, hours, 2**40)[::-1])[::-1]
    awake = (doing == AWAKE).mean(axis=1)[now]
    return np.minimum(next_leaving + 1 - hours, LONGEST_WAIT_H), np.roll(awake, -1)


def _first_c(
    house: House, home: Home, first_hours: Array, outdoor_c: Array, sun_kw: Array
) -> Array:
    """Return where the day before would leave the house on its own, held within the night band."""
    network = house.building.network()
    gains = gains_kw(home.people, 0.7, house.occupants.load_kwh_per_day / 24) - network.sky_kw
    floating_c = outdoor_c + (sun_kw + gains) / network.loss_kw_per_k
    before_c = sliding_window_view(floating_c, 24)[np.maximum(first_hours - 24, 0)].mean(axis=1)
    return np.asarray(np.clip(before_c, home.comfort.low_c[ASLEEP], home.comfort.high_c[ASLEEP]))


@functools.cache
def _unit_errors() -> Array:
    kept = np.exp(-1 / _ERROR_MEMORY_H)
    shocks = np.random.Generator(np.random.PCG64(0)).standard_normal((2, ERROR_RUNS + AHEAD + 1))
    # SciPy's filter would do this too, but importing it takes half a second and 40 MB.
    errors = np.array(
        [[*itertools.accumulate(row, lambda e, new: kept * e + new)] for row in shocks]
    )
    return np.asarray(errors / errors.std(axis=1, keepdims=True))
