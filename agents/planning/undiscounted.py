"""What makes gamma = 1 safe: policies that really end, and places to rest for nothing.

Without a discount an endless loop can tie with progress, so a greedy policy may earn nothing. The
planners therefore keep to proper policies, which terminate or come to rest with probability 1.
"""

import numpy as np

from rlsuite.agents.planning.bellman import chain
from rlsuite.core.arrays import Array
from rlsuite.core.mdp import FiniteMDP

#: In a working policy: stay for ever among actions that pay nothing.
REST = -1


def resting_actions(mdp: FiniteMDP) -> Array:
    """Return the actions after which it is possible to earn exactly nothing for ever."""
    free = mdp.legal & (mdp.expected_rewards == 0)
    onward = mdp.probabilities * ~mdp.terminated
    while free.any():
        staying = free & (mdp.pair_sums(onward * ~free.any(axis=1)[mdp.next_states]) == 0)
        if np.array_equal(staying, free):
            break
        free = staying
    return np.asarray(free)


def one_hot(mdp: FiniteMDP, policy: Array) -> Array:
    """Return the weights of a working policy: all zero where it rests."""
    return np.asarray(1.0 * (mdp.legal & (policy[:, None] == np.arange(mdp.n_actions))))


def made_proper(mdp: FiniteMDP, policy: Array, can_rest: Array) -> Array:
    """Return `policy` where it can end; elsewhere head for an end, or rest if there is none."""
    stuck = np.isinf(_steps_to_end(mdp, one_hot(mdp, policy), mdp.terminal))
    if not stuck.any():
        return policy
    steps = _steps_to_end(mdp, 1.0 * mdp.legal, mdp.terminal)
    rests = np.isinf(steps) & can_rest
    if rests.any():
        steps = _steps_to_end(mdp, 1.0 * mdp.legal, mdp.terminal | rests)
    if np.isinf(steps).any():
        raise ValueError(
            f"At gamma = 1 no answer is finite: from state {mdp.name_states(np.isinf(steps))} "
            "the episode never ends and rewards never stop. Use a gamma below 1."
        )
    own_steps = np.repeat(steps, np.diff(mdp.offsets[:: mdp.n_actions]))
    nearer = mdp.terminated | (steps[mdp.next_states] < own_steps)
    onward = np.where(rests, REST, mdp.pair_sums(mdp.probabilities * nearer).argmax(axis=1))
    return np.where(stuck, onward, policy)


def _steps_to_end(mdp: FiniteMDP, weights: Array, at_end: Array) -> Array:
    """Return the fewest steps from each state to one that is `at_end` or may terminate."""
    from scipy.sparse.csgraph import dijkstra

    matrix, _, ending = chain(mdp, weights)
    exits = np.flatnonzero(at_end | (ending > 0))
    if not exits.size:
        return np.full(mdp.n_states, np.inf)
    backward = matrix.T.tocsr()
    backward.indices, backward.indptr = (
        a.astype(np.int32) for a in (backward.indices, backward.indptr)
    )
    return np.asarray(dijkstra(backward, indices=exits, unweighted=True, min_only=True))
