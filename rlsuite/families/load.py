"""Load forecasting."""

from rlsuite.families import EnvEntry, Family

_ENV = "rlsuite.envs.load.env:LoadForecastEnv"

FAMILY = Family(
    rank=6,
    envs=(EnvEntry("rlsuite/LoadForecast-v0", _ENV, "Forecast real electric load a day ahead"),),
    agents=dict.fromkeys(
        ("Yesterday", "LastWeek", "Vanilla", "RecursiveLeastSquares", "Forecaster", "Mixture"),
        "rlsuite.agents.load.forecasters",
    ),
    exports={
        "forecast": "rlsuite.lab.forecasting.pipeline",
        "read_series": "rlsuite.core.timeseries",
    },
    references={_ENV: "rlsuite.lab.forecasting.reference:zero_error"},
    commands={"forecast": "rlsuite.cli.forecast:forecast"},
    demo="rlsuite.lab.forecasting.demo:demo",
)
