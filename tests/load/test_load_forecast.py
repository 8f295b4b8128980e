import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_percentage_error, mean_pinball_loss

import rlsuite

BAND = ["forecast", "q10", "q90"]


@pytest.mark.parametrize(
    ("days", "first", "steps"), [(27, "00:00", 25), (26.5, "12:00", 37), (25, "00:00", 24)]
)
def test_it_forecasts_to_the_end_of_the_next_local_day(town, days, first, steps):
    result = rlsuite.forecast(town(days))
    times = result.forecast["time"]
    assert (f"{times[0]:%H:%M}", len(times), times.iloc[-1].hour) == (first, steps, 23)
    assert set(result.backtest["time"].diff().dropna()) == {pd.Timedelta("1h")}


def test_the_backtest_is_what_the_live_forecast_would_have_been(town):
    frame = town(40.5)
    result = rlsuite.forecast(frame, issue_time="12:00", backtest=20)
    whole, energies = result.backtest.set_index("time"), result.energy.backtest["expected"]
    for end in 26 * 24 + 12, 33 * 24 + 13:
        earlier = rlsuite.forecast(frame[:end])
        live = earlier.forecast.set_index("time")
        tomorrow = live[live.index.day == live.index[-1].day]
        np.testing.assert_allclose(tomorrow, whole.loc[tomorrow.index, BAND], rtol=1e-9)
        start = tomorrow.index[0]
        assert earlier.energy.by_day[start.date()] == pytest.approx(energies[start], rel=1e-9)


def test_the_expected_energy_counts_the_spikes_that_medians_leave_out():
    # 1 kW, and 5 kW more a fifth of the time: a median of 1 kW and a mean of 2 kW.
    times = pd.date_range("2024-01-01", periods=48 * 90, freq="30min", tz="UTC")
    load = 1.0 + 5 * (np.random.default_rng(0).random(len(times)) < 0.2)
    result = rlsuite.forecast(pd.DataFrame({"time": times, "Load (kW)": load}), learner="none")
    energy, sums = result.energy, result.energy.backtest.sum()
    assert result.scores["bias %"]["Mixture"] < -30
    # A day's energy has a standard deviation of 6.9 kWh, and its estimate about half of that.
    assert (energy.expected, energy.unit) == (pytest.approx(48, abs=10), "kWh")
    assert sums["actual"] == pytest.approx(result.backtest["actual"].sum() / 2)
    assert sums["expected"] == pytest.approx(sums["actual"], rel=0.02)


def test_later_load_and_temperature_change_no_earlier_forecast(town):
    frame, cut = town(36), 25 * 24 + 6
    other = frame.copy()
    other.loc[cut:, ["load", "temperature"]] *= [-40, 3]
    first, second = (
        rlsuite.forecast(f, issue_time="06:00", backtest=20).backtest for f in (frame, other)
    )
    issued = first["time"] < frame["time"][cut].normalize() + pd.DateOffset(days=2)
    pd.testing.assert_frame_equal(
        first.loc[issued, BAND], second.loc[issued, BAND], check_exact=True
    )
    assert (first.loc[~issued, "forecast"] != second.loc[~issued, "forecast"]).all()


def test_the_days_temperature_is_used_only_when_the_live_forecast_has_it(town):
    weather = town(36, "2024-01-08")
    load, blind = weather[["time", "load"]][:-24], "Mixture without the day's temperature"
    past = rlsuite.forecast(load, temperature=weather[:-24])
    covered = rlsuite.forecast(load, temperature=weather)
    perfect = rlsuite.forecast(load, temperature=weather[:-24], perfect_weather=True)
    assert blind not in past.scores.index
    assert covered.scores["MAE"][blind] == past.scores["MAE"]["Mixture"]
    assert covered.scores["MAE"]["Mixture"] < 0.7 * past.scores["MAE"]["Mixture"]
    pd.testing.assert_frame_equal(perfect.backtest[:-24], covered.backtest[:-24])
    pd.testing.assert_frame_equal(perfect.forecast, past.forecast)


def test_one_reading_near_zero_does_not_swamp_the_mape(town):
    frame = town(20)[["time", "load"]]
    frame.loc[len(frame) - 30, "load"] = 0.001
    result = rlsuite.forecast(frame, learner="none")
    rest = result.backtest.query("actual > 1")
    mape = mean_absolute_percentage_error(rest["actual"], rest["forecast"])
    assert result.scores["MAPE %"]["Mixture"] == pytest.approx(100 * mape)
    assert "MAPE: it leaves out" in result._repr_html_()


