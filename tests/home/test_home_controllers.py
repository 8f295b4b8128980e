import functools

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

import rlsuite
from rlsuite.agents import (
    MPC,
    HomeRules,
    QLearning,
    SetPointSearch,
    Thermostat,
    ValueIteration,
    fit_thermal,
    home_optimum,
    imitate_optimum,
)
from rlsuite.agents.home.optimum import true_outlook
from rlsuite.agents.home.schedule import Schedule
from rlsuite.agents.home.solving import solve, solve_in_stages, solve_within
from rlsuite.agents.home.switching import best_switching
from rlsuite.envs.home import read_house

TARIFFS = {
    "retail": {"surcharge_per_kwh": 0.2},
    "negative": {"export_share_of_price": 1},
    "export above import": {"export_per_kwh": 0.09},
    "tight limits": {"import_limit_kw": 5, "export_limit_kw": 1},
}


def total(controller, env, seed=0):
    return -rlsuite.home_log(controller, env, seed)["reward"].sum()


def schedule_of(env):
    core = env.unwrapped
    now = env.reset(seed=0)[0].astype(float)
    outlook = true_outlook(core.world, core.state, core.world.length)
    return Schedule(core.world.home, outlook, now)


def model_and_guide(env):
    schedule = schedule_of(env)
    return schedule.model, functools.partial(best_switching, schedule)


def least_cost(model, held=np.nan):
    return milp(
        model.cost,
        integrality=model.group >= 0,
        bounds=Bounds(np.fmax(model.low, held), np.fmin(model.high, held)),
        constraints=LinearConstraint(model.matrix, model.row_low, model.row_high),
        options={"mip_rel_gap": 0},
    ).fun


def test_the_optimum_of_a_lone_battery_is_the_closed_form(make):
    periods = [{"from_h": 0, "to_h": 12, "price_per_kwh": 0.1}]
    house = {
        "battery": {"capacity_kwh": 4, "round_trip_share": 0.64, "loss_share_per_day": 0},
        "tariff": {"price_per_kwh": 0.5, "periods": periods},
    }
    load = pd.Series(1.0, pd.date_range("2024-01-01", periods=24, freq="h"), name="load kW")
    env = make(house, load=load, days=1, split="all")
    assert home_optimum(env).bound == pytest.approx((12 + 4 / 0.8) * 0.1 + (12 - 4 * 0.8) * 0.5)


@pytest.mark.parametrize("tariff", TARIFFS)
def test_the_optimum_replays_at_its_bound_and_nothing_beats_it(make, spot_prices, tariff):
    house = read_house().changed(tariff=TARIFFS[tariff])
    env = make(house, prices=spot_prices, days=2, start="2024-06-04", step_minutes=60)
    best, rng = home_optimum(env), np.random.default_rng(0)
    usual = rlsuite.home_log(Thermostat(env), env)
    assert 0 <= total(best, env) - best.bound + 1e-5 < 0.01 * abs(usual["import_cost"].sum())
    nudged = (best.actions + rng.normal(0, 0.01, (5, *best.actions.shape))).clip(-1, 1)
    rivals = [best._replace(actions=actions.astype(np.float32)) for actions in nudged]
    for rival in Thermostat(env), HomeRules(env), MPC(env, horizon_h=6), *rivals:
        assert total(rival, env) >= best.bound - 1e-6


def test_the_solver_agrees_with_scipys_branch_and_bound(make, spot_prices):
    house = read_house().changed(tariff=TARIFFS["export above import"])
    env = make(house, prices=spot_prices, days=1, start="2024-06-04", step_minutes=60)
    model, guide = model_and_guide(env)
    exact, (x, bound) = least_cost(model), solve_within(model, 0.002, 24, guide)
    assert bound - 1e-6 <= exact <= model.cost @ x + 1e-6 <= bound + 0.0021
    for prices in np.random.default_rng(0).normal(0, 0.05, (5, len(model.row_low))):
        assert guide(prices)[0] <= exact


@pytest.mark.parametrize("limits", [{}, {"import_limit_kw": 2, "export_limit_kw": 1.5}])
@pytest.mark.parametrize("tariff", ["negative", "export above import"])
def test_switching_is_exact_for_a_battery_an_appliance_and_pv(make, spot_prices, tariff, limits):
    house = {
        "battery": {
            "capacity_kwh": 7,
            "power_kw": 3,
            "start_share": 0.4,
            "loss_share_per_day": 0.1,
        },
        "appliance": {"days_share": 1, "loaded_h": 6},
        "pv": {},
        "tariff": TARIFFS[tariff] | limits,
    }
    env = make(house, prices=spot_prices, days=1, start="2024-06-04", step_minutes=60)
    model, guide = model_and_guide(env)
    (bound, values), exact = guide(np.zeros(len(model.row_low))), least_cost(model)
    assert exact - 1e-3 < bound < exact + 1e-6
    assert least_cost(model, values) == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("start", ["2023-01-18", "2023-04-18", "2023-07-18"])
def test_no_run_of_the_simulator_is_cut_off_from_the_programme(make, start):
    tariff = {"price_per_kwh": 0.28, "export_per_kwh": 0.35}
    house = {"heat_pump": {}, "pv": {}, "tariff": tariff, "comfort": {"price_per_kh": 0.1}}
    env, rng = make(house, days=1, start=start), np.random.default_rng(0)
    schedule, usual = schedule_of(env), Thermostat(env)
    heating, cooling = (schedule.variables[name] for name in ("heating", "cooling"))
    for noise in 0.02, 0.3:

        def erratic(obs, noise=noise):
            action = usual.predict(obs)[0] * rng.choice([0, 2]) + rng.normal(0, noise, 5)
            return action.clip(-1, 1).astype(np.float32)

        log = rlsuite.home_log(erratic, env)
        values = schedule.binaries(buying=log["import_kwh"].to_numpy() > 0)
        values[heating], values[cooling] = log["heat_kw"].clip(0), (-log["heat_kw"]).clip(0)
        assert least_cost(schedule.model, values) == pytest.approx(-log["reward"].sum())


