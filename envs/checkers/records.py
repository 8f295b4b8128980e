"""A recorded game, and how it is written as PDN 3.0."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from rlsuite.core.files import StrPath, replacing
from rlsuite.envs.checkers.board import DRAW, UNFINISHED, WINS, Board, Move

_FOR_BLACK = {WINS[0]: 1, DRAW: 0, WINS[1]: -1}
_OUTCOMES = {WINS[0]: "Black wins", DRAW: "Drawn", WINS[1]: "White wins"}
_NO_BREAK = "\N{NO-BREAK SPACE}"


@dataclass(repr=False)
class Game:
    """A game or a problem. `str` gives it as PDN.

    Attributes
    ----------
    tags : dict
        The PDN tags, such as "Event", "Black" and "Result". "FEN" sets up the start.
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
        """Return the game that has been played on a board, with any further PDN tags."""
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

    @property
    def outcome(self) -> str:
        """The recorded result in words, or nothing if it is unknown."""
        return _OUTCOMES.get(self.result, "")

    @property
    def title(self) -> str:
        """The players' names, or failing those the event's, fit to print on one line."""
        names = {side: self.tags.get(side) or "?" for side in ("Black", "White")}
        named = any(name not in ("?", side) for side, name in names.items())
        text = " (Black) v ".join(names.values()) if named else ""
        return "".join(filter(str.isprintable, text or self.tags.get("Event") or "Untitled"))

    def board(self) -> Board:
        """Return the board at the start."""
        return Board.from_fen(self.tags["FEN"]) if self.tags.get("FEN") else Board()

    def end(self) -> Board:
        """Return the board after the last move."""
        board = self.board()
        for move in self.moves:
            board.push(move)
        return board

    def replay(self) -> Iterator[tuple[Board, str]]:
        """Yield the board at the start and after each move, with a caption for it."""
        board = self.board()
        yield board.copy(), board.verdict()
        for ply, move in enumerate(self.moves, 1):
            mover = f"{board.move_number}. {board.turn.title()}"
            caption = f"{mover} plays {board.push(move)}{self.marks.get(ply, '')}"
            if ply == len(self.moves) and (self.outcome or board.is_game_over()):
                caption += f". {self.outcome or board.verdict()}"
            yield board.copy(), caption

    def _repr_png_(self) -> bytes:
        """Show the last position in a notebook."""
        return self.end()._repr_png_()

    def __repr__(self) -> str:
        return f"<Game {self.number}: {self.title}, {len(self.moves)} plies, {self.result}>"

    def __str__(self) -> str:
        board = self.board()
        tags = self.tags | {"GameType": "21"} | ({"FEN": board.fen()} if "FEN" in self.tags else {})
        lines = [f'[{_tag_name(name)} "{_escaped(value)}"]' for name, value in tags.items()]
        words = self._comment(0)
        for ply, move in enumerate(self.moves, 1):
            dots = "." if board.turn == "black" else "..." * (ply == 1)
            number = dots and f"{board.move_number}{dots}{_NO_BREAK}"
            words += [number + board.notation(move) + self.marks.get(ply, ""), *self._comment(ply)]
            board.push(move)
        body = " ".join([*words, UNFINISHED])
        wrapped = textwrap.wrap(body, 80, break_long_words=False, break_on_hyphens=False)
        return "\n".join([*lines, *(line.replace(_NO_BREAK, " ") for line in wrapped), ""])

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
    """Write games, or the games played on boards, to a file in PDN 3.0.

    The file is replaced as a whole. Results stand in the Result tag, and each game ends in "*".
    """
    given = [games] if isinstance(games, Game | Board) else games
    text = "\n".join(str(Game.from_board(g) if isinstance(g, Board) else g) for g in given)
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8", newline="\n")
