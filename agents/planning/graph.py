"""Searches backwards through an MDP's transitions."""

from typing import NamedTuple

import numpy as np

from rlsuite.agents.planning.bellman import Tables, tables_of
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.core.mdp import FiniteMDP


class Predecessors(NamedTuple):
    """For each state, the pairs that can lead to it from another without ending the episode."""

    starts: Array
    states: Array
    actions: Array


class Search(NamedTuple):
    """The states from which a target can be reached, nearest first."""

    order: Array
    #: The fewest steps from each state; infinite if there is no way.
    steps: Array
    #: An action that may lead a step nearer; -1 on a target, and if there is no way.
    actions: Array


def predecessors(mdp: FiniteMDP, chosen: Array, share: float = 0.0) -> Predecessors:
    """Reverse the outcomes of the `chosen` pairs, if over `share` times their likeliest move."""
    return Predecessors(*_reverse(tables_of(mdp), chosen, share))


def search(graph: Predecessors, *tiers: Array) -> Search:
    """Search from the states that are true in the first tier, then from the next tier's rest."""
    count = graph.starts.size - 1
    found = Search(np.empty(count, np.uint32), np.full(count, np.inf), np.full(count, -1))
    reached = 0
    for targets in tiers:
        reached = _spread(graph, np.flatnonzero(targets & np.isinf(found.steps)), found, reached)
    return found._replace(order=found.order[:reached])


def can_reach(mdp: FiniteMDP, chosen: Array, targets: Array) -> Array:
    """Return the states from which the `chosen` pairs may lead to a target."""
    return np.asarray(np.isfinite(search(predecessors(mdp, chosen), targets).steps))


def closed_part(mdp: FiniteMDP, chosen: Array) -> Array:
    """Return the `chosen` pairs after which it is possible to keep to chosen pairs for ever."""
    kept = chosen.copy()
    _prune(predecessors(mdp, chosen), kept)
    return kept


@jit
def _reverse(tables: Tables, chosen: Array, share: float) -> tuple[Array, Array, Array]:
    offsets, chances, next_states, terminated, _ = tables
    count, n_actions = chosen.shape
    starts, kept = np.zeros(count + 2, np.uint32), np.zeros(chances.size, np.bool_)
    for state in range(count):
        for action in range(n_actions):
            if chosen[state, action]:
                pair, least = state * n_actions + action, 0.0
                for i in range(offsets[pair], offsets[pair + 1]):
                    kept[i] = (next_states[i] != state) & (not terminated[i])
                    least = max(least, share * chances[i] * kept[i])
                for i in range(offsets[pair], offsets[pair + 1]):
                    kept[i] &= chances[i] > least
                    starts[next_states[i] + 2] += kept[i]
    for state in range(count):
        starts[state + 2] += starts[state + 1]
    states, actions = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint32)
    for state in range(count):
        for action in range(n_actions):
            pair = state * n_actions + action
            for i in range(offsets[pair], offsets[pair + 1]):
                if kept[i]:
                    slot = starts[next_states[i] + 1]
                    states[slot], actions[slot] = state, action
                    starts[next_states[i] + 1] += 1
    return starts[:-1], states, actions


@jit
def _spread(graph: Predecessors, targets: Array, found: Search, reached: int) -> int:
    order, steps, actions = found
    done = reached
    for target in targets:
        order[reached], steps[target] = target, 0.0
        reached += 1
    while done < reached:
        state = order[done]
        for i in range(graph.starts[state], graph.starts[state + 1]):
            source = graph.states[i]
            if steps[source] == np.inf:
                order[reached], steps[source] = source, steps[state] + 1
                actions[source] = graph.actions[i]
                reached += 1
        done += 1
    return reached


@jit
def _prune(graph: Predecessors, kept: Array) -> None:
    left, lost, waiting = np.zeros(len(kept), np.int64), np.empty(len(kept), np.int64), 0
    for state in range(len(kept)):
        for action in range(kept.shape[1]):
            left[state] += kept[state, action]
        lost[waiting] = state
        waiting += left[state] == 0
    while waiting:
        waiting -= 1
        state = lost[waiting]
        for i in range(graph.starts[state], graph.starts[state + 1]):
            source = graph.states[i]
            if kept[source, graph.actions[i]]:
                kept[source, graph.actions[i]] = False
                left[source] -= 1
                lost[waiting] = source
                waiting += left[source] == 0
