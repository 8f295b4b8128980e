"""The contextual bandit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.loops import new_run
from rlsuite.envs.bandit import contexts
from rlsuite.envs.bandit.base import ArmsEnv, checked_means, checked_seed
from rlsuite.envs.bandit.rules import MAX_ARMS, MAX_SIZE, PULLS

MAX_WEIGHTS = 2**26
TEST_SHARE = 0.25


class ContextualBanditEnv(ArmsEnv):
    """A bandit that shows a context before each pull: ``rlsuite/ContextualBandit-v0``.

    The observation is a flat float32 context and the action is an arm. An episode terminates after
    `horizon` pulls. ``info["regret"]`` is the best true mean less that of the arm pulled.

    With a labelled table, each context is a row drawn at random, there is an arm for each class,
    and the row's own class pays 1. Numbers are shown as they are; a column of text becomes a 0 or 1
    for each of its values. With linear pay-offs, contexts are uniform on [-1, 1].

    Parameters
    ----------
    data : str, path, DataFrame or pair of arrays, optional
        "linear", or a labelled table: "digits" (scikit-learn's), a file, a DataFrame or
        (features, labels). By default the digits, unless an option for linear pay-offs is given.
    label : str, optional
        The column of classes. By default the one called label, target, class or y; else the last.
    columns : list of str, optional
        The columns to show. By default all the others, except one that only numbers the rows.
    decimal : {".", ","}, optional
        The decimal mark of a file whose numbers do not settle it.
    split : {"all", "train", "test"}
        Which rows to draw from. `problem_seed` picks the quarter that is the test set.
    k, features : int, optional
        The numbers of arms and of features for linear pay-offs; by default 10 and 8.
    weights : array of shape (k, features), optional
        By default they are drawn from `problem_seed`, so that means vary by about 1.
    noise : float, optional
        The standard deviation of a linear reward; by default 0.5.
    horizon, problem_seed : int

    Attributes
    ----------
    feature_names : list of str
    feature_sizes : ndarray
        The largest size of each feature among the rows drawn from, or 1 if that is 0.
    """

    def __init__(
        self,
        data: Any = None,
        *,
        label: str | None = None,
        columns: Sequence[str] | None = None,
        decimal: str | None = None,
        split: str = "all",
        k: int | None = None,
        features: int | None = None,
        weights: Any = None,
        noise: float | None = None,
        horizon: int = 1000,
        problem_seed: int = 0,
        render_mode: str | None = None,
    ) -> None:
        horizon, seed = checks.integer("horizon", horizon, 1, 2**53), checked_seed(problem_seed)
        checks.choice("split", split, ("all", "train", "test"))
        has_linear_option = any(option is not None for option in (k, features, weights, noise))
        if data is None:
            data = "linear" if has_linear_option else "digits"
        self._is_digits = isinstance(data, str) and data == "digits" and columns is None
        if isinstance(data, str) and data == "linear":
            if split != "all" or any(option is not None for option in (label, columns, decimal)):
                raise ValueError("label, columns, decimal and split are for a labelled table.")
            weights = _weights(weights, k, features, seed)
            self.noise = checks.number("noise", 0.5 if noise is None else noise, 0, MAX_SIZE)
            self.arms = range(len(weights))
            self.feature_names = [f"x{i}" for i in range(weights.shape[1])]
            dynamics = contexts.linear_dynamics(weights, self.noise, horizon)
            low, high, sizes = -1.0, 1.0, np.ones(weights.shape[1])
        else:
            from rlsuite.envs.bandit.labelled import read_labelled

            if has_linear_option:
                raise ValueError('k, features, weights and noise are for data="linear".')
            rows, labels, self.feature_names, self.arms = read_labelled(
                data, label, columns, decimal
            )
            low, high = min(float(rows.min()), 0.0), max(float(rows.max()), 1.0)
            if split != "all":
                order = contexts.problem_generator(seed).permutation(len(labels))
                kept = np.split(order, [max(1, round(TEST_SHARE * len(order)))])[split == "train"]
                rows, labels = rows[kept], labels[kept]
            self.noise, sizes = None, np.maximum(rows.max(axis=0), -rows.min(axis=0))
            dynamics = contexts.table_dynamics(rows, labels, len(self.arms), horizon)
        self.feature_sizes = np.where(sizes > 0, sizes, 1.0)
        self.action_names = [str(name) for name in self.arms]
        observations = spaces.Box(low, high, (len(self.feature_names),), np.float32)
        super().__init__(
            dynamics, observations, spaces.Discrete(len(self.arms)), render_mode=render_mode
        )

    def context(self) -> Array:
        """Return the present context; a digit comes as its 8 by 8 picture."""
        return self.obs.reshape((8, 8) if self._is_digits else (1, -1)).copy()

    def upcoming(self, count: int) -> Array:
        """Return this episode's next contexts, up to `count`, so that a slow model can batch them.

        It reveals no reward, and changes nothing.
        """
        count = min(checks.integer("count", count), self.horizon - int(self.state[PULLS]))
        rows, run = np.empty((count, self.obs.size), np.float32), new_run(self, self.dynamics)
        run.state[:], run.env_rng[:] = self.state, self.rng
        contexts.preview(self.dynamics.step)(self.dynamics.params, run, rows)
        return rows


def _weights(given: Any, k: int | None, features: int | None, seed: int) -> Array:
    if given is None:
        k = checks.integer("k", 10 if k is None else k, 1, MAX_ARMS)
        features = checks.integer(
            "features", 8 if features is None else features, 1, MAX_WEIGHTS // k
        )
        return contexts.drawn_weights(k, features, seed)
    weights = checked_means("weights", given, 2)
    if k not in (None, len(weights)) or features not in (None, weights.shape[1]):
        raise ValueError(f"weights has the shape {weights.shape}. Leave k and features out.")
    return weights
