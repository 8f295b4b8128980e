"""A house, its devices, its occupants and its tariff."""

from rlsuite.envs.home.env import SmartHomeEnv
from rlsuite.envs.home.house import PRESETS, House, read_house
from rlsuite.envs.home.weather import read_weather

__all__ = ["PRESETS", "House", "SmartHomeEnv", "read_house", "read_weather"]
