"""Load forecasting: each step issues a forecast, and is rewarded by how it turns out."""

from rlsuite.envs.load.env import LoadForecastEnv

__all__ = ["LoadForecastEnv"]
