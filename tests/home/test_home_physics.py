import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import rlsuite
from rlsuite.agents import HomeRules, Thermostat
from rlsuite.envs.home import features as f
from rlsuite.envs.home import read_house
from rlsuite.envs.home import state as s
from rlsuite.envs.home.building import Building, discretise, next_c
from rlsuite.envs.home.heat_pump import cop

IDLE = np.zeros(5, np.float32)
USES = "load_kwh heat_pump_kwh water_heater_kwh car_charger_kwh appliance_kwh charge_kwh".split()  # noqa: SIM905


def act(*shares):
    return np.array(shares, np.float32)


@pytest.fixture(scope="module")
def tight(make, spot_prices):
    """A house whose grid limits bind, at prices that make it cut its PV."""
    tariff = {"import_limit_kw": 6, "export_limit_kw": 2, "export_share_of_price": 1}
    return make(read_house().changed(tariff=tariff), prices=spot_prices, days=2, split="all")


@given(seed=st.integers(0, 2**32), hold=st.integers(1, 40))
def test_energy_balances_and_stores_stay_in_bounds_under_random_actions(tight, seed, hold):
    core, rng = tight.unwrapped, np.random.default_rng(seed)
    tight.reset(seed=seed)
    for step in range(192):
        if step % hold == 0:
            action = rng.uniform(-1.5, 1.5, 5).clip(-1, 1).astype(np.float32)
        before, seen = core.state.copy(), core.obs.copy()
        obs, reward, terminated, _, info = tight.step(action)
        supplied = info["import_kwh"] + info["pv_kwh"] + info["discharge_kwh"]
        assert supplied == pytest.approx(info["export_kwh"] + sum(map(info.get, USES)), abs=1e-9)
        assert min(map(info.get, [*USES, "pv_kwh", "discharge_kwh"])) > -1e-12
        assert info["pv_kwh"] <= seen[f.PV_KW] / 4 + 1e-6
        assert info["import_kwh"] <= 6 / 4 + 1e-9
        assert info["export_kwh"] <= 2 / 4 + 1e-9
        stored = info["charge_kwh"] * 0.9**0.5 - info["discharge_kwh"] / 0.9**0.5
        assert core.state[s.BATTERY] == pytest.approx(before[s.BATTERY] + stored, abs=3e-4)
        heated = info["water_heater_kwh"] * cop(55.0, seen[f.OUTDOOR_C], False)
        drawn = seen[f.WATER_KW] / 4 - info["cold_water_kwh"]
        assert -0.02 < core.state[s.TANK] - (before[s.TANK] + heated - drawn) < 1e-5
        assert 0 <= core.state[s.BATTERY] <= 10
        assert 0 <= core.state[s.TANK] <= 250 * 45 * 4.186 / 3600 + 1e-9
        assert 0 <= core.state[s.CAR] <= 60
        lacking = info["cold_water_kwh"] + info["car_short_kwh"]
        assert reward == pytest.approx(-info["cost"] - info["discomfort_kh"] - 2 * lacking)
        assert tight.observation_space.contains(obs)
    assert terminated


def test_held_controls_give_the_same_result_at_any_step(make):
    house = read_house().changed(battery={"loss_share_per_day": 0.3}, tank={"volume_litres": 2000})
    ends = []
    for minutes in 5, 15, 60:
        env = make(house, days=2, start="2023-02-07", step_minutes=minutes)
        log = rlsuite.home_log(lambda obs: act(0.3, 0.125, 0.03, 0.125, 0), env, seed=4)
        sums = log[["cost", "import_kwh", "export_kwh", "car_short_kwh", *USES]].sum()
        ends.append([*sums, *env.unwrapped.state[s.AIR : s.CAR + 1]])
    np.testing.assert_allclose(ends[0], ends[1], rtol=1e-7)
    np.testing.assert_allclose(ends[0], ends[2], rtol=1e-7)


def test_a_battery_cycle_loses_exactly_the_round_trip(make):
    env = make({"battery": {"loss_share_per_day": 0, "round_trip_share": 0.81}}, days=1)
    log = rlsuite.home_log(lambda obs: act(0, 0, 1 if obs[f.HOUR] < 12 else -1, 0, 0), env)
    assert log["charge_kwh"].sum() == pytest.approx(10 / 0.9)
    assert log["discharge_kwh"].sum() == pytest.approx(9)


