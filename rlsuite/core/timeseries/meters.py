"""Turns the readings of a cumulative meter into the energy between them."""

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.timeseries.grid import Intervals

#: The most readings that one fault is taken to last.
_LONGEST_FAULT = 2000


def looks_cumulative(values: Array) -> bool:
    """Return whether readings all but never fall."""
    changes = np.diff(values[~np.isnan(values)])
    return bool((changes > 0).sum() > 20 * max((changes < 0).sum(), 1))


def meter_intervals(times: Array, readings: Array) -> tuple[Intervals, dict[int, str]]:
    """Return the energy between readings, and what was wrong at each time where the meter fell.

    A fall that the meter makes good, by creeping back from a small dip or leaping back from a deep
    one, is a bad reading, and so is a brief leap. Any other fall is a reset or a new meter.
    """
    times, readings = times[~np.isnan(readings)], readings[~np.isnan(readings)]
    changes = np.diff(readings)
    rises = changes[changes > 0]
    usual = float(np.quantile(rises, 0.9)) if rises.size else 0.0
    good, faults = np.ones(len(readings), bool), {}
    for fall in (np.flatnonzero(changes < 0) + 1).tolist():
        if not good[fall]:
            continue
        earlier = np.flatnonzero(good[max(fall - _LONGEST_FAULT, 0) : fall])
        earlier += max(fall - _LONGEST_FAULT, 0)
        level, low = readings[earlier[-1]], readings[fall]
        if low >= level:
            continue
        ahead = readings[fall : fall + _LONGEST_FAULT] >= level
        dipped = int(ahead.argmax()) if ahead.any() else _LONGEST_FAULT
        leapt = earlier[readings[earlier] > low]
        back = fall + dipped
        leaps_back = ahead.any() and level - readings[back - 1] > max((level - low) / 2, 3 * usual)
        at_end = fall >= len(readings) - 3 and level > 100 * usual
        slight = level - low < 10 * usual
        if len(leapt) < min(dipped, 4, len(earlier)) and low > usual and not (leaps_back or slight):
            good[leapt] = False
            faults[int(times[leapt[0]])] = "the meter leaps and returns; left out"
        elif leaps_back or (ahead.any() and low > 0.9 * level and slight) or at_end:
            good[fall:back] = False
            faults[int(times[fall])] = "the meter dips; left out"
        else:
            faults[int(times[fall])] = "the meter starts again"
    times, readings = times[good], readings[good]
    energy = np.diff(readings)
    # After a reset the meter counts from zero. What passed while one was replaced is unknown.
    spans = np.diff(times) / (np.median(np.diff(times)) if energy.size else 1)
    from_zero = (readings[1:] >= 0) & (readings[1:] <= 5 * usual * np.maximum(spans, 1))
    energy = np.where(energy >= 0, energy, np.where(from_zero, readings[1:], np.nan))
    return Intervals(times[:-1], times[1:], energy), faults
