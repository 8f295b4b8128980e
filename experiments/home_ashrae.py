"""ASHRAE 140 cases 600 and 900: python experiments/home_ashrae.py DENVER_TMY3.epw

The figures are those of the cases in LBNL's Modelica Buildings library.
"""

import sys

import gymnasium as gym
import pandas as pd

import rlsuite
from rlsuite.agents import Thermostat

BUILDING = {
    "floor_area_m2": 48,
    "ceiling_height_m": 2.7,
    "wall_area_m2": 63.6,
    "wall_u_w_per_m2k": 0.53,
    "roof_area_m2": 48,
    "roof_u_w_per_m2k": 0.33,
    "ground_area_m2": 48,
    "ground_u_w_per_m2k": 0.038,
    "window_north_m2": 0,
    "window_east_m2": 0,
    "window_south_m2": 12,
    "window_west_m2": 0,
    "window_u_w_per_m2k": 3.1,
    "window_g_share": 0.769,
    "blinds_share": 0,
    "air_changes_per_h": 0.414,
    "furniture_kj_per_m2k": 0,
    "air_to_surface_w_per_m2k": 2.1,
}
MASS = {
    600: {"mass_kj_per_m2k": 51.29, "mass_area_per_floor": 4.522},
    900: {"mass_kj_per_m2k": 249.27, "mass_area_per_floor": 2.7},
}


def annual_mwh(case, weather):
    """Return the heating and the cooling that hold 20 to 27 °C for a year."""
    house = {
        "building": BUILDING | MASS[case],
        "heat_pump": {"heating_kw": 20, "cooling_kw": 20},
        "occupants": {"people": 0},
        "comfort": {"high_c": 27, "asleep_low_c": 20, "away_low_c": 20, "away_high_c": 27},
    }
    # Four fifths of the load become heat, which gives the cases' 200 W.
    load = pd.Series(0.25, pd.date_range("2023-01-01", periods=8760, freq="h"), name="load kW")
    env = gym.make("rlsuite/SmartHome-v0", house=house, weather=weather, load=load, days=365)
    heat = rlsuite.home_log(Thermostat(env), env)["heat_kwh"] / 1000
    return heat[heat > 0].sum(), -heat[heat < 0].sum()


if __name__ == "__main__":
    for case in MASS:
        heating, cooling = annual_mwh(case, sys.argv[1])
        print(f"Case {case}: heating {heating:.2f} MWh, cooling {cooling:.2f} MWh")
