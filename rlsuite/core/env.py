"""The Gymnasium environment made from a pair of kernels."""

from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded, padded_copy
from rlsuite.core.codecs import Codec, full_mask
from rlsuite.core.contracts import Dynamics
from rlsuite.core.jit import bind
from rlsuite.core.rng import stream

_BOUND = ("_step", "_reset", "_write_action", "_read_obs", "_action_view", "_mask_view", "_window")


class CompiledEnv(gym.Env[Any, Any]):
    """An environment whose rules are kernels, so that it has every interface.

    A subclass checks its options, passes its `Dynamics` to this constructor, and overrides
    `picture` and `text` to be seen.

    Parameters
    ----------
    dynamics : Dynamics
    observation_space, action_space : Space
    render_mode : {"human", "rgb_array", "ansi"}, optional
    strict : bool
        Whether an action that the mask rules out is an error. Otherwise the kernel decides what
        happens, and ``info["illegal_action"]`` is true.

    Attributes
    ----------
    state, rng, obs, mask : ndarray
        The buffers that the kernels work on.
    last_info : ndarray
        What the last step wrote, in the order of ``dynamics.info_keys``.
    """

    metadata = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 6}  # noqa: RUF012

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Check the names of the options."""
        checks.options(cls, kwargs)
        return super().__new__(cls)

    def __init__(
        self,
        dynamics: Dynamics,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        render_mode: str | None = None,
        strict: bool = False,
    ) -> None:
        if render_mode is not None:
            checks.choice("render_mode", render_mode, self.metadata["render_modes"])
        self.dynamics, self.render_mode = dynamics, render_mode
        self.strict = checks.flag("strict", strict)
        self.observation_space, self.action_space = observation_space, action_space
        self.obs_codec = Codec(observation_space, "observation")
        self.action_codec = Codec(action_space, "action")
        self.state, self.rng = padded_copy(dynamics.state), stream(0)
        self.obs, self.mask = self.obs_codec.buffer(), full_mask(action_space)
        self.last_info = padded(len(dynamics.info_keys))
        self._action = self.action_codec.buffer()
        self._masked, self._info_keys = dynamics.masked, dynamics.info_keys
        self._seeded_from: np.random.Generator | None = None
        self._playing = False
        self._shown: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode. A seed restarts the noise and all hidden state, not the problem."""
        super().reset(seed=seed)
        if seed is not None:
            self.rng[0], self.state[:] = seed % 2**64, self.dynamics.state
        elif self._seeded_from is not self.np_random:
            self.rng[0] = self.np_random.integers(2**63)
        self._seeded_from = self.np_random
        self._bind()
        self._reset()
        self._playing = True
        if self.render_mode == "human":
            self.render()
        return self._read_obs(), {"action_mask": self.mask.copy()} if self._masked else {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an action."""
        if not self._playing:
            raise ResetNeeded("No episode is in progress. Call reset() before step().")
        self._write_action(action)
        illegal = self._masked and not self._mask_view[self._action_view[0]]
        if illegal and self.strict:
            legal = checks.some(np.flatnonzero(self.mask), 20)
            raise ValueError(f"Action {action} is illegal here. The legal ones are {legal}.")
        reward, terminated, truncated = self._step()
        if terminated or truncated:
            self._playing = False
        info: dict[str, Any] = {}
        if self._info_keys:
            info.update(zip(self._info_keys, self.last_info.tolist(), strict=False))
        if self._masked:
            info["action_mask"], info["illegal_action"] = self.mask.copy(), illegal
        if self.render_mode == "human":
            self.render()
        return self._read_obs(), reward, terminated, truncated, info

    def resume(self, state: Array, rng: Array, obs: Array, mask: Array) -> Any:
        """Take up an episode that was played elsewhere, and return its observation."""
        self.state[:], self.rng[:], self.obs[:], self.mask[:] = state, rng, obs, mask
        self._seeded_from, self._playing = self.np_random, True
        self._bind()
        return self._read_obs()

    def action_masks(self) -> Array:
        """Return which actions are legal now, for MaskablePPO."""
        return self.mask.astype(bool)

    def show(self, agent: Any) -> None:
        """Draw what `agent` has learned in the pictures from now on. None stops that."""
        self._shown = agent

    def render(self) -> Any:
        """Draw the current state in the mode chosen at construction."""
        if self.render_mode == "ansi":
            return self.text()
        if self.render_mode == "rgb_array":
            return self.picture(self._shown)
        if self.render_mode == "human":
            from rlsuite.core.window import Window

            if "_window" not in vars(self):
                self._window = Window(type(self).__name__)
            self._window.show(self.picture(self._shown))
            self._window.pressed()
            self._window.wait(self.metadata["render_fps"])
        else:
            gym.logger.warn('render() needs a mode: pass render_mode="rgb_array" to gym.make.')
        return None

    def picture(self, agent: Any = None) -> Array:
        """Return an (height, width, 3) uint8 picture of the state and what `agent` has learned."""
        from rlsuite.core.drawing import text_picture

        return text_picture(self.text())

    def text(self) -> str:
        """Return the state as text."""
        return f"observation {self.obs}\n"

    def check_time_limit(self, limit: int) -> None:
        """Warn if no episode can succeed within `limit` steps. The constructor never sees it."""

    def portable_options(self) -> dict[str, Any]:
        """Return options to save in place of the given ones, such as a file's text for its path."""
        return {}

    def close(self) -> None:
        """Close the window, if there is one."""
        if "_window" in vars(self):
            vars(self).pop("_window").close()

    def _bind(self) -> None:
        if "_step" in vars(self):
            return
        rules, params = self.dynamics, self.dynamics.private_params()
        outputs = self.rng, self.obs, self.mask
        self._reset = bind(rules.reset, params, self.state, *outputs)
        self._write_action = self.action_codec.writer(self._action)
        self._read_obs = self.obs_codec.reader(self.obs)
        self._action_view, self._mask_view = self._action.data, self.mask.data
        self._step = bind(rules.step, params, self.state, self._action, *outputs, self.last_info)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in _BOUND} | {
            "_shown": None
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name in ("state", "rng", "obs", "mask", "last_info", "_action"):
            setattr(self, name, padded_copy(state[name]))
        if self._playing:
            self._bind()
