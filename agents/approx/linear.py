"""Semi-gradient Sarsa(λ) and Q-learning on linear features."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx.features import (
    Features,
    activate,
    new_features,
    typical_square,
    weigh,
    weighed_rows,
)
from rlsuite.agents.approx.spaces import (
    action_count,
    best_legal,
    choose,
    ran_away,
    same,
    warn_of_missing_mask,
)
from rlsuite.agents.approx.traces import Traced, forget, is_sound, mark, new_traced, reinforce
from rlsuite.core import checks
from rlsuite.core.arrays import Array, copy_into, padded
from rlsuite.core.contracts import DIVERGED, Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.online import CompiledAgent
from rlsuite.core.schedules import Schedule, as_schedule, exponential, rate

EPSILON = exponential(0.3, 0.01, half_life=10_000)
STEPS, LARGEST_REWARD = range(2)


class LinearMemory(NamedTuple):
    """All that a linear learner of action values keeps."""

    features: Features
    q: Traced
    #: `STEPS` and `LARGEST_REWARD`.
    totals: Array
    #: The action that the last update counted on (-1 for none), and where.
    promised: Array
    promised_obs: Array
    gamma: float
    lam: float
    step_size: Schedule
    epsilon: Schedule
    off_policy: bool
    #: One row of action values.
    scratch: Array


@kernel
def _look(memory: LinearMemory, obs: Array) -> None:
    activate(memory.features, obs)
    weigh(memory.features, memory.q.weights, memory.scratch[0])


@kernel
def _explore(memory: LinearMemory, mask: Array, rng: Array) -> int:
    steps = memory.totals[STEPS]
    return choose(memory.scratch, mask, rate(memory.epsilon, steps, steps), rng)


@kernel
def _policy(
    memory: LinearMemory, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    _look(memory, obs)
    action[0] = (
        best_legal(memory.scratch, 0, mask) if deterministic else _explore(memory, mask, rng)
    )


@kernel
def _act(memory: LinearMemory, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    promised = memory.promised[0]
    if promised >= 0 and mask[promised] and same(obs, memory.promised_obs):
        action[0] = promised
    else:
        _policy(memory, obs, mask, rng, action, False)


@kernel
def _update(memory: LinearMemory, step: Transition, rng: Array) -> int:
    values, totals, taken = memory.scratch, memory.totals, step.action[0]
    target = step.reward
    if not step.terminated:
        _look(memory, step.next_obs)
        if memory.off_policy:
            following = best_legal(values, 0, step.next_mask)
        else:
            following = memory.promised[0] = _explore(memory, step.next_mask, rng)
            copy_into(memory.promised_obs, step.next_obs)
        target += memory.gamma * values[0, following]
    _look(memory, step.obs)
    if memory.off_policy and values[0, taken] < values[0, best_legal(values, 0, step.mask)]:
        forget(memory.q)  # Earlier steps did not lead here under the greedy policy.
    error = target - values[0, taken]
    totals[LARGEST_REWARD] = max(totals[LARGEST_REWARD], abs(step.reward))
    if ran_away(error, totals[LARGEST_REWARD], memory.gamma):
        return DIVERGED
    mark(memory.q, memory.features, taken, 1.0, True)
    step_size = rate(memory.step_size, totals[STEPS], totals[STEPS])
    reinforce(memory.q, step_size * error, memory.gamma * memory.lam)
    totals[STEPS] += 1
    return 0


@kernel
def _begin(memory: LinearMemory) -> None:
    forget(memory.q)
    memory.promised[0] = -1


def step_sizes(name: str, given: Any, features: Features, share: float) -> Schedule:
    """Return the given step size, or one that corrects `share` of an error and then falls."""
    first = min(1.0, share / typical_square(features))
    default = exponential(first, first / 10, half_life=40_000)
    return as_schedule(name, default if given is None else given, 0, 1000)


class LinearAgent(CompiledAgent):
    """What the online learners on linear features share."""

    @property
    def gamma(self) -> float:
        """The discount."""
        return float(self.memory.gamma)

    def default_masks(self, rows: Array) -> None:
        """Warn: only the env knows what is legal."""
        warn_of_missing_mask(self)

    def explain_divergence(self) -> str:
        """Return the likely cause."""
        return (
            "Its values grew far beyond what the rewards allow. Lower step_size or lam. "
            "Off-policy updates on shared features can diverge at any step size; Sarsa's are safer."
        )


class LinearSarsa(LinearAgent):
    """Semi-gradient Sarsa(λ) on tile coding, radial basis functions or the Fourier basis.

    w += step_size * (R + gamma * Q(S', A') - Q(S, A)) * z, from zero weights. Tiles have replacing
    traces z, and other features accumulating ones. `update` picks A' for the next `act`.

    Parameters
    ----------
    env : gymnasium.Env
        With `Discrete` actions.
    features : str or dict, optional
        "tiles", "rbf", "fourier", "one_hot" or "raw", or a table with options. By default,
        countable observations are one-hot, 3 to 6 numbers get "fourier", and others "tiles".
    gamma, lam : float
        The discount and λ, from 0 to 1.
    step_size : float or Schedule, optional
        It is used as given, so divide it by the number of tilings. The default suits the features.
    epsilon : float or Schedule
    seed : int, optional

    References
    ----------
    Sutton and Barto (2018), sections 10.1 and 12.7.
    """

    kernels = Kernels(_act, _update, _policy, _begin)
    off_policy = False

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        features: str | dict[str, Any] | None = None,
        gamma: float = 0.99,
        lam: float = 0.8,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule = EPSILON,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        n_actions, made = action_count(self), new_features(features, self.obs_codec)
        self.memory = LinearMemory(
            features=made,
            q=new_traced(made, n_actions),
            totals=padded(2),
            promised=padded(1, np.int64),
            promised_obs=self.obs_codec.buffer(),
            gamma=checks.number("gamma", gamma, 0, 1),
            lam=checks.number("lam", lam, 0, 1),
            step_size=step_sizes("step_size", step_size, made, 0.2),
            epsilon=as_schedule("epsilon", epsilon),
            off_policy=self.off_policy,
            scratch=padded((1, n_actions)),
        )
        self.memory.promised[0] = -1

    @property
    def weights(self) -> Array:
        """The weights, of shape (n_features, n_actions). Writing to them changes the agent."""
        weights: Array = self.memory.q.weights
        return weights

    def q_values(self, observation: Any) -> Array:
        """Return the value of each action for one observation, or a row for each of a batch."""
        rows, single = self.obs_codec.encode(observation)
        q = weighed_rows(self.memory.features, self.weights, rows)
        return q[0] if single else q

    def check_memory(self) -> bool:
        """Return whether the weights are finite, and the traces and the promised action exist."""
        return is_sound(self.memory.q) and bool(self.memory.promised[0] < self.weights.shape[1])


class LinearQLearning(LinearSarsa):
    """Semi-gradient Q-learning on linear features, with Watkins's traces.

    The target is R + gamma * max Q(S', a) over the legal actions, and an action that is not greedy
    cuts the traces. With ``lam=0`` it is the one-step rule. Options are `LinearSarsa`'s.

    References
    ----------
    Sutton and Barto (2018), sections 11.3 and 12.10.
    """

    off_policy = True
