"""Wrappers that fit an env to an agent."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TimeLimit
from numpy.typing import ArrayLike

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec, encode_masks, mask_size
from rlsuite.core.contracts import NO_LIMIT, Dynamics
from rlsuite.core.env import CompiledEnv
from rlsuite.core.fingerprint import data_digest
from rlsuite.core.fusion import fuse, mask_source
from rlsuite.core.jit import kernel

MAX_ACTIONS = 2**14


def discrete_actions(env: gym.Env[Any, Any], choices: int | ArrayLike = 3) -> gym.Env[Any, Any]:
    """Return `env` with a discrete set of its continuous actions, for value-based agents.

    One of our envs keeps its compiled speed and its reference score. The result has an attribute
    `actions`, reached with ``get_wrapper_attr``, whose row i is what action i plays.

    Parameters
    ----------
    env : gymnasium.Env
        Its action space is a `Box`.
    choices : int, list of int, or list of actions
        How many evenly spaced levels each entry of an action takes, in all combinations: one number
        for all entries, or one for each. A single level is the middle of the range. A list of lists
        gives the actions themselves.
    """
    actions, fused = _action_set(env.action_space, choices), fuse(env)
    if fused is None or not isinstance(env.unwrapped, CompiledEnv):
        return DiscreteActions(env, actions)
    chooser = DiscreteActionsEnv(env.unwrapped, actions)
    return chooser if fused.limit == NO_LIMIT else TimeLimit(chooser, fused.limit)


def _action_set(space: Any, choices: Any) -> Array:
    """Return the chosen actions as flat, checked rows."""
    if not isinstance(space, gym.spaces.Box):
        raise ValueError(f"Only continuous actions, a Box, can be made discrete; got {space}.")
    codec, given = Codec(space, "action"), np.array(choices, object)
    if given.ndim > 1:
        checks.integer("The number of actions", len(given), 1, MAX_ACTIONS)
        return codec.encode(choices)[0]
    if given.ndim == 1 and given.size != codec.size:
        raise ValueError(
            f"Give one number of levels, or one for each of an action's {codec.size} entries; got "
            f"{choices!r:.200}. To list the actions themselves, write each as a list."
        )
    levels = [checks.integer("levels", n, 1) for n in np.broadcast_to(given, codec.size)]
    if math.prod(levels) > MAX_ACTIONS:
        raise ValueError(
            f"Those levels for {codec.size} entries make more than {MAX_ACTIONS:,} actions. "
            "Use fewer levels, or list the actions themselves."
        )
    if not space.is_bounded():
        raise ValueError(f"{space} has no bounds to space levels between. List the actions.")
    rows = np.zeros((math.prod(levels), codec.size), codec.dtype)
    number = np.arange(len(rows))
    for i in reversed(range(codec.size)):
        number, level = np.divmod(number, levels[i])
        share = level / (levels[i] - 1) if levels[i] > 1 else 0.5
        rows[:, i] = (1 - share) * float(codec.low[i]) + share * float(codec.high[i])
    return rows


class DiscreteActions(gym.ActionWrapper[Any, Any, Any]):
    """What `discrete_actions` makes of an env that Python steps."""

    def __init__(self, env: gym.Env[Any, Any], actions: Array) -> None:
        super().__init__(env)
        self.actions = Codec(env.action_space, "action").decode(actions)
        self.action_space = gym.spaces.Discrete(len(actions))
        self._codec = Codec(self.action_space, "action")

    def action(self, action: Any) -> Any:
        """Return the continuous action that a discrete one stands for."""
        return self.actions[self._codec.encode(action)[0].item()].copy()


class ActionSet(NamedTuple):
    """An env's parameters, and the actions on offer."""

    params: Any
    actions: Array


class _SetDynamics(Dynamics):
    """Dynamics whose `params` are an `ActionSet`."""

    def private_params(self) -> Any:
        return self.params._replace(params=self._inner().private_params())

    def digest(self) -> str:
        return data_digest((self._inner().digest(), self.params.actions))

    def _inner(self) -> Dynamics:
        return Dynamics._make(self)._replace(params=self.params.params)


@cache
def _set_kernels(inner_reset: Any, inner_step: Any) -> tuple[Any, Any]:
    @kernel
    def reset(offer: ActionSet, state: Array, rng: Array, obs: Array, mask: Array) -> None:
        inner_reset(offer.params, state, rng, obs, mask[:0])

    @kernel
    def step(
        offer: ActionSet,
        state: Array,
        action: Array,
        rng: Array,
        obs: Array,
        mask: Array,
        info: Array,
    ) -> Any:
        return inner_step(offer.params, state, offer.actions[action[0]], rng, obs, mask[:0], info)

    return reset, step


class DiscreteActionsEnv(CompiledEnv):
    """What `discrete_actions` makes of one of our envs, which it keeps as `continuous`."""

    def __init__(self, continuous: CompiledEnv, actions: Array) -> None:
        self.continuous, self.spec, self.metadata = continuous, continuous.spec, continuous.metadata
        self.actions = continuous.action_codec.decode(actions)
        super().__init__(
            self._dynamics(actions),
            continuous.observation_space,
            gym.spaces.Discrete(len(actions)),
            render_mode=continuous.render_mode,
        )

    def _dynamics(self, actions: Array) -> Dynamics:
        rules = self.continuous.dynamics
        reset, step = _set_kernels(rules.reset, rules.step)
        offer = ActionSet(rules.params, actions)
        return _SetDynamics._make(rules._replace(reset=reset, step=step, params=offer))

    def picture(self, agent: Any = None) -> Array:
        """Return the continuous env's picture of this state."""
        return self._in_step().picture()

    def text(self) -> str:
        """Return the continuous env's text for this state."""
        return self._in_step().text()

    def portable_options(self) -> dict[str, Any]:
        """Return the continuous env's options, and the actions."""
        return self.continuous.portable_options() | {"discrete_actions": self.actions.tolist()}

    def _in_step(self) -> CompiledEnv:
        self.continuous.resume(self.state, self.rng, self.obs, self.mask[:0])
        self.continuous.last_info[:] = self.last_info
        return self.continuous

    def __getattr__(self, name: str) -> Any:
        """Offer the continuous env's public attributes, such as the names of the observations."""
        if name.startswith("_") or name == "continuous":
            raise AttributeError(name)
        return getattr(self.continuous, name)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"dynamics": self.dynamics.params.actions}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.continuous = state["continuous"]  # Kernels made by a closure cannot be pickled.
        super().__setstate__(state | {"dynamics": self._dynamics(state["dynamics"])})


class OfferMasks(gym.Wrapper[Any, Any, Any, Any]):
    """Gives an env's action masks both in ``info["action_mask"]`` and from `action_masks`.

    The env may have either, or neither: then every action is legal.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self._all = self._mask = np.ones(mask_size(env.action_space), np.int8)
        self._source: Callable[[Any], Any] | None = None

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        obs, info = self.env.reset(**options)
        self._source = mask_source(self.env, info)
        return obs, self._with_mask(info, False)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Play an action."""
        obs, reward, terminated, truncated, info = self.env.step(action)
        return obs, reward, terminated, truncated, self._with_mask(info, terminated)

    def action_masks(self) -> Array:
        """Return which actions are legal now."""
        return self._mask.astype(bool)

    def _with_mask(self, info: dict[str, Any], terminated: bool) -> dict[str, Any]:
        given, self._mask = self._source and self._source(info), self._all
        if given is not None:
            self._mask = encode_masks(given, 1, self._all.size, may_be_empty=terminated)[0]
        return info | {"action_mask": self._mask}
