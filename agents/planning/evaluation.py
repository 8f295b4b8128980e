"""The exact values of a given policy, and exact returns under a time limit."""

from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.bellman import (
    EPSILON,
    action_values,
    chain,
    policy_weights,
    sweep,
    tables_of,
)
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.pacing import Pacer

_MOST_FOR_DIRECT_SOLVE = 1500


def as_mdp(problem: FiniteMDP | gym.Env[Any, Any]) -> FiniteMDP:
    """Return an MDP as it is, or the model of an env."""
    return problem if isinstance(problem, FiniteMDP) else FiniteMDP.from_env(problem)


def policy_values(
    problem: FiniteMDP | gym.Env[Any, Any], policy: Any, *, gamma: float = 0.99
) -> Array:
    """Return the exact value of each state under a policy, with no time limit.

    Parameters
    ----------
    problem : FiniteMDP or gymnasium.Env
    policy : array of shape (n_states,) or (n_states, n_actions)
        An action for each state, or the probability of each action.
    gamma : float
        At 1, a policy that collects rewards for ever is an error that names the states.
    """
    mdp = as_mdp(problem)
    return weighted_values(mdp, policy_weights(mdp, policy), checks.number("gamma", gamma, 0, 1))


def weighted_values(mdp: FiniteMDP, weights: Array, gamma: float) -> Array:
    """Solve the Bellman equation of a policy's checked weights."""
    from scipy import sparse
    from scipy.sparse import csgraph, linalg

    matrix, rewards, ending = chain(mdp, weights)
    if gamma == 1:
        count, group = csgraph.connected_components(matrix, connection="strong")
        source, target = matrix.nonzero()
        leaks = np.zeros(count, bool)
        leaks[group[ending > 0]] = leaks[group[source[group[source] != group[target]]]] = True
        endless = ~leaks[group]
        if (paying := endless & (rewards != 0)).any():
            raise ValueError(
                f"At gamma = 1 the return has no finite value: state {mdp.name_states(paying)} "
                "can be revisited for ever with a reward other than 0. Use a gamma below 1."
            )
        matrix = sparse.diags_array(1.0 * ~endless) @ matrix
    system = sparse.eye_array(mdp.n_states, format="csr") - gamma * matrix
    if mdp.n_states > _MOST_FOR_DIRECT_SOLVE:
        # Chains that mix fast fill in under LU but suit Krylov methods; grids are the reverse.
        # A start without zeros keeps BiCGSTAB from breaking down on sparse rewards.
        values = np.abs(rewards).max() * np.random.default_rng(0).random(mdp.n_states)
        left, earlier = rewards - system @ values, np.inf
        while (size := np.abs(left).max()) < earlier / 10:
            if size <= 4 * EPSILON * mdp.widest**0.5 * np.abs(values).max():
                return np.asarray(values * ~mdp.terminal)
            with np.errstate(all="ignore"):
                values += size * linalg.bicgstab(system, left / size, rtol=1e-9, maxiter=80)[0]
                left, earlier = rewards - system @ values, size
    return np.asarray(linalg.spsolve(system.tocsc(), rewards))


def best_return(mdp: FiniteMDP, limit: int) -> float:
    """Return the highest expected undiscounted return in `limit` steps, by backward induction."""
    tables, policy = tables_of(mdp), np.zeros(mdp.n_states, np.int64)
    values, earlier = np.zeros(mdp.n_states), np.zeros(mdp.n_states)
    for _ in range(limit):
        change = sweep(tables, values, 1.0, earlier, policy)
        values, earlier = earlier, values
        if change == 0:
            break
    return float(mdp.start @ values)


def policy_return(mdp: FiniteMDP, policy: Any, limit: int) -> float:
    """Return a policy's expected undiscounted return in `limit` steps."""
    matrix, rewards, _ = chain(mdp, policy_weights(mdp, policy))
    rows, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    occupancy, total = mdp.start.copy(), 0.0
    for span in Pacer(64).spans(limit):
        total += _flow(rows, columns, matrix.data, rewards, occupancy, span.stop - span.start)
        if not occupancy.any():
            break
    return total


def schedule_return(mdp: FiniteMDP, schedule: Array, limit: int) -> float:
    """Return the expected undiscounted return in `limit` steps of a repeating schedule."""
    if schedule.shape[1] != mdp.n_states or schedule.max() >= mdp.n_actions:
        raise ValueError(f"The plan was made for another problem than this {mdp}.")
    tables, states = tables_of(mdp), np.arange(mdp.n_states)
    values, first_legal = np.zeros(mdp.n_states), mdp.legal.argmax(axis=1)
    for step in reversed(range(limit)):
        actions = schedule[step % len(schedule)]
        actions = np.where(mdp.legal[states, actions], actions, first_legal)
        values = np.where(mdp.terminal, 0, action_values(tables, values, 1.0)[states, actions])
    return float(mdp.start @ values)


@jit
def _flow(
    rows: Array, columns: Array, chances: Array, rewards: Array, occupancy: Array, steps: int
) -> float:
    """Move the distribution of states on by `steps`, and return the reward collected."""
    total, following = 0.0, np.zeros(occupancy.size)
    for _ in range(steps):
        for state in range(occupancy.size):
            if occupancy[state] > 1e-30:  # Less cannot matter, and subnormal numbers are slow.
                total += occupancy[state] * rewards[state]
                for entry in range(rows[state], rows[state + 1]):
                    following[columns[entry]] += occupancy[state] * chances[entry]
        for state in range(occupancy.size):
            occupancy[state], following[state] = following[state], 0.0
    return total
