"""The devices' own controllers, which turn set points into power from what the meters show."""

from typing import NamedTuple

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.envs.home import features as f
from rlsuite.envs.home.appliance import starts
from rlsuite.envs.home.battery import power_to
from rlsuite.envs.home.building import Node, next_c
from rlsuite.envs.home.car import charging_to
from rlsuite.envs.home.heat_pump import cooling_cop, heating_cop
from rlsuite.envs.home.house import Home
from rlsuite.envs.home.occupants import gains_kw
from rlsuite.envs.home.tank import heating_to, tank_cop

#: Keeps a set point on the right side of a limit, though observations are rounded.
MARGIN = 1e-3


class SetPoints(NamedTuple):
    """What each device aims at. Those that start with `sun` are reached with spare PV only."""

    heat_c: float
    cool_c: float
    tank_kwh: float
    car_kwh: float
    start_appliance: bool
    #: The battery charges from the grid up to `buy_kwh`, supplies the house down to
    #: `reserve_kwh`, and exports down to `sell_kwh`. Spare PV always charges it first.
    buy_kwh: float
    reserve_kwh: float
    sell_kwh: float
    sun_heat_c: float
    sun_cool_c: float
    sun_tank_kwh: float
    sun_car_kwh: float


@kernel
def _share(power_kw: float, most_kw: float) -> float:
    return min(max(power_kw / most_kw, -1.0), 1.0) if most_kw > 0 else 0.0


@kernel
def write_action(
    home: Home,
    heat_kw: float,
    tank_kw: float,
    battery_kw: float,
    car_kw: float,
    start: bool,
    action: Array,
) -> None:
    """Write powers as an action. Negative heat cools, and negative battery power discharges."""
    pump = home.heat_pump
    action[0] = _share(heat_kw, pump.heating_kw if heat_kw > 0 else pump.cooling_kw)
    action[1] = _share(tank_kw, home.tank.heating_kw)
    action[2] = _share(battery_kw, home.battery.power_kw)
    action[3] = _share(car_kw, home.car.charger_kw)
    action[4] = 1.0 if start else -1.0


@kernel
def unheated_c(home: Home, node: Node, obs: Array) -> float:
    """Return the air's or the mass's temperature after this step, if the heat pump rests."""
    gains = gains_kw(home.people, obs[f.PRESENT], obs[f.LOAD_KW])
    return next_c(node, obs[f.AIR_C], obs[f.MASS_C], obs[f.OUTDOOR_C], obs[f.SUN_KW], gains, 0.0)


@kernel
def heat_within(home: Home, drifting_c: float, low_c: float, high_c: float) -> float:
    """Return the least heat that brings the air from where it would drift into a band."""
    needed = (max(min(drifting_c, high_c), low_c) - drifting_c) / home.thermal.air.heat
    return min(max(needed, -home.heat_pump.cooling_kw), home.heat_pump.heating_kw)


