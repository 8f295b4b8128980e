import itertools
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rlsuite
from rlsuite.agents import (
    CMAES,
    CMAOptimizer,
    CrossEntropy,
    CrossEntropyOptimizer,
    ESOptimizer,
    EvolutionStrategy,
    GeneticAlgorithm,
    GeneticOptimizer,
    GeneticProgramming,
)
from rlsuite.agents.search.players import free_cores
from rlsuite.core.archive import read_archive, write_archive

OPTIMIZERS = [GeneticOptimizer, ESOptimizer, CMAOptimizer, CrossEntropyOptimizer]
SEARCHERS = [GeneticAlgorithm, EvolutionStrategy, CMAES, CrossEntropy]
SMALL = {"population": 6, "episodes": 2, "trial_episodes": 3}


def grid(**options):
    return gym.make("rlsuite/Grid-v0", layout="russell_norvig", max_episode_steps=30, **options)


class Guess(gym.Env):
    """One step: it shows a random observation and pays `pay(observation, action)`."""

    def __init__(self, observation_space, action_space, pay=lambda obs, action: 0.0):
        self.observation_space, self.action_space, self.pay = observation_space, action_space, pay
        self.seeds = []

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        self.observation_space.seed(seed)
        self.obs = self.observation_space.sample()
        return self.obs, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.obs, self.pay(self.obs, action), True, False, {}


def thermostat():
    """The best action is 20 + 5 z, where the observation is a million + 100 z."""
    return Guess(
        spaces.Box(1e6 - 100, 1e6 + 100, (1,), np.float64),
        spaces.Box(10, 30, (1,)),
        lambda obs, action: -abs(action[0] - 20 - (obs[0] - 1e6) / 20),
    )


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_optimizer_finds_the_top_of_a_bowl(kind):
    top, optimizer = np.array([2.0, -1.0, 0.5]), kind(np.zeros(3), seed=0)
    for _ in range(80):
        optimizer.tell(-((optimizer.ask() - top) ** 2).sum(axis=1))
    np.testing.assert_allclose(optimizer.best, top, atol=0.1)


def test_cma_follows_rosenbrocks_valley_and_restarts_unharmed():
    optimizer = CMAOptimizer(np.zeros(2), population=12, seed=0)
    nearest = np.inf
    for _ in range(400):
        x, y = optimizer.ask().T
        optimizer.tell(-(100 * (y - x**2) ** 2 + (1 - x) ** 2))
        nearest = min(nearest, abs(optimizer.best - 1).max())
    assert nearest < 1e-5
    assert optimizer._cma.generation < optimizer.generation


def test_elites_pass_on_and_children_take_their_genes_from_parents():
    optimizer = GeneticOptimizer(np.zeros(6), elites=3, mutation_rate=0, crossover_rate=1, seed=0)
    parents = optimizer.ask()
    optimizer.tell(np.arange(32))
    children = optimizer.ask()
    np.testing.assert_array_equal(children[:3], parents[:-4:-1])
    sources = (children[3:, None] == parents).argmax(axis=1)
    assert (children[3:, None] == parents).any(axis=1).all()
    assert np.mean([len(set(row)) == 2 for row in sources]) > 0.7
    assert sources.mean() == pytest.approx(23.5, abs=3)  # The best of three draws from 0 to 31.


def test_equal_scores_do_not_move_the_evolution_strategy():
    optimizer = ESOptimizer(np.ones(5), seed=0)
    optimizer.tell(np.full(32, 7))
    np.testing.assert_array_equal(optimizer.best, 1)


@pytest.mark.parametrize("scores", [[1.0], [np.nan] * 32, np.ones((32, 1))])
def test_bad_scores_are_refused_and_lose_nothing(scores):
    optimizer = CMAOptimizer(np.zeros(2), population=32, seed=0)
    before = optimizer.ask()
    with pytest.raises(ValueError, match="32 finite scores"):
        optimizer.tell(scores)
    np.testing.assert_array_equal(optimizer.ask(), before)


@pytest.mark.parametrize("kind", SEARCHERS)
def test_searcher_closes_most_of_the_gap_to_the_exact_optimum(kind):
    env = grid()
    agent = kind(env, episodes=8, seed=0).learn(300_000)
    floor = rlsuite.evaluate(rlsuite.agents.RandomAgent(env))
    assert rlsuite.evaluate(agent).regret < 0.15 * floor.regret


