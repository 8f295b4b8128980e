"""What makes gamma = 1 safe: policies that really end, and places to rest for nothing.

Without a discount an endless loop can tie with progress, so a greedy policy may earn nothing. The
planners therefore keep to proper policies, which terminate or come to rest with probability 1.
"""

import numpy as np

from rlsuite.agents.planning.graph import can_reach, closed_part, predecessors, search
from rlsuite.core.arrays import Array
from rlsuite.core.mdp import FiniteMDP

#: In a working policy: stay for ever among actions that pay nothing.
REST = -1


def resting_actions(mdp: FiniteMDP) -> Array:
    """Return the actions after which it is possible to go on for ever and earn exactly nothing."""
    return closed_part(mdp, mdp.legal & (mdp.expected_rewards == 0) & (mdp.endings == 0))


def one_hot(mdp: FiniteMDP, policy: Array) -> Array:
    """Return the pairs that a working policy takes: none where it rests."""
    return np.asarray(mdp.legal & (policy[:, None] == np.arange(mdp.n_actions)))


def may_end(mdp: FiniteMDP, chosen: Array) -> Array:
    """Return the states that are terminal, or where a chosen action may terminate."""
    return np.asarray(mdp.terminal | (chosen & (mdp.endings > 0)).any(axis=1))


def made_proper(mdp: FiniteMDP, policy: Array | None, can_rest: Array) -> Array:
    """Return `policy` where it can end; elsewhere head for an end, or rest if there is none."""
    stuck = ~mdp.terminal
    if policy is not None:
        taken = one_hot(mdp, policy)
        stuck = ~can_reach(mdp, taken, may_end(mdp, taken))
        if not stuck.any():
            return policy
    onward, found = heading(mdp, mdp.legal, mdp.terminal)
    if (rests := ~found & can_rest).any():
        onward, found = heading(mdp, mdp.legal, rests)
        onward[rests] = REST
    if not found.all():
        raise ValueError(
            f"At gamma = 1 no answer is finite: from state {mdp.name_states(~found)} "
            "the episode never ends and rewards never stop. Use a gamma below 1, or "
            'method="relative_value_iteration" for the best average reward.'
        )
    return onward if policy is None else np.where(stuck, onward, policy)


def heading(mdp: FiniteMDP, allowed: Array, havens: Array) -> tuple[Array, Array]:
    """Return the allowed actions likeliest to come nearer an end or a haven, and where any can."""
    graph = predecessors(mdp, allowed)
    steps = search(graph, may_end(mdp, allowed) | havens).steps
    own_steps = np.repeat(steps, np.diff(mdp.offsets[:: mdp.n_actions]))
    nearer = mdp.terminated | (steps[mdp.next_states] < own_steps)
    return (mdp.pair_sums(mdp.probabilities * nearer) * allowed).argmax(axis=1), np.isfinite(steps)
