"""The base of agents whose rules are kernels."""

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.core.agent import Agent
from rlsuite.core.arrays import Array, copy_into, padded
from rlsuite.core.codecs import Codec, encode_masks, full_mask, mask_size, mask_writer
from rlsuite.core.contracts import DIVERGED, CompiledPolicy, Kernels, Transition
from rlsuite.core.jit import bind, compiled, kernel
from rlsuite.core.loops import POLICY_STREAM, small_sizes, training_loop
from rlsuite.core.plain import Learner
from rlsuite.core.rng import stream
from rlsuite.core.snapshots import array_fields, restore_fields


class Fed(NamedTuple):
    """The buffers through which Python feeds the kernels one step at a time."""

    obs: Array
    mask: Array
    action: Array
    next_obs: Array
    next_mask: Array
    #: The reward, `terminated` and `truncated`.
    outcome: Array


@functools.cache
def _fed_update(update: Any) -> Callable[..., int]:
    @kernel
    def feed(memory: Any, fed: Fed, rng: Array) -> int:
        obs, mask, action, next_obs, next_mask, outcome = fed
        transition = Transition(
            obs, mask, action, outcome[0], next_obs, next_mask, outcome[1] != 0, outcome[2] != 0
        )
        status: int = update(memory, transition, rng)
        copy_into(obs, next_obs)
        copy_into(mask, next_mask)
        return status

    return feed


@functools.cache
def _batch_policy(policy: Any) -> Callable[..., None]:
    def decide(
        memory: Any, obs: Array, masks: Array, rng: Array, actions: Array, deterministic: bool
    ) -> None:
        for i in range(len(obs)):
            policy(memory, obs[i], masks[i], rng, actions[i], deterministic)

    return decide


class _Calls:
    """An agent's kernels bound to one set of buffers, with checked ways in and out."""

    def __init__(self, agent: "CompiledAgent") -> None:
        seen, done, space = agent.obs_codec, agent.action_codec, agent.action_space
        self.fed = fed = Fed(
            seen.buffer(),
            full_mask(space),
            done.buffer(),
            seen.buffer(),
            full_mask(space),
            padded(3),
        )
        self.write_obs, self.write_next_obs = seen.writer(fed.obs), seen.writer(fed.next_obs)
        self.write_mask, self.write_next_mask = mask_writer(fed.mask), mask_writer(fed.next_mask)
        self.write_action, self.read_action = done.writer(fed.action), done.reader(fed.action)
        self.outcome: Any = fed.outcome.data
        self.rebind(agent)

    def rebind(self, agent: "CompiledAgent") -> None:
        kernels, memory, fed, rng = agent.kernels, agent.memory, self.fed, agent.stream
        self.act = bind(kernels.act, memory, fed.obs, fed.mask, rng, fed.action)
        self.update = bind(_fed_update(kernels.update), memory, fed, rng)
        self.begin = bind(kernels.begin, memory)


