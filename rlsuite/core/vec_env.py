"""The native stable-baselines3 `VecEnv`: one compiled call steps the whole batch."""

from collections import deque
from itertools import repeat
from operator import setitem
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from rlsuite.core.arrays import Array
from rlsuite.core.env import CompiledEnv
from rlsuite.core.fusion import fuse
from rlsuite.core.vector import CompiledVectorEnv

try:
    from stable_baselines3.common.vec_env import VecEnv
except ModuleNotFoundError as error:
    raise ImportError(
        'This needs stable-baselines3. In the project\'s folder, run: pip install ".[deep]"'
    ) from error


def make_vec_env(env: str | gym.Env[Any, Any], n_envs: int = 1, **options: Any) -> "CompiledVecEnv":
    """Return a stable-baselines3 `VecEnv` of copies of one of our envs.

    Parameters
    ----------
    env : str or gymnasium.Env
        An id, for which `options` go to `gymnasium.make`, or an env.
    n_envs : int
    """
    if options and not isinstance(env, str):
        raise TypeError(f"Options go with an id, not with an env; got {', '.join(options)}.")
    made = gym.make(env, **options) if isinstance(env, str) else env
    fused = fuse(made) if isinstance(made.unwrapped, CompiledEnv) else None
    if fused is None or not isinstance(made.unwrapped, CompiledEnv):
        raise ValueError(
            f"{made} is not one of rlsuite's envs, or has wrappers or a window that a batch would "
            "bypass. Use stable_baselines3.common.env_util.make_vec_env."
        )
    mode = AutoresetMode.SAME_STEP
    return CompiledVecEnv(
        CompiledVectorEnv(
            made.unwrapped, n_envs, max_episode_steps=fused.limit, autoreset_mode=mode
        )
    )


def _fill(infos: list[dict[str, Any]], key: str, values: Any) -> None:
    """Give each dict its value under `key`. This is quicker than a loop in Python."""
    deque(map(setitem, infos, repeat(key), values), maxlen=0)


class CompiledVecEnv(VecEnv):  # type: ignore[misc]
    """Copies of a `CompiledEnv`, which behave as they would in a `DummyVecEnv`.

    The copies share one problem, so their attributes can be read but not set.
    """

    def __init__(self, envs: CompiledVectorEnv) -> None:
        self.envs, self._env = envs, envs.prototype
        #: The mask with which each copy's episode began.
        self._first_masks = envs.batch.mask.copy()
        super().__init__(envs.num_envs, self._env.observation_space, self._env.action_space)
        # Copying a dict that has all its keys is the quickest way to make one.
        blank: dict[str, Any] = dict.fromkeys(self._env.dynamics.info_keys, 0.0)
        if self._env.dynamics.masked:
            blank |= {"action_mask": None, "illegal_action": False}
        self._blank_infos = [blank | {"TimeLimit.truncated": False}] * self.num_envs
        zero = self._env.obs_codec.decode(np.zeros_like(envs.batch.obs))
        plain = not zero.any() and zero.dtype == envs.batch.obs.dtype
        #: The shape of a batch of observations, if the buffer needs no other conversion.
        self._plain_shape = (-1, *zero.shape[1:]) if plain else None

    @property
    def reset_infos(self) -> list[dict[str, Any]]:
        """The `info` of each copy's last reset. It is seldom read, so it is made on demand."""
        masked = self._env.dynamics.masked
        return [{"action_mask": mask} if masked else {} for mask in self._first_masks.copy()]

    @reset_infos.setter
    def reset_infos(self, infos: Any) -> None:
        """Ignore the empty ones that the base class assigns."""

    def reset(self) -> Array:
        """Start new episodes, from the seeds given to `seed` if there are any."""
        obs, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._first_masks[:] = self.envs.batch.mask
        return np.asarray(obs)

    def step_async(self, actions: Array) -> None:
        """Note the actions to play."""
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Play the actions, and start new episodes where they end."""
        batch, env, illegal = self.envs.batch, self._env, self.envs.advance(self._actions)
        ended = batch.terminated | batch.truncated
        finished, infos = ended.nonzero()[0], list(map(dict.copy, self._blank_infos))
        for column, key in enumerate(env.dynamics.info_keys):
            _fill(infos, key, batch.info[:, column].tolist())
        if illegal is not None:
            masks = batch.mask.copy()
            if finished.size:
                self._first_masks[finished] = masks.take(finished, axis=0)
                masks[finished] = batch.final_mask.take(finished, axis=0)
            _fill(infos, "action_mask", masks)
            _fill(infos, "illegal_action", illegal.tolist())
        if finished.size:
            last = [infos[i] for i in finished.tolist()]
            _fill(
                last, "terminal_observation", self._decode(batch.final_obs.take(finished, axis=0))
            )
            _fill(last, "TimeLimit.truncated", (~batch.terminated[finished]).tolist())
        return self._decode(batch.obs.copy()), batch.reward.astype(np.float32), ended, infos

    def _decode(self, rows: Array) -> Array:
        """Return flat rows as observations, in the same memory if they need no conversion."""
        shape = self._plain_shape
        return self._env.obs_codec.decode(rows) if shape is None else rows.reshape(shape)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return an attribute of each copy."""
        return [getattr(self.envs.single(i), attr_name) for i in self._get_indices(indices)]

    def has_attr(self, attr_name: str) -> bool:
        """Return whether the copies have an attribute."""
        return hasattr(self._env, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Refuse: the kernels would not see the change."""
        raise AttributeError(f"Cannot set {attr_name}. Pass it as an option to make_vec_env.")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Call a method that looks at each copy, such as `action_masks`."""
        chosen = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.envs.batch.mask[chosen].astype(bool))
        if method_name in ("step", "reset"):
            raise ValueError(f"The copies move together. Call the VecEnv's own {method_name}.")
        return [getattr(self.envs.single(i), method_name)(*args, **kwargs) for i in chosen]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        """Return False for each copy."""
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Any:
        """Return a picture of each copy."""
        return self.envs.render()

    def close(self) -> None:
        """Close the env."""
        self.envs.close()
