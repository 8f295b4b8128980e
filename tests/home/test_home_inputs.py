import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rlsuite
from rlsuite.envs.home import PRESETS, read_house, read_weather
from rlsuite.envs.home import features as f
from rlsuite.envs.home import state as s

IDLE = np.zeros(5, np.float32)


def idle_log(env, seed=0):
    return rlsuite.home_log(lambda obs: IDLE, env, seed)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"batery": {}}, "Did you mean 'battery'"),
        ({"battery": {"capacity": 5}}, r"\[battery\].*Did you mean 'capacity_kwh'"),
        ({"battery": {"capacity_kwh": -5}}, "battery.capacity_kwh should be greater than 0"),
        ({"battery": {"capacity_kwh": "5"}}, "battery.capacity_kwh"),
        ({"battery": {"round_trip_share": 90}}, "battery.round_trip_share"),
        ({"battery": 5}, "battery should be a table"),
        ({"pv": {"peak_kw": float("nan")}}, "pv.peak_kw"),
        ({"car": {"trip_kwh": 70}}, "trip_kwh"),
        ({"comfort": {"low_c": 26}}, "low_c must be below high_c"),
        ({"appliance": {"run_h": 5, "done_within_h": 3}}, "run_h"),
        ({"occupants": {"weekday": {"leave_h": 20}}}, "occupants.weekday.*leave_h"),
        ({"building": {"floor_area_m2": 5, "wall_area_m2": 900}}, "floor_area_m2"),
        ({"tariff": {"periods": [{"from_h": 1, "to_h": 2}]}}, "periods.1.price_per_kwh is missing"),
        ({"tariff": {"periods": [{"from": 1}]}}, "Did you mean 'from_h'"),
        ({"preset": "castle"}, "Unknown preset"),
    ],
)
def test_an_impossible_house_names_its_key(tables, message):
    with pytest.raises(ValueError, match=message):
        read_house(tables)


def test_a_house_file_starts_from_a_preset_and_finds_its_prices(tmp_path, spot_prices, make):
    spot_prices.to_csv(tmp_path / "spot.csv", index_label="time")
    text = 'preset = "all_electric"\ncar = false\n[battery]\ncapacity_kwh = 4\n[tariff]\n'
    text += 'file = "spot.csv"\nsurcharge_per_kwh = 0.15\ntax_share = 0.2\n'
    (tmp_path / "mine.toml").write_text(text + "export_share_of_price = 0.9\n", "utf-8-sig")
    house = read_house(tmp_path / "mine.toml")
    assert (house.name, house.car, house.battery.capacity_kwh) == ("mine", None, 4)
    log = idle_log(make(tmp_path / "mine.toml", start="2024-06-03", days=1, step_minutes=60))
    spot = spot_prices["2024-06-03"].to_numpy() / 1000
    np.testing.assert_allclose(log["price"], (spot + 0.15) * 1.2, atol=1e-6)
    np.testing.assert_allclose(log["export_price"], 0.9 * spot, atol=1e-6)


def test_an_empty_house_file_is_not_a_house(tmp_path):
    (tmp_path / "mine.toml").write_text("# Nothing yet.\n")
    with pytest.raises(ValueError, match=r"mine\.toml is empty"):
        read_house(tmp_path / "mine.toml")


@pytest.mark.parametrize("name", PRESETS)
def test_a_house_survives_being_written_out(name):
    assert read_house(read_house(name).tables()) == read_house(name)


def test_a_new_flat_price_drops_the_presets_periods(make):
    env = make({"preset": "flat", "tariff": {"price_per_kwh": 0.25}}, days=1)
    assert set(idle_log(env)["price"]) == {0.25}


def test_tariffs_follow_the_local_clock_across_its_change(make):
    log = idle_log(make(timezone="Europe/Berlin", start="2024-10-26", days=3, step_minutes=60))
    assert len(log.loc["2024-10-27"]) == 25
    peak = log.index[log["price"] > 0.4]
    assert (set(peak.day), set(peak.hour)) == ({28}, {16, 17, 18, 19, 20})
    assert (log["hour"] == log.index.hour).all()


def test_prices_that_miss_the_dates_name_them(make, spot_prices):
    with pytest.raises(ValueError, match=r"2024-07-08 to 2024-07-14.*2024-06-01 to 2024-07-10"):
        make(prices=spot_prices, start="2024-07-08")
    holed = spot_prices.drop(spot_prices["2024-06-05"].index)
    with pytest.raises(ValueError, match="gaps on 2024-06-05"):
        make(prices=holed, start="2024-06-03")
    with pytest.raises(ValueError, match="no whole day in common"):
        make(prices=spot_prices, load=(spot_prices.abs() / 100).shift(100, "D").rename("load kW"))


