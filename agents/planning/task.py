"""What every planner is given, and what it hands back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlsuite.agents.planning.bellman import EPSILON
from rlsuite.agents.planning.plan import Sweep
from rlsuite.core.arrays import Array
from rlsuite.core.mdp import FiniteMDP

_MOST_IN_HISTORY = 50_000_000


class Solution(NamedTuple):
    """Where a planner stopped, and whether it did so of its own accord."""

    values: Array
    policy: Array
    finished: bool
    #: A bound on the residual, rounding included, if the last sweep gave one.
    residual: float = np.inf


@dataclass
class Task:
    """A problem, how well to solve it, and the work done so far."""

    mdp: FiniteMDP
    gamma: float
    tol: float
    max_iter: int
    history: list[Sweep] | None = None
    iterations: int = 0
    backups: int = 0

    @property
    def spent(self) -> bool:
        """Whether no iteration is left."""
        return self.iterations >= self.max_iter

    def enough(self, values: Array) -> float:
        """Return the change in a sweep at which `tol` is met, or rounding allows no less."""
        wanted = self.tol if self.gamma == 1 else 0.9 * self.tol * (1 - self.gamma)
        size = max(-float(values.min()), float(values.max()))
        if not np.isfinite(size):
            raise ValueError("The values are too large for floating point. Scale the rewards down.")
        return max(wanted, 2 * EPSILON * size * self.mdp.widest**0.5)

    def count(self, values: Array, policy: Array, backups: int | None = None) -> None:
        """Record an iteration: by default, one sweep of the live states."""
        self.iterations += 1
        self.backups += self.mdp.n_live if backups is None else backups
        if self.history is not None:
            if len(self.history) * values.size > _MOST_IN_HISTORY:
                raise ValueError(
                    f"The history would hold over {_MOST_IN_HISTORY:,} values. Lower max_iter to "
                    f"{self.iterations - 1:,}, or solve without history."
                )
            self.history.append(Sweep(values.copy(), policy.copy()))
