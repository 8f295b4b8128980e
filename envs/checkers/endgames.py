"""Perfect play with few pieces, from tables that are built on first need and then cached."""

import functools
import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from rlsuite.core import checks
from rlsuite.core.archive import read_archive, write_archive
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.core.snapshots import checked_like
from rlsuite.envs.checkers import retrograde
from rlsuite.envs.checkers.bits import BLACK
from rlsuite.envs.checkers.board import DRAW, Board, Move
from rlsuite.envs.checkers.fen import Position
from rlsuite.envs.checkers.tables import (
    ARMY_STARTS,
    DRAWN,
    ENDS,
    MAX_PIECES,
    NO_TABLES,
    STARTS,
    UNUSED,
    Tables,
    locate,
    probe,
)

#: Raise it whenever the layout or the meaning of an entry changes.
_VERSION = 1
_probe, _locate, _opposed = jit(probe), jit(locate), jit(retrograde.opposed)


def cache_path(pieces: int) -> Path:
    """Return the file that holds the tables: in $RLSUITE_CACHE, or the user's cache folder."""
    folder = os.environ.get("RLSUITE_CACHE") or platformdirs.user_cache_path("rlsuite")
    return Path(folder) / f"checkers-endgames-{pieces}-v{_VERSION}.zip"


def load_tables(pieces: int) -> Tables:
    """Return the tables for up to `pieces` pieces, which is 0 for none."""
    pieces = checks.integer("The pieces of the endgame tables", pieces, 0, MAX_PIECES)
    return _tables(pieces, cache_path(pieces)) if pieces > 1 else NO_TABLES


@functools.cache
def _tables(pieces: int, path: Path) -> Tables:
    like = np.broadcast_to(np.uint8(0), ENDS[pieces])
    try:  # The archive's checksums show any damage, and the tables are then built again.
        saved = read_archive(path)
        plies, delay = (checked_like(name, saved[name], like) for name in ("plies", "delay"))
        return Tables(plies, delay, pieces)
    except (OSError, ValueError, KeyError):
        tables = retrograde.build(pieces)
    try:
        write_archive(path, {"plies": tables.plies, "delay": tables.delay})
    except OSError as error:
        message = f"The endgame tables cannot be kept: {error}. Set RLSUITE_CACHE to a folder."
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return tables


class Outcome(NamedTuple):
    """What perfect play gives the side to move."""

    #: 1 for a win, 0 for a draw and -1 for a loss.
    result: int
    #: The plies until the loser has no move, if no move count cut the game short. None if drawn.
    plies: int | None


class Endgames:
    """The exact result of every position with up to `pieces` pieces, from 2 to 5.

    The tables are built on first need, and kept in $RLSUITE_CACHE or the user's cache folder.
    """

    def __init__(self, pieces: int = 4) -> None:
        self.pieces = checks.integer("pieces", pieces, 2, MAX_PIECES)
        self.tables = load_tables(pieces)

    def covers(self, board: Board) -> bool:
        """Return whether a position has few enough pieces."""
        return (board.position.own | board.position.other).bit_count() <= self.pieces

    def probe(self, board: Board) -> Outcome:
        """Return the outcome of a position, counting the quiet plies already played."""
        if not self.covers(board):
            raise ValueError(f"{board.fen()} has more than the tables' {self.pieces} pieces.")
        position = board.position
        if not (position.own and position.other):
            return Outcome(1 if position.own else -1, 0)
        result, _ = _probe(self.tables, *position, board.quiet_plies)
        if result == 0 or board.result() == DRAW:
            return Outcome(0, None)
        return Outcome(result, int(self.tables.plies[_locate(*position)]))

    def loss(self, board: Board, move: Move | str) -> int:
        """Return how many half points a move throws away: 0, 1 or 2."""
        later = board.copy()
        later.push(move)
        return max(0, self.probe(board).result + self.probe(later).result)

    def census(self, own: int, other: int, *, kings_only: bool = False) -> dict[str, int]:
        """Count the "wins", "draws" and "losses" of `own` pieces to move against `other`.

        "longest_win" is in plies. No move count cuts a game short.
        """
        counts, block = np.zeros(256, np.int64), self._block(own, other)
        if kings_only:
            block = block[ARMY_STARTS[own, own] :, ARMY_STARTS[other, other] :]
        for row in block:
            counts += np.bincount(row, minlength=256)
        wins, losses = counts[1:DRAWN:2], counts[:DRAWN:2]
        return {
            "wins": int(wins.sum()),
            "draws": int(counts[DRAWN]),
            "losses": int(losses.sum()),
            "longest_win": 2 * int(np.flatnonzero(wins).max()) + 1,
        }

    def sample(self, own: int, other: int, count: int, *, seed: int | None = 0) -> list[Board]:
        """Return random positions of `own` Black pieces, to move, against `other` White ones."""
        block, rng = self._block(own, other), np.random.default_rng(seed)
        owns, others = retrograde.armies(own), retrograde.armies(other)
        boards: list[Board] = []
        while len(boards) < count:
            i, j = rng.integers(block.shape)
            if block[i, j] != UNUSED:
                position = Position(*_opposed(owns[i], others[j]), BLACK)
                boards.append(Board.from_position(position))
        return boards

    def _block(self, own: int, other: int) -> Array:
        checks.integer("own", own, 1, self.pieces - 1)
        checks.integer("other", other, 1, self.pieces - own)
        rows, columns = ARMY_STARTS[own, -1], ARMY_STARTS[other, -1]
        return self.tables.plies[STARTS[own, other] :][: rows * columns].reshape(rows, columns)
