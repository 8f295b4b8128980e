import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import LocalOutlierFactor
from typer.testing import CliRunner

import rlsuite
from rlsuite.agents import Thermostat
from rlsuite.cli import app
from rlsuite.lab.home.savings import savings


@pytest.fixture(scope="module")
def year_log(make):
    env = make(days=365, step_minutes=60)
    return rlsuite.home_log(Thermostat(env), env)


def test_presence_beats_the_usual_share_an_hour_ahead(year_log):
    forecast = rlsuite.predict_presence(year_log[["present"]], {"name": "tree", "max_depth": 9})
    scores = forecast.scores().set_index(["predictor", "ahead"])
    assert scores.at[("classifier", "1 h"), "brier"] < scores.at[("usual share", "1 h"), "brier"]
    assert forecast.predictions.index.min() >= forecast.first_test_day
    coverage, accuracy = forecast.accuracy_coverage()
    assert coverage[-1] == 1
    assert accuracy[0] > accuracy[-1] == scores.at[("classifier", "1 to 24 h"), "accuracy"]
    # Someone who is in at eleven on a Tuesday stays in, and someone who is out stays out.
    assert forecast.table[1, 11, 1, 2] > 0.8 > 0.2 > forecast.table[1, 11, 0, 2]


def test_later_days_never_reach_the_classifier(year_log):
    log = year_log[["present", "load_kw"]][: 24 * 40]
    first = rlsuite.predict_presence(log, LogisticRegression())
    changed = log.copy()
    later = changed.index.tz_localize(None) >= first.first_test_day
    changed[later] = 1 - changed[later]
    second = rlsuite.predict_presence(changed, LogisticRegression())
    np.testing.assert_array_equal(first.table, second.table)


@pytest.mark.parametrize("detector", ["isolation_forest", LocalOutlierFactor(contamination=0.03)])
def test_planted_faults_are_flagged(year_log, detector):
    log = year_log.copy()
    log.loc["2023-01-20", "heat_pump_kwh"] *= 2.5
    log.loc["2023-04-12", "load_kwh"] += 1.0
    log.loc["2023-06-08", "pv_kwh"] = 0.0
    log.loc["2023-09-14 00:00":"2023-09-14 05:00", "water_heater_kwh"] += 1.0
    flagged = rlsuite.unusual_days(log, detector).query("unusual")["why"]
    assert len(flagged) <= 12
    assert flagged["2023-01-20"].startswith("high heat_pump")
    assert flagged["2023-04-12"].startswith("high load")
    assert flagged["2023-06-08"].startswith("low pv")
    assert flagged["2023-09-14"].startswith("high water_heater")


def test_a_log_of_events_becomes_minutes_and_presence(tmp_path):
    (tmp_path / "events.txt").write_text(
        "Start time\tEnd time\tLocation\tPlace\n-----\t-----\t-----\t-----\n"
        "2024-01-01 00:30:00\t2024-01-01 01:15:00\tBed\tBedroom\n"
        "2024-01-01 03:10:00\t\t2024-01-01 03:20:00\t\tFridge\tKitchen\n"
    )
    log = rlsuite.read_home_log(tmp_path / "events.txt")
    assert log.to_dict("list") == {
        "bed": [30, 15, 0, 0],
        "fridge": [0, 0, 0, 10],
        "present": [1, 1, 0, 1],
    }


def test_a_log_of_readings_takes_words_and_decimal_commas(tmp_path):
    (tmp_path / "log.csv").write_text(
        "Time;CO2;Occupancy\n2024-01-01 00:00;410,5;off\n2024-01-01 00:10;600,0;ON\n"
    )
    log = rlsuite.read_home_log(tmp_path / "log.csv")
    assert log.to_dict("list") == {"co2": [410.5, 600], "occupancy": [0, 1]}
    with pytest.raises(ValueError, match="one day"):
        rlsuite.predict_presence(log)


