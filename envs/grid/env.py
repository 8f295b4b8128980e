"""The Gymnasium class of grid worlds."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.files import StrPath, read_text
from rlsuite.envs.finite.env import FiniteMDPEnv
from rlsuite.envs.grid.maps import GOAL, MAX_CELLS, map_text, parse_map
from rlsuite.envs.grid.named import NAMED, maze
from rlsuite.envs.grid.rules import Rules, grid_mdp


class GridEnv(FiniteMDPEnv):
    """A grid world: ``rlsuite/Grid-v0``.

    The observation is ``row * width + column``. Actions 0 to 3 are up, right, down and left; 4 to 7
    are up-right, down-right, down-left and up-left. An episode starts on a random S, terminates on
    a goal or a pit, and is cut after `max_episode_steps` (1,000). `info` is empty.

    A step pays one reward: that of the goal, pit, cliff, teleport or bump, or else minus the step
    cost. Options left out take the named grid's values, or those in brackets.

    Parameters
    ----------
    layout : str, path or list of rows
        A name from `NAMED`, "maze", a file, or the map itself: ``.`` floor, ``#`` wall, ``S``
        start, ``G`` goal, ``P`` pit, ``C`` cliff (back to the start), and teleports: any action on
        ``A`` leads to ``a``, and likewise for B, D, E, T, U, V and W.
    size : int or (int, int)
        The rows and columns of a maze [15].
    problem_seed : int
        Picks the maze.
    moves : {4, 8}
    slip : float
        The chance of moving in one of the two neighbouring directions instead [0].
    wind : sequence of int
        How many cells up each column pushes an agent that leaves it.
    step_cost, goal_reward, pit_reward, cliff_reward : float
        [0.01, 1, -1, -1]
    bump_reward : float
        For a move that goes nowhere [minus the step cost].
    teleport_rewards : dict
        By letter [minus the step cost].

    Attributes
    ----------
    cells : ndarray of shape (height, width)
        The map's character codes.
    mdp : FiniteMDP
    """

    def __init__(
        self,
        layout: StrPath | Sequence[str] = "four_rooms",
        *,
        size: int | tuple[int, int] | None = None,
        problem_seed: int = 0,
        moves: int | None = None,
        slip: float | None = None,
        wind: Sequence[int] | None = None,
        step_cost: float | None = None,
        goal_reward: float | None = None,
        pit_reward: float | None = None,
        cliff_reward: float | None = None,
        bump_reward: float | None = None,
        teleport_rewards: Mapping[str, float] | None = None,
        render_mode: str | None = None,
    ) -> None:
        given: dict[str, Any] = {
            "moves": moves,
            "slip": slip,
            "wind": wind,
            "step_cost": step_cost,
            "goal_reward": goal_reward,
            "pit_reward": pit_reward,
            "cliff_reward": cliff_reward,
            "bump_reward": bump_reward,
            "teleport_rewards": teleport_rewards,
        }
        self._from_file = False
        self.cells, preset = self._read(layout, size, problem_seed)
        self.shape = self.cells.shape
        self.rules = Rules(**preset | {k: v for k, v in given.items() if v is not None})
        super().__init__(grid_mdp(self.cells, self.rules), render_mode=render_mode)

    def _read(self, layout: Any, size: Any, problem_seed: int) -> tuple[Array, dict[str, Any]]:
        if isinstance(layout, list | tuple | np.ndarray):
            layout = "".join("".join(map(str, row)) + "\n" for row in layout)
        if not isinstance(layout, str | os.PathLike):
            raise ValueError(f"layout must be a name, a path or a map; got {layout!r}.")
        name = re.sub("[- ]", "_", layout.lower()) if isinstance(layout, str) else None
        if name == "maze":
            return maze(15 if size is None else size, problem_seed), {}
        if size is not None:
            raise ValueError('size applies only to layout="maze".')
        if name in NAMED:
            text, preset = NAMED[name]
            return parse_map(text), preset
        if isinstance(layout, os.PathLike) or os.path.isfile(layout):  # noqa: PTH113
            self._from_file = True
            return parse_map(read_text(layout, max_bytes=4 * MAX_CELLS), str(layout)), {}
        if "\n" not in layout and re.search("[a-z]{3}", layout):
            names = checks.unknown("layout", layout, [*NAMED, "maze"])
            raise ValueError(f"{names} There is no file of that name either.")
        return parse_map(layout), {}

    def portable_options(self) -> dict[str, Any]:
        """Return the map in place of its file's name."""
        return {"layout": map_text(self.cells)} if self._from_file else {}

    def check_time_limit(self, limit: int) -> None:
        """Warn if the nearest goal lies more than `limit` steps from the start."""
        if self.cells.size > limit and limit < self._steps_to_goal < np.inf:
            warnings.warn(
                f"The goal is {self._steps_to_goal:,.0f} steps from the start, but episodes are "
                f"cut after {limit:,}. Raise max_episode_steps, or set it to -1 for no limit.",
                stacklevel=4,
            )

    @cached_property
    def _steps_to_goal(self) -> float:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        mdp = self.mdp
        rows = mdp.offsets[:: mdp.n_actions].astype(np.int32)
        graph = csr_array((mdp.probabilities, mdp.next_states, rows), (mdp.n_states,) * 2)
        steps = dijkstra(graph, indices=np.flatnonzero(mdp.start), unweighted=True, min_only=True)
        return float(steps[self.cells.ravel() == GOAL].min(initial=np.inf))

    def new_painter(self) -> Any:
        """Return what draws this env."""
        from rlsuite.envs.grid.painter import GridPainter

        return GridPainter(self.cells, self.rules, self.mdp)

    def text(self) -> str:
        """Return the map, with @ where the agent stands."""
        cells = self.cells.copy()
        cells.flat[self.state[0]] = ord("@")
        return map_text(cells)
