"""Solves a `Model` with HiGHS, and proves how far the solution can be from the best.

The relaxation gives a bound, and rounding it gives a solution. Only if those lie too far apart
does branch and bound run. A long programme is solved stage by stage, and its bound is Lagrangian:
the rows that join two stages are priced instead of enforced, which is valid at any prices.
"""

from typing import Any, NamedTuple

import highspy
import numpy as np

from rlsuite.agents.home.programme import FIRST_CHOICE, Model
from rlsuite.core.arrays import Array
from rlsuite.core.progress import Progress

_TINY = 1e-7
_DIVE_ROUNDS = 8
#: Branch and bound stops here. Its bound is still true, but may be loose.
_MOST_NODES, _MOST_SECONDS = 300, 30.0


class Solution(NamedTuple):
    """Values of the variables, and a cost that no solution is below."""

    x: Array
    bound: float


class _Solver:
    """HiGHS holding the relaxation of a model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.highs: Any = highspy.Highs()
        self.set(output_flag=False, presolve="off", simplex_dual_edge_weight_strategy=1)
        matrix, (height, width) = model.matrix, model.matrix.shape
        bounds = model.cost, model.low, model.high, model.row_low, model.row_high
        entries = matrix.indptr, matrix.indices, matrix.data
        # Stored by columns, to be minimised, with no offset and no integers.
        self.highs.passModel(
            width, height, matrix.nnz, 1, 1, 0.0, *bounds, *entries, np.zeros(width, np.int32)
        )
        self.binary = np.flatnonzero(model.group >= 0).astype(np.int32)

    def set(self, **options: Any) -> None:
        for name, value in options.items():
            self.highs.setOptionValue(name, value)

    def run(self) -> Array:
        self.highs.run()
        if self.highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            self.highs.clearSolver()
            self.set(presolve="on")
            self.highs.run()
        if (status := self.highs.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
            raise ArithmeticError(
                f"HiGHS could not solve the house's programme ({status.name}). Check that its "
                "sizes and prices are of a realistic scale."
            )
        return np.array(self.highs.getSolution().col_value)

    def limit(self, variables: Array, low: Array, high: Array) -> None:
        self.highs.changeColsBounds(len(variables), variables, low, high)

    def rounded(self, x: Array, rounds: int = 1) -> Array:
        """Fix the binary variables in time order, solving again after each share of them."""
        in_time = self.binary[np.argsort(self.model.step[self.binary], kind="stable")]
        for share in np.array_split(in_time, rounds) if in_time.size else ():
            share = np.sort(share)
            values = _round(self.model, x)[share]
            self.limit(share, values, values)
            x = self.run()
        return x

    def release(self) -> None:
        self.limit(self.binary, self.model.low[self.binary], self.model.high[self.binary])

    def branch(self, x: Array, tolerance: float) -> Solution:
        """Improve a solution and the bound by branch and bound."""
        self.release()
        kinds = np.ones(self.binary.size, np.uint8)
        self.highs.changeColsIntegrality(self.binary.size, self.binary, kinds)
        self.set(presolve="on", mip_abs_gap=tolerance, mip_rel_gap=0.0)
        self.set(mip_max_nodes=_MOST_NODES, time_limit=self.highs.getRunTime() + _MOST_SECONDS)
        self.highs.setSolution(x.size, np.arange(x.size, dtype=np.int32), x)
        self.highs.run()
        info = self.highs.getInfo()
        if info.objective_function_value < self.model.cost @ x:
            x = np.array(self.highs.getSolution().col_value)
        return Solution(x, info.mip_dual_bound)


def _round(model: Model, x: Array) -> Array:
    """Round the binary variables. Each run of switches stays on for as long in all as it was."""
    values = x.copy()
    switches = np.flatnonzero(model.flows[:, 0] >= 0)
    on, off = x[model.flows[switches]].T.clip(0)
    values[switches] = np.where(
        on + off > _TINY, on / np.maximum(on + off, _TINY), x[switches] > 0.5
    )
    for group in np.unique(model.group[model.group >= 0]):
        members = np.flatnonzero(model.group == group)
        shares = values[members].clip(0, 1)
        if group < FIRST_CHOICE:
            values[members] = np.diff(np.floor(shares.round(6).cumsum() + 0.5), prepend=0).clip(
                0, 1
            )
        else:
            values[members] = (np.arange(members.size) == shares.argmax()) & (shares.sum() > 0.5)
    return values


def solve(model: Model, tolerance: float = np.inf) -> Solution:
    """Return a solution that is within `tolerance` of its bound, if that can be proved in time."""
    solver = _Solver(model)
    return _integral(solver, solver.run(), tolerance)


def _integral(
    solver: _Solver, relaxed: Array, tolerance: float, *, branch: bool = True
) -> Solution:
    cost = solver.model.cost
    bound, x = float(cost @ relaxed), solver.rounded(relaxed)
    if cost @ x - bound > tolerance:
        solver.release()
        x = min(x, solver.rounded(solver.run(), _DIVE_ROUNDS), key=lambda found: cost @ found)
    if cost @ x - bound > tolerance and branch:
        x, proved = solver.branch(x, tolerance)
        bound = max(bound, proved)
    return Solution(x, bound)


def solve_in_stages(model: Model, tolerance: float, stage: int, ahead: int) -> Solution:
    """Solve `stage` steps at a time, each looking `ahead` steps further."""
    by_row = model.matrix.tocsr()
    touched = model.step[by_row.indices]
    first, last = (
        reduce.reduceat(touched, by_row.indptr[:-1]) for reduce in (np.minimum, np.maximum)
    )
    joining = first // stage != last // stage
    starts = range(0, model.step.max() + 1, stage)
    x, prices, bound = np.zeros(model.cost.size), np.zeros(first.size), 0.0
    with Progress("Optimum") as progress:
        for number, start in enumerate(starts):
            end = start + stage
            rows = np.flatnonzero((last >= start) & (last < end + ahead))
            free = np.flatnonzero((model.step >= start) & (model.step < end + ahead))
            solver = _Solver(_part(model, by_row[rows], rows, free, x))
            relaxed = solver.run()
            duals = np.array(solver.highs.getSolution().row_dual)
            leaving = joining[rows] & (first[rows] >= start) & (first[rows] < end)
            prices[rows[leaving]] = duals[leaving]
            kept = model.step[free] < end
            found = _integral(solver, relaxed, tolerance / len(starts), branch=False)
            x[free[kept]] = found.x[kept]
            progress.update(0.6 * (number + 1) / len(starts))

        limits = np.where(prices > 0, model.row_low, model.row_high)
        prices[~np.isfinite(limits)] = 0.0
        bound += prices[prices != 0] @ limits[prices != 0]
        priced = model._replace(cost=model.cost - prices @ by_row)
        for number, start in enumerate(starts):
            rows = np.flatnonzero(~joining & (first // stage == number))
            free = np.flatnonzero((model.step >= start) & (model.step < start + stage))
            part = _part(priced, by_row[rows], rows, free, np.zeros_like(x))
            bound += part.cost @ _Solver(part).run()
            progress.update(0.6 + 0.4 * (number + 1) / len(starts))
    return Solution(x, float(bound))


def _part(model: Model, block: Any, rows: Array, free: Array, fixed: Array) -> Model:
    """Return some rows and variables of a model. `fixed` is zero for the free variables."""
    used, flows = block @ fixed, model.flows[free]
    return Model(
        block[:, free].tocsc(),
        *(values[free] for values in (model.cost, model.low, model.high)),
        model.row_low[rows] - used,
        model.row_high[rows] - used,
        model.step[free],
        model.group[free],
        np.where(flows >= 0, np.searchsorted(free, flows), -1),
    )
