"""What an episode's end charges for emptied stores, so that emptying them gains nothing.

A store that ends below its start is refilled at the dearest price of the episode. A fuller
battery earns the lowest price that it could have fetched, and a fuller car the cheapest charge
that it saves. The walls count as a store of heat or, if the episode starts warm, of cold.
"""

from typing import NamedTuple

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.envs.home.heat_pump import cooling_cop, heating_cop
from rlsuite.envs.home.house import Home
from rlsuite.envs.home.occupants import AWAKE
from rlsuite.envs.home.tank import tank_cop
from rlsuite.envs.home.tariff import export_prices

#: The stores, in the order of the rows of `settlement_terms`.
WALLS, TANK, BATTERY, CAR = range(4)


class Term(NamedTuple):
    """The price of each kWh that a store ends below `start_kwh`, and the credit above it."""

    start_kwh: float
    charge: float
    credit: float
    #: -1 if the store holds cold.
    sign: float = 1.0


def settlement_terms(home: Home, start_c: float, prices: Array, outdoor_c: Array) -> list[Term]:
    """Return the terms for an episode that starts at `start_c` and has these prices and weather."""
    earned = export_prices(home.grid, prices)
    dearest, cheapest = max(prices.max(), earned.max(), 0.0), max(prices.min(), 0.0)
    coldest, pump = float(outdoor_c.min()), home.heat_pump
    sign = 1.0 if 2 * start_c < home.comfort.low_c[AWAKE] + home.comfort.high_c[AWAKE] else -1.0
    worst = heating_cop(pump, coldest) if sign > 0 else cooling_cop(pump, float(outdoor_c.max()))
    heat = sign * walls_kwh(home, start_c, start_c)
    one_way, charging = home.battery.efficiency, home.hours / home.car.kwh_per_kw
    fetched = min(cheapest, max(earned.min(), 0.0))
    return [
        Term(heat, home.conditioned * dearest / worst, 0.0, sign),
        Term(home.tank.store.start_kwh, dearest / tank_cop(home.tank, coldest), 0.0),
        Term(home.battery.store.start_kwh, dearest / one_way, fetched * one_way),
        Term(home.car.start_kwh, dearest * charging, cheapest),
    ]


@kernel
def walls_kwh(home: Home, air_c: float, mass_c: float) -> float:
    """Return the heat that the building holds above 0 °C."""
    return home.thermal.air_kwh_per_k * air_c + home.thermal.mass_kwh_per_k * mass_c


@kernel
def settle(term: Array, kwh: float) -> float:
    """Return what a store that ends with `kwh` costs, given its `Term` as an array."""
    lacking: float = term[0] - term[3] * kwh
    return lacking * float(term[1] if lacking > 0 else term[2])
