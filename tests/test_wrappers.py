import pickle
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rlsuite
from rlsuite.core.contracts import Dynamics
from rlsuite.core.env import CompiledEnv
from rlsuite.core.jit import kernel
from rlsuite.core.rng import uniform
from rlsuite.lab.loading import make_env


class Aim(NamedTuple):
    target: float
    scratch: np.ndarray


@kernel
def reset(aim, state, rng, obs, mask):
    obs[0] = 0


@kernel
def step(aim, state, action, rng, obs, mask, info):
    obs[0], info[0] = 0, action[1]
    return uniform(rng) - abs(action[0] - aim.target) - action[1], False, False


def archery():
    rules = Dynamics(reset, step, Aim(0.5, np.zeros(1)), np.zeros(1), (0, 0), ("effort",))
    actions = spaces.Box(np.float32([-1, 0]), np.float32([1, 4]))
    return gym.wrappers.TimeLimit(CompiledEnv(rules, spaces.Discrete(1), actions), 5)


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        (2, [[-1, 0], [-1, 4], [1, 0], [1, 4]]),
        ([3, 1], [[-1, 2], [0, 2], [1, 2]]),
        ([[0.5, 0], [0, 3]], [[0.5, 0], [0, 3]]),
    ],
)
@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper])
def test_each_discrete_action_plays_its_continuous_one(choices, expected, wrap):
    env, plain = rlsuite.discrete_actions(wrap(archery()), choices), archery()
    assert env.action_space == spaces.Discrete(len(expected))
    assert env.get_wrapper_attr("actions").tolist() == expected
    assert env.reset(seed=1) == plain.reset(seed=1)
    env = pickle.loads(pickle.dumps(env))
    for number in range(5):
        action = number % len(expected)
        assert env.step(action) == plain.step(np.float32(expected[action]))
    env.reset()
    with pytest.raises(ValueError, match="is not in"):
        env.step(-1)


def test_a_value_learner_stays_fused_and_finds_the_best_action():
    env = rlsuite.discrete_actions(archery(), [5, 2])
    agent = rlsuite.agents.QLearning(env, gamma=0.0, seed=0).learn(20_000)
    assert agent.loop == "fused"
    assert env.unwrapped.actions[agent.predict(0, deterministic=True)[0]].tolist() == [0.5, 0]
    rules = env.unwrapped.dynamics
    assert rules.private_params().params.scratch is not rules.params.params.scratch


def test_commands_and_studies_take_it_as_an_env_option():
    env = make_env("Pendulum-v1", {"discrete_actions": 5, "g": 9.0})
    assert (env.actions.ravel().tolist(), env.unwrapped.g) == ([-2, -1, 0, 1, 2], 9.0)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        (0, "levels must be"),
        (1000, "fewer levels"),
        ([1, 2, 3], "write each as a list"),
        ([[0, 5]], "within the bounds"),
        ([[0, 1], [0]], "levels must be"),
    ],
)
def test_bad_choices_are_named(choices, message):
    with pytest.raises(ValueError, match=message):
        rlsuite.discrete_actions(archery(), choices)
