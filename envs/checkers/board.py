"""The board and its moves, for use from Python."""

import functools
import re
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.envs.checkers import game as games
from rlsuite.envs.checkers import rules
from rlsuite.envs.checkers.bits import BITS, BLACK, BOARD, index_of, offset, squares_of
from rlsuite.envs.checkers.fen import Position, read_fen, write_fen
from rlsuite.envs.checkers.game import KEYS, KINGS, LOST, OTHER, OWN, QUIET, REPEATED, SIDE, STALLED

COLOURS = ("black", "white")
#: Results as PDN gives them. In English checkers "1-0" is a win for Black, who moves first.
WINS, DRAW, UNFINISHED = ("1-0", "0-1"), "1/2-1/2", "*"
_START = Position(games.BLACK_START, games.WHITE_START, 0, BLACK)
_MOVE = re.compile(r"[0-9]{1,3}(?:\s*[-x:×–]\s*[0-9]{1,3}){1,9}", re.IGNORECASE)
_legal, _play, _status = jit(games.legal), jit(games.play), jit(games.status)
_set_up = jit(games.set_up)


@dataclass(frozen=True)
class Move:
    """A whole move. `str` gives "11-15", or "10x19x26" with every landing square.

    Attributes
    ----------
    path : tuple of int
        The square that the piece leaves, and each that it lands on.
    captured : tuple of int
        The squares of the pieces that it takes, in order.
    """

    path: tuple[int, ...]
    captured: tuple[int, ...] = ()
    code: int = field(default=0, compare=False)

    @classmethod
    def from_code(cls, code: int) -> Self:
        """Unpack a move of the generator."""
        bit, route = code >> BITS & 63, code >> rules.ROUTE
        step = offset(route & 3)
        if code & BOARD == 1 << bit | 1 << bit + step:
            return cls((index_of(bit) + 1, index_of(bit + step) + 1), (), code)
        path, captured, left = [bit], [], code & BOARD ^ 1 << bit
        while left != 1 << path[-1]:
            step, route = offset(route & 3), route >> 2
            captured.append(path[-1] + step)
            path.append(path[-1] + 2 * step)
            left ^= 1 << captured[-1]
        landings, taken = (tuple(index_of(b) + 1 for b in bits) for bits in (path, captured))
        return cls(landings, taken, code)

    def __str__(self) -> str:
        return ("x" if self.captured else "-").join(map(str, self.path))

    def __repr__(self) -> str:
        return f"Move({self})"


_move_of = functools.lru_cache(4096)(Move.from_code)


@functools.lru_cache(64)
def _moves_in(position: bytes) -> tuple[Move, ...]:
    codes = np.empty(rules.MAX_MOVES, np.int64)
    count = _legal(np.frombuffer(position, np.int64).copy(), codes)
    return tuple(sorted(map(_move_of, codes[:count].tolist()), key=lambda move: move.path))


