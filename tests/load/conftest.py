import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def town():
    """Return a function that makes hourly load from a known rule, with noise of 1%."""

    def make(days, start="2023-10-02", seed=0):
        rng = np.random.default_rng(seed)
        times = pd.date_range(start, periods=round(24 * days), freq="1h", tz="Europe/Paris")
        hour = times.hour.to_numpy()
        temperature = 5 + np.repeat(rng.normal(0, 3, len(times) // 24 + 1), 24)[: len(times)]
        load = 1000 + 200 * np.sin(hour / 24 * 2 * np.pi) - 150 * (times.day_of_week > 4)
        load = (load - 20 * (temperature - 5)) * rng.normal(1, 0.01, len(times))
        return pd.DataFrame({"time": times, "load": load, "temperature": temperature})

    return make
