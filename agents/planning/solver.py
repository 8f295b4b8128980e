"""`solve`: checks a request, picks the planner, and certifies what it returns."""

import dataclasses
import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning import classic, horizons
from rlsuite.agents.planning.bellman import EPSILON, certify, greedy, policy_weights, under_policy
from rlsuite.agents.planning.evaluation import as_mdp
from rlsuite.agents.planning.modified import modified_policy_iteration
from rlsuite.agents.planning.ordered import ordered_sweeps
from rlsuite.agents.planning.plan import Plan, Sweep
from rlsuite.agents.planning.task import Solution, Task
from rlsuite.core import checks
from rlsuite.core.contracts import NO_LIMIT
from rlsuite.core.env import CompiledEnv
from rlsuite.core.fusion import time_limit
from rlsuite.core.mdp import FiniteMDP

_SWEEPING: dict[str, Callable[[Task], Solution]] = {
    "value_iteration": classic.value_iteration,
    "gauss_seidel": functools.partial(classic.value_iteration, in_place=True),
    "modified_policy_iteration": modified_policy_iteration,
}
_FINITE, _AVERAGE = "backward_induction", "relative_value_iteration"
METHODS = ("auto", *_SWEEPING, "policy_iteration", "linear_programming", _FINITE, _AVERAGE)
_MOST_UNDISCOUNTED_SWEEPS = 1000


def solve(
    problem: FiniteMDP | gym.Env[Any, Any],
    *,
    gamma: float | None = None,
    tol: float = 1e-6,
    method: str = "auto",
    max_iter: int = 100_000,
    horizon: int | None = None,
    policy: Any = None,
    initial_policy: Any = None,
    history: bool = False,
) -> Plan:
    """Return the optimal values and policy of a finite MDP.

    Parameters
    ----------
    problem : FiniteMDP or gymnasium.Env
    gamma : float, optional
        The discount: by default 0.99, or 1 for a horizon or the average reward. At 1 the policy
        terminates wherever that is best, and a problem with no finite answer is an error that
        names the states.
    tol : float
        The greatest error allowed in any value.
    method : str
        "auto" suits itself to the problem. The others are "value_iteration", "gauss_seidel",
        "policy_iteration", "modified_policy_iteration", "linear_programming",
        "backward_induction" for a horizon, and "relative_value_iteration" for the average reward.
    max_iter : int
        Reaching it warns, and the plan's `converged` is false.
    horizon : int, optional
        Plan for this many steps, by backward induction. That method takes an env's time limit by
        default; the others ignore the limit.
    policy : array of shape (n_states,) or (n_states, n_actions), optional
        Find the values of these actions or probabilities instead of the best ones.
    initial_policy : array of shape (n_states,), optional
        Where policy iteration starts.
    history : bool
        Whether to keep the values and policy of each iteration, which `watch` plays.
    """
    mdp = as_mdp(problem)
    method = checks.choice(
        "method", str(method).lower().replace("-", "_").replace(" ", "_"), METHODS
    )
    method = _FINITE if method == "auto" and horizon is not None else method
    if gamma is None:
        gamma = 1.0 if method in (_FINITE, _AVERAGE) else 0.99
    gamma = checks.number("gamma", gamma, 0, 1)
    if method == _AVERAGE and gamma != 1:
        raise ValueError(f"{method} finds the average reward, which has no gamma. Leave it out.")
    if horizon is not None and method != _FINITE:
        raise ValueError(f'{method} has no horizon. Leave it out, or use method="{_FINITE}".')
    if initial_policy is not None and (method != "policy_iteration" or policy is not None):
        raise ValueError('initial_policy is only for method="policy_iteration", without policy.')
    weights = None if policy is None else policy_weights(mdp, policy)
    start = Sweep(np.zeros(mdp.n_states), np.full(mdp.n_states, -1))
    task = Task(
        mdp if weights is None else under_policy(mdp, weights),
        gamma,
        checks.number("tol", tol, 0, above=True),
        checks.integer("max_iter", max_iter, 1),
        [start] if checks.flag("history", history) else None,
    )
    if initial_policy is not None:
        initial_policy = policy_weights(mdp, initial_policy).argmax(axis=1)
    with np.errstate(over="ignore", invalid="ignore"):  # `Task.enough` names an overflow.
        plan = _plan(
            task, method, horizon_of(problem, horizon) if method == _FINITE else 0, initial_policy
        )
    if not plan.converged:
        fix = "raise tol" if gamma < 1 or method == _AVERAGE else "use a gamma below 1"
        fix = "Raise max_iter." if task.spent else f"Rounding allows no less: {fix}."
        warnings.warn(
            f"{method} did not reach tol={tol:g} in {plan.iterations:,} iterations; its error "
            f"bound is {plan.error_bound:.3g}. {fix}",
            RuntimeWarning,
            stacklevel=2,
        )
    if isinstance(core := getattr(problem, "unwrapped", None), CompiledEnv):
        plan = dataclasses.replace(plan, env=core)
    if weights is None:
        return plan
    # As in Sutton and Barto's figure 4.1, each sweep shows what is greedy for its values.
    sweeps = plan.history and [Sweep(v, greedy(mdp, v, gamma)) for v, _ in plan.history]
    given = weights if np.ndim(policy) == 2 else weights.argmax(axis=1)
    return dataclasses.replace(plan, policy=given, schedule=None, history=sweeps, mdp=mdp)


