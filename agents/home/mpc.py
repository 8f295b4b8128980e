"""Model-predictive control: each hour, the optimum's programme on the forecasts that it sees."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.home.base import Installation
from rlsuite.agents.home.schedule import Outlook, Powers, Schedule
from rlsuite.agents.home.solving import solve
from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec
from rlsuite.core.jit import jit
from rlsuite.envs.home import features as f
from rlsuite.envs.home import occupants
from rlsuite.envs.home.building import Network, discretise
from rlsuite.envs.home.calendar import AHEAD
from rlsuite.envs.home.controls import MARGIN, SetPoints, follow, unheated_c
from rlsuite.envs.home.heat_pump import cooling_cop, heating_cop
from rlsuite.envs.home.house import Home
from rlsuite.envs.home.occupants import ASLEEP, AWAKE, AWAY, People, sampled_days
from rlsuite.envs.home.settlement import CAR, Term, settlement_terms
from rlsuite.envs.home.tank import tank_cop
from rlsuite.envs.home.tariff import export_prices

#: The chance of someone being in, by weekday, hour, whether someone is in now, and hours ahead.
PRESENCE_SHAPE = (7, 24, 2, AHEAD + 1)
_BALANCED_KW = 1e-3
_PATIENCE = 0.002


class Memory(NamedTuple):
    """What the controller carries from step to step: the `state` of `predict`."""

    first_c: float
    #: The mass's temperature, by the controller's own model.
    mass_c: float
    hours_left: float
    plan: Powers


def routine_presence(people: People) -> Array:
    """Return the chances of presence that the routine gives, in the `PRESENCE_SHAPE`."""
    present = (sampled_days(people)[..., occupants.DOING] != AWAY).astype(float)
    weekday, hour, now, lead = np.indices(PRESENCE_SHAPE)
    states = np.stack([1 - present, present])
    together = np.einsum("nwdh,wdk->nwhk", states, present, optimize=True)
    chances = (together + 1e-9) / (states.sum(axis=2)[..., None] + 1e-9)
    today, tomorrow = (weekday >= 5).astype(int), ((weekday + 1) % 7 >= 5).astype(int)
    later = (hour + lead) % 24
    table: Array = np.where(
        hour + lead < 24, chances[now, today, hour, later], present.mean(axis=1)[tomorrow, later]
    )
    return table


@jit
def _track(home: Home, obs: Array, planned: Array, start: bool, action: Array) -> float:
    """Follow the hour's plan for one step, and return the mass's temperature after it."""
    heat_kw, tank_kw, battery_kw, car_kw, grid_kw, planned_c = planned
    # The plan is for the end of the hour. The band holds throughout, unless the plan leaves it.
    air_c = unheated_c(home, home.thermal.air, obs) + home.thermal.air.heat * heat_kw
    low_c, high_c = min(obs[f.LOW_C], planned_c), max(obs[f.HIGH_C], planned_c)
    air_c = min(max(air_c, low_c + MARGIN), high_c - MARGIN)
    tank, cell = home.tank.store, home.battery.store
    tank_kwh = tank.kept * obs[f.TANK_KWH] + tank.hours * (tank_kw - obs[f.WATER_KW])
    car_kwh = obs[f.CAR_KWH] + home.car.kwh_per_kw * car_kw + MARGIN * (car_kw > 0)
    one_way = home.battery.efficiency
    inflow_kw = battery_kw * (one_way if battery_kw > 0 else 1 / one_way)
    least = most = cell.kept * obs[f.BATTERY_KWH] + cell.hours * inflow_kw
    if abs(grid_kw) < _BALANCED_KW:  # The battery keeps the meter still.
        least, most = 0.0, cell.capacity_kwh
    aims = SetPoints(
        air_c, air_c, tank_kwh, car_kwh, start, least, least, most, air_c, air_c, tank_kwh, car_kwh
    )
    follow(home, obs, aims, action)
    pump = home.heat_pump
    heat_kw = action[0] * (pump.heating_kw if action[0] > 0 else pump.cooling_kw)
    return float(unheated_c(home, home.thermal.mass, obs) + home.thermal.mass.heat * heat_kw)


class MPC(Agent):
    """Plans the smart home's next day each hour, and follows the plan's first hour.

    It knows the house's devices, the occupants' routine and its observations. `predict` carries
    the plan in its `state`; without one it plans afresh. It learns nothing.

    Parameters
    ----------
    env : gymnasium.Env
        ``rlsuite/SmartHome-v0`` with continuous actions.
    horizon_h : int
        How far to plan, up to the 24 hours that forecasts cover.
    thermal : Network, optional
        A model from `fit_thermal`, to use in place of the true one. The temperature of the mass
        is then estimated, not read.
    presence : array, optional
        The `table` of a `predict_presence` result, to use in place of the routine's chances.
    seed : int, optional
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        horizon_h: int = AHEAD,
        thermal: Sequence[float] | None = None,
        presence: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        self.installation = Installation(self)
        self.horizon_h = checks.integer("horizon_h", horizon_h, 1, AHEAD)
        self._network = None if thermal is None else _checked_network(thermal)
        self._given_presence = None if presence is None else _checked_presence(presence)
        # Plain data, so that the settings can be saved.
        self.settings |= {"thermal": self._network and list(self._network)}
        self.settings |= {"presence": self._given_presence}
        self._codec = Codec(self.observation_space, "observation")
        self._memory: Memory | None = None
        self._prepare()

    def _prepare(self) -> None:
        house, self._home = self.installation.house, self.installation.home
        self._hourly = house.build(1.0)
        self._loss_kw_per_k = (self._network or house.building.network()).loss_kw_per_k
        if self._network is not None:
            self._home = self._home._replace(thermal=discretise(self._network, self._home.hours))
            self._hourly = self._hourly._replace(thermal=discretise(self._network, 1.0))
        given, days = self._given_presence, sampled_days(self._home.people)
        self._presence = routine_presence(self._home.people) if given is None else given
        doing = days[..., occupants.DOING]
        self._asleep = (doing == ASLEEP).sum(axis=1) / np.maximum((doing != AWAY).sum(axis=1), 1)
        self._load_kw = days[..., occupants.LOAD].mean(axis=1)
        self._water_kw = days[..., occupants.WATER].mean(axis=1)
        self._most_water_kw = days[..., occupants.WATER].max(axis=1)
        if (measured := self.installation.usual_load_kw) is not None:
            self._load_kw = measured

    def begin(self) -> None:
        """Forget the plan."""
        self._memory = None

    def act(self, observation: Any) -> Any:
        """Return the next action of the episode that `begin` began."""
        action, self._memory = self._decide(self._codec.encode(observation)[0][0], self._memory)
        return action

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the action for one observation or a batch, and the plans to pass back in."""
        rows, single = self._codec.encode(observation)
        fresh = np.broadcast_to(state is None or np.asarray(episode_start, bool), len(rows))
        decided = [self._decide(row, None if fresh[i] else state[i]) for i, row in enumerate(rows)]
        actions, memories = zip(*decided, strict=True)
        return actions[0] if single else np.array(actions), memories

    def _decide(self, obs: Array, memory: Memory | None) -> tuple[Array, Memory]:
        now, left_h = obs.astype(float), float(obs[f.HOURS_LEFT])
        if memory is not None and left_h >= memory.hours_left:
            memory = None
        if self._network is not None:
            now[f.MASS_C] = now[f.AIR_C] if memory is None else memory.mass_c
        first_c = now[f.AIR_C] if memory is None else memory.first_c
        if memory is None or math.ceil(left_h - MARGIN) != math.ceil(memory.hours_left - MARGIN):
            outlook = self._outlook(now, first_c)
            schedule = Schedule(self._hourly, outlook, now)
            plan = schedule.powers(solve(schedule.model).x)
        else:
            plan = memory.plan
        planned = np.array([values[0] for values in (*plan[:4], plan.grid, plan.air_c)])
        action = np.zeros(5, np.float32)
        mass_c = _track(self._home, now, planned, bool(plan.start[0]), action)
        return action, Memory(first_c, mass_c, left_h, plan)

    def _outlook(self, now: Array, first_c: float) -> Outlook:
        home, comfort = self._hourly, self._hourly.comfort
        left_h = max(math.ceil(now[f.HOURS_LEFT] - MARGIN), 1)
        lead = np.arange(min(self.horizon_h + 1, left_h))
        hour, weekday, is_in = int(now[f.HOUR]) % 24, int(now[f.WEEKDAY]) % 7, now[f.PRESENT] > 0.5
        weekend = (weekday + (hour + lead) // 24) % 7 >= 5
        clock = weekend.astype(int), (hour + lead) % 24

        def series(reading: int, later: Array) -> Any:
            return np.concatenate([[now[reading]], later[: lead.size - 1]])

        present: Any = series(f.PRESENT, self._presence[weekday, hour, int(is_in), 1:])
        asleep = present * self._asleep[clock]
        asleep[0] = is_in and now[f.LOW_C] < comfort.low_c[AWAKE] - MARGIN
        chances = {AWAY: 1 - present, ASLEEP: asleep, AWAKE: present - asleep}
        # An hour's last temperature is the next one's first, so the next band counts a little too.
        carried = self._home.hours / 2
        bands = [
            (p + carried * np.append(p[1:], 0), comfort.low_c[doing], comfort.high_c[doing])
            for doing, p in chances.items()
        ]
        trips = np.full(lead.size, np.nan)
        if is_in and (leaving := math.ceil(now[f.DEPARTURE_H] - MARGIN)) <= lead.size:
            trips[max(leaving - 1, 0)] = home.car.trip_kwh * (1 - present[leaving:].min(initial=1))
        loads, load_kw = [], series(f.LOAD_KW, self._load_kw[clock][1:])
        gains_kw: Any = occupants.gains_kw(home.people, present, load_kw)
        if now[f.APPLIANCE_WAIT_H] > 0:
            loads = [(0, math.ceil(now[f.APPLIANCE_WAIT_H] - MARGIN))]
        load_kw += home.appliance.power_kw * np.clip(now[f.APPLIANCE_RUN_H] - lead, 0, 1)
        outdoor_c, price = series(f.OUTDOOR_C, now[f.OUTDOORS :]), series(f.PRICE, now[f.PRICES :])
        sun_kw = series(f.SUN_KW, now[f.SUNS :])
        terms = settlement_terms(home, first_c, price, outdoor_c)
        if lead.size < left_h:
            floating_c = (outdoor_c + (sun_kw + gains_kw) / self._loss_kw_per_k).mean()
            terms = _carried_over(home, terms[CAR].credit, outdoor_c.mean(), floating_c)
        elif not is_in:
            terms[CAR] = Term(0.0, 0.0, 0.0)
        # Spare sun now is surer than spare sun later, so of two equal plans, use it first.
        export_price = export_prices(home.grid, price)
        export_price = export_price + _PATIENCE * lead * np.maximum(price - export_price, 0)
        return Outlook(
            outdoor_c=outdoor_c,
            sun_kw=sun_kw,
            gains_kw=gains_kw,
            pv_kw=series(f.PV_KW, now[f.PVS :]).clip(0),
            load_kw=load_kw,
            water_kw=series(f.WATER_KW, self._water_kw[clock][1:]).clip(0),
            price=price,
            export_price=export_price,
            bands=bands,
            plugged=is_in * present**4,
            trips=trips,
            loads=loads,
            terms=terms,
            tank_reserve_kwh=np.append(self._most_water_kw[clock][1:], 0) - home.tank.heating_kw,
        )

    def get_state(self) -> dict[str, Any]:
        """Return the house."""
        return self.installation.get_state()

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over the house."""
        self.installation.set_state(state)
        self._prepare()


