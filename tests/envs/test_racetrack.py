import gymnasium as gym
import numpy as np
import pytest

from rlsuite.agents import solve


def make(track="barto_small", **options):
    return gym.make("rlsuite/Racetrack-v0", track=track, **options).unwrapped


def test_the_small_track_has_its_known_size_and_optimum():
    env = make()
    plan = solve(env, gamma=1)
    assert len(env.cars) == 9306
    assert plan.start_value == pytest.approx(-13.32, abs=0.005)
    env.reset(seed=0)
    assert (env.picture(plan) != env.picture()).any()


@pytest.mark.parametrize(("max_speed", "steps"), [(None, 4), (2, 6), (1, 10)])
def test_a_straight_takes_the_steps_of_full_acceleration(max_speed, steps):
    env = make("S.........G", slip=0, max_speed=max_speed)
    assert solve(env, gamma=1).start_value == pytest.approx(-steps)


def test_a_crash_returns_to_any_start_at_rest_and_a_slip_keeps_the_velocity():
    env = make("S..G\nS..G")
    assert env.mdp.outcomes(0, 1) == [
        (0.45, 0, -1, False),
        (0.45, 1, -1, False),
        (0.1, 0, -1, False),
    ]
    moving = env.mdp.states.index((0, 1, 0, 1))
    slipped = env.mdp.states.index((0, 2, 0, 1))
    assert env.mdp.outcomes(moving, 5) == [
        (0.9, len(env.cars), -1, True),
        (0.1, slipped, -1, False),
    ]


def test_a_track_file_may_use_the_usual_letters(tmp_path):
    (tmp_path / "track.txt").write_text("xxg\ns..\n")
    env = make(tmp_path / "track.txt")
    np.testing.assert_array_equal(env.cells, make("##G\nS..").cells)
    assert env.portable_options() == {"track": "##G\nS..\n"}


@pytest.mark.parametrize(
    ("track", "message"),
    [("S....#G", "No car can reach"), ("S.PG", "'P' in cell 3"), ("barto", "barto_small")],
)
def test_a_bad_track_is_refused(track, message):
    with pytest.raises(ValueError, match=message):
        make(track)