@pytest.mark.parametrize("kind", [*SEARCHERS, GeneticProgramming])
def test_searcher_balances_the_pole(kind):
    agent = kind(gym.make("CartPole-v1"), seed=0)
    agent.learn(2_000_000, callback=lambda _: agent.score(20) < 500, every=100_000)
    assert rlsuite.evaluate(agent, episodes=20, seed=1).mean >= 475


def test_normalising_finds_a_continuous_policy_far_from_the_origin():
    agent = CMAES(thermostat(), policy="linear", population=8, episodes=6, seed=0).learn(3000)
    actions = agent.predict(np.array([[1e6 - 80], [1e6], [1e6 + 80]]))[0]
    np.testing.assert_allclose(actions.ravel(), [16, 20, 24], atol=0.3)


def test_a_neural_policy_learns_what_no_linear_one_can():
    def error(**policy):
        box = spaces.Box(-1, 1, (1,))
        env = Guess(box, box, lambda obs, action: -abs(action[0] - abs(obs[0])))
        agent = CMAES(env, population=16, episodes=6, seed=0, **policy).learn(8000)
        seen = np.linspace(-1, 1, 101)[:, None]
        return abs(agent.predict(seen)[0] - abs(seen)).mean()

    assert error(net_arch=6) < 0.1 < 0.2 < error(policy="linear")


def test_statistics_are_those_of_the_trials_and_evaluating_leaves_them_alone():
    env = thermostat()
    agent = CMAES(env, seed=0, **SMALL).learn(150)
    unshared = [seed for seed in dict.fromkeys(env.seeds) if env.seeds.count(seed) <= 2]
    seen = [env.reset(seed=seed)[0][0] for seed in unshared[: 3 * agent.generation]]
    rlsuite.evaluate(agent, episodes=5)
    agent.score(5)
    statistics = agent.get_state()["statistics"].ravel()
    np.testing.assert_allclose(statistics, [len(seen), np.mean(seen), np.var(seen)])


def test_candidates_share_their_seeds_and_the_score_comes_from_others():
    env = thermostat()
    agent = CMAES(env, seed=0, **SMALL).learn(episodes=15)
    assert (agent.generation, len(agent.history)) == (1, 15)
    assert env.seeds[3:] == env.seeds[3:5] * 6
    assert len(set(env.seeds)) == 5
    agent.learn(100)
    trained_on, env.seeds = set(env.seeds), []
    agent.score(50)
    assert len(set(env.seeds) - trained_on) == 50


def test_a_winner_stays_when_the_search_turns_worse():
    agent = CMAES(thermostat(), policy="linear", population=8, episodes=6, seed=0).learn(2000)
    agent.optimizer._cma._mean += 50
    agent.optimizer._cma._sigma = 1e-3
    agent.optimizer._draw()
    agent.reseed(0)
    agent.learn(300)
    assert abs(agent.optimizer.best).min() > 10
    assert agent.score() > -0.5


def test_budgets_and_callbacks_are_exact():
    called = []
    agent = CMAES(grid(), seed=0)
    agent.learn(5003, callback=lambda a: called.append(a.num_timesteps), every=1000)
    assert (agent.num_timesteps, called) == (5003, [1000, 2000, 3000, 4000, 5000])
    np.testing.assert_array_equal(agent.history.lengths.cumsum(), agent.history.steps)


def test_the_compiled_population_plays_as_python_does():
    def played(env):
        agent = CMAES(env, seed=0)
        return agent.play_population(agent.optimizer.ask()[:6], [5, 6])

    env = grid(observation="coordinates")
    np.testing.assert_array_equal(played(env), played(gym.Wrapper(env)))


@pytest.mark.parametrize("policy", ["linear", "neural"])
def test_threads_change_nothing(policy):
    def result(threads):
        agent = CMAES(grid(observation="coordinates"), policy=policy, threads=threads, seed=0)
        return agent.learn(20_000).history.returns.tolist(), agent.memory.genome.tolist()

    assert result(1) == result(2) == result(5)


def test_a_worker_thread_uses_one_core():
    assert threading.current_thread() is threading.main_thread()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(free_cores).result() == 1 <= free_cores()


