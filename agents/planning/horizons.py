"""Planners for other aims than a discount: a finite horizon, and the average reward."""

import numpy as np

from rlsuite.agents.planning.bellman import sweep, tables_of
from rlsuite.agents.planning.graph import can_reach
from rlsuite.agents.planning.task import Solution, Task
from rlsuite.agents.planning.undiscounted import may_end, one_hot
from rlsuite.core.arrays import Array
from rlsuite.core.mdp import FiniteMDP

_MOST_IN_SCHEDULE = 10**9
#: Moving only this far each sweep makes every chain aperiodic, and changes no answer.
_DAMPING = 0.8


def backward_induction(task: Task, horizon: int) -> tuple[Solution, Array]:
    """Return the values with `horizon` steps to go, and the best action at each step."""
    mdp, tables = task.mdp, tables_of(task.mdp)
    if horizon * mdp.n_states > _MOST_IN_SCHEDULE:
        raise ValueError(
            f"An action for each of {mdp.n_states:,} states at {horizon:,} steps is over the limit "
            f"of {_MOST_IN_SCHEDULE:,}. Shorten the horizon, or plan with a discount."
        )
    schedule = np.zeros((horizon, mdp.n_states), np.min_scalar_type(-mdp.n_actions))
    values, earlier = np.zeros(mdp.n_states), np.zeros(mdp.n_states)
    policy = np.zeros(mdp.n_states, np.int64)
    for step in reversed(range(horizon)):
        sweep(tables, values, task.gamma, earlier, policy)
        values, earlier, schedule[step] = earlier, values, policy
        task.count(values, policy)
    task.enough(values)  # It refuses values that overflowed.
    return Solution(values, policy, True), schedule


def relative_value_iteration(task: Task) -> tuple[Solution, float, float]:
    """Return relative values, the best average reward a step, and a bound on its error.

    The end of an episode leads to a new start. Values are relative to that of the start.

    References
    ----------
    Puterman (1994), "Markov Decision Processes", section 8.5.
    """
    mdp, tables, live = task.mdp, tables_of(task.mdp), ~task.mdp.terminal
    values, backed_up = np.zeros(mdp.n_states), np.zeros(mdp.n_states)
    policy = np.zeros(mdp.n_states, np.int64)
    while True:
        # The start is worth zero, just as a sweep takes the end of an episode to be.
        sweep(tables, values, 1.0, backed_up, policy)
        gains = backed_up - values
        low, high = float(gains[live].min()), float(gains[live].max())
        finished = (high - low) / 2 <= task.enough(backed_up)
        task.count(values, policy)
        if finished or task.spent:
            return Solution(values, policy, finished), (low + high) / 2, (high - low) / 2
        if task.iterations >= 64 and task.iterations.bit_count() == 1:
            _require_one_gain(mdp, policy, gains - (low + high) / 2, (high - low) / 4)
        values += _DAMPING * gains
        values -= live * (mdp.start @ values)


def _require_one_gain(mdp: FiniteMDP, policy: Array, excess: Array, margin: float) -> None:
    """Refuse an MDP once some states are sure to earn more than others ever can."""
    live = ~mdp.terminal

    def kept_from(chosen: Array, targets: Array) -> Array:
        reach = can_reach(mdp, chosen, live & targets)
        if (reach & (mdp.start > 0)).any():
            reach = can_reach(mdp, chosen, reach | may_end(mdp, chosen))
        return np.asarray(live & ~reach)

    poor = kept_from(mdp.legal, excess > -margin)
    rich = kept_from(one_hot(mdp, policy), excess < margin)
    if poor.any() and rich.any():
        raise ValueError(
            f"There is no one best average reward: from state {mdp.name_states(poor)} it is lower "
            f"than from state {mdp.name_states(rich)}. Plan with a discount instead."
        )
