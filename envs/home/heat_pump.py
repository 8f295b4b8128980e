"""A heat pump that heats and cools the air."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from rlsuite.core.jit import kernel
from rlsuite.envs.home.section import Section

Output = Annotated[float, Field(ge=0, le=1000)]
_GROUND_C = 10.0
#: Cooling lifts heat from a coil at this temperature to one this far above the source.
_COIL_C, _APPROACH_K = 7.0, 5.0


class HeatPump(NamedTuple):
    """The most heat that it delivers and removes. Both are zero if there is none."""

    heating_kw: float = 0.0
    cooling_kw: float = 0.0
    supply_c: float = 35.0
    ground_source: bool = False


class HeatPumpSection(Section):
    """The ``[heat_pump]`` table."""

    heating_kw: Output = 9
    cooling_kw: Output = 6
    supply_c: Annotated[float, Field(ge=25, le=75)] = 40
    source: Literal["air", "ground"] = "air"

    def build(self) -> HeatPump:
        """Return what the kernels need."""
        sizes = float(self.heating_kw), float(self.cooling_kw), float(self.supply_c)
        return HeatPump(*sizes, self.source == "ground")


@kernel
def cop(sink_c: float, outdoor_c: float, ground_source: bool) -> float:
    """Return the heat delivered for each kWh of electricity.

    The lift is held within the range of the published fit.

    References
    ----------
    Staffell, Brett, Brandon and Hawkes (2012), "A review of domestic heat pumps".
    """
    if ground_source:
        lift = min(max(sink_c - _GROUND_C, 20.0), 60.0)
        return 8.77 - 0.150 * lift + 0.000734 * lift * lift
    lift = min(max(sink_c - outdoor_c, 15.0), 60.0)
    return 6.81 - 0.121 * lift + 0.000630 * lift * lift


@kernel
def heating_cop(pump: HeatPump, outdoor_c: float) -> float:
    """Return the heat delivered for each kWh of electricity."""
    return cop(pump.supply_c, outdoor_c, pump.ground_source)


@kernel
def cooling_cop(pump: HeatPump, outdoor_c: float) -> float:
    """Return the heat removed for each kWh: what is delivered outside, less the work."""
    source_c = _GROUND_C if pump.ground_source else outdoor_c
    return cop(source_c + _APPROACH_K, _COIL_C, False) - 1.0
