"""CityLearn with one synthetic building, a battery and PV: its lightest useful setting."""

import csv
import inspect
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import serve

HOURS = 8760
OBSERVATIONS = (
    "hour",
    "outdoor_dry_bulb_temperature",
    "non_shiftable_load",
    "solar_generation",
    "electrical_storage_soc",
    "net_electricity_consumption",
)


def write(path, columns):
    with path.open("w", newline="") as file:
        rows = zip(*(np.broadcast_to(values, HOURS) for values in columns.values()), strict=True)
        csv.writer(file).writerows([columns, *rows])


def schema(folder):
    from citylearn.data import Weather

    hours = np.arange(HOURS)
    sun = 600 * np.sin((hours % 24 - 6) * np.pi / 12).clip(0)
    building = {
        "month": hours // 730 + 1,
        "hour": hours % 24 + 1,
        "day_type": hours // 24 % 7 + 1,
        "indoor_dry_bulb_temperature": 21.0,
        "non_shiftable_load": np.random.default_rng(0).uniform(0.2, 1.5, HOURS),
        "solar_generation": sun,
    } | dict.fromkeys(["dhw_demand", "cooling_demand", "heating_demand"], 0.0)
    parameters = inspect.signature(Weather).parameters.values()
    write(folder / "building.csv", building)
    write(
        folder / "weather.csv", {p.name: 10 + sun / 50 for p in parameters if p.default is p.empty}
    )
    battery = {"capacity": 10.0, "efficiency": 0.9, "nominal_power": 5.0}
    return {
        "root_directory": str(folder),
        "random_seed": 0,
        "central_agent": True,
        "simulation_start_time_step": 0,
        "simulation_end_time_step": HOURS - 1,
        "episode_time_steps": None,
        "rolling_episode_split": False,
        "random_episode_split": False,
        "seconds_per_time_step": 3600,
        "observations": {
            n: {"active": True, "shared_in_central_agent": False} for n in OBSERVATIONS
        },
        "actions": {"electrical_storage": {"active": True}},
        "reward_function": {"type": "citylearn.reward_function.RewardFunction", "attributes": None},
        "buildings": {
            "home": {
                "include": True,
                "energy_simulation": "building.csv",
                "weather": "weather.csv",
                "inactive_observations": [],
                "inactive_actions": [],
                "electrical_storage": {
                    "type": "citylearn.energy_model.Battery",
                    "autosize": False,
                    "attributes": battery,
                },
                "pv": {
                    "type": "citylearn.energy_model.PV",
                    "autosize": False,
                    "attributes": {"nominal_power": 6.0},
                },
            }
        },
    }


def steps_per_second(steps):
    from citylearn.citylearn import CityLearnEnv

    with tempfile.TemporaryDirectory() as folder:
        env = CityLearnEnv(schema(Path(folder)), offline=True)
        actions = np.random.default_rng(0).uniform(-1, 1, (steps, 1, 1)).tolist()
        rates = []
        for _ in range(3):
            env.reset()
            began = time.process_time()
            for action in actions:
                env.step(action)
            rates.append(steps / (time.process_time() - began))
    return max(rates)


if __name__ == "__main__":
    serve(steps_per_second)
