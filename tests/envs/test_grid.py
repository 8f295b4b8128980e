from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import rlsuite
from rlsuite.agents import QLearning, RandomAgent, ValueIteration, policy_values, solve
from rlsuite.core.fusion import has_model
from rlsuite.envs.grid.rules import MOVES


def make(layout, **options):
    return gym.make("rlsuite/Grid-v0", layout=layout, **options)


def shortest(layout, **options):
    return -solve(make(layout, step_cost=1, goal_reward=-1, **options), gamma=1).start_value


def table(text):
    return np.array(text.split(), float)


def test_russell_and_norvigs_values_and_policy():
    plan = solve(make("russell_norvig"), gamma=1)
    expected = table(".8516 .9078 .9578 0  .8016 0 .7003 0  .7453 .6953 .6514 .4279")
    assert plan.values == pytest.approx(expected, abs=5e-5)
    assert plan.policy.tolist() == [1, 1, 1, 0, 0, 0, 0, 0, 0, 3, 3, 3]


@pytest.mark.parametrize("cost", [1.6497, 1.5643, 0.7311, 0.4526, 0.0850, 0.0448, 0.0274, 0.0221])
def test_russell_and_norvigs_policy_changes_at_the_known_costs(cost):
    # Their step that enters an exit costs too; here that belongs in the exit's reward.
    low, high = (
        solve(make("russell_norvig", step_cost=c, goal_reward=1 - c, pit_reward=-1 - c), gamma=1)
        for c in (cost - 1e-4, cost + 1e-4)
    )
    assert (low.policy != high.policy).sum() == 1


def test_sutton_and_bartos_random_and_optimal_values():
    env = make("sutton_barto")
    random = table(
        """3.3090 8.7893 4.4276 5.3224 1.4922  1.5216 2.9923 2.2501 1.9076 0.5474
        0.0508 0.7382 0.6731 0.3582 -0.4031  -0.9736 -0.4355 -0.3549 -0.5856 -1.1831
        -1.8577 -1.3452 -1.2293 -1.4229 -1.9752"""
    )
    best = table(
        """21.9775 24.4194 21.9775 19.4194 17.4775  19.7797 21.9775 19.7797 17.8018 16.0216
        17.8018 19.7797 17.8018 16.0216 14.4194  16.0216 17.8018 16.0216 14.4194 12.9775
        14.4194 16.0216 14.4194 12.9775 11.6797"""
    )
    assert policy_values(env, np.full((25, 4), 0.25), gamma=0.9) == pytest.approx(random, abs=5e-5)
    assert solve(env, gamma=0.9).values == pytest.approx(best, abs=6e-5)


def test_figure_4_1_sweep_by_sweep():
    uniform = np.full((16, 4), 0.25)
    plan = solve(make("corners"), gamma=1, policy=uniform, method="value_iteration", history=True)
    assert plan.values == pytest.approx(-table("0 14 20 22 14 18 20 20 20 20 18 14 22 20 14 0"))
    assert plan.history[2].values[:4] == pytest.approx([0, -1.75, -2, -2])
    assert plan.history[10].values[:4] == pytest.approx([0, -6.1, -8.4, -9.0], abs=0.05)


@pytest.mark.parametrize(
    ("layout", "options", "steps"),
    [
        ("cliff", {}, 13),
        ("windy", {}, 15),
        ("windy", {"moves": 8}, 7),
        ("Dyna maze", {}, 14),
        ("blocking", {"change_step": -1}, 10),
        ("blocking", {"change_step": 0}, 16),
        ("shortcut", {"change_step": -1}, 16),
        ("shortcut", {"change_step": 0}, 10),
    ],
)
def test_shortest_paths(layout, options, steps):
    assert shortest(layout, **options) == pytest.approx(steps)


@pytest.mark.parametrize("scale", [1, 2, 3, 4])
def test_finer_dyna_mazes_have_the_published_sizes_and_one_start(scale):
    cells = make("dyna_maze", scale=scale).unwrapped.cells
    assert ((cells != ord("#")).sum(), (cells == ord("S")).sum()) == (47 * scale**2, 1)