class Board:
    """A game of English checkers. Black stands on 1 to 12, and moves first.

    As in tournament play, moves can still be made once a draw could be claimed: ask `result`.

    Parameters
    ----------
    fen : str, optional
        The position to start from, as for `from_fen`. By default, the usual one.

    Attributes
    ----------
    move_stack : list of Move
        The moves made so far.
    """

    def __init__(self, fen: str | None = None) -> None:
        self._start(_START if fen is None else read_fen(fen), 0)

    def _start(self, position: Position, quiet: int) -> None:
        self._states = [np.zeros(games.SIZE, np.int64)]
        _set_up(self.state, *position, quiet)
        self.move_stack: list[Move] = []

    @classmethod
    def from_fen(cls, fen: str, *, quiet_plies: int = 0) -> Self:
        """Set up a position such as "B:W18,K26:B1-4", after `quiet_plies` of the 80 that draw."""
        return cls.from_position(read_fen(fen), checks.integer("quiet_plies", quiet_plies, 0, 80))

    @classmethod
    def from_position(cls, position: Position, quiet_plies: int = 0) -> Self:
        """Set up a position that is known to be sound."""
        board = cls.__new__(cls)
        board._start(position, quiet_plies)
        return board

    @classmethod
    def from_state(cls, state: Array) -> Self:
        """Take up a game from an array that kernels wrote."""
        board = cls.__new__(cls)
        board._states, board.move_stack = [state[: games.SIZE].copy()], []
        return board

    @property
    def state(self) -> Array:
        """The array that kernels read. Do not write to it."""
        return self._states[-1]

    @property
    def position(self) -> Position:
        """The pieces and the side to move."""
        return Position(*self.state[[OWN, OTHER, KINGS, SIDE]].tolist())

    @property
    def turn(self) -> str:
        """The side to move: "black" or "white"."""
        return COLOURS[int(self.state[SIDE])]

    @property
    def move_number(self) -> int:
        """The number of the move to be made: 1 at the start, and one more after each of White's."""
        return (len(self.move_stack) + int(self._states[0][SIDE])) // 2 + 1

    @property
    def last_path(self) -> tuple[int, ...]:
        """The squares of the last move, or none before the first."""
        return self.move_stack[-1].path if self.move_stack else ()

    @property
    def quiet_plies(self) -> int:
        """The plies since a capture or a man's move, up to the 80 that draw."""
        return int(self.state[QUIET])

    def pieces(self) -> dict[int, str]:
        """Return the piece on each occupied square: "b" or "w", in capitals for a king."""
        own, other, kings, side = self.position
        found = dict.fromkeys(squares_of(own), "bw"[side])
        found |= dict.fromkeys(squares_of(other), "wb"[side])
        return found | {square: found[square].upper() for square in squares_of(kings)}

    def fen(self) -> str:
        """Return the position in PDN's notation."""
        return write_fen(self.position)

    def legal_moves(self) -> list[Move]:
        """Return the legal moves in order of their squares. Each route of a capture is a move."""
        return list(_moves_in(self.state[:KEYS].tobytes()))

    def readings(self, text: str) -> list[Move]:
        """Return the legal moves that a text could mean, one for each position that they reach.

        Only the squares count, since many files write "x" for "-". A capture may leave out
        landing squares.
        """
        if not _MOVE.fullmatch(text.strip().rstrip("!?")):
            raise ValueError(f"{text!r:.60} is not a move. Write it as 11-15, or 10x19x26.")
        path = tuple(map(int, re.findall("[0-9]+", text)))
        found: dict[int, Move] = {}
        for move in self.legal_moves():
            if move.path == path:
                return [move]
            landings = iter(move.path[1:-1])
            ends_fit = (move.path[0], move.path[-1]) == (path[0], path[-1])
            if ends_fit and all(square in landings for square in path[1:-1]):
                found.setdefault(move.code & BOARD, move)
        return list(found.values())

    def parse(self, move: Move | str) -> Move:
        """Return the legal move that is meant, or raise `ValueError`."""
        if isinstance(move, Move):
            found = [legal for legal in self.legal_moves() if legal == move]
        elif isinstance(move, str):
            found = self.readings(move)
        else:
            raise TypeError(f'A move is a Move or a text such as "11-15"; got {move!r:.60}.')
        if len(found) > 1:
            raise ValueError(f"{move} is ambiguous. Write {' or '.join(map(str, found))}.")
        if not found:
            legal = self.legal_moves()
            rest = f"The legal moves are {checks.some(legal, 20)}" if legal else "There is no move"
            raise ValueError(f"{move} is illegal in {self.fen()}. {rest}.")
        return found[0]

    def notation(self, move: Move | str) -> str:
        """Return a legal move as PDN writes it: its two ends, unless another move shares them."""
        move = self.parse(move)
        ends = move.path[0], move.path[-1]
        alike = sum((legal.path[0], legal.path[-1]) == ends for legal in self.legal_moves())
        return str(Move(ends, move.captured) if alike == 1 else move)

    def push(self, move: Move | str) -> Move:
        """Make a move, given as a `Move` or a text such as "11-15", and return it as a `Move`.

        An illegal or ambiguous one raises `ValueError` and changes nothing.
        """
        move, state = self.parse(move), self.state.copy()
        _play(state, move.code)
        self._states.append(state)
        self.move_stack.append(move)
        return move

    def pop(self) -> Move:
        """Take back the last move, and return it."""
        if not self.move_stack:
            raise IndexError("There is no move to take back.")
        self._states.pop()
        return self.move_stack.pop()

    def result(self) -> str:
        """Return "1-0" if Black has won, "0-1" if White has, "1/2-1/2", or "*" in play."""
        status = _status(self.state)
        return WINS[1 - int(self.state[SIDE])] if status == LOST else DRAW if status else UNFINISHED

    def is_game_over(self) -> bool:
        """Return whether the game has been won or drawn."""
        return bool(_status(self.state))

    def verdict(self) -> str:
        """Return how the game stands, in words."""
        side = int(self.state[SIDE])
        endings = {
            LOST: f"{COLOURS[1 - side].title()} wins",
            REPEATED: "Draw by repetition",
            STALLED: "Draw by the forty-move rule",
        }
        return endings.get(_status(self.state), f"{self.turn.title()} to move")

    def perft(self, depth: int, *, merge_routes: bool = False) -> int:
        """Count the sequences of `depth` moves, ignoring draws.

        With `merge_routes`, two ways round the same captured pieces count once.
        """
        depth = checks.integer("depth", depth, 0, 30)
        if 2 <= depth <= 10:
            return rules.perft(*self.position, depth, bool(merge_routes))
        if depth == 0:
            return 1
        same = 2**rules.ROUTE if merge_routes else 2**63
        total, board = 0, self.copy()
        for move in {move.code % same: move for move in self.legal_moves()}.values():
            board.push(move)  # A deep count goes in parts, so that Ctrl-C gets through.
            total += board.perft(depth - 1, merge_routes=merge_routes)
            board.pop()
        return total

    def copy(self) -> Self:
        """Return a board that goes its own way from here."""
        board = self.from_state(self.state)
        board._states, board.move_stack = self._states.copy(), self.move_stack.copy()
        return board

    __copy__ = copy

    def root(self) -> Self:
        """Return the board as it was before the first move of `move_stack`."""
        return self.from_state(self._states[0])

    def __str__(self) -> str:
        """Return a diagram of the pieces, beside one of the squares' numbers."""
        pieces, lines = self.pieces(), []
        for row in range(8):
            squares, indent = range(4 * row + 1, 4 * row + 5), "" if row % 2 else "  "
            drawn = "".join(f"{pieces.get(square, '.'):4}" for square in squares)
            lines.append(indent + drawn + "".join(f"{square:4}" for square in squares).rjust(20))
        return "\n".join(lines)

    def _repr_png_(self) -> bytes:
        """Show the board in a notebook."""
        from rlsuite.core.drawing import png
        from rlsuite.envs.checkers.painter import picture

        return png(picture(self, self.last_path))

    def __repr__(self) -> str:
        return f"Board({self.fen()!r})"


def require_move(board: Board) -> Array:
    """Return the state of a board whose side to move has a move."""
    if not isinstance(board, Board):
        raise TypeError(f"Give a Board, such as Board(fen); got {board!r:.80}.")
    if not board.legal_moves():
        raise ValueError(f"{board.turn.title()} has no move in {board.fen()}: the game is over.")
    return board.state
