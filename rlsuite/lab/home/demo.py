"""The smart home's part of the demo."""

import gymnasium as gym
import pandas as pd

from rlsuite.agents.home.baselines import HomeRules, Thermostat
from rlsuite.agents.home.mpc import MPC
from rlsuite.agents.home.optimum import home_optimum
from rlsuite.lab.home.logs import home_log
from rlsuite.lab.playing import play
from rlsuite.lab.recording import gif
from rlsuite.lab.report import Report


def a_day(report: Report) -> pd.DataFrame:
    """Run the all-electric house for a winter weekday."""
    env = gym.make("rlsuite/SmartHome-v0", days=1, start="2023-01-18", step_minutes=30)
    best = home_optimum(env)
    controllers = {"Thermostat": Thermostat(env), "HomeRules": HomeRules(env), "MPC": MPC(env)}
    returns = {name: home_log(agent, env)["reward"].sum() for name, agent in controllers.items()}
    table = pd.DataFrame(
        {"env": "Smart home", "agent": [*returns], "mean_return": returns.values()}
    )
    table = table.assign(optimum=-best.bound, regret=-best.bound - table["mean_return"])
    report.section(
        "Smart home",
        "A winter day of an all-electric house. The return is minus the bill and the priced "
        "discomfort, and the optimum knows the future.",
    )
    report.table(table.drop(columns="env").to_dict("records"))
    steps = play(controllers["MPC"], env, 0, 48)
    frames = (env.unwrapped.picture() for _ in steps)  # type: ignore[attr-defined]
    report.animations({"Model-predictive control": gif(frames, 6)})
    return table
