import functools
import math
import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import rlsuite
from rlsuite import agents
from rlsuite.agents.bandit.sampling import fast_normal, gamma, gamma_slope
from rlsuite.agents.bandit.ucb import kl_bound
from rlsuite.core.jit import jit
from rlsuite.core.rng import stream

OPTIONS = {
    "EpsilonGreedy": {},
    "Softmax": {},
    "GradientBandit": {},
    "EXP3": {},
    "UCB1": {},
    "KLUCB": {},
    "Thompson": {},
    "Gittins": {"gamma": 0.9},
    "BayesOptimal": {"horizon": 20},
}
every_agent = pytest.mark.parametrize("name", OPTIONS)


def make(name, arms=3, **options):
    return getattr(agents, name)(arms, **{"seed": 0} | OPTIONS[name] | options)


def play(agent, probs, pulls, seed=0):
    """Yield each choice before its reward is reported."""
    for draw in np.random.default_rng(seed).random(pulls):
        arm = agent.choose()
        yield arm
        agent.report(arm, draw < probs[arm])


def shares(agent, draws=4000, **options):
    return np.bincount([agent.choose(**options) for _ in range(draws)], minlength=3) / draws


@every_agent
def test_it_finds_the_best_of_named_arms(name):
    agent = make(name, ["a", "b", "c"])
    chosen = list(play(agent, {"a": 0.2, "b": 0.8, "c": 0.4}, 1500))
    assert chosen[-500:].count("b") > 400
    assert agent.estimates[1] == pytest.approx(0.8, abs=0.04)
    assert agent.uncertainty[1] == pytest.approx(0.4 / math.sqrt(agent.counts[1]), rel=0.1)
    assert agent.counts.tolist() == [chosen.count(arm) for arm in "abc"]


@every_agent
def test_reading_estimates_changes_nothing(name):
    read, unread, probs = make(name), make(name), [0.4, 0.5, 0.6]
    for first, second in zip(play(read, probs, 60), play(unread, probs, 60), strict=True):
        assert first == second
        read.estimates[:] = read.uncertainty[:] = read.counts[:] = 99
        read.predict(0)


@every_agent
def test_arms_are_ruled_out_for_one_round(name):
    agent = make(name)
    for _ in play(agent, [0.1, 0.9, 0.1], 300):
        assert agent.choose(exclude=[1]) != 1
        assert agent.choose(mask=[0, 0, 1]) == agent.choose(exclude=0, mask=[1, 0, 1]) == 2
        assert agent.predict(0, deterministic=True, action_masks=[1, 0, 0])[0] == 0
    assert shares(agent, 200)[1] > 0.6
    with pytest.raises(ValueError, match="Every arm is ruled out"):
        agent.choose(exclude=[0, 1, 2])


@every_agent
def test_a_live_agent_goes_on_alike_after_saving_or_pickling(name, tmp_path):
    agent, probs = make(name, ["a", "b", "c"]), {"a": 0.4, "b": 0.5, "c": 0.6}
    list(play(agent, probs, 9))
    pending = agent.choose()
    agent.save(tmp_path / "agent.zip")
    futures = []
    for each in rlsuite.load(tmp_path / "agent.zip"), pickle.loads(pickle.dumps(agent)), agent:
        each.report(pending, 1)
        futures.append(list(play(each, probs, 80)))
    assert futures[0] == futures[1] == futures[2]


@every_agent
def test_bad_reports_are_refused_and_leave_no_trace(name):
    agent = make(name)
    for reward in np.nan, np.inf, None, "1":
        with pytest.raises(ValueError, match=r"assumes .* but got the reward"):
            agent.report(0, reward)
    for arm in 3, -1, "a", [0]:
        with pytest.raises(ValueError, match="There is no arm"):
            agent.report(arm, 1)
    assert not agent.counts.any()


@pytest.mark.parametrize(
    ("name", "reward"),
    [
        ("Thompson", 2),
        ("UCB1", -1),
        ("KLUCB", 1.5),
        ("EXP3", 2),
        ("Gittins", 0.5),
        ("BayesOptimal", 0.5),
    ],
)
def test_a_reward_outside_the_assumption_is_named(name, reward):
    with pytest.raises(ValueError, match=rf"{name} assumes rewards (in \[0, 1\]|of 0 or 1)"):
        make(name).report(0, reward)


def test_gaussian_arms_are_refused_at_once_or_adapted_to():
    env = gym.make("rlsuite/Bandit-v0", means=[100, 103, 99], noise=2)
    with pytest.raises(ValueError, match=r"Gaussian\. Use Thompson"):
        agents.KLUCB(env)
    assert agents.UCB1(env).settings == {"c": 4}
    assert agents.Thompson(env, seed=0).learn(500).counts[1] > 450
    doubled = gym.wrappers.TransformReward(gym.make("rlsuite/Bandit-v0"), lambda r: 2 * r)
    with pytest.raises(ValueError, match=r"got the reward 2\.0"):
        agents.Thompson(doubled, seed=0).learn(50)


