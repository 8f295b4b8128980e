import itertools
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest

import rlsuite
from rlsuite import FiniteMDP
from rlsuite.agents import policy_values, solve
from rlsuite.envs import finite

METHODS = (
    "auto",
    "value_iteration",
    "gauss_seidel",
    "policy_iteration",
    "modified_policy_iteration",
    "linear_programming",
)
every_method = pytest.mark.parametrize("method", METHODS)


def random_arrays(seed, most=25):
    """Return sparse or dense transitions, rewards of any scale and sign, a mask and terminals."""
    rng = np.random.default_rng(seed)
    states, actions = rng.integers(2, most), rng.integers(1, 5)
    P = np.zeros((actions, states, states))
    for row in P.reshape(-1, states):
        count = rng.integers(1, min(states, (1, 2, 3, 9)[seed % 4]) + 1)
        row[rng.choice(states, count, replace=False)] = rng.dirichlet(np.ones(count))
    R = (rng.normal(size=(states, actions)) + rng.normal()) * 10.0 ** rng.integers(-2, 2)
    legal = rng.random((states, actions)) < 0.7
    legal[np.arange(states), rng.integers(actions, size=states)] = True
    return P, R, legal, np.arange(states) < rng.integers(min(3, states))


def dense_values(P, R, terminal, policy, gamma):
    states = np.arange(len(R))
    moves = P[policy, states] * ~terminal[:, None] * ~terminal
    return np.linalg.solve(np.eye(len(R)) - gamma * moves, R[states, policy] * ~terminal)


def grid(side, **options):
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    return gym.make("rlsuite/Grid-v0", layout=rows, **options).unwrapped.mdp


def renumbered(mdp, seed):
    states = np.random.default_rng(seed).permutation(mdp.n_states).tolist()
    start = dict(enumerate(mdp.start))
    return FiniteMDP.from_function(mdp.outcomes, start=start, actions=mdp.n_actions, states=states)


@pytest.mark.parametrize("seed", range(40))
def test_all_planners_agree_with_dense_algebra(seed):
    P, R, legal, terminal = random_arrays(seed)
    mdp = FiniteMDP.from_arrays(P, R, legal=legal, terminal=terminal)
    gamma = (0.0, 0.5, 0.9, 0.99, 0.999)[seed % 5]
    best = dense_values(P, R, terminal, solve(mdp, gamma=gamma, method=METHODS[3]).policy, gamma)
    q = np.where(legal, R + gamma * (P @ best).T, -np.inf)
    assert q.max(axis=1) * ~terminal == pytest.approx(best, abs=1e-9)
    for method in METHODS:
        plan = solve(mdp, gamma=gamma, method=method)
        assert plan.converged
        assert np.abs(plan.values - best).max() <= plan.error_bound + 1e-9 <= 1e-6 + 1e-9
        assert policy_values(mdp, plan.policy, gamma=gamma) == pytest.approx(best, abs=2e-6)
        assert plan.action_values[~terminal] == pytest.approx(q[~terminal], abs=2e-6)


@every_method
@pytest.mark.parametrize("max_iter", [1, 2, 5, 100_000])
@pytest.mark.filterwarnings("ignore:.*did not reach")
def test_the_error_bound_holds_in_exact_arithmetic(method, max_iter):
    gamma = Fraction(1023, 1024)
    mdp = FiniteMDP.from_arrays([[[0, 1], [0.25, 0.75]], np.eye(2)], [[3e6, 4e6], [7e6, -1]])
    second = (7 + gamma / 4 * 3) * 10**6 / (1 - gamma * 3 / 4 - gamma**2 / 4)
    exact = 3 * 10**6 + gamma * second, second
    plan = solve(mdp, gamma=float(gamma), method=method, max_iter=max_iter)
    assert (
        max(abs(Fraction(v) - e) for v, e in zip(plan.values, exact, strict=True))
        <= plan.error_bound
    )


