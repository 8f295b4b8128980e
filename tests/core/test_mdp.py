import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

from rlsuite import FiniteMDP
from rlsuite.agents import solve
from rlsuite.envs.finite import recycling_robot

P = np.array([[[0.5, 0.5], [0.0, 1.0]], [[1.0, 0.0], [0.2, 0.8]]])
R = np.array([[1.0, 0.0], [-1.0, 2.0]])


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def test_dense_sparse_and_function_forms_agree():
    def outcomes(state, action):
        return [(P[action, state, to], to, R[state, action]) for to in range(2)]

    forms = [
        FiniteMDP.from_arrays(P, R),
        FiniteMDP.from_arrays([sparse.coo_array(m) for m in P], R.T[:, :, None].repeat(2, 2)),
        FiniteMDP.from_function(outcomes, start=0, actions=2),
    ]
    for mdp in forms:
        assert mdp.outcomes(1, 1) == [(0.2, 0, 2.0, False), (0.8, 1, 2.0, False)]
        assert mdp.outcomes(1, 0) == [(1.0, 1, -1.0, False)]


def test_the_recycling_robot_can_be_written_with_a_mask_and_outcome_rewards():
    moves = [[[0.8, 0.2], [0.4, 0.6]], np.eye(2), [[0, 0], [1, 0]]]
    rewards = [[[2, 2], [-3, 2]], np.eye(2), np.zeros((2, 2))]
    written = FiniteMDP.from_arrays(moves, rewards, legal=[[1, 1, 0], [1, 1, 1]])
    high = 2 / (1 - 0.9 * 0.8 - 0.9 * 0.2 * 0.9)  # Search when high, and recharge when low.
    for mdp in written, recycling_robot():
        assert solve(mdp, gamma=0.9).values == pytest.approx([high, 0.9 * high], abs=1e-6)


@pytest.mark.parametrize(
    ("moves", "rewards", "options", "message"),
    [
        (changed(P, (1, 1, 0), 0.1), R, {}, "state 1, action 1 sum to 0.9"),
        (changed(P, (0, 1, 1), 0.0), R, {}, "state 1, action 0 sum to 0"),
        (changed(P, (1, 0, 0), np.nan), R, {}, "state 0, action 1 has probability nan"),
        (changed(P, (0, 0), [1.5, -0.5]), R, {}, "state 0, action 0 has probability -0.5"),
        (P, changed(R, (1, 0), np.nan), {}, "state 1, action 0 has reward nan"),
        (P, changed(R, (1, 0), -np.inf), {}, "make it illegal"),
        (P, np.zeros((3, 2)), {}, r"R must have shape \(2, 2\)"),
        (P[:, :1], R, {}, "square matrix"),
        (P, R, {"legal": [[1, 1], [0, 0]]}, "State 1 can be entered but has no legal action"),
        (P, R, {"start": [0.5, 0.6]}, "sum to 1"),
        (P, R, {"start": 1, "terminal": [1]}, "Start state 1"),
        (P, R, {"reward_noise": -1}, "reward_noise"),
    ],
)
def test_a_bad_model_is_refused_by_place(moves, rewards, options, message):
    with pytest.raises(ValueError, match=message):
        FiniteMDP.from_arrays(moves, rewards, **options)


def test_endless_states_are_refused():
    with pytest.raises(ValueError, match="over 50 states"):
        FiniteMDP.from_function(lambda s, a: [(1, s + 1, 0)], start=0, actions=1, max_states=50)


def test_a_large_sparse_model_stays_sparse():
    count = 100_000
    mdp = FiniteMDP.from_arrays([sparse.eye_array(count, k=1)], -np.ones(count), terminal=count - 1)
    assert mdp.probabilities.size == count - 1
    assert solve(mdp, gamma=1).values[0] == pytest.approx(1 - count)


def test_steps_follow_the_model():
    chances = np.random.default_rng(0).dirichlet(np.ones(7))
    mdp = FiniteMDP.from_arrays([np.tile(chances, (7, 1))], np.zeros(7), reward_noise=2)
    env, count = gym.make("rlsuite/FiniteMDP-v0", mdp=mdp, max_episode_steps=-1), 20_000
    env.reset(seed=0)
    states, rewards = np.array([env.step(0)[:2] for _ in range(count)]).T
    assert np.bincount(states.astype(int)) / count == pytest.approx(chances, abs=0.012)
    assert (rewards.mean(), rewards.std()) == pytest.approx((0, 2), abs=0.05)


def test_the_importer_honours_termination():
    assert solve(gym.make("Taxi-v4"), gamma=0.99).start_value == pytest.approx(6.327, abs=1e-3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle passenger"),
        (lambda: gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), abs), "TransformReward"),
        (lambda: gym.make("Blackjack-v1"), "no finite model"),
    ],
)
def test_the_importer_refuses_a_table_that_is_not_the_whole_truth(make, message):
    with pytest.raises(ValueError, match=message):
        FiniteMDP.from_env(make())
