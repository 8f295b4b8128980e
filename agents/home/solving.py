"""Solves a `Model` with HiGHS, and proves how far the solution can be from the best.

The relaxation gives a bound, and rounding it gives a solution. Only if those lie too far apart
does branch and bound run. That, and a long programme, go stage by stage with a Lagrangian bound:
the rows that join two stages are priced instead of enforced, which is valid at any prices.
"""

from typing import Any, NamedTuple

import highspy
import numpy as np

from rlsuite.agents.home.programme import FIRST_CHOICE, Model
from rlsuite.core.arrays import Array
from rlsuite.core.progress import Progress

_TINY = 1e-7
_LONGEST_WHOLE_DAYS, _STAGE_DAYS, _AHEAD_DAYS = 14, 7, 2
#: Branch and bound stops here. Its bound is still true, but may be loose.
_STAGE_NODES, _STAGE_SECONDS, _WHOLE_NODES, _WHOLE_SECONDS = 500, 10.0, 20_000, 60.0
#: Up to this many binary variables, branching on the whole is quicker than by days.
_FEW_BINARIES = 200


class Solution(NamedTuple):
    """Values of the variables, and a cost that no solution is below."""

    x: Array
    bound: float


class _Solver:
    """HiGHS holding the relaxation of a model. Variables from step `until` on stay relaxed."""

    def __init__(self, model: Model, until: float = np.inf) -> None:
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
        self.binary = np.flatnonzero((model.group >= 0) & (model.step < until)).astype(np.int32)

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

    def duals(self) -> Array:
        return np.array(self.highs.getSolution().row_dual)

    def limit(self, variables: Array, low: Array, high: Array) -> None:
        self.highs.changeColsBounds(len(variables), variables, low, high)

    def rounded(self, x: Array) -> Array:
        """Fix the binary variables near a relaxed solution, and solve for the rest."""
        if not self.binary.size:
            return x
        values = _round(self.model, x)[self.binary]
        self.limit(self.binary, values, values)
        return self.run()

    def integral(self, relaxed: Array, tolerance: float) -> Solution:
        """Round a relaxed solution, and branch if that loses too much."""
        found = Solution(self.rounded(relaxed), float(self.model.cost @ relaxed))
        return self.branch(found, tolerance, _STAGE_NODES, _STAGE_SECONDS)

    def branch(self, found: Solution, tolerance: float, nodes: int, seconds: float) -> Solution:
        """Bring a solution and its bound within `tolerance`, if the nodes and seconds suffice."""
        model, binary, (x, bound) = self.model, self.binary, found
        if model.cost @ x - bound <= tolerance:
            return found
        self.limit(binary, model.low[binary], model.high[binary])
        self.highs.changeColsIntegrality(binary.size, binary, np.ones(binary.size, np.uint8))
        self.set(presolve="on", mip_abs_gap=tolerance, mip_rel_gap=0.0, mip_allow_restart=False)
        self.set(mip_max_nodes=nodes, time_limit=seconds, mip_pscost_minreliable=2)
        self.highs.setSolution(x.size, np.arange(x.size, dtype=np.int32), x)
        self.highs.run()
        info = self.highs.getInfo()
        if info.objective_function_value < model.cost @ x:
            x = np.array(self.highs.getSolution().col_value)
        return Solution(x, max(bound, info.mip_dual_bound))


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


def solve(model: Model) -> Solution:
    """Return the relaxation's bound, and the solution that rounding it gives."""
    solver = _Solver(model)
    relaxed = solver.run()
    return Solution(solver.rounded(relaxed), float(model.cost @ relaxed))


def solve_within(model: Model, tolerance: float, day: int) -> Solution:
    """Return a solution and a bound, which branching tries to bring within `tolerance`.

    `day` is the number of steps in a day. A programme of over a fortnight is only rounded.
    """
    if model.step.max() >= _LONGEST_WHOLE_DAYS * day:
        return solve_in_stages(model, np.inf, _STAGE_DAYS * day, _AHEAD_DAYS * day)
    solver = _Solver(model)
    relaxed, duals = solver.run(), solver.duals()
    x, bound = solver.rounded(relaxed), float(model.cost @ relaxed)
    if model.cost @ x - bound > tolerance and solver.binary.size > _FEW_BINARIES:
        better, proved = solve_in_stages(model, tolerance, day, day, duals)
        x, bound = min(x, solver.rounded(better), key=model.cost.dot), max(bound, proved)
    return solver.branch(Solution(x, bound), tolerance, _WHOLE_NODES, _WHOLE_SECONDS)


def solve_in_stages(
    model: Model, tolerance: float, stage: int, ahead: int, duals: Array | None = None
) -> Solution:
    """Solve `stage` steps at a time, each looking `ahead` steps further.

    The rows between stages are priced at `duals`, or else at the duals of the earlier stage.
    """
    by_row = model.matrix.tocsr()
    touched = model.step[by_row.indices]
    first = np.minimum.reduceat(touched, by_row.indptr[:-1])
    last = np.maximum.reduceat(touched, by_row.indptr[:-1])
    joining = first // stage != last // stage
    starts = range(0, model.step.max() + 1, stage)
    x, prices, bound = np.zeros(model.cost.size), np.zeros(first.size), 0.0
    switched = np.unique(model.step[(model.group >= 0) & (model.group < FIRST_CHOICE)] // stage)
    share = tolerance / (switched.size or len(starts))
    with Progress("Optimum") as progress:
        for number, start in enumerate(starts):
            end = start + stage
            rows = np.flatnonzero((last >= start) & (last < end + ahead))
            free = np.flatnonzero((model.step >= start) & (model.step < end + ahead))
            part = _part(model, by_row[rows], rows, free, x)
            if duals is not None:  # They also say what the window's last state is worth.
                beyond = duals * (last >= end + ahead)
                part = part._replace(cost=part.cost - (beyond @ by_row)[free])
            solver = _Solver(part, end)
            relaxed = solver.run()
            leaving = joining[rows] & (first[rows] >= start) & (first[rows] < end)
            prices[rows[leaving]] = (solver.duals() if duals is None else duals[rows])[leaving]
            kept = model.step[free] < end
            x[free[kept]] = solver.integral(relaxed, share).x[kept]
            progress.update(0.6 * (number + 1) / len(starts))

        limits = np.where(prices > 0, model.row_low, model.row_high)
        prices[~np.isfinite(limits)] = 0.0
        bound += prices[prices != 0] @ limits[prices != 0]
        priced = model._replace(cost=model.cost - prices @ by_row)
        for number, start in enumerate(starts):
            rows = np.flatnonzero(~joining & (first // stage == number))
            free = np.flatnonzero((model.step >= start) & (model.step < start + stage))
            solver = _Solver(_part(priced, by_row[rows], rows, free, np.zeros_like(x)))
            bound += solver.integral(solver.run(), share).bound
            progress.update(0.6 + 0.4 * (number + 1) / len(starts))
    return Solution(x, float(bound))


def _part(model: Model, block: Any, rows: Array, free: Array, fixed: Array) -> Model:
    """Return some rows and variables of a model. `fixed` is zero for the free variables."""
    used, flows = block @ fixed, model.flows[free]
    return Model(
        block[:, free].tocsc(),
        model.cost[free],
        model.low[free],
        model.high[free],
        model.row_low[rows] - used,
        model.row_high[rows] - used,
        model.step[free],
        model.group[free],
        np.where(flows >= 0, np.searchsorted(free, flows), -1),
    )