class CompiledAgent(Agent):
    """An online agent made of `Kernels` and a NamedTuple, its `memory`.

    A subclass sets `kernels`, and in its constructor checks its options and sets `memory`. It then
    has both loops, `predict`, fused rollouts and saving. If the memory holds indices, it overrides
    `check_memory`. Fields named `scratch` are not saved.

    Attributes
    ----------
    stream : ndarray
        The random stream that `act` and `update` use.
    masked : bool
        Whether the agent has learned under action masks.
    """

    kernels: Kernels
    #: The paths, such as "model.targets", of arrays whose length changes as the agent learns.
    growing: tuple[str, ...] = ()
    transient: ClassVar[tuple[str, ...]] = ("_hand", "_plain", "_decide")

    def __init__(self, env: gym.Env[Any, Any], *, seed: int | None = None) -> None:
        self.stream, self._predict_stream = stream(0), stream(0)
        super().__init__(env, seed=seed)
        self.obs_codec = Codec(env.observation_space, "observation")
        self.action_codec = Codec(env.action_space, "action")
        self.masked = self._fused is not None and self._fused.dynamics.masked
        self._all_legal = full_mask(env.action_space)[None]
        self._base_attributes |= {"stream", "_predict_stream", "obs_codec", "action_codec"}
        self._base_attributes |= {"masked", "_memory", "_all_legal"}

    def reseed(self, seed: int | None) -> None:
        """Restart all random streams from `seed`, and start a new episode."""
        super().reseed(seed)
        self.stream[0], self._predict_stream[0] = self._seeds

    def seed_predictions(self, seed: int) -> None:
        """Restart the random stream of `predict`, as a fused rollout does for each episode."""
        super().seed_predictions(seed)
        self._predict_stream[0] = np.uint64(seed) ^ POLICY_STREAM

    @property
    def memory(self) -> Any:
        """The NamedTuple that the kernels work on."""
        return self._memory

    @memory.setter
    def memory(self, memory: Any) -> None:
        self._memory = memory
        vars(self).pop("_decide", None)
        for name in {"_hand", "_plain"} & vars(self).keys():
            getattr(self, name).rebind(self)

    def service(self, status: int) -> None:
        """Do what `update` asked for with a positive status: grow a buffer, or refit."""
        raise NotImplementedError(f"{type(self).__name__} must define service(status).")

    def check_memory(self) -> bool:
        """Return whether the indices in a memory read from a file are safe for the kernels."""
        return True

    def default_masks(self, rows: Array) -> Array | None:
        """Return the masks to assume for flat observations when `predict` is given none."""
        return None

    def explain_divergence(self) -> str:
        """Return the likely cause when `update` reports `DIVERGED`."""
        return "Lower the step size, or scale the observations and rewards."

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Return an action to play, exploring as in training."""
        calls = self._hand
        calls.write_obs(observation)
        calls.write_mask(action_mask, False)
        calls.act()
        return calls.read_action()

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
        """Learn from one step, exactly as `learn` would."""
        if not math.isfinite(reward):
            raise ValueError(f"The reward must be finite; got {reward!r}.")
        calls = self._hand
        calls.write_obs(observation)
        calls.write_action(action)
        calls.write_next_obs(next_observation)
        calls.write_mask(action_mask, False)
        calls.write_next_mask(next_action_mask, terminated)
        self.masked |= next_action_mask is not None
        calls.outcome[0], calls.outcome[1], calls.outcome[2] = reward, terminated, truncated
        if status := calls.update():
            self._respond(status)
        if terminated or truncated:
            calls.begin()

    def begin(self) -> None:
        """Get ready for a new episode. Call it if one is abandoned before it ends."""
        self._hand.begin()

    @property
    def loop(self) -> str:
        """Which loop `learn` uses: "fused" or "plain"."""
        return "fused" if self._fused and not self._overrides("act", "update", "begin") else "plain"

    def stepper(self) -> Callable[[int, int], None]:
        """Return the fused loop if the env and the agent both allow it."""
        if self._fused is None or self._run is None or self.loop == "plain":
            return super().stepper()
        (rules, limit), history = self._fused, self.history
        params = rules.private_params()
        fixed = self._run, self._tally, self.stream
        loop = training_loop(
            rules.reset, rules.step, self.kernels, small_sizes(self._run), rules.masked
        )
        train = compiled(loop, (params, self.memory, *fixed, history.log, limit, 0, 0))

        def advance(last_step: int, last_episode: int) -> None:
            history.reserve()
            last_episode = min(last_episode, len(history.log))
            status = train(
                params, self._memory, *fixed, history.log, limit, last_step, last_episode
            )
            if status:
                self._respond(status)

        return advance

    def _plain_learner(self) -> Learner:
        """Return the plain loop's functions, which convert each observation only once."""
        if self._overrides("act", "update", "begin"):
            return super()._plain_learner()
        calls = self._plain
        outcome, read_action, write_next_obs = (
            calls.outcome,
            calls.read_action,
            calls.write_next_obs,
        )

        numbered = self.action_space == gym.spaces.Discrete(max(1, mask_size(self.action_space)))
        index = calls.fed.action.data if numbered else None

        def look(obs: Any, mask: Any) -> None:
            calls.write_obs(obs)
            calls.write_mask(mask, False)
            self.masked |= mask is not None

        def choose() -> Any:
            calls.act()
            return read_action() if index is None else index[0]

        def observe(reward: float, obs: Any, mask: Any, terminated: bool, truncated: bool) -> None:
            write_next_obs(obs)
            if self.masked:
                calls.write_next_mask(mask, terminated)
            outcome[0], outcome[1], outcome[2] = reward, terminated, truncated
            if status := calls.update():
                self._respond(status)

        return Learner(look, lambda: calls.begin(), choose, observe)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the action for one observation or a batch, and `state` unchanged.

        It follows stable-baselines3's `predict`, and never alters training.
        """
        rows, single = self.obs_codec.encode(observation)
        size = self._all_legal.size
        if action_masks is None and self.masked:
            action_masks = self.default_masks(rows)
        if action_masks is None or size == 0:
            masks = self._all_legal.repeat(len(rows), 0)
        else:
            masks = encode_masks(action_masks, len(rows), size)
        actions = np.zeros((len(rows), self.action_codec.size), self.action_codec.dtype)
        args = self._memory, rows, masks, self._predict_stream, actions, bool(deterministic)
        if "_decide" not in vars(self):
            self._decide = compiled(_batch_policy(self.kernels.policy), args)
        self._decide(*args)
        decoded = self.action_codec.decode(actions)
        return decoded[0] if single else decoded, state

    def compiled_policy(self) -> CompiledPolicy | None:
        """Return the `policy` kernel with the agent's memory."""
        if self._overrides("predict"):
            return None
        return CompiledPolicy(self.kernels.policy, self.memory)

    def tabulate(self, masks: Array, observations: Array | None = None) -> Array | None:
        """Return the deterministic policy's action in every state."""
        if self._overrides("predict"):
            return None
        states = np.arange(len(masks)) if observations is None else observations
        return np.asarray(self.predict(states, deterministic=True, action_masks=masks)[0])

    def get_state(self) -> dict[str, Any]:
        """Return the memory's arrays and the random streams."""
        return {
            "memory": array_fields(self.memory),
            "streams": np.concatenate([self.stream, self._predict_stream]),
            "masked": self.masked,
            "attributes": super().get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, refusing arrays that the kernels could not use."""
        super().set_state(state["attributes"])
        self.memory = restore_fields(self.memory, state["memory"], self.growing)
        self.stream[0], self._predict_stream[0] = state["streams"]
        self.masked |= bool(state["masked"])
        if not self.check_memory():
            raise ValueError("Its tables do not fit together.")

    @functools.cached_property
    def _hand(self) -> _Calls:
        return _Calls(self)

    @functools.cached_property
    def _plain(self) -> _Calls:
        return _Calls(self)

    def _overrides(self, *methods: str) -> bool:
        """Return whether a user has replaced one of the methods, which must then be called."""
        return any(
            name in vars(self) or not getattr(type(self), name).__module__.startswith("rlsuite.")
            for name in methods
        )

    def _respond(self, status: int) -> None:
        if status == DIVERGED:
            raise FloatingPointError(f"{type(self).__name__} diverged. {self.explain_divergence()}")
        self.service(status)
