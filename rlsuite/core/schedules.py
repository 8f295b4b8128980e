"""Step sizes and exploration rates that change as learning goes on.

Pass one wherever an agent takes `step_size` or `epsilon`. A schedule follows the steps or visits so
far, never the argument of `learn`, so two short calls equal one long one.
"""

import math
from typing import Any, NamedTuple

from rlsuite.core import checks
from rlsuite.core.hints import rarely
from rlsuite.core.jit import kernel

__all__ = ["constant", "exponential", "linear", "per_visit"]

CONSTANT, HARMONIC, POLYNOMIAL, LINEAR, EXPONENTIAL = range(5)


class Schedule(NamedTuple):
    """A rate that moves from `start` to `end`. Make one with the functions of this module."""

    kind: int
    start: float
    end: float
    scale: float
    power: float = 1.0

    def __call__(self, count: float) -> float:
        """Return the rate after `count` steps or visits."""
        return rate(self, count, count)

    def __repr__(self) -> str:
        if self.kind == CONSTANT:
            return repr(self.start)
        if self.kind in (LINEAR, EXPONENTIAL):
            shape = "linear({}, {}, steps={:g})", "exponential({}, {}, half_life={:g})"
            return shape[self.kind == EXPONENTIAL].format(self.start, self.end, self.scale)
        return f"per_visit({self.start}, {self.end}, scale={self.scale:g}, power={self.power:g})"


def constant(value: float) -> Schedule:
    """Return a rate that never changes."""
    return _checked(CONSTANT, value, value, 1.0)


def linear(start: float, end: float, *, steps: float) -> Schedule:
    """Return a rate that reaches `end` in a straight line after `steps` steps, and stays there."""
    return _checked(LINEAR, start, end, checks.number("steps", steps, 0, above=True))


def exponential(start: float, end: float, *, half_life: float) -> Schedule:
    """Return a rate whose distance from `end` halves every `half_life` steps."""
    return _checked(EXPONENTIAL, start, end, checks.number("half_life", half_life, 0, above=True))


def per_visit(
    start: float = 1.0, end: float = 0.0, *, scale: float = 1.0, power: float = 1.0
) -> Schedule:
    """Return ``end + (start - end) * (scale / (scale + n)) ** power`` after n earlier visits.

    A step size counts visits to the state and action; an exploration rate counts visits to the
    state. With the defaults a step size gives the sample average.
    """
    power = checks.number("power", power, 0, above=True)
    scale = checks.number("scale", scale, 0, above=True)
    return _checked(HARMONIC if power == 1 else POLYNOMIAL, start, end, scale)._replace(power=power)


def _checked(kind: int, start: float, end: float, scale: float) -> Schedule:
    return Schedule(kind, checks.number("start", start), checks.number("end", end), scale)


_BY_NAME: dict[str, Any] = {f.__name__: f for f in (constant, linear, exponential, per_visit)}


def as_schedule(name: str, value: Any, low: float = 0.0, high: float = 1.0) -> Schedule:
    """Check an option that is a number, a schedule, or a table such as a study file holds.

    The table names the function under "schedule", beside its arguments.
    """
    if isinstance(value, dict):
        arguments = dict(value)
        make = _BY_NAME[checks.choice("schedule", arguments.pop("schedule", None), _BY_NAME)]
        for key in arguments:
            checks.choice(f"{make.__name__} option", key, checks.parameter_names(make))
        value = make(**arguments)
    if not isinstance(value, Schedule):
        return constant(checks.number(name, value, low, high))
    return Schedule(
        checks.integer(f"The kind of {name}", value.kind, CONSTANT, EXPONENTIAL),
        checks.number(f"The start of {name}", value.start, low, high),
        checks.number(f"The end of {name}", value.end, low, high),
        checks.number(f"The scale of {name}", value.scale, 0, above=True),
        checks.number(f"The power of {name}", value.power, 0, above=True),
    )


@kernel
def rate(schedule: Schedule, steps: float, visits: float) -> float:
    """Return the rate after `steps` earlier steps and `visits` earlier visits."""
    if schedule.start == schedule.end:  # A further test of `kind` would make a slow jump table.
        return schedule.start
    if not rarely(schedule.kind > HARMONIC):
        left = schedule.scale / (schedule.scale + visits)
    elif schedule.kind == POLYNOMIAL:
        left = math.pow(schedule.scale / (schedule.scale + visits), schedule.power)
    elif schedule.kind == LINEAR:
        left = max(0.0, 1.0 - steps / schedule.scale)
    else:
        left = math.exp(-math.log(2.0) * steps / schedule.scale)
    return schedule.end + (schedule.start - schedule.end) * left
