"""Modified policy iteration in place, in an order that follows the flow of value.

Values start at a lower bound and only rise, so good news crosses the whole problem in one sweep
if each state comes after those that it moves to. The order starts outward from the best rewards,
and is revised if the policy turns out to run against it. State numbers play no part.
"""

import math

import numpy as np

from rlsuite.agents.planning.bellman import Tables, steady_values, tables_of
from rlsuite.agents.planning.graph import predecessors, search
from rlsuite.agents.planning.rows import ONE, Rows, empty_rows, policy_rows, row_value
from rlsuite.agents.planning.task import Solution, Task
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit, select
from rlsuite.core.mdp import FiniteMDP

_SWEEPS = 12
_BLOCK = 128
#: The first order follows only moves that are at least this likely, beside an action's likeliest.
_LIKELY = 0.5


class _Sweeper:
    """The live states' backups, values and actions, laid out in the order of the sweeps."""

    def __init__(self, mdp: FiniteMDP, gamma: float) -> None:
        self.mdp, self.gamma = mdp, gamma
        steady, actions = steady_values(mdp, gamma)
        live = ~mdp.terminal
        worth = steady[live]
        best = live & (steady >= min((worth.max() + worth.mean()) / 2, worth.max()))
        found = search(predecessors(mdp, mdp.legal, _LIKELY), best, live)
        # Far from any reward all actions tie to within rounding, and these are kept.
        actions = np.where(found.actions < 0, actions, found.actions)
        self.values, self.policy = np.full(worth.size, worth.min()), actions[found.order]
        self.order = found.order
        self.pairs = empty_rows(worth.size * mdp.n_actions, mdp.probabilities.size)
        self.chosen = policy_rows(mdp, worth.size)
        _lay_out(tables_of(mdp), gamma, self.order, self.pairs)

    def reorder(self) -> None:
        """Sort by value, or put successors first, if the policy then runs with the order."""
        now = _against(self.chosen, np.arange(self.order.size))
        if now > self.order.size // 200:
            orders = np.argsort(-self.values, kind="stable"), _successors_first(self.chosen)
            counts = [_against(self.chosen, order) for order in orders]
            if min(counts) < 0.7 * now:
                order = orders[int(np.argmin(counts))]
                self.order, self.values = self.order[order], self.values[order]
                self.policy = self.policy[order]
                _lay_out(tables_of(self.mdp), self.gamma, self.order, self.pairs)

    def by_state(self) -> tuple[Array, Array]:
        """Return the values and the policy by state number."""
        values, policy = np.zeros(self.mdp.n_states), np.zeros(self.mdp.n_states, np.int64)
        values[self.order], policy[self.order] = self.values, self.policy
        return values, policy


def ordered_sweeps(task: Task) -> Solution:
    """Solve a discounted problem, or stop unfinished once exact evaluations would be cheaper."""
    sweeper = _Sweeper(task.mdp, task.gamma)
    count = sweeper.order.size
    # Factoring a planar problem costs about as much as this many sweeps.
    last_backup, rounds = task.backups + (600 + 5 * math.isqrt(count)) * count, 0
    while True:
        values, rounds = sweeper.values, rounds + 1
        enough = task.enough(values)
        change, first, stop = _improve(
            sweeper.pairs, values, sweeper.policy, sweeper.chosen, enough
        )
        finished, backups = change <= enough, count
        if not finished:
            backups += _follow(sweeper.chosen, values, first, stop, enough / 4, task.gamma)
        shown = (values, sweeper.policy) if task.history is None else sweeper.by_state()
        task.count(*shown, backups)
        if finished or task.spent or task.backups > last_backup:
            return Solution(*sweeper.by_state(), finished)
        if rounds in (3, 8, 20, 50, 120):
            sweeper.reorder()
        if rounds % 32 == 8:  # Some value may be creeping against the order, a state a sweep.
            _improve_backwards(sweeper.pairs, sweeper.values)
            task.backups += count


@jit
def _lay_out(tables: Tables, gamma: float, order: Array, pairs: Rows) -> None:
    """Write a row for each pair, with the chance of staying put solved for."""
    offsets, chances, next_states, terminated, rewards = tables
    places, n_actions = np.zeros(len(rewards), np.uint32), np.uint64(rewards.shape[1])
    for place, state in enumerate(order):
        size = offsets[(state + ONE) * n_actions] - offsets[state * n_actions]
        places[state], row = place, np.uint64(place) * n_actions
        pairs.starts[row + n_actions] = pairs.starts[row] + size
    for state in range(np.uint64(len(rewards))):  # Reading in order matters more than writing so.
        if offsets[state * n_actions] == offsets[(state + ONE) * n_actions]:
            continue
        row = places[state] * n_actions
        entry = np.uint64(pairs.starts[row])
        for action in range(n_actions):
            pair = state * n_actions + action
            first, staying = entry, 0.0
            for i in range(offsets[pair], offsets[pair + ONE]):
                weight = gamma * chances[i] * (not terminated[i])
                stays = next_states[i] == state
                staying += weight * stays
                pairs.targets[entry], pairs.weights[entry] = (
                    places[next_states[i]],
                    weight * (not stays),
                )
                entry += ONE
            reward = rewards[state, action] if entry > first else -np.inf
            if staying > 0:
                reward /= 1 - staying
                for i in range(first, entry):
                    pairs.weights[i] /= 1 - staying
            pairs.rewards[row], pairs.starts[row + ONE] = reward, entry
            row += ONE