@kernel
def follow(home: Home, obs: Array, aims: SetPoints, action: Array) -> None:
    """Write the action that comes nearest to the set points within this step."""
    outdoor_c, load_kw = float(obs[f.OUTDOOR_C]), float(obs[f.LOAD_KW])
    drifting_c = unheated_c(home, home.thermal.air, obs)
    heat = heat_within(home, drifting_c, aims.heat_c, aims.cool_c)
    sun_heat = heat_within(
        home, drifting_c, max(aims.heat_c, aims.sun_heat_c), min(aims.cool_c, aims.sun_cool_c)
    )
    if heat * sun_heat < 0:
        sun_heat = heat
    pump, water_cop = home.heat_pump, tank_cop(home.tank, outdoor_c)
    # It has the sign of the heat, so dividing by it gives electricity.
    cop = heating_cop(pump, outdoor_c) if heat + sun_heat > 0 else -cooling_cop(pump, outdoor_c)
    tank = heating_to(home.tank, obs[f.TANK_KWH], aims.tank_kwh, obs[f.WATER_KW])
    car = charging_to(home.car, obs[f.CAR_KWH], aims.car_kwh) * obs[f.PRESENT]
    choices = obs[f.APPLIANCE_WAIT_H] / home.hours
    running = obs[f.APPLIANCE_RUN_H] > 0 or starts(choices, aims.start_appliance)
    demand = load_kw + running * home.appliance.power_kw + heat / cop + tank / water_cop + car

    spare, stored = obs[f.PV_KW] - demand, float(obs[f.BATTERY_KWH])
    most_kw = power_to(home.battery, stored, aims.sell_kwh)
    if spare > 0:
        battery = min(spare, max(most_kw, 0.0))
        spare -= battery
        most = heating_to(home.tank, obs[f.TANK_KWH], aims.sun_tank_kwh, obs[f.WATER_KW])
        more = min(max(most - tank, 0.0), spare * water_cop)
        tank, spare = tank + more, spare - more / water_cop
        most = charging_to(home.car, obs[f.CAR_KWH], aims.sun_car_kwh) * obs[f.PRESENT]
        more = min(max(most - car, 0.0), spare)
        car, spare = car + more, spare - more
        heat += min((sun_heat - heat) / cop, spare) * cop
    else:
        battery = max(spare, min(power_to(home.battery, stored, aims.reserve_kwh), 0.0))
    battery = min(max(battery, power_to(home.battery, stored, aims.buy_kwh)), most_kw)
    write_action(home, heat, tank, battery, car, aims.start_appliance, action)


@kernel
def charging_h(home: Home, obs: Array) -> float:
    """Return how long the car needs to reach its target, with half the grid's limit to itself."""
    car = home.car
    power_kw = max(min(car.charger_kw, home.grid.import_limit_kw / 2), 1e-9)
    return float(car.target_kwh - obs[f.CAR_KWH]) / car.kwh_per_kw * home.hours / power_kw


#: The modes of each device under discrete actions. A waiting car takes spare PV, and charges at
#: the last moment.
MODES = {
    "heat_pump": ("keep the band", "store heat or cold", "off"),
    "tank": ("fill the tank", "keep the tank half full"),
    "battery": ("use the battery", "hold the battery", "charge the battery"),
    "car": ("charge the car", "let the car wait"),
    "appliance": ("start the appliance", "let the appliance wait"),
}
_STORED_K = 2.0


@kernel
def mode_set_points(home: Home, obs: Array, action: int) -> SetPoints:
    """Return the set points of a discrete action, whose digits are the modes of each device."""
    action, pump = divmod(action, 3 if home.conditioned else 1)
    action, tank = divmod(action, 2 if home.tank.heating_kw > 0 else 1)
    action, battery = divmod(action, 3 if home.battery.power_kw > 0 else 1)
    appliance, car = divmod(action, 2 if home.car.charger_kw > 0 else 1)
    low_c, high_c = obs[f.LOW_C] + MARGIN, obs[f.HIGH_C] - MARGIN
    if pump == 1:
        low_c, high_c = home.comfort.low_c[2], home.comfort.high_c[2]
        shift_k = min(_STORED_K, high_c - low_c)
        is_cold = 2 * obs[f.MASS_C] < low_c + high_c
        low_c, high_c = (low_c + shift_k, high_c) if is_cold else (low_c, high_c - shift_k)
    elif pump == 2:
        low_c, high_c = -1e9, 1e9
    full, full_tank = home.battery.store.capacity_kwh, home.tank.store.capacity_kwh
    waits = car == 1 and charging_h(home, obs) + home.hours < obs[f.DEPARTURE_H]
    return SetPoints(
        heat_c=low_c,
        cool_c=high_c,
        tank_kwh=full_tank / (1 + tank),
        car_kwh=0.0 if waits else home.car.target_kwh + MARGIN,
        start_appliance=appliance == 0,
        buy_kwh=full if battery == 2 else 0.0,
        reserve_kwh=full if battery else 0.0,
        sell_kwh=full,
        sun_heat_c=low_c,
        sun_cool_c=high_c,
        sun_tank_kwh=full_tank,
        sun_car_kwh=home.car.capacity_kwh,
    )
