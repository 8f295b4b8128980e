"""What `forecast` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlsuite.core.files import StrPath
from rlsuite.core.timeseries import TimeSeries
from rlsuite.lab.forecasting.energy import Energy
from rlsuite.lab.report import Report, write_csv

MAIN = "Mixture"
FILES = ("forecast.csv", "backtest.csv", "report.html")


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """A live forecast, and the backtest that says how far to trust it.

    Attributes
    ----------
    forecast : DataFrame
        The local `time` at which each step starts, and its `forecast`, `q10` and `q90`.
        `forecast` is a median, so the sum of a spiky load's falls short. Use `energy` for totals.
    backtest : DataFrame
        The same, and `actual`, which is empty where the step was not measured.
    energy : Energy
        The `expected` total of the forecast, its parts `by_day`, their `unit`, and a `backtest`
        of that estimate.
    scores : DataFrame
        A row for each model, best first.
    points : DataFrame
        Each model's point forecasts in the backtest.
    weights : mapping
        Each expert's final weight in the mixture.
    series : TimeSeries
        The load as it was read.
    notes : tuple of str
        What was read, and how it was used.
    """

    forecast: Any
    backtest: Any
    energy: Energy
    scores: Any
    points: Any
    weights: Mapping[str, float]
    series: TimeSeries
    notes: tuple[str, ...]

    def write(self, out: StrPath) -> None:
        """Write `forecast.csv`, `backtest.csv` and `report.html` to a folder."""
        report = self._report()
        for name, table in zip(FILES, (self.forecast, self.backtest), strict=False):
            write_csv(
                table.assign(time=[time.isoformat() for time in table["time"]]), Path(out) / name
            )
        report.write(Path(out) / FILES[-1])

    def _report(self) -> Report:
        from rlsuite.lab.forecasting.pages import forecast_report

        return forecast_report(self)

    def _repr_html_(self) -> str:
        """Show the report in a notebook."""
        return self._report()._repr_html_()

    def __repr__(self) -> str:
        scores = self.scores.to_string(float_format="{:.4g}".format, na_rep="–")
        return "\n".join([*self.notes, "", scores, "", str(self.energy)])
