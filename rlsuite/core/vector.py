"""The native Gymnasium vector environment: one compiled call steps the whole batch."""

import functools
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rlsuite.core import checks
from rlsuite.core.arrays import Array, copy_into
from rlsuite.core.contracts import NO_LIMIT
from rlsuite.core.env import CompiledEnv
from rlsuite.core.jit import bind, kernel
from rlsuite.core.rng import derive_seeds

MAX_ENVS = 2**22
_BOUND = "_reset", "_step", "_in_bounds", "_flag_illegal"


class Batch(NamedTuple):
    """The buffers of a vector env, with one row for each sub-environment."""

    state: Array
    rng: Array
    action: Array
    obs: Array
    mask: Array
    info: Array
    reward: Array
    terminated: Array
    truncated: Array
    elapsed: Array
    #: Which sub-environments wait for a reset.
    ended: Array
    #: The last observation and mask of an episode that was reset in the same step.
    final_obs: Array
    final_mask: Array
    limit: int
    same_step: bool


@functools.cache
def _batch_kernels(reset: Callable[..., None], step: Callable[..., Any]) -> tuple[Any, Any]:
    @kernel
    def restart(params: Any, batch: Batch, i: int) -> None:
        reset(params, batch.state[i], batch.rng[i], batch.obs[i], batch.mask[i])
        batch.elapsed[i], batch.ended[i] = 0, False

    @kernel
    def reset_chosen(params: Any, batch: Batch, chosen: Array) -> None:
        for i in range(chosen.size):
            if chosen[i]:
                restart(params, batch, i)

    @kernel
    def step_all(params: Any, batch: Batch) -> None:
        for i in range(batch.ended.size):
            reward, terminated, truncated = 0.0, False, False
            if batch.ended[i]:
                restart(params, batch, i)
            else:
                obs, mask = batch.obs[i], batch.mask[i]
                reward, terminated, truncated = step(
                    params, batch.state[i], batch.action[i], batch.rng[i], obs, mask, batch.info[i]
                )
                batch.elapsed[i] += 1
                truncated |= batch.elapsed[i] >= batch.limit
                batch.ended[i] = terminated | truncated
                if batch.same_step and batch.ended[i]:
                    copy_into(batch.final_obs[i], obs)
                    copy_into(batch.final_mask[i], mask)
                    restart(params, batch, i)
            batch.reward[i], batch.terminated[i], batch.truncated[i] = reward, terminated, truncated

    return reset_chosen, step_all


@kernel
def _in_bounds(actions: Array, low: Array, high: Array) -> bool:
    valid = True
    for j in range(low.size):
        least, most = low[j], high[j]
        for i in range(len(actions)):
            action = actions[i, j]
            valid &= (action >= least) & (action <= most) & np.isfinite(action)
    return valid


@kernel
def _flag_illegal(batch: Batch, illegal: Array) -> bool:
    found = False
    for i in range(illegal.size):
        illegal[i] = (batch.mask[i, batch.action[i, 0]] == 0) & (not batch.ended[i])
        found |= illegal[i]
    return found


