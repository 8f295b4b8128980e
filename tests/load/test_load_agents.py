import functools

import gymnasium as gym
import numpy as np
import pytest
from sklearn.linear_model import Ridge

import rlsuite
from rlsuite.agents import Forecaster, Mixture, RecursiveLeastSquares, Vanilla, Yesterday
from rlsuite.agents.load.least_squares import rls_update

make = functools.partial(gym.make, "rlsuite/LoadForecast-v0")


def replayed(agent):
    issues = agent.env.unwrapped.issues
    return np.array(
        [issued.quantiles for issued in agent.replay(issues.observation)]
    ), issues.actual


def test_recursive_least_squares_equals_weighted_ridge_regression():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(60, 1, 5))
    targets = inputs @ np.arange(5.0) + rng.standard_t(2, (60, 1))
    covariance, weights, noise = np.eye(5)[None] / 3, np.zeros((1, 5)), np.ones(1)
    pairs = zip(inputs, targets, strict=True)
    trust = [rls_update(covariance, weights, noise, np.array([0]), x, y)[0] for x, y in pairs]
    ridge = Ridge(3, fit_intercept=False).fit(inputs[:, 0], targets[:, 0], trust)
    np.testing.assert_allclose(weights[0], ridge.coef_)
    assert min(trust) < 0.5


@pytest.mark.parametrize(
    ("cls", "options"),
    [(Vanilla, {}), (RecursiveLeastSquares, {}), (Forecaster, {"learner": Ridge()})],
)
def test_a_learner_comes_near_the_noise_of_a_known_rule(town, cls, options):
    frame = town(150)
    env = make(data=frame, temperature=frame, perfect_weather=True, split="all")
    forecasts, actual = replayed(cls(env, **options))
    # The noise alone has a mean size of 0.8%, and repeating yesterday errs by over 9%.
    assert np.nanmean(np.abs(forecasts[-40:, 0] / actual[-40:] - 1)) < 0.02


def test_quantiles_are_calibrated_and_never_cross():
    levels = (0.05, 0.3, 0.5, 0.9)
    forecasts, actual = replayed(Yesterday(make(data="household", quantiles=levels, split="test")))
    assert (np.diff(forecasts, axis=1) >= 0).all()
    below = (actual[:, None] < forecasts).transpose(1, 0, 2)[:, ~np.isnan(actual)].mean(axis=1)
    assert below == pytest.approx(levels, abs=0.025)


def test_dear_shortfalls_raise_the_forecast_and_lower_the_cost():
    dear = make(shortfall_price=9, split="test")
    aware, plain = (rlsuite.evaluate(Yesterday(e), dear, episodes=1) for e in (dear, make()))
    assert aware.mean > 0.75 * plain.mean


def test_playing_the_env_evaluating_and_replaying_give_the_same_forecasts(town):
    env = make(data=town(35), horizon="30h", issue_time="18:00", split="all")
    forecasts, actual = replayed(Mixture(env, seed=0))
    expected = np.nansum(np.abs(forecasts[:, 0] - actual))
    agent = Mixture(env, seed=0)
    evaluated = rlsuite.evaluate(agent, env, episodes=1).info["absolute_error"]
    assert not agent.panel.calibration.counts.any()
    played = agent.learn().history.info["absolute_error"]
    assert [*evaluated, *played] == pytest.approx([expected] * 2, rel=1e-5)


def test_a_second_pass_learns_nothing_twice(town):
    agent = RecursiveLeastSquares(make(data=town(30), horizon="4h")).learn()
    counts = agent.panel.calibration.counts.copy()
    np.testing.assert_array_equal(agent.learn().panel.calibration.counts, counts)


@pytest.mark.parametrize(
    "options", [{"one_step": True}, {"observation": "compact"}, {"adjustments": 5}]
)
def test_a_forecaster_names_the_agents_for_other_forms(options):
    with pytest.raises(TypeError, match="FittedQ"):
        Mixture(make(**options))
