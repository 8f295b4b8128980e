"""An agent that sees its observations through an encoder, which is saved with it."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx.encoders import Encoder
from rlsuite.agents.approx.imitation import Imitation
from rlsuite.agents.approx.refitting import RefittingAgent, Reservoir
from rlsuite.agents.planning.planners import Planner
from rlsuite.agents.policies import named_agent
from rlsuite.agents.random_agent import RandomAgent
from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array


class Encoded(RefittingAgent):
    """Runs an online agent on learned states or features, so that a table can play CartPole.

    The first `samples` steps are random, and the encoder is fitted to them once. From then on the
    inner agent learns from encoded observations. `predict` takes raw ones.

    Parameters
    ----------
    env : gymnasium.Env
    encoder : str, dict, estimator or Encoder
        What `Encoder` takes; or an `Encoder` that is fitted already, and then needs no samples.
    agent : str or dict, optional
        The name of an agent that learns step by step, or a table of a name and options. By default
        `QLearning` after a clusterer, and `LinearSarsa` after a transformer.
    samples : int
    seed : int, optional

    Attributes
    ----------
    encoder : Encoder
    agent : Agent
        The inner agent; a `RandomAgent` until the encoder is fitted.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        encoder: Any = "kmeans",
        agent: str | dict[str, Any] | None = None,
        samples: int = 2000,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, checks.integer("samples", samples, 2, 10**8), seed)
        if isinstance(encoder, Encoder):
            self.encoder, self.settings["encoder"] = copy.deepcopy(encoder), encoder.method
        else:
            self.encoder = Encoder(encoder, seed=self.seed)
        self._inner = agent or ("QLearning" if self.encoder.clusters else "LinearSarsa")
        self.examples = Reservoir(samples, observations=self.obs_codec.buffer())
        cls = named_agent(self._inner)[0]
        if cls.update is Agent.update or issubclass(cls, Encoded | Imitation | Planner):
            raise ValueError(
                f"{cls.__name__} does not learn from single steps, so Encoded cannot hold it. "
                "Fit an Encoder, and give the agent encoder.wrap(env)."
            )
        # An agent that cannot work on these spaces says so now.
        self._build(gym.spaces.Discrete(2) if self.encoder.clusters else gym.spaces.Box(0, 1))
        self._start()

    def _build(self, space: gym.Space[Any]) -> Any:
        cls, options = named_agent(self._inner)
        return cls(Detached(space, self.action_space, {}), **options | {"seed": self._seeds[0]})

    def _start(self) -> None:
        if self.encoder.space is None:
            blind = Detached(gym.spaces.Discrete(1), self.action_space, {})
            self.agent: Any = RandomAgent(blind, seed=self._seeds[0])
        else:
            self.agent = self._build(self.encoder.space)
        self.forget_predictions()

    @property
    def gamma(self) -> float:
        """The inner agent's discount."""
        return float(getattr(self.agent, "gamma", 0.99))

    def _encode(self, rows: Array, masks: Any = None) -> Array:
        if self.encoder.space is None:
            return np.zeros(len(rows), np.int64)
        return self.encoder.transform(rows)

    def _seen(self, observation: Any) -> Any:
        return self.remembered(self._encode, self.one_row(observation), self._everything)[0]

    def refit(self) -> None:
        """Fit the encoder to the samples and start the inner agent, unless that is done."""
        if self.encoder.space is None:
            self.encoder.fit(self.examples["observations"])
            self._start()

    def begin(self) -> None:
        """Get the inner agent ready for a new episode."""
        self.agent.begin()

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Return the inner agent's action, exploring as in training."""
        self.one_mask(action_mask)
        return self.agent.act(self._seen(observation), action_mask=action_mask)

    def update(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
        action_mask: Any = None,
        next_action_mask: Any = None,
    ) -> None:
        """Keep a sample for the encoder; or, once it is fitted, let the inner agent learn."""
        if self.encoder.space is None:
            self.examples.add(self.rng, self.one_row(next_observation)[0])
            return self.count_step()
        masks = {"next_action_mask": next_action_mask}
        if checks.accepts(self.agent.update, "action_mask"):
            masks["action_mask"] = action_mask
        seen, following = self._seen(observation), self._seen(next_observation)
        self.agent.update(seen, action, reward, following, terminated, truncated, **masks)
        return None

    def seed_predictions(self, seed: int) -> None:
        """Restart the random stream of `predict`."""
        self.agent.seed_predictions(seed)

    def decide(self, rows: Array, masks: Array, deterministic: bool) -> Array:
        """Return the inner agent's flat actions."""
        seen = self.remembered(self._encode, rows, self._everything)
        actions = self.agent.predict(seen, deterministic=deterministic, action_masks=masks)[0]
        return self.action_codec.encode(actions)[0]

    def tabulate(self, masks: Array, observations: Array | None = None) -> Array | None:
        """Return the policy in every state; while it is random, as probabilities."""
        if self.encoder.space is None:
            return np.asarray(self.agent.tabulate(masks))
        return super().tabulate(masks, observations)

    def get_state(self) -> dict[str, Any]:
        """Return the encoder and what the inner agent has learned."""
        inner = {"agent": self.agent.get_state(), "rng": self.agent.rng}
        return super().get_state() | inner | {"encoder": self.encoder.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, refusing an encoder that gives no observation."""
        super().set_state(state)
        self.encoder.set_state(state["encoder"])
        self._start()
        self.agent.set_state(state["agent"])
        self.agent.rng = np.random.default_rng(state["rng"])
        self.agent.obs_codec.encode(self._encode(self.obs_codec.buffer()[None]))
