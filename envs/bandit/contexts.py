"""The rules of contextual bandits. The contexts that they draw do not depend on the arms pulled."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array, copy_into
from rlsuite.core.contracts import Dynamics
from rlsuite.core.jit import jit, kernel
from rlsuite.core.loops import Run
from rlsuite.core.rng import below, normal, stream, uniform
from rlsuite.envs.bandit.rules import (
    COUNTER,
    PULLS,
    count_pull,
    find_best,
    mean_at,
    new_dynamics,
    start_episode,
    start_problem,
)


class Linear(NamedTuple):
    """An arm's mean is its row of weights times the context."""

    k: int
    horizon: int
    weights: Array
    noise: float


class Examples(NamedTuple):
    """A labelled table. The state's `COUNTER` is the row on show."""

    k: int
    horizon: int
    contexts: Array
    labels: Array
    #: For each row, the span of `classes` and `shares` that belongs to its context.
    spans: Array
    #: The labels that a context has in the table, and the share of its rows that has each.
    classes: Array
    shares: Array


@kernel
def _show_point(problem: Linear, state: Array, rng: Array, obs: Array) -> None:
    for i in range(obs.size):
        obs[i] = 2 * uniform(rng) - 1
    for arm in range(problem.k):
        mean = 0.0
        for i in range(obs.size):
            mean += problem.weights[arm, i] * obs[i]
        state[mean_at(arm)] = mean
    find_best(state, problem.k)


@kernel
def _reset_linear(problem: Linear, state: Array, rng: Array, obs: Array, mask: Array) -> None:
    start_episode(state, problem.k)
    _show_point(problem, state, rng, obs)


@kernel
def _step_linear(
    problem: Linear, state: Array, action: Array, rng: Array, obs: Array, mask: Array, info: Array
) -> tuple[float, bool, bool]:
    reward = count_pull(state, action[0], info) + problem.noise * normal(rng)
    _show_point(problem, state, rng, obs)
    return reward, state[PULLS] >= problem.horizon, False


@kernel
def _show_row(problem: Examples, state: Array, rng: Array, obs: Array) -> None:
    row = below(rng, problem.labels.size)
    state[COUNTER] = row
    copy_into(obs, problem.contexts[row])
    for arm in range(problem.k):
        state[mean_at(arm)] = 0.0
    for i in range(problem.spans[row, 0], problem.spans[row, 1]):
        state[mean_at(problem.classes[i])] = problem.shares[i]
    find_best(state, problem.k)


@kernel
def _reset_table(problem: Examples, state: Array, rng: Array, obs: Array, mask: Array) -> None:
    start_episode(state, problem.k)
    _show_row(problem, state, rng, obs)


@kernel
def _step_table(
    problem: Examples, state: Array, action: Array, rng: Array, obs: Array, mask: Array, info: Array
) -> tuple[float, bool, bool]:
    count_pull(state, action[0], info)
    reward = 1.0 * (action[0] == problem.labels[int(state[COUNTER])])
    _show_row(problem, state, rng, obs)
    return reward, state[PULLS] >= problem.horizon, False


def problem_generator(problem_seed: int) -> np.random.Generator:
    """Return the generator that makes a contextual problem."""
    rng = stream(0)
    start_problem(rng, problem_seed)
    return np.random.default_rng(rng)


def drawn_weights(k: int, features: int, problem_seed: int) -> Array:
    """Return weights that give means a variance of about 1."""
    return problem_generator(problem_seed).normal(0, math.sqrt(3 / features), (k, features))


def linear_dynamics(weights: Array, noise: float, horizon: int) -> Dynamics:
    """Return the rules for linear pay-offs."""
    problem = Linear(len(weights), horizon, weights, noise)
    return new_dynamics(_reset_linear, _step_linear, problem, np.zeros(problem.k), most_counted=0)


def table_dynamics(contexts: Array, labels: Array, k: int, horizon: int) -> Dynamics:
    """Return the rules for a table. Where equal contexts differ in label, means are shares."""
    contexts = np.ascontiguousarray(contexts + np.float32(0))  # Minus zero becomes zero.
    as_bytes = contexts.view(f"V{contexts.itemsize * contexts.shape[1]}").ravel()
    _, groups, sizes = np.unique(as_bytes, return_inverse=True, return_counts=True)
    pairs, counts = np.unique(groups * k + labels, return_counts=True)
    starts = np.searchsorted(pairs // k, np.arange(sizes.size + 1))
    spans = np.column_stack([starts[groups], starts[groups + 1]]).copy()
    problem = Examples(k, horizon, contexts, labels, spans, pairs % k, counts / sizes[pairs // k])
    return new_dynamics(
        _reset_table, _step_table, problem, np.zeros(k), most_counted=labels.size - 1
    )


@functools.cache
def preview(step: Any) -> Callable[..., None]:
    """Return the function that plays a run on, and writes the contexts that it shows to rows."""

    @jit
    def play_on(problem: Any, run: Run, rows: Array) -> None:
        for i in range(len(rows)):
            step(problem, run.state, run.action, run.env_rng, rows[i], run.mask, run.info)

    return play_on
