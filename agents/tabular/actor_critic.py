"""The adaptive heuristic critic."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.tabular.base import TableAgent, assign, offered, tried
from rlsuite.agents.tabular.choosing import decide, epsilon_in, play, share_of_exploring
from rlsuite.agents.tabular.table import (
    SOFTMAX,
    Table,
    best_value,
    discount_of,
    pair_of,
    state_of,
    visit,
)
from rlsuite.agents.tabular.traces import (
    GROWING_TRACES,
    Traces,
    clear_traces,
    learn_with_traces,
    new_traces,
)
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.rng import uniform
from rlsuite.core.schedules import Schedule, as_schedule, constant, per_visit

_ACTOR_STEP_SIZE = per_visit(0.15, 0.0, scale=2000)
_EPSILON = per_visit(1.0, 0.2, scale=500)
#: By default no preference falls further than this below the best, so that it can recover.
_WIDEST_GAP = 8.0


class ActorCriticMemory(NamedTuple):
    """The critic's state values and traces, and the actor's preferences."""

    table: Table
    traces: Traces
    actor: Table
    #: For each state, the mean square of its recent errors.
    squares: Array
    adaptive: bool


@kernel
def _policy(
    memory: ActorCriticMemory, obs: Array, mask: Array, rng: Array, action: Array, greedy: bool
) -> None:
    action[0] = decide(memory.actor, obs, mask, rng, greedy)


@kernel
def _act(memory: ActorCriticMemory, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    actor = memory.actor
    action[0] = play(actor, actor.q, state_of(actor, obs), mask, rng)[0]


@kernel
def _adapt(memory: ActorCriticMemory, state: Any, action: Any, mask: Array, error: float) -> float:
    """Move a preference, whatever the rewards' scale.

    Returns the action's chance under the softmax, over its chance with the random actions.
    """
    actor, squares = memory.actor, memory.squares
    top, total, legal = best_value(actor.q, state, mask), 0.0, 0
    for other in range(mask.size):
        if mask[other]:
            actor.q[state, other] = max(actor.q[state, other] - top, -_WIDEST_GAP)
            total, legal = total + math.exp(actor.q[state, other]), legal + 1
    epsilon = epsilon_in(actor, state)
    own = math.exp(actor.q[state, action]) / total
    chance = (1 - epsilon) * own + epsilon * share_of_exploring(actor, state, mask, action, legal)
    squares[state] += (error * error - squares[state]) / min(actor.state_visits[state] + 1, 100)
    step_size = visit(actor, state, action)
    if squares[state] > 0:
        actor.q[state, action] += step_size * error / math.sqrt(squares[state] * chance)
    return float(own / chance)


@kernel
def _update(memory: ActorCriticMemory, step: Transition, rng: Array) -> int:
    critic, actor = memory.table, memory.actor
    state, action = pair_of(critic, step)
    next_value = 0.0 if step.terminated else critic.q[state_of(critic, step.next_obs), 0]
    error = step.reward + discount_of(critic, step) * next_value - critic.q[state, 0]
    if memory.adaptive:
        # The critic values the softmax alone, so it skips the steps that were added at random.
        if _adapt(memory, state, action, step.mask, error) < uniform(rng):
            clear_traces(memory)
            return 0
    else:
        actor.q[state, action] += visit(actor, state, action) * error
    return learn_with_traces(critic, memory.traces, state, np.uint64(0), step, next_value)


class ActorCritic(TableAgent):
    """The adaptive heuristic critic: TD(λ) learns state values, and its errors train a policy.

    The actor plays the softmax of its preferences. After each step, with the error
    R + gamma * V(S') - V(S), the preference for the action played moves by actor_step_size * error.

    Parameters
    ----------
    env, gamma, seed
        As for `QLearning`.
    lam, traces
        The critic's, as for `SarsaLambda`.
    step_size : float or Schedule, optional
        The critic's, as for `QLearning`.
    actor_step_size : float or Schedule, optional
        Given one, the rule is exactly as above. By default the error is measured against the
        state's recent errors and weighs more for a rare action, no preference falls more than 8
        below the best, and the critic leaves out the random actions.
    epsilon : float or Schedule, optional
        The chance of a random action: 0 if `actor_step_size` is given, or else falling to 0.2.

    References
    ----------
    Barto, Sutton and Anderson (1983). Kaelbling, Littman and Moore (1996), section 4.1.
    """

    kernels = Kernels(_act, _update, _policy, clear_traces)
    growing = GROWING_TRACES

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        lam: float = 0.5,
        traces: str = "replacing",
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        actor_step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        shape, adaptive = self.table_shape(), actor_step_size is None
        if adaptive:
            actor_step_size = _ACTOR_STEP_SIZE
        if usual := adaptive and epsilon is None:
            epsilon = _EPSILON
        actor = self.new_table(shape, gamma, 0.0)._replace(
            step_size=as_schedule("actor_step_size", actor_step_size, 0, 1e100),
            epsilon=as_schedule("epsilon", 0.0 if epsilon is None else epsilon),
            default_exploration=usual,
            rule=SOFTMAX,
            strength=constant(1.0),
        )
        critic = self.new_table((shape[0], 1), gamma, step_size)
        self.memory = ActorCriticMemory(
            critic, new_traces(lam, traces), actor, padded(shape[0]), adaptive
        )

    @property
    def values(self) -> Array:
        """The critic's value of each state. Writing to them changes the agent."""
        values: Array = self.memory.table.q[:, 0]
        return values

    @values.setter
    def values(self, values: Any) -> None:
        assign(self.values, values)

    @property
    def preferences(self) -> Array:
        """The actor's table, of shape (n_states, n_actions). Writing to it changes the agent."""
        preferences: Array = self.memory.actor.q
        return preferences

    @property
    def policy(self) -> Array:
        """The first of the most preferred actions in each state."""
        return np.asarray(offered(self.memory.actor, self.masked).argmax(axis=1))

    def default_masks(self, rows: Array) -> Array:
        """Return the actions tried in each state, as only those are known to be legal."""
        return tried(self.memory.actor, rows @ self.memory.actor.strides)
