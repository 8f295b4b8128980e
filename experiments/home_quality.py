"""How much of the gap from thermostat to optimum each controller closes, in several climates.

    python experiments/home_quality.py RESULTS.csv greensboro denver.epw mannheim.epw

Each seed trains the learners afresh and draws other occupants and forecast errors for the test
weeks. Finished runs are kept in the CSV file, so a second call carries on.
"""

import argparse
import functools
import time
from pathlib import Path

import gymnasium as gym
import pandas as pd

from rlsuite.agents import MPC, HomeRules, Thermostat
from rlsuite.lab.home.study import play_all, summary
from rlsuite.lab.home.training import train
from rlsuite.lab.report import write_csv


def run(weather, seed, learners):
    @functools.cache
    def make(split, actions):
        return gym.make("rlsuite/SmartHome-v0", weather=weather, split=split, actions=actions)

    trained, seconds = {}, {}
    for name in learners:
        began = time.process_time()
        trained[name] = train(name, make, seed=seed)
        seconds[name] = time.process_time() - began
    chosen = min(trained.values(), key=lambda each: each.validation_total)
    env = make("test", "continuous")
    players = {
        "thermostat": (Thermostat(env), env),
        "rules": (HomeRules(env), env),
        "mpc": (MPC(env), env),
        "learned": (chosen.agent, make("test", chosen.actions)),
        "optimum": (None, env),
    }
    rows = {
        k: summary(play_all(*player, seed), env.unwrapped.house) for k, player in players.items()
    }
    table = pd.DataFrame(rows).T[["total", "discomfort_kh"]].rename_axis("controller")
    usual, best = table.loc["thermostat"], table.loc["optimum"]
    return table.reset_index().assign(
        gap_closed=((usual["total"] - table["total"]) / (usual["total"] - best["total"])).array,
        extra_kh=(table["discomfort_kh"] - usual["discomfort_kh"]).array,
        climate=Path(weather).stem,
        seed=seed,
        learner=chosen.name,
        training_cpu_s=seconds[chosen.name],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("weather", nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--learners", nargs="+", default=["search", "tree"])
    args = parser.parse_args()
    table = pd.read_csv(args.results) if args.results.exists() else None
    for seed in range(args.seeds):
        for weather in args.weather:
            climate = Path(weather).stem
            if table is None or not ((table["climate"] == climate) & (table["seed"] == seed)).any():
                table = pd.concat([table, run(weather, seed, args.learners)])
                write_csv(table, args.results)
    medians = table.groupby(["climate", "controller"], sort=False).agg(
        seeds=("seed", "size"),
        total=("total", "median"),
        gap_closed=("gap_closed", "median"),
        least=("gap_closed", "min"),
        most=("gap_closed", "max"),
        most_extra_kh=("extra_kh", "max"),
        training_cpu_s=("training_cpu_s", "max"),
    )
    print(medians.round(3).to_string())


if __name__ == "__main__":
    main()
