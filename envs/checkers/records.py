"""A recorded game, and how it is written as PDN 3.0."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from rlsuite.core.files import StrPath, replacing
from rlsuite.envs.checkers.board import DRAW, UNFINISHED, WINS, Board, Move

_FOR_BLACK = {WINS[0]: 1, DRAW: 0, WINS[1]: -1}


@dataclass
class Game:
    """A game or a problem. `str` gives it as PDN.

    Attributes
    ----------
    tags : dict
    moves : list of Move
        The main line.
    comments : dict
        The comment that follows each number of plies.
    marks : dict
        The mark, such as "??", on the move that completes each number of plies.
    number : int
        Its place in the file that it was read from, counted from 1.
    """

    tags: dict[str, str] = field(default_factory=dict)
    moves: list[Move] = field(default_factory=list)
    comments: dict[int, str] = field(default_factory=dict)
    marks: dict[int, str] = field(default_factory=dict)
    number: int = field(default=1, compare=False)

    @classmethod
    def from_board(cls, board: Board, **tags: str) -> Self:
        """Return the game that has been played on a board."""
        start = board.root().fen()
        set_up = {} if start == Board().fen() else {"FEN": start}
        return cls(
            tags | {"Result": tags.get("Result", board.result())} | set_up, board.move_stack[:]
        )

    @property
    def result(self) -> str:
        """The recorded result: "1-0" if Black won, "0-1", "1/2-1/2", or "*"."""
        return self.tags.get("Result", UNFINISHED)

    @property
    def black_result(self) -> int | None:
        """1 if Black won, -1 if White did, 0 for a draw, and None if unknown."""
        return _FOR_BLACK.get(self.result)

    def board(self) -> Board:
        """Return the board at the start."""
        return Board.from_fen(self.tags["FEN"]) if self.tags.get("FEN") else Board()

    def end(self) -> Board:
        """Return the board after the last move."""
        board = self.board()
        for move in self.moves:
            board.push(move)
        return board

    def __str__(self) -> str:
        board = self.board()
        tags = self.tags | {"GameType": "21"} | ({"FEN": board.fen()} if "FEN" in self.tags else {})
        lines = [f'[{_tag_name(name)} "{_escaped(value)}"]' for name, value in tags.items()]
        words, ahead = self._comment(0), int(board.turn == "white")
        for ply, move in enumerate(self.moves):
            number, white = divmod(ply + ahead, 2)
            if not white or ply == 0:
                words.append(f"{number + 1}{'...' if white else '.'}")
            words += [board.notation(move) + self.marks.get(ply + 1, ""), *self._comment(ply + 1)]
            board.push(move)
        body = " ".join([*words, UNFINISHED])
        lines += textwrap.wrap(body, 80, break_long_words=False, break_on_hyphens=False)
        return "\n".join(lines) + "\n"

    def _comment(self, plies: int) -> list[str]:
        text = self.comments.get(plies, "").translate(str.maketrans("{}[]", "()()"))
        return [f"{{{text}}}"] if text else []


def _tag_name(name: str) -> str:
    if not (name.isidentifier() and name.isascii()):
        raise ValueError(f"A tag's name is letters, digits and underscores; got {name!r}.")
    return name[0].upper() + name[1:]


def _escaped(value: object) -> str:
    return " ".join(str(value).splitlines()).replace("\\", "\\\\").replace('"', '\\"')


def write_pdn(games: Game | Board | Iterable[Game | Board], path: StrPath) -> None:
    """Write games, or the games played on boards, to a file in PDN 3.0."""
    given = [games] if isinstance(games, Game | Board) else games
    text = "\n".join(str(Game.from_board(g) if isinstance(g, Board) else g) for g in given)
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8", newline="\n")
