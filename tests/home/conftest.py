import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rlsuite  # noqa: F401


@pytest.fixture(scope="session")
def make():
    return lambda house="all_electric", **options: gym.make(
        "rlsuite/SmartHome-v0", house=house, **options
    )


@pytest.fixture(scope="session")
def spot_prices():
    """Forty summer days whose prices go negative around noon."""
    times = pd.date_range("2024-06-01", periods=40 * 24, freq="h", tz="Europe/Berlin")
    noise = np.random.default_rng(0).normal(0, 15, len(times))
    prices = 70 + 110 * np.cos((times.hour - 1) * np.pi / 12) + noise
    return pd.Series(prices, times, name="Price [EUR/MWh]")
