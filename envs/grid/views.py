"""The kernels of grids that are seen through features or sensors, or whose walls change."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rlsuite.core.arrays import Array
from rlsuite.core.contracts import NO_LIMIT, Dynamics
from rlsuite.core.jit import kernel
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.mdp_sampler import reset, step
from rlsuite.core.rng import uniform
from rlsuite.envs.grid.maps import WALL
from rlsuite.envs.grid.rules import MOVES

OBSERVATIONS = ("state", "coordinates", "one_hot", "sensors")
#: Positions in the state array. `PLACE` is the cell's number, plus the map's size after a change.
PLACE, CLOCK = range(2)
_MOST_ONE_HOT = 2500


class GridView(NamedTuple):
    """A sampler of a grid's maps, one after the other, and what the agent sees in each cell."""

    sampler: Any
    readings: Array
    #: The chance that each entry of a reading is flipped.
    noise: float
    #: After this many steps, episodes start `shift` states further on: in the second map.
    change_step: int
    shift: int


def features(kind: str, maps: list[Array]) -> tuple[Array, tuple[str, ...], spaces.Space[Any]]:
    """Return each cell's reading in each map, the names of its entries, and their space."""
    shape, size = maps[0].shape, maps[0].size
    readings: Array
    names: tuple[str, ...]
    space: spaces.Space[Any]
    if kind == "sensors":
        around = list(MOVES.items())[:4]
        walls = np.pad(np.array(maps) == WALL, ((0, 0), (1, 1), (1, 1)), constant_values=True)
        seen = [np.roll(walls, np.negative(move), (1, 2))[:, 1:-1, 1:-1] for _, move in around]
        readings = np.stack(seen, -1, dtype=np.float32).reshape(-1, 4)
        return readings, tuple(f"wall_{name}" for name, _ in around), spaces.MultiDiscrete([2] * 4)
    if kind == "coordinates":
        readings, names = np.indices(shape).reshape(2, -1).T, ("row", "column")
        space = spaces.Box(0, np.maximum(np.subtract(shape, 1), 1).astype(np.float32))
    elif kind == "one_hot":
        if size > _MOST_ONE_HOT:
            raise ValueError(
                f'observation="one_hot" is for grids of up to {_MOST_ONE_HOT:,} cells; this one '
                f'has {size:,}. Use "coordinates" or "state".'
            )
        cells = np.flatnonzero((np.array(maps) != WALL).any(axis=0))
        readings = np.arange(size)[:, None] == cells
        names = tuple("at_{}_{}".format(*divmod(cell, shape[1])) for cell in cells)
        space = spaces.Box(0, 1, (cells.size,))
    else:
        readings, names, space = np.arange(size)[:, None], ("state",), spaces.Discrete(size)
    return np.tile(readings.astype(np.float32, order="C"), (len(maps), 1)), names, space


def view_dynamics(
    mdps: list[FiniteMDP], readings: Array, noise: float, change_step: int
) -> Dynamics:
    """Return dynamics that play the first MDP, and the last once `change_step` steps are over."""
    mdp = mdps[0] if len(mdps) == 1 else _side_by_side(*mdps)
    plain, shift = mdp.dynamics, mdp.n_states - mdps[0].n_states
    params = GridView(plain.params, readings, noise, change_step, shift)
    state = np.array([plain.state[0], 0], np.int64)
    return Dynamics(_reset, _step, params, state, (0, [mdp.n_states - 1, NO_LIMIT]))


def _side_by_side(first: FiniteMDP, second: FiniteMDP) -> FiniteMDP:
    return FiniteMDP(
        n_actions=first.n_actions,
        offsets=np.append(first.offsets, second.offsets[1:] + first.offsets[-1]),
        probabilities=np.append(first.probabilities, second.probabilities),
        next_states=np.append(first.next_states, second.next_states + first.n_states),
        rewards=np.append(first.rewards, second.rewards),
        terminated=np.append(first.terminated, second.terminated),
        start=np.pad(first.start, (0, second.n_states)),
    )


@kernel
def _observe(view: GridView, state: Array, rng: Array, obs: Array) -> None:
    for i in range(obs.size):
        reading = view.readings[state[PLACE], i]
        obs[i] = 1 - reading if view.noise > 0 and uniform(rng) < view.noise else reading


# The sampler observes the state's number, so the state array can stand in for its observation.
@kernel
def _reset(view: GridView, state: Array, rng: Array, obs: Array, mask: Array) -> None:
    reset(view.sampler, state, rng, state, mask)
    if state[CLOCK] >= view.change_step:
        state[PLACE] += view.shift
    _observe(view, state, rng, obs)


@kernel
def _step(
    view: GridView, state: Array, action: Array, rng: Array, obs: Array, mask: Array, info: Array
) -> tuple[float, bool, bool]:
    result = step(view.sampler, state, action, rng, state, mask, info)
    state[CLOCK] += 1
    _observe(view, state, rng, obs)
    return result
