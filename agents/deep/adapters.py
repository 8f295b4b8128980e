"""Makes any env into the `VecEnv` that a stable-baselines3 model learns from."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper

from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec
from rlsuite.core.loops import STEPS
from rlsuite.core.wrappers import OfferMasks


def model_space(codec: Codec) -> Any:
    """Return the space as stable-baselines3 can take it: not nested, and counting from zero."""
    space = codec.space
    if isinstance(space, spaces.Box) or (
        isinstance(space, spaces.MultiBinary) and len(codec.shape) == 1
    ):
        return copy.deepcopy(space)
    if codec.counts is None:
        return spaces.Box(codec.low, codec.high, dtype=codec.dtype)
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n)
    return spaces.MultiDiscrete(codec.counts)


def in_space(rows: Array, space: Any) -> Array:
    """Return a codec's flat rows as a batch of values of its `model_space`."""
    return rows.reshape(len(rows), *space.shape).astype(space.dtype)


class Translated(gym.Wrapper[Any, Any, Any, Any]):
    """An env in its `model_space`s, whose observations are checked."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self._seen = Codec(env.observation_space, "observation")
        taken = Codec(env.action_space, "action")
        self.observation_space, self.action_space = model_space(self._seen), model_space(taken)
        self._action, self._taken = taken.buffer(), taken
        self._read_action = taken.reader(self._action)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        obs, info = self.env.reset(**options)
        return self._translate(obs), info

    def step(self, action: Any) -> Any:
        """Play an action."""
        self._action[:] = np.ravel(action).clip(self._taken.low, self._taken.high)
        obs, *rest = self.env.step(self._read_action())
        return self._translate(obs), *rest

    def _translate(self, obs: Any) -> Any:
        return in_space(self._seen.encode(obs)[0], self.observation_space)[0]


def stepped_in_python(env: gym.Env[Any, Any], count: int) -> Any:
    """Return a `VecEnv` of `env` itself and copies of it."""
    envs = [env, *(copy.deepcopy(env) for _ in range(count - 1))]
    if isinstance(env.action_space, spaces.Discrete):
        envs = [OfferMasks(each) for each in envs]
    return DummyVecEnv([lambda each=each: Translated(each) for each in envs])


class Recorded(VecEnvWrapper):  # type: ignore[misc]
    """Counts the steps on an agent's clock, and adds the episodes to its history."""

    def __init__(self, venv: Any, agent: Any) -> None:
        super().__init__(venv, action_space=copy.deepcopy(venv.action_space))
        self._agent = agent

    def reset(self) -> Any:
        """Start new episodes."""
        #: For each copy: its episode's length, its return, and the sum of each info key.
        self._sums = np.zeros((self.num_envs, 2 + len(self._agent.history.info_keys)))
        return self.venv.reset()

    def step_wait(self) -> Any:
        """Play a step."""
        _, rewards, ended, infos = outcome = self.venv.step_wait()
        if not np.isfinite(rewards).all():
            raise ValueError("The env gave a reward of NaN or infinity. Rewards must be finite.")
        history, clock, sums = self._agent.history, self._agent._tally.clock, self._sums
        clock[STEPS] += self.num_envs
        sums[:, 0] += 1
        sums[:, 1] += rewards
        if history.info_keys:
            sums[:, 2:] += [[info.get(key, 0.0) for key in history.info_keys] for info in infos]
        for i in ended.nonzero()[0]:
            history.append(clock[STEPS], sums[i, 0], sums[i, 1:])
            sums[i] = 0.0
        return outcome