def _carried_over(home: Home, cheapest: float, outdoor_c: float, floating_c: float) -> list[Term]:
    """Value what is left at the horizon below the cheapest way to replace it.

    Heat or cold in the walls is worth something as far as the house, left alone, would need it.
    """
    pump, band = home.heat_pump, home.comfort
    cold, hot = (
        min(max(beyond_k / 4 + 0.5, 0.0), 1.0)
        for beyond_k in (band.low_c[AWAKE] - floating_c, floating_c - band.high_c[AWAKE])
    )
    walls = cold / heating_cop(pump, outdoor_c) - hot / cooling_cop(pump, outdoor_c)
    shares = 0.7 * walls, 0.7 / tank_cop(home.tank, outdoor_c), 0.8, 1.0
    return [Term(0.0, share * cheapest, share * cheapest) for share in shares]


def _checked_network(values: Sequence[float]) -> Network:
    if np.shape(values) != (len(Network._fields),):
        raise ValueError(f"thermal must be what fit_thermal returns; got {values!r:.100}.")
    lows = [1e-9] * 5 + [-1e3] * 5
    return Network(*map(checks.number, Network._fields, values, lows, [1e6] * len(lows)))


def _checked_presence(presence: Any) -> Array:
    table = np.asarray(getattr(presence, "table", presence), float)
    if table.shape != PRESENCE_SHAPE or not ((table >= 0) & (table <= 1)).all():
        raise ValueError(
            f"presence must be what predict_presence returns, or chances of shape {PRESENCE_SHAPE}."
        )
    return table