@pytest.mark.parametrize(("days", "flat"), [(3, False), (2, True)])
def test_quarter_hours_with_export_above_import_replay_at_their_bound(
    make, spot_prices, days, flat
):
    house = read_house().changed(tariff=TARIFFS["export above import"])
    prices = 0 * spot_prices + 70 if flat else spot_prices
    env = make(house, prices=prices, days=days, start="2024-06-04")
    best, usual = home_optimum(env), rlsuite.home_log(Thermostat(env), env)
    assert 0 <= total(best, env) - best.bound < 0.01 * usual["import_cost"].sum()


def test_stages_bracket_the_whole_programmes_optimum(make, spot_prices):
    house = read_house().changed(tariff=TARIFFS["export above import"])
    env = make(house, prices=spot_prices, days=6, start="2024-06-04", step_minutes=60)
    model, guide = model_and_guide(env)
    whole, staged = solve(model), solve_in_stages(model, 0.0, 48, 72, guide)
    assert staged.bound - 1e-6 <= model.cost @ whole.x
    assert whole.bound - 1e-6 <= model.cost @ staged.x < staged.bound + 0.3
    assert (model.matrix @ staged.x >= model.row_low - 1e-6).all()
    assert (model.matrix @ staged.x <= model.row_high + 1e-6).all()


def test_evaluate_reports_regret_even_for_a_cut_episode(make):
    env = make(days=1, split="test", step_minutes=60)
    for options in {}, {"max_steps": 21}:
        score = rlsuite.evaluate(HomeRules(env), env, episodes=3, **options)
        assert score.reference == "optimal control with perfect foresight"
        assert 0 <= score.regret == pytest.approx(score.optimum - score.returns.mean())


def test_controllers_rank_as_they_should_and_stay_comfortable(make):
    env = make(days=3, start="2023-01-17", step_minutes=30)
    logs = [rlsuite.home_log(cls(env), env) for cls in (Thermostat, HomeRules, MPC)]
    usual, ruled, planned = (-log["reward"].sum() for log in logs)
    assert usual > ruled > planned
    assert usual - planned > 0.85 * (usual - home_optimum(env).bound)
    for log in logs:
        assert log[["discomfort_kh", "cold_water_kwh", "car_short_kwh"]].sum().max() < 0.5


def test_a_fitted_model_finds_the_building_and_controls_as_well(make):
    env = make("family", days=14, start="2023-02-01")
    log = rlsuite.home_log(HomeRules(env), env)
    log["air_c"] += np.random.default_rng(0).normal(0, 0.1, len(log))
    fitted, true = fit_thermal(log.drop(columns="mass_c")), read_house("family").building.network()
    assert fitted.loss_kw_per_k == pytest.approx(true.loss_kw_per_k, rel=0.1)
    assert fitted.mass_kwh_per_k == pytest.approx(true.mass_kwh_per_k, rel=0.15)
    env = make("family", days=2, start="2023-12-05", step_minutes=30)
    assert total(MPC(env, thermal=fitted), env) == pytest.approx(total(MPC(env), env), rel=0.05)
    with pytest.raises(ValueError, match="no column heat_kw"):
        fit_thermal(log.drop(columns="heat_kw"))


def test_the_search_learns_to_beat_the_rules(make):
    agent = SetPointSearch(make(step_minutes=60), seed=0).learn(2_500_000)
    test = make(step_minutes=60, split="test")
    learned, ruled = (sum(total(a, test, s) for s in range(8)) for a in (agent, HomeRules(test)))
    assert learned < ruled
    assert agent.formulas().startswith("heat = ")


def test_a_tree_imitates_the_optimum_in_readable_rules(make):
    env = make(days=3, step_minutes=60, actions="discrete")
    pupil = imitate_optimum(env, episodes=12)
    assert "the battery" in pupil.rules()
    assert total(pupil, env, 5) < total(lambda obs: 0, env, 5)


def test_discrete_action_zero_is_the_thermostat_without_its_timer(make):
    env = make("flat", actions="discrete", days=2)
    assert env.action_space.n == 3 * 2 * 2
    assert env.unwrapped.action_names[4] == (
        "store heat or cold, keep the tank half full, start the appliance"
    )
    assert rlsuite.home_log(lambda obs: 4, env)["tank_kwh"][40:].max() < 3.2
    assert rlsuite.home_log(lambda obs: 2, env)["heat_pump_kwh"].sum() == 0
    with pytest.raises(ValueError, match="continuous"):
        Thermostat(env)
    with pytest.raises(ValueError, match="SmartHome"):
        MPC(gym.make("CartPole-v1"))


def test_planners_and_tabular_agents_run_the_thermostat_problem():
    env = gym.make("rlsuite/Thermostat-v0")
    planner = ValueIteration(env).learn()
    planned = rlsuite.evaluate(planner, env)
    assert planned.exact
    assert planned.regret < 0.1 * abs(planned.optimum)
    rooms = env.unwrapped.mdp.states
    power = pd.Series(planner.plan.policy).groupby([room.hour for room in rooms]).mean()
    assert power[5] > power[16]  # It heats ahead while electricity is cheap.
    learned = rlsuite.evaluate(QLearning(env, seed=0).learn(30_000_000), env)
    assert learned.mean > 1.25 * planned.optimum
