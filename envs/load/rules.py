"""How an action becomes a forecast, and what that forecast earns."""

import math
from typing import NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.core.rng import below

#: An action a moves the naive forecast by sinh(STRETCH * a) usual errors: finely near zero, and by
#: 16 of them at most.
STRETCH = 3.5
#: Positions in the state. The latest forecast follows, in usual errors from the naive one.
ROW, LAST_ROW, PLAYED, SHIFTS = range(4)
INFO_KEYS = ("loss", "absolute_error", "naive_error", "steps_scored")


class LoadTables(NamedTuple):
    """One span's issues. `observation` has a row more, for what follows the last."""

    observation: Array
    naive: Array
    actual: Array
    scale: Array
    #: For each quantile, the price of a unit too few and of a unit too many.
    shortfall_price: Array
    surplus_price: Array
    #: The quantile that counts as the point forecast.
    middle: int
    #: The shift of each discrete action; empty if actions are continuous.
    adjustments: Array
    episode_length: int


def action_for(shifts: Array) -> Array:
    """Return the action that moves the naive forecast by these numbers of usual errors."""
    return np.asarray(np.clip(np.arcsinh(shifts) / STRETCH, -1, 1), np.float32)


@kernel
def _observe(tables: LoadTables, row: int, obs: Array) -> None:
    for i in range(obs.size):
        obs[i] = tables.observation[row, i]


@kernel
def reset(tables: LoadTables, state: Array, rng: Array, obs: Array, mask: Array) -> None:
    """Start at a random issue that leaves room for a whole episode."""
    row = below(rng, len(tables.scale) - tables.episode_length + 1)
    state[ROW], state[LAST_ROW], state[PLAYED] = row, row + tables.episode_length - 1, 0
    _observe(tables, row, obs)


@kernel
def step(
    tables: LoadTables,
    state: Array,
    action: Array,
    rng: Array,
    obs: Array,
    mask: Array,
    info: Array,
) -> tuple[float, bool, bool]:
    """Score a forecast on the steps that were measured, and move to the next issue."""
    row, levels = min(int(state[ROW]), len(tables.scale) - 1), tables.surplus_price.size
    scale, loss, point_error, naive_error, scored = tables.scale[row], 0.0, 0.0, 0.0, 0
    for i in range(state.size - SHIFTS):
        if tables.adjustments.size:
            shift = tables.adjustments[int(action[0])]
        else:
            shift = math.sinh(STRETCH * min(max(float(action[i]), -1.0), 1.0))
        state[SHIFTS + i], lead, level = shift, i // levels, i % levels
        missed = tables.actual[row, lead] - tables.naive[row, lead]
        if not math.isnan(missed):
            error = missed - scale * shift
            loss += max(tables.shortfall_price[level] * error, -tables.surplus_price[level] * error)
            if level == tables.middle:
                point_error, naive_error = point_error + abs(error), naive_error + abs(missed)
                scored += 1
    info[0], info[1], info[2], info[3] = loss / levels, point_error, naive_error, scored
    state[ROW], state[PLAYED] = row + 1, 1
    _observe(tables, row + 1, obs)
    return -loss / (levels * scale * max(scored, 1)), False, row >= state[LAST_ROW]