def horizon_of(problem: FiniteMDP | gym.Env[Any, Any], horizon: int | None) -> int:
    """Return the horizon given, or else an env's time limit."""
    if horizon is None and isinstance(problem, gym.Env) and time_limit(problem) != NO_LIMIT:
        return time_limit(problem)
    if horizon is None:
        raise ValueError("Backward induction needs horizon=, or an env with a time limit.")
    return checks.integer("horizon", horizon, 1)


def _plan(task: Task, method: str, horizon: int, initial_policy: Any) -> Plan:
    mdp, gamma, gain, schedule = task.mdp, task.gamma, None, None
    if method == _FINITE:
        solution, schedule = horizons.backward_induction(task, horizon)
        steps = min(horizon, 1 / (1 - gamma) if gamma < 1 else math.inf)
        largest = (steps + 1) * mdp.largest_reward
        residual, bound = 0.0, steps * (mdp.widest + 2) * EPSILON * largest
        converged = True
    elif method == _AVERAGE:
        solution, gain, residual = horizons.relative_value_iteration(task)
        bound, converged = math.inf, residual <= task.tol
    else:
        solution = _stationary(task, method, initial_policy)
        task.enough(solution.values)
        if solution.residual <= task.tol * (1 - gamma):
            residual, bound = solution.residual, solution.residual / (1 - gamma)
        else:
            residual, bound = certify(mdp, solution.values, gamma)
        converged = solution.finished if gamma == 1 else bound <= task.tol
    return Plan(
        method=method,
        gamma=gamma,
        start_value=float(mdp.start @ solution.values),
        values=solution.values,
        policy=solution.policy,
        error_bound=bound,
        residual=residual,
        iterations=task.iterations,
        converged=converged,
        backups=task.backups,
        gain=gain,
        schedule=schedule,
        history=task.history,
        mdp=mdp,
    )


def _stationary(task: Task, method: str, initial_policy: Any) -> Solution:
    if method == "policy_iteration":
        return classic.policy_iteration(task, initial_policy)
    if method == "linear_programming":
        return classic.linear_programming(task)
    planner = _SWEEPING.get(method, _automatic)
    if task.gamma < 1:
        solution = planner(task)
        if solution.finished:
            return solution
    else:
        # A small change bounds nothing here, so sweeps only suggest a policy to evaluate exactly.
        first = dataclasses.replace(task, max_iter=min(task.max_iter, _MOST_UNDISCOUNTED_SWEEPS))
        if method == "auto":
            first.gamma, first.tol = 1 - 1e-10, 1e-3
        solution = planner(first)
        task.iterations, task.backups = first.iterations, first.backups
    if task.spent:
        return solution._replace(finished=False)
    return classic.policy_iteration(task, solution.policy)


def _automatic(task: Task) -> Solution:
    """Sweep all states at once while the chain mixes fast, and otherwise in a well-chosen order."""
    if not task.mdp.episodic:
        solution = modified_policy_iteration(task, only_if_fast=True)
        if solution.finished or task.spent:
            return solution
    return ordered_sweeps(task)
