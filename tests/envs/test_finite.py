import gymnasium as gym
import numpy as np
import pytest

import rlsuite
from rlsuite.agents import solve
from rlsuite.envs import finite


def make(name, **options):
    return gym.make("rlsuite/FiniteMDP-v0", mdp=name, **options)


def test_random_walks_have_linear_values():
    assert solve(make("random_walk"), gamma=1).values[1:-1] == pytest.approx(np.arange(1, 6) / 6)
    assert solve(make("random_walk_19"), gamma=1).values[1:-1] == pytest.approx(
        np.arange(-9, 10) / 10
    )


def test_the_gambler_plays_boldly():
    values = solve(make("gambler"), gamma=1).values[[1, 10, 25, 50, 51, 75, 99]]
    expected = [0.002066, 0.043463, 0.16, 0.4, 0.403098, 0.64, 0.964333]
    assert values == pytest.approx(expected, abs=1e-6)


def test_a_gambler_with_an_edge_earns_the_ruin_formula():
    odds = 0.45 / 0.55
    values = solve(finite.gambler(goal=30, heads=0.55), gamma=1).values[:-1]
    assert values == pytest.approx((1 - odds ** np.arange(30)) / (1 - odds**30))


def test_jacks_policy_changes_four_times():
    mdp, nothing = finite.car_rental(), np.full(441, 5)
    plan = solve(mdp, gamma=0.9, method="policy_iteration", initial_policy=nothing, history=True)
    values, moved = plan.values.reshape(21, 21), plan.policy.reshape(21, 21) - 5
    corners = values[[0, 10, 20, 20, 0], [0, 10, 20, 0, 20]]
    assert corners == pytest.approx([421.414, 574.948, 636.990, 554.948, 567.769], abs=1e-3)
    assert (moved[20, 0], moved[0, 20], plan.iterations) == (5, -4, 5)
    np.testing.assert_array_equal(plan.history[1].policy, nothing)
    assert solve(mdp, gamma=0.999).converged


@pytest.mark.parametrize(
    ("gamma", "values"), [(0.9, [26.244, 29.484, 33.484]), (0.96, [74.6496, 78.1056, 82.1056])]
)
def test_the_forest_is_never_cut(gamma, values):
    plan = solve(make("forest"), gamma=gamma)
    assert plan.values == pytest.approx(values, abs=1e-6)
    assert not plan.policy.any()


def test_river_swim_earns_its_stationary_reward():
    weights = np.array([1, 3, 9, 27, 81, 81 * 3 / 7])  # Detailed balance when swimming right.
    plan = solve(make("river_swim"), method="relative_value_iteration")
    assert plan.policy.all()
    assert plan.gain == pytest.approx(3000 * weights[-1] / weights.sum(), abs=1e-6)


def test_only_the_left_of_the_maximisation_bias_is_noisy():
    env = make("Maximization bias")
    left, right = (rlsuite.evaluate([a, 3, 0], env, episodes=2000) for a in (0, 1))
    assert (left.mean, left.optimum, left.regret) == pytest.approx((-0.1, 0, 0.1))
    assert (left.returns.mean(), left.returns.std()) == pytest.approx((-0.1, 1), abs=0.07)
    assert not right.returns.any()


def test_an_illegal_action_plays_the_first_legal_one_or_is_refused():
    env, strict = make("recycling_robot"), make("recycling_robot", strict=True)
    env.reset(seed=0), strict.reset(seed=0)
    _, reward, _, _, info = env.step(2)
    assert (reward, info["illegal_action"]) == (2, True)
    with pytest.raises(ValueError, match="legal ones are 0, 1"):
        strict.step(2)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gamblr", {}, "Did you mean 'gambler'"),
        ("gambler", {"head": 0.5}, "Did you mean 'heads'"),
        ("gambler", {"heads": 1.5}, "heads must be"),
        ("car_rental", {"requests": 3}, "both lots"),
        ("random_walk", {"states": 10**9}, "states must be"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(name, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in finite.NAMED]
    + [("forest", {"states": 3000}), ("river_swim", {"states": 200}), ("gambler", {"goal": 2})],
)
def test_each_picture_shows_the_plan_and_the_state(name, options):
    env = make(name, **options).unwrapped
    env.reset(seed=0)
    bare, planned = env.picture(), env.picture(solve(env, gamma=0.9))
    assert bare.shape == planned.shape
    assert (bare != planned).any()
    assert (bare != env.picture(token=False)).any()
