"""The kernels of the smart home."""

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.core.rng import word
from rlsuite.envs.home import settlement
from rlsuite.envs.home import state as s
from rlsuite.envs.home import tables as t
from rlsuite.envs.home.appliance import start_choices, starts
from rlsuite.envs.home.battery import next_battery, power_to
from rlsuite.envs.home.building import next_c
from rlsuite.envs.home.calendar import AHEAD
from rlsuite.envs.home.car import charging_to, depart, trip_kwh
from rlsuite.envs.home.controls import follow, mode_set_points
from rlsuite.envs.home.heat_pump import cooling_cop, heating_cop
from rlsuite.envs.home.observation import load_kw, observe, observe_now
from rlsuite.envs.home.occupants import AWAY, gains_kw, living
from rlsuite.envs.home.settlement import settle, walls_kwh
from rlsuite.envs.home.tables import World
from rlsuite.envs.home.tank import heating_to, next_tank, tank_cop
from rlsuite.envs.home.tariff import exchange

SEED_BITS = 52


@kernel
def _begin_hour(world: World, state: Array) -> float:
    """Let the occupants live the new hour, and return what the car lacks if they leave now."""
    home, hourly = world.home, world.hours[int(state[s.HOUR])]
    clock_h, weekend = int(hourly[t.CLOCK]), hourly[t.WEEKDAY] >= 5
    doing, load, water, trips, chore = living(
        home.people, world.scratch[0], int(state[s.SEED]), int(hourly[t.DAY]), weekend, clock_h
    )
    short_kwh = 0.0
    if doing == AWAY and state[s.DOING] != AWAY:
        state[s.CAR], short_kwh = depart(home.car, state[s.CAR], trip_kwh(home.car, trips))
    state[s.DOING], state[s.LOAD] = doing, load
    state[s.WATER] = water if home.tank.heating_kw > 0 else 0.0
    if clock_h == home.appliance.loaded_h and chore < home.appliance.chance:
        state[s.CHOICES] = start_choices(home.appliance, world.length - int(state[s.STEP]))
    return short_kwh


@kernel
def reset(world: World, state: Array, rng: Array, obs: Array, mask: Array) -> None:
    """Start an episode. After ``reset(seed=k)`` it is the k-th, counting round and round."""
    home, episode = world.home, np.int64(rng[0] % np.uint64(world.first_hours.size))
    state[s.SEED] = word(rng) >> np.uint64(64 - SEED_BITS)
    rng[0] = word(rng)
    state[s.STEP], state[s.EPISODE] = 0, episode
    state[s.HOUR], state[s.PART] = world.first_hours[episode], 0
    state[s.AIR] = state[s.MASS] = world.first_c[episode]
    state[s.BATTERY], state[s.TANK] = home.battery.store.start_kwh, home.tank.store.start_kwh
    state[s.CAR], state[s.CHOICES], state[s.RUNNING] = home.car.start_kwh, 0, 0
    state[s.DOING] = AWAY
    _begin_hour(world, state)
    observe(world, state, obs)


