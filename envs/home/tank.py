"""A stratified hot-water tank: hot above cold, so its state is the heat that it holds."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from rlsuite.core.jit import kernel
from rlsuite.envs.home.heat_pump import cop
from rlsuite.envs.home.section import Kilowatts, Section, Share, Store, store

WATER_KWH_PER_LITRE_K = 4.186 / 3600
MAINS_C = 10.0


class Tank(NamedTuple):
    """A tank and its own heater, whose `heating_kw` is zero if there is none."""

    store: Store = Store(0.0, 0.0, 1.0, 1.0)
    heating_kw: float = 0.0
    hot_c: float = 55.0
    resistive: bool = False


class TankSection(Section):
    """The ``[tank]`` table."""

    volume_litres: Annotated[float, Field(ge=10, le=20_000)] = 250
    hot_c: Annotated[float, Field(ge=40, le=90)] = 55
    heating_kw: Kilowatts = 3
    heater: Literal["heat_pump", "resistive"] = "heat_pump"
    loss_share_per_day: Annotated[float, Field(ge=0, le=0.9)] = 0.12
    start_share: Share = 0.3

    def build(self, hours: float) -> Tank:
        """Return what the kernels need, for steps of `hours`."""
        full = self.volume_litres * WATER_KWH_PER_LITRE_K * (self.hot_c - MAINS_C)
        held = store(full, self.start_share * full, self.loss_share_per_day, hours)
        return Tank(held, float(self.heating_kw), float(self.hot_c), self.heater == "resistive")


@kernel
def tank_cop(tank: Tank, outdoor_c: float) -> float:
    """Return the heat stored for each kWh of electricity."""
    return 1.0 if tank.resistive else cop(tank.hot_c, outdoor_c, False)


@kernel
def heating_to(tank: Tank, kwh: float, wanted_kwh: float, drawn_kw: float) -> float:
    """Return the heat, in kW, that comes nearest to `wanted_kwh` by the end of the step."""
    held = tank.store
    needed = (min(wanted_kwh, held.capacity_kwh) - held.kept * kwh) / held.hours + drawn_kw
    return min(max(needed, 0.0), tank.heating_kw)


@kernel
def next_tank(tank: Tank, kwh: float, heating_kw: float, drawn_kw: float) -> tuple[float, float]:
    """Return the heat held after a step, and the kW of the draw that ran cold."""
    held = tank.store
    after = held.kept * kwh + held.hours * (heating_kw - drawn_kw)
    return min(max(after, 0.0), held.capacity_kwh), max(-after, 0.0) / held.hours
