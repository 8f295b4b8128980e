"""The occupants: a routine with chance in it, and the comfort that they ask for.

What they do in an hour is a function of a seed and the calendar alone. So it is the same for every
controller, house and step length.
"""

import functools
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit, kernel
from rlsuite.core.rng import HALF, fraction, word
from rlsuite.envs.home.section import ClockHour, Penalty, Section, Share
from rlsuite.envs.home.tank import MAINS_C, WATER_KWH_PER_LITRE_K

AWAY, ASLEEP, AWAKE = range(3)
Indoors = Annotated[float, Field(ge=0, le=45)]
_TAP_C = 45.0
_BODY_KW, _LOAD_AS_HEAT = 0.08, 0.8
#: Use of electricity when away, asleep, awake, and awake in the evening, relative to each other.
_ACTIVITY = (0.45, 0.45, 1.3, 2.2)
_EVENING_H = 17
_DAY_STRIDE = np.uint64(0xD1342543DE82EF95)
_SAMPLED_DAYS = 2000


class Day(NamedTuple):
    """The usual clock times of a day."""

    wake_h: float
    leave_h: float
    return_h: float
    sleep_h: float
    stay_home_share: float


class People(NamedTuple):
    """What the kernels need to know of the occupants."""

    weekday: Day
    weekend: Day
    spread_h: float
    bodies_kw: float
    load_kw: float
    water_kwh_per_day: float


class Routine(Section):
    """The ``[occupants.weekday]`` and ``[occupants.weekend]`` tables."""

    wake_h: ClockHour = 6.5
    leave_h: ClockHour = 8
    return_h: ClockHour = 17.5
    sleep_h: ClockHour = 23
    stay_home_share: Share = 0.15

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.wake_h <= self.leave_h < self.return_h <= self.sleep_h:
            raise ValueError("wake_h, leave_h, return_h and sleep_h must be in this order")
        return self


class WeekendRoutine(Routine):
    """A later and lazier day."""

    wake_h: ClockHour = 8
    leave_h: ClockHour = 11
    return_h: ClockHour = 16
    stay_home_share: Share = 0.5


class Occupants(Section):
    """The ``[occupants]`` table."""

    people: Annotated[int, Field(ge=0, le=100)] = 4
    load_kwh_per_day: Annotated[float, Field(ge=0, le=2000)] = 10
    hot_water_litres_per_day: Annotated[float, Field(ge=0, le=10_000)] = 180
    spread_h: Annotated[float, Field(ge=0, le=3)] = 1
    weekday: Routine = Routine()
    weekend: WeekendRoutine = WeekendRoutine()

    def build(self) -> People:
        """Return what the kernels need, scaled so that the mean load is as stated."""
        days = (Day(*map(float, dict(day).values())) for day in (self.weekday, self.weekend))
        water = self.hot_water_litres_per_day * WATER_KWH_PER_LITRE_K * (_TAP_C - MAINS_C)
        people = People(next(days), next(days), float(self.spread_h), 0.0, 1.0, water)
        weekday, weekend = sampled_days(people)[..., LOAD].sum(axis=2).mean(axis=1)
        scale = float(7 * self.load_kwh_per_day / (5 * weekday + 2 * weekend))
        return people._replace(bodies_kw=_BODY_KW * self.people, load_kw=scale)


class Comfort(NamedTuple):
    """The band when away, asleep and awake, and the price of each kind of shortfall."""

    low_c: tuple[float, float, float]
    high_c: tuple[float, float, float]
    price_per_kh: float
    cold_water_price_per_kwh: float
    car_short_price_per_kwh: float


class ComfortSection(Section):
    """The ``[comfort]`` table."""

    low_c: Indoors = 20
    high_c: Indoors = 25
    asleep_low_c: Indoors = 18
    away_low_c: Indoors = 15
    away_high_c: Indoors = 30
    price_per_kh: Penalty = 1
    cold_water_price_per_kwh: Penalty = 2
    car_short_price_per_kwh: Penalty = 2

    @model_validator(mode="after")
    def _bands_nest(self) -> Self:
        if self.low_c >= self.high_c:
            raise ValueError("low_c must be below high_c")
        if max(self.asleep_low_c, self.away_low_c) > self.low_c or self.away_high_c < self.high_c:
            raise ValueError(
                "asleep_low_c and away_low_c must be at most low_c, and away_high_c at least high_c"
            )
        return self

    def build(self) -> Comfort:
        """Return what the kernels need."""
        low = float(self.away_low_c), float(self.asleep_low_c), float(self.low_c)
        high = float(self.away_high_c), float(self.high_c), float(self.high_c)
        prices = self.price_per_kh, self.cold_water_price_per_kwh, self.car_short_price_per_kwh
        return Comfort(low, high, *map(float, prices))


