"""The forecast's report."""

import calendar
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlsuite.core.timeseries import TimeSeries
from rlsuite.lab.forecasting.result import MAIN, Forecast
from rlsuite.lab.forecasting.scores import near_zero
from rlsuite.lab.plot import COLOURS
from rlsuite.lab.report import Report, cell_text, new_figure

_INK = "#262e3e"
_LISTED = 10


def forecast_report(result: Forecast) -> Report:
    """Return a page of the live forecast, the scores, where the errors lie, and what was read."""
    series, coming = result.series, result.forecast
    report = Report("Load forecast", series.name)
    tested = result.backtest.dropna().assign(error=lambda t: t["forecast"] - t["actual"])
    peak = coming.loc[coming["forecast"].idxmax()]
    unit = f" {series.unit}".rstrip()
    report.section(
        "The forecast",
        f"It peaks at {cell_text(peak['forecast'])}{unit} on {peak['time']:%A %d %B %Y at %H:%M}. "
        "The forecast is a median: the load is as likely to lie above it as below. "
        "The load should fall within the band four times in five.",
    )
    for line in str(result.energy).splitlines():
        report.text(line)
    report.figures({"The last days and the forecast": forecast_figure(result)})

    report.section("The backtest", next(n for n in result.notes if n.startswith("Backtest:")))
    add_scores(report, result)
    for note in result.notes:
        if note.startswith(("Weather:", "MAPE:")):
            report.text(note)
    last = result.backtest.tail(14 * series.per_day)
    report.figures({"The end of the backtest": _band_figure(series, last, last)})
    report.figures(
        {
            "Errors by hour of the day": _errors_figure(
                result, result.points.index.hour, "local hour"
            ),
            "Errors by weekday": _errors_figure(result, result.points.index.day_of_week, ""),
        }
    )

    report.section("The worst days")
    days = tested.assign(size=tested["error"].abs()).groupby(tested["time"].dt.date)
    means = days[["size", "error", "actual"]].mean()[days.size() >= days.size().median() / 2]
    report.table(
        (
            {"day": f"{day:%a %d %b %Y}", "MAE": size, "mean error": error, "mean load": load}
            for day, size, error, load in means.nlargest(_LISTED, "size").itertuples()
        ),
        "A positive mean error is a forecast that was too high.",
    )

    report.section("Unusual readings")
    if rows := _unusual(series, tested):
        report.table(rows)
    else:
        report.text("None were found.")

    report.section("The experts", "Their weights in the mixture at the end of the backtest.")
    report.table({"expert": name, "weight %": round(100 * w)} for name, w in result.weights.items())
    report.section("What was read")
    for note in result.notes:
        report.text(note)
    return report


def add_scores(report: Report, result: Forecast) -> None:
    """Add the table of scores, with a key to its columns."""
    small = near_zero(result.backtest["actual"].to_numpy())
    ranking = "scaled MAE, since load near zero makes MAPE meaningless" if small else "MAPE"
    report.table(
        result.scores.reset_index().to_dict("records"),
        f"Ranked by {ranking}. Scaled MAE divides each error by the usual error of repeating "
        "yesterday, and skill is the share of that forecast's error that is saved. Bias is the sum "
        "of the errors as a share of the load, and is negative for a forecast that is too low. "
        "Pinball loss is the mean over the 10%, 50% and 90% quantiles, and coverage should be "
        "80%. Gaps are not scored.",
    )


def forecast_figure(result: Forecast) -> Figure:
    """Return the live forecast after the last days' load."""
    series = result.series
    recent = series.values.tail(max(4 * series.per_day, 28))
    history = pd.DataFrame({"time": recent.index, "actual": recent.to_numpy()})
    return _band_figure(series, result.forecast, history)


def _axes(series: TimeSeries, width: float, label: str) -> tuple[Figure, Any]:
    figure = new_figure(width)
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e9e8e3")
    axes.set_axisbelow(True)
    axes.set_ylabel(f"{label} ({series.unit})" if series.unit else label, parse_math=False)
    return figure, axes


def _band_figure(series: TimeSeries, forecast: Any, measured: Any) -> Figure:
    figure, axes = _axes(series, 10.8, "load")
    times, blue = forecast["time"], COLOURS[0]
    axes.plot(measured["time"], measured["actual"], color=_INK, linewidth=1.1, label="load")
    marker = "o" if len(forecast) < 4 else None
    axes.plot(
        times,
        forecast["forecast"],
        color=blue,
        linewidth=1.6,
        marker=marker,
        label="median forecast",
    )
    band = forecast["q10"], forecast["q90"]
    axes.fill_between(times, *band, color=blue, alpha=0.2, linewidth=0, label="10% to 90%")
    shown = pd.concat([measured["time"].dt.tz_convert(series.zone), times]).drop_duplicates()
    days = shown.groupby(shown.dt.date).min()
    ticks = days[(days.dt.hour == 0) | (days > days.iloc[0])].iloc[:: 1 + len(days) // 9]
    axes.set_xticks(list(ticks), list(ticks.dt.strftime("%a %d %b")))
    axes.margins(x=0.01)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def _errors_figure(result: Forecast, keys: Any, label: str) -> Figure:
    figure, axes = _axes(result.series, 5.2, "MAE")
    names = [
        name for name in (MAIN, "Yesterday", "Last week", "Operator") if name in result.scores.index
    ]
    errors = result.points[names].sub(result.backtest["actual"].to_numpy(), axis=0).abs()
    means = errors.groupby(np.asarray(keys)).mean()
    for name, colour in zip(names, COLOURS, strict=False):
        axes.plot(means.index, means[name], "o-", color=colour, markersize=3, label=name)
    if label:
        axes.set(xlabel=label, xticks=range(0, 24, 3))
    else:
        axes.set_xticks(range(7), list(calendar.day_abbr))
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside upper center", ncols=4, frameon=False, columnspacing=1)
    return figure


def _unusual(series: TimeSeries, tested: Any) -> list[dict[str, Any]]:
    """Return the reader's suspects, and the readings that fell farthest outside the band."""
    width = tested["q90"] - tested["q10"]
    surprise = tested["error"].abs() / width.clip(lower=max(width.mean() / 4, 1e-300))
    far = tested.loc[surprise[surprise > 3].nlargest(_LISTED).index]
    found = {
        row.time: (row.actual, f"the forecast was {cell_text(row.forecast)}")
        for row in far.itertuples()
    }
    found |= {
        row.time: (row.value, row.reason)
        for row in series.suspects().tail(2 * _LISTED).itertuples()
    }
    return [
        {"time": f"{time:%a %d %b %Y %H:%M}", "reading": value, "why": reason}
        for time, (value, reason) in sorted(found.items())
    ]