@kernel
def step(
    world: World, state: Array, action: Array, rng: Array, obs: Array, mask: Array, info: Array
) -> tuple[float, bool, bool]:
    """Hold the powers of an action for one step, as far as the devices and the grid allow."""
    home, hour, doing = world.home, int(state[s.HOUR]), int(state[s.DOING])
    row, hours = hour * world.steps_per_hour + int(state[s.PART]), home.hours
    outdoor_c, sun_kw = world.hours[hour, t.OUTDOOR], world.hours[hour, t.SUN]
    price, export_price = world.steps[row, t.PRICE], world.steps[row, t.EXPORT_PRICE]
    pv_kw, household_kw = world.steps[row, t.PV], load_kw(world, state, row)

    # The electricity that each device asks for.
    pump, cools = home.heat_pump, action[0] < 0
    cop = -cooling_cop(pump, outdoor_c) if cools else heating_cop(pump, outdoor_c)
    pump_kw = action[0] * (pump.cooling_kw if cools else pump.heating_kw) / cop
    water_cop = tank_cop(home.tank, outdoor_c)
    room_kw = heating_to(home.tank, state[s.TANK], np.inf, state[s.WATER])
    heater_kw = min(max(action[1], 0.0) * home.tank.heating_kw, room_kw) / water_cop
    room_kw = charging_to(home.car, state[s.CAR], np.inf) if doing != AWAY else 0.0
    car_kw = min(max(action[3], 0.0) * home.car.charger_kw, room_kw)
    asked_kw = action[2] * home.battery.power_kw
    room_kw = power_to(home.battery, state[s.BATTERY], np.inf if asked_kw > 0 else 0.0)
    charge_kw, discharge_kw = max(min(asked_kw, room_kw), 0.0), max(min(-asked_kw, -room_kw), 0.0)
    if starts(state[s.CHOICES], action[4] > 0):
        state[s.CHOICES], state[s.RUNNING] = 0, home.appliance.run_steps
    appliance_kw = home.appliance.power_kw if state[s.RUNNING] > 0 else 0.0
    state[s.CHOICES], state[s.RUNNING] = max(state[s.CHOICES] - 1, 0), max(state[s.RUNNING] - 1, 0)

    # At the import limit the battery gives way first, and the heat pump last.
    room_kw = max(home.grid.import_limit_kw + pv_kw + discharge_kw - household_kw - appliance_kw, 0)
    pump_kw = min(pump_kw, room_kw)
    heater_kw = min(heater_kw, room_kw - pump_kw)
    car_kw = min(car_kw, room_kw - pump_kw - heater_kw)
    charge_kw = min(charge_kw, room_kw - pump_kw - heater_kw - car_kw)
    demand_kw = household_kw + appliance_kw + pump_kw + heater_kw + car_kw + charge_kw
    discharge_kw = min(discharge_kw, demand_kw + home.grid.export_limit_kw)
    demand_kw -= discharge_kw
    net_kw = exchange(home.grid, demand_kw, pv_kw, price, export_price)

    air_c, mass_c, heat_kw = state[s.AIR], state[s.MASS], pump_kw * cop
    discomfort_kh = 0.0
    if home.conditioned:
        gains = gains_kw(home.people, doing != AWAY, household_kw)
        state[s.AIR] = next_c(home.thermal.air, air_c, mass_c, outdoor_c, sun_kw, gains, heat_kw)
        state[s.MASS] = next_c(home.thermal.mass, air_c, mass_c, outdoor_c, sun_kw, gains, heat_kw)
        air_c, band = state[s.AIR], home.comfort
        discomfort_kh = hours * max(band.low_c[doing] - air_c, air_c - band.high_c[doing], 0.0)
    state[s.TANK], cold_kw = next_tank(
        home.tank, state[s.TANK], heater_kw * water_cop, state[s.WATER]
    )
    state[s.BATTERY] = next_battery(home.battery, state[s.BATTERY], charge_kw - discharge_kw)
    state[s.CAR] = min(state[s.CAR] + car_kw * home.car.kwh_per_kw, home.car.capacity_kwh)

    state[s.STEP], state[s.PART] = state[s.STEP] + 1, state[s.PART] + 1
    short_kwh, settled, terminated = 0.0, 0.0, state[s.STEP] >= world.length
    if state[s.PART] >= world.steps_per_hour:
        state[s.HOUR], state[s.PART] = min(hour + 1, len(world.hours) - AHEAD - 1), 0
        short_kwh = _begin_hour(world, state)
    if terminated:
        terms = world.terms[int(state[s.EPISODE])]
        settled = settle(terms[settlement.WALLS], walls_kwh(home, state[s.AIR], state[s.MASS]))
        settled += settle(terms[settlement.TANK], state[s.TANK])
        settled += settle(terms[settlement.BATTERY], state[s.BATTERY])
        settled += settle(terms[settlement.CAR], state[s.CAR])
    observe(world, state, obs)

    import_kwh, export_kwh = max(net_kw, 0.0) * hours, max(-net_kw, 0.0) * hours
    cost = import_kwh * price - export_kwh * export_price + settled
    info[0], info[1], info[2], info[3] = cost, discomfort_kh, cold_kw * hours, short_kwh
    info[4], info[5], info[6], info[7] = import_kwh * price, settled, import_kwh, export_kwh
    flows = household_kw, pump_kw, heater_kw, car_kw, appliance_kw, charge_kw, discharge_kw, heat_kw
    info[8] = (demand_kw - net_kw) * hours
    for i in range(len(flows)):
        info[9 + i] = flows[i] * hours
    prices = home.comfort
    suffered = prices.price_per_kh * discomfort_kh + prices.car_short_price_per_kwh * short_kwh
    return -cost - suffered - prices.cold_water_price_per_kwh * cold_kw * hours, terminated, False


@kernel
def step_modes(
    world: World, state: Array, action: Array, rng: Array, obs: Array, mask: Array, info: Array
) -> tuple[float, bool, bool]:
    """Let the devices' own controllers run for one step in the modes of a discrete action."""
    _, seen, powers = world.scratch
    observe_now(world, state, seen)
    follow(world.home, seen, mode_set_points(world.home, seen, action[0]), powers)
    return step(world, state, powers, rng, obs, mask, info)
