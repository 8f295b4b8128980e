"""What a controller sees: meters, the clock, the routine, and forecasts with errors.

The error of a forecast is that part of an autoregressive series which lies in the future. So it
grows with the lead, and comparing successive forecasts reveals nothing about what is to come.
"""

import numpy as np
from gymnasium import spaces

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.envs.home import features as f
from rlsuite.envs.home import state as s
from rlsuite.envs.home import tables as t
from rlsuite.envs.home.calendar import AHEAD
from rlsuite.envs.home.occupants import AWAY
from rlsuite.envs.home.tables import World

_ONE, _ZERO = np.float32(1), np.float32(0)


@kernel
def load_kw(world: World, state: Array, row: int) -> float:
    """Return the household's load in a row of `World.steps`."""
    return float(world.steps[row, t.METERED] if world.metered else state[s.LOAD])


@kernel
def observe_now(world: World, state: Array, obs: Array) -> None:
    """Write the part of the observation that needs no weather forecast."""
    home, hour, doing = world.home, int(state[s.HOUR]), int(state[s.DOING])
    row = hour * world.steps_per_hour + int(state[s.PART])
    hourly, into_hour_h = world.hours[hour], state[s.PART] * home.hours
    obs[f.HOUR], obs[f.WEEKDAY] = hourly[t.CLOCK] + into_hour_h, hourly[t.WEEKDAY]
    obs[f.HOURS_LEFT] = (world.length - state[s.STEP]) * home.hours
    obs[f.AIR_C], obs[f.MASS_C] = state[s.AIR], state[s.MASS]
    obs[f.OUTDOOR_C], obs[f.SUN_KW] = hourly[t.OUTDOOR], hourly[t.SUN]
    obs[f.PV_KW], obs[f.LOAD_KW] = world.steps[row, t.PV], load_kw(world, state, row)
    obs[f.WATER_KW], obs[f.PRESENT] = state[s.WATER], doing != AWAY
    obs[f.PRICE], obs[f.EXPORT_PRICE] = world.steps[row, t.PRICE], world.steps[row, t.EXPORT_PRICE]
    obs[f.LOW_C], obs[f.HIGH_C] = home.comfort.low_c[doing], home.comfort.high_c[doing]
    obs[f.BATTERY_KWH], obs[f.TANK_KWH] = state[s.BATTERY], state[s.TANK]
    obs[f.CAR_KWH] = state[s.CAR] if doing != AWAY else 0.0
    obs[f.APPLIANCE_WAIT_H] = state[s.CHOICES] * home.hours
    obs[f.APPLIANCE_RUN_H] = state[s.RUNNING] * home.hours
    obs[f.DEPARTURE_H], obs[f.AWAKE_SOON] = hourly[t.DEPARTURE] - into_hour_h, hourly[t.AWAKE_SOON]
    obs[f.PRICE_LOW], obs[f.PRICE_HIGH] = hourly[t.PRICE_LOW], hourly[t.PRICE_HIGH]
    obs[f.PRICE_SOON] = hourly[t.PRICE_SOON]


@kernel
def observe(world: World, state: Array, obs: Array) -> None:
    """Write the whole observation."""
    observe_now(world, state, obs)
    # Unsigned indices spare the test for negative ones, so that these loops use vector registers.
    hour = np.uint64(state[s.HOUR])
    run = (np.uint64(state[s.SEED]) + hour) & np.uint64(t.ERROR_RUNS - 1)
    truth, errors, fading, prices = world.truth, world.errors, world.fading, world.prices_ahead
    warmer, sunnier = errors[0, run], errors[1, run]
    for lead in range(AHEAD):
        k = np.uint64(lead + 1)
        error = errors[0, run + k] - fading[lead] * warmer
        obs[f.OUTDOORS + lead] = truth[0, hour + k] + error
    for lead in range(AHEAD):
        k = np.uint64(lead + 1)
        factor = max(_ONE + errors[1, run + k] - fading[lead] * sunnier, _ZERO)
        obs[f.SUNS + lead] = truth[1, hour + k] * factor
        obs[f.PVS + lead] = truth[2, hour + k] * factor
    for lead in range(AHEAD):
        obs[f.PRICES + lead] = prices[hour, lead]
    outdoor, pv = _ZERO, _ZERO
    for lead in range(AHEAD):
        outdoor, pv = outdoor + obs[f.OUTDOORS + lead], pv + obs[f.PVS + lead]
    obs[f.OUTDOOR_AHEAD_C], obs[f.PV_AHEAD_KWH] = outdoor / AHEAD, pv


def observation_space(world: World, loss_kw_per_k: float) -> spaces.Box:
    """Return bounds that hold for every action."""
    home, low, high = world.home, np.zeros(f.SIZE), np.ones(f.SIZE)

    def bound(places: list[int], least: float, most: float, forecast: int | None = None) -> None:
        places = places if forecast is None else [*places, *range(forecast, forecast + AHEAD)]
        margin = 1e-3 * (most - least) or 1.0
        low[places], high[places] = least - margin * (least != 0), most + margin

    outdoor_c, sun_kw = world.truth[:2]
    error_k, error_share = 2 * np.abs(world.errors).max(axis=1)
    people, pump = home.people, home.heat_pump
    most_load = world.steps[:, t.METERED].max() if world.metered else 4 * people.load_kw
    most_pv = world.steps[:, t.PV].max() * (1 + error_share)
    warming_kw = pump.heating_kw + 2 * sun_kw.max() + people.bodies_kw + most_load
    coldest_c = min(outdoor_c.min(), 0) - pump.cooling_kw / loss_kw_per_k - 20
    hottest_c = max(outdoor_c.max(), 45) + warming_kw / loss_kw_per_k
    bound([f.HOUR, f.APPLIANCE_WAIT_H, f.APPLIANCE_RUN_H], 0, 24)
    bound([f.WEEKDAY], 0, 6)
    bound([f.HOURS_LEFT], 0, world.length * home.hours)
    bound([f.AIR_C, f.MASS_C], coldest_c, hottest_c)
    outdoors = outdoor_c.min() - error_k, outdoor_c.max() + error_k
    bound([f.OUTDOOR_C, f.OUTDOOR_AHEAD_C], *outdoors, f.OUTDOORS)
    bound([f.SUN_KW], 0, sun_kw.max() * (1 + error_share), f.SUNS)
    bound([f.PV_KW], 0, most_pv, f.PVS)
    bound([f.PV_AHEAD_KWH], 0, most_pv * AHEAD)
    bound([f.LOAD_KW], 0, most_load)
    bound([f.WATER_KW], 0, 1.4 * people.water_kwh_per_day)
    prices = world.steps[:, [t.PRICE, t.EXPORT_PRICE]]
    priced = [f.PRICE, f.EXPORT_PRICE, f.PRICE_LOW, f.PRICE_HIGH, f.PRICE_SOON]
    bound(priced, prices.min(), prices.max(), f.PRICES)
    bound([f.LOW_C, f.HIGH_C], min(home.comfort.low_c), max(home.comfort.high_c))
    bound([f.BATTERY_KWH], 0, home.battery.store.capacity_kwh)
    bound([f.TANK_KWH], 0, home.tank.store.capacity_kwh)
    bound([f.CAR_KWH], 0, home.car.capacity_kwh)
    bound([f.DEPARTURE_H], 0, t.LONGEST_WAIT_H)
    return spaces.Box(low.astype(np.float32), high.astype(np.float32))
