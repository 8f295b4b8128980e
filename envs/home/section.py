"""What the sections of a house file share, and the equation of every store of energy."""

import math
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Efficiency = Annotated[float, Field(ge=0.3, le=1)]
Kilowatts = Annotated[float, Field(gt=0, le=1000)]
KilowattHours = Annotated[float, Field(gt=0, le=10_000)]
Money = Annotated[float, Field(ge=-1e5, le=1e5)]
Penalty = Annotated[float, Field(gt=0, le=1e6)]
ClockHour = Annotated[float, Field(ge=0, le=24)]


class Section(BaseModel):
    """A table of a house file. Unknown keys, and values of the wrong type, are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Store(NamedTuple):
    """A leaky store over one step: ``next_kwh = kept * kwh + hours * inflow_kw``."""

    capacity_kwh: float
    start_kwh: float
    kept: float
    #: The step's length, less what leaks of the inflow within the step.
    hours: float


def store(capacity_kwh: float, start_kwh: float, loss_share_per_day: float, hours: float) -> Store:
    """Solve dE/dt = inflow - rate * E exactly, so that the step length changes nothing."""
    rate = -math.log1p(-loss_share_per_day) / 24
    effective = -math.expm1(-rate * hours) / rate if rate else hours
    return Store(float(capacity_kwh), float(start_kwh), math.exp(-rate * hours), effective)
