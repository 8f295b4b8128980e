import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rlsuite import statistics


def table(**matrices):
    """Turn rliable's (runs, tasks) matrices into labelled rows."""
    return pd.DataFrame(
        {"env": f"env{env}", "agent": agent, "seed": seed, "score": score}
        for agent, matrix in matrices.items()
        for (seed, env), score in np.ndenumerate(matrix)
    )


@given(st.integers(1, 9), st.integers(1, 5), st.integers(0, 99))
def test_point_estimates_follow_rliables_definitions(runs, envs, seed):
    x, y = np.random.default_rng(seed).normal(size=(2, runs, envs)).round(1)  # With ties.
    rows = table(x=x, y=y).sample(frac=1, random_state=0).sort_values("agent")
    few = {"resamples": 5}
    assert statistics.aggregate(rows, **few).iqm[0] == pytest.approx(stats.trim_mean(x, 0.25, None))
    assert statistics.aggregate(rows, statistic="mean", **few)["mean"][1] == pytest.approx(y.mean())
    shares = statistics.performance_profiles(rows, [-0.5, 0.0], **few).share[:2]
    assert shares.tolist() == pytest.approx([(x > -0.5).mean(), (x > 0).mean()])
    wins = stats.mannwhitneyu(x, y, method="asymptotic").statistic / runs**2
    chance = statistics.probability_of_improvement(rows, **few).probability[0]
    assert chance == pytest.approx(wins.mean())


def test_one_seed_gives_no_interval_and_a_seed_repeats_one():
    scores = np.random.default_rng(0).random((5, 3))
    assert statistics.aggregate(table(a=scores[:1]))[["low", "high"]].isna().all(axis=None)
    first, second, other = (statistics.aggregate(table(a=scores), seed=s) for s in (1, 1, 2))
    assert first.equals(second)
    assert not first.equals(other)


def test_seeds_are_resampled_within_each_env():
    row = statistics.aggregate(table(a=np.tile([0.0, 1.0, 5.0, 9.0], (6, 1)))).iloc[0]
    assert [row.low, row.iqm, row.high] == pytest.approx([3, 3, 3])


def test_each_env_counts_equally_however_many_runs_it_has():
    rows = table(a=np.tile([0.0, 1.0], (8, 1)))
    rows.loc[(rows.env == "env1") & (rows.seed > 1), "score"] = np.nan
    assert statistics.aggregate(rows, statistic="mean")["mean"][0] == pytest.approx(0.5)


def test_intervals_cover_the_truth_about_as_often_as_they_claim():
    samples = np.random.default_rng(0).normal([-1, -0.3, 0.3, 1], size=(400, 6, 4))
    found = statistics.aggregate(
        table(**{f"a{i}": s for i, s in enumerate(samples)}), resamples=400
    )
    assert 0.91 <= ((found.low < 0) & (found.high > 0)).mean() <= 0.98


def test_episodes_passed_as_runs_are_refused():
    with pytest.raises(ValueError, match="one row for each run"):
        statistics.aggregate(pd.concat([table(a=np.ones((2, 1)))] * 2))
