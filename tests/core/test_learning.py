"""The loops: which one runs, and what they promise."""

import _thread
import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest
from own_agent import MyQ

import rlsuite
from rlsuite.agents import QLearning, RandomAgent
from rlsuite.envs.grid import GridEnv


def grid(layout="russell_norvig", **options):
    return gym.make("rlsuite/Grid-v0", layout=layout, **options)


class Doubled(GridEnv):
    def step(self, action):
        obs, reward, *rest = super().step(action)
        return obs, 2 * reward, *rest


def patched():
    env = grid()
    step = env.unwrapped.step
    env.unwrapped.step = lambda a: (lambda obs, reward, *rest: (obs, 2 * reward, *rest))(*step(a))
    return env


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.wrappers.TransformReward(grid(), lambda reward: 2 * reward),
        lambda: Doubled("russell_norvig"),
        patched,
    ],
)
def test_doubled_rewards_double_the_values(make):
    options = {"step_size": 0.5, "epsilon": 0.2, "seed": 0}
    changed, original = (QLearning(env, **options).learn(2000) for env in (make(), grid()))
    assert (changed.loop, original.loop) == ("plain", "fused")
    np.testing.assert_array_equal(changed.q, 2 * original.q)
    assert rlsuite.evaluate(changed, episodes=2).optimum is None


def test_an_overridden_update_is_called():
    class Pessimist(QLearning):
        def update(self, observation, action, reward, *rest):
            super().update(observation, action, -1.0, *rest)

    assert Pessimist(grid(), seed=0).learn(500).q.max() <= 0


def test_feeding_steps_by_hand_equals_learning():
    steps = []

    class Spy(gym.Wrapper):
        def reset(self, **options):
            self.obs, info = super().reset(**options)
            return self.obs, info

        def step(self, action):
            obs, reward, terminated, truncated, info = super().step(action)
            steps.append((self.obs, action, reward, obs, terminated, truncated))
            self.obs = obs
            return obs, reward, terminated, truncated, info

    learner, fed = QLearning(Spy(grid()), seed=0).learn(500), QLearning(grid(), seed=0)
    for step in steps:
        assert fed.act(step[0]) == step[1]
        fed.update(*step)
    np.testing.assert_array_equal(fed.q, learner.q)


@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper])
def test_a_time_limit_is_not_termination(wrap):
    mdp = rlsuite.FiniteMDP.from_arrays([[[1.0]]], [[1.0]])
    env = wrap(gym.make("rlsuite/FiniteMDP-v0", mdp=mdp, max_episode_steps=5))
    agent = QLearning(env, gamma=0.9, step_size=0.5, seed=0).learn(2000)
    assert agent.q[0, 0] == pytest.approx(1 / (1 - 0.9))
    assert set(agent.history.lengths) == set(agent.history.returns) == {5}


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_toy_text_fuses_and_pays_what_the_real_env_pays(env_id):
    env = gym.make(env_id, max_episode_steps=200)
    fused, plain = (RandomAgent(e, seed=0).learn(episodes=200) for e in (env, gym.Wrapper(env)))
    assert (fused.loop, plain.loop) == ("fused", "plain")
    exact = rlsuite.evaluate(fused, episodes=1).mean
    for returns in fused.history.returns, plain.history.returns:
        assert abs(returns.mean() - exact) <= 4 * returns.std() / np.sqrt(200) + 0.01


def test_the_fickle_passenger_is_not_fused():
    assert QLearning(gym.make("Taxi-v4", fickle_passenger=True)).loop == "plain"


def test_predict_without_masks_keeps_to_the_actions_learned_under_them():
    env = gym.make("Taxi-v4")
    agent = QLearning(env, seed=0).learn(300_000)
    score = rlsuite.evaluate(
        lambda obs: agent.predict(obs, deterministic=True)[0], env, episodes=30
    )
    assert not score.truncated.any()


def test_a_plain_python_agent_learns_the_cliff_and_owns_its_run():
    def seeded():
        agent = MyQ(grid("cliff"))
        agent.reseed(0)
        return agent

    whole, pieces = seeded().learn(8000), seeded().learn(3001)
    rlsuite.evaluate(pieces, episodes=2)
    pieces.learn(4999)
    np.testing.assert_array_equal(whole.history.returns, pieces.history.returns)
    assert rlsuite.evaluate(whole, episodes=3).returns.tolist() == [-13] * 3


