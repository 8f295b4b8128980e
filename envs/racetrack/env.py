"""The Gymnasium class of the racetrack."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlsuite.core import checks
from rlsuite.core.files import StrPath
from rlsuite.envs.finite.env import FiniteMDPEnv
from rlsuite.envs.grid.maps import FLOOR, GOAL, START, WALL, map_text, read_map
from rlsuite.envs.racetrack.rules import racetrack_mdp

TRACKS = {
    # The small track of Barto, Bradtke and Singh (1995).
    "barto_small": """
        ################################GGG
        ################################...
        ################################...
        ################################...
        ################################...
        S..................................
        S..................................
        S..................................
        S..................................
        ####...............................
        ########...........................
        ############.......................
        """,
    "corner": """
        ##......G
        #.......G
        ........G
        ....#####
        ...######
        ...######
        SSS######
        """,
}


class RacetrackEnv(FiniteMDPEnv):
    """A car that must cross the finish in few steps: ``rlsuite/Racetrack-v0``.

    The observation numbers the position and velocity; `cars` decodes it. Action
    ``3 * (down + 1) + (right + 1)`` changes each part of the velocity by -1, 0 or 1, and the car
    then moves by its velocity. Every step pays -1. An episode starts at rest on a random S, and a
    car that touches a wall on its way starts again likewise. It terminates on touching a G, and is
    cut after `max_episode_steps` (1,000). `info` is empty.

    Parameters
    ----------
    track : str, path or list of rows
        A name from `TRACKS`, a file, or the map itself: ``.`` road, ``#`` wall, ``S`` start and
        ``G`` finish.
    slip : float
        The chance that the velocity stays as it is, whatever the action.
    max_speed : int, optional
        A limit on each part of the velocity.

    Attributes
    ----------
    cars : ndarray of shape (n_states - 1, 4)
        Each state's row, column and speeds down and right. The last state is the finish.
    mdp : FiniteMDP

    References
    ----------
    Barto, Bradtke and Singh (1995), "Learning to act using real-time dynamic programming".
    Sutton and Barto (2018), example 8.6.
    """

    def __init__(
        self,
        track: StrPath | Sequence[str] = "barto_small",
        *,
        slip: float = 0.1,
        max_speed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.cells, _, self._from_file = read_map("track", track, TRACKS, str.maketrans("Xx", "##"))
        if (foreign := ~np.isin(self.cells, (FLOOR, WALL, START, GOAL))).any():
            row, column = np.argwhere(foreign)[0]
            raise ValueError(
                f"Row {row + 1} of the track has {chr(self.cells[row, column])!r} in cell "
                f"{column + 1}. Use . road, # wall, S start and G finish."
            )
        limit = self.cells.size if max_speed is None else checks.integer("max_speed", max_speed, 1)
        mdp, self.cars = racetrack_mdp(self.cells, checks.number("slip", slip, 0, 1), limit)
        super().__init__(mdp, render_mode=render_mode)

    def portable_options(self) -> dict[str, Any]:
        """Return the map in place of its file's name."""
        return {"track": map_text(self.cells)} if self._from_file else {}

    def new_painter(self) -> Any:
        """Return what draws this env."""
        from rlsuite.envs.racetrack.painter import RacetrackPainter

        return RacetrackPainter(self.cells, self.cars, self.mdp)

    def text(self) -> str:
        """Return the map, with @ where the car stands, and its velocity."""
        if self.state[0] == len(self.cars):
            return map_text(self.cells) + "finished\n"
        row, column, down, right = self.cars[self.state[0]]
        cells = self.cells.copy()
        cells[row, column] = ord("@")
        return map_text(cells) + f"velocity {down} down, {right} right\n"
