"""Decides when an env can be replaced by its kernels. A wrapper or override is never bypassed."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from rlsuite.core import checks
from rlsuite.core.contracts import NO_LIMIT, Dynamics
from rlsuite.core.env import CompiledEnv
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.mdp_sources import read_toy_text

#: Where an episode is cut if nothing else would ever end it.
FALLBACK_LIMIT = 10_000
_UNDERSTOOD = (TimeLimit, OrderEnforcing, PassiveEnvChecker)
# Wrappers that only look on. They must run, but the env's model and best score still hold.
_ONLOOKERS = {
    "gymnasium.core.Wrapper",
    "gymnasium.wrappers.common.RecordEpisodeStatistics",
    "gymnasium.wrappers.rendering.HumanRendering",
    "gymnasium.wrappers.rendering.RecordVideo",
    "gymnasium.wrappers.rendering.RenderCollection",
    "stable_baselines3.common.monitor.Monitor",
}
_TOY_TEXT = {
    "gymnasium.envs.toy_text.frozen_lake": "FrozenLakeEnv",
    "gymnasium.envs.toy_text.cliffwalking": "CliffWalkingEnv",
    "gymnasium.envs.toy_text.taxi": "TaxiEnv",
}


class Fused(NamedTuple):
    """Kernels that play exactly what an env would, and its time limit."""

    dynamics: Dynamics
    limit: int


def layers(env: gym.Env[Any, Any]) -> Iterator[Any]:
    """Yield the wrappers from the outside in, then the env itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def time_limit(env: gym.Env[Any, Any]) -> int:
    """Return the step at which the env's wrappers cut an episode, or `NO_LIMIT`."""
    limits = (layer._max_episode_steps for layer in layers(env) if isinstance(layer, TimeLimit))
    return int(min(limits, default=NO_LIMIT))


def step_limit(env: gym.Env[Any, Any], max_steps: int | None) -> int:
    """Return the most steps that an episode is given."""
    limit, core = time_limit(env), env.unwrapped
    if isinstance(core, CompiledEnv) and core.dynamics.horizon is not None:
        limit = min(limit, core.dynamics.horizon)
    if max_steps is not None:
        return min(limit, checks.integer("max_steps", max_steps, 1))
    return FALLBACK_LIMIT if limit == NO_LIMIT else limit


def alteration(env: gym.Env[Any, Any]) -> str | None:
    """Name what could make `env` differ from its kernels or table; None if nothing could."""
    *wrappers, core = layers(env)
    for wrapper in wrappers:
        kind = type(wrapper)
        if kind not in _UNDERSTOOD and f"{kind.__module__}.{kind.__name__}" not in _ONLOOKERS:
            return f"the wrapper {kind.__name__}"
    base = CompiledEnv if isinstance(core, CompiledEnv) else _toy_text_class(core)
    for method in ("step", "reset"):
        if any(method in vars(layer) for layer in (*wrappers, core)):
            return f"a replaced {method} method"
        if base is not None and getattr(type(core), method) is not getattr(base, method):
            return f"{type(core).__name__}'s own {method} method"
    return "the fickle passenger" if getattr(core, "fickle_passenger", False) else None


def fuse(env: gym.Env[Any, Any]) -> Fused | None:
    """Return kernels to use instead of `env`, or None if Python has to step it."""
    *wrappers, core = layers(env)
    limit = time_limit(env)
    if isinstance(core, CompiledEnv):
        core.check_time_limit(limit)
    if (
        alteration(env)
        or core.render_mode == "human"
        or any(type(wrapper) not in _UNDERSTOOD for wrapper in wrappers)
    ):
        return None
    if isinstance(core, CompiledEnv):
        return Fused(core.dynamics, limit)
    return Fused(model_of(env).dynamics, limit) if _toy_text_class(core) else None


def has_model(env: gym.Env[Any, Any], *, through_features: bool = False) -> bool:
    """Return whether `env` is known to play exactly a `FiniteMDP`, with states as observations.

    With `through_features` it may instead show a row of its `observations` for each state.
    """
    core = env.unwrapped
    ours = isinstance(core, CompiledEnv) and isinstance(getattr(core, "mdp", None), FiniteMDP)
    if getattr(core, "model_omits", None):
        return False
    if ours and getattr(core, "observations", None) is not None and not through_features:
        return False
    return (ours or _toy_text_class(core) is not None) and alteration(env) is None


def model_of(env: gym.Env[Any, Any]) -> FiniteMDP:
    """Return the model of an env that has an `mdp`, or a table in the toy-text manner."""
    if not isinstance(env, gym.Env):
        raise TypeError(f"Expected a Gymnasium env, as gym.make returns; got {env!r:.200}.")
    core: Any = env.unwrapped
    own = getattr(core, "mdp", None)
    has_table = hasattr(core, "P") and hasattr(core, "initial_state_distrib")
    if not (isinstance(own, FiniteMDP) or has_table):
        raise ValueError(
            f"{type(core).__name__} has no finite model: neither `mdp`, nor `P` with "
            "`initial_state_distrib`. Use an agent that needs none, such as QLearning or DQN."
        )
    if cause := alteration(env) or getattr(core, "model_omits", None):
        raise ValueError(
            f"{type(core).__name__} has no exact model, because of {cause}. Use an "
            "env without that, or an agent that needs no model, such as QLearning or DynaQ."
        )
    if isinstance(own, FiniteMDP):
        return own
    # Reading a table takes milliseconds. Users do edit `P`, so compare before reusing a model.
    source = (
        [list(outcomes) for actions in core.P.values() for outcomes in actions.values()]
        if _toy_text_class(core)
        else None,
        list(core.initial_state_distrib),
    )
    known = vars(core).get("_rlsuite_model")
    if known is None or source[0] is None or known[0] != source:
        known = core._rlsuite_model = source, FiniteMDP(**read_toy_text(core))
    model: FiniteMDP = known[1]
    return model


def mask_source(env: gym.Env[Any, Any], info: dict[str, Any]) -> Callable[[Any], Any] | None:
    """Return how to get the action mask from a step's `info`, given that of a reset."""
    if not isinstance(env.action_space, gym.spaces.Discrete):
        return None
    # A wrapper that renumbers the actions makes the masks from below it meaningless.
    for layer in layers(env):
        if layer.action_space != env.action_space:
            return None
        if hasattr(layer, "action_masks") and not isinstance(layer, CompiledEnv):
            return lambda info: layer.action_masks()
    return (lambda info: info.get("action_mask")) if "action_mask" in info else None


def _toy_text_class(core: Any) -> Any:
    for module, name in _TOY_TEXT.items():
        if module in sys.modules and isinstance(core, base := getattr(sys.modules[module], name)):
            return base
    return None
