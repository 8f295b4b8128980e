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

    def reset(self) -> Array:
        """Start new episodes, from the seeds given to `seed` if there are any."""
        obs, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = [self._reset_info(i) for i in range(self.num_envs)]
        return np.asarray(obs)

    def step_async(self, actions: Array) -> None:
        """Note the actions to play."""
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Play the actions, and start new episodes where they end."""
        batch, env, illegal = self.envs.batch, self._env, self.envs.advance(self._actions)
        ended = batch.terminated | batch.truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        columns = list(zip(env.dynamics.info_keys, batch.info.T.tolist(), strict=True))
        if illegal is not None:
            masks = np.where(ended[:, None], batch.final_mask, batch.mask)
            columns += [("action_mask", masks), ("illegal_action", illegal.tolist())]
        for key, column in columns:
            for info, value in zip(infos, column, strict=True):
                info[key] = value
        if finished := ended.nonzero()[0].tolist():
            for i, last in zip(finished, env.obs_codec.decode(batch.final_obs[ended]), strict=True):
                infos[i]["terminal_observation"] = last
                infos[i]["TimeLimit.truncated"] = not batch.terminated[i]
                self.reset_infos[i] = self._reset_info(i)
        return env.obs_codec.decode(batch.obs), batch.reward.astype(np.float32), ended, infos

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

    def _reset_info(self, index: int) -> dict[str, Any]:
        masked = self._env.dynamics.masked
        return {"action_mask": self.envs.batch.mask[index].copy()} if masked else {}
