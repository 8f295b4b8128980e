import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier

import rlsuite
from rlsuite.agents import LearnerBandit, LinearThompson, LinUCB

KINDS = {LinUCB: {}, LinearThompson: {}, LearnerBandit: {"learner": Ridge()}}
every_kind = pytest.mark.parametrize("kind", KINDS)


def taught(agent, scales=(1, 1, 1)):
    rng = np.random.default_rng(0)
    contexts, rewards = rng.normal(size=(30, 3)) * scales, rng.normal(size=30)
    for context, reward in zip(contexts, rewards, strict=True):
        agent.report(0, reward, context)
    return np.column_stack([contexts, np.ones(30)]), rewards


@pytest.mark.parametrize("scales", [(1, 1, 1), (1e9, 1, 1e-3)])
def test_linucb_is_ridge_regression_whatever_the_features_sizes(scales):
    agent = LinUCB(2, features=3, alpha=2, ridge=0.5)
    rows, rewards = taught(agent, scales)
    units = np.append(scales, 1)
    scaled = rows / units
    precision = scaled.T @ scaled + np.diag(0.5 / units**2)
    weights = np.linalg.solve(precision, scaled.T @ rewards)
    np.testing.assert_allclose(agent.weights[0] * units, weights, rtol=1e-8)
    widths = np.sqrt(np.einsum("ij,ji->i", scaled, np.linalg.solve(precision, scaled.T)))
    np.testing.assert_allclose(agent.uncertainty_for(rows[:, :3])[:, 0], 2 * widths, rtol=1e-8)
    for context in rows[:, :3]:
        bounds = agent.estimates_for(context) + agent.uncertainty_for(context)
        assert agent.choose(context) == bounds.argmax()


def test_linear_thompson_picks_an_arm_with_its_chance_of_being_best():
    agent, context = LinearThompson(2, features=3, seed=0), [2, -1, 0.5]
    taught(agent)
    lead = -np.diff(agent.estimates_for(context))[0] / np.hypot(*agent.uncertainty_for(context))
    firsts = sum(agent.choose(context) == 0 for _ in range(3000))
    assert stats.binomtest(firsts, 3000, stats.norm.cdf(lead)).pvalue > 0.01


@every_kind
def test_it_learns_linear_payoffs(kind):
    env = gym.make("rlsuite/ContextualBandit-v0", k=3, features=4, horizon=100)
    agent = kind(env, seed=0, **KINDS[kind]).learn(1500)
    score = rlsuite.evaluate(agent, episodes=3)
    assert 0 <= score.regret < 0.05 * score.optimum
    assert rlsuite.evaluate(kind(env, seed=0, **KINDS[kind]), episodes=3).regret > score.optimum / 2


@every_kind
def test_it_works_live_with_names_masks_and_saving(kind, tmp_path):
    agent = kind(["hat", "coat"], features=1, seed=0, **KINDS[kind])
    for warmth in np.random.default_rng(0).uniform(-1, 1, 300):
        arm = agent.choose([warmth])
        agent.report(arm, (arm == "hat") == (warmth > 0), [warmth])
        assert agent.choose([warmth], exclude=arm) != arm
    agent.save(tmp_path / "agent.zip")
    loaded = rlsuite.load(tmp_path / "agent.zip")
    assert agent.estimates_for([[1], [-1]]).argmax(axis=1).tolist() == [0, 1]
    assert [loaded.choose([0.01]) for _ in range(40)] == [agent.choose([0.01]) for _ in range(40)]
    for reward, context in (np.nan, [0]), (1e200, [0]), ("1", [0]), (1, [np.nan]), (1, [0, 0]):
        with pytest.raises(ValueError, match=r"reward|observation"):
            agent.report("hat", reward, context)
    assert agent.counts.sum() == 300


def test_linucb_reads_digits_that_it_has_not_seen():
    train, test = (gym.make("rlsuite/ContextualBandit-v0", split=s) for s in ("train", "test"))
    assert rlsuite.evaluate(LinUCB(train, seed=0).learn(5000), test, episodes=2).mean > 880


def test_the_units_of_a_tables_columns_do_not_matter():
    points = np.random.default_rng(0).normal(size=(100, 2))
    returns = [
        LinUCB(gym.make("rlsuite/ContextualBandit-v0", data=data, horizon=20), seed=0)
        .learn(200)
        .history.returns.tolist()
        for data in ((points * units, points.argmax(axis=1)) for units in ([1, 1], [2**20, 2**-20]))
    ]
    assert returns[0] == returns[1]


@pytest.mark.parametrize("learner", [KNeighborsClassifier(), "tree"])
def test_a_learner_finds_what_no_line_can(learner):
    points = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    data = points, points.prod(axis=1) > 0
    train, test = (
        gym.make("rlsuite/ContextualBandit-v0", data=data, split=s) for s in ("train", "test")
    )
    agent = LearnerBandit(train, learner=learner, seed=0).learn(1000)
    assert rlsuite.evaluate(agent, test, episodes=1).mean > 850


def test_what_cannot_work_is_explained():
    with pytest.raises(ValueError, match="assumes rewards of 0 or 1"):
        LearnerBandit(2, features=1, learner=LogisticRegression()).report(0, 0.5, [0])
    with pytest.raises(ValueError, match="needs a context"):
        LinUCB(gym.make("rlsuite/Bandit-v0"))
    with pytest.raises(TypeError, match="features=5"):
        LinUCB(3)
    with pytest.raises(ValueError, match="fewer features"):
        LinUCB(10, features=100_000)


def test_an_agent_keeps_a_tables_names_and_refuses_other_columns(tmp_path):
    table = pd.DataFrame(
        {"age": [20, 70] * 10, "town": ["a", "b"] * 10, "offer": ["car", "home"] * 10}
    )
    env, swapped = (
        gym.make("rlsuite/ContextualBandit-v0", data=table[columns])
        for columns in (["age", "town", "offer"], ["town", "age", "offer"])
    )
    LinUCB(env, seed=0).learn(200).save(tmp_path / "agent.zip")
    agent = rlsuite.load(tmp_path / "agent.zip")
    assert [agent.choose(row) for row in table[:2].to_dict("records")] == ["car", "home"]
    with pytest.raises(ValueError, match="learned with 'age' as feature 0"):
        rlsuite.load(tmp_path / "agent.zip", swapped)
    with pytest.raises(ValueError, match="learned with 'age' as feature 0"):
        rlsuite.evaluate(agent, swapped)
