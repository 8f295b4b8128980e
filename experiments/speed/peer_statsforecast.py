"""statsforecast's MSTL, with daily and weekly seasons, in its own rolling backtest."""

import time

import numpy as np
import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import MSTL
from timing import serve


def backtest(path, days, every):
    """Return the CPU seconds and forecasts for every `every`-th of the last `days` midnights."""
    load = np.load(path)
    times = pd.date_range("2012-01-01", periods=len(load), freq="h")
    table = pd.DataFrame({"unique_id": "load", "ds": times, "y": load})
    model = StatsForecast([MSTL(season_length=[24, 168])], freq="h", n_jobs=1)
    model.forecast(h=24, df=table.head(24 * 28))
    began = time.process_time()
    found = model.cross_validation(
        h=24, df=table, n_windows=-(-days // every), step_size=24 * every
    )
    return time.process_time() - began, found["MSTL"].tolist()


if __name__ == "__main__":
    serve(backtest)
