import numpy as np
import pytest
from scipy import stats

from rlsuite.core import rng
from rlsuite.core.jit import jit


@jit
def draws(state, mask, count):
    out = np.empty((4, count))
    for i in range(count):
        out[0, i], out[1, i] = rng.uniform(state), rng.normal(state)
        out[2, i], out[3, i] = rng.below(state, 7), rng.legal_action(rng.word(state), mask)
    return out


def test_words_are_those_published_for_splitmix64():
    state, word = rng.stream(1234567), jit(rng.word)
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [word(state) for _ in expected] == expected


@pytest.mark.parametrize("mask", [[1, 1, 1, 1], [0, 1, 0, 1], [1, 0, 1, 0]])
def test_draws_follow_their_distributions(mask):
    uniform, normal, whole, action = draws(rng.stream(0), np.array(mask, np.int8), 20_000)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-3
    assert stats.kstest(normal, "norm").pvalue > 1e-3
    assert stats.chisquare(np.bincount(whole.astype(int), minlength=7)).pvalue > 1e-3
    seen, counts = np.unique(action, return_counts=True)
    assert seen.tolist() == np.flatnonzero(mask).tolist()
    assert stats.chisquare(counts).pvalue > 1e-3
