"""The tariff, and the meter that applies it."""

from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.envs.home.section import ClockHour, Kilowatts, Money, Section, Share

#: What to multiply a file's prices by to get prices per kWh.
PRICE_UNITS = {"per_kwh": 1.0, "cents_per_kwh": 0.01, "per_mwh": 0.001}
_USUAL_EXPORT_PER_KWH = 0.06


class Grid(NamedTuple):
    """The connection's limits, and the export price as a function of the import price."""

    import_limit_kw: float
    export_limit_kw: float
    export_offset: float
    export_slope: float
    export_capped: bool


class Period(Section):
    """Hours of the day with a price of their own. They may run past midnight."""

    from_h: ClockHour
    to_h: ClockHour
    price_per_kwh: Money
    days: Literal["all", "weekdays", "weekends"] = "all"

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.from_h == self.to_h:
            raise ValueError("from_h equals to_h. A whole day runs from 0 to 24")
        return self


class Tariff(Section):
    """The ``[tariff]`` table. Import costs (price + surcharge) * (1 + tax)."""

    price_per_kwh: Money = 0.28
    periods: list[Period] = Field(default_factory=list)
    file: str | None = None
    file_unit: Literal["per_kwh", "cents_per_kwh", "per_mwh"] | None = None
    surcharge_per_kwh: Money = 0
    tax_share: Share = 0
    export_per_kwh: Money | None = None
    export_share_of_price: Annotated[float, Field(ge=0, le=2)] = 0
    import_limit_kw: Kilowatts = 17
    export_limit_kw: Annotated[float, Field(ge=0, le=1000)] = 17

    def scheduled(self, clock_h: Array, weekend: Array) -> Array:
        """Return the price before surcharge and tax. Where periods overlap, the last counts."""
        prices = np.full(len(clock_h), float(self.price_per_kwh))
        for period in self.periods:
            after, before = clock_h >= period.from_h, clock_h < period.to_h
            within = after & before if period.from_h < period.to_h else after | before
            if period.days != "all":
                within &= weekend == (period.days == "weekends")
            prices[within] = period.price_per_kwh
        return prices

    def retail(self, prices: Array) -> Array:
        """Add the surcharge and the tax."""
        return (prices + self.surcharge_per_kwh) * (1 + self.tax_share)

    def build(self) -> Grid:
        """Return what the kernels need."""
        share, fixed = self.export_share_of_price, self.export_per_kwh
        unstated = fixed is None and share == 0
        offset = (
            _USUAL_EXPORT_PER_KWH if unstated else fixed or 0.0
        ) - share * self.surcharge_per_kwh
        limits = float(self.import_limit_kw), float(self.export_limit_kw)
        return Grid(*limits, float(offset), share / (1 + self.tax_share), unstated)


def export_prices(grid: Grid, import_prices: Array) -> Array:
    """Return what export earns. Unless the tariff states it, that is never more than import."""
    earned = grid.export_offset + grid.export_slope * import_prices
    return np.minimum(earned, import_prices) if grid.export_capped else earned


@kernel
def _hourly_bill(net_kw: float, price: float, export_price: float) -> float:
    return net_kw * (price if net_kw > 0 else export_price)


@kernel
def exchange(
    grid: Grid, demand_kw: float, pv_kw: float, price: float, export_price: float
) -> float:
    """Return the import (negative for export). PV is cut back at the limit, or when that pays."""
    least = max(demand_kw - pv_kw, -grid.export_limit_kw)
    if price >= 0 and export_price >= 0:
        return least
    best, most = least, max(min(demand_kw, grid.import_limit_kw), least)
    for net_kw in (min(max(0.0, least), most), most):
        if _hourly_bill(net_kw, price, export_price) < _hourly_bill(best, price, export_price):
            best = net_kw
    return best