def test_a_plain_python_agent_is_given_masks_if_it_asks():
    class LastLegal(rlsuite.Agent):
        def act(self, observation, action_mask):
            return int(np.flatnonzero(action_mask)[-1])

    agent = LastLegal(gym.make("rlsuite/FiniteMDP-v0", strict=True, max_episode_steps=10))
    assert agent.learn(30).history.returns.tolist() == [10.0] * 3  # It always waits.
    assert rlsuite.evaluate(agent, episodes=2).mean == 10


@pytest.mark.parametrize("make", [grid, lambda: gym.make("Blackjack-v1")])
def test_callbacks_fire_at_step_counts_and_evaluating_in_them_changes_nothing(make):
    fired = []

    def look(agent):
        fired.append(agent.num_timesteps)
        rlsuite.evaluate(agent, episodes=2, deterministic=False)
        return agent.num_timesteps < 900

    watched = QLearning(make(), seed=0).learn(5000, callback=look, every=300)
    assert fired == [300, 600, 900]
    np.testing.assert_array_equal(watched.q, QLearning(make(), seed=0).learn(900).q)


def test_the_first_budget_to_run_out_stops_learning():
    assert len(QLearning(grid(), seed=0).learn(10**6, episodes=37).history) == 37
    assert QLearning(grid(), seed=0).learn(50, episodes=10**6).num_timesteps == 50
    assert QLearning(grid(), seed=0).learn(seconds=0.05).num_timesteps > 0
    with pytest.raises(ValueError, match="Say how long"):
        QLearning(grid()).learn()


def test_ctrl_c_keeps_what_was_learned():
    env = grid("sutton_barto")
    agent = QLearning(env, seed=0).learn(1)
    timer = threading.Timer(0.1, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        agent.learn(10**15)
    timer.join()
    np.testing.assert_array_equal(agent.q, QLearning(env, seed=0).learn(agent.num_timesteps).q)


def test_a_pickled_agent_learns_on_alike():
    agent = QLearning(grid(), seed=0).learn(100)
    agent.act(0)
    twin = pickle.loads(pickle.dumps(agent)).learn(400)
    np.testing.assert_array_equal(twin.history.returns, agent.learn(400).history.returns)


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        (lambda env: gym.wrappers.TransformReward(env, lambda _: np.nan), "reward nan at step 1"),
        (lambda env: gym.wrappers.TransformObservation(env, lambda _: 99, None), "observation 99"),
    ],
)
def test_bad_values_from_an_env_never_reach_the_table(wrapper, message):
    agent = QLearning(wrapper(grid()))
    with pytest.raises(ValueError, match=message):
        agent.learn(10)
    assert not agent.q.any()


def test_random_continuous_actions_fill_their_range():
    agent = RandomAgent(gym.make("Pendulum-v1"), seed=0).learn(250)
    actions, _ = agent.predict(np.zeros((4000, 3)))
    assert agent.history.lengths.tolist() == [200]
    assert np.quantile(actions, [0, 0.5, 1]) == pytest.approx([-2, 0, 2], abs=0.1)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"udpate": lambda self, *step: None}, "it has udpate, but no update"),
        ({"update": lambda self, obs, action, reward, after, done: None}, "terminated, truncated"),
        ({"act": lambda self, obs: None}, "must return an action"),
        ({"__init__": lambda self, env: None}, "must call super"),
    ],
)
def test_a_slip_in_ones_own_agent_is_named(methods, message):
    slipped = type("Slipped", (rlsuite.Agent,), {"act": lambda self, obs: 0} | methods)
    with pytest.raises(TypeError, match=message):
        slipped(gym.make("FrozenLake-v1")).learn(5)


def test_a_seed_that_a_constructor_drops_still_counts():
    class Dropping(rlsuite.Agent):
        def __init__(self, env, seed=None):
            super().__init__(env)

    assert Dropping(gym.make("FrozenLake-v1"), seed=4).seed == 4


def test_a_kernel_may_not_draw_from_a_global_generator():
    from rlsuite.core.jit import kernel

    with pytest.raises(ValueError, match="ignores the seed"):
        kernel(lambda: np.random.poisson(3))  # noqa: NPY002
