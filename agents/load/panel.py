"""Experts that forecast together, and learn from later observations how they did."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.load.blending import Blend, Calibration
from rlsuite.agents.load.features import Day, days_of
from rlsuite.agents.load.parts import Expert, Part
from rlsuite.core.arrays import Array
from rlsuite.core.snapshots import checked_like
from rlsuite.envs.load.layout import Layout

_SPIKE = 4.0


class Issued(NamedTuple):
    """One issue's forecasts of relative load. Steps ahead lie on the last axis."""

    #: A row for each expert.
    experts: Array
    point: Array
    #: A row for each quantile.
    quantiles: Array


class Panel(Part):
    """The whole of a forecaster's knowledge.

    It never sees a reward. It learns from the load that later observations show, so however long
    the horizon, it learns nothing before its time.
    """

    def __init__(
        self, layout: Layout, levels: tuple[float, ...], experts: Mapping[str, Expert]
    ) -> None:
        self.blend, self.calibration = Blend(layout, len(experts)), Calibration(layout, levels)
        self.negatives = 0
        self._layout, self._levels, self._experts = layout, levels, dict(experts)
        #: Issues whose steps have not all passed, each with the first step still to be learned.
        self._open: list[tuple[Day, Issued, int]] = []
        self._seen: set[int] = set()

    @property
    def weights(self) -> dict[str, float]:
        """Each expert's present weight, averaged over the horizon."""
        return dict(zip(self._experts, self.blend.weights.mean(axis=0).tolist(), strict=True))

    def forecast(self, day: Day) -> Issued:
        """Return the forecasts for a day, and change nothing."""
        experts = np.array([expert.forecast(day) for expert in self._experts.values()])
        point = experts[0] if len(experts) == 1 else day.load(self.blend.mix(day.change(experts)))
        offsets = self.calibration.offsets(day)
        quantiles = np.where(offsets == 0, point, day.load(day.change(point) + offsets))
        quantiles = np.maximum.accumulate(quantiles)
        if self.negatives or day.part["recent"].min() < 0 or day.part["last_week"].min() < 0:
            return Issued(experts, point, quantiles)
        return Issued(*(np.maximum(load, 0) for load in (experts, point, quantiles)))

    def issue(self, day: Day) -> Issued:
        """Learn from a day's observation, then forecast. No day is learned twice."""
        self.observe(day)
        issued = self.forecast(day)
        if day.origin not in self._seen:
            self._seen.add(day.origin)
            self._open.append((day, issued, 0))
        return issued

    def observe(self, now: Day) -> None:
        """Learn from the steps of earlier issues that an observation shows."""
        recent, horizon, still_open = now.part["recent"], self._layout.horizon, []
        self.negatives |= int(recent.min() < 0)
        for day, issued, first in self._open:
            passed = now.origin - day.origin
            leads = np.arange(max(first, passed - len(recent)), min(passed, horizon))
            leads = leads[now.part["measured"][leads - passed] > 0]
            if leads.size:
                load = np.zeros(horizon)
                load[leads] = recent[leads - passed] * now.level / day.level
                self._learn(day, issued, leads, load)
            if 0 <= passed < horizon:
                still_open.append((day, issued, max(first, passed)))
        self._open = still_open

    def _learn(self, day: Day, issued: Issued, leads: Array, load: Array) -> None:
        actual, point = day.change(load), day.change(issued.point)
        if len(self._experts) > 1:
            self.blend.learn(leads, actual - day.change(issued.experts), actual - point)
        self.calibration.learn(day, leads, actual - point, day.change(issued.quantiles) - point)
        # One reading far above all recent ones would bend a regression for months.
        peak = max(np.abs(day.part[name]).max() for name in ("recent", "last_week"))
        believed = leads[np.abs(load[leads]) <= (_SPIKE * peak or np.inf)]
        for expert in self._experts.values() if believed.size else ():
            expert.learn(day, believed, load)

    def get_state(self) -> dict[str, Any]:
        """Return what has been learned, and the issues that are still open."""
        return super().get_state() | {
            "experts": {name: expert.get_state() for name, expert in self._experts.items()},
            "open": [[day.observation, list(issued), first] for day, issued, first in self._open],
            "seen": np.array(sorted(self._seen), np.int64),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, checking it."""
        super().set_state(state)
        for name, expert in self._experts.items():
            expert.set_state(state["experts"][name])
        self._seen, self._open = set(map(int, state["seen"])), []
        blank = np.zeros(sum(self._layout.sizes.values()))
        for observation, saved, first in state["open"]:
            day = next(days_of(checked_like("An issue", observation, blank)[None], self._layout))
            pairs = zip(saved, self.forecast(day), strict=True)
            issued = Issued(*(checked_like("A forecast", *pair) for pair in pairs))
            self._open.append((day, issued, max(int(first), 0)))
