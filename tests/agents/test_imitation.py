"""Policies as classifiers, and learned states."""

import gymnasium as gym
import numpy as np
import pytest
from cases.approx import coordinate_grid
from sklearn import cluster, decomposition, manifold, mixture, neural_network, preprocessing
from sklearn.pipeline import make_pipeline

import rlsuite
from rlsuite.agents import Encoded, Encoder, Imitation, RandomAgent, collect, solve
from rlsuite.agents.approx.encoders import ENCODERS
from rlsuite.agents.approx.learners import CLASSIFIERS, regressor, scaled


def assert_closes_half_the_gap(agent):
    score, random = (rlsuite.evaluate(a, episodes=1) for a in (agent, RandomAgent(agent.env)))
    assert score.exact
    assert score.mean > (random.mean + score.planned) / 2


def balance(obs):
    return int(3 * obs[2] + obs[3] > 0)


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_each_classifier_closes_half_the_gap_on_a_grid(learner):
    env = coordinate_grid()
    agent = Imitation(env, teacher=solve(env), learner=learner, refit_every=200, seed=0)
    assert_closes_half_the_gap(agent.learn(400))


def test_cloning_follows_the_teacher_and_dagger_labels_the_pupils_states():
    options = {"teacher": balance, "learner": {"name": "tree", "max_depth": 1}, "seed": 0}
    cloned, corrected = (
        Imitation(gym.make("CartPole-v1"), dagger=dagger, **options).learn(2000)
        for dagger in (False, True)
    )
    assert cloned.history.returns.min() == 500 > corrected.history.returns.min()
    seen, labels = corrected.examples["observations"], corrected.examples["actions"]
    assert labels[:, 0].tolist() == [*map(balance, seen)]


def test_printed_rules_are_the_policy_beside_the_return_given_up():
    env = gym.make("CartPole-v1")
    agent = Imitation(env, teacher=balance, learner={"name": "tree", "max_depth": 3}, seed=0)
    rules = agent.learn(3000).rules()
    program = rules.replace("push_left", "action = 0").replace("push_right", "action = 1")
    for obs in np.random.default_rng(0).normal(0, 0.2, (200, 4)):
        names = dict(zip(["position", "velocity", "angle", "angular_velocity"], obs, strict=True))
        exec(program, names)
        assert names["action"] == agent.predict(obs)[0]
    own, taught = (rlsuite.evaluate(a, env, episodes=2).mean for a in (agent, balance))
    text = rlsuite.explain(agent, episodes=2)
    assert text.startswith(rules)
    assert text.endswith(f"{taught - own:.3g}")


def test_the_command_explains_a_saved_tree(command, tmp_path):
    Imitation(coordinate_grid(), seed=0).learn(500).save(tmp_path / "tree.zip")
    output = command("explain", "tree.zip")
    assert "column <=" in output
    assert "Given up" in output


@pytest.mark.parametrize("learner", ["least_squares", "bayesian_ridge", "tree"])
def test_a_regressor_learns_continuous_actions_within_their_bounds(learner):
    env = gym.make("Pendulum-v1")
    env = gym.wrappers.TransformAction(env, lambda a: a[:1], gym.spaces.Box(-1, 1, (2,)))
    agent = Imitation(env, teacher=lambda obs: obs[:2], learner=learner, seed=0).learn(600)
    seen = agent.examples["observations"]
    assert np.abs(agent.predict(seen)[0] - seen[:, :2]).mean() < 0.05
    assert env.action_space.contains(agent.predict([50.0, -50.0, 0.0])[0])


