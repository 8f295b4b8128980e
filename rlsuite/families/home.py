"""The smart home, its controllers and its optimum."""

from rlsuite.families import EnvEntry, Family

FAMILY = Family(
    rank=7,
    envs=(
        EnvEntry(
            "rlsuite/SmartHome-v0",
            "rlsuite.envs.home.env:SmartHomeEnv",
            "A house with a heat pump, tank, battery, PV and car, on real weather and prices",
        ),
        EnvEntry(
            "rlsuite/Thermostat-v0",
            "rlsuite.envs.home.thermostat:ThermostatEnv",
            "The heating of that house as a finite MDP",
            max_episode_steps=168,
        ),
    ),
    agents={
        "Thermostat": "rlsuite.agents.home.baselines",
        "HomeRules": "rlsuite.agents.home.baselines",
        "MPC": "rlsuite.agents.home.mpc",
        "SetPointSearch": "rlsuite.agents.home.learned",
    },
    agent_tools={
        "home_optimum": "rlsuite.agents.home.optimum",
        "imitate_optimum": "rlsuite.agents.home.imitation",
        "fit_thermal": "rlsuite.agents.home.thermal_fit",
    },
    exports={
        "compare_homes": "rlsuite.lab.home.study",
        "home_log": "rlsuite.lab.home.logs",
        "read_home_log": "rlsuite.lab.home.logs",
        "predict_presence": "rlsuite.lab.home.presence",
        "unusual_days": "rlsuite.lab.home.unusual",
    },
    references={
        "rlsuite.envs.home.env:SmartHomeEnv": "rlsuite.lab.home.reference:perfect_foresight"
    },
    commands={"home": "rlsuite.cli.home:home"},
    demo="rlsuite.lab.home.demo:a_day",
)
