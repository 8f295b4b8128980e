"""The algorithms of stable-baselines3 as rlsuite agents, named "sb3.PPO" and so on."""

import contextlib
import random
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlsuite.agents.deep.options import checked
from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec, encode_masks, mask_size
from rlsuite.core.contracts import NO_LIMIT
from rlsuite.core.fusion import mask_source
from rlsuite.core.rng import derive_seeds


@contextlib.contextmanager
def _keeping_random_state() -> Iterator[None]:
    """Undo the draws from `random` that the libraries make as their parts are imported."""
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)


class DeepAgent(Agent):
    """A stable-baselines3 model with rlsuite's budgets, history, masks and files.

    It keeps random streams of its own. Our envs are stepped as one compiled batch.

    Parameters
    ----------
    env : gymnasium.Env
    policy : {"MlpPolicy", "CnnPolicy"}
    n_envs : int
        How many copies of the env to step together. Budgets are rounded up to a multiple of it.
    normalize : bool
        Whether to learn from normalised observations and rewards, with `VecNormalize`. `predict`
        still takes raw observations.
    planned_steps : int
        The length of run of which DQN's `exploration_fraction` is a share.
    masked : bool, optional
        Whether to learn under the env's action masks. By default it does if there are any.
    seed : int, optional
    **options
        The algorithm's options that are plain data, with its own defaults. In `policy_kwargs`,
        `activation_fn` may be a name.

    Attributes
    ----------
    model : BaseAlgorithm
    """

    #: The kinds of action space that the algorithm takes, and what to do about another.
    takes: ClassVar[tuple[type, ...]] = (gym.Space,)
    otherwise: ClassVar[str] = ""
    transient = ("model", "_trainer", "_streams", "_prediction_streams", "_models")

    @_keeping_random_state()
    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        policy: str = "MlpPolicy",
        n_envs: int = 1,
        normalize: bool = False,
        planned_steps: int = 200_000,
        masked: bool | None = None,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(env, seed=seed)
        self._models: Any = import_module("rlsuite.agents.deep.models")
        name = type(self).__name__
        defaults = self._models.default_options(self._algorithm())
        own = checks.parameter_names(DeepAgent.__init__)[2:]
        self._options = checked(name, options, [*defaults, *own])
        self.gamma = (defaults | self._options)["gamma"]
        self.obs_codec = Codec(env.observation_space, "observation")
        self.action_codec = Codec(env.action_space, "action")
        if not isinstance(env.action_space, self.takes):
            raise ValueError(f"{name} cannot take the actions {env.action_space}. {self.otherwise}")
        if not np.isfinite([self.action_codec.low, self.action_codec.high]).all():
            raise ValueError(f"{name} needs bounded actions; got {env.action_space}. Use CMAES.")
        self.masked = self._has_masks() if masked is None else checks.flag("masked", masked)
        if self.masked and not mask_size(env.action_space):
            raise ValueError(f"Only Discrete actions have masks; got {env.action_space}.")
        self.settings |= {key: self._options[key] for key in self.settings.keys() & options.keys()}
        self.settings |= {"masked": True} if self.masked else {}
        self._policy = checks.choice("policy", policy, ("MlpPolicy", "CnnPolicy"))
        self._n_envs = checks.integer("n_envs", n_envs, 1, 2**14)
        self._normalize = checks.flag("normalize", normalize)
        self._planned_steps = checks.integer("planned_steps", planned_steps, 1)
        self._build()

    def _algorithm(self) -> Any:
        ours = next(cls for cls in type(self).__mro__ if cls.__module__ == __name__)
        return self._models.algorithm_class(ours.__qualname__)

    def _has_masks(self) -> bool:
        if self._fused is not None:
            return self._fused.dynamics.masked
        if isinstance(self.env, Detached) or not mask_size(self.action_space):
            return False
        return mask_source(self.env, self.env.reset(seed=self._env_seed)[1]) is not None

    def _build(self) -> None:
        from rlsuite.agents.deep.trainer import Streams, Trainer

        self._native = self._models.runs_natively(self)
        self._seen_space = self._models.model_space(self.obs_codec)
        with Streams(self._seeds[0]).in_use():
            self.model = self._models.new_model(
                self, self._algorithm(), self._policy, self._options, self._n_envs, self._normalize
            )
        self._trainer = Trainer(self.model, self._planned_steps)
        self._streams: Any = None
        self._prediction_streams: Any = None

    def reseed(self, seed: int | None) -> None:
        """Restart all random streams from `seed`, and start new episodes."""
        super().reseed(seed)
        self._streams = self._prediction_streams = None

    def seed_predictions(self, seed: int) -> None:
        """Restart the random stream of `predict`, so that an evaluation can be repeated."""
        super().seed_predictions(seed)
        self._prediction_streams = None

    @property
    def owns_run(self) -> bool:
        """Whether the agent keeps its episodes itself, so that using the env disturbs nothing."""
        return bool(self._native)

    def show_run(self) -> None:
        """Put the env where the first copy stands, so that it can be drawn."""
        if self._native:
            self.model.env.unwrapped.envs.single(0)

    @property
    def steps_before_learning(self) -> int:
        """How many steps come before the first update."""
        first = getattr(self.model, "learning_starts", None)
        return int(self.model.n_steps * self._n_envs if first is None else first)

    def stepper(self) -> Callable[[int, int], None]:
        """Return the function that collects steps and trains when that is due."""
        from rlsuite.agents.deep.trainer import Streams

        if self._streams is None or not self._native:
            env_seed, seed = derive_seeds(self._env_seed, 2, purpose=self.num_timesteps).tolist()
            self._streams = Streams(seed)
            self._trainer.restart(env_seed)
        return self._advance

    def _advance(self, last_step: int, last_episode: int) -> None:
        self.model.num_timesteps = self.num_timesteps
        steps = last_step - self.num_timesteps
        if last_episode < NO_LIMIT:  # Each step may end an episode.
            steps = min(steps, last_episode - len(self.history))
        try:
            with self._streams.in_use(None if self._policy == "CnnPolicy" else 1):
                self._trainer.run(steps)
        except FloatingPointError as error:
            raise FloatingPointError(
                f"{type(self).__name__} diverged, and keeps its last sound weights. "
                "Lower learning_rate, or if observations or rewards are large, set normalize."
            ) from error

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Return an action to play, exploring as in training."""
        return self.predict(observation, action_masks=action_mask)[0]

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the action for one raw observation or a batch, and `state` unchanged.

        It obeys `action_masks`, and never alters training.
        """
        rows, single = self.obs_codec.encode(observation)
        if size := mask_size(self.action_space):
            given = np.ones(size) if action_masks is None else action_masks
            actions = self._choose(rows, encode_masks(given, len(rows), size), deterministic)
        else:
            from rlsuite.agents.deep.trainer import Streams

            self._prediction_streams = self._prediction_streams or Streams(self._seeds[1])
            batch = self._models.model_input(self.model, rows, self._seen_space, None)
            with self._prediction_streams.in_use():
                actions = self.model.predict(batch, deterministic=bool(deterministic))[0]
        codec = self.action_codec
        decoded = codec.decode(actions.reshape(len(rows), -1).clip(codec.low, codec.high))
        return decoded[0] if single else decoded, state

    def _choose(self, rows: Array, masks: Array, deterministic: bool) -> Array:
        batch = self._models.model_input(self.model, rows, self._seen_space, masks)
        scores = self._models.preferences(self.model, batch)
        if not deterministic:
            rng = self._generators[1] = self._generators[1] or np.random.default_rng(self._seeds[1])
            noise = rng.gumbel(size=scores.shape)  # The best noisy log probability is a fair draw.
            if hasattr(self.model, "exploration_rate"):
                exploring = rng.random((len(rows), 1)) < self.model.exploration_rate
                scores = np.where(exploring, noise, scores)
            else:
                scores += noise
        return np.asarray(np.where(masks, np.nan_to_num(scores), -np.inf).argmax(axis=1))

    def tabulate(self, masks: Array, observations: Array | None = None) -> Array | None:
        """Return the deterministic policy's action in every state."""
        seen = np.arange(len(masks)) if observations is None else observations
        parts = np.array_split(np.arange(len(masks)), 1 + len(masks) ** 2 // 2**24)
        return np.concatenate([self.predict(seen[i], None, None, True, masks[i])[0] for i in parts])

    def get_state(self) -> dict[str, Any]:
        """Return the model's learned numbers. A half-collected rollout is not among them."""
        from rlsuite.agents.deep.weights import model_state

        return model_state(self.model)

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, refusing arrays that do not fit the model."""
        from rlsuite.agents.deep.weights import restore_model

        restore_model(self.model, state)
        if hasattr(self.model, "exploration_rate"):
            left = max(0.0, 1 - self.num_timesteps / self._planned_steps)
            self.model.exploration_rate = self.model.exploration_schedule(left)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"model": self.get_state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._models = import_module("rlsuite.agents.deep.models")
        self._build()
        self.set_state(state["model"])


class PPO(DeepAgent):
    """Proximal policy optimisation, from stable-baselines3.

    For any bounded actions. It updates after each `n_steps * n_envs` steps.
    It takes the options of `DeepAgent`, and the algorithm's own.
    """


class A2C(DeepAgent):
    """Advantage actor–critic, from stable-baselines3.

    For any bounded actions. It updates after each `n_steps * n_envs` steps.
    It takes the options of `DeepAgent`, and the algorithm's own.
    """


class MaskablePPO(DeepAgent):
    """Proximal policy optimisation over the legal actions, from sb3-contrib.

    For `Discrete` actions. Unlike `sb3.PPO`, it takes a "CnnPolicy" under masks.
    It takes the options of `DeepAgent`, and the algorithm's own.
    """

    takes, otherwise = (spaces.Discrete,), "They must be Discrete. Use sb3.PPO."


class DQN(DeepAgent):
    """Deep Q-learning, from stable-baselines3.

    For `Discrete` actions. With small networks, rlsuite's own `DQN` is many times faster.
    It takes the options of `DeepAgent`, and the algorithm's own.
    """

    takes = (spaces.Discrete,)
    otherwise = "They must be Discrete. Use sb3.PPO, or rlsuite.discrete_actions on a Box."


class SAC(DeepAgent):
    """Soft actor–critic for continuous actions, from stable-baselines3.

    For a bounded `Box` of actions. It learns from a replay buffer, which is saved with it.
    It takes the options of `DeepAgent`, and the algorithm's own.
    """

    takes, otherwise = (spaces.Box,), "They must be continuous. Use sb3.PPO or sb3.DQN."


# Files, commands and messages know each class by its full name, which tells sb3.DQN from DQN.
for _class in DeepAgent.__subclasses__():
    _class.__name__ = f"sb3.{_class.__name__}"
    globals()[_class.__name__] = _class
