import gymnasium as gym

from cases import Case

ID = "rlsuite/LoadForecast-v0"


def short_days():
    return gym.make(ID, horizon="4h", quantiles=(0.1, 0.5, 0.9), episode_days=12)


AGENTS = {
    name: [Case(short_days, steps=21)]
    for name in (
        "Yesterday",
        "LastWeek",
        "Vanilla",
        "RecursiveLeastSquares",
        "Forecaster",
        "Mixture",
    )
}
ENVS = {ID: [{"horizon": "6h", "quantiles": (0.1, 0.9), "episode_days": 9}, {"one_step": True}]}
