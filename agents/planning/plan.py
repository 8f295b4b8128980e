"""What a planner returns."""

from base64 import b64encode
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.planning.bellman import action_values, tables_of
from rlsuite.core.arrays import Array
from rlsuite.core.env import CompiledEnv
from rlsuite.core.mdp import FiniteMDP


class Sweep(NamedTuple):
    """A planner's values and policy after one iteration. An action of -1 is not chosen yet."""

    values: Array
    policy: Array


@dataclass(frozen=True, eq=False)
class Plan:
    """The solution of a finite MDP.

    Attributes
    ----------
    start_value : float
        The expected value of the start distribution.
    values : ndarray of shape (n_states,)
    policy : ndarray of shape (n_states,)
        An action for each state; 0 in terminal states.
    error_bound : float
        No value is further than this from the true one. It is infinite where none is known.
    residual : float
        The most that a value would change in one more sweep.
    iterations : int
    converged : bool
    backups : int
        How many times the sweeps updated a state.
    gain : float or None
        From relative value iteration: the best average reward a step, to within `residual`.
    schedule : ndarray of shape (horizon, n_states), or None
        From backward induction: the action at each step. `values` and `policy` are the first's.
    history : list of Sweep, or None
        The start and each iteration, if asked for.
    """

    method: str
    gamma: float
    start_value: float
    values: Array = field(repr=False)
    policy: Array = field(repr=False)
    error_bound: float
    residual: float
    iterations: int
    converged: bool
    backups: int = field(default=0, repr=False)
    gain: float | None = None
    schedule: Array | None = field(default=None, repr=False)
    history: list[Sweep] | None = field(default=None, repr=False)
    mdp: FiniteMDP | None = field(default=None, repr=False)
    #: The env that was solved, if it can draw the plan.
    env: CompiledEnv | None = field(default=None, repr=False)

    @cached_property
    def action_values(self) -> Array:
        """The value of taking each action and then following the plan; -inf if it is illegal."""
        if self.mdp is None or self.schedule is not None or self.gain is not None:
            raise ValueError("Only a plan for a discount, fresh from solve, has action values.")
        return action_values(tables_of(self.mdp), self.values, self.gamma)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """Return the action in one state or a batch, as stable-baselines3's `predict` does.

        With a `schedule`, the second result counts the steps: pass it back as `state`. The
        schedule starts again when the horizon is over.
        """
        states = np.asarray(observation)
        if states.dtype.kind not in "iu" or ((states < 0) | (states >= self.values.size)).any():
            raise ValueError(
                f"States are numbered 0 to {self.values.size - 1}; got {observation!r}."
            )
        if self.policy.ndim == 2:
            raise ValueError("This plan evaluates a random policy. Draw from the rows of `policy`.")
        if self.schedule is None:
            return self.policy[states], state
        steps = np.zeros(states.shape, np.int64) if state is None else np.asarray(state)
        if episode_start is not None:
            steps = np.where(np.reshape(episode_start, states.shape), 0, steps)
        return self.schedule[steps % len(self.schedule), states].astype(np.int64), steps + 1

    def _repr_html_(self) -> str:
        """Show a notebook the plan on its env's picture, or else a table of states."""
        import pandas as pd

        from rlsuite.core.drawing import png

        names = "method", "gamma", "start_value", "gain", "error_bound", "iterations", "converged"
        summary = pd.DataFrame([{name: getattr(self, name) for name in names}]).dropna(axis=1)
        heading = str(summary.to_html(index=False))
        if self.env is not None:
            picture = b64encode(png(self.env.picture(self))).decode()
            return f'{heading}<img alt="Values and policy" src="data:image/png;base64,{picture}">'
        table = pd.DataFrame({"value": self.values, "action": self.policy.tolist()})
        return heading + str(table.to_html(max_rows=20))
