"""When to import and when to export, by dynamic programming over the battery's charge.

Where export pays more than import, or a price is negative, the best battery turns round every few
steps. A relaxation lets it turn within a step, and branching drowns in patterns that cost nearly
the same. So the equations of building, tank and car are priced instead of enforced, which gives a
bound at any prices, and what is left is solved exactly: the battery, the appliance and the meter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlsuite.agents.home.schedule import Priced, Schedule
from rlsuite.core.arrays import Array
from rlsuite.envs.home.settlement import BATTERY

#: The appliance's state is one of these, or else the steps for which it will still run.
_IDLE, _WAITING = 0, -1
_ROUNDING = 1e-9
#: Evenly spaced charges at which costs are found, beside those at which they bend upwards.
_CHARGES = 200


class Curve(NamedTuple):
    """A cost that is linear between rising `kwh`, and infinite beyond them."""

    kwh: Array
    cost: Array

    def at(self, kwh: Array) -> Array:
        """Return the cost of each of `kwh`."""
        beyond = (kwh < self.kwh[0] - _ROUNDING) | (kwh > self.kwh[-1] + _ROUNDING)
        return np.where(beyond, np.inf, np.interp(kwh, self.kwh, self.cost))

    def corners(self) -> Array:
        """Return the ends, and where the curve bends upwards. Only there can it have a minimum."""
        kwh, cost = self
        share = (kwh[1:-1] - kwh[:-2]) / (kwh[2:] - kwh[:-2])
        keep = np.ones(kwh.size, bool)
        keep[1:-1] = cost[:-2] + share * (cost[2:] - cost[:-2]) - cost[1:-1] > _ROUNDING / 100
        return kwh[keep]


class _Move(NamedTuple):
    """A way through a step, with its cost for each change of the battery's charge."""

    buying: bool
    running: bool
    next_state: int
    curve: Curve


def best_switching(schedule: Schedule, duals: Array) -> tuple[float, Array]:
    """Return a bound on the schedule's cost, and the binary variables that reach it.

    `duals` has a price for each row of the model. The values are NaN for all that is left open.
    """
    priced = schedule.priced(duals)
    steps = _Steps(schedule, priced)
    held, terms = schedule.home.battery.store, schedule.outlook.terms
    charges = np.unique(np.linspace(0, held.capacity_kwh, _CHARGES))
    ends = np.unique([0, held.start_kwh, held.capacity_kwh])
    lacking = held.start_kwh - ends
    charge, credit = terms[BATTERY][1:3] if terms else (0.0, 0.0)
    last = Curve(ends, lacking * np.where(lacking > 0, charge, credit))

    # The cost of all that follows a step's start, for each state of the appliance.
    future = [dict.fromkeys(states, last) for states in steps.states]
    for step in reversed(range(len(future) - 1)):
        for state in future[step]:
            ways = [(m.curve, future[step + 1][m.next_state]) for m in steps.moves(step, state)]
            kept_kwh, cost = _before(ways, held.kept * charges)
            future[step][state] = Curve(kept_kwh / held.kept, cost)

    (state,), kwh = future[0], schedule.first_battery_kwh
    bound = priced.constant + float(future[0][state].at(np.array(kwh)))
    buying, starting, charging = np.zeros((3, len(future) - 1))
    for step, after in enumerate(future[1:]):
        kwh, options = held.kept * kwh, []
        for move in steps.moves(step, state):
            changes = np.append(move.curve.kwh, after[move.next_state].corners() - kwh)
            costs = move.curve.at(changes) + after[move.next_state].at(kwh + changes)
            options.append((costs.min(), changes[costs.argmin()], move))
        _, change, move = min(options, key=lambda option: option[0])
        buying[step], starting[step] = move.buying, move.running and state == _WAITING
        charging[step] = change > 0 if abs(change) > _ROUNDING else np.nan
        kwh, state = kwh + change, move.next_state
    return bound, schedule.binaries(buying=buying, start=starting, charging=charging)