@jit
def _improve(
    pairs: Rows, values: Array, policy: Array, chosen: Rows, enough: float
) -> tuple[float, int, int]:
    """Back up every state in place, and copy its best row to `chosen`.

    Return the largest change, and the span of the states that changed noticeably.
    """
    n_actions, entry = pairs.rewards.size // values.size, np.uint64(0)
    largest, first, stop = 0.0, values.size, 0
    for state in range(values.size):
        best, best_action, kept, action = -np.inf, 0, 0.0, policy[state]
        for other in range(n_actions):
            value = row_value(pairs, np.uint64(state * n_actions + other), values)
            kept = select(other == action, value, kept)
            best_action = select(value > best, other, best_action)
            best = max(best, value)
        if best - kept > 1e-15 * abs(best):
            policy[state] = action = best_action
        change = abs(best - values[state])
        values[state], largest = best, max(largest, change)
        if change > enough / 4:
            first, stop = min(first, state), state + 1
        row = np.uint64(state * n_actions + action)
        i = np.uint64(pairs.starts[row])
        while i < pairs.starts[row + ONE]:
            chosen.targets[entry], chosen.weights[entry] = pairs.targets[i], pairs.weights[i]
            entry, i = entry + ONE, i + ONE
        chosen.starts[state + 1], chosen.rewards[state] = entry, pairs.rewards[row]
    return largest, first, stop


@jit
def _improve_backwards(pairs: Rows, values: Array) -> None:
    n_actions = pairs.rewards.size // values.size
    for state in range(values.size - 1, -1, -1):
        best = -np.inf
        for row in range(state * n_actions, (state + 1) * n_actions):
            best = max(best, row_value(pairs, np.uint64(row), values))
        values[state] = best


@jit
def _follow(rows: Rows, values: Array, first: int, stop: int, small: float, gamma: float) -> int:
    """Sweep a policy in place over the span that is still changing. Return the backups made."""
    backups = 0
    for _ in range(_SWEEPS):
        block, known, first, stop = first, stop, values.size, 0
        while block < min(values.size, max(known, stop) + _BLOCK):
            end, change = min(block + _BLOCK, values.size), 0.0
            for state in range(np.uint64(block), np.uint64(end)):
                value = row_value(rows, state, values)
                change = max(change, abs(value - values[state]))
                values[state] = value
            if change > small:
                first, stop = min(first, block), end
            backups, block = backups + end - block, end
    if first > 0 or stop < values.size:
        return backups
    # If no state's rise shrank to less than `rate` times its last, none ever will: add them all.
    rises, rate = np.zeros(values.size), gamma
    for _ in range(2):
        for place in range(values.size):
            rise = row_value(rows, np.uint64(place), values) - values[place]
            if rises[place] > small:
                rate = min(rate, rise / rises[place])
            values[place] += rise
            rises[place] = rise if rise > small else 0.0
    if rate > 0:
        for place in range(values.size):
            values[place] += rises[place] * rate / (1 - rate)
    return backups + 2 * values.size


@jit
def _against(rows: Rows, order: Array) -> int:
    """Count the states that mostly move to states later in `order`."""
    places = np.empty(order.size, np.int64)
    for place in range(order.size):
        places[order[place]] = place
    count = 0
    for state in range(order.size):
        balance = 0.0
        for i in range(rows.starts[state], rows.starts[state + 1]):
            balance += rows.weights[i] * (1 if places[rows.targets[i]] > places[state] else -1)
        count += balance > 0
    return count


@jit
def _successors_first(rows: Rows) -> Array:
    """Return the states as a depth-first search leaves them: exact for a policy without loops."""
    count = rows.rewards.size
    order, path, seen = (
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.zeros(count, np.bool_),
    )
    next_entry, done = rows.starts.copy(), 0
    for root in range(count):
        depth, path[0] = -1 if seen[root] else 0, root
        while depth >= 0:
            state = path[depth]
            seen[state], entry = True, next_entry[state]
            if entry == rows.starts[state + 1]:
                order[done], done, depth = state, done + 1, depth - 1
            else:
                next_entry[state] += 1
                if rows.weights[entry] > 0 and not seen[rows.targets[entry]]:
                    depth += 1
                    path[depth] = rows.targets[entry]
    return order
