"""Value iteration, policy iteration and linear programming, as the textbooks give them."""

from typing import NamedTuple

import numpy as np

from rlsuite.agents.planning.bellman import action_values, greedy, sweep, tables_of
from rlsuite.agents.planning.evaluation import TOO_SLOW, weighted_values
from rlsuite.agents.planning.plan import Sweep
from rlsuite.agents.planning.task import Solution, Task
from rlsuite.agents.planning.undiscounted import (
    REST,
    heading,
    made_proper,
    one_hot,
    resting_actions,
)
from rlsuite.core.arrays import Array


class _Evaluated(NamedTuple):
    policy: Array
    values: Array
    wait: float


def value_iteration(task: Task, *, in_place: bool = False) -> Solution:
    """Sweep the Bellman equation from zero. In place, later states see the earlier ones' update."""
    tables, count = tables_of(task.mdp), task.mdp.n_states
    values, policy, finished = np.zeros(count), np.zeros(count, np.int64), False
    following = values if in_place else np.zeros(count)
    while not (finished or task.spent):
        change = sweep(tables, values, task.gamma, following, policy)
        values, following = following, values
        task.count(values, policy)
        finished = change <= task.enough(values)
    return Solution(values, greedy(task.mdp, values, task.gamma), finished)


def policy_iteration(task: Task, policy: Array | None = None) -> Solution:
    """Evaluate a policy exactly and improve it, until it stays the same."""
    mdp, gamma = task.mdp, task.gamma
    resting = resting_actions(mdp) if gamma == 1 else np.zeros_like(mdp.legal)
    can_rest, states = np.asarray(resting.any(axis=1)), np.arange(mdp.n_states)

    def evaluated(policy: Array) -> _Evaluated:
        return _Evaluated(policy, *weighted_values(mdp, 1.0 * one_hot(mdp, policy), gamma))

    def played(policy: Array) -> Array:
        return np.where(policy == REST, resting.argmax(axis=1), policy)

    if gamma < 1:
        now = evaluated(np.asarray(mdp.legal.argmax(axis=1)) if policy is None else policy)
    elif (now := evaluated(made_proper(mdp, policy, can_rest))).wait == np.inf:
        now = evaluated(made_proper(mdp, None, can_rest))
        if now.wait == np.inf:
            raise ValueError(TOO_SLOW)
    while True:
        task.count(now.values, played(now.policy))
        q = action_values(tables_of(mdp), now.values, gamma)
        q = np.column_stack([q, np.where(can_rest, 0, -np.inf)])
        best = q.argmax(axis=1)
        gains = np.where(mdp.terminal, 0.0, q[states, best] - q[states, now.policy])
        # An action is kept unless another is clearly better, or rounding could swap them for ever.
        margin, enough = 1e-12 * np.abs(now.values).max(), task.enough(now.values)
        margin = margin if gamma == 1 else max(margin / 30, enough / 2)
        if finished := bool(gains.max() <= margin):
            break
        if task.spent:
            return Solution(now.values, played(now.policy), False)
        best[best == mdp.n_actions] = REST
        following = evaluated(np.where(gains > margin, best, now.policy))
        if following.wait == np.inf or not (following.values - now.values).sum() > 0:
            finished = following.wait < np.inf  # Then only rounding was left to gain.
            break
        now = following
    if now.wait > 100 and (mdp.legal & (mdp.expected_rewards == 0)).any():
        # Free moves make dawdling as good as hurrying, but only hurrying works in practice.
        onward, found = heading(mdp, q[:, :-1] >= now.values[:, None] - margin, mdp.terminal)
        hurried = evaluated(np.where(found, onward, now.policy))
        if hurried.wait < now.wait and (now.values - hurried.values).max() <= task.tol / 100:
            now = hurried
            if task.history:
                task.history[-1] = Sweep(now.values.copy(), played(now.policy))
    return Solution(now.values, played(now.policy), finished)


def linear_programming(task: Task) -> Solution:
    """Find the least values that no action beats, with HiGHS.

    Its own tolerance is coarser than `tol` may be, so the policy found is then evaluated exactly.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    mdp, pairs = task.mdp, np.flatnonzero(task.mdp.legal)
    onward = task.gamma * mdp.probabilities * ~mdp.terminated
    moves = sparse.csr_array((onward, mdp.next_states, mdp.offsets), (mdp.legal.size, mdp.n_states))
    own = sparse.eye_array(mdp.n_states, format="csr")[pairs // mdp.n_actions]
    scale = float(np.abs(mdp.expected_rewards).max()) or 1.0
    at_least_zero = mdp.terminal | (task.gamma == 1 and resting_actions(mdp).any(axis=1))
    bounds = np.column_stack([np.where(at_least_zero, 0, -np.inf), np.full(mdp.n_states, np.inf)])
    limits = -mdp.expected_rewards.ravel()[pairs] / scale
    result = linprog(np.ones(mdp.n_states), moves[pairs] - own, limits, bounds=bounds)
    if result.status != 0:
        if task.gamma == 1:
            policy_iteration(task)  # It names the states that have no finite value.
        raise ValueError(f'The linear program failed: {result.message} Use method="auto".')
    return policy_iteration(task, greedy(mdp, result.x * scale, task.gamma))
