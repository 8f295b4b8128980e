"""The planners as agents, so that they can be evaluated, watched, saved and compared."""

from typing import Any, ClassVar, NamedTuple, Self

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.plan import Plan
from rlsuite.agents.planning.solver import solve
from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.online import CompiledAgent
from rlsuite.core.rng import legal_action
from rlsuite.core.snapshots import indices_within

_SAVED = (
    "method",
    "gamma",
    "start_value",
    "error_bound",
    "residual",
    "iterations",
    "converged",
    "gain",
)


class Planned(NamedTuple):
    """A value and an action for each state."""

    values: Array
    policy: Array


@kernel
def _act(plan: Planned, obs: Array, mask: Array, rng: Array, action: Array) -> None:
    planned = plan.policy[obs[0]]
    action[0] = planned if mask[planned] else legal_action(np.uint64(0), mask)


@kernel
def _update(plan: Planned, transition: Transition, rng: Array) -> int:
    return 0


@kernel
def _policy(
    plan: Planned, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    _act(plan, obs, mask, rng, action)


def planning_model(agent: Agent) -> FiniteMDP | None:
    """Return the model of an agent's env, whose states it must see; None if it has no env."""
    mdp = None if isinstance(agent.env, Detached) else FiniteMDP.from_env(agent.env)
    if not isinstance(agent.observation_space, gym.spaces.Discrete):
        raise ValueError(
            f"{type(agent).__name__} acts on state numbers, not on {agent.observation_space}. "
            'Make the env with observation="state".'
        )
    checks.integer("The number of states", agent.observation_space.n, 1, 2**28)
    return mdp


def steps_to_follow(steps: int | None, budget: dict[str, Any]) -> int | None:
    """Return the steps for a planner's `learn`, which needs no budget: none, if it has none."""
    no_other = budget.get("episodes") is None and budget.get("seconds") is None
    return 0 if steps is None and no_other else steps


class Planner(CompiledAgent):
    """An agent that reads its env's model and solves it. The options are those of `solve`.

    `learn()` plans. Given a budget, it then follows the plan for that long, which fills `history`.

    Attributes
    ----------
    plan : Plan or None
        With ``history=True``, the sweeps are in ``plan.history``.
    """

    kernels = Kernels(_act, _update, _policy)
    method: ClassVar[str] = "auto"

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        gamma: float = 0.99,
        tol: float = 1e-6,
        max_iter: int = 100_000,
        history: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        planning_model(self)  # An env without a model is refused now, not in `learn`.
        self._keeps_sweeps = checks.flag("history", history)
        self.gamma = checks.number("gamma", gamma, 0, 1)
        self.tol = checks.number("tol", tol, 0, above=True)
        self.max_iter = checks.integer("max_iter", max_iter, 1)
        self.plan: Plan | None = None
        count = int(self.observation_space.n)
        self.memory = Planned(np.zeros(count), np.zeros(count, np.int64))

    @property
    def values(self) -> Array:
        """The value of each state."""
        return np.array(self.memory.values)

    @property
    def policy(self) -> Array:
        """The action in each state."""
        return np.array(self.memory.policy)

    def learn(self, total_timesteps: int | None = None, **budget: Any) -> Self:
        """Solve the MDP, unless that is done. Then follow the plan for any budget given."""
        if self.plan is None:
            self.plan = solve(
                self.env,
                gamma=self.gamma,
                tol=self.tol,
                method=self.method,
                max_iter=self.max_iter,
                history=self._keeps_sweeps,
            )
            self.memory.values[:], self.memory.policy[:] = self.plan.values, self.plan.policy
        return super().learn(steps_to_follow(total_timesteps, budget), **budget)

    def check_memory(self) -> bool:
        """Return whether every planned action exists."""
        return indices_within(self.memory.policy, self.action_space.n)

    def get_state(self) -> dict[str, Any]:
        """Return the plan."""
        state = super().get_state()
        state["attributes"] = {}
        return state | {"plan": self.plan and {name: getattr(self.plan, name) for name in _SAVED}}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over a plan. Given an env, which may be another problem, `learn` plans again."""
        super().set_state(state)
        if state["plan"] and isinstance(self.env, Detached):
            self.plan = Plan(
                **{name: state["plan"][name] for name in _SAVED},
                values=self.values,
                policy=self.policy,
            )


class ValueIteration(Planner):
    """Plans by sweeping the Bellman optimality equation until the values settle."""

    method = "value_iteration"


class GaussSeidel(Planner):
    """Plans by value iteration in place, in the order of the states' numbers."""

    method = "gauss_seidel"


class PolicyIteration(Planner):
    """Plans by evaluating a policy exactly and improving it, until it stays the same."""

    method = "policy_iteration"


class ModifiedPolicyIteration(Planner):
    """Plans by policy iteration, with a few sweeps in place of each exact evaluation."""

    method = "modified_policy_iteration"


class LinearProgramming(Planner):
    """Plans by finding the least values that no action beats."""

    method = "linear_programming"


class RelativeValueIteration(Planner):
    """Plans for the best average reward a step, which is then ``plan.gain``."""

    method = "relative_value_iteration"

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        tol: float = 1e-6,
        max_iter: int = 100_000,
        history: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma=1.0, tol=tol, max_iter=max_iter, history=history, seed=seed)
