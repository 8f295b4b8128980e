"""A policy that is given, not learned: how it is read, played and valued exactly."""

import weakref
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec
from rlsuite.core.fusion import has_model, model_of
from rlsuite.core.jit import kernel
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.rng import fraction, legal_action, word

# Runs over many seeds ask for the same values again and again.
_latest: "weakref.WeakKeyDictionary[FiniteMDP, tuple[Any, Array]]" = weakref.WeakKeyDictionary()


def policy_chances(
    policy: Any, env: gym.Env[Any, Any], seen: Codec, shape: tuple[int, int]
) -> Array:
    """Return a policy as a row of probabilities for each state. See `TD` for its forms."""
    mdp = model_of(env) if has_model(env) else None
    chances = np.ones(shape) if policy is None else _as_table(policy, env, seen, shape, mdp)
    if mdp is not None:
        chances *= mdp.action_mask | mdp.terminal[:, None]
        if (stuck := chances.sum(axis=1) == 0).any():
            raise ValueError(f"The policy plays no legal action in state {mdp.name_states(stuck)}.")
    return np.ascontiguousarray(chances / chances.sum(axis=1, keepdims=True))


def _as_table(
    policy: Any, env: gym.Env[Any, Any], seen: Codec, shape: tuple[int, int], mdp: FiniteMDP | None
) -> Array:
    actions: Any = env.action_space
    counts: Any = seen.counts
    if callable(policy):
        rows = np.stack(np.unravel_index(np.arange(shape[0]), counts), axis=1)
        buffer = seen.buffer()
        read, answers = seen.reader(buffer), []
        for state, row in enumerate(rows):
            buffer[:] = row
            answers.append(None if mdp is not None and mdp.terminal[state] else policy(read()))
        filler = next((answer for answer in answers if answer is not None), None)
        policy = [filler if answer is None else answer for answer in answers]
    table = np.asarray(getattr(policy, "policy", policy))
    if table.shape in (tuple(counts), (*counts, shape[1])):
        table = table.reshape(shape[0], *table.shape[len(counts) :])
    if table.dtype.kind in "biuf" and table.shape == shape[:1]:
        table = table[:, None] == actions.start + np.arange(shape[1])
    if table.dtype.kind not in "biuf" or table.shape != shape:
        raise ValueError(
            f"policy needs an action, or {shape[1]} probabilities, for each of {shape[0]:,} "
            f"states; got {policy!r:.200}."
        )
    chances = table.astype(np.float64)
    if mdp is not None:
        chances[mdp.terminal] = 1 / shape[1]
    valid = (chances >= 0).all(axis=1) & (np.abs(chances.sum(axis=1) - 1) <= 1e-6)
    if not valid.all():
        raise ValueError(
            f"In state {valid.argmin()}, the policy gives neither an action of {actions} nor "
            "probabilities that sum to 1."
        )
    return chances


def exact_values(env: gym.Env[Any, Any], chances: Array, gamma: float) -> Array:
    """Return two rows: a policy's values, and even weights on the states that it can reach."""
    if not has_model(env):
        raise ValueError("The exact values need an env with a finite model, and this has none.")
    mdp, key = model_of(env), (gamma, chances.tobytes())
    if mdp not in _latest or _latest[mdp][0] != key:
        from rlsuite.agents.planning.evaluation import policy_values

        reached = _reachable(mdp, chances)
        values = policy_values(mdp, chances, gamma=gamma)
        _latest[mdp] = key, np.stack([values, reached / reached.sum()])
    return _latest[mdp][1]


def _reachable(mdp: FiniteMDP, chances: Array) -> Array:
    from scipy.sparse import csgraph, csr_array

    pairs = np.repeat(np.arange(chances.size), np.diff(mdp.offsets))
    live = (chances.ravel()[pairs] * mdp.probabilities > 0) & ~mdp.terminated
    edges = pairs[live] // mdp.n_actions, mdp.next_states[live]
    graph = csr_array((np.ones(live.sum()), edges), (mdp.n_states,) * 2)
    distances = csgraph.dijkstra(graph, indices=np.flatnonzero(mdp.start), min_only=True)
    return np.asarray(np.isfinite(distances))


@kernel
def follow(chances: Array, mask: Array, rng: Array) -> int:
    """Draw a legal action in proportion to `chances`, or evenly if they allow none."""
    bits, total = word(rng), 0.0
    for action in range(mask.size):
        total += chances[action] * (mask[action] != 0)
    left = fraction(bits) * total
    for action in range(mask.size):
        left -= chances[action] * (mask[action] != 0)
        if left < 0:
            return action
    return legal_action(bits, mask)