@pytest.mark.parametrize("name", ["CartPole-v1", "Taxi-v4", "Blackjack-v1"])
def test_single_and_vector_envs_give_the_same_search(name):
    def result(wrap, **options):
        env = gym.make(name, max_episode_steps=25)
        env.unwrapped.gravity = 30.0
        agent = CrossEntropy(wrap(env), seed=0, **SMALL, **options).learn(1000)
        return agent.history.returns.tolist(), agent.memory.genome.tolist()

    expected = result(gym.Wrapper)
    assert result(gym.Wrapper, vectorization_mode="sync") == expected
    if name == "CartPole-v1":
        assert result(lambda env: env) == expected


def test_population_returns_are_those_of_playing_by_hand():
    env = grid()
    agent = CMAES(env, seed=0)
    vectors = agent.optimizer.ask()[:4]
    played = agent.play_population(vectors, [5, 6])
    for (i, vector), (j, seed) in itertools.product(enumerate(vectors), enumerate([5, 6])):
        (state, _), rewards, ended = env.reset(seed=seed), [], False
        while not ended:
            state, reward, *flags, _ = env.step(vector.reshape(-1, 4)[state].argmax())
            rewards, ended = [*rewards, reward], any(flags)
        assert (played.returns[i, j], played.lengths[i, j]) == (sum(rewards), len(rewards))


@pytest.mark.parametrize(("size", "count"), [(3, 5), (8, 5), (32, 4), (37, 70), (3, 130)])
def test_a_linear_policy_is_a_matrix_product(size, count):
    agent = CMAES(Guess(spaces.Box(-2, 2, (size,)), spaces.Discrete(count)), seed=0)
    rng = np.random.default_rng(0)
    weights, seen = rng.normal(size=(count, size + 1)), rng.uniform(-2, 2, (50, size))
    masks = (rng.random((50, count)) < 0.5) | np.eye(count, dtype=bool)[
        rng.integers(count, size=50)
    ]
    agent.memory.genome[2 * size :] = weights.ravel()
    scores = np.where(masks, seen @ weights[:, :-1].T + weights[:, -1], -np.inf)
    np.testing.assert_array_equal(agent.predict(seen, action_masks=masks)[0], scores.argmax(axis=1))


def test_a_neural_search_starts_from_the_middle_action_with_random_features():
    agent = CMAES(thermostat(), net_arch=[5, 4], seed=0)
    np.testing.assert_array_equal(agent.predict([[1e6 - 80], [1e6 + 80]])[0], 20)
    assert np.count_nonzero(agent.optimizer.best) == 1 * 5 + 5 * 4


def test_a_doctored_search_distribution_is_refused(tmp_path):
    CMAES(thermostat(), seed=0, **SMALL).save(path := tmp_path / "a.zip")
    saved = read_archive(path)
    saved["state"]["optimizer"]["cma"]["_sigma"] = np.array(np.inf)
    write_archive(path, saved)
    with pytest.raises(ValueError, match="damaged"):
        rlsuite.load(path)


@pytest.mark.parametrize("kind", [CMAES, GeneticProgramming])
def test_no_illegal_move_in_training_evaluation_or_after_loading(kind, tmp_path):
    class Strict(gym.Wrapper):
        def step(self, action):
            assert self.unwrapped.action_mask(self.unwrapped.s)[action]
            return self.env.step(action)

    env = Strict(gym.make("Taxi-v4", max_episode_steps=20))
    kind(env, seed=0, **SMALL).learn(1000).save(tmp_path / "a.zip")
    assert rlsuite.evaluate(rlsuite.load(tmp_path / "a.zip"), env, episodes=5).mean >= -20


@pytest.mark.parametrize(
    ("seen", "done"),
    [
        (spaces.Box(-3, 7, (3,)), spaces.Discrete(2, start=4)),
        (spaces.Box(-3, 7, (3,)), spaces.Discrete(3)),
        (spaces.Box(-3, 7, (3,)), spaces.Box(np.float32([0, -1]), np.float32([5, np.inf]))),
        (spaces.MultiDiscrete([3, 2], start=[1, 0]), spaces.MultiDiscrete([2, 3], start=[0, -1])),
    ],
)
def test_the_printed_formula_is_the_policy(seen, done):
    env = Guess(seen, done)
    functions = ["+", "-", "*", "min", "max", "abs", "tanh"]
    agent = GeneticProgramming(env, functions=functions, population=30, tournament=1, seed=0)
    agent.learn(700)
    for genome in agent._genomes(agent.optimizer.ask()):
        agent.memory.genome[:] = genome
        for seed in range(5):
            obs = env.reset(seed=seed)[0]
            names = {"obs": obs, "clip": np.clip, "argmax": np.argmax, "tanh": np.tanh}
            exec(agent.formula(), names)
            np.testing.assert_allclose(names["action"], agent.predict(obs)[0], 1e-4, 1e-4)