def test_real_sensor_logs_predict_presence(real_data):
    office = rlsuite.predict_presence(real_data / "home/occupancy_office_datatest.txt", "forest")
    assert office.scores()["auc"].iloc[2] > 0.8
    flat = rlsuite.read_home_log(real_data / "home/OrdonezA_Sensors.txt")
    assert np.allclose(flat["bed"].loc["2011-11-28 03:00":"2011-11-28 09:00"], 60)
    assert rlsuite.predict_presence(flat, "forest").scores()["auc"].iloc[0] > 0.6


def test_the_command_prices_a_battery_and_names_missing_seasons(tmp_path, spot_prices):
    spot_prices.to_csv(tmp_path / "prices.csv", index_label="time")
    (tmp_path / "a.toml").write_text("[pv]\n")
    (tmp_path / "b.toml").write_text(
        'name = "<b>with</b>"\n[pv]\n[battery]\n[tariff]\nexport_per_kwh = 0.01\n'
    )
    options = "--steps 2000 --step-minutes 60 --surcharge 0.2".split()  # noqa: SIM905
    files = [tmp_path / "a.toml", tmp_path / "b.toml", "--prices", tmp_path / "prices.csv"]
    done = CliRunner().invoke(
        app, ["home", *map(str, files), "--out", str(tmp_path), *options], catch_exceptions=False
    )
    assert "yearly_saving" in done.output
    table = pd.read_csv(tmp_path / "results.csv")
    assert table["controller"].tolist() == 2 * ["thermostat", "rules", "mpc", "learned", "optimum"]
    assert (table["total"] >= table["bound"] - 1e-6).all()
    assert table["cost"][:5].std() < 1e-9
    assert (table["yearly_saving"][5:] > 100).all()
    assert table["self_consumption"][5] > table["self_consumption"][0]
    page = (tmp_path / "report.html").read_text()
    assert "no test week in winter or spring or autumn" in page
    assert "<b>with" not in page
    assert "Unusual days" not in page
    ten_years = f"Ten years come to {10 * table['yearly_saving'][6]:,.0f} "
    for text in done.stdout, page.partition("Yearly saving")[2].partition("<table")[0]:
        assert "is given the [tariff]" in text
        assert ten_years in text


def test_savings_are_weighted_by_week_or_summed_over_the_year():
    def logs(*costs):
        days = [pd.date_range("2024-01-01", periods=len(c), tz="Europe/Paris") for c in costs]
        return {"rules": [pd.DataFrame({"cost": c}, d) for c, d in zip(costs, days, strict=True)]}

    weeks = savings(logs([3] * 7, [2] * 7), logs([1] * 7, [3] * 7), np.array([40, 12]))
    assert weeks.loc["rules"].tolist() == [1008, 532, 476, -7, 14, 4760]
    year = savings(logs([2] * 365), logs([0] * 7 + [1] * 358), None)
    assert year.loc["rules"].tolist() == [730, 358, 372, 7, 14, 3720]


def test_a_year_that_the_prices_do_not_cover_fails_before_any_work(tmp_path, spot_prices):
    with pytest.raises(ValueError, match=r"2024-06-01 to 2025-05-31.*2024-07-10"):
        rlsuite.compare_homes(prices=spot_prices, year=True, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_each_week_of_the_year_is_stood_for_by_the_most_similar(make):
    calendar = make().unwrapped.calendar
    winter, summer, also_summer = calendar.weeks_stood_for(24 * np.array([14, 185, 200]))
    assert winter + summer + also_summer == pytest.approx(365 / 7)
    assert 0.35 < winter / (365 / 7) < 0.6


def test_a_readers_options_are_checked_and_their_flag_is_named(make, spot_prices):
    with pytest.raises(ValueError, match="Did you mean 'column'"):
        make(prices={"file": spot_prices, "colum": "Price"})
    with pytest.raises(ValueError, match=r"(?s)The load series.*cumulative.*--load-option"):
        make(load=spot_prices.abs().cumsum().rename("meter"))