@every_method
@pytest.mark.parametrize(
    ("env_id", "options", "optimum"),
    [
        ("Taxi-v4", {}, 7.93),
        ("CliffWalking-v1", {}, -13),
        ("CliffWalkingSlippery-v1", {}, -64.709176),
        ("FrozenLake-v1", {}, 14 / 17),
        ("FrozenLake-v1", {"is_slippery": False}, 1),
        ("FrozenLake8x8-v1", {}, 1),
        ("rlsuite/Grid-v0", {"layout": "dyna_maze", "scale": 5, "slip": 0.2}, 1),
        ("rlsuite/Grid-v0", {"layout": "maze", "size": 21, "slip": 0.1, "step_cost": 0}, 1),
        ("rlsuite/Grid-v0", {"layout": "S.P", "step_cost": 0}, 0),
    ],
)
def test_without_a_discount_the_policy_earns_its_values(method, env_id, options, optimum):
    mdp = FiniteMDP.from_env(gym.make(env_id, **options))
    plan = solve(mdp, gamma=1, method=method)
    assert (plan.converged, plan.error_bound) == (True, np.inf)
    assert plan.start_value == pytest.approx(optimum, abs=1e-6)
    env = gym.make("rlsuite/FiniteMDP-v0", mdp=mdp, max_episode_steps=20_000)
    assert rlsuite.evaluate(plan, env, episodes=1).mean == pytest.approx(optimum, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_without_a_discount_no_policy_beats_the_plan(seed):
    P, R, legal, terminal = random_arrays(seed, most=6)
    P[:, :, 0] += 0.1 * (np.arange(len(P)) == 0)[:, None]  # Action 0 may always end.
    P, terminal[0], legal[:, 0] = P / P.sum(axis=2, keepdims=True), True, True
    R = np.where(np.arange(len(P)) == 0, R, -np.abs(R) * (seed % 2))
    R[:, 0] = -np.abs(R[:, 0])
    policies = itertools.product(*map(np.flatnonzero, legal))
    best = np.max([dense_values(P, R, terminal, list(p), 1 - 1e-10) for p in policies], axis=0)
    mdp = FiniteMDP.from_arrays(P, R, legal=legal, terminal=terminal)
    for method in METHODS:
        plan = solve(mdp, gamma=1, method=method)
        assert plan.values == pytest.approx(best, abs=1e-4)
        assert policy_values(mdp, plan.policy, gamma=1) == pytest.approx(best, abs=1e-4)


@every_method
@pytest.mark.parametrize(
    ("layout", "options"), [("sutton_barto", {}), ("S#G", {}), ("S.G", {"step_cost": -1})]
)
def test_a_problem_without_a_finite_answer_names_a_state(method, layout, options):
    with pytest.raises(ValueError, match=r"finite.*state \(\d, \d\)"):
        solve(gym.make("rlsuite/Grid-v0", layout=layout, **options), gamma=1, method=method)


def test_a_policy_without_a_finite_value_names_its_states():
    with pytest.raises(ValueError, match="state 0, 1, 2"):
        policy_values(gym.make("CliffWalking-v1"), np.zeros(48, int), gamma=1)


@pytest.mark.parametrize("method", [*METHODS[:-1], "relative_value_iteration"])
@pytest.mark.parametrize("gamma", [None, 1])
def test_running_out_of_iterations_is_reported(method, gamma):
    with pytest.warns(RuntimeWarning, match="Raise max_iter"):
        plan = solve(gym.make("FrozenLake8x8-v1"), gamma=gamma, method=method, max_iter=1)
    assert (plan.converged, plan.iterations) == (False, 1)
    assert plan.residual > 1e-6


@every_method
def test_a_tolerance_below_rounding_is_reported(method):
    with pytest.warns(RuntimeWarning, match="raise tol"):
        assert not solve(finite.river_swim(), tol=1e-15, method=method).converged


@every_method
def test_overflow_is_reported(method):
    with pytest.raises(ValueError, match="too large"):
        solve(finite.forest(wait_reward=1e308), method=method)


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_policy_iteration_stops_among_equal_actions(gamma):
    rng = np.random.default_rng(0)
    P = np.tile(rng.dirichlet(np.ones(30), 30), (6, 1, 1))
    R = rng.random((30, 1)) + 1e-15 * rng.normal(size=(30, 6))
    mdp = FiniteMDP.from_arrays(P, R, terminal=0)
    assert solve(mdp, gamma=gamma, method="policy_iteration").iterations == 1


@pytest.mark.parametrize("layout", ["four_rooms", "maze"])
def test_auto_does_not_depend_on_the_numbering(layout):
    mdp = gym.make("rlsuite/Grid-v0", layout=layout, scale=3, slip=0.2).unwrapped.mdp
    plain, shuffled = solve(mdp), renumbered(mdp, 0)
    plan = solve(shuffled)
    assert plan.values == pytest.approx(plain.values[shuffled.states], abs=2e-6)
    assert plan.backups < 1.3 * plain.backups < solve(mdp, method="value_iteration").backups


def test_auto_finds_an_order_when_the_best_reward_misleads():
    def outcomes(state, action):  # The one prize can be reached from the start alone.
        if state == 0 and action == 1:
            return [(1.0, 0, 5.0, True)]
        return (
            [(0.9, state + 1, -0.1, state == 1999), (0.1, 1999, -500.0 * action, True)]
            if action
            else [(1.0, state + 1, -(state % 7), state == 1999)]
        )

    plan = solve(renumbered(FiniteMDP.from_function(outcomes, start=0, actions=2), 1), gamma=0.9999)
    assert plan.backups < 100 * 2000


def test_a_grid_of_100_000_states_is_solved_and_its_far_corner_heads_for_the_goal():
    plan = solve(grid(317), gamma=0.9)
    assert plan.start_value == pytest.approx(-0.1)
    assert set(plan.policy[:-1]) == {1, 2}


def test_large_policies_are_evaluated_exactly():
    rng, count = np.random.default_rng(0), 3000
    targets = rng.integers(count, size=(count, 4))
    mixing = FiniteMDP.from_function(
        lambda s, a: [(0.25, to, float(s == 5)) for to in targets[s].tolist()],
        start=0,
        actions=1,
        states=range(count),
    )
    for mdp in mixing, grid(50, slip=0.2):
        uniform = np.full(mdp.legal.shape, 1 / mdp.n_actions)
        swept = solve(mdp, gamma=0.999, tol=1e-8, policy=uniform)
        assert policy_values(mdp, uniform, gamma=0.999) == pytest.approx(swept.values, abs=1e-8)


def test_gauss_seidel_uses_new_values_at_once():
    env = gym.make("rlsuite/Grid-v0", layout="G..S", step_cost=0)
    plain, in_place = (solve(env, gamma=0.5, method=m, history=True).history for m in METHODS[1:3])
    assert plain[0].values.tolist() == [0, 0, 0, 0]
    assert plain[1].values.tolist() == [0, 1, 0, 0]
    assert in_place[1].values.tolist() == [0, 1, 0.5, 0.25]


@pytest.mark.parametrize("method", [*METHODS, "backward_induction", "relative_value_iteration"])
def test_the_history_runs_from_the_start_to_the_plan(method):
    plan = solve(gym.make("FrozenLake-v1"), method=method, history=True)
    assert len(plan.history) == plan.iterations + 1
    np.testing.assert_array_equal(plan.history[-1].values, plan.values)


@pytest.mark.parametrize(
    ("env_id", "optimum"),
    [("FrozenLake-v1", 0.744190), ("FrozenLake8x8-v1", 0.913220), ("Taxi-v4", 7.93)],
)
def test_backward_induction_earns_the_optimum_under_the_time_limit(env_id, optimum):
    env = gym.make(env_id)
    plan = solve(env, method="backward_induction")
    score = rlsuite.evaluate(plan, env, episodes=1)
    assert [plan.start_value, score.mean, score.optimum] == pytest.approx([optimum] * 3, abs=1e-6)


def test_a_schedule_is_played_by_the_clock():
    env = gym.make("rlsuite/Grid-v0", layout="SP", step_cost=-1, pit_reward=2, max_episode_steps=5)
    for agent in solve(env, horizon=5), rlsuite.agents.BackwardInduction(env):
        score = rlsuite.evaluate(agent, env, episodes=2)  # Dawdle, and jump at the last step.
        assert [score.mean, *score.returns, score.regret] == [6, 6, 6, 0]


@pytest.mark.parametrize("seed", range(6))
def test_the_gain_is_that_of_the_best_stationary_distribution(seed):
    rng = np.random.default_rng(seed)
    P, R, states = rng.dirichlet(np.ones(4) / 2, (2, 4)), rng.normal(size=(4, 2)), np.arange(4)
    gains = [
        np.linalg.matrix_power(P[policy, states], 4096)[0] @ R[states, policy]
        for policy in itertools.product(range(2), repeat=4)
    ]
    plan = solve(FiniteMDP.from_arrays(P, R), method="relative_value_iteration")
    assert plan.gain == pytest.approx(max(gains), abs=1e-6)


@pytest.mark.parametrize(("layout", "gain"), [("sutton_barto", 2), ("dyna_maze", 1 / 14)])
def test_the_gain_of_a_periodic_or_restarting_grid(layout, gain):
    plan = solve(gym.make("rlsuite/Grid-v0", layout=layout), method="relative_value_iteration")
    assert plan.gain == pytest.approx(gain, abs=1e-6)


def test_differing_gains_are_refused_but_a_costly_way_to_a_better_one_is_not():
    with pytest.raises(ValueError, match="from state 0 it is lower than from state 1"):
        solve(FiniteMDP.from_arrays([np.eye(2)], [0, 1]), method="relative_value_iteration")
    mdp = FiniteMDP.from_arrays([np.eye(2), [[0, 1], [0, 1]]], [[0, -500], [1, 1]])
    assert solve(mdp, method="relative_value_iteration").gain == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "value_iter"}, "Did you mean 'value_iteration'"),
        ({"gamma": 1.01}, "gamma must be"),
        ({"tol": 0}, "tol must be"),
        ({"method": "backward_induction"}, "needs horizon"),
        ({"horizon": 10**9}, "over the limit"),
        ({"horizon": 5, "method": "gauss_seidel"}, "has no horizon"),
        ({"gamma": 0.9, "method": "relative_value_iteration"}, "has no gamma"),
        ({"initial_policy": [0, 0]}, "only for"),
        ({"policy": [2, 2]}, "legal actions in state 'high'"),
    ],
)
def test_a_bad_request_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        solve(finite.recycling_robot(), **options)
