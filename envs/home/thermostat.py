"""A house small enough to be a finite MDP: one temperature, one heat pump, one day repeated."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.mdp import FiniteMDP
from rlsuite.envs.finite.env import FiniteMDPEnv
from rlsuite.envs.home import occupants
from rlsuite.envs.home.heat_pump import heating_cop
from rlsuite.envs.home.house import HouseSource, read_house

POWERS = {"off": 0.0, "half": 0.5, "full": 1.0}
#: The indoor temperatures, and how far each kind of weather is from the mean.
INDOOR_C = np.arange(14.0, 26.01, 0.5)
WEATHER_K = {"cold": -4.0, "usual": 0.0, "mild": 4.0}
_DAILY_SWING_K, _WARMEST_H, _WEATHER_CHANGES = 3.0, 15, 0.05


class Room(NamedTuple):
    """A state of the thermostat problem."""

    weather: str
    hour: int
    indoor_c: float


def thermostat_mdp(house: HouseSource = "all_electric", outdoor_c: float = 3.0) -> FiniteMDP:
    """Return the problem of heating a house through winter weekdays, hour by hour.

    Air and mass are one temperature. It moves exactly for an hour, and is then rounded up or down
    at random, so that its mean is right. The weather drifts between three kinds.
    """
    spec, mean_c = read_house(house), checks.number("outdoor_c", outdoor_c, -40, 20)
    if spec.heat_pump is None:
        raise ValueError("The thermostat problem needs a house with a [heat_pump].")
    home, network = spec.build(1.0), spec.building.network()
    loss, comfort, kinds = network.loss_kw_per_k, home.comfort, list(WEATHER_K)
    kept = math.exp(-loss / (network.air_kwh_per_k + network.mass_kwh_per_k))
    prices = spec.tariff.retail(spec.tariff.scheduled(np.arange(24.0), np.zeros(24, bool)))
    doing = occupants.sampled_days(home.people)[0, :, :, occupants.DOING].astype(int)
    low_c, high_c = (np.array(band)[doing][..., None] for band in (comfort.low_c, comfort.high_c))
    discomfort = np.maximum(np.maximum(low_c - INDOOR_C, INDOOR_C - high_c), 0).mean(axis=0)

    def outcomes(room: Room, action: str) -> Iterator[tuple[float, Room, float]]:
        swing_k = _DAILY_SWING_K * math.cos((room.hour - _WARMEST_H) * math.pi / 12)
        outside_c = mean_c + WEATHER_K[room.weather] + swing_k
        heat_kw = POWERS[action] * home.heat_pump.heating_kw
        bill = prices[room.hour] * heat_kw / heating_cop(home.heat_pump, outside_c)
        settled_c = outside_c + heat_kw / loss
        after_c = settled_c + (room.indoor_c - settled_c) * kept
        below, up = divmod(float(np.interp(after_c, INDOOR_C, np.arange(INDOOR_C.size))), 1)
        now = kinds.index(room.weather)
        near = {kinds[i]: _WEATHER_CHANGES for i in (now - 1, now + 1) if 0 <= i < len(kinds)}
        for weather, chance in (near | {room.weather: 1 - sum(near.values())}).items():
            for level, share in (int(below), 1 - up), (int(below) + 1, up):
                if share > 0:
                    after = Room(weather, (room.hour + 1) % 24, float(INDOOR_C[level]))
                    suffered = comfort.price_per_kh * discomfort[room.hour, level]
                    yield chance * share, after, -bill - suffered

    rooms = [Room(kind, hour, float(c)) for kind in kinds for hour in range(24) for c in INDOOR_C]
    start = Room("usual", 0, 20.0)
    return FiniteMDP.from_function(outcomes, start=start, actions=list(POWERS), states=rooms)


class ThermostatEnv(FiniteMDPEnv):
    """The heating of a house as an exact finite MDP: ``rlsuite/Thermostat-v0``.

    The 1,800 states are the weather, the hour and the indoor temperature in steps of 0.5 K. The
    actions run the heat pump at nothing, half or full power for an hour. The reward is minus the
    bill and the discomfort that the weekday routine would feel on average. An episode starts at
    midnight at 20 °C, never terminates, and is cut after a week.

    Parameters
    ----------
    house : str, path, dict or House
        Its building, heat pump, occupants, comfort and tariff schedule count.
    outdoor_c : float
        The mean outdoor temperature.
    """

    def __init__(
        self,
        house: HouseSource = "all_electric",
        *,
        outdoor_c: float = 3.0,
        render_mode: str | None = None,
    ) -> None:
        self.house = read_house(house)
        super().__init__(thermostat_mdp(self.house, outdoor_c), render_mode=render_mode)

    def new_painter(self) -> Any:
        """Return what draws this env."""
        return _ThermostatPainter(self.mdp)

    def portable_options(self) -> dict[str, Any]:
        """Return the house's tables in place of its file."""
        return {"house": self.house.tables()}


class _ThermostatPainter(NamedTuple):
    """Draws the policy, or else the values, over hour and temperature in the current weather."""

    mdp: FiniteMDP

    def picture(self, agent: Any, state: int | None) -> Array:
        from rlsuite.core import drawing as d

        levels, (left, top, wide, high) = INDOOR_C.size, (52, 36, 20, 11)
        kind, place = divmod(24 * levels if state is None else state, 24 * levels)
        values, policy = d.learned(agent, self.mdp.action_mask)
        shades = np.array([(214, 230, 242), (246, 203, 120), d.RED, d.TILE], np.uint8)
        colours = shades[np.full(self.mdp.n_states, -1) if policy is None else policy]
        canvas, bottom = d.Canvas(556, 372), top + high * levels
        if policy is None and values is not None:
            shares, least, most = d.shares_of(values, np.isfinite(values))
            colours = d.heat(shares)
            canvas.colour_bar("value", least, most, (290, bottom + 44))
        elif policy is not None:
            for i, name in enumerate(POWERS):
                canvas.box(190 + 76 * i, bottom + 38, 12, 12, tuple(shades[i]), radius=2)
                canvas.text(name, (208 + 76 * i, bottom + 44), size=12, anchor="midleft")
        cells = colours.reshape(-1, 24, levels, 3)[kind].swapaxes(0, 1)[::-1]
        canvas.paste(cells, left, top, 24 * wide, levels * high)
        canvas.text(f"Heating in {list(WEATHER_K)[kind]} weather", (left, 18), anchor="midleft")
        for hour in range(0, 25, 3):
            canvas.text(f"{hour}:00", (left + hour * wide, bottom + 13), size=11, colour=d.MUTED)
        for level in range(0, levels, 4):
            at = left - 6, bottom - (level + 0.5) * high
            canvas.text(f"{INDOOR_C[level]:.0f} °C", at, size=11, colour=d.MUTED, anchor="midright")
        pixels, (hour, level) = canvas.pixels(), divmod(place, levels)
        if state is not None:
            d.stamp_token(pixels, (left + (hour + 0.5) * wide, bottom - (level + 0.5) * high), 7)
        return pixels
