"""Prints the default forecaster's accuracy on the reference series, beside gradient boosting.

RLSUITE_TEST_DATA=folder python experiments/load_accuracy.py [SERIES...]
"""

import sys

import numpy as np
import pandas as pd
from load_series import reference_series
from sklearn.ensemble import HistGradientBoostingRegressor

import rlsuite
from rlsuite.core.timeseries.zones import wall_clock
from rlsuite.envs.load.sources import holiday_flags
from rlsuite.lab.forecasting.scores import LEVELS, dropouts, pinball


def boosting_inputs(series, options):
    """Return the lags, calendar, holidays and temperature that an analyst would use."""
    load, local = series.filled(), series.values.index.tz_convert(series.zone)
    inputs = {f"lag {hours}": load.shift(hours) for hours in (24, 25, 48, 72, 168, 336)}
    midnight = np.maximum.accumulate(np.where(local.hour == 0, np.arange(len(load)), 0))
    inputs["latest"] = load.shift(1).to_numpy()[midnight]
    inputs["latest day"] = load.shift(1).rolling(24).mean().to_numpy()[midnight]
    inputs |= {"hour": local.hour, "weekday": local.day_of_week, "date": local.day_of_year}
    days = wall_clock(series.values.index.as_unit("s").asi8, series.zone) // 86_400
    inputs |= {f"holiday {k}": holiday_flags(options["country"], days - k) for k in (0, 1, 7)}
    if options.get("perfect_weather"):
        weather = rlsuite.read_series(
            options.get("temperature", options["source"]), role="temperature"
        )
        now = weather.values.reindex(load.index)
        inputs |= {"now": now, "mean": now.rolling(24).mean(), "change": now - now.shift(24)}
    return pd.DataFrame(inputs, load.index)


def boosting(result, options):
    """Return the point and quantile forecasts of boosting that is fitted once."""
    inputs, load = boosting_inputs(result.series, options), result.series.values
    tested = pd.DatetimeIndex(result.backtest["time"]).tz_convert("UTC")
    training = (load.index < tested[0]) & load.notna()
    losses = [{}, *({"loss": "quantile", "quantile": level} for level in LEVELS)]
    models = (
        HistGradientBoostingRegressor(max_iter=300, random_state=0, **loss) for loss in losses
    )
    point, *band = (
        m.fit(inputs[training], load[training]).predict(inputs.loc[tested]) for m in models
    )
    return point, np.sort(np.transpose(band))


def main(names):
    columns = "Yesterday", "Boosting", "Mixture", "Without weather", "Operator"
    print(f"| Series | {' | '.join(columns)} | Coverage | Pinball | Boosting's pinball |")
    print("|---" * 9 + "|")
    for name, options in reference_series().items():
        if names and name not in names:
            continue
        result = rlsuite.forecast(**options)
        point, band = boosting(result, options)
        actual = result.backtest["actual"].to_numpy()
        scored = ~dropouts(actual) & ~np.isnan(actual)
        points = result.points.assign(Boosting=point)
        points = points.rename(columns={"Mixture without the day's temperature": "Without weather"})
        mape = 100 * points[scored].div(actual[scored], axis=0).sub(1).abs().mean()
        cells = [f"{mape[column]:.2f}" if column in mape else "" for column in columns]
        ours, measured = result.scores.loc["Mixture"], ~np.isnan(actual)
        theirs = pinball(actual[measured], band[measured])
        cells += [f"{ours['coverage %']:.1f}%", f"{ours['pinball']:.1f}", f"{theirs:.1f}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