@pytest.mark.parametrize("learner", ["tree", "logistic", "svm"])
def test_the_next_best_action_stands_in_for_an_illegal_one(learner):
    agent = Imitation(gym.make("MountainCar-v0"), teacher=None, learner=learner, seed=0)
    positions = np.linspace(-1, 0.5, 90)
    agent.fit(np.column_stack([positions, positions * 0]), np.arange(90) // 30)
    assert agent.predict([0.4, 0.0])[0] == 2
    second = agent.predict([0.4, 0.0], action_masks=[1, 1, 0])[0]
    assert second == 1 or (learner, second) == ("tree", 0)


def test_a_loaded_pupil_asks_for_the_teacher_that_could_not_be_saved(tmp_path):
    env = gym.make("CartPole-v1")
    Imitation(env, teacher=balance).learn(100).save(tmp_path / "pupil.zip")
    pupil = rlsuite.load(tmp_path / "pupil.zip", env)
    assert "ang" in rlsuite.load(tmp_path / "pupil.zip").rules()
    with pytest.raises(ValueError, match=r"agent\.teacher ="):
        pupil.learn(10)
    pupil.teacher = balance
    assert len(pupil.learn(10).examples) == 110


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher": "ValueIteration"}, "no finite model"),
        ({"teacher": RandomAgent(gym.make("Acrobot-v1"))}, "The teacher was built for"),
        ({"teacher": balance, "learner": "three"}, "Did you mean 'tree'"),
        ({"teacher": balance, "learner": {"name": "tree", "depth": 2}}, "Did you mean 'max_depth'"),
        ({"teacher": balance, "learner": regressor("svm")}, "needs a classifier"),
    ],
)
def test_imitation_refuses_what_cannot_work(options, message):
    with pytest.raises(ValueError, match=message):
        Imitation(gym.make("CartPole-v1"), **options)


METHODS = {name: name for name in ENCODERS} | {
    "mixture": mixture.GaussianMixture(11),
    "DBSCAN": cluster.DBSCAN(eps=0.5, min_samples=1),
    "hierarchical": scaled(cluster.AgglomerativeClustering(11)),
    "kernel PCA": decomposition.KernelPCA(3, kernel="rbf"),
    "SVD": decomposition.TruncatedSVD(2),
    "ICA": decomposition.FastICA(2),
    "LLE": manifold.LocallyLinearEmbedding(n_neighbors=120, eigen_solver="dense"),
    "RBM": make_pipeline(
        preprocessing.OneHotEncoder(handle_unknown="ignore"), neural_network.BernoulliRBM(6)
    ),
}


@pytest.mark.parametrize("name", METHODS)
def test_each_encoder_closes_half_the_gap_and_is_saved_with_its_agent(name, tmp_path):
    env = coordinate_grid()
    agent = Encoded(env, encoder=METHODS[name], samples=300, seed=0).learn(6000)
    assert_closes_half_the_gap(agent)
    agent.save(tmp_path / "agent.zip")
    loaded, seen = rlsuite.load(tmp_path / "agent.zip"), env.unwrapped.observations
    np.testing.assert_array_equal(loaded.encoder.transform(seen), agent.encoder.transform(seen))
    np.testing.assert_array_equal(
        *(a.predict(seen, deterministic=True)[0] for a in (loaded, agent))
    )


def test_a_clusterer_that_cannot_predict_assigns_the_nearest_cluster_and_never_noise():
    encoder = Encoder(cluster.DBSCAN(eps=1.5, min_samples=2)).fit([[0], [1], [10], [11], [30]])
    assert encoder.transform([[-5], [5.4], [5.6], [30]]).tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="noise"):
        Encoder(cluster.DBSCAN(eps=0.1)).fit([[0], [1]])


def test_a_fitted_encoder_assigns_as_its_pipeline_does_and_serves_any_agent():
    env = gym.make("CartPole-v1")
    seen = collect(env, 500, seed=0).observations.astype(float)
    encoder = Encoder({"name": "k-means", "n_clusters": 20}, seed=0).fit(seen)
    np.testing.assert_array_equal(encoder.transform(seen * 2), encoder.model.predict(seen * 2))
    assert rlsuite.agents.QLearning(encoder.wrap(env)).learn(50).visits.sum() == 50
    assert Encoded(env, encoder=encoder).learn(50).agent.visits.sum() == 50


def test_an_encoder_without_a_state_for_each_point_is_refused():
    encoder = Encoder({"name": "kmeans", "n_clusters": 3}, seed=0).fit(np.arange(9.0))
    with pytest.raises(ValueError, match="a state for each point"):
        encoder.set_state(encoder.get_state() | {"labels": np.arange(2)})


def test_an_inner_agent_that_cannot_work_is_refused_at_once():
    with pytest.raises(ValueError, match="countable"):
        Encoded(gym.make("CartPole-v1"), encoder="pca", agent="QLearning")
