"""A home battery. Power is measured on the house's side of the inverter."""

import math
from typing import Annotated, NamedTuple

from pydantic import Field

from rlsuite.core.jit import kernel
from rlsuite.envs.home.section import (
    Efficiency,
    KilowattHours,
    Kilowatts,
    Section,
    Share,
    Store,
    store,
)


class Battery(NamedTuple):
    """A battery, whose `power_kw` is zero if there is none. `efficiency` is for one way."""

    store: Store = Store(0.0, 0.0, 1.0, 1.0)
    power_kw: float = 0.0
    efficiency: float = 1.0


class BatterySection(Section):
    """The ``[battery]`` table."""

    capacity_kwh: KilowattHours = 10
    power_kw: Kilowatts = 5
    round_trip_share: Efficiency = 0.9
    loss_share_per_day: Annotated[float, Field(ge=0, le=0.5)] = 0.002
    start_share: Share = 0

    def build(self, hours: float) -> Battery:
        """Return what the kernels need, for steps of `hours`."""
        full = self.capacity_kwh
        held = store(full, self.start_share * full, self.loss_share_per_day, hours)
        return Battery(held, float(self.power_kw), math.sqrt(self.round_trip_share))


@kernel
def power_to(battery: Battery, kwh: float, wanted_kwh: float) -> float:
    """Return the kW (negative to discharge) that come nearest to `wanted_kwh` in one step."""
    held = battery.store
    inflow = (min(max(wanted_kwh, 0.0), held.capacity_kwh) - held.kept * kwh) / held.hours
    power = inflow / battery.efficiency if inflow > 0 else inflow * battery.efficiency
    return min(max(power, -battery.power_kw), battery.power_kw)


@kernel
def next_battery(battery: Battery, kwh: float, power_kw: float) -> float:
    """Return the charge after a step."""
    held = battery.store
    inflow = power_kw * battery.efficiency if power_kw > 0 else power_kw / battery.efficiency
    return min(max(held.kept * kwh + held.hours * inflow, 0.0), held.capacity_kwh)
