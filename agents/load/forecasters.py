"""The forecasters. Each takes ``rlsuite/LoadForecast-v0``; `LoadAgent` says what they share."""

from typing import Any

import gymnasium as gym

from rlsuite.agents.load.base import LoadAgent
from rlsuite.agents.load.baselines import Repeat, VanillaRegression
from rlsuite.agents.load.learners import NeuralNetwork, Regressor
from rlsuite.agents.load.least_squares import LeastSquares
from rlsuite.agents.load.parts import Expert
from rlsuite.core import checks
from rlsuite.envs.load.layout import Layout

BOOSTING = {
    "name": "boosting",
    "max_iter": 60,
    "learning_rate": 0.15,
    "min_samples_leaf": 20,
    "max_features": 0.3,
    "max_bins": 107,  # `Regressor` rounds to this many levels. Spare bins cost time and memory.
}
SLOW, FAST = 0.9995, 0.996


class Yesterday(LoadAgent):
    """Forecasts the load of 24 hours before, or of as many whole days as the horizon needs."""

    def experts(self, layout: Layout) -> dict[str, Expert]:
        """Return the one expert."""
        return {"Yesterday": Repeat("yesterday")}


class LastWeek(LoadAgent):
    """Forecasts the load of 168 hours before."""

    def experts(self, layout: Layout) -> dict[str, Expert]:
        """Return the one expert."""
        return {"Last week": Repeat("last_week")}


class Vanilla(LoadAgent):
    """Hong's vanilla benchmark: a regression on the calendar and temperature, with no past load.

    Its terms are trend, month, weekday × hour, and a cubic in temperature × month and × hour.
    Unlike the benchmark, it is refitted every four weeks.

    References
    ----------
    Hong (2010), "Short term electric load forecasting".
    """

    def experts(self, layout: Layout) -> dict[str, Expert]:
        """Return the one expert."""
        return {"Vanilla": VanillaRegression(layout)}


class RecursiveLeastSquares(LoadAgent):
    """A linear model for each step ahead, on past load, the calendar and temperature.

    It is updated with every measurement, and learns which inputs matter.

    Parameters
    ----------
    env : gymnasium.Env
    forgetting : float
        Each day multiplies the weight of older days by this.
    seed : int, optional
    """

    def __init__(
        self, env: gym.Env[Any, Any], *, forgetting: float = SLOW, seed: int | None = None
    ) -> None:
        self.forgetting = checks.number("forgetting", forgetting, 0.5, 1)
        super().__init__(env, seed=seed)

    def experts(self, layout: Layout) -> dict[str, Expert]:
        """Return the one expert."""
        return {"Least squares": LeastSquares(layout, self.forgetting)}


class Forecaster(LoadAgent):
    """Any scikit-learn regressor, on the inputs of `RecursiveLeastSquares` and the time of day.

    Parameters
    ----------
    env : gymnasium.Env
    learner : str, dict or estimator, optional
        A short name such as "forest", or a regressor. By default, gradient boosting.
    refit_days : int
        It is fitted after two weeks, then whenever the days have doubled or this many have passed.
    seed : int, optional
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        learner: Any = None,
        refit_days: int = 182,
        seed: int | None = None,
    ) -> None:
        self.learner_choice = BOOSTING if learner is None else learner
        self.refit_days = checks.integer("refit_days", refit_days, 1)
        super().__init__(env, seed=seed)

    def experts(self, layout: Layout) -> dict[str, Expert]:
        """Return the one expert."""
        return {"Learner": Regressor(layout, self.learner_choice, self.seed, self.refit_days)}


class Mixture(LoadAgent):
    """An online mixture of experts, which is the default forecaster.

    The experts are `Yesterday`, `LastWeek`, `Vanilla`, `RecursiveLeastSquares` with a long and a
    short memory, a small neural network and a `Forecaster`. Each day their weights move to those
    that would have done best over the last few months.

    Parameters
    ----------
    env : gymnasium.Env
    learner : str, dict or estimator, optional
        As for `Forecaster`. "none" leaves that expert out, and scikit-learn is then not loaded.
    seed : int, optional
    """

    def __init__(
        self, env: gym.Env[Any, Any], *, learner: Any = None, seed: int | None = None
    ) -> None:
        self.learner_choice = learner
        super().__init__(env, seed=seed)

    def experts(self, layout: Layout) -> dict[str, Expert]:
        """Return all the experts."""
        experts = {
            "Yesterday": Repeat("yesterday"),
            "Last week": Repeat("last_week"),
            "Vanilla": VanillaRegression(layout),
            "Least squares": LeastSquares(layout, SLOW),
            "Least squares, short memory": LeastSquares(layout, FAST),
            "Neural network": NeuralNetwork(layout, self.seed),
        }
        name, learner = "Learner", self.learner_choice
        if learner is None:
            name, learner = "Boosting", BOOSTING
        if learner != "none":
            experts[name] = Regressor(layout, learner, self.seed, 365, thinning=3)
        return experts
