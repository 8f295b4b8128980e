"""Modified policy iteration, with MacQueen's bounds.

References
----------
Puterman (1994), "Markov Decision Processes", sections 6.5 and 6.6.
"""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.planning.bellman import EPSILON, Tables, best_action, tables_of
from rlsuite.agents.planning.rows import ONE, Rows, added, policy_rows
from rlsuite.agents.planning.task import Solution, Task
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit, select

_MOST_SWEEPS = 100
#: Python sees to Ctrl-C after this many terms.
_MOST_TERMS = 2 * 10**8
#: A chain mixes well if each sweep shrinks the spread of the changes to this share or less.
_GOOD_RATE = 0.9


class _Goal(NamedTuple):
    """When the cheap sweeps stop: at a share of the first change, too slow a rate, or a count."""

    share: float
    rate: float
    sweeps: int
    #: Gamma if the part of a change that all states share is taken out, and otherwise 0.
    shared_decay: float


def modified_policy_iteration(task: Task, *, only_if_fast: bool = False) -> Solution:
    """Alternate one improving sweep with cheap sweeps of its policy, as many as pay.

    With `only_if_fast` it gives up, unfinished, on a policy whose chain mixes slowly.
    """
    mdp, gamma = task.mdp, task.gamma
    tables, live = tables_of(mdp), ~mdp.terminal
    values, earlier = np.zeros(mdp.n_states), np.zeros(mdp.n_states)
    policy = np.full(mdp.n_states, -1)
    # The cheap sweeps pass on only the changes, for which single precision is enough and faster.
    rows = policy_rows(mdp, mdp.n_states, np.float32)
    changes = np.zeros((3, mdp.n_states), np.float32)
    most = max(4, min(_MOST_SWEEPS, _MOST_TERMS // rows.weights.size))
    # Without termination, all that a change shared by every state leads to can be added at once.
    shifts = gamma < 1 and not mdp.episodic
    while True:
        values, earlier = earlier, values
        switched, low, high = _improve(tables, earlier, gamma, values, policy, rows)
        shared = middle = (low + high) / 2 if shifts else 0.0
        first, enough = max(high - middle, middle - low), task.enough(values)
        finished, slow, sweeps = first <= enough, False, 0
        if not finished:
            # An exact evaluation is worth its sweeps only once no more switches are likely.
            share = switched / mdp.n_live
            wanted = max(0.8 * enough / first, 0.3 * share if switched * share > 0.25 else 2e-6)
            changes[0] = (values - earlier - middle) / first
            goal = _Goal(wanted, _GOOD_RATE if only_if_fast else np.inf, most, gamma * shifts)
            sweeps, slow, more = _follow(rows, live, goal, changes)
            values += first * changes[2].astype(np.float64)
            shared += first * more
        if shifts:
            values += live * (gamma / (1 - gamma) * shared)
        task.count(values, policy, (1 + sweeps) * mdp.n_live)
        if finished:
            size = float(max(np.abs(values).max(), np.abs(earlier).max())) + mdp.largest_reward
            return Solution(values, policy, True, first + 2 * (mdp.widest + 4) * EPSILON * size)
        if slow or task.spent:
            return Solution(values, policy, False)


@jit
def _improve(
    tables: Tables, values: Array, gamma: float, backed_up: Array, policy: Array, rows: Rows
) -> tuple[int, float, float]:
    """Back up every state, and keep its best action's outcomes in `rows`.

    Return how many actions changed, and the least and greatest change of a value.
    """
    offsets, chances, next_states, terminated, rewards = tables
    switched, low, high, n_actions = 0, np.inf, -np.inf, rewards.shape[1]
    for state in range(values.size):
        best, action = -np.inf, 0
        if policy[state] >= 0:
            best, action = best_action(tables, values, gamma, state)
        else:  # The first sweep, in which all values are zero. Each state gets room for any row.
            room: Any = 0
            for other in range(n_actions):
                size = np.int64(
                    offsets[state * n_actions + other + 1] - offsets[state * n_actions + other]
                )
                value = rewards[state, other] if size else -np.inf
                best, action, room = (
                    max(best, value),
                    select(value > best, other, action),
                    max(room, size),
                )
            rows.starts[state + 1] = rows.starts[state] + room
        if best > -np.inf:
            low, high = min(low, best - values[state]), max(high, best - values[state])
            backed_up[state] = best
        pair = np.uint64(state * n_actions + action)
        i, entry = offsets[pair], np.uint64(rows.starts[state])
        if action != policy[state]:
            policy[state], switched = action, switched + 1
            while entry < rows.starts[state + 1]:
                real = i < offsets[pair + ONE] and not terminated[i]
                rows.targets[entry] = next_states[i] if real else np.uint32(0)
                rows.weights[entry] = gamma * chances[i] if real else 0.0
                i, entry = i + ONE, entry + ONE
    return switched, low, high


@jit
def _follow(rows: Rows, live: Array, goal: _Goal, changes: Array) -> tuple[int, bool, float]:
    """Pass the changes in the first row of `changes` back step by step, summing them in the third.

    Return the sweeps made, whether they were too slow, and the sum of the shared parts taken out.
    """
    old, new, total = changes[0], changes[1], changes[2]
    total[:] = 0
    sweeps, slow, left, middle, shared = 0, False, 1.0, 0.0, 0.0
    while left > goal.share and sweeps < goal.sweeps and not slow:
        low: Any = np.float32(np.inf)
        high = -low
        offset = np.float32(-goal.shared_decay * middle)
        for state in range(np.uint64(live.size)):
            if live[state]:
                new[state] = change = added(offset, rows, state, old)
                total[state] += change
                low, high = min(low, change), max(high, change)
        old, new, sweeps = new, old, sweeps + 1
        middle = (low + high) / 2 if goal.shared_decay else 0.0
        shared, left = shared + middle, max(high - middle, middle - low)
        slow = left > 2 * goal.rate**sweeps
    return sweeps, slow, shared
