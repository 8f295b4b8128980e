import base64
import io
import re

import gymnasium as gym
import numpy as np
import pytest
from own_agent import MyQ
from PIL import Image

import rlsuite
from rlsuite.agents import QLearning, ValueIteration, solve
from rlsuite.core.drawing import pygame
from rlsuite.lab.report import new_figure
from rlsuite.lab.watching import Viewer


def cliff():
    return gym.make("rlsuite/Grid-v0", layout="cliff")


def press(*keys):
    for key in keys:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))


@pytest.mark.parametrize("make", [cliff, lambda: gym.make("CliffWalking-v1")])
def test_the_gif_has_a_frame_for_each_step_of_the_shortest_path(make, tmp_path):
    env = make()
    with Image.open(rlsuite.record(solve(env), env, tmp_path / "walk.gif")) as image:
        assert image.n_frames == 13 + 1
    assert env.render_mode is None


def test_a_users_agent_is_recorded_and_watched(tmp_path):
    agent = MyQ(cliff())
    rlsuite.watch(agent, learn=400, episodes=1, speed=1e4)
    assert agent.num_timesteps == 400
    with Image.open(rlsuite.record(agent, None, tmp_path / "mine.gif", max_steps=5)) as image:
        assert image.n_frames == 6


def test_watching_an_agent_learn_does_not_change_what_it_learns():
    watched = QLearning(cliff(), seed=0)
    rlsuite.watch(watched, learn=3000, episodes=0, speed=3e4)
    np.testing.assert_array_equal(watched.q, QLearning(cliff(), seed=0).learn(3000).q)


def test_the_keys_change_speed_step_and_quit():
    picture = np.zeros((40, 400, 3), np.uint8)
    with Viewer("keys", 120) as viewer:
        press(pygame.K_UP, pygame.K_UP, pygame.K_DOWN)
        assert viewer.show(picture, "")
        assert viewer.speed == 240
        press(pygame.K_SPACE, pygame.K_RIGHT)
        assert viewer.show(picture, "")
        assert (viewer.paused, viewer.stride) == (True, 1)
        press(pygame.K_q)
        assert not viewer.show(picture, "")


def test_a_learning_curve_shows_the_returns_under_the_optimum():
    agents = [QLearning(cliff(), seed=seed).learn(episodes=20) for seed in range(3)]
    ax = rlsuite.plot.learning_curves(agents, x="episodes", ax=new_figure().subplots())
    curve, optimum = ax.lines
    assert curve.get_ydata() == pytest.approx(np.mean([a.history.returns for a in agents], axis=0))
    assert set(optimum.get_ydata()) == {-13}


def test_values_and_policy_are_drawn_on_the_grid():
    agent = ValueIteration(cliff()).learn()
    values, policy = (
        plot(agent, ax=new_figure().subplots()).images[0].get_array()
        for plot in (rlsuite.plot.values, rlsuite.plot.policy)
    )
    assert policy.sum() < values.sum()  # Arrows are dark.
    with pytest.raises(ValueError, match="has no values"):
        rlsuite.plot.values(MyQ(cliff()))


def test_a_notebook_shows_a_plan_on_its_grid_or_as_a_table():
    env = gym.make("rlsuite/Grid-v0", layout="cliff")
    plan = solve(env, gamma=1.0)
    (encoded,) = re.findall('base64,([^"]*)', plan._repr_html_())
    shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))))
    np.testing.assert_array_equal(shown, env.unwrapped.picture(plan))
    assert "<td>-13.0</td>" in plan._repr_html_()
    halves = rlsuite.FiniteMDP.from_arrays([np.eye(2)], [[1.0], [3.0]])
    assert "<td>6.0</td>" in solve(halves, gamma=0.5, method="policy_iteration")._repr_html_()


def test_plots_draw_the_walls_that_training_has_reached():
    maps = {"layout": "S#G\n...", "change_to": "S.G\n..."}
    agent = QLearning(gym.make("rlsuite/Grid-v0", change_step=50, **maps), seed=0).learn(500)
    opened = gym.make("rlsuite/Grid-v0", change_step=0, **maps)
    drawn = [rlsuite.plot.policy(agent, env, ax=new_figure().subplots()) for env in (None, opened)]
    np.testing.assert_array_equal(*(ax.images[0].get_array() for ax in drawn))


def test_the_cumulative_curve_ends_at_the_sum_of_returns():
    agent = QLearning(gym.make("rlsuite/Grid-v0", layout="cliff"), seed=0).learn(5000)
    ax = rlsuite.plot.learning_curves(agent, y="cumulative", ax=new_figure().subplots())
    assert ax.lines[0].get_ydata()[-1] == agent.history.returns.sum()


def test_recording_while_learning_changes_nothing_that_is_learned(tmp_path):
    filmed, unseen = (QLearning(gym.make("rlsuite/Grid-v0", layout="cliff"), seed=0) for _ in "ab")
    rlsuite.record(filmed.learn(7), None, tmp_path / "a.gif", learn=50_000)
    np.testing.assert_array_equal(filmed.q, unseen.learn(50_007).q)
    with Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames == 24 + 14  # The shortest path has 13 steps.