class CompiledVectorEnv(VectorEnv):
    """Copies of a `CompiledEnv`, which behave as they would in Gymnasium's `SyncVectorEnv`.

    Parameters
    ----------
    env : CompiledEnv
        The environment to copy. It also draws the pictures.
    num_envs : int
    max_episode_steps : int, optional
    autoreset_mode : AutoresetMode or str
        "NextStep", "SameStep" or "Disabled".
    """

    def __init__(
        self,
        env: CompiledEnv,
        num_envs: int,
        *,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.choice("autoreset_mode", autoreset_mode, (m.value for m in AutoresetMode))
        if env.render_mode == "human":
            raise ValueError('A vector env has no window. Use render_mode="rgb_array".')
        self.prototype, self.autoreset_mode = env, AutoresetMode(autoreset_mode)
        self.num_envs = count = checks.integer("num_envs", num_envs, 1, MAX_ENVS)
        self.metadata = {**env.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = env.render_mode
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, count)
        self.action_space = batch_space(env.action_space, count)
        limit = NO_LIMIT if max_episode_steps in (None, -1) else max_episode_steps

        def rows(row: Array) -> Array:
            return np.tile(row, (count, 1))

        self.batch = Batch(
            state=rows(env.dynamics.state),
            rng=derive_seeds(None, count).astype(np.uint64)[:, None].copy(),
            action=rows(env.action_codec.buffer()),
            obs=rows(env.obs),
            mask=rows(env.mask),
            info=rows(env.last_info),
            reward=np.zeros(count),
            terminated=np.zeros(count, bool),
            truncated=np.zeros(count, bool),
            elapsed=np.zeros(count, np.int64),
            ended=np.ones(count, bool),
            final_obs=rows(env.obs),
            final_mask=rows(env.mask),
            limit=checks.integer("max_episode_steps", limit, 1),
            same_step=self.autoreset_mode is AutoresetMode.SAME_STEP,
        )
        self._chosen = np.ones(count, bool)
        self._started = False
        self._bind()

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Reset all, or those in ``options["reset_mask"]``. Seed s gives env i the seed s + i."""
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must be {self.num_envs} booleans; got {chosen!r}.")
        if not (self._started or chosen.all()):
            raise ResetNeeded("The first reset() must reset every sub-environment.")
        if seed is not None:
            seeds = range(seed, seed + self.num_envs) if isinstance(seed, int) else seed
            if len(seeds) != self.num_envs:
                raise ValueError(f"Give one seed, or {self.num_envs}; got {len(seeds)}.")
            seeded = {i: s % 2**64 for i, s in enumerate(seeds) if chosen[i] and s is not None}
            self.batch.rng[list(seeded), 0] = np.array(list(seeded.values()), np.uint64)
            self.batch.state[list(seeded)] = self.prototype.dynamics.state
        self._chosen[:], self._started = chosen, True
        self._reset()
        return self.prototype.obs_codec.decode(self.batch.obs), self._masks(self.batch.mask, chosen)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """Play one action in each sub-environment."""
        batch, rules = self.batch, self.prototype.dynamics
        stepped = ~batch.ended
        illegal = self.advance(actions)
        info = self._masks(batch.mask, np.ones(self.num_envs, bool)) if rules.masked else {}
        if batch.same_step and (ended := batch.terminated | batch.truncated).any():
            final_obs = np.full(self.num_envs, None, object)
            last = self.prototype.obs_codec.decode(batch.final_obs[ended])
            final_obs[ended] = np.fromiter(last, object, len(last))
            final_info = self._step_info(illegal, ended) | self._masks(batch.final_mask, ended)
            info |= {"final_obs": final_obs, "_final_obs": ended}
            info |= {"final_info": final_info, "_final_info": ended.copy()}
            stepped &= ~ended
        info |= self._step_info(illegal, stepped)
        obs = self.prototype.obs_codec.decode(batch.obs)
        return obs, batch.reward.copy(), batch.terminated.copy(), batch.truncated.copy(), info

    def advance(self, actions: Any) -> Array | None:
        """Step, leaving the results in `batch`. Return a buffer that flags the illegal actions."""
        batch = self.batch
        if not self._started:
            raise ResetNeeded("No episode is in progress. Call reset() before step().")
        if self.autoreset_mode is AutoresetMode.DISABLED and batch.ended.any():
            raise ResetNeeded(
                f"Sub-environments {checks.some(np.flatnonzero(batch.ended))} have ended. "
                'Call reset(options={"reset_mask": ended}) before step().'
            )
        if not self._take(actions):
            rows, single = self.prototype.action_codec.encode(actions)
            if single or len(rows) != self.num_envs:
                raise ValueError(f"Give a batch of {self.num_envs} actions; got {actions!r:.200}.")
            batch.action[:] = rows
        illegal: Array | None = None
        if self.prototype.dynamics.masked:
            illegal = self._illegal
            if self._flag_illegal() and self.prototype.strict:
                where = checks.some(np.flatnonzero(illegal))
                raise ValueError(f"Sub-environments {where} got an action that the mask rules out.")
        self._step()
        return illegal

    def _take(self, actions: Any) -> bool:
        """Copy actions that need no conversion into the batch, and return whether all are valid."""
        if type(actions) is not np.ndarray or (actions.shape, actions.dtype) != self._usual:
            return False
        self._shaped_actions[...] = actions
        return bool(self._in_bounds())

    def render(self) -> Any:
        """Return a picture or a text for each sub-environment."""
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return what a method, such as `action_masks`, or an attribute gives in each copy.

        It is for looking: what the method changes does not reach the batch.
        """
        if name in ("reset", "step"):
            raise ValueError(f"Use the vector env's own {name}.")
        found = (getattr(self.single(i), name) for i in range(self.num_envs))
        return tuple(each(*args, **kwargs) if callable(each) else copy(each) for each in found)

    get_attr = call

    def single(self, i: int) -> CompiledEnv:
        """Return the env that was copied, put where a sub-environment stands once it is reset."""
        if self._started:
            batch = self.batch
            self.prototype.resume(batch.state[i], batch.rng[i], batch.obs[i], batch.mask[i])
            self.prototype.last_info[:] = batch.info[i]
        return self.prototype

    def _masks(self, masks: Array, present: Array) -> dict[str, Any]:
        if not self.prototype.dynamics.masked:
            return {}
        shown = masks.copy() if present.all() else masks * present[:, None]
        return {"action_mask": shown, "_action_mask": present.copy()}

    def _step_info(self, illegal: Array | None, present: Array) -> dict[str, Any]:
        columns = dict(zip(self.prototype.dynamics.info_keys, self.batch.info.T, strict=True))
        if illegal is not None:
            columns["illegal_action"] = illegal
        info = {}
        if columns and present.any():
            for key, column in columns.items():
                info[key], info[f"_{key}"] = column * present, present.copy()
        return info

    def _bind(self) -> None:
        rules = self.prototype.dynamics
        reset_chosen, step_all = _batch_kernels(rules.reset, rules.step)
        params = rules.private_params()
        self._reset = bind(reset_chosen, params, self.batch, self._chosen)
        self._step = bind(step_all, params, self.batch)
        codec, action = self.prototype.action_codec, self.batch.action
        self._shaped_actions = action.reshape(self.num_envs, *codec.shape)
        from_zero = not codec.decode(np.zeros_like(action[:1])).any()
        self._usual = (self._shaped_actions.shape, action.dtype) if from_zero else None
        self._in_bounds = bind(_in_bounds, action, codec.low, codec.high)
        if rules.masked:
            self._illegal = np.zeros(self.num_envs, bool)
            self._flag_illegal = bind(_flag_illegal, self.batch, self._illegal)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in _BOUND}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.batch = Batch._make(f.copy() if isinstance(f, np.ndarray) else f for f in self.batch)
        self._chosen = self._chosen.copy()
        self._bind()


def _make(env_id: str, num_envs: int, **options: Any) -> CompiledVectorEnv:
    own = {
        key: options.pop(key) for key in ("max_episode_steps", "autoreset_mode") & options.keys()
    }
    env = gym.make(env_id, **options).unwrapped
    if not isinstance(env, CompiledEnv):
        raise TypeError(f'{env_id} is not a CompiledEnv. Pass vectorization_mode="sync".')
    return CompiledVectorEnv(env, num_envs, **own)


def __getattr__(env_id: str) -> Callable[..., CompiledVectorEnv]:
    """Serve ``"rlsuite.core.vector:<id>"``, the vector entry point of each registered id."""
    if env_id not in gym.registry:
        raise AttributeError(env_id)
    return functools.partial(_make, env_id)