def test_formulas_use_the_given_names():
    env = Guess(spaces.Box(-1, 1, (2,)), spaces.Discrete(2), lambda o, a: a == (o[1] > 0))
    agent = GeneticProgramming(env, episodes=12, seed=0).learn(3000)
    text = agent.formula(["noise", "wind speed"])
    assert text.startswith("wind_speed = clip((obs[1] ")
    assert text.splitlines()[1].startswith("action = 1 if wind_speed ")


def test_a_reloaded_agent_acts_identically_in_a_new_process(tmp_path):
    agent = CMAES(thermostat(), seed=0, **SMALL).learn(200)
    agent.save(tmp_path / "a.zip")
    seen = [[1e6 + z] for z in range(-90, 90, 20)]
    code = f"import rlsuite; print(rlsuite.load('a.zip').predict({seen})[0].tolist())"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert done.stdout.decode().strip() == str(agent.predict(seen)[0].tolist())


def test_a_pickled_agent_trains_on_alike():
    agent = CMAES(grid(), seed=0, **SMALL).learn(700)
    twin = pickle.loads(pickle.dumps(agent))
    np.testing.assert_array_equal(twin.learn(900).history.returns, agent.learn(900).history.returns)


@pytest.mark.parametrize(
    "code", [[2, 4], [2, -1], [5, 0], [99, 0], [0, 0], [1, 1, 1, 1], [1, np.inf], [2.5, 0]]
)
@pytest.mark.parametrize("place", ["winner", "challenger", "candidates"])
def test_a_doctored_formula_is_refused(code, place, tmp_path):
    path = tmp_path / "a.zip"
    GeneticProgramming(gym.make("CartPole-v1"), seed=0, **SMALL).save(path)
    saved = read_archive(path)
    state = saved["state"]
    formula = state["optimizer"][place][0] if place == "candidates" else state[place][8:]
    formula[:] = 0
    formula[: len(code)] = code
    write_archive(path, saved)
    with pytest.raises(ValueError, match="damaged"):
        rlsuite.load(path)


@pytest.mark.parametrize("mode", [None, "sync"])
def test_numbers_that_are_not_finite_stop_the_search(mode):
    env = Guess(spaces.Box(-1, 1, (1,)), spaces.Discrete(2), lambda o, a: np.nan)
    with pytest.raises(ValueError, match="Rewards must be finite"):
        CMAES(env, vectorization_mode=mode).learn(100)
    blind = gym.wrappers.TransformObservation(thermostat(), lambda obs: obs * np.nan, None)
    with pytest.raises(ValueError, match="Use finite numbers"):
        CMAES(blind, vectorization_mode=mode).learn(100)


def test_divergence_names_its_cause_and_keeps_a_finite_policy(tmp_path):
    huge = Guess(spaces.Box(-1e30, 1e30, (1,)), spaces.Discrete(2))
    agent = CMAES(huge, seed=0, **SMALL)
    with pytest.raises(FloatingPointError, match="observations grew"):
        agent.learn(100)
    agent.save(tmp_path / "a.zip")
    assert np.isfinite(rlsuite.load(tmp_path / "a.zip").memory.genome).all()
    optimizer = ESOptimizer(np.full(2, 1e15 - 1e9), sigma=1e6, step_size=1e6, seed=0)
    with pytest.raises(FloatingPointError, match="Lower sigma"):
        optimizer.tell(optimizer.ask().sum(axis=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "tabular"}, "countable observations"),
        ({"policy": "linear", "net_arch": 4}, "net_arch is for"),
        ({"net_arch": [4000, 4000]}, "can be searched"),
        ({"populaton": 8}, "Did you mean 'population'"),
        ({"population": 1}, "population must be"),
        ({"sigma": 0}, "sigma must be"),
        ({"activation": "sine"}, "Unknown activation"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        CMAES(gym.make("CartPole-v1"), **options)
