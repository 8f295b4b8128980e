import functools

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlsuite
from rlsuite.agents import LastWeek, QLearning, Yesterday

make = functools.partial(gym.make, "rlsuite/LoadForecast-v0")


def ramp(length, start=0.0):
    times = pd.date_range("2024-01-01", periods=length, freq="1h")
    return rlsuite.read_series(pd.Series(start + np.arange(length), times), kind="power")


@pytest.mark.parametrize("length", [216, 241, 400])
@pytest.mark.parametrize(
    ("naive", "season", "agent"), [("day", 24, Yesterday), ("week", 168, LastWeek)]
)
def test_zero_is_exactly_the_load_one_season_back(length, naive, season, agent):
    env = make(data=ramp(length, 2.0**40), naive=naive, split="all", issue_time="07:00").unwrapped
    obs, _ = env.reset(seed=0)
    action = agent(env).predict(obs)[0]
    assert not action.any()
    env.step(action)
    assert list(env.latest()[1][:, 0]) == list(2.0**40 + np.arange(175, 199) - season)


def test_a_long_horizon_repeats_the_last_known_day():
    issues = make(data=ramp(400), horizon="36h", issue_time="noon", split="all").unwrapped.issues
    assert list(issues.naive[0]) == [*range(156, 180), *range(156, 168)]
    assert list(issues.actual[0]) == list(range(180, 216))


@pytest.mark.parametrize(
    ("options", "action", "loss"),
    [
        ({}, 0, 24),
        ({}, 1, 0),
        ({"surplus_price": 3, "shortfall_price": 7}, 0, 7 * 24),
        ({"surplus_price": 3, "shortfall_price": 7}, 3, 3 * 48),
        ({"quantiles": (0.1, 0.9)}, [0, 3], (0.1 * 24 + 0.1 * 48) / 2),
    ],
)
def test_rewards_are_the_stated_losses(options, action, loss):
    # On a ramp the naive forecast is always 24 too low, so that is the usual error.
    env = make(data=ramp(400), **options)
    env.reset(seed=0)
    _, reward, _, _, info = env.step(np.tile(np.arcsinh(action) / 3.5, 24).astype(np.float32))
    assert reward == pytest.approx(-loss / 24, abs=1e-5)
    assert info["loss"] == pytest.approx(24 * loss, abs=1e-2)
    assert (info["naive_error"], info["steps_scored"]) == (24 * 24, 24)


@settings(max_examples=8)
@given(
    st.integers(200, 900), st.integers(0, 23), st.sampled_from(["3h", "24h", "50h"]), st.booleans()
)
def test_nothing_after_an_issue_time_changes_what_it_sees(town, cut, hour, horizon, perfect):
    def issues(frame):
        weather = frame[["time", "temperature"]]
        options = {"horizon": horizon, "issue_time": f"{hour}:00", "perfect_weather": perfect}
        return make(data=frame, temperature=weather, split="all", **options).unwrapped.issues

    frame = town(40)
    frame.loc[cut - 5 : cut + 5, "load"] = np.nan
    other = frame.copy()
    other.loc[cut:, "load"] = np.random.default_rng(0).normal(0, 1e5, len(frame) - cut)
    other.loc[cut:, "temperature"] -= 0 if perfect else 30
    before, after = issues(frame), issues(other)
    known = before.origin <= cut
    for name in "observation", "naive", "scale":
        np.testing.assert_array_equal(getattr(before, name)[known], getattr(after, name)[known])
    assert (before.observation != after.observation).any()


def test_a_meters_gap_is_known_only_once_it_is_over():
    def observations(later):
        counts = pd.Series(np.arange(400.0), pd.date_range("2024-01-01", periods=400, freq="1h"))
        counts.iloc[245:] += later
        series = rlsuite.read_series(counts.drop(counts.index[235:245]), kind="cumulative")
        return make(data=series, split="all").unwrapped.issues.observation

    same = (observations(0) == observations(50)).all(axis=1)
    assert list(same[:5]) == [True, True, True, True, False]


def test_the_calendar_follows_local_time_and_the_steps_follow_utc(town):
    env = make(data=town(40), split="all", country="FR").unwrapped
    times, part = env.local_times(env.issues.origin), env.layout.split(env.issues.observation)
    assert set(times.hour) == {0}
    assert set(np.diff(env.issues.origin)) == {24, 25}
    assert list(times[part["holiday"][:, 12] == 1].strftime("%d %b")) == ["01 Nov"]
    assert list(24 * part["hour"][times.day == 29][0, :5]) == pytest.approx([0, 1, 2, 2, 3])


def test_spans_follow_one_another_and_no_reward_reaches_into_the_next():
    options = {"data": ramp(24 * 40), "horizon": "48h", "validation_days": 5, "test_days": 10}
    spans = [
        make(split=name, **options).unwrapped.issues for name in ("train", "validation", "test")
    ]
    assert [len(span.origin) for span in spans] == [18, 5, 10]
    assert [np.nanmax(span.actual) + 1 for span in spans] == [600, 720, 960]
    assert [span.origin[0] for span in spans] == [168, 600, 720]


def test_gaps_are_not_scored(town):
    frame = town(30, "2024-01-08").drop(index=range(200, 230))
    score = rlsuite.evaluate(
        lambda obs: np.zeros(24, np.float32),
        make(data=frame, test_days=0, validation_days=0),
        episodes=1,
    )
    assert score.info["steps_scored"] == 24 * 23 - 30
    assert (score.optimum, score.reference) == (0, "zero error")


def test_a_tabular_agent_beats_the_naive_forecast_one_step_ahead():
    agent = QLearning(make(one_step=True), gamma=0, seed=0).learn(200_000)
    info = rlsuite.evaluate(agent, make(one_step=True, split="test"), episodes=1).info
    assert info["absolute_error"] < 0.9 * info["naive_error"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": "portugual"}, "Did you mean 'portugal'"),
        ({"data": ramp(100)}, "at least 9 days"),
        ({"horizon": "90min"}, "whole number"),
        ({"issue_time": "25:00"}, "time of day"),
        ({"quantiles": (0.9, 0.1)}, "rising"),
        ({"country": "Narnia"}, "ISO code"),
        ({"perfect_weather": True}, "needs a temperature"),
        ({"temperature": ramp(400)}, "covers the same days"),
        ({"test_days": 5000}, "span is empty"),
        ({"adjustments": 4}, "odd"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)
