"""Bellman backups, and the sparse matrices of a policy."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit, kernel
from rlsuite.core.mdp import FiniteMDP


class Tables(NamedTuple):
    """An MDP as backups read it."""

    offsets: Array
    probabilities: Array
    next_states: Array
    terminated: Array
    expected_rewards: Array


def tables_of(mdp: FiniteMDP) -> Tables:
    """Return views of an MDP's arrays, with unsigned indices for speed."""
    offsets, next_states = mdp.offsets.view(np.uint64), mdp.next_states.view(np.uint32)
    return Tables(offsets, mdp.probabilities, next_states, mdp.terminated, mdp.expected_rewards)


@kernel
def action_value(tables: Tables, values: Array, gamma: float, state: int, action: int) -> float:
    """Return the expected reward plus the discounted value of what follows; -inf if illegal."""
    pair = np.uint64(state * tables.expected_rewards.shape[1] + action)
    first, stop = tables.offsets[pair], tables.offsets[pair + np.uint64(1)]
    ahead = 0.0
    for outcome in range(first, stop):
        if not tables.terminated[outcome]:
            ahead += tables.probabilities[outcome] * values[tables.next_states[outcome]]
    return (
        float(tables.expected_rewards[state, action]) + gamma * ahead if stop > first else -np.inf
    )


@jit
def sweep(tables: Tables, values: Array, gamma: float, backed_up: Array, policy: Array) -> float:
    """Write each state's best value and first best action. Return the largest change."""
    change = 0.0
    for state in range(values.size):
        best, best_action = -np.inf, 0
        for action in range(tables.expected_rewards.shape[1]):
            value = action_value(tables, values, gamma, state, action)
            if value > best:
                best, best_action = value, action
        backed_up[state], policy[state] = 0.0 if best == -np.inf else best, best_action
        change = max(change, abs(backed_up[state] - values[state]))
    return change


@jit
def action_values(tables: Tables, values: Array, gamma: float) -> Array:
    """Return `action_value` for every state and action."""
    q = np.empty(tables.expected_rewards.shape)
    for state in range(values.size):
        for action in range(tables.expected_rewards.shape[1]):
            q[state, action] = action_value(tables, values, gamma, state, action)
    return q


def policy_weights(mdp: FiniteMDP, policy: Any) -> Array:
    """Check a policy, given as actions or as rows of probabilities, and return the latter."""
    given, live = np.asarray(policy), ~mdp.terminal
    if given.shape == (mdp.n_states,) and given.dtype.kind in "iu":
        weights = (given[:, None] == np.arange(mdp.n_actions)).astype(float)
    elif given.shape == mdp.legal.shape and given.dtype.kind in "biuf":
        weights = given.astype(float)
    else:
        raise ValueError(
            f"A policy needs a whole-number action for each of the {mdp.n_states} states, or "
            f"probabilities of shape {mdp.legal.shape}; got {given.dtype} of shape {given.shape}."
        )
    total = (weights * mdp.legal).sum(axis=1)
    if (bad := live & ~((np.abs(total - 1) < 1e-6) & (weights >= 0).all(axis=1))).any():
        raise ValueError(
            f"The policy does not choose among the legal actions in state {mdp.name_states(bad)}. "
            f"Actions are numbered 0 to {mdp.n_actions - 1}, and probabilities must sum to 1."
        )
    return np.asarray(weights * mdp.legal / np.where(live, total, 1)[:, None])


def chain(mdp: FiniteMDP, weights: Array) -> tuple[Any, Array, Array]:
    """Return a policy's sparse transitions, expected rewards and chances of terminating.

    A state whose weights are all zero has no transitions and no reward.
    """
    from scipy.sparse import csr_array

    pairs = np.flatnonzero(weights)
    counts = mdp.offsets[pairs + 1] - mdp.offsets[pairs]
    outcomes = np.arange(counts.sum()) + np.repeat(mdp.offsets[pairs + 1] - counts.cumsum(), counts)
    states = np.repeat(pairs // mdp.n_actions, counts)
    chances = mdp.probabilities[outcomes] * np.repeat(weights.ravel()[pairs], counts)
    ends = mdp.terminated[outcomes]
    matrix = csr_array((chances * ~ends, (states, mdp.next_states[outcomes])), (mdp.n_states,) * 2)
    matrix.eliminate_zeros()
    ending = np.bincount(states, chances * ends, mdp.n_states)
    return matrix, (weights * mdp.expected_rewards).sum(axis=1), ending
