"""Solves a `Model` with HiGHS, and proves how far the solution can be from the best.

The relaxation gives a bound, and rounding it gives a solution. While those lie too far apart, a
guide offers better ones, then a local search runs, and last branch and bound. That, and a long
programme, go stage by stage with a Lagrangian bound: the rows that join two stages are priced
instead of enforced, which is valid at any prices.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import highspy
import numpy as np

from rlsuite.agents.home.programme import FIRST_CHOICE, Model
from rlsuite.core.arrays import Array
from rlsuite.core.progress import Progress

_TINY = 1e-7
_LONGEST_WHOLE_DAYS, _STAGE_DAYS, _AHEAD_DAYS = 35, 7, 5
_GUIDED_ROUNDS, _SWEEPS, _STRETCHES_APART = 6, 3, 4
#: Longer stages have fewer priced joins, and so a better bound, but take longer to branch on.
_BRANCHED_DAYS = 1, 1.5, 2.5
#: Up to this many binary variables, branching on the whole programme can pay.
_FEW_BINARIES = 200
#: Branching stops here. Its bound is still true, but may be loose.
_MOST_NODES, _MOST_CPU_SECONDS = 5000, 10.0
#: Turns prices for the rows into a bound, and values for the variables: NaN where it has none.
Guide: TypeAlias = Callable[[Array], tuple[float, Array]]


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

    def completed(self, values: Array) -> Array:
        """Fix the binary variables that have a value, and round the others."""
        values = values[self.binary]
        self.limit(self.binary, np.fmax(values, 0), np.fmin(values, 1))
        return self.rounded(self.run())

    def crossed(self, x: Array, rival: Array) -> Array:
        """Give the better of two solutions each stretch of the other's switches that pays."""
        x, rival = sorted((x, rival), key=self.model.cost.dot)
        steps, theirs = self.model.step[self.binary], rival[self.binary].round()
        change = theirs - x[self.binary].round()
        # A choice that moves is one change, from the earlier step to the later.
        moving = np.bincount(steps, change * (self.model.group[self.binary] >= FIRST_CHOICE))
        differ = np.union1d(steps[change != 0], np.flatnonzero(moving.cumsum()))
        stretches = np.split(differ, np.flatnonzero(np.diff(differ) > _STRETCHES_APART) + 1)
        places = (np.flatnonzero(np.isin(steps, stretch)) for stretch in stretches)
        return self._improved(x, ((at, theirs[at]) for at in places))

    def swapped(self, x: Array) -> Array:
        """Swap each two neighbouring switches that differ, if that pays."""
        groups, values = self.model.group[self.binary], x[self.binary].round()
        differ = (np.diff(groups) == 0) & (groups[1:] < FIRST_CHOICE) & (np.diff(values) != 0)
        pairs = np.flatnonzero(differ)[:, None] + [0, 1]
        return self._improved(x, ((at, 1 - values[at]) for at in pairs))

    def _improved(self, x: Array, changes: Iterable[tuple[Array, Array]]) -> Array:
        """Try changes to the binary variables in turn, and keep those that lower the cost."""
        values, least = x[self.binary].round(), self.model.cost @ x
        for places, others in changes:
            tried = values.copy()
            tried[places] = others
            self.limit(self.binary, tried, tried)
            self.highs.run()
            solved = self.highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
            if solved and self.highs.getObjectiveValue() < least - _TINY:
                x = np.array(self.highs.getSolution().col_value)
                values, least = tried, self.model.cost @ x
        return x

    def branch(self, found: Solution, tolerance: float) -> Solution:
        """Bring a solution and its bound within `tolerance`, if the nodes and seconds suffice."""
        model, binary, (x, bound) = self.model, self.binary, found
        if model.cost @ x - bound <= tolerance or not binary.size:
            return found
        self.limit(binary, model.low[binary], model.high[binary])
        self.highs.changeColsIntegrality(binary.size, binary, np.ones(binary.size, np.uint8))
        self.set(presolve="on", mip_abs_gap=tolerance, mip_rel_gap=0.0, mip_allow_restart=False)
        self.set(mip_max_nodes=_MOST_NODES, mip_pscost_minreliable=2)
        # HiGHS's own limit is on the wall clock, and would make the result depend on other work.
        deadline = time.thread_time() + _MOST_CPU_SECONDS
        self.highs.cbMipInterrupt.subscribe(lambda e: e.interrupt(time.thread_time() > deadline))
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


def solve_within(model: Model, tolerance: float, day: int, guide: Guide) -> Solution:
    """Return a solution and a bound, and try to bring them within `tolerance` of each other.

    `day` is the number of steps in a day. The cheap methods aim at half the tolerance.
    """
    if model.step.max() >= _LONGEST_WHOLE_DAYS * day:
        return solve_in_stages(model, tolerance, _STAGE_DAYS * day, _AHEAD_DAYS * day, guide)
    solver = _Solver(model)
    relaxed = solver.run()
    prices = duals = solver.duals()
    x, bound = solver.rounded(relaxed), float(model.cost @ relaxed)
    for round_ in range(_GUIDED_ROUNDS):
        if model.cost @ x - bound <= tolerance / 2:
            return Solution(x, bound)
        proved, values = guide(prices)
        rival, bound = solver.completed(values), max(bound, proved)
        # The next guide sees what this one's choices cost the other devices.
        prices = prices + (solver.duals() - prices) / (round_ + 3)
        x = solver.crossed(x, rival)
    for days in _BRANCHED_DAYS:
        for _ in range(_SWEEPS):
            x = solver.swapped(x) if model.cost @ x - bound > tolerance else x
        if model.cost @ x - bound > tolerance:
            proved, values = _Stages(model, round(days * day)).branch(duals, tolerance / 2)
            x, bound = solver.crossed(x, solver.completed(values)), max(bound, proved)
    found = Solution(x, bound)
    return solver.branch(found, tolerance) if solver.binary.size <= _FEW_BINARIES else found