@pytest.mark.parametrize("size", [2, 8, 15, (6, 21)])
def test_a_maze_follows_its_seed_and_can_be_crossed(size):
    first, again = (make("maze", size=size, problem_seed=3).unwrapped for _ in range(2))
    np.testing.assert_array_equal(first.cells, again.cells)
    assert shortest("maze", size=size, problem_seed=3) >= sum(first.shape) - 2 - 1e-9


@pytest.mark.parametrize("moves", [4, 8])
@pytest.mark.parametrize(
    ("turn", "turn_move"), [(np.rot90, lambda d, r: (-r, d)), (np.fliplr, lambda d, r: (d, -r))]
)
def test_turning_a_map_turns_its_model(moves, turn, turn_move):
    cells = np.array([list(row) for row in ("S.#.G", ".A.#.", "C..P.", "S#a..")])
    plain, turned = (make(c, moves=moves, slip=0.3).unwrapped.mdp for c in (cells, turn(cells)))
    new, steps = np.argsort(turn(np.arange(20).reshape(4, 5)).ravel()), list(MOVES.values())
    for state, action in np.ndindex(20, moves):
        expected = [(p, new[to], r, end) for p, to, r, end in plain.outcomes(state, action)]
        found = turned.outcomes(new[state], steps.index(turn_move(*steps[action])))
        assert sorted(found) == sorted(expected)


def test_a_slip_goes_to_either_side():
    env = make(".G.\nPSG\n...", slip=0.2)
    entered = Counter((env.reset(seed=seed), env.step(0))[1][0] for seed in range(4000))
    shares = {state: count / 4000 for state, count in entered.items()}
    assert shares == pytest.approx({1: 0.8, 3: 0.1, 5: 0.1}, abs=0.02)


@pytest.mark.parametrize(
    "content",
    [
        b"S.#\r\n..G\r\n\r\n",
        b"\xef\xbb\xbf  s . #\n  . . g",
        b"S,,#\n,,G\n",
        b",,,,\n,S,.,#,\n,,,,\n,.,.,G,\n,,,,\n",
        b'"S";".";"#"\n".";".";"G"\n',
        b"# My maze, 3 by 2\r\n\r\nS.#\r\n..G\r\nS is the start\r\n",
        b"sep=;\nLecture 4;;\n;;\nS;.;#\n.;.;G\n",
        b"Maze,,\nS,,#\n,,G\n",
        b'```text\n"S.#",\n"..G",\n```\n',
        "Kuchyně\nS.#\n..G".encode(),
        "S\t\t#\n\t\tG\n".encode("utf-16"),
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(content, tmp_path):
    (tmp_path / "map.csv").write_bytes(content)
    assert make(str(tmp_path / "map.csv")).unwrapped.portable_options() == {"layout": "S.#\n..G\n"}


@pytest.mark.parametrize("layout", ["#S   #\n### G#", "#S…#\n###.G#"])
def test_floor_may_be_drawn_with_spaces_or_an_ellipsis(layout):
    np.testing.assert_array_equal(
        make(layout).unwrapped.cells, make("#S...#\n###.G#").unwrapped.cells
    )


@pytest.mark.parametrize(
    ("layout", "options", "message"),
    [
        ("S..\n..\n..G", {}, "Line 2 of the map has 2 cells, but other rows have 3"),
        ("S..\n.?G", {}, "Line 2 of the map has the unknown symbol '\\?' in cell 2"),
        ("S....G\nMy maze\n......", {}, "Line 2 .* goes above or below the map"),
        ("SFOF\nFFFG", {}, "Line 1 of the map has the unknown symbol 'O'"),
        pytest.param("S.G" + "\n" * 200_000, {}, "100,000 lines", id="many lines"),
        ("S,,#\n,,G\n,,", {}, "Line 3 of the map is empty, so it could be floor or a margin"),
        ("..G", {}, "no start"),
        ("SAG", {}, "exactly one a"),
        ("clif", {}, "Did you mean 'cliff'"),
        ("cliff", {"slip": np.nan}, "slip must be"),
        ("cliff", {"wind": [1]}, "each of the 12 columns"),
        ("maze", {"size": 10**6}, "at most 16,000,000 cells"),
        ("cliff", {"scale": 10**4}, "at most 16,000,000 cells"),
        ("S.G", {"change_to": "S#G"}, "both change_to"),
        ("S.G", {"change_to": "G.S", "change_step": 5}, "same cells"),
        ("cliff", {"sensor_noise": 0.1}, 'only to observation="sensors"'),
        ("maze", {"size": 99, "observation": "one_hot"}, "up to 2,500 cells"),
    ],
)
def test_a_bad_grid_is_refused_by_place(layout, options, message):
    with pytest.raises(ValueError, match=message):
        make(layout, **options)


def test_a_goal_beyond_the_time_limit_warns():
    with pytest.warns(UserWarning, match="13 steps from the start"):
        RandomAgent(make("cliff", max_episode_steps=5))


def test_walls_change_for_the_next_episode_and_a_seed_restores_them():
    env = make("S.G", change_to="S#G", change_step=1)
    for _ in range(2):
        env.reset(seed=0)
        assert [env.step(action)[0] for action in (3, 1, 1)] == [0, 1, 2]
        env.reset()
        assert env.step(1)[0] == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, "its changing walls"), ({"change_step": 0, "observation": "sensors"}, "hides")],
)
def test_changing_or_hidden_grids_have_no_model_and_no_reference(options, cause):
    env = make("blocking", **options)
    score = rlsuite.evaluate(lambda obs: 0, env, episodes=1)
    assert (has_model(env), score.exact, score.optimum, score.planned) == (False, False, None, None)
    for planner in solve, ValueIteration:
        with pytest.raises(ValueError, match=cause):
            planner(env)


