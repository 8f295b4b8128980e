"""Actor–critic with eligibility traces on linear features."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx.features import Features, activate, new_features, weigh
from rlsuite.agents.approx.linear import LARGEST_REWARD, STEPS, LinearAgent, step_sizes
from rlsuite.agents.approx.spaces import best_legal, ran_away
from rlsuite.agents.approx.traces import Traced, forget, is_sound, mark, new_traced, reinforce
from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import DIVERGED, Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.rng import normal, uniform
from rlsuite.core.schedules import Schedule, rate

MEAN_SQUARE_ERROR = 2
_MEMORY_OF_ERRORS = 1000.0


class ActorBuffers(NamedTuple):
    """One row of the actor's sums, the critic's sum, and the bounds of a continuous action."""

    sums: Array
    value: Array
    low: Array
    high: Array


class LinearActorMemory(NamedTuple):
    """All that the actor and the critic keep."""

    features: Features
    actor: Traced
    critic: Traced
    #: `STEPS`, `LARGEST_REWARD` and `MEAN_SQUARE_ERROR`.
    totals: Array
    gamma: float
    lam: float
    step_size: Schedule
    actor_step_size: Schedule
    #: Whether the actor's steps are divided by the usual size of an error.
    adaptive: bool
    sigma: float
    scratch: ActorBuffers


@kernel
def _soften(sums: Array, mask: Array) -> None:
    """Turn a row of preferences into the probabilities of the legal actions."""
    most, total = sums[0, best_legal(sums, 0, mask)], 0.0
    for a in range(mask.size):
        sums[0, a] = math.exp(sums[0, a] - most) if mask[a] else 0.0
        total += sums[0, a]
    for a in range(mask.size):
        sums[0, a] /= total


@kernel
def _policy(
    memory: LinearActorMemory, obs: Array, mask: Array, rng: Array, action: Array, greedy: bool
) -> None:
    sums, _, low, high = memory.scratch
    activate(memory.features, obs)
    weigh(memory.features, memory.actor.weights, sums[0])
    for i in range(low.size):
        share = 0.5 + 0.5 * (sums[0, i] + (0.0 if greedy else memory.sigma * normal(rng)))
        action[i] = min(high[i], low[i] + share * (high[i] - low[i])) if share > 0 else low[i]
    if mask.size:
        action[0] = best_legal(sums, 0, mask)
    if mask.size and not greedy:
        _soften(sums, mask)
        left = uniform(rng)
        for a in range(mask.size):
            left -= sums[0, a]
            if left < 0:
                action[0] = a
                break


@kernel
def _act(memory: LinearActorMemory, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    _policy(memory, obs, mask, rng, action, False)


@kernel
def _value(memory: LinearActorMemory, obs: Array) -> float:
    activate(memory.features, obs)
    weigh(memory.features, memory.critic.weights, memory.scratch.value)
    return float(memory.scratch.value[0])


@kernel
def _update(memory: LinearActorMemory, step: Transition, rng: Array) -> int:
    features, actor, totals = memory.features, memory.actor, memory.totals
    sums, _, low, high = memory.scratch
    following = 0.0 if step.terminated else _value(memory, step.next_obs)
    error = step.reward + memory.gamma * following - _value(memory, step.obs)
    totals[LARGEST_REWARD] = max(totals[LARGEST_REWARD], abs(step.reward))
    weigh(features, actor.weights, sums[0])
    if ran_away(error, totals[LARGEST_REWARD], memory.gamma) or not abs(sums[0, 0]) < 1e100:
        return DIVERGED
    mark(memory.critic, features, 0, 1.0, True)
    if step.mask.size:
        _soften(sums, step.mask)
    for a in range(step.mask.size):
        if step.mask[a]:
            mark(actor, features, a, (a == step.action[0]) - sums[0, a], False)
    for i in range(low.size):
        taken = 2 * (step.action[i] - low[i]) / max(high[i] - low[i], 1e-300) - 1
        mark(actor, features, i, taken - min(1.0, max(-1.0, sums[0, i])), False)

    steps, decay = totals[STEPS], memory.gamma * memory.lam
    totals[STEPS] += 1
    span = min(totals[STEPS], _MEMORY_OF_ERRORS)
    totals[MEAN_SQUARE_ERROR] += (error * error - totals[MEAN_SQUARE_ERROR]) / span
    usual = math.sqrt(totals[MEAN_SQUARE_ERROR]) + 1e-9 if memory.adaptive else 1.0
    reinforce(memory.critic, rate(memory.step_size, steps, steps) * error, decay)
    reinforce(actor, rate(memory.actor_step_size, steps, steps) * error / usual, decay)
    return 0


@kernel
def _begin(memory: LinearActorMemory) -> None:
    forget(memory.actor)
    forget(memory.critic)


class LinearActorCritic(LinearAgent):
    """Actor–critic with eligibility traces on linear features, for discrete or continuous actions.

    Discrete actions follow a softmax over the legal ones. Continuous ones follow a Gaussian, on a
    scale where the bounds are -1 and 1, and are clipped; the actor's trace is then (A - mean) * x.
    As is usual, the actor's step leaves out the textbook's factor of gamma ** t.

    Parameters
    ----------
    env : gymnasium.Env
        With `Discrete` actions, or a bounded `Box` of them.
    features : str or dict, optional
        As for `LinearSarsa`.
    gamma, lam : float
        The discount and λ, from 0 to 1.
    step_size, actor_step_size : float or Schedule, optional
        The critic's and the actor's, used as given. The defaults suit the features, and the
        actor's also follows the usual size of an error, so that the rewards' scale does not matter.
    sigma : float
        The Gaussian's standard deviation.
    seed : int, optional

    References
    ----------
    Sutton and Barto (2018), sections 13.5 and 13.7.
    """

    kernels = Kernels(_act, _update, _policy, _begin)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        features: str | dict[str, Any] | None = None,
        gamma: float = 0.99,
        lam: float = 0.8,
        step_size: float | Schedule | None = None,
        actor_step_size: float | Schedule | None = None,
        sigma: float = 0.5,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        space, codec = self.action_space, self.action_codec
        if isinstance(space, gym.spaces.Discrete):
            columns, low, high = int(space.n), np.zeros(0), np.zeros(0)
        elif isinstance(space, gym.spaces.Box) and space.is_bounded():
            columns, low, high = codec.size, codec.low.astype(float), codec.high.astype(float)
        else:
            raise ValueError(
                f"LinearActorCritic needs Discrete actions or a bounded Box, but this env has "
                f"{space}. Give the actions bounds, or wrap the env in rlsuite.discrete_actions."
            )
        made = new_features(features, self.obs_codec)
        self.memory = LinearActorMemory(
            features=made,
            actor=new_traced(made, columns),
            critic=new_traced(made, 1),
            totals=padded(3),
            gamma=checks.number("gamma", gamma, 0, 1),
            lam=checks.number("lam", lam, 0, 1),
            step_size=step_sizes("step_size", step_size, made, 0.2),
            actor_step_size=step_sizes("actor_step_size", actor_step_size, made, 0.1),
            adaptive=actor_step_size is None,
            sigma=checks.number("sigma", sigma, 0, 100, above=True),
            scratch=ActorBuffers(padded((1, columns)), padded(1), low, high),
        )

    def check_memory(self) -> bool:
        """Return whether the weights are finite and the traces exist."""
        memory = self.memory
        return is_sound(memory.actor) and is_sound(memory.critic) and bool(memory.totals.min() >= 0)