def solve_in_stages(
    model: Model, tolerance: float, stage: int, ahead: int, guide: Guide
) -> Solution:
    """Solve a long programme `stage` steps at a time, each looking `ahead` steps further."""
    stages = _Stages(model, stage)
    x, prices = stages.solve(ahead)
    bound, duals = stages.bound(prices)
    if model.cost @ x - bound > tolerance:
        proved, values = guide(duals)
        bound = max(bound, proved)
        for swap in False, True:
            if model.cost @ x - bound > tolerance:
                x = min(x, stages.solve(ahead, values, swap=swap)[0], key=model.cost.dot)
    return Solution(x, bound)


class _Stages:
    """A model cut into stages of `length` steps."""

    def __init__(self, model: Model, length: int) -> None:
        self._model, self._length, self._by_row = model, length, model.matrix.tocsr()
        touched = model.step[self._by_row.indices]
        self._first = np.minimum.reduceat(touched, self._by_row.indptr[:-1])
        self._last = np.maximum.reduceat(touched, self._by_row.indptr[:-1])
        self._joining = self._first // length != self._last // length

    def _each(self, label: str) -> Iterator[tuple[int, int]]:
        steps = int(self._model.step.max()) + 1
        with Progress(label) as progress:
            for start in range(0, steps, self._length):
                progress.update(start / steps)
                yield start, start + self._length

    def solve(
        self, ahead: int, values: Array | None = None, *, swap: bool = False
    ) -> tuple[Array, Array]:
        """Return a solution, and the earlier stage's duals for the rows between stages.

        Each stage is rounded, then crossed with a guide's `values`, and searched if `swap`.
        """
        model, first, last = self._model, self._first, self._last
        x, prices = np.zeros(model.cost.size), np.zeros(first.size)
        choices = model.group >= FIRST_CHOICE
        for start, end in self._each("Optimum"):
            rows = np.flatnonzero((last >= start) & (last < end + ahead))
            free = np.flatnonzero((model.step >= start) & (model.step < end + ahead))
            solver = _Solver(_part(model, self._by_row[rows], rows, free, x), end)
            relaxed = solver.run()
            leaving = self._joining[rows] & (first[rows] >= start) & (first[rows] < end)
            prices[rows[leaving]] = solver.duals()[leaving]
            found, kept = solver.rounded(relaxed), model.step[free] < end
            if values is not None:
                # A choice that was open in the stage before may have been made there.
                begun = np.isin(model.group[free], model.group[choices & (model.step < start)])
                guided = solver.completed(np.where(begun, np.nan, values[free]))
                found = solver.crossed(found, guided)
            x[free[kept]] = (solver.swapped(found) if swap else found)[kept]
        return x, prices

    def _apart(self, costs: Array) -> Iterator[tuple[Array, Array, _Solver]]:
        """Yield each stage's own rows, its variables, and a solver for them at these costs."""
        model = self._model._replace(cost=costs)
        for start, end in self._each("Bound"):
            rows = np.flatnonzero(~self._joining & (self._first >= start) & (self._first < end))
            free = np.flatnonzero((model.step >= start) & (model.step < end))
            yield rows, free, _Solver(_part(model, self._by_row[rows], rows, free, 0 * costs))

    def bound(self, prices: Array) -> tuple[float, Array]:
        """Return the bound that `prices` on the rows between stages give, and every row's dual."""
        (bound, costs), duals = self._model.priced(prices), prices.copy()
        for rows, free, solver in self._apart(costs):
            bound += float(costs[free] @ solver.run())
            duals[rows] = solver.duals()
        return bound, duals

    def branch(self, duals: Array, tolerance: float) -> tuple[float, Array]:
        """Branch on each stage by itself. Return a bound and the switches, as a `Guide` does."""
        bound, costs = self._model.priced(duals * self._joining)
        values, stages = np.zeros_like(costs), []
        for _, free, solver in self._apart(costs):
            relaxed = solver.run()
            found = Solution(solver.rounded(relaxed), float(costs[free] @ relaxed))
            stages.append((free, solver, found))
        losses = np.array([costs[free] @ x - least for free, _, (x, least) in stages]).clip(_TINY)
        for (free, solver, found), share in zip(stages, losses / losses.sum(), strict=True):
            values[free], proved = solver.branch(found, tolerance * (share + 1 / len(stages)) / 2)
            bound += proved
        return float(bound), np.where(self._model.group < FIRST_CHOICE, values.round(), np.nan)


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
