"""The native stable-baselines3 `VecEnv`: one compiled call steps the whole batch."""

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


class CompiledVecEnv(VecEnv):  # type: ignore[misc]
    """Copies of a `CompiledEnv`, which behave as they would in a `DummyVecEnv`.

    The copies share one problem, so their attributes can be read but not set.
    """

    def __init__(self, envs: CompiledVectorEnv) -> None:
        self.envs, self._env = envs, envs.prototype
        super().__init__(envs.num_envs, self._env.observation_space, self._env.action_space)
        # Copying a dict that has all its keys is the quickest way to make one.
        blank: dict[str, Any] = dict.fromkeys(self._env.dynamics.info_keys, 0.0)
        if self._env.dynamics.masked:
            blank |= {"action_mask": None, "illegal_action": False}
        self._blank_infos = [blank | {"TimeLimit.truncated": False}] * self.num_envs
        zero = self._env.obs_codec.decode(np.zeros_like(envs.batch.obs))
        #: The shape of a batch of observations, if the buffer needs no other conversion.
        self._plain_shape = None if zero.any() or zero.dtype != envs.batch.obs.dtype else zero.shape

    def reset(self) -> Array:
        """Start new episodes, from the seeds given to `seed` if there are any."""
        obs, info = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        self._reset_options()
        if self._env.dynamics.masked:
            self.reset_infos = [{"action_mask": mask} for mask in info["action_mask"]]
        return np.asarray(obs)

    def step_async(self, actions: Array) -> None:
        """Note the actions to play."""
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Play the actions, and start new episodes where they end."""
        batch, env, illegal = self.envs.batch, self._env, self.envs.advance(self._actions)
        ended = batch.terminated | batch.truncated
        finished, keys = ended.nonzero()[0], env.dynamics.info_keys
        infos = list(map(dict.copy, self._blank_infos))
        columns = list(zip(keys, batch.info.T.tolist(), strict=True)) if keys else []
        if illegal is not None:
            masks = batch.mask.copy()
            if finished.size:
                for i, mask in zip(finished.tolist(), masks[finished], strict=True):
                    self.reset_infos[i] = {"action_mask": mask}
                masks[finished] = batch.final_mask[finished]
            columns.append(("action_mask", masks))
            for i in illegal.nonzero()[0].tolist():
                infos[i]["illegal_action"] = True
        for key, column in columns:
            for info, value in zip(infos, column, strict=True):
                info[key] = value
        if finished.size:
            last = env.obs_codec.decode(batch.final_obs[finished])
            cut = (~batch.terminated[finished]).tolist()
            for i, obs, truncated in zip(finished.tolist(), last, cut, strict=True):
                infos[i]["terminal_observation"], infos[i]["TimeLimit.truncated"] = obs, truncated
        shape = self._plain_shape
        obs = batch.obs.reshape(shape).copy() if shape else env.obs_codec.decode(batch.obs)
        return obs, batch.reward.astype(np.float32), ended, infos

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
