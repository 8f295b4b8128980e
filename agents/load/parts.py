"""What the pieces of a forecaster share: saving, and the examples seen so far."""

from typing import Any

import numpy as np

from rlsuite.agents.load.features import Day, input_count
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.snapshots import checked_like
from rlsuite.envs.load.layout import Layout

_MOST_EXAMPLES = 36_000


class Part:
    """Something that learns. Its public attributes are arrays of a fixed shape, counts or parts."""

    def get_state(self) -> dict[str, Any]:
        """Return what has been learned."""
        return {
            name: value.get_state() if isinstance(value, Part) else value
            for name, value in vars(self).items()
            if not name.startswith("_")
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, checking it."""
        for name, value in vars(self).items():
            if isinstance(value, Part) and not name.startswith("_"):
                value.set_state(state[name])
            elif isinstance(value, np.ndarray) and not name.startswith("_"):
                value[...] = checked_like(name, state[name], value)
            elif isinstance(value, int) and not name.startswith("_"):
                setattr(self, name, checks.integer(name, state[name]))


class Expert(Part):
    """One way to forecast."""

    def forecast(self, day: Day) -> Array:
        """Return the relative load of each step ahead. It changes nothing that is saved."""
        raise NotImplementedError

    def learn(self, day: Day, leads: Array, load: Array) -> None:
        """Learn from an earlier issue, whose steps `leads` have now been measured."""


class Examples(Part):
    """The latest rows of inputs with their outcomes, in a ring.

    Neighbouring steps say much the same, so an issue gives about 24 / `thinning` of its steps, and
    other days give the steps between.
    """

    def __init__(self, layout: Layout, thinning: int = 1) -> None:
        self.inputs = np.zeros((_MOST_EXAMPLES // thinning, input_count(layout)), np.float32)
        self.targets = np.zeros(len(self.inputs), np.float32)
        self.count = 0
        self._stride = max(thinning * layout.horizon // 24, 1)
        self._per_day = layout.per_day
        #: About how many examples a day adds.
        self._daily = max(layout.horizon // self._stride, 1)

    def __len__(self) -> int:
        return min(self.count, len(self.targets))

    @property
    def days(self) -> int:
        """About how many days of examples have been added."""
        return self.count // self._daily

    def get_state(self) -> dict[str, Any]:
        """Return the rows that are in use."""
        kept = len(self)
        return {"count": self.count, "inputs": self.inputs[:kept], "targets": self.targets[:kept]}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, checking it."""
        self.count = checks.integer("count", state["count"])
        for name in "inputs", "targets":
            rows = getattr(self, name)[: len(self)]
            rows[...] = checked_like(name, state[name], rows)

    def add(self, day: Day, leads: Array, load: Array) -> None:
        """Keep the measured steps of an issue."""
        turn = day.origin // self._per_day
        leads = leads[(leads + turn + turn // 7 * (self._stride % 7 == 0)) % self._stride == 0]
        rows = (self.count + np.arange(len(leads))) % len(self.targets)
        self.inputs[rows] = day.inputs[leads] / 2
        self.targets[rows] = day.change(load)[leads].clip(-10, 10)
        self.count += len(leads)
