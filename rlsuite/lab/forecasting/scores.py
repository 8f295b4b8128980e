"""Scores forecasts on the steps that were measured."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core import checks
from rlsuite.core.arrays import Array

LEVELS = (0.1, 0.5, 0.9)


def near_zero(actual: Array) -> bool:
    """Return whether load is so often small or negative that percentage errors mislead."""
    return bool(np.nanquantile(actual, 0.02) <= 0.3 * np.nanmean(np.abs(actual)))


def dropouts(actual: Array) -> Array:
    """Return which readings are so near zero that one of them could swamp a MAPE."""
    return np.asarray(actual < 0.05 * np.nanmean(actual))


def dropout_notes(actual: Array, times: Any) -> list[str]:
    """Return a line that names the readings that MAPE leaves out, if there are any."""
    if near_zero(actual) or not (tiny := dropouts(actual)).any():
        return []
    listed = checks.some(times[tiny].strftime("%Y-%m-%d %H:%M"), 3)
    return [f"MAPE: it leaves out readings under 5% of the mean load ({listed})."]


def pinball(actual: Array, quantiles: Array) -> float:
    """Return the mean pinball loss of a column of forecasts for each of `LEVELS`."""
    errors, levels = actual[:, None] - quantiles, np.array(LEVELS)
    return float(np.maximum(levels * errors, (levels - 1) * errors).mean())


def score_table(actual: Array, naive: Array, scale: Array, forecasts: Mapping[str, Array]) -> Any:
    """Return a row for each forecast, best first. One with three columns has a band."""
    rows, small, usual = {}, near_zero(actual), ~dropouts(actual)
    for name, forecast in forecasts.items():
        point = forecast[:, 1] if forecast.ndim == 2 else forecast
        scored = ~np.isnan(actual + point)
        if not scored.any():
            continue
        load, errors = actual[scored], np.abs(actual - point)[scored]
        naive_error, kept = np.abs(actual - naive)[scored].mean(), usual[scored]
        relative, size = not small and kept.any(), np.abs(load).sum()
        rows[name] = {
            "MAE": errors.mean(),
            "RMSE": math.sqrt((errors**2).mean()),
            "MAPE %": 100 * (errors[kept] / load[kept]).mean() if relative else math.nan,
            "scaled MAE": (errors / scale[scored]).mean(),
            "skill %": round(100 - 100 * errors.mean() / naive_error, 9)
            if naive_error
            else math.nan,
            "bias %": round(100 * (point - actual)[scored].sum() / size, 9) if size else math.nan,
            "pinball": math.nan,
            "coverage %": math.nan,
            "steps": int(scored.sum()),
        }
        if forecast.ndim == 2:
            band, slack = forecast[scored], 1e-9 * scale[scored]
            inside = (band[:, 0] - slack <= load) & (load <= band[:, 2] + slack)
            rows[name] |= {"pinball": pinball(load, band), "coverage %": 100 * inside.mean()}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    return table.sort_values("scaled MAE" if small else "MAPE %", kind="stable")
