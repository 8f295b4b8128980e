import itertools

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import rlsuite
from rlsuite import agents
from rlsuite.agents import QMDP, RTDP, solve
from rlsuite.cli.planning import solve as solve_command
from rlsuite.lab import watching


def grid(layout, **options):
    return gym.make("rlsuite/Grid-v0", layout=layout, **options)


@pytest.mark.parametrize(
    "name",
    [
        "Planner",
        "ValueIteration",
        "GaussSeidel",
        "PolicyIteration",
        "ModifiedPolicyIteration",
        "LinearProgramming",
        "RelativeValueIteration",
        "BackwardInduction",
    ],
)
def test_each_planner_walks_the_cliff_edge(name):
    agent = getattr(agents, name)(grid("cliff", goal_reward=0), history=True).learn(episodes=2)
    assert agent.history.returns.tolist() == [-12, -12]
    assert rlsuite.evaluate(agent).regret == 0
    assert len(agent.plan.history) == agent.plan.iterations + 1


def test_a_planner_refuses_features():
    with pytest.raises(ValueError, match='observation="state"'):
        agents.ValueIteration(grid("cliff", observation="coordinates"))


def test_rtdp_backs_up_the_state_that_it_is_in():
    agent = RTDP(grid("S.G", step_cost=1, goal_reward=-1), gamma=0.5, initial_value=[8, 4, 0])
    agent.update(1, 3, -1, 0, False, False)
    assert agent.values.tolist() == [8, -1 + 0.5 * 8, 0]
    assert agent.updates.tolist() == [0, 1, 0]


def test_rtdp_races_well_with_half_the_updates_of_value_iteration():
    env = gym.make("rlsuite/Racetrack-v0")
    agent = RTDP(env, gamma=1, seed=0).learn(episodes=4000)
    plan = solve(env, gamma=1, tol=1e-4, method="gauss_seidel")
    assert (agent.values >= plan.values - 1e-9).all()
    assert agent.updates.sum() < 0.6 * plan.backups
    assert np.mean(agent.updates <= 100) > 0.97
    assert agent.history.lengths[-500:].mean() < 15.5
    assert rlsuite.evaluate(agent.learn(episodes=100_000)).regret < 0.01 * 13.32


@pytest.mark.parametrize("layout", ["russell_norvig", "dyna_maze", "four_rooms", "sutton_barto"])
def test_rtdp_reaches_the_plan_from_its_default_values(layout):
    score = rlsuite.evaluate(RTDP(grid(layout), seed=0).learn(200_000))
    assert score.mean == pytest.approx(score.planned)


@pytest.mark.parametrize(
    ("layout", "message"), [("dyna_maze", "loop for ever"), ("sutton_barto", "no bound")]
)
def test_rtdp_refuses_optimism_that_would_never_fade(layout, message):
    with pytest.raises(ValueError, match=message):
        RTDP(grid(layout), gamma=1)


def test_the_belief_is_the_sum_over_all_paths():
    env = grid("SSS\nS#G", observation="sensors", sensor_noise=0.25, slip=0.3)
    core, agent = env.unwrapped, QMDP(env)
    seen, played = np.array([[1, 0, 0, 1], [1, 0, 1, 0], [1, 1, 1, 0]]), (1, 2)
    for before, action, after in zip(seen, played, seen[1:], strict=False):
        agent.act(before)
        agent.update(before, action, 0.0, after, False, False)
    agent.act(seen[-1])
    expected = np.zeros(6)
    for path in itertools.product(range(6), repeat=3):
        chance = (
            core.mdp.start[path[0]] * np.where(core.readings[list(path)] == seen, 0.75, 0.25).prod()
        )
        for state, action, entered in zip(path, played, path[1:], strict=False):
            outcomes = core.mdp.outcomes(state, action)
            chance *= sum(p for p, to, _, ends in outcomes if to == entered and not ends)
        expected[path[-1]] += chance
    assert agent.belief == pytest.approx(expected / expected.sum())


def test_qmdp_comes_near_the_optimum_with_the_state_in_view():
    best = rlsuite.evaluate(agents.Planner(grid("four_rooms", slip=0.2)).learn()).optimum
    score = rlsuite.evaluate(QMDP(grid("four_rooms", slip=0.2, observation="sensors")))
    assert score.optimum is None
    assert best - 0.1 < score.mean < best + 2 * score.standard_error


def test_qmdp_keeps_a_belief_for_each_env_of_a_batch():
    agent = QMDP(grid("four_rooms", slip=0.2, observation="sensors"))
    seen = np.array([[1, 0, 0, 1], [1, 0, 0, 1]])
    _, first = agent.predict(seen)
    _, second = agent.predict(seen, first, np.array([True, False]))
    assert [np.array_equal(a, b) for a, b in zip(first, second, strict=True)] == [True, False]


@pytest.mark.parametrize(
    ("options", "message"), [({}, "use ValueIteration"), ({"observation": "sensors"}, "its walls")]
)
def test_qmdp_refuses_what_its_model_would_miss(options, message):
    with pytest.raises(ValueError, match=message):
        QMDP(grid("blocking", **options))


@pytest.mark.parametrize(
    "make",
    [
        lambda env: solve(env, method="value_iteration", history=True),
        lambda env: agents.ValueIteration(env, history=True),
    ],
)
def test_watch_plays_the_sweeps_and_then_the_plan(make, monkeypatch):
    shown = []

    class Screen:
        unseen = False

        def __init__(self, title):
            self.close = self.wait = lambda *_: None
            self.pressed, self.show = list, lambda picture: None

    monkeypatch.setattr(watching, "Window", Screen)
    monkeypatch.setattr(watching, "captioned", lambda picture, text, _: shown.append(text))
    rlsuite.watch(make(grid("S.G")), episodes=1)
    expected = [f"iteration {n} of 3" for n in range(4)] + ["episode 1"] * 3
    assert [text.split("    ")[0] for text in shown] == expected


def test_the_solve_command_writes_values_and_sweeps(tmp_path, capsys):
    table, film = tmp_path / "plan.csv", tmp_path / "sweeps.gif"
    options = {"gamma": 0.5, "method": "value_iteration", "out": table, "picture": film}
    solve_command("rlsuite/Grid-v0", ["layout=S.G", "step_cost=0"], **options)
    assert "start value 0.5 at gamma 0.5" in capsys.readouterr().out
    assert pd.read_csv(table).to_numpy().tolist() == [[0, 0.5, 1], [1, 1, 1]]
    with Image.open(film) as image:
        assert image.n_frames == 4
