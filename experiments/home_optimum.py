"""How far the optimum's actions, replayed in the simulator, lie above its bound.

    python experiments/home_optimum.py mannheim.epw prices.csv

The distance is a share of the thermostat's import cost, on the all-electric house's test weeks.
"""

import argparse
import time

import gymnasium as gym
import numpy as np

import rlsuite
from rlsuite.agents import Thermostat, home_optimum

#: Whether a tariff takes the prices of the file, and its keys.
TARIFFS = {
    "spot": (True, {}),
    "spot both ways": (True, {"export_share_of_price": 1}),
    "spot, export at 0.08": (True, {"export_per_kwh": 0.08}),
    "time of use, export at 0.30": (False, {"export_per_kwh": 0.3}),
    "flat 0.28, export at 0.35": (False, {"price_per_kwh": 0.28, "export_per_kwh": 0.35}),
}


def distance(env, seed):
    began = time.process_time()
    best = home_optimum(env, seed)
    seconds = time.process_time() - began
    total = -rlsuite.home_log(best, env, seed)["reward"].sum()
    usual = rlsuite.home_log(Thermostat(env), env, seed)["import_cost"].sum()
    return (total - best.bound) / abs(usual), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weather")
    parser.add_argument("prices")
    args = parser.parse_args()
    print("| Tariff | Median | Worst week | CPU seconds, worst week |\n|---|---|---|---|")
    for name, (spot, tariff) in TARIFFS.items():
        env = gym.make(
            "rlsuite/SmartHome-v0",
            house={"preset": "all_electric", "tariff": tariff},
            weather=args.weather,
            prices=args.prices if spot else None,
            split="test",
        )
        shares, seconds = np.array([distance(env, seed) for seed in range(8)]).T
        cells = f"{np.median(shares):.2%} | {shares.max():.2%} | {seconds.max():.1f}"
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
