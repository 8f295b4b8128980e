"""What a planner returns."""

from dataclasses import dataclass, field

from rlsuite.core.arrays import Array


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
        No value is further than this from the optimal one. It is infinite where none is known.
    residual : float
        The most that a value would change in one more sweep.
    iterations : int
    converged : bool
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
