"""The grids of the textbooks, and random mazes."""

from typing import Any

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.envs.grid.maps import FLOOR, GOAL, MAX_CELLS, START, WALL

_OPEN_RIGHT, _OPEN_LEFT, _OPEN_BOTH = (
    f"........G\n.........\n.........\n{wall}\n.........\n...S.....\n"
    for wall in ("########.", ".########", ".#######.")
)

#: Each name's map, and the rules that differ from the defaults.
NAMED: dict[str, tuple[str, dict[str, Any]]] = {
    # Russell and Norvig's 4x3 world, with rewards on the transitions.
    "russell_norvig": (
        """
        ...G
        .#.P
        S...
        """,
        {"slip": 0.2, "step_cost": 0.04},
    ),
    # Sutton and Barto (2018), example 3.5. It never terminates.
    "sutton_barto": (
        """
        .A.B.
        .....
        ...b.
        .....
        Sa...
        """,
        {"step_cost": 0, "bump_reward": -1, "teleport_rewards": {"A": 10, "B": 5}},
    ),
    # Example 4.1.
    "corners": (
        """
        GSSS
        SSSS
        SSSS
        SSSG
        """,
        {"step_cost": 1, "goal_reward": -1},
    ),
    # Example 6.6.
    "cliff": (
        """
        ............
        ............
        ............
        SCCCCCCCCCCG
        """,
        {"step_cost": 1, "goal_reward": -1, "cliff_reward": -100},
    ),
    # Example 6.5.
    "windy": (
        """
        ..........
        ..........
        ..........
        S......G..
        ..........
        ..........
        ..........
        """,
        {"step_cost": 1, "goal_reward": -1, "wind": (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)},
    ),
    # Example 8.1.
    "dyna_maze": (
        """
        .......#G
        ..#....#.
        S.#....#.
        ..#......
        .....#...
        .........
        """,
        {"step_cost": 0},
    ),
    # Examples 8.2 and 8.3.
    "blocking": (_OPEN_RIGHT, {"step_cost": 0, "change_to": _OPEN_LEFT, "change_step": 1000}),
    "shortcut": (_OPEN_LEFT, {"step_cost": 0, "change_to": _OPEN_BOTH, "change_step": 3000}),
    # The rooms of Sutton, Precup and Singh (1999), crossed from corner to corner.
    "four_rooms": (
        """
        #############
        #S....#.....#
        #.....#.....#
        #...........#
        #.....#.....#
        #.....#.....#
        ##.####.....#
        #.....###.###
        #.....#.....#
        #.....#.....#
        #...........#
        #.....#....G#
        #############
        """,
        {},
    ),
}


def maze(size: int | tuple[int, int], seed: int) -> Array:
    """Return a random maze with a start at the top left and a goal at the bottom right.

    Its corridors form a random spanning tree, so every cell can be reached.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    sides = [checks.integer("size", side, 2) for side in np.ravel(np.array(size, object))]
    if len(sides) not in (1, 2) or sides[0] * sides[-1] > MAX_CELLS:
        raise ValueError(
            f"size must be a side or (rows, columns), of at most {MAX_CELLS:,} cells; got {size}."
        )
    height, width = sides[0], sides[-1]
    numbers = np.arange(height * width, dtype=np.int32).reshape(height, width)
    rooms = numbers[::2, ::2]
    first = np.append(rooms[:, :-1], rooms[:-1])
    second = np.append(rooms[:, 1:], rooms[1:])
    weights = 1 + np.random.default_rng(checks.integer("problem_seed", seed)).random(first.size)
    tree = minimum_spanning_tree(coo_array((weights, (first, second)), (numbers.size,) * 2)).tocoo()
    cells = np.full((height, width), WALL, np.uint8)
    cells.flat[rooms] = cells.flat[(tree.row + tree.col) // 2] = FLOOR
    # An even side leaves one more row or column, which repeats the one before it.
    if height % 2 == 0:
        cells[-1] = cells[-2]
    if width % 2 == 0:
        cells[:, -1] = cells[:, -2]
    cells[0, 0], cells[-1, -1] = START, GOAL
    return cells
