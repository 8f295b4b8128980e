import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rlsuite
from rlsuite.agents import EpsilonGreedy, LinUCB


def bandit(**options):
    return gym.make("rlsuite/Bandit-v0", **options).unwrapped


def contextual(data=None, **options):
    return gym.make("rlsuite/ContextualBandit-v0", data=data, **options).unwrapped


def pull(env, arms, seed=0):
    env.reset(seed=seed)
    return np.array([env.step(arm)[1] for arm in arms])


def test_rewards_follow_the_arms_distributions():
    coins = pull(bandit(probs=[0.3, 1.0], horizon=4000), [0] * 4000)
    assert stats.binomtest(int(coins.sum()), 4000, 0.3).pvalue > 0.01
    normals = pull(bandit(means=[0, 5], noise=2, horizon=4000), [1] * 4000)
    assert stats.kstest(normals, "norm", (5, 2)).pvalue > 0.01


def test_drawn_arms_are_uniform_or_normal_across_problems():
    for options, law in ({}, stats.uniform), ({"rewards": "gaussian", "centre": 4}, stats.norm(4)):
        env = bandit(k=2, **options)
        means = np.array([env.first_means(seed) for seed in range(2000)])
        assert stats.kstest(means.ravel(), law.cdf).pvalue > 0.01
        assert abs(np.corrcoef(means[:-1, 0], means[1:, 0])[0, 1]) < 0.08


def test_arms_come_from_the_problem_seed_and_outlast_resets():
    env = bandit(problem_seed=5)
    for seed in 1, None, 2:
        env.reset(seed=seed)
        np.testing.assert_array_equal(env.means, bandit().first_means(5))
    assert not np.isin(env.means, bandit(problem_seed=6).means).any()


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6), st.data())
def test_regret_is_the_sum_of_the_gaps_and_the_episode_ends_at_the_horizon(probs, data):
    arms = data.draw(st.lists(st.integers(0, len(probs) - 1), min_size=1, max_size=20))
    env = bandit(probs=probs, horizon=len(arms))
    env.reset(seed=0)
    steps = [env.step(arm) for arm in arms]
    assert [step[4]["regret"] for step in steps] == [max(probs) - probs[arm] for arm in arms]
    assert [step[2] for step in steps] == [False] * (len(arms) - 1) + [True]
    assert env.regret == pytest.approx(sum(max(probs) - probs[arm] for arm in arms))
    np.testing.assert_array_equal(env.pulls, np.bincount(arms, minlength=len(probs)))


def test_drift_is_a_random_walk_that_only_a_seeded_reset_undoes():
    env = bandit(means=[0] * 500, drift=0.1, horizon=100)
    pull(env, [0] * 100)
    drifted = env.means
    assert drifted.std() == pytest.approx(1, rel=0.1)
    env.reset()
    np.testing.assert_array_equal(env.means, drifted)
    pull(env, [7] * 100)
    np.testing.assert_array_equal(env.means, drifted)  # Whichever arms are pulled.
    coins = bandit(k=50, drift=0.7)
    pull(coins, [0] * 50)
    assert ((coins.means > 0) & (coins.means < 1)).all()


def test_a_switch_moves_every_arm():
    env = bandit(k=6, switch_every=3)
    pull(env, [0, 0])
    before = env.means
    np.testing.assert_array_equal(before, env.first_means())
    env.step(0)
    assert sorted(env.means) == sorted(before)
    assert (env.means != before).all()


def test_the_optimum_of_moving_arms_follows_the_best_arm():
    env = bandit(means=[0, 0, 0], noise=0, drift=0.2, horizon=30)
    score = rlsuite.evaluate(lambda obs: int(env.means.argmax()), env, episodes=4)
    assert score.regret == 0
    assert score.optimum == pytest.approx(score.returns.mean())
    assert score.optimum > 0


