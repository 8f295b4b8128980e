"""An electric car, which leaves and returns with the occupants."""

from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from rlsuite.core.jit import kernel
from rlsuite.envs.home.section import Efficiency, KilowattHours, Kilowatts, Section


class Car(NamedTuple):
    """A car, whose `charger_kw` is zero if there is none."""

    capacity_kwh: float = 0.0
    start_kwh: float = 0.0
    charger_kw: float = 0.0
    #: What one kW from the charger adds in one step.
    kwh_per_kw: float = 1.0
    target_kwh: float = 0.0
    trip_kwh: float = 0.0


class CarSection(Section):
    """The ``[car]`` table."""

    capacity_kwh: KilowattHours = 60
    charger_kw: Kilowatts = 7
    charging_share: Efficiency = 0.9
    target_share: Annotated[float, Field(gt=0, le=1)] = 0.8
    trip_kwh: KilowattHours = 10

    @model_validator(mode="after")
    def _trip_fits(self) -> Self:
        if self.trip_kwh > self.target_share * self.capacity_kwh:
            raise ValueError("trip_kwh is more than target_share of capacity_kwh")
        return self

    def build(self, hours: float) -> Car:
        """Return what the kernels need. The car starts as it is after a usual trip."""
        target, trip = float(self.target_share * self.capacity_kwh), float(self.trip_kwh)
        full, charger = float(self.capacity_kwh), float(self.charger_kw)
        return Car(full, target - trip, charger, self.charging_share * hours, target, trip)


@kernel
def charging_to(car: Car, kwh: float, wanted_kwh: float) -> float:
    """Return the kW that come nearest to `wanted_kwh` in one step."""
    needed = (min(wanted_kwh, car.capacity_kwh) - kwh) / car.kwh_per_kw
    return min(max(needed, 0.0), car.charger_kw)


@kernel
def trip_kwh(car: Car, usual_trips: float) -> float:
    """Return what a trip takes from the battery. Beyond the target, it is charged on the way."""
    return min(usual_trips * car.trip_kwh, car.target_kwh)


@kernel
def depart(car: Car, kwh: float, trip: float) -> tuple[float, float]:
    """Return the charge on coming back, and the shortfall, which is made up on the road."""
    return max(kwh, car.target_kwh) - trip, max(car.target_kwh - kwh, 0.0)
