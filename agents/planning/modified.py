"""Modified policy iteration, with MacQueen's bounds.

References
----------
Puterman (1994), "Markov Decision Processes", sections 6.5 and 6.6.
"""

import numpy as np

from rlsuite.agents.planning.bellman import EPSILON, Tables, best_action, tables_of
from rlsuite.agents.planning.rows import ONE, Rows, policy_rows, row_value
from rlsuite.agents.planning.task import Solution, Task
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit

_MOST_SWEEPS = 100
#: A chain mixes well if each sweep shrinks the spread of the changes to this share or less.
_GOOD_RATE = 0.9


def modified_policy_iteration(task: Task, *, only_if_fast: bool = False) -> Solution:
    """Alternate one improving sweep with cheap sweeps of its policy, as many as pay.

    With `only_if_fast` it gives up, unfinished, on a policy whose chain mixes slowly.
    """
    mdp, gamma = task.mdp, task.gamma
    tables, live, rows = tables_of(mdp), ~mdp.terminal, policy_rows(mdp, mdp.n_states)
    values, following = np.zeros(mdp.n_states), np.zeros(mdp.n_states)
    policy = np.full(mdp.n_states, -1)
    # Without termination, an error that all states share can be worked out and removed at once.
    shifts = gamma < 1 and not mdp.episodic
    while True:
        switched, *change = _improve(tables, values, gamma, following, policy, rows)
        values, following = following, values
        enough, sweeps = task.enough(values), 0
        first = _spread(*change, shifts)
        finished, slow = first <= enough, False
        # The more actions have just changed, the less is an exact evaluation worth.
        share = switched / mdp.n_live
        wanted = max(0.9 * enough, 0.3 * share * first) if share > 1e-3 else 0.9 * enough
        while (
            _spread(*change, shifts) > wanted and sweeps < _MOST_SWEEPS and not (finished or slow)
        ):
            change, sweeps = list(_follow_twice(rows, values, following, live)), sweeps + 2
            slow = only_if_fast and _spread(*change, shifts) > 2 * first * _GOOD_RATE**sweeps
        if shifts:
            values += live * (gamma / (1 - gamma) * sum(change) / 2)
        task.count(values, policy, (1 + sweeps) * mdp.n_live)
        if finished:
            size = float(max(np.abs(values).max(), np.abs(following).max())) + mdp.largest_reward
            return Solution(values, policy, True, first + 2 * (mdp.widest + 4) * EPSILON * size)
        if slow or task.spent:
            return Solution(values, policy, False)


def _spread(low: float, high: float, shifts: bool) -> float:
    return (high - low) / 2 if shifts else max(high, -low)


@jit
def _improve(
    tables: Tables, values: Array, gamma: float, backed_up: Array, policy: Array, rows: Rows
) -> tuple[int, float, float]:
    """Back up every state, and keep its best action's outcomes in `rows`.

    Return how many actions changed, and the least and greatest change of a value.
    """
    offsets, chances, next_states, terminated, rewards = tables
    switched, low, high = 0, np.inf, -np.inf
    for state in range(values.size):
        best, action = best_action(tables, values, gamma, state)
        if best > -np.inf:
            low, high = min(low, best - values[state]), max(high, best - values[state])
            backed_up[state] = best
        pair = np.uint64(state * rewards.shape[1] + action)
        i, entry = offsets[pair], np.uint64(rows.starts[state])
        if policy[state] < 0:  # Each state gets room for its longest row.
            room = 0
            for other in range(state * rewards.shape[1], (state + 1) * rewards.shape[1]):
                room = max(room, np.int64(offsets[other + 1] - offsets[other]))
            rows.starts[state + 1] = rows.starts[state] + room
        if action != policy[state]:
            policy[state], rows.rewards[state] = action, rewards[state, action]
            switched += 1
            while entry < rows.starts[state + 1]:
                real = i < offsets[pair + ONE] and not terminated[i]
                rows.targets[entry] = next_states[i] if real else np.uint32(0)
                rows.weights[entry] = gamma * chances[i] if real else 0.0
                i, entry = i + ONE, entry + ONE
    return switched, low, high


@jit
def _follow_twice(rows: Rows, values: Array, between: Array, live: Array) -> tuple[float, float]:
    """Sweep a policy twice, and return the least and greatest change of the second sweep."""
    low, high = np.inf, -np.inf
    for state in range(np.uint64(values.size)):
        between[state] = row_value(rows, state, values)
    for state in range(np.uint64(values.size)):
        values[state] = value = row_value(rows, state, between)
        if live[state]:
            low, high = min(low, value - between[state]), max(high, value - between[state])
    return low, high