def test_evaluate_gives_the_exact_regret_under_a_time_limit():
    env = gym.make("rlsuite/Bandit-v0", probs=[0.2, 0.7], max_episode_steps=10)
    score = rlsuite.evaluate(lambda obs: 0, env, episodes=3)
    assert (score.optimum, score.regret) == pytest.approx((7, 5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probs": [0.5, 1.2]}, r"probs\[1\] is 1.2, but a probability must lie in \[0, 1\]"),
        ({"probs": [-0.1]}, r"must lie in \[0, 1\]"),
        ({"probs": [0.5, np.nan]}, "finite"),
        ({"probs": []}, "list of numbers"),
        ({"probs": "0.5"}, "list of numbers"),
        ({"probs": [0.5], "k": 3}, "Leave k out"),
        ({"probs": [0.5], "noise": 1}, "Bernoulli"),
        ({"means": [1], "rewards": "bernoulli"}, "Gaussian"),
        ({"centre": 4}, "drawn Gaussian"),
        ({"k": 10**9}, "from 1 to 100,000"),
        ({"horizon": 0}, "horizon"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        bandit(**options)


def test_linear_means_are_the_weights_times_the_context():
    weights = np.array([[1.0, 0], [0, 2], [-1, -1]])
    env = contextual(weights=weights, noise=0)
    obs, _ = env.reset(seed=0)
    ahead = env.upcoming(20)
    for step in range(20):
        means = weights @ obs
        obs, reward, _, _, info = env.step(step % 3)
        assert reward == pytest.approx(means[step % 3])
        assert info["regret"] == pytest.approx(means.max() - reward)
        np.testing.assert_array_equal(obs, ahead[step])


def test_the_digits_pay_for_the_right_label():
    from sklearn.datasets import load_digits

    rows, labels = load_digits(return_X_y=True)
    label_of = dict(zip(map(tuple, rows), labels, strict=True))
    for shift, mean in (0, 50), (1, 0):
        player = lambda obs, shift=shift: (label_of[tuple(obs)] + shift) % 10  # noqa: E731
        score = rlsuite.evaluate(player, contextual(horizon=50), episodes=2)
        assert (score.mean, score.optimum, score.regret) == (mean, 50, 50 - mean)


def test_a_context_with_several_labels_has_their_shares_as_means():
    env = contextual((np.ones((4, 1)), ["a", "b", "b", "b"]), horizon=400)
    score = rlsuite.evaluate(lambda obs: 0, env, episodes=5)
    assert (score.optimum, score.regret) == (300, 200)
    assert score.returns.mean() == pytest.approx(100, abs=12)


def test_the_splits_share_no_row_and_keep_every_class():
    data = np.arange(40.0)[:, None], [0] * 39 + [1]
    train, test = (contextual(data, split=split) for split in ("train", "test"))
    rows = [env.dynamics.params.contexts.ravel() for env in (train, test)]
    assert (len(rows[1]), sorted(np.concatenate(rows))) == (10, list(range(40)))
    assert (train.arms, train.observation_space) == (test.arms, test.observation_space)


CLEAN = "size,colour,kind\n1.5,red,cat\n2.5,blue,dog\n3,red,dog\n4,red,cat\n"
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "title and gaps": "My pets\n\n" + CLEAN.replace("\n3", "\n\n3"),
    "letter case": CLEAN.replace("4,red", "4, RED "),
    "row numbers": pd.DataFrame(
        {"size": [1.5, 2.5, 3, 4], "colour": ["red", "blue", "red", "red"]}
        | {"kind": ["cat", "dog", "dog", "cat"]}
    ).to_csv(),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_reads_alike_however_it_was_saved(form, tmp_path):
    (tmp_path / "pets.csv").write_text(AS_SAVED[form])
    env = contextual(tmp_path / "pets.csv")
    assert env.feature_names == ["size", "colour = blue", "colour = red"]
    assert env.arms == ["cat", "dog"]
    assert env.dynamics.params.contexts.tolist() == [[1.5, 0, 1], [2.5, 1, 0], [3, 0, 1], [4, 0, 1]]
    assert env.dynamics.params.labels.tolist() == [0, 1, 1, 0]


def test_labels_and_columns_can_be_named_and_whole_labels_sort_as_numbers():
    frame = pd.DataFrame({"Grade": [10, 2, 2], "x": [1, 2, 3], "note": list("abc")})
    env = contextual(frame, label="grade", columns=["x"])
    assert (env.arms, env.feature_names) == ([2, 10], ["x"])
    assert contextual(frame.rename(columns={"Grade": "target"})).arms == [2, 10]


@pytest.mark.parametrize(
    ("last_row", "message"),
    [
        (",1,a", "line 12 has no value for 'x'"),
        ("1,1,", "line 12 has no value for 'kind'"),
        ("1,ten,a", "line 12: 'ten' in column 'z' is not a number"),
    ],
)
def test_a_bad_cell_is_placed(last_row, message, tmp_path):
    (tmp_path / "t.csv").write_text("x,z,kind\n" + "1,2,a\n2,3,b\n" * 5 + last_row + "\n1,2,a\n")
    with pytest.raises(ValueError, match=message):
        contextual(tmp_path / "t.csv")


def test_measurements_are_not_taken_for_classes():
    with pytest.raises(ValueError, match="does not hold classes"):
        contextual((np.ones((100, 2)), np.linspace(0, 1, 100)))
    with pytest.raises(ValueError, match="'age', looks like a measurement"):
        contextual(pd.DataFrame({"kind": ["a", "b"] * 50, "age": [*range(20, 40)] * 5}))
    with pytest.raises(ValueError, match="one label for each row"):
        contextual((np.ones((5, 2)), [0, 1]))


def test_the_picture_shows_the_pulls_and_the_agents_beliefs():
    for env, kind in (bandit(k=3, horizon=20), EpsilonGreedy), (contextual(k=3), LinUCB):
        agent = kind(env, seed=0).learn(15)
        env.reset(seed=0)
        bare = env.picture()
        assert (env.picture(agent) != bare).any()
        env.step(0)
        assert (env.picture() != bare).any()
    assert bandit(k=5000).picture().shape == bare.shape
