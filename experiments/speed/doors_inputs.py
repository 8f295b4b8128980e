"""The small and the large inputs of doors.py."""

import numpy as np

from rlsuite.families import AGENTS

ENV_INPUTS = {
    "rlsuite/Grid-v0": (
        {"layout": "maze", "size": 9},
        {"layout": "maze", "size": 301, "max_episode_steps": 10_000},
    ),
    "rlsuite/FiniteMDP-v0": ({"mdp": "river_swim"}, {"mdp": "gambler", "goal": 1000}),
    "rlsuite/Racetrack-v0": ({"track": "corner"}, {"track": ["S" + "." * 98 + "G"] * 10}),
    "rlsuite/Bandit-v0": ({"k": 3}, {"k": 100}),
    "rlsuite/ContextualBandit-v0": ({"k": 3, "features": 4}, {"k": 30, "features": 200}),
    "rlsuite/Checkers-v0": ({}, {"opponent": "alphabeta:4", "start": "random"}),
    "rlsuite/LoadForecast-v0": ({"horizon": "6h"}, {"data": "household", "horizon": "168h"}),
    "rlsuite/SmartHome-v0": ({"house": "flat", "days": 1, "step_minutes": 60}, {"days": 70}),
    "rlsuite/Thermostat-v0": ({"house": "flat"}, {"outdoor_c": -8.0}),
}


def _sizes(env_id, small, large, steps):
    return (env_id, small, steps), (env_id, large, 10 * steps)


def _mazes(steps, large=101, **options):
    maze = {"layout": "maze", "slip": 0.1, "problem_seed": 5, "max_episode_steps": 2000} | options
    return _sizes("rlsuite/Grid-v0", maze | {"size": 9}, maze | {"size": large}, steps)


def _control(steps):
    return ("CartPole-v1", {}, steps), ("Acrobot-v1", {}, 10 * steps)


def _arms(steps, k=100):
    return _sizes("rlsuite/Bandit-v0", {"k": 3}, {"k": k}, steps)


def _contexts(steps):
    sizes = {"k": 3, "features": 4}, {"k": 30, "features": 40}
    return _sizes("rlsuite/ContextualBandit-v0", *sizes, steps)


def _homes(steps):
    return _sizes("rlsuite/SmartHome-v0", {"house": "flat", "step_minutes": 60}, {}, steps)


_BY_FOLDER = {
    "random_agent": _mazes(100_000),
    "planning": _mazes(10_000),
    "tabular": _mazes(100_000),
    "bandit": _arms(20_000),
    "approx": _control(2000),
    "search": _mazes(100_000, large=31, observation="coordinates"),
    "deep": _control(300),
    "checkers": _sizes("rlsuite/Checkers-v0", {}, {}, 1000),
    "load": _sizes("rlsuite/LoadForecast-v0", {}, {"data": "household"}, 60),
    "home": _homes(10_000),
}
#: For each agent, an env's id, its options and the steps to learn for: small, then large.
AGENT_INPUTS = {name: _BY_FOLDER[home.split(".")[2]] for name, home in AGENTS.items()} | {
    "LinearProgramming": _mazes(10_000, large=51),
    "RelativeValueIteration": _sizes(
        "rlsuite/FiniteMDP-v0", *({"mdp": "river_swim", "states": n} for n in (6, 600)), 10_000
    ),
    "QMDP": _mazes(1000, large=31, observation="sensors"),
    "Gittins": _arms(1000),
    "BayesOptimal": _sizes("rlsuite/Bandit-v0", *({"k": 2, "horizon": n} for n in (15, 150)), 100),
    "LinUCB": _contexts(2000),
    "LinearThompson": _contexts(2000),
    "LearnerBandit": _contexts(200),
    "Imitation": _mazes(2000, large=31),
    "sb3.SAC": _sizes("Pendulum-v1", {}, {}, 110),
    "MPC": _homes(24),
}

_STUDY = """
seeds = {seeds}
steps = 20_000
[envs.maze]
id = "rlsuite/Grid-v0"
layout = "maze"
size = 9
[agents.QLearning]
{extra}
"""


def _write_meter(path, days):
    rng, hours = np.random.default_rng(7), np.arange(24 * days)
    load = 5 + np.sin(hours * np.pi / 12) + (hours // 24 % 7 < 5) + rng.normal(0, 0.2, hours.size)
    stamps = np.datetime64("2011-01-01T00:00") + hours.astype("m8[h]")
    rows = (f"{stamp}Z,{value:.3f}\n" for stamp, value in zip(stamps, load, strict=True))
    path.write_text("time,load_kw\n" + "".join(rows))


def command_inputs(folder):
    """Write the commands' files. Return for each the lines to run first, a small and a large."""
    for name, seeds in ("small", 3), ("large", 300):
        (folder / f"{name}.toml").write_text(_STUDY.format(seeds=seeds, extra=""))
    search = "tune.step_size = { low = 0.01, high = 1.0 }"
    (folder / "tune.toml").write_text(_STUDY.format(seeds=3, extra=search))
    _write_meter(folder / "small.csv", 60)
    _write_meter(folder / "large.csv", 3650)
    small, large = (f"rlsuite/Grid-v0 -e layout=maze -e size={size}" for size in (9, 101))
    trained = [
        f"train QLearning {small} --out small.zip",
        f"train QLearning {large} -e max_episode_steps=10000 --out large.zip",
    ]
    games = ["checkers match alphabeta:2 alphabeta:1 --games 10 --out games.pdn"]
    return {
        "list": ([], "list", None),
        "demo": ([], "demo", None),
        "train": ([], f"train DynaQ {small}", f"train DynaQ {large} --steps 5000000"),
        "evaluate": (trained, "evaluate small.zip", "evaluate large.zip --episodes 1000"),
        "watch": (
            trained,
            *(f"watch {n}.zip --episodes 1 --speed 5000" for n in ("small", "large")),
        ),
        "solve": ([], f"solve {small}", "solve rlsuite/Grid-v0 -e layout=maze -e size=1001"),
        "bench": ([], "bench small.toml --out OUT", "bench large.toml --out OUT"),
        "tune": ([], *(f"tune tune.toml --out OUT --trials {n}" for n in (5, 300))),
        "explain": ([f"train Imitation {small} --steps 2000 --out t.zip"], "explain t.zip", None),
        "forecast": (
            [],
            *(f"forecast {n}.csv --timezone UTC --out OUT" for n in ("small", "large")),
        ),
        "home": ([], "home flat --step-minutes 60 --steps 100000 --out OUT", "home --out OUT"),
        "checkers train": ([], *(f"checkers train --games {n} --out OUT.zip" for n in (300, 3000))),
        "checkers match": (
            [],
            *(f"checkers match engine:4 alphabeta:4 --games {n}" for n in (4, 1000)),
        ),
        "checkers analyse": (
            games,
            "checkers analyse W:WK27,K23:BK28,12",
            "checkers analyse games.pdn --seconds 0.01",
        ),
        "checkers replay": (
            games,
            "checkers replay games.pdn --text",
            "checkers replay games.pdn --record OUT.gif",
        ),
    }
