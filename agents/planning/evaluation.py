"""The exact values of a given policy, and exact returns under a time limit."""

from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.bellman import (
    EPSILON,
    Tables,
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
_LONGEST_WAIT = 1e13
TOO_SLOW = (
    "At gamma = 1 the values cannot be computed: an episode takes over 1e13 steps on average to "
    "end. Use a gamma below 1."
)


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
    gamma = checks.number("gamma", gamma, 0, 1)
    values, steps = weighted_values(mdp, policy_weights(mdp, policy), gamma)
    if steps == np.inf:
        raise ValueError(TOO_SLOW)
    return values


def weighted_values(mdp: FiniteMDP, weights: Array, gamma: float) -> tuple[Array, float]:
    """Solve the Bellman equation of a policy's checked weights.

    At gamma = 1, also return the longest mean wait for the end. It is infinite, and the values are
    worthless, if it is too long for floating point.
    """
    from scipy import sparse

    matrix, rewards, ending = chain(mdp, weights)
    stops = mdp.terminal if gamma < 1 else _at_rest(mdp, matrix, rewards, ending)
    matrix = sparse.diags_array(gamma * ~stops) @ matrix
    solver = _Solver(sparse.eye_array(mdp.n_states, format="csr") - matrix, mdp.widest)
    values = solver(rewards) * ~stops
    if gamma < 1:
        return values, 0.0
    waits = solver(np.ones(mdp.n_states))
    if not 0.5 < waits.min() <= waits.max() < _LONGEST_WAIT:
        return values, np.inf
    # A long wait magnifies rounding. Residuals made of differences are free of it, and undo that.
    moves = matrix.tocoo()
    for _ in range(int(np.log10(waits.max() + 1)) // 3):
        rises = np.bincount(
            moves.row, moves.data * (values[moves.col] - values[moves.row]), mdp.n_states
        )
        values += solver(rewards + rises - ending * values) * ~stops
    return values, float(waits.max())


def _at_rest(mdp: FiniteMDP, matrix: Any, rewards: Array, ending: Array) -> Array:
    """Return the states that a chain never leaves or ends in. They must pay nothing."""
    from scipy.sparse.csgraph import connected_components

    count, group = connected_components(matrix, connection="strong")
    source, target = matrix.nonzero()
    leaks = np.zeros(count, bool)
    leaks[group[ending > 0]] = leaks[group[source[group[source] != group[target]]]] = True
    endless: Array = ~leaks[group]
    if (paying := endless & (rewards != 0)).any():
        raise ValueError(
            f"At gamma = 1 the return has no finite value: state {mdp.name_states(paying)} "
            "can be revisited for ever with a reward other than 0. Use a gamma below 1."
        )
    return endless


class _Solver:
    """Solves a sparse system. Chains that mix fast fill in under LU but suit Krylov methods."""

    def __init__(self, system: Any, widest: int) -> None:
        self._system, self._rounding = system, 4 * EPSILON * widest**0.5
        self._factors: Any = None

    def __call__(self, rewards: Array) -> Array:
        from scipy.sparse.linalg import splu

        if self._factors is None:
            if (
                rewards.size > _MOST_FOR_DIRECT_SOLVE
                and (values := self._iterate(rewards)) is not None
            ):
                return values
            try:
                self._factors = splu(self._system.tocsc())
            except RuntimeError:  # Its chance of ending is lost in rounding.
                return np.full(rewards.size, np.nan)
        return np.asarray(self._factors.solve(rewards))

    def _iterate(self, rewards: Array) -> Array | None:
        from scipy.sparse.linalg import bicgstab

        # A start without zeros keeps BiCGSTAB from breaking down on sparse rewards.
        values: Array = np.abs(rewards).max() * np.random.default_rng(0).random(rewards.size)
        left, earlier = rewards - self._system @ values, np.inf
        while (size := np.abs(left).max()) < earlier / 10:
            if size <= self._rounding * np.abs(values).max():
                return values
            with np.errstate(all="ignore"):
                values += size * bicgstab(self._system, left / size, rtol=1e-9, maxiter=80)[0]
                left, earlier = rewards - self._system @ values, size
        return None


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
    tables, weights = tables_of(mdp), policy_weights(mdp, policy)
    occupancy, total = mdp.start.copy(), 0.0
    for span in Pacer(max(1, 10**7 // mdp.probabilities.size)).spans(limit):
        total += _flow(tables, weights, occupancy, span.stop - span.start)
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
def _flow(tables: Tables, weights: Array, occupancy: Array, steps: int) -> float:
    """Move the distribution of states on by `steps`, and return the reward collected."""
    offsets, chances, next_states, terminated, rewards = tables
    total, following, n_actions = 0.0, np.zeros(occupancy.size), weights.shape[1]
    for _ in range(steps):
        playing = False
        for state in range(occupancy.size):
            # Less cannot matter, and subnormal numbers are slow.
            for action in range(n_actions if occupancy[state] > 1e-30 else 0):
                share, pair = occupancy[state] * weights[state, action], state * n_actions + action
                if share > 0:
                    total, playing = total + share * rewards[state, action], True
                    for i in range(offsets[pair], offsets[pair + 1]):
                        following[next_states[i]] += share * chances[i] * (not terminated[i])
        for state in range(occupancy.size):
            occupancy[state], following[state] = following[state], 0.0
        if not playing:
            break
    return total