def test_an_agent_is_scored_on_the_walls_that_it_has_reached():
    agent = QLearning(make("S#G", change_to="S.G", change_step=50, max_episode_steps=10), seed=0)
    assert rlsuite.evaluate(agent.learn(20)).optimum == pytest.approx(-0.1)
    score = rlsuite.evaluate(agent.learn(5000))
    assert (score.mean, score.optimum) == pytest.approx((0.99, 0.99))


def test_features_describe_the_same_walk():
    plain, pairs, hot = (
        make("russell_norvig", observation=kind) for kind in ("state", "coordinates", "one_hot")
    )
    assert pairs.unwrapped.feature_names == ("row", "column")
    for env in plain, pairs, hot:
        env.reset(seed=2)
    for action in (0, 0, 1, 3, 2):
        state, pair, ones = (env.step(action)[0] for env in (plain, pairs, hot))
        assert tuple(pair) == divmod(state, 4)
        assert np.compress(ones, hot.unwrapped.feature_names) == "at_{}_{}".format(
            *divmod(state, 4)
        )


def test_an_agent_on_features_is_scored_exactly():
    class UpThenRight(rlsuite.Agent):
        def act(self, observation):
            return int(observation[0] == 0)

        def tabulate(self, masks, observations=None):
            return self.predict(observations)[0]

    score = rlsuite.evaluate(UpThenRight(make("russell_norvig", observation="coordinates")))
    same = rlsuite.evaluate([1] * 4 + [0] * 8, make("russell_norvig"))
    assert score.exact
    assert (score.mean, score.optimum, score.planned) == (same.mean, same.optimum, same.planned)


def test_sensors_report_walls_with_the_stated_noise():
    env = make("#.G\n#S.", observation="sensors", sensor_noise=0.2)
    readings = np.array([env.reset(seed=seed)[0] for seed in range(3000)])
    assert env.unwrapped.feature_names == ("wall_up", "wall_right", "wall_down", "wall_left")
    assert readings.mean(axis=0) == pytest.approx([0.2, 0.2, 0.8, 0.8], abs=0.03)
