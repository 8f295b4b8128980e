"""`solve`, with value iteration and policy iteration."""

import math
import warnings
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.bellman import action_values, sweep, tables_of
from rlsuite.agents.planning.evaluation import as_mdp, weighted_values
from rlsuite.agents.planning.plan import Plan
from rlsuite.agents.planning.undiscounted import REST, made_proper, one_hot, resting_actions
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.mdp import FiniteMDP

_EPSILON = float(np.finfo(float).eps)


class _Result(NamedTuple):
    values: Array
    policy: Array
    iterations: int
    finished: bool


def solve(
    problem: FiniteMDP | gym.Env[Any, Any],
    *,
    gamma: float = 0.99,
    tol: float = 1e-6,
    method: str = "auto",
    max_iter: int = 100_000,
) -> Plan:
    """Return the optimal values and policy of a finite MDP, with no time limit.

    Parameters
    ----------
    problem : FiniteMDP or gymnasium.Env
    gamma : float
        The discount. At 1 the policy terminates wherever that is best, and a problem with no
        finite answer is an error that names the states.
    tol : float
        The greatest error allowed in any value.
    method : {"auto", "value_iteration", "policy_iteration"}
    max_iter : int
        Reaching it warns, and the plan's `converged` is false.
    """
    mdp = as_mdp(problem)
    gamma, tol = checks.number("gamma", gamma, 0, 1), checks.number("tol", tol, 0, above=True)
    if checks.choice("method", method, ("auto", *_METHODS)) == "auto":
        method = "value_iteration"
    result = _METHODS[method](mdp, gamma, tol, checks.integer("max_iter", max_iter, 1))
    values = result.values
    residual = sweep(tables_of(mdp), values, gamma, np.empty_like(values), result.policy.copy())
    bound = math.inf if gamma == 1 else (residual + _rounding(mdp, values)) / (1 - gamma)
    converged = result.finished and (gamma == 1 or bound <= tol)
    if not converged:
        fix = "Rounding allows no less: raise tol." if result.finished else "Raise max_iter."
        warnings.warn(
            f"{method} did not reach tol={tol:g} in {result.iterations:,} iterations; its error "
            f"bound is {bound:.3g}. {fix}",
            RuntimeWarning,
            stacklevel=2,
        )
    start_value = float(mdp.start @ values)
    return Plan(
        method,
        gamma,
        start_value,
        values,
        result.policy,
        bound,
        residual,
        result.iterations,
        converged,
    )


def _rounding(mdp: FiniteMDP, values: Array) -> float:
    """Return a bound on the floating-point error of one backup."""
    size = float(np.abs(values).max() + np.abs(mdp.rewards).max())
    return (int(np.diff(mdp.offsets).max()) + 2) * _EPSILON * size


def _value_iteration(mdp: FiniteMDP, gamma: float, tol: float, max_iter: int) -> _Result:
    tables, policy = tables_of(mdp), np.zeros(mdp.n_states, np.int64)
    values, following = np.zeros(mdp.n_states), np.zeros(mdp.n_states)
    if gamma == 1:
        # From a proper policy's values the sweeps rise to the optimum, and no loop is overrated.
        can_rest = np.asarray(resting_actions(mdp).any(axis=1))
        first = made_proper(mdp, mdp.legal.argmax(axis=1), can_rest)
        values = weighted_values(mdp, one_hot(mdp, first), gamma)
    enough = tol if gamma == 1 else tol * (1 - gamma) / 2
    for iteration in range(1, max_iter + 1):
        change = sweep(tables, values, gamma, following, policy)
        values, following = following, values
        if gamma == 1 and (change <= enough or iteration == 1000):
            # A small change bounds nothing here, so exact evaluations finish the job.
            final = _policy_iteration(mdp, gamma, tol, max_iter, policy)
            return final._replace(iterations=iteration + final.iterations)
        if change <= enough or (iteration % 64 == 0 and change <= _rounding(mdp, values) / 4):
            return _Result(values, policy, iteration, True)
    return _Result(values, policy, max_iter, False)


def _policy_iteration(
    mdp: FiniteMDP, gamma: float, tol: float, max_iter: int, policy: Array | None = None
) -> _Result:
    tables, states = tables_of(mdp), np.arange(mdp.n_states)
    policy = mdp.legal.argmax(axis=1) if policy is None else policy
    resting = resting_actions(mdp) if gamma == 1 else np.zeros_like(mdp.legal)
    can_rest = np.asarray(resting.any(axis=1))
    if gamma == 1:
        policy = made_proper(mdp, policy, can_rest)
    for iteration in range(1, max_iter + 1):
        values = weighted_values(mdp, one_hot(mdp, policy), gamma)
        q = np.column_stack([action_values(tables, values, gamma), np.where(can_rest, 0, -np.inf)])
        best = q.argmax(axis=1)
        # An action is kept unless another is clearly better, or rounding could swap them for ever.
        margin = max(tol * (1 - gamma) / 2, 1e-12 * np.abs(values).max())
        better = q[states, best] > q[states, policy] + margin
        if not better.any() or iteration == max_iter:
            break
        policy = np.where(better, np.where(best == mdp.n_actions, REST, best), policy)
    policy = np.where(policy == REST, resting.argmax(axis=1), policy)
    return _Result(values, policy, iteration, not better.any())


_METHODS = {"value_iteration": _value_iteration, "policy_iteration": _policy_iteration}