#: The entries of what `living` returns.
DOING, LOAD, WATER, TRIP, CHORE = range(5)


@kernel
def _two_fractions(dice: Array) -> tuple[float, float]:
    bits = word(dice)
    return fraction(bits), fraction(bits << HALF)


@kernel
def _around(dice: Array, usual_h: float, spread_h: float) -> int:
    """Return a whole hour within two spreads of the usual one, most often the nearest."""
    first, second = _two_fractions(dice)
    return int(usual_h + 2.0 * spread_h * (first - second) + 8.5) - 8


@kernel
def living(
    people: People, dice: Array, seed: int, day: int, weekend: bool, hour: int
) -> tuple[int, float, float, float, float]:
    """Return what happens in one hour of one day. `dice` is scratch space for one word.

    The result holds what the occupants are doing, their load and hot water in kW, the day's trip
    as a multiple of the usual one, and a number in [0, 1) that decides the day's chores.
    """
    usual = people.weekend if weekend else people.weekday
    dice[0] = np.uint64(seed) + np.uint64(day) * _DAY_STRIDE
    dice[0] = word(dice)
    leave = min(max(_around(dice, usual.leave_h, people.spread_h), 1), 22)
    wake = max(min(_around(dice, usual.wake_h, people.spread_h / 2), leave - 1), 0)
    back = min(max(_around(dice, usual.return_h, people.spread_h), leave + 1), 23)
    sleep = min(max(_around(dice, usual.sleep_h, people.spread_h / 2), back + 1), 24)
    staying, chore = _two_fractions(dice)
    trip, thirst = _two_fractions(dice)
    dice[0] += np.uint64(hour) * _DAY_STRIDE
    first, second = _two_fractions(dice)

    doing = AWAKE if wake <= hour < sleep else ASLEEP
    if leave <= hour < back and staying >= usual.stay_home_share:
        doing = AWAY
    activity = _ACTIVITY[3 if doing == AWAKE and hour >= _EVENING_H else doing]
    load_kw = (
        people.load_kw * activity * (1.0 + (0.8 if doing == AWAKE else 0.2) * (first - second))
    )
    # Showers on waking, washing up on coming back, baths before bed.
    share = 0.45 * (hour == wake) + 0.2 * (hour == back) + 0.35 * (hour == max(sleep - 2, back))
    return (
        doing,
        load_kw,
        people.water_kwh_per_day * share * (0.6 + 0.8 * thirst),
        0.5 + trip,
        chore,
    )


@kernel
def gains_kw(people: People, present: float, load_kw: float) -> float:
    """Return the heat that bodies and household electricity give off."""
    return people.bodies_kw * present + _LOAD_AS_HEAT * load_kw


@jit
def live(people: People, seed: int, days: Array, weekends: Array, hours: Array) -> Array:
    """Return a row of `living` for each of the given hours."""
    rows, dice = np.empty((days.size, 5)), np.zeros(1, np.uint64)
    for i in range(days.size):
        doing, load, water, trip, chore = living(people, dice, seed, days[i], weekends[i], hours[i])
        rows[i, DOING], rows[i, LOAD], rows[i, WATER] = doing, load, water
        rows[i, TRIP], rows[i, CHORE] = trip, chore
    return rows


@functools.lru_cache(maxsize=4)
def sampled_days(people: People) -> Array:
    """Return many days that no episode has, by weekend, day, hour and entry of `living`.

    Their statistics are the routine: all that a controller knows of the occupants' future.
    """
    weekends, days, hours = np.indices((2, _SAMPLED_DAYS, 24)).reshape(3, -1)
    return live(people, 2**60, days, weekends == 1, hours).reshape(2, _SAMPLED_DAYS, 24, -1)
