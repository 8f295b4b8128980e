"""Real-time dynamic programming."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.bellman import (
    Tables,
    action_value,
    best_action,
    greedy,
    steady_values,
    tables_of,
)
from rlsuite.agents.planning.planners import planning_model
from rlsuite.agents.planning.undiscounted import resting_actions
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import CARRY_ON, DIVERGED, Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.online import CompiledAgent
from rlsuite.core.rng import below, legal_action
from rlsuite.core.snapshots import indices_within


class Lookahead(NamedTuple):
    """Values, and the model that they are backed up through."""

    values: Array
    updates: Array
    gamma: float
    #: The model, which is not saved. An agent loaded without one plays `saved_policy`.
    scratch: Tables
    has_model: bool
    saved_policy: Array


@kernel
def _choose(memory: Lookahead, state: int, mask: Array, rng: Array, first_of_ties: bool) -> int:
    if not memory.has_model:
        saved: int = memory.saved_policy[state]
        return saved if mask[saved] else legal_action(np.uint64(0), mask)
    best, chosen, ties = -np.inf, legal_action(np.uint64(0), mask), 0
    for action in range(mask.size):
        value = action_value(memory.scratch, memory.values, memory.gamma, state, action)
        if mask[action] and value >= best:
            best, ties = value, ties + 1 if value == best else 1
            if ties == 1 or (not first_of_ties and below(rng, ties) == 0):
                chosen = action
    return chosen


@kernel
def _act(memory: Lookahead, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    action[0] = _choose(memory, obs[0], mask, rng, False)


@kernel
def _update(memory: Lookahead, transition: Transition, rng: Array) -> int:
    state = transition.obs[0]
    if memory.has_model:
        best, _ = best_action(memory.scratch, memory.values, memory.gamma, state)
        if best == np.inf:
            return DIVERGED
        if best > -np.inf:
            memory.values[state] = best
            memory.updates[state] += 1
    return CARRY_ON


@kernel
def _policy(
    memory: Lookahead, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    action[0] = _choose(memory, obs[0], mask, rng, deterministic)


class RTDP(CompiledAgent):
    """Value iteration on only the states that greedy play meets.

    Each step backs up the current state through the env's model, and plays the best action, with
    ties broken at random. From optimistic values it becomes optimal on all states that matter.

    Parameters
    ----------
    env : gymnasium.Env
        It must have a model, as for `solve`.
    gamma : float
    initial_value : float or array of shape (n_states,), optional
        It should be no lower than the optimal values. By default it is the bound that follows from
        the rewards, which is 0 if none is positive.
    seed : int, optional

    References
    ----------
    Barto, Bradtke and Singh (1995), "Learning to act using real-time dynamic programming".
    Sutton and Barto (2018), section 8.7.
    """

    kernels = Kernels(_act, _update, _policy)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        gamma: float = 0.99,
        initial_value: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        self.gamma = checks.number("gamma", gamma, 0, 1)
        self._mdp = mdp = planning_model(self)
        self._base_attributes |= {"_mdp"}
        count = int(self.observation_space.n)
        values = np.zeros(count) if mdp is None else self._first_values(mdp, initial_value)
        tables = tables_of(mdp or FiniteMDP.from_arrays([[[1.0]]], [0.0]))
        updates, policy = np.zeros(count, np.int64), np.zeros(count, np.int64)
        self.memory = Lookahead(values, updates, self.gamma, tables, mdp is not None, policy)

    def _first_values(self, mdp: FiniteMDP, given: Any) -> Array:
        if given is None:
            given = max(0.0, float(steady_values(mdp, self.gamma)[0].max()))
            if not np.isfinite(given):
                raise ValueError(
                    "At gamma = 1 these rewards put no bound on the values. Give initial_value, or "
                    "use a gamma below 1."
                )
        values = np.asarray(given)
        if (
            values.dtype.kind not in "iuf"
            or values.shape not in ((), (mdp.n_states,))
            or not np.isfinite(values).all()
        ):
            raise ValueError(
                f"initial_value must be a finite number, or one for each of the {mdp.n_states:,} "
                f"states; got {given!r:.200}."
            )
        if self.gamma == 1 and (idle := resting_actions(mdp).any(axis=1) & (values > 0)).any():
            raise ValueError(
                f"At gamma = 1 RTDP could loop for ever at no cost from state "
                f"{mdp.name_states(idle)}, and never lose its optimism. Use a gamma below 1."
            )
        return np.where(mdp.terminal, 0.0, values)

    @property
    def values(self) -> Array:
        """The value of each state."""
        return np.array(self.memory.values)

    @property
    def updates(self) -> Array:
        """How often each state has been backed up."""
        return np.array(self.memory.updates)

    @property
    def policy(self) -> Array:
        """The greedy action in each state."""
        if self._mdp is None:
            return np.array(self.memory.saved_policy)
        return greedy(self._mdp, self.memory.values, self.gamma)

    def explain_divergence(self) -> str:
        """Return the likely cause."""
        return "The values are too large for floating point. Scale the rewards down."

    def check_memory(self) -> bool:
        """Return whether the values are finite and every saved action exists."""
        finite = bool(np.isfinite(self.memory.values).all())
        return finite and indices_within(self.memory.saved_policy, self.action_space.n)

    def get_state(self) -> dict[str, Any]:
        """Return the values, and the policy to play where there is no model."""
        self.memory.saved_policy[:] = self.policy
        return super().get_state() | {"attributes": {}}
