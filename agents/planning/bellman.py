"""Bellman backups, and the sparse matrices of a policy."""

import math
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit, kernel, select
from rlsuite.core.mdp import FiniteMDP

EPSILON = float(np.finfo(float).eps)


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
    ahead, outcome = 0.0, first
    while outcome < stop:
        if not tables.terminated[outcome]:
            ahead += tables.probabilities[outcome] * values[tables.next_states[outcome]]
        outcome += np.uint64(1)
    return (
        float(tables.expected_rewards[state, action]) + gamma * ahead if stop > first else -np.inf
    )


@kernel
def best_action(tables: Tables, values: Array, gamma: float, state: int) -> tuple[float, int]:
    """Return the greatest `action_value` of a state, and the first action that has it."""
    best, chosen = -np.inf, 0
    for action in range(tables.expected_rewards.shape[1]):
        value = action_value(tables, values, gamma, state, action)
        best, chosen = max(best, value), select(value > best, action, chosen)
    return best, chosen


@jit
def sweep(tables: Tables, values: Array, gamma: float, backed_up: Array, policy: Array) -> float:
    """Write each state's best value and first best action. Return the largest change.

    `backed_up` may be `values` itself.
    """
    change = 0.0
    for state in range(values.size):
        best, policy[state] = best_action(tables, values, gamma, state)
        best = 0.0 if best == -np.inf else best
        change = max(change, abs(best - values[state]))
        backed_up[state] = best
    return change


@jit
def action_values(tables: Tables, values: Array, gamma: float) -> Array:
    """Return `action_value` for every state and action."""
    q = np.empty(tables.expected_rewards.shape)
    for state in range(values.size):
        for action in range(tables.expected_rewards.shape[1]):
            q[state, action] = action_value(tables, values, gamma, state, action)
    return q


def greedy(mdp: FiniteMDP, values: Array, gamma: float) -> Array:
    """Return each state's first best action for these values."""
    policy = np.zeros(mdp.n_states, np.int64)
    sweep(tables_of(mdp), values, gamma, np.empty(mdp.n_states), policy)
    return policy


def certify(mdp: FiniteMDP, values: Array, gamma: float) -> tuple[float, float]:
    """Return the most that a backup changes a value, and a bound on their error with rounding."""
    residual, summed = _residual(tables_of(mdp), values, gamma)
    if gamma == 1:
        return residual, math.inf
    summed += mdp.largest_reward
    rounding = EPSILON * ((mdp.widest + 2) * summed + 2 * float(np.abs(values).max()))
    return residual, (residual + rounding) / (1 - gamma)


@jit
def _residual(tables: Tables, values: Array, gamma: float) -> tuple[float, float]:
    """Also return the size of the sums: they are of differences, which rounding harms least."""
    offsets, chances, next_states, terminated, rewards = tables
    residual, summed, pair = 0.0, 0.0, np.uint64(0)
    for state in range(values.size):
        best, own, outcome = -np.inf, values[state], offsets[pair]
        for action in range(rewards.shape[1]):
            pair += np.uint64(1)
            if outcome < offsets[pair]:
                ahead, size = 0.0, 0.0
                while outcome < offsets[pair]:
                    following = 0.0 if terminated[outcome] else values[next_states[outcome]]
                    term = chances[outcome] * (following - own)
                    ahead, size, outcome = ahead + term, size + abs(term), outcome + np.uint64(1)
                best, summed = max(best, rewards[state, action] + gamma * ahead), max(summed, size)
        if best > -np.inf:
            residual = max(residual, abs(best - (1 - gamma) * own))
    return residual, summed


def steady_values(mdp: FiniteMDP, gamma: float) -> tuple[Array, Array]:
    """Return what each state would be worth if all were like it, and its best action then.

    Among live states, the least is a lower bound on all optimal values, and the greatest an upper.
    """
    return _steady(tables_of(mdp), gamma)


@jit
def _steady(tables: Tables, gamma: float) -> tuple[Array, Array]:
    offsets, chances, _, terminated, rewards = tables
    values, actions = np.full(len(rewards), -np.inf), np.zeros(len(rewards), np.int64)
    for state in range(len(rewards)):
        for action in range(rewards.shape[1]):
            pair, reward, ending = state * rewards.shape[1] + action, rewards[state, action], 0.0
            for i in range(offsets[pair], offsets[pair + 1]):
                if terminated[i]:
                    ending += chances[i]
            value = reward / (1 - gamma + gamma * ending) if reward else 0.0
            if offsets[pair] < offsets[pair + 1] and value > values[state]:
                values[state], actions[state] = value, action
    return values, actions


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


def _taken(mdp: FiniteMDP, weights: Array) -> tuple[Array, Array, Array]:
    """Return the outcomes that a policy can meet, with their states and their probabilities."""
    pairs = np.flatnonzero(weights)
    counts = mdp.offsets[pairs + 1] - mdp.offsets[pairs]
    outcomes = np.arange(counts.sum()) + np.repeat(mdp.offsets[pairs + 1] - counts.cumsum(), counts)
    chances = mdp.probabilities[outcomes] * np.repeat(weights.ravel()[pairs], counts)
    return outcomes, np.repeat(pairs // mdp.n_actions, counts), chances


def under_policy(mdp: FiniteMDP, weights: Array) -> FiniteMDP:
    """Return the MDP whose only action is to follow a policy."""
    outcomes, states, chances = _taken(mdp, weights)
    return FiniteMDP(
        n_actions=1,
        offsets=np.searchsorted(states, np.arange(mdp.n_states + 1)),
        probabilities=chances,
        next_states=mdp.next_states[outcomes],
        rewards=mdp.rewards[outcomes],
        terminated=mdp.terminated[outcomes],
        start=mdp.start,
        states=mdp.states,
    )


def chain(mdp: FiniteMDP, weights: Array) -> tuple[Any, Array, Array]:
    """Return a policy's sparse transitions, expected rewards and chances of terminating.

    A state whose weights are all zero has no transitions and no reward.
    """
    from scipy.sparse import csr_array

    outcomes, states, chances = _taken(mdp, weights)
    ends = mdp.terminated[outcomes]
    matrix = csr_array((chances * ~ends, (states, mdp.next_states[outcomes])), (mdp.n_states,) * 2)
    matrix.eliminate_zeros()
    ending = np.bincount(states, chances * ends, mdp.n_states)
    return matrix, (weights * mdp.expected_rewards).sum(axis=1), ending
