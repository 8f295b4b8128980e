"""The best possible score of an env. Each family names the function that finds its own."""

import warnings
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym

from rlsuite.agents.planning.evaluation import best_return, policy_return
from rlsuite.agents.planning.solver import solve
from rlsuite.core.arrays import Array
from rlsuite.core.fusion import alteration, has_model, model_of
from rlsuite.core.mdp import FiniteMDP
from rlsuite.families import part_for, resolve

_known: "weakref.WeakKeyDictionary[FiniteMDP, dict[Any, Any]]" = weakref.WeakKeyDictionary()


class Reference(NamedTuple):
    """The best possible mean return, and what kind of best it is."""

    value: float
    kind: str
    #: The best return of each episode, where it depends on the episode's seed.
    returns: Array | None = None
    #: The `info` key whose sum over an episode is its exact regret, if there is one.
    regret_key: str | None = None


def reference(env: gym.Env[Any, Any], seeds: Array, limit: int) -> Reference | None:
    """Return the reference for the episodes with these seeds, cut after `limit` steps.

    A family's function takes the unwrapped env, the seeds and the limit, and may return None.
    """
    if alteration(env):
        return None
    if path := part_for("references", type(env.unwrapped)):
        found: Reference | None = resolve(path)(env.unwrapped, seeds, limit)
        return found
    if not has_model(env, through_features=True):
        return None
    mdp = model_of(env)
    best = _remembered(mdp, ("best", limit), lambda: best_return(mdp, limit))
    return Reference(best, f"exact optimum in {limit:,} steps")


def planned_return(mdp: FiniteMDP, gamma: float, limit: int) -> float | None:
    """Return what the exact plan for `gamma` earns in `limit` steps; None if there is no plan."""

    def compute() -> float | None:
        scale = max(float(abs(mdp.expected_rewards).max()), 1e-300)
        try:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                plan = solve(mdp, gamma=gamma, tol=1e-9 * scale)
        except ValueError:
            return None
        return policy_return(mdp, plan.policy, limit)

    planned: float | None = _remembered(mdp, ("planned", gamma, limit), compute)
    return planned


def _remembered(mdp: FiniteMDP, key: Any, compute: Callable[[], Any]) -> Any:
    known = _known.setdefault(mdp, {})
    if key not in known:
        known[key] = compute()
    return known[key]