def test_price_units_are_read_or_asked_for(make, spot_prices):
    def first_price(series, **options):
        env = make(prices={"file": series, **options}, start="2024-06-01", days=1)
        return env.reset(seed=0)[0][f.PRICE]

    expected = pytest.approx(spot_prices.iloc[0] / 1000)
    assert first_price((spot_prices / 10).rename("price ct/kWh")) == expected
    assert first_price((spot_prices / 1000).rename("price")) == expected
    assert first_price(spot_prices.rename("price"), unit="per_mwh") == expected
    with pytest.raises(ValueError, match="--price-unit"):
        first_price(spot_prices.rename("price"))
    with pytest.raises(ValueError, match="cold_water_price_per_kwh"):
        first_price(spot_prices.rename("price"), unit="per_kwh")


def test_measured_load_and_pv_keep_their_energy(make):
    times = pd.date_range("2024-03-01", periods=4 * 48, freq="30min")
    used = pd.Series(np.random.default_rng(0).uniform(0, 1, len(times)), times, name="load kWh")
    for minutes in 12, 60:
        sun = (1000 * used).rename("PV W")
        log = idle_log(make("flat", load=used, pv=sun, days=4, split="all", step_minutes=minutes))
        assert log.index[0].tz_localize(None) == times[0]
        assert log["load_kwh"].sum() == pytest.approx(used.sum())
        assert log["pv_kwh"].sum() == pytest.approx(used.sum() / 2)


def test_an_epw_file_gives_its_hours_and_its_missing_ones_are_not_played(tmp_path, make):
    hours = pd.date_range("2001-03-01", periods=5 * 24, freq="h")
    lines = ["LOCATION,Köln,-,DEU,test,0,50.9,7.0,1.0,50", *["COMMENTS 1,none"] * 7]
    for time in hours:
        fields = [time.year, time.month, time.day, time.hour + 1, 0, "?", time.hour] + [0] * 28
        fields[6] = 99.9 if time.day == 4 else time.hour
        lines.append(",".join(map(str, fields)))
    (tmp_path / "city.epw").write_bytes("\r\n".join(lines).encode("cp1252"))
    env = make(weather=tmp_path / "city.epw", days=2, split="all", step_minutes=60)
    assert list(env.unwrapped.first_days.day) == [1, 2]
    assert idle_log(env)["outdoor_c"].tolist() == 2 * list(range(24))
    (tmp_path / "bad.epw").write_text("time,temperature\n1,2\n")
    with pytest.raises(ValueError, match=r"bad\.epw is not an EPW or TMY3"):
        read_weather(tmp_path / "bad.epw")


def test_german_prices_lie_on_mannheims_weather(real_data, make):
    files = {"weather": "mannheim_DTRY.epw", "prices": "entsoe_price_DE-LU_2024.csv"}
    env = make(**{k: real_data / "home" / v for k, v in files.items()}, days=276, step_minutes=60)
    log = idle_log(env)
    cells = pd.read_csv(real_data / "home" / files["prices"], index_col=False).iloc[:, 1]
    listed = pd.to_numeric(cells, errors="coerce").dropna()
    np.testing.assert_allclose(log["price"], listed[: len(log)] / 1000, atol=1e-6)
    assert log["pv_kw"].loc["2024-06"].groupby(lambda time: time.hour).mean().idxmax() in (12, 13)


def test_no_training_episode_or_its_forecasts_touch_a_held_out_week(make):
    held_out = np.zeros(9000, bool)
    for split in "test", "validation":
        core = make(split=split).unwrapped
        held_out[core.world.played_hours()] = True
        assert core.calendar.missing_seasons(core.world.first_hours) == []
    envs = gym.make_vec("rlsuite/SmartHome-v0", 1000)
    envs.reset(seed=0)
    starts = set()
    for _ in range(10):
        envs.reset()
        starts |= {*envs.batch.state[:, s.HOUR].astype(int)}
    assert len(starts) > 150
    assert not any(held_out[start - 24 : start + 8 * 24 + 1].any() for start in starts)


def test_forecasts_err_as_stated_and_more_with_lead(make):
    env = make(days=365, step_minutes=60)
    seen = np.array([env.reset(seed=0)[0], *(env.step(IDLE)[0] for _ in range(8759))])
    errors = [seen[:-k, f.OUTDOORS + k - 1] - seen[k:, f.OUTDOOR_C] for k in (1, 24)]
    assert 0.3 < errors[0].std() < 1 < 1.5 < errors[1].std() < 1.8
    sunny = seen[24:, f.PV_KW] > 0.5
    assert 0.25 < (seen[:-24, f.PVS + 23][sunny] / seen[24:, f.PV_KW][sunny]).std() < 0.35


def test_unpublished_prices_and_future_load_change_no_observation(make, spot_prices):
    def morning(prices, load):
        env = make(prices=prices, load=load, start="2024-06-10", days=2)
        return [env.reset(seed=1)[0], *(env.step(IDLE)[0] for _ in range(4 * 13))]

    load = (spot_prices.abs() / 100).rename("load kW")
    other_prices, other_load = spot_prices.copy(), load.copy()
    other_prices["2024-06-11":] *= 0.5
    other_load["2024-06-10 14:00":] *= 2
    first, second = morning(spot_prices, load), morning(other_prices, other_load)
    np.testing.assert_array_equal(first[:-1], second[:-1])
    assert (first[-1] != second[-1]).any()