def test_the_building_step_agrees_with_a_numerical_integration():
    n = Building().network()

    def slopes(_, temperatures):
        air, mass = temperatures
        inner, sun = n.air_mass_kw_per_k * (mass - air), 1.5 - n.sky_kw
        to_air = inner + n.air_outdoor_kw_per_k * (-5 - air) + n.sun_to_air * sun + 4
        to_mass = -inner + n.mass_outdoor_kw_per_k * (-5 - mass) + n.sun_to_mass * sun
        to_air, to_mass = to_air + 0.5 * n.gains_to_air, to_mass + 0.5 * n.gains_to_mass
        return to_air / n.air_kwh_per_k, to_mass / n.mass_kwh_per_k

    stepped = [next_c(node, 21, 17, -5, 1.5, 0.5, 4) for node in discretise(n, 1.0)[:2]]
    assert stepped == pytest.approx(solve_ivp(slopes, (0, 1), (21, 17), rtol=1e-10).y[:, -1])


def test_the_heat_loss_is_near_the_sum_of_areas_times_u_values():
    fabric = 150 * 0.3 + 80 * 0.2 + 70 * 0.25 + 22 * 1.3
    air = 140 * 2.5 * 0.5 / 3
    assert 1000 * Building().network().loss_kw_per_k == pytest.approx(fabric + air, rel=0.04)


def test_the_cop_follows_the_published_curves():
    assert cop(35.0, 5.0, False) == pytest.approx(3.747)
    assert cop(40.0, -30.0, True) == pytest.approx(4.9306)


@pytest.mark.parametrize(
    ("case", "heating", "cooling"),
    [(600, (3.75, 4.98), (5.00, 6.83)), (900, (1.04, 2.28), (2.35, 2.60))],
)
def test_ashrae_140_loads_lie_in_the_published_ranges(real_data, case, heating, cooling):
    import runpy
    from pathlib import Path

    script = runpy.run_path(Path(__file__).parents[2] / "experiments" / "home_ashrae.py")
    heated, cooled = script["annual_mwh"](case, real_data / "home" / "denver_TMY3.epw")
    assert heating[0] < heated < heating[1]
    assert cooling[0] < cooled < cooling[1]


@pytest.mark.parametrize("start", ["2023-01-10", "2023-07-11"])
@pytest.mark.parametrize("device", range(4))
def test_emptying_a_store_before_the_end_gains_nothing(make, start, device):
    house = read_house().changed(
        battery={"start_share": 1}, tank={"start_share": 1}, tariff={"price_per_kwh": 0.3}, pv=False
    )
    env = make(house.changed(comfort={"price_per_kh": 1e-9}), days=1, start=start)
    env.reset(seed=0)
    first = env.unwrapped.obs.copy()

    def keeping(obs):
        heat = np.clip(0.25 * (first[f.AIR_C] - obs[f.AIR_C]), -1, 1)
        return act(heat, 1, 1, obs[f.CAR_KWH] < first[f.CAR_KWH], 0)

    def emptying(obs):
        action = keeping(obs)
        if obs[f.HOURS_LEFT] <= 3:
            action[device] = -1 if device == 2 else 0
        return action

    kept, emptied = (rlsuite.home_log(each, env)["reward"].sum() for each in (keeping, emptying))
    assert emptied <= kept + 0.02


def test_the_appliance_runs_once_for_each_load_and_in_time(make):
    env = make({"appliance": {"days_share": 1}}, days=3, start="2023-05-02")
    late = rlsuite.home_log(lambda obs: IDLE, env)["appliance_kwh"]
    early = rlsuite.home_log(lambda obs: act(0, 0, 0, 0, 1), env)["appliance_kwh"]
    assert late.sum() == early.sum() == pytest.approx(3 * 2 * 0.7)
    assert set(early[early > 0].index.hour) == {19, 20}
    assert set(late[late > 0].index.hour) == {5, 6, 22, 23}


def test_occupants_are_the_same_in_any_house_and_use_what_is_stated(make):
    logs = [
        rlsuite.home_log(lambda obs: IDLE, make(house, days=365, step_minutes=60), seed=2)
        for house in ("all_electric", "family")
    ]
    pd.testing.assert_frame_equal(*(log[["present", "load_kw", "water_kw"]] for log in logs))
    assert logs[0]["load_kwh"].sum() / 365 == pytest.approx(10, rel=0.04)
    assert logs[0]["water_kw"].sum() / 365 == pytest.approx(180 * 35 * 4.186 / 3600, rel=0.04)
    noon = logs[0]["present"].at_time("13:00")
    assert noon[noon.index.day_of_week < 5].mean() == pytest.approx(0.15, abs=0.06)
    # PVWatts gives about 1,400 kWh a year for each kW in North Carolina.
    assert 1300 < logs[0]["pv_kw"].sum() / 6 < 1550


def test_a_recorded_week_pins_the_id(make):
    env = make(split="validation")
    returns = [rlsuite.home_log(cls(env), env)["reward"].sum() for cls in (Thermostat, HomeRules)]
    assert returns == pytest.approx([-63.18829, -39.2], abs=0.06)
