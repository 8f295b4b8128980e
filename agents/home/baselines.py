"""A well-set thermostat, and the rules that a careful owner would add for prices and sun."""

from typing import Any

import gymnasium as gym

from rlsuite.agents.home.base import Installation
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.online import CompiledAgent
from rlsuite.envs.home import features as f
from rlsuite.envs.home.calendar import AHEAD
from rlsuite.envs.home.controls import MARGIN, SetPoints, charging_h, follow
from rlsuite.envs.home.house import Home
from rlsuite.envs.home.occupants import AWAKE

#: The chance of someone being up and at home next hour, from which the house is made ready.
_LIKELY = 0.2
_SAME_PRICE = 1e-6


@kernel
def programmed_band(home: Home, obs: Array) -> tuple[float, float]:
    """Return the band of the moment, or the waking one if it is likely to hold within the hour."""
    if obs[f.AWAKE_SOON] > _LIKELY:
        return home.comfort.low_c[AWAKE] + MARGIN, home.comfort.high_c[AWAKE] - MARGIN
    return obs[f.LOW_C] + MARGIN, obs[f.HIGH_C] - MARGIN


@kernel
def cheaper_hours(obs: Array, within_h: float) -> int:
    """Return how many of the whole hours that end `within_h` from now are cheaper than now."""
    count, coming = 0, int(within_h + obs[f.HOUR] % 1 + MARGIN) - 1
    for lead in range(min(coming, AHEAD)):
        count += obs[f.PRICES + lead] < obs[f.PRICE] - _SAME_PRICE
    return count


@kernel
def car_can_wait(home: Home, obs: Array) -> bool:
    """Return whether cheaper hours before the earliest departure suffice to reach the target."""
    needed_h = charging_h(home, obs)
    if needed_h <= 0 or obs[f.PRESENT] == 0:
        return True
    return cheaper_hours(obs, obs[f.DEPARTURE_H]) >= needed_h


@kernel
def thermostat_policy(
    home: Home, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    """Run every device as it comes from the installer."""
    low_c, high_c = programmed_band(home, obs)
    tank, car = home.tank.store.capacity_kwh, home.car.target_kwh + MARGIN
    full = home.battery.store.capacity_kwh
    aims = SetPoints(low_c, high_c, tank, car, True, 0.0, 0.0, full, low_c, high_c, tank, car)
    follow(home, obs, aims, action)


@kernel
def _rules_policy(
    home: Home, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    price, lowest, highest = obs[f.PRICE], obs[f.PRICE_LOW], obs[f.PRICE_HIGH]
    round_trip = home.battery.efficiency**2
    cheap = price <= lowest + 0.25 * (highest - lowest) and 1.1 * price < round_trip * highest
    rising = obs[f.PRICE_SOON] > price + 0.3 * abs(price)
    full, full_tank = home.battery.store.capacity_kwh, home.tank.store.capacity_kwh
    # The house itself uses some of the sun to come; leave room in the battery for the rest.
    heating_kwh = max(15.0 - obs[f.OUTDOOR_AHEAD_C], 0.0) * home.heat_pump.heating_kw / 18
    spare_sun_kwh = max(0.7 * obs[f.PV_AHEAD_KWH] - 8 * home.people.load_kw - heating_kwh, 0.0)

    low_c, high_c = programmed_band(home, obs)
    warm_c, cool_c = home.comfort.low_c[AWAKE], home.comfort.high_c[AWAKE]
    shift_k = min(1.5, (cool_c - warm_c) / 2)
    cold_day, hot_day = obs[f.OUTDOOR_AHEAD_C] < warm_c - 9, obs[f.OUTDOOR_AHEAD_C] > cool_c - 3
    stored_low_c = warm_c + shift_k if cold_day else low_c
    stored_high_c = cool_c - shift_k if hot_day else high_c
    sells = (
        obs[f.EXPORT_PRICE] * round_trip > lowest + 0.5 * (highest - lowest) and price >= highest
    )
    wait_h = float(obs[f.APPLIANCE_WAIT_H])
    sunny = obs[f.PV_KW] > obs[f.LOAD_KW] + home.appliance.power_kw
    aims = SetPoints(
        heat_c=stored_low_c if cheap and rising else low_c,
        cool_c=stored_high_c if cheap and rising else high_c,
        tank_kwh=full_tank if cheap else min(0.5 * home.people.water_kwh_per_day, full_tank),
        car_kwh=0.0 if car_can_wait(home, obs) else home.car.target_kwh + MARGIN,
        start_appliance=wait_h > 0 and (sunny or cheaper_hours(obs, wait_h + 1) == 0),
        buy_kwh=max(full - spare_sun_kwh, 0.0) if cheap else 0.0,
        reserve_kwh=full if cheap else 0.0,
        sell_kwh=0.3 * full if sells else full,
        sun_heat_c=stored_low_c,
        sun_cool_c=stored_high_c,
        sun_tank_kwh=full_tank,
        sun_car_kwh=home.car.capacity_kwh,
    )
    follow(home, obs, aims, action)


@kernel
def _update(home: Home, transition: Transition, rng: Array) -> int:
    return 0


def _kernels(policy: Any) -> Kernels:
    @kernel
    def act(home: Home, obs: Array, mask: Array, rng: Array, action: Array) -> None:
        policy(home, obs, mask, rng, action, True)

    return Kernels(act, _update, policy)


class Thermostat(CompiledAgent):
    """Runs the smart home well, but blind to prices and forecasts. It learns nothing.

    It holds the edge of the comfort band, sets back at night and when nobody is in, and warms up
    an hour before the routine says that someone will be up. The tank stays full, the car charges
    on arrival, the appliance starts at once, and the battery stores spare PV for the house.

    Parameters
    ----------
    env : gymnasium.Env
        ``rlsuite/SmartHome-v0`` with continuous actions.
    seed : int, optional
    """

    kernels = _kernels(thermostat_policy)

    def __init__(self, env: gym.Env[Any, Any], *, seed: int | None = None) -> None:
        super().__init__(env, seed=seed)
        self.installation = Installation(self)
        self.memory = self.installation.home

    def get_state(self) -> dict[str, Any]:
        """Return the house."""
        return self.installation.get_state()

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over the house."""
        self.installation.set_state(state)
        self.memory = self.installation.home


class HomeRules(Thermostat):
    """The thermostat, with rules for prices and sun. It learns nothing.

    In the cheapest quarter of the day's price range it fills the tank, and the battery as far as
    the coming sun will not. It stores heat or cold before prices rise. The car and the appliance
    wait for their cheapest hours. Spare PV goes to the battery, tank, car and walls in turn.

    Parameters
    ----------
    env : gymnasium.Env
        ``rlsuite/SmartHome-v0`` with continuous actions.
    seed : int, optional
    """

    kernels = _kernels(_rules_policy)
