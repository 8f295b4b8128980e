import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlsuite
from rlsuite import agents
from rlsuite.core.rng import derive_seeds
from rlsuite.lab import bandit_runs
from rlsuite.lab.bandit import random_regret
from rlsuite.lab.plot import half_width
from rlsuite.lab.report import new_figure


def bandit(**options):
    return gym.make("rlsuite/Bandit-v0", **options)


def ten_arms(kind, **options):
    return rlsuite.play_runs(kind(bandit(rewards="gaussian"), **options), 2000, checkpoints=[900])


@given(st.lists(st.integers(0, 2**63 - 1), max_size=5))
def test_seeds_are_derived_as_an_agent_derives_them(seeds):
    derived = bandit_runs._run_seeds(np.array(seeds, np.int64))
    assert derived.tolist() == [derive_seeds(seed, 3)[:2].tolist() for seed in seeds]


@pytest.mark.parametrize(
    ("name", "options"),
    [("EpsilonGreedy", {"initial": 1}), ("UCB1", {"window": 9}), ("Thompson", {"discount": 0.9})],
)
@pytest.mark.parametrize("fresh", [True, False])
def test_a_block_equals_separate_runs(name, options, fresh, monkeypatch):
    monkeypatch.setattr(bandit_runs, "_PULLS_PER_CHUNK", 17)
    kind, seeds, setting = getattr(agents, name), [4, 0, 2**40], {"k": 3, "max_episode_steps": 20}
    template = kind(bandit(**setting), **options).learn(5)
    runs = rlsuite.play_runs(template, seeds, 70, fresh_problems=fresh)
    assert template.num_timesteps == 5
    for i, seed in enumerate(seeds):
        agent = kind(bandit(problem_seed=seed * fresh, **setting), seed=seed, **options).learn(70)
        history, score = agent.history, rlsuite.evaluate(agent, episodes=1)
        assert runs.episode_ends.tolist() == history.steps.tolist()
        assert runs.episode_returns[i].tolist() == history.returns.tolist()
        assert runs.episode_regrets[i].tolist() == history.info["regret"].tolist()
        assert runs.rewards[i, 20:40].sum() == history.returns[1]
        assert runs.optimum[i] == score.optimum
        assert runs.optimum[i] - runs.greedy_returns[i, -1] == pytest.approx(score.regret)


def test_bayes_optimal_earns_its_value_and_no_agent_earns_more():
    env = bandit(k=3, horizon=20)
    best = rlsuite.play_runs(strategy := agents.BayesOptimal(env), 40_000, checkpoints=())
    assert abs(best.returns.mean() - strategy.value) < 1.5 * half_width(best.returns)[0]
    others = agents.Gittins(env, gamma=0.9), agents.Thompson(env), agents.UCB1(env)
    for other in (*others, agents.EpsilonGreedy(env)):
        assert rlsuite.play_runs(other, 40_000, checkpoints=()).regrets.mean() > best.regrets.mean()


def test_the_testbed_gives_the_textbooks_figures():
    greedy, exploring = (ten_arms(agents.EpsilonGreedy, epsilon=e) for e in (0, 0.1))
    assert greedy.optimum.mean() / 1000 == pytest.approx(1.5388, abs=0.04)
    late = greedy.rewards[:, 1].mean(), exploring.rewards[:, 1].mean()
    assert late == pytest.approx((1.02, 1.37), abs=0.05)
    optimistic = ten_arms(agents.EpsilonGreedy, epsilon=0, initial=1, step_size=0.1)
    peaks = [runs.returns[:, 1].mean() / 1000 for runs in (optimistic, ten_arms(agents.UCB1, c=1))]
    assert peaks == pytest.approx([1.46, 1.48], abs=0.05)


def test_forgetting_pays_when_arms_switch():
    env = bandit(probs=[0.9, 0.1, 0.1], switch_every=500, horizon=5000)
    stale, fading, sliding = (
        rlsuite.play_runs(agents.Thompson(env, **options), 10, checkpoints=()).regrets.mean()
        for options in ({}, {"discount": 0.99}, {"window": 100})
    )
    assert max(fading, sliding) < stale / 2


@pytest.mark.parametrize(
    ("options", "constant"),
    [
        ({"probs": [0.9, 0.8]}, 2.2521),
        ({"probs": [0.1] + [0.05, 0.02, 0.01] * 3}, 17.4452),
        ({"probs": [1.0, 0.5, 1.0]}, 0),
        ({"means": [1, 0.5, 1], "noise": 2}, 16),
    ],
)
def test_lai_robbins_constants(options, constant):
    assert rlsuite.lai_robbins(bandit(**options)) == pytest.approx(constant, abs=1e-4)


def test_the_plot_has_the_line_beside_the_curves():
    env = bandit(probs=[0.9, 0.8, 0.9], horizon=50)
    runs = rlsuite.play_runs(agents.UCB1(env), 5)
    curve, line = rlsuite.plot_regret({"UCB1": runs}, env, ax=new_figure().subplots()).lines
    np.testing.assert_allclose(curve.get_ydata(), runs.regrets.mean(axis=0))
    assert line.get_ydata()[-1] == pytest.approx(2.2521 * np.log(50), abs=1e-3)


def test_random_play_loses_a_sixth_of_the_pulls_on_two_drawn_arms():
    assert random_regret(bandit(k=2, horizon=60), range(3000)) == pytest.approx(10, abs=0.4)
    assert random_regret(bandit(drift=0.1), [None]) is None


def test_what_does_not_qualify_is_said():
    wrapped = agents.UCB1(gym.Wrapper(bandit()))
    with pytest.raises(TypeError, match="unwrapped"):
        rlsuite.play_runs(wrapped)
    agent = agents.UCB1(bandit())
    with pytest.raises(ValueError, match="fewer checkpoints"):
        rlsuite.play_runs(agent, 10**6, 10**6)
    with pytest.raises(ValueError, match="checkpoints must be whole numbers from 1 to 10"):
        rlsuite.play_runs(agent, 2, 10, checkpoints=[11])


def test_a_study_gives_every_agent_the_same_fresh_problems():
    envs = {"coins": {"id": "rlsuite/Bandit-v0", "k": 3, "horizon": 20}}
    study = {"seeds": 4, "steps": 40, "fresh_problems": True, "envs": envs}
    table = rlsuite.benchmark(study | {"agents": {"UCB1": {}, "RandomAgent": {}}}, jobs=1)
    optima = table.pivot(index="seed", columns="agent", values="optimum")
    assert optima.UCB1.tolist() == optima.RandomAgent.tolist()
    assert optima.UCB1.is_unique
    alone = agents.UCB1(bandit(k=3, horizon=20, problem_seed=2), seed=2).learn(40)
    row = table.set_index(["agent", "seed"]).loc["UCB1", 2]
    assert row.cumulative_regret == pytest.approx(alone.history.info["regret"].sum())