def test_units_change_nothing(town):
    frame = town(24)
    other = frame.assign(load=1e3 * frame["load"], temperature=frame["temperature"] * 1.8 + 32)
    other = other.rename(columns={"temperature": "Temp (°F)"})
    first, second = (rlsuite.forecast(f).forecast[BAND] for f in (frame, other))
    np.testing.assert_allclose(1e3 * first, second, rtol=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda load: 0 * load,
        lambda load: 0 * load + 7,
        lambda load: load - 1000,
        lambda load: -load,
        lambda load: load.where(load > 1100, 0),
        lambda load: load.where(load.index > 400, 0),
        lambda load: load.mask((load.index > 220) & (load.index < 500)),
    ],
    ids=["zero", "flat", "net", "negative", "sparse", "moved in", "long gap"],
)
def test_awkward_series_get_sensible_forecasts(town, change):
    frame = town(30)[["time", "load"]]
    load = change(frame["load"])
    result = rlsuite.forecast(frame.assign(load=load), blanks="missing")
    band, reach = result.forecast, np.ptp(load.dropna()) + 0.01 * load.abs().max() + 1e-2
    assert (band["q10"] <= band["forecast"]).all()
    assert (band["forecast"] <= band["q90"]).all()
    assert band["forecast"].between(load.min() - reach / 2, load.max() + reach / 2).all()
    mean = result.energy.expected / len(band)
    assert load.min() - reach / 2 <= mean <= load.max() + reach / 2
    assert "nan" not in str(result.energy)
    assert result.scores["steps"]["Mixture"] == result.backtest["actual"].count()
    assert result.scores["MAE"]["Mixture"] <= 2 * result.scores["MAE"]["Yesterday"] + 1e-9


def test_the_command_writes_files_that_bear_out_its_scores(town, command, tmp_path):
    frame = town(30).rename(columns={"load": "<b>$load$"}).assign(**{"TSO forecast": 1000})
    frame.to_csv(tmp_path / "meter.csv", sep=";", decimal=",", index=False)
    options = "--load", "<b>$load$", "--backtest", 10, "--country", "fr"
    printed = command("forecast", "meter.csv", "--out", "out", *options)
    coming, tested = (pd.read_csv(tmp_path / "out" / f"{n}.csv") for n in ("forecast", "backtest"))
    assert list(coming) == ["time", *BAND] == list(tested)[:-1]
    assert coming["time"][0] == "2023-10-31T23:00:00+01:00"
    row = next(line for line in printed.splitlines() if line.startswith("Mixture")).split()
    levels = {"q10": 0.1, "forecast": 0.5, "q90": 0.9}
    losses = [mean_pinball_loss(tested["actual"], tested[k], alpha=q) for k, q in levels.items()]
    mape = mean_absolute_percentage_error(tested["actual"], tested["forecast"])
    assert [float(row[3]), float(row[7])] == pytest.approx([100 * mape, np.mean(losses)], rel=1e-3)
    bias = tested["forecast"].sum() / tested["actual"].sum() - 1
    assert float(row[6]) == pytest.approx(100 * bias, rel=1e-3)
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<b>" not in page
    assert "Operator" in page
    assert next(line for line in printed.splitlines() if line.startswith("Expected energy")) in page


def test_the_command_names_its_own_options(town, command, tmp_path):
    town(3).rename(columns={"load": "a", "temperature": "b"}).to_csv(tmp_path / "two.csv")
    assert "option --load" in command("forecast", "two.csv", fails=True)


def test_general_agents_stand_in_the_same_table(town):
    agents = {"CMAES": {"steps": 3000}, "FittedQ": {"steps": 300, "learner": "tree"}}
    scores = rlsuite.forecast(town(40), agents=agents, temperature="none").scores
    assert set(scores["steps"][["Mixture", "CMAES", "FittedQ"]]) == {scores["steps"]["Yesterday"]}


@pytest.mark.parametrize(
    ("days", "options", "message"),
    [
        (8, {}, "at least 10 days"),
        (20, {"backtest": 300}, "at most 13 days"),
        (20, {"horizon": "soon"}, "length of time"),
        (20, {"operator": "load"}, "is the load"),
        (20, {"agents": ["CMEAS"]}, "Did you mean"),
    ],
)
def test_what_cannot_be_done_is_refused(town, days, options, message):
    with pytest.raises(ValueError, match=message):
        rlsuite.forecast(town(days), **options)


def test_the_results_never_replace_the_input(town, tmp_path):
    town(20).to_csv(tmp_path / "forecast.csv")
    with pytest.raises(ValueError, match="would replace"):
        rlsuite.forecast(tmp_path / "forecast.csv", out=tmp_path)


def test_one_wild_reading_does_not_spoil_the_weeks_after_it(town):
    clean = town(50)[["time", "load"]]
    wild = clean.copy()
    wild.loc[24 * 17 + 16, "load"] *= 12
    errors = [rlsuite.forecast(frame, backtest=14).scores["RMSE"] for frame in (clean, wild)]
    assert errors[1]["Mixture"] < 1.1 * errors[0]["Mixture"]
