"""Forecasting's part of the demo."""

import dataclasses
from typing import Any

import pandas as pd

from rlsuite.envs.load import sources
from rlsuite.lab.forecasting.pages import add_scores, forecast_figure
from rlsuite.lab.forecasting.pipeline import forecast
from rlsuite.lab.report import Report

_DAYS, _TESTED = 200, 56


def demo(report: Report) -> Any:
    """Backtest the forecasters on some months of the Portuguese clients."""
    whole = sources.as_series("portugal")
    kept = whole.values[:"2014-11-20"].tail(_DAYS * whole.per_day)
    series = dataclasses.replace(whole, values=kept, estimates=kept)
    result = forecast(series, country="PT", backtest=_TESTED, learner="none")
    report.section(
        "Load forecasting",
        f"{sources.SHIPPED['portugal'].credit} Each midnight, the next 24 hours are forecast from "
        f"earlier load alone. The last {_TESTED} of {_DAYS} days are scored. "
        "The best possible error is zero.",
    )
    add_scores(report, result)
    report.figures({"The last days and the forecast": forecast_figure(result)})
    regret = _TESTED * result.scores["scaled MAE"].to_numpy()
    rows = {"agent": result.scores.index, "mean_return": -regret, "optimum": 0.0, "regret": regret}
    return pd.DataFrame({"env": "Portuguese load", **rows})