def test_reports_from_threads_all_count():
    agent = make("Thompson")
    threads = [
        threading.Thread(target=lambda arm=arm: [agent.report(arm, arm / 2) for _ in range(20_000)])
        for arm in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert agent.memory.arms.sums.tolist() == [0, 10_000, 20_000]


reports = st.lists(st.tuples(st.integers(0, 2), st.floats(0, 1)), min_size=1, max_size=40)


@given(reports)
def test_a_constant_step_size_is_a_recency_weighted_average_and_greedy_follows_it(history):
    agent = make("EpsilonGreedy", epsilon=0, step_size=0.25, initial=0.7)
    for arm, reward in history:
        agent.report(arm, reward)
        assert agent.estimates[agent.choose()] == agent.estimates.max()
        assert agent.estimates[agent.choose(exclude=arm)] == np.delete(agent.estimates, arm).max()
    paid = np.array([reward for arm, reward in history if arm == 0])
    weights = 0.25 * 0.75 ** np.arange(len(paid))[::-1]
    assert agent.estimates[0] == pytest.approx(0.7 * 0.75 ** len(paid) + weights @ paid)


@given(reports)
def test_a_window_and_a_discount_weigh_the_past_as_defined(history):
    ages, (arms, rewards) = np.arange(len(history))[::-1], np.array(history).T
    for options, weights in ({"window": 7}, ages < 7), ({"discount": 0.9}, 0.9**ages):
        agent = make("Thompson", **options)
        for arm, reward in history:
            agent.report(arm, reward)
        counts, sums = (np.bincount(arms.astype(int), weights * x, 3) for x in (1, rewards))
        np.testing.assert_allclose(agent.counts, counts)
        np.testing.assert_allclose(agent.estimates, (1 + sums) / (2 + counts))


def test_epsilon_is_spread_over_all_arms_and_ties_are_broken_evenly():
    agent = make("EpsilonGreedy", epsilon=0.3)
    np.testing.assert_allclose(shares(agent), 1 / 3, atol=0.025)
    agent.report(2, 1)
    np.testing.assert_allclose(shares(agent), [0.1, 0.1, 0.8], atol=0.025)


def test_softmax_draws_from_the_boltzmann_distribution():
    agent = make("Softmax", temperature=0.5)
    for arm, reward in enumerate([1000, 1001, 1000.5]):
        agent.report(arm, reward)
    np.testing.assert_allclose(shares(agent), special.softmax([0, 2, 1]), atol=0.025)


@pytest.mark.parametrize("baseline", [True, False])
def test_the_gradient_bandit_follows_equation_2_12(baseline):
    agent, preferences = make("GradientBandit", step_size=0.3, baseline=baseline), np.zeros(3)
    rewards = np.random.default_rng(0).normal(4, 1, 30)
    for step, reward in enumerate(rewards, 1):
        agent.report(arm := agent.choose(), reward)
        push = 0.3 * (reward - baseline * rewards[:step].mean())
        preferences += push * (np.eye(3)[arm] - special.softmax(preferences))
    np.testing.assert_allclose(agent.preferences, preferences, atol=1e-12)


def test_exp3_weighs_losses_by_their_chance():
    agent, losses = make("EXP3"), np.zeros(3)
    for t, reward in enumerate(np.random.default_rng(0).random(50), 1):
        chances = special.softmax(-math.sqrt(math.log(3) / (3 * t)) * losses)
        agent.report(arm := agent.choose(), reward)
        losses[arm] += (1 - reward) / chances[arm]
    np.testing.assert_allclose(agent.memory.losses, losses)


def test_ucb1_always_takes_the_highest_bound():
    agent = make("UCB1")
    for t, arm in enumerate(play(agent, [0.5, 0.55, 0.3], 20_000), 1):
        if t <= 3:
            assert agent.counts[arm] == 0
        elif t < 300 or t > 15_000:
            bounds = agent.estimates + np.sqrt(2 * math.log(t) / agent.counts)
            assert bounds[arm] > bounds.max() - 1e-12


def exact_kl_bound(mean, budget):
    def excess(q):
        return special.rel_entr(mean, q) + special.rel_entr(1 - mean, 1 - q) - budget

    top = 1 - 1e-15
    return 1.0 if mean >= top or excess(top) < 0 else optimize.brentq(excess, mean, top)


@given(st.floats(0, 1), st.floats(1e-7, 30))
def test_the_kl_bound_matches_a_root_finder(mean, budget):
    assert kl_bound(mean, budget) == pytest.approx(exact_kl_bound(mean, budget), abs=1e-7)


def test_klucb_always_takes_the_highest_bound():
    agent = make("KLUCB")
    for t, arm in enumerate(play(agent, [0.5, 0.6, 0.1], 300), 1):
        if t > 3:
            bounds = list(map(exact_kl_bound, agent.estimates, math.log(t) / agent.counts))
            assert bounds[arm] > max(bounds) - 1e-7


def test_the_samplers_have_the_right_distributions():
    @jit
    def draw(shape, rng, out):
        for i in range(out.size):
            out[i] = gamma(rng, shape, gamma_slope(shape)) if shape else fast_normal(rng)

    out = np.empty(300_000)
    for shape in 0.3, 1.0, 2.5, 1000.0, 0.0:
        draw(shape, stream(1), out)
        assert stats.kstest(out, (stats.gamma(shape) if shape else stats.norm).cdf).pvalue > 0.01
    in_tails = int((abs(out) > 3.7).sum())
    assert stats.binomtest(in_tails, out.size, 2 * stats.norm.sf(3.7)).pvalue > 0.01


def test_thompson_picks_an_arm_with_its_chance_of_being_best():
    agent = make("Thompson", 2)
    agent.report(0, 1)
    agent.report(1, 0)
    assert shares(agent)[0] == pytest.approx(5 / 6, abs=0.02)  # Beta(2, 1) against Beta(1, 2).
    agent = make("Thompson", 2, noise=2, prior=(1, 2))
    agent.report(0, 5)
    assert (agent.estimates.tolist(), agent.uncertainty.tolist()) == ([3, 1], [2 / 2**0.5, 2])
    assert shares(agent)[0] == pytest.approx(stats.norm.cdf(2 / 6**0.5), abs=0.02)


def test_gittins_indices_match_the_published_table():
    table = agents.gittins_indices(0.9, 10)
    found = table[0, 0], table[1, 1], table[2, 2], table[9, 6], table[9, 1], table[0, 4]
    assert found == pytest.approx((0.7029, 0.6346, 0.6010, 0.6300, 0.8695, 0.2488), abs=6e-5)
    assert agents.gittins_indices(0.99, 1)[0, 0] == pytest.approx(0.8699, abs=6e-5)
    assert agents.gittins_indices(0.9, 1, prior=(10, 7))[0, 0] == pytest.approx(0.6300, abs=6e-5)
    np.testing.assert_allclose(agents.gittins_indices(0, 2), [[1 / 2, 1 / 3], [2 / 3, 1 / 2]])


def test_gittins_indices_carry_on_past_the_table():
    agent = make("Gittins", 1)
    for pull in range(600):
        agent.report(0, pull % 3 == 0)
        if pull + 1 in (90, 600):
            exact = agents.gittins_indices(0.9, 1, prior=(1 + (pull + 1) / 3, 1 + (pull + 1) / 1.5))
            assert agent.indices[0] == pytest.approx(exact[0, 0], abs=1e-4)


def test_bayes_optimal_values_match_the_known_ones():
    known = {1: 1 / 2, 2: 13 / 12, 3: 5 / 3, 4: 41 / 18, 5: 26 / 9, 60: 38.562343246635564}
    for horizon, value in known.items():
        env = gym.make("rlsuite/Bandit-v0", k=2, horizon=horizon)
        assert agents.BayesOptimal(env).learn().value == pytest.approx(value, abs=1e-12)
    assert agents.BayesOptimal(2, horizon=200).value == pytest.approx(131.094081, abs=1e-6)


@pytest.mark.parametrize(("k", "horizon"), [(1, 4), (2, 8), (3, 7), (5, 5), (17, 3)])
def test_bayes_optimal_agrees_with_plain_recursion_in_value_and_play(k, horizon):
    def worth(beliefs, arm, left):
        a, b = beliefs[arm]
        won, lost = ((*beliefs[:arm], new, *beliefs[arm + 1 :]) for new in ((a + 1, b), (a, b + 1)))
        return (a * (1 + best(won, left - 1)) + b * best(lost, left - 1)) / (a + b)

    @functools.cache
    def best(beliefs, left):
        return max(worth(beliefs, arm, left) for arm in range(k)) if left else 0

    for seed in range(20):
        agent, beliefs = agents.BayesOptimal(k, horizon=horizon, prior=(0.5, 2)), [(0.5, 2)] * k
        assert agent.value == pytest.approx(best(tuple(beliefs), horizon))
        rng = np.random.default_rng(seed)
        for left in range(horizon, 0, -1):
            chosen = worth(tuple(beliefs), agent.choose(), left)
            assert chosen == pytest.approx(best(tuple(beliefs), left))
            arm, won = int(rng.integers(k)), int(rng.integers(2))
            agent.report(arm, won)
            beliefs[arm] = beliefs[arm][0] + won, beliefs[arm][1] + 1 - won


@pytest.mark.parametrize(("k", "horizon"), [(2, 1000), (10, 1000), (100_000, 10**15)])
def test_bayes_optimal_refuses_what_does_not_fit(k, horizon):
    with pytest.raises(ValueError, match=r"does not fit in memory.*Use Gittins"):
        agents.BayesOptimal(k, horizon=horizon)


@pytest.mark.parametrize(
    ("name", "options", "field", "value"),
    [
        ("BayesOptimal", {}, "arms.sums", 1e6),
        ("Gittins", {}, "arms.counts", -5),
        ("UCB1", {"window": 4}, "arms.window", 3),
        ("UCB1", {"window": 4}, "arms.totals", 4),
        ("Thompson", {}, "beliefs", -1),
    ],
)
def test_a_saved_state_that_would_misdirect_a_kernel_is_refused(name, options, field, value):
    state = make(name, **options).get_state()
    state["memory"][field][:] = value
    with pytest.raises(ValueError, match="do not fit"):
        make(name, **options).set_state(state)
