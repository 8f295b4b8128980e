import gymnasium as gym
import numpy as np
import pytest

import rlsuite
from rlsuite.agents import QLearning, RandomAgent, ValueIteration


def test_the_optimum_may_see_the_clock_and_the_plan_may_not():
    env = gym.make("FrozenLake8x8-v1")
    score = rlsuite.evaluate(ValueIteration(env).learn(), episodes=4000)
    assert score.optimum == pytest.approx(0.913220, abs=1e-6)
    assert score.mean == pytest.approx(score.planned) == pytest.approx(0.863, abs=1e-3)
    assert score.regret == pytest.approx(score.optimum - score.mean)
    assert score.returns.mean() == pytest.approx(score.mean, abs=4 * 0.35 / np.sqrt(4000))


def test_fused_and_plain_rollouts_play_the_same_episodes():
    env = gym.make("rlsuite/Grid-v0", layout="russell_norvig")
    agent = RandomAgent(env, seed=0)
    fused, plain = (
        rlsuite.evaluate(agent, e, episodes=20, seed=3) for e in (env, gym.Wrapper(env))
    )
    np.testing.assert_array_equal(fused.returns, plain.returns)


@pytest.mark.parametrize("policy", [np.zeros(48, int), lambda obs: 0])
def test_a_policy_that_loops_for_ever_is_cut(policy):
    score = rlsuite.evaluate(policy, gym.make("CliffWalking-v1"), episodes=1)
    assert (score.mean, score.optimum, score.truncated.all()) == (-10_000, -13, True)


def test_without_a_reference_there_is_a_standard_error_and_no_regret():
    env = gym.make("CartPole-v1")
    score = rlsuite.evaluate(lambda obs: int(obs[2] > 0), env, episodes=16)
    assert (score.optimum, score.regret, score.planned, score.exact) == (None, None, None, False)
    assert score.standard_error == pytest.approx(score.returns.std(ddof=1) / 4)
    assert rlsuite.evaluate(lambda obs: 0, env, episodes=2, optimum=500).regret > 480


def test_stable_baselines3_and_rlsuite_score_each_others_agents():
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.monitor import Monitor

    env = gym.make("rlsuite/Grid-v0", layout="cliff", max_episode_steps=30)
    assert evaluate_policy(QLearning(env, seed=0).learn(100_000), Monitor(env), 3) == (-13, 0)
    model = PPO("MlpPolicy", env, seed=0)
    theirs, _ = evaluate_policy(model, Monitor(env), 1)
    assert rlsuite.evaluate(model, env, episodes=1).mean == theirs


def test_an_agent_is_refused_on_other_spaces():
    agent = QLearning(gym.make("FrozenLake-v1"))
    with pytest.raises(ValueError, match=r"Discrete\(16\)"):
        rlsuite.evaluate(agent, gym.make("FrozenLake8x8-v1"))
