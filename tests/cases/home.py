import gymnasium as gym

from cases import Case


def short_day():
    return gym.make("rlsuite/SmartHome-v0", days=1, step_minutes=60)


AGENTS = {
    "Thermostat": [Case(short_day, steps=60)],
    "HomeRules": [Case(short_day, steps=60)],
    "MPC": [Case(short_day, {"horizon_h": 4}, steps=24)],
    "SetPointSearch": [Case(short_day, {"population": 6, "episodes": 1, "trial_episodes": 1})],
}
ENVS = {
    "rlsuite/SmartHome-v0": [
        {"days": 1, "step_minutes": 60},
        {"house": "flat", "actions": "discrete"},
    ]
}
