"""The value approximators: their rules, their results and their guards."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from cases.approx import coordinate_grid
from gymnasium.vector import AutoresetMode
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.tree import DecisionTreeRegressor

import rlsuite
from rlsuite import agents
from rlsuite.agents import DQN, LSPI, FittedQ, LinearQLearning, LinearSarsa, Transitions, collect
from rlsuite.agents.approx.features import feature_rows, new_features
from rlsuite.agents.approx.forests import Forests
from rlsuite.agents.approx.learners import REGRESSORS
from rlsuite.agents.approx.refitting import Reservoir
from rlsuite.core.archive import read_archive, write_archive
from rlsuite.core.codecs import Codec
from rlsuite.envs.mountain_car import mountain_car

QUICK = {
    "LinearSarsa": {},
    "LinearQLearning": {},
    "LSPI": {},
    "FittedQ": {"learner": "tree"},
    "DQN": {"learning_starts": 20, "train_freq": 1, "target_update_interval": 20, "net_arch": 16},
}
every_value_learner = pytest.mark.parametrize("name", QUICK)


class OneState(gym.Env):
    """Pays 1 a step. With `tempting`, action 1 pays 100 at the start and is illegal later."""

    observation_space, action_space = gym.spaces.Box(0, 1), gym.spaces.Discrete(2)

    def __init__(self, terminates=False, tempting=False):
        self.terminates, self.tempting = terminates, tempting

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.mask = np.int8([1, 1])
        return np.ones(1, "f"), {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action]
        self.mask = np.int8([1, not self.tempting])
        reward = 100.0 if self.tempting and action else 1.0
        return np.ones(1, "f"), reward, self.terminates, False, {"action_mask": self.mask}


def best_value(name, env, limit, action=slice(None)):
    agent = getattr(agents, name)(
        gym.wrappers.TimeLimit(env, limit), gamma=0.9, seed=0, **QUICK[name]
    )
    return np.max(agent.learn(3000).q_values([1.0])[action])


def closed(agent, env):
    """Return the share of the gap between random play and the exact plan that an agent closes."""
    score, random = (
        rlsuite.evaluate(agent, episodes=1),
        rlsuite.evaluate(agents.RandomAgent(env), episodes=1),
    )
    assert score.exact
    return (score.mean - random.mean) / (score.planned - random.mean)


@every_value_learner
def test_a_time_limit_does_not_stop_bootstrapping_but_termination_does(name):
    assert best_value(name, OneState(), 5) == pytest.approx(10, abs=0.1)
    assert best_value(name, OneState(terminates=True), 1) == pytest.approx(1, abs=0.02)


@every_value_learner
def test_targets_skip_illegal_actions(name):
    assert best_value(name, OneState(tempting=True), 5, 0) == pytest.approx(10, abs=1)


@pytest.mark.parametrize("learner", REGRESSORS)
def test_each_regressor_closes_half_the_gap_on_a_grid(learner):
    # No plane over the coordinates leads round the wall.
    env = coordinate_grid(
        "one_hot" if learner in ("least_squares", "bayesian_ridge") else "coordinates"
    )
    data = collect(env, 1500, seed=0)
    assert closed(FittedQ(env, learner=learner, seed=0).fit(data, iterations=6), env) > 0.5


@pytest.mark.parametrize(
    ("name", "options"),
    [("LinearSarsa", {"features": kind}) for kind in ("tiles", "rbf", "fourier")]
    + [(name, {}) for name in ("LinearQLearning", "LinearActorCritic", "LSPI", "FittedQ", "DQN")],
)
def test_each_agent_learns_a_grid_online(name, options):
    env, steps = gym.Wrapper(coordinate_grid()), 1000 if name in ("LSPI", "FittedQ") else 50_000
    assert closed(getattr(agents, name)(env, seed=0, **options).learn(steps), env) > 0.85


def test_the_books_car_moves_as_gymnasiums_and_sarsa_learns_to_drive_it():
    env, theirs = mountain_car(), gym.make("MountainCar-v0").unwrapped
    theirs.state = obs = env.reset(seed=0)[0]
    for _ in range(100):
        action = 2 * int(obs[1] > 0)
        obs = env.step(action)[0]
        np.testing.assert_allclose(obs, theirs.step(action)[0], atol=1e-6)
        if obs[0] > 0.4:
            break
    agent = LinearSarsa(env, gamma=1, lam=0, epsilon=0, step_size=0.5 / 8, seed=0)
    assert agent.learn(episodes=500).history.lengths[400:].mean() < 130


def test_actor_critic_finds_the_best_continuous_action():
    class Dial(OneState):
        action_space = gym.spaces.Box(2, 6)

        def step(self, action):
            return np.ones(1, "f"), -(float(action[0] - 5) ** 2), True, False, {}

    agent = agents.LinearActorCritic(Dial(), sigma=0.2, seed=0).learn(5000)
    assert agent.predict([1.0], deterministic=True)[0] == pytest.approx([5], abs=0.35)


@pytest.mark.parametrize(
    "make",
    [
        lambda env: LSPI(env, gamma=0.9, ridge=1e-9),
        lambda env: LSPI(env, gamma=0.9, ridge=1e-9, features={"name": "fourier", "order": 15}),
        lambda env: FittedQ(env, gamma=0.9, learner=DecisionTreeRegressor()),
        lambda env: FittedQ(env, gamma=0.9, learner=DecisionTreeRegressor(), sweeps=0),
        lambda env: FittedQ(env, gamma=0.9, learner=LinearRegression(fit_intercept=False)),
    ],
)
def test_a_complete_data_set_gives_the_exact_values(make):
    env = gym.make("FrozenLake-v1", is_slippery=False)
    outcomes = [(s, a, *env.unwrapped.P[s][a][0][1:]) for s in range(16) for a in range(4)]
    states, actions, next_states, rewards, terminated = np.array(outcomes, float).T
    agent = make(env).fit(Transitions(states, actions, rewards, next_states, terminated))
    expected = agents.solve(env, gamma=0.9).values
    np.testing.assert_allclose(agent.q_values(np.arange(16)).max(axis=1), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("cls", "options"), [(FittedQ, {}), (LSPI, {"features": "raw", "ridge": 1e-9})]
)
def test_caution_gives_the_values_of_a_noisy_policy(cls, options):
    # The actions pay 1 and 0, and the first is taken three times in four: V = 0.75 / (1 - 0.5).
    data = Transitions(np.ones(2), np.arange(2), np.array([1, 0]), np.ones(2), np.zeros(2))
    agent = cls(OneState(), gamma=0.5, caution=0.5, **options).fit(data)
    np.testing.assert_allclose(agent.q_values([1.0]), [1.75, 0.75])


def test_lspi_balances_the_pole_with_its_defaults():
    agent = LSPI(gym.make("CartPole-v1"), seed=1).learn(5000)
    assert rlsuite.evaluate(agent, episodes=3).mean > 400  # Random play lasts 22 steps.


def test_dqn_acts_on_the_mean_of_its_weights_and_trains_without_it():
    options, seen = {"learning_starts": 20, "train_freq": 1, "net_arch": 16, "seed": 0}, []
    mean, latest = (DQN(OneState(), averaging=share, **options) for share in (1, 0))
    mean.learn(50, callback=lambda a: seen.append(a.memory.network.weights.copy()), every=1)
    np.testing.assert_allclose(mean.memory.average, np.mean(seen[20:], axis=0), atol=1e-5)
    np.testing.assert_array_equal(latest.learn(50).memory.average, seen[-1])
    assert (mean.q_values([1.0]) != latest.q_values([1.0])).all()


def test_sweeps_leave_their_values_in_the_scikit_learn_models():
    env = gym.make("CartPole-v1")
    data = collect(env, 300, seed=0)
    agent = FittedQ(env, seed=0).fit(data, iterations=1)
    theirs = np.column_stack([model.predict(data.observations) for model in agent.models])
    np.testing.assert_allclose(agent.q_values(data.observations), theirs)
    assert theirs.max() > 5


def test_compiled_forests_predict_as_scikit_learn_does():
    x, y = np.random.default_rng(0).normal(size=(2, 200, 3))
    regressor, classifier = ExtraTreesRegressor(3).fit(y, x), RandomForestClassifier(3)
    classifier.fit(y, x.argmax(axis=1))
    both = Forests([regressor, classifier], 3)(x, np.ones((200, 2)))
    np.testing.assert_allclose(both[:, 0], regressor.predict(x))
    np.testing.assert_allclose(both[:, 1], classifier.predict_proba(x))


@pytest.mark.parametrize("name", ["QLearning", "Sarsa"])
def test_one_hot_features_without_traces_give_the_tabular_rule(name):
    env, options = gym.make("FrozenLake-v1"), {"gamma": 0.9, "step_size": 0.3, "epsilon": 0.5}
    table = getattr(agents, name)(env, seed=1, **options)
    linear = getattr(agents, f"Linear{name}")(env, lam=0, seed=1, **options)
    table.q[:] = linear.weights[:] = np.random.default_rng(0).random((16, 4))
    for obs, action, reward, following, ended, _ in zip(*collect(env, 300, seed=0), strict=True):
        for agent in table, linear:
            agent.update(obs, action, reward, following, ended, False)
    np.testing.assert_allclose(linear.weights, table.q)


def test_traces_carry_a_reward_back_until_an_episode_or_the_greedy_path_ends():
    def walk(cls, cut=False, better=0.0):
        agent = cls(gym.make("FrozenLake-v1"), gamma=1, lam=0.5, step_size=1)
        agent.update(0, 2, 0.0, 1, False, cut)
        agent.update(1, 2, 0.0, 2, False, False)
        agent.weights[2, 0] = better
        agent.update(2, 1, 8.0, 6, True, False)
        return agent.weights[[0, 1, 2], [2, 2, 1]].tolist()

    assert walk(LinearSarsa) == walk(LinearQLearning) == walk(LinearSarsa, better=1) == [2, 4, 8]
    assert walk(LinearSarsa, cut=True) == [0, 4, 8]
    assert walk(LinearQLearning, better=1) == [0, 0, 8]


@pytest.mark.parametrize("size", [1, 2, 6, 20])
@pytest.mark.parametrize("kind", ["tiles", "rbf", "fourier", "raw"])
def test_features_stay_in_range_for_any_observation(kind, size):
    high = np.resize(np.float32([1, np.inf]), size)
    features = new_features(kind, Codec(gym.spaces.Box(-high, high), "observation"), "")
    rows = np.random.default_rng(0).choice(np.float32([-1e30, -1, 0, 0.3, 1, 1e30]), (200, size))
    index, value = feature_rows(features, rows)
    assert 0 <= index.min() <= index.max() < features.scratch.size
    assert all(len(set(row)) == len(row) for row in index)
    assert np.isfinite(value).all()


def test_points_share_tiles_in_proportion_to_their_nearness():
    codec = Codec(gym.spaces.Box(0, 1), "observation")
    features = new_features({"name": "tiles", "tilings": 8, "tiles": 4}, codec, "")
    index, _ = feature_rows(features, 0.3 + np.arange(9, dtype="f")[:, None] / 32)
    assert (index == index[0]).sum(axis=1).tolist() == [8, 7, 6, 5, 4, 3, 2, 1, 0]


def test_a_full_reservoir_is_an_even_sample():
    reservoir, rng = Reservoir(1000, step=0), np.random.default_rng(0)
    for step in range(10_000):
        reservoir.add(rng, step)
    np.testing.assert_allclose(np.bincount(reservoir["step"] // 2500), 250, atol=50)


@pytest.mark.parametrize("mode", [*AutoresetMode, "VecEnv"])
def test_collectors_give_the_transitions_of_single_envs(mode):
    options = {"max_episode_steps": 7, "layout": "russell_norvig", "slip": 0.5}
    if mode == "VecEnv":
        pytest.importorskip("stable_baselines3")
        envs = rlsuite.make_vec_env("rlsuite/Grid-v0", 1, **options)
    else:
        envs = gym.make_vec("rlsuite/Grid-v0", 1, autoreset_mode=mode, **options)
    single = gym.make("rlsuite/Grid-v0", **options)
    ours, expected = (collect(env, 600, lambda obs: 1, seed=2) for env in (envs, single))
    assert expected.terminated.any()
    for got, wanted in zip(ours, expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-6)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_many_envs_give_only_legal_and_possible_transitions(mode):
    taxi = gym.make("Taxi-v4").unwrapped
    envs = gym.make_vec("Taxi-v4", 3, "sync", {"autoreset_mode": mode}, max_episode_steps=5)
    for obs, action, reward, following, ended, mask in zip(
        *collect(envs, 200, agents.RandomAgent(taxi, seed=0), seed=0), strict=True
    ):
        assert taxi.P[obs][action] == [(1.0, following, reward, ended)]
        assert taxi.action_mask(obs)[action]
        np.testing.assert_array_equal(mask, taxi.action_mask(following))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": [1.0]}, "same number of rows"),
        ({"rewards": [1.0, np.nan]}, "finite"),
        ({"actions": [0, 2]}, "from 0 to 1"),
        ({"terminated": ["no", "no"]}, "true or false"),
        ({"next_action_masks": [[1, 1], [0, 0]]}, "Rows 1 allow no next action"),
        ({"next_action_mask": [[1, 1], [0, 0]]}, "Did you mean 'next_action_masks'"),
    ],
)
def test_bad_data_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        FittedQ(OneState()).fit(collect(OneState(), 2)._asdict() | change)


class Exploding(LinearRegression):
    def predict(self, x):
        return super().predict(x) * 1e9


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("LinearSarsa", {"step_size": 5}, "step_size"),
        ("LinearActorCritic", {"step_size": 5}, "step_size"),
        ("DQN", {"learning_rate": 1, "net_arch": [128] * 4}, "learning_rate"),
        ("FittedQ", {"learner": Exploding()}, "learner"),
    ],
)
def test_divergence_names_its_cause_and_leaves_finite_values(name, options, cause, tmp_path):
    agent = getattr(agents, name)(gym.make("CartPole-v1"), seed=0, **options)
    with pytest.raises(FloatingPointError, match=f"diverged.*{cause}"):
        agent.learn(5000)
    if name == "FittedQ":
        assert agent.models == []
    else:
        agent.save(tmp_path / "agent.zip")
        assert rlsuite.load(tmp_path / "agent.zip").check_memory()


def test_a_pipeline_of_splines_is_saved(tmp_path):
    env, learner = coordinate_grid(), make_pipeline(SplineTransformer(), LinearRegression())
    data = collect(env, 300, seed=0)
    agent = FittedQ(env, learner=learner, seed=0).fit(data, iterations=1)
    agent.save(tmp_path / "agent.zip")
    loaded = rlsuite.load(tmp_path / "agent.zip").q_values(data.observations)
    np.testing.assert_array_equal(loaded, agent.q_values(data.observations))
    assert np.ptp(loaded) > 0


def test_agents_act_identically_in_a_new_process(tmp_path):
    env, rng = gym.make("CartPole-v1"), np.random.default_rng(0)
    seen = rng.normal(0, 0.1, (200, 4)).astype("f")
    np.save(tmp_path / "seen.npy", seen)
    teacher = DQN(env, seed=0).learn(3000)
    trained = [
        teacher,
        FittedQ(env, learner="knn", iterations=1, seed=0).learn(300),
        agents.Imitation(env, teacher=lambda obs: int(obs[2] > 0), learner="svm").learn(200),
        agents.Encoded(env, encoder="som", samples=300, seed=0).learn(2000),
    ]
    for number, agent in enumerate(trained):
        agent.save(tmp_path / f"{number}.zip")
    code = (
        "import numpy, rlsuite\nfor n in range(4): print(rlsuite.load(f'{n}.zip')"
        ".predict(numpy.load('seen.npy'), deterministic=True)[0].tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    expected = [agent.predict(seen, deterministic=True)[0].tolist() for agent in trained]
    assert output.splitlines() == [*map(str, expected)]
    assert all({*actions} == {0, 1} for actions in expected)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("DQN", "replay.action", 2),
        ("DQN", "replay.counts", 10**6),
        ("DQN", "replay.counts", -1),
        ("DQN", "network.weights", np.inf),
        ("LinearSarsa", "q.places", 10**9),
        ("LinearSarsa", "q.slots", 7),
        ("LinearSarsa", "q.live", 10**9),
        ("LinearSarsa", "promised", 2),
    ],
)
def test_a_doctored_memory_is_refused(name, field, value, tmp_path):
    getattr(agents, name)(OneState(), seed=0).learn(5).save(path := tmp_path / "agent.zip")
    content = read_archive(path)
    content["state"]["memory"][field][...] = value
    write_archive(path, content)
    with pytest.raises(ValueError, match="damaged"):
        rlsuite.load(path)


@every_value_learner
def test_continuous_actions_are_refused_with_a_way_out(name):
    with pytest.raises(ValueError, match="discrete_actions"):
        getattr(agents, name)(gym.make("Pendulum-v1"))


@every_value_learner
def test_predicting_without_a_mask_warns_after_masked_training(name):
    agent = getattr(agents, name)(OneState(tempting=True)).learn(5)
    with pytest.warns(UserWarning, match="action_masks"):
        agent.predict([1.0])
