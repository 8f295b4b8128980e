"""Deep Q-learning on the compiled network."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx import replay as buffers
from rlsuite.agents.approx.network import (
    Adam,
    Network,
    adam_step,
    backward_batch,
    forward,
    forward_batch,
    hidden_sizes,
    new_adam,
    new_network,
)
from rlsuite.agents.approx.replay import Replay, add, look_ahead, needs_room
from rlsuite.agents.approx.spaces import (
    action_count,
    best_legal,
    centre_and_scale,
    choose,
    one_hot_starts,
    ran_away,
    warn_of_missing_mask,
)
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded, padded_copy
from rlsuite.core.contracts import DIVERGED, Kernels, Transition
from rlsuite.core.jit import jit, kernel
from rlsuite.core.online import CompiledAgent
from rlsuite.core.rng import below
from rlsuite.core.schedules import Schedule, as_schedule, exponential, linear, rate

#: Large steps learn quickly; smaller ones then let the policy settle.
LEARNING_RATE = exponential(2e-3, 1e-4, half_life=30_000)
_SERVICE = 1
# Entries of an ordinary size are left alone. Standardised, they explore Acrobot far worse.
_LARGE = 16


class DQNRules(NamedTuple):
    """The options that the kernels read."""

    learning_rate: Schedule
    epsilon: Schedule
    learning_starts: int
    tau: float
    gamma: float
    train_freq: int
    gradient_steps: int
    n_steps: int
    target_update_interval: int
    max_grad_norm: float
    double_q: bool
    averaging: float


class Minibatch(NamedTuple):
    """The buffers of a gradient step, whose first rows also serve for acting."""

    one_hot_starts: Array
    inputs: Array
    next_inputs: Array
    q: Array
    target_q: Array
    slopes: Array
    gradient: Array
    #: For each sample: its action and last row in the replay; its return and discount.
    places: Array
    targets: Array


class DQNMemory(NamedTuple):
    """All that DQN keeps."""

    network: Network
    target: Array
    #: The running average of the weights, which the greedy policy uses.
    average: Array
    adam: Adam
    replay: Replay
    centre: Array
    scale: Array
    largest_reward: Array
    rules: DQNRules
    scratch: Minibatch


@kernel
def _encode(memory: DQNMemory, obs: Array, inputs: Array) -> None:
    starts = memory.scratch.one_hot_starts
    if starts.size:
        for j in range(inputs.size):
            inputs[j] = 0
        for i in range(obs.size):
            inputs[starts[i] + int(obs[i])] = 1
    else:
        for i in range(obs.size):
            inputs[i] = (obs[i] - memory.centre[i]) * memory.scale[i]


@kernel
def _value(memory: DQNMemory, weights: Array, obs: Array, q: Array) -> None:
    inputs, network = memory.scratch.inputs[0], memory.network
    _encode(memory, obs, inputs)
    forward(Network(weights, network.scratch, network.activation), inputs, q)


@kernel
def _policy(
    memory: DQNMemory, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    batch = memory.scratch
    _value(memory, memory.average if deterministic else memory.network.weights, obs, batch.q[0])
    if deterministic:
        action[0] = best_legal(batch.q, 0, mask)
    else:
        steps = memory.replay.counts[0]
        epsilon = rate(memory.rules.epsilon, steps, steps)
        action[0] = choose(
            batch.q, mask, epsilon if steps >= memory.rules.learning_starts else 1.0, rng
        )


@kernel
def _act(memory: DQNMemory, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    _policy(memory, obs, mask, rng, action, False)


@kernel
def _descend(memory: DQNMemory, rng: Array) -> bool:
    """Take one step down the Huber loss of a random minibatch. Return whether all is finite."""
    network, replay, rules, batch = memory.network, memory.replay, memory.rules, memory.scratch
    size, steps = len(batch.q), replay.counts[0]
    for i in range(size):
        row = below(rng, min(steps, replay.capacity))
        last, total, discount = look_ahead(replay, row, rules.n_steps, rules.gamma)
        batch.places[i, 0], batch.places[i, 1] = replay.action[row], last
        batch.targets[i, 0], batch.targets[i, 1] = total, discount
        _encode(memory, replay.obs[row], batch.inputs[i])
        _encode(memory, replay.next_obs[last], batch.next_inputs[i])

    target = Network(memory.target, network.scratch, network.activation)
    forward_batch(target, batch.next_inputs, batch.target_q)
    if rules.double_q:
        forward_batch(network, batch.next_inputs, batch.q)
    chooser = batch.q if rules.double_q else batch.target_q
    for i in range(size):
        if batch.targets[i, 1] > 0:
            best = best_legal(chooser, i, replay.next_mask[batch.places[i, 1]])
            batch.targets[i, 0] += batch.targets[i, 1] * batch.target_q[i, best]

    forward_batch(network, batch.inputs, batch.q)
    for i in range(size):
        taken = batch.places[i, 0]
        error = batch.q[i, taken] - batch.targets[i, 0]
        if ran_away(error, memory.largest_reward[0], rules.gamma):
            return False
        for j in range(batch.slopes.shape[1]):
            batch.slopes[i, j] = min(1.0, max(-1.0, error)) / size if j == taken else 0.0
    backward_batch(network, batch.inputs, batch.slopes, batch.gradient)
    step_size = rate(rules.learning_rate, steps, steps)
    return adam_step(memory.adam, network.weights, batch.gradient, step_size, rules.max_grad_norm)


@kernel
def _blend(weights: Array, towards: Array, share: float) -> None:
    kept, taken = np.float32(1 - share), np.float32(share)
    for i in range(weights.size):
        weights[i] = kept * weights[i] + taken * towards[i]


@kernel
def _update(memory: DQNMemory, step: Transition, rng: Array) -> int:
    rules, weights = memory.rules, memory.network.weights
    add(memory.replay, step)
    memory.largest_reward[0] = max(memory.largest_reward[0], abs(step.reward))
    steps = memory.replay.counts[0]
    if steps % rules.target_update_interval == 0:
        _blend(memory.target, weights, rules.tau)
    if steps > rules.learning_starts and steps % rules.train_freq == 0:
        for _ in range(rules.gradient_steps):
            if not _descend(memory, rng):
                return DIVERGED
            _blend(memory.average, weights, 1 / max(1.0, rules.averaging * memory.adam.steps[0]))
    return _SERVICE if needs_room(memory.replay) or steps == rules.learning_starts else 0


@kernel
def _begin(memory: DQNMemory) -> None:
    memory.replay.counts[1] = False


@jit
def _q_values(memory: DQNMemory, rows: Array, q: Array) -> None:
    for i in range(len(rows)):
        _value(memory, memory.average, rows[i], q[i])


class DQN(CompiledAgent):
    """Deep Q-learning, with replay, a target network, double Q-learning and action masks.

    The options are named as in stable-baselines3, with defaults for small problems. Countable
    observations become one-hot inputs. Of the others, an entry with narrow bounds is stretched to
    [-1, 1], and one that exceeds 16 before `learning_starts` is standardised, once and for all.

    Parameters
    ----------
    env : gymnasium.Env
        With `Discrete` actions.
    learning_rate : float or Schedule
        Adam's step size. By default it falls from 0.002 to 0.0001.
    buffer_size, batch_size : int
    learning_starts : int
        The steps of random play before the first gradient step.
    tau, target_update_interval : float, int
        Every so many steps the target network moves this share of the way to the online one.
    gamma : float
    train_freq, gradient_steps : int
        Every `train_freq` steps it takes `gradient_steps` steps; -1 means as many.
    n_steps : int
        The most rewards that a target sums before it bootstraps. They include exploration, so
        the policy keeps a margin from danger; 1 gives plain Q-learning.
    exploration_fraction, exploration_initial_eps, exploration_final_eps : float
        Epsilon falls in a straight line over this fraction of `planned_steps`.
    planned_steps : int
        Stands in for the argument of `learn`, so that two short calls equal one long one.
    max_grad_norm : float
    double_q : bool
        Whether the online network picks the next action that the target network values.
    averaging : float
        The greedy policy and `q_values` use the weights averaged over about this last share of the
        gradient steps, which steadies them. Training is not affected; 0 gives the latest weights.
    net_arch : sequence of int
        The widths of the hidden ReLU layers. ``policy_kwargs={"net_arch": ...}`` also sets them.
    seed : int, optional

    References
    ----------
    Mnih et al. (2015), "Human-level control through deep reinforcement learning".
    Van Hasselt, Guez and Silver (2016), "Deep reinforcement learning with double Q-learning".
    Polyak and Juditsky (1992), "Acceleration of stochastic approximation by averaging".
    """

    kernels = Kernels(_act, _update, _policy, _begin)
    growing = tuple(f"replay.{name}" for name in buffers.COLUMNS)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        learning_rate: float | Schedule = LEARNING_RATE,
        buffer_size: int = 200_000,
        learning_starts: int = 500,
        batch_size: int = 64,
        tau: float = 1.0,
        gamma: float = 0.99,
        train_freq: int = 4,
        gradient_steps: int = 1,
        n_steps: int = 5,
        target_update_interval: int = 250,
        exploration_fraction: float = 0.2,
        exploration_initial_eps: float = 1.0,
        exploration_final_eps: float = 0.15,
        planned_steps: int = 100_000,
        max_grad_norm: float = 10.0,
        double_q: bool = True,
        averaging: float = 0.05,
        net_arch: Sequence[int] = (64, 64),
        policy_kwargs: dict[str, Any] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        n_actions, codec = action_count(self), self.obs_codec
        for key in policy_kwargs or {}:
            checks.choice("key of policy_kwargs", key, ["net_arch"])
        hidden = hidden_sizes("net_arch", (policy_kwargs or {}).get("net_arch", net_arch))
        exploring = checks.number("exploration_fraction", exploration_fraction, 0, 1)
        train_freq = checks.integer("train_freq", train_freq, 1)
        gradient_steps = train_freq if gradient_steps == -1 else gradient_steps
        rules = DQNRules(
            learning_rate=as_schedule("learning_rate", learning_rate),
            epsilon=linear(
                checks.number("exploration_initial_eps", exploration_initial_eps, 0, 1),
                checks.number("exploration_final_eps", exploration_final_eps, 0, 1),
                steps=max(1, exploring * checks.integer("planned_steps", planned_steps, 1)),
            ),
            learning_starts=checks.integer("learning_starts", learning_starts),
            tau=checks.number("tau", tau, 0, 1, above=True),
            gamma=checks.number("gamma", gamma, 0, 1),
            train_freq=train_freq,
            gradient_steps=checks.integer("gradient_steps", gradient_steps, 1, 100_000),
            n_steps=checks.integer("n_steps", n_steps, 1, 10_000),
            target_update_interval=checks.integer(
                "target_update_interval", target_update_interval, 1
            ),
            max_grad_norm=checks.number("max_grad_norm", max_grad_norm, 0, above=True),
            double_q=checks.flag("double_q", double_q),
            averaging=checks.number("averaging", averaging, 0, 1),
        )
        size, starts = checks.integer("batch_size", batch_size, 1, 2**16), one_hot_starts(codec)
        width = int(starts[-1]) if starts.size else codec.size
        network = new_network([width, *hidden, n_actions], self.rng, batch=size)
        shapes: Any = *[(size, width)] * 2, *[(size, n_actions)] * 3, network.weights.size
        floats = (padded(shape, np.float32) for shape in shapes)
        centre, scale, _ = centre_and_scale(codec.low, codec.high)
        self.memory = DQNMemory(
            network,
            padded_copy(network.weights),
            padded_copy(network.weights),
            new_adam(network),
            buffers.new_replay(codec, n_actions, checks.integer("buffer_size", buffer_size, 1)),
            centre=np.where(scale > 1, centre, 0.0),
            scale=np.maximum(scale, 1.0),
            largest_reward=padded(1),
            rules=rules,
            scratch=Minibatch._make(
                [starts, *floats, padded((size, 2), np.int64), padded((size, 2))]
            ),
        )

    @property
    def gamma(self) -> float:
        """The discount."""
        return float(self.memory.rules.gamma)

    def q_values(self, observation: Any) -> Array:
        """Return the value of each action for one observation, or a row for each of a batch."""
        rows, single = self.obs_codec.encode(observation)
        q = np.zeros((len(rows), action_count(self)))
        _q_values(self.memory, rows, q)
        return q[0] if single else q

    def default_masks(self, rows: Array) -> None:
        """Warn: only the env knows what is legal."""
        warn_of_missing_mask(self)

    def service(self, status: int) -> None:
        """Lengthen the replay buffer, and before the first gradient step fix the inputs' scale."""
        memory, codec = self.memory, self.obs_codec
        if memory.replay.counts[0] == memory.rules.learning_starts and codec.counts is None:
            seen = memory.replay.obs[: memory.rules.learning_starts].astype(float)
            size = np.abs(seen).max(axis=0)
            large = size > _LARGE
            memory.centre[large] = seen.mean(axis=0)[large]
            # An entry that has hardly moved yet may move later.
            memory.scale[large] = 1 / np.maximum(seen.std(axis=0), size / 8)[large]
        self.memory = memory._replace(replay=buffers.with_room(memory.replay))

    def check_memory(self) -> bool:
        """Return whether the weights are finite and the replay buffer is sound."""
        memory = self.memory
        weights = memory.network.weights, memory.target, memory.average
        numbers = *weights, memory.centre, memory.scale, *memory.adam
        return bool(
            all(np.isfinite(array).all() for array in numbers)
            and min(memory.adam.square.min(), memory.adam.steps[0]) >= 0
            and buffers.is_sound(memory.replay, self.obs_codec)
        )

    def explain_divergence(self) -> str:
        """Make room for further steps, and return the likely cause."""
        self.service(_SERVICE)
        return (
            "Its values grew far beyond what the rewards allow. Lower learning_rate, raise "
            "target_update_interval, or give the observations true bounds."
        )