def _before(ways: list[tuple[Curve, Curve]], charges: Array) -> Curve:
    """Return the least cost of a step and all that follows, by the charge before the step.

    The best change is a corner of the step's curve, or leads to a corner of the future's. Between
    the charges where those coincide the result is concave, so its chords are never too high.
    """
    corners = [after.corners()[:, None] for _, after in ways]
    met = [(to - step.kwh).ravel() for (step, _), to in zip(ways, corners, strict=True)]
    kwh = np.sort(np.concatenate([charges, *met]).clip(0, charges[-1]))
    kwh = kwh[np.diff(kwh, prepend=-1) > _ROUNDING / 2]
    costs = []
    for (step, after), to in zip(ways, corners, strict=True):
        costs.append(step.cost[:, None] + after.at(kwh + step.kwh[:, None]))
        costs.append(step.at(to - kwh) + np.interp(to, *after))
    return Curve(kwh, np.vstack(costs).min(axis=0))


class _Steps:
    """What each step can cost, if every flow but the battery's and the appliance's is priced."""

    def __init__(self, schedule: Schedule, priced: Priced) -> None:
        self._home, future = schedule.home, schedule.outlook
        # Where import is paid for, the heat pump would heat and cool at once.
        self._paid = (future.price < 0) & self._home.conditioned
        self._merit = [
            (buying, *_merit_order(schedule, priced, buying, {idle: self._paid}))
            for idle in ("heating", "cooling")
            for buying in (False, True)
        ]
        self._loaded = {first for first, _ in future.loads}
        self._last_chances = {first + choices - 1 for first, choices in future.loads}
        #: The states that the appliance can be in as each step starts, and at the end.
        self.states = [{self._resting(0)}]
        for step in range(len(future.price)):
            ways = (way for state in self.states[step] for way in self._ways(step, state))
            self.states.append({next_state for _, next_state in ways})

    def _resting(self, step: int) -> int:
        return _WAITING if step in self._loaded else _IDLE

    def _ways(self, step: int, state: int) -> Iterator[tuple[bool, int]]:
        """Yield whether the appliance runs in a step, and its next state."""
        if state == _IDLE:
            yield False, self._resting(step + 1)
            return
        left = (self._home.appliance.run_steps if state == _WAITING else state) - 1
        yield True, left or self._resting(step + 1)
        if state == _WAITING and step not in self._last_chances:
            yield False, _WAITING

    def moves(self, step: int, state: int) -> Iterator[_Move]:
        """Yield the ways through a step that starts with the appliance in `state`."""
        held, most_kw, one_way = self._home.battery
        for running, next_state in self._ways(step, state):
            for buying, spare_kw, costs in self._merit[: 4 if self._paid[step] else 2]:
                knots = spare_kw[step] - running * self._home.appliance.power_kw
                low, high = max(knots[0], -most_kw), min(knots[-1], most_kw)
                if low <= high + _ROUNDING:
                    kw = np.unique(np.append(knots, 0).clip(low, high))
                    kwh = held.hours * np.where(kw > 0, kw * one_way, kw / one_way)
                    curve = Curve(kwh, np.interp(kw, knots, costs[step]))
                    yield _Move(buying, running, next_state, curve)


def _merit_order(
    schedule: Schedule, priced: Priced, buying: bool, idle: dict[str, Array]
) -> tuple[Array, Array]:
    """Return, for each step, rising kW that battery and appliance could draw, and their cost.

    With all flows at full power, each kW more comes from the cheapest source that is left: a flow
    that gives way, or the grid. `idle` has the steps at which some flows stay off.
    """
    future, hours, flows = schedule.outlook, schedule.home.hours, priced.flows
    most_kw = np.column_stack(
        [np.where(idle.get(name, False), 0, flows[name][0]) for name in flows]
    )
    worth = np.column_stack([worth[buying] for _, worth in flows.values()])
    most_out = np.full(len(worth), schedule.home.grid.export_limit_kw)
    least_kw, room_kw = (0 * most_out, schedule.most_import_kw) if buying else (-most_out, most_out)
    price = hours * (future.price if buying else future.export_price)
    widths, slopes = np.column_stack([most_kw, room_kw]), np.column_stack([worth, price])
    order = slopes.argsort(axis=1)
    widths, slopes = (np.take_along_axis(each, order, axis=1) for each in (widths, slopes))
    first_kw = least_kw + future.pv_kw - future.load_kw - most_kw.sum(axis=1)
    first_cost = least_kw * price + buying * priced.buying - (most_kw * worth).sum(axis=1)
    kw, cost = np.column_stack([first_kw, widths]), np.column_stack([first_cost, widths * slopes])
    return kw.cumsum(axis=1), cost.cumsum(axis=1)
