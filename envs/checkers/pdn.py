"""Reads Portable Draughts Notation, as the standard has it and as real files do."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rlsuite.core.files import StrPath, read_text
from rlsuite.envs.checkers.board import DRAW, UNFINISHED, WINS, Board
from rlsuite.envs.checkers.records import Game

MAX_BYTES, MAX_PLIES = 200_000_000, 5000
_MOST_READINGS, _MOST_TAGS, _MOST_HELD, _LONGEST_COMMENT = 16, 1000, 10_000, 100_000
_TOKEN = re.compile(
    r"""
    (?P<tag>\[[ \t]*(?P<name>(?a:[a-z]\w*+))[ \t]*
        ["“](?P<value>(?:(?!\\?\[[ \t]*+\w++[ \t]*+["“])(?:\\.|[^\\\n])){0,2000}?\\?)
        ["”][ \t]*\])
    | (?P<comment>\{(?:[^}\n]|\n(?![ \t]*\[\w+[ \t]+"))*+\}?)
    | (?P<setup>/\s*FEN\s*"(?P<fen>[^"\n]{0,400})"\s*/)
    | (?P<result>(?:1/2|½|0\.5)[-–](?:1/2|½|0\.5)
        |(?:[012][-–]0|0[-–][12]|1[-–]1)(?![0-9]|[-x:][0-9])|\*)
    | (?P<move>(?P<path>[0-9]{1,2}(?:[ ]?[-–x×:][ ]?[0-9]{1,2}){1,12}+)(?![0-9])
        (?P<mark>[!?]+|\([!?]+\))?\*?)
    | (?P<number>[0-9]{1,4}[ ]?\.)
    | (?P<algebraic>[a-h][1-8][-x:]?[a-h][1-8])
    | (?P<open>\() | (?P<close>\))
    | (?P<space>%.*|\$[0-9]+|[\s.…,;!?\ufeff\x1a]+)
    | (?P<word>[^\s\[{()]+|.)
    """,
    re.VERBOSE | re.IGNORECASE,
)
#: A word with no digit cannot be a mistyped move, so it is a remark that lacks its braces.
_PROSE = re.compile(r"[^\W\d][^\d\]}]*")
_END_OF_PROSE = re.compile(r"\n|\[|\b1\.\s*[0-9]{1,2}-|\Z")
_RESULTS = {"1-0": WINS[0], "2-0": WINS[0], "0-1": WINS[1], "0-2": WINS[1]}
_RESULTS |= dict.fromkeys(("1/2-1/2", "½-½", "0.5-0.5", "1-1", "1/2", "draw"), DRAW)
_STANDARD_TAGS = "Event Site Date Round Black White Result FEN GameType".split()  # noqa: SIM905
_SPELLINGS = {name.lower(): name for name in _STANDARD_TAGS}
_VARIANTS = {
    "20": "international (10x10)", "22": "Italian", "23": "American pool", "24": "Spanish",
    "25": "Russian", "26": "Brazilian", "27": "Canadian", "28": "Portuguese", "29": "Czech",
    "30": "Turkish", "31": "Thai", "40": "Frisian", "41": "Spantsiretti",
}  # fmt: skip


class PDNWarning(UserWarning):
    """A game in a file could not be read, and was left out."""


@dataclass
class _Entry:
    """A game's text, not yet checked against the rules."""

    game: Game
    line: int = 0
    paths: list[str] = field(default_factory=list)
    ending: str = ""
    fault: str = ""
    algebraic: bool = False
    nesting: int = 0

    @property
    def has_body(self) -> bool:
        return bool(self.paths or self.fault or self.algebraic or self.nesting)

    def take(self, token: re.Match[str]) -> None:
        kind, text, plies = token.lastgroup, token[0], len(self.paths)
        if plies > MAX_PLIES or len(self.game.tags) > _MOST_TAGS:
            self.fault = f"it is over the limit of {MAX_PLIES:,} plies or {_MOST_TAGS:,} tags"
            self.ending = text * (kind == "result")
        elif kind == "tag":
            name = _SPELLINGS.get(token["name"].lower(), token["name"])
            value = re.sub(r'\\(["\\])', r"\1", token["value"]).strip()
            self.game.tags[name] = self.game.tags.get(name) or value
        elif kind == "open" or (kind == "close" and self.nesting):
            self.nesting += 1 if kind == "open" else -1
        elif kind == "comment" and not text.endswith("}"):
            self.fault = self.fault or f"the comment after ply {plies} has no closing brace"
        elif self.nesting:
            return
        elif kind == "comment" or (kind == "word" and _PROSE.fullmatch(text)):
            if len(earlier := self.game.comments.get(plies, "")) < _LONGEST_COMMENT:
                words = text[:_LONGEST_COMMENT].strip("{}").split()
                self.game.comments[plies] = " ".join([earlier, *words]).strip()
        elif kind == "setup":
            self.game.tags["FEN"] = token["fen"]
        elif kind == "move":
            self.paths.append(token["path"])
            if token["mark"]:
                self.game.marks[plies + 1] = token["mark"]
        elif kind == "result":
            self.ending = text
        elif kind == "algebraic":
            self.algebraic = True
        elif kind != "number":
            self.fault = self.fault or f"{text[:30]!r} after ply {plies} is not a move"


def _begins_another(entry: _Entry, token: re.Match[str], after_gap: bool) -> bool:
    """Return whether a token belongs to the next game, though this one has had no result."""
    if token.lastgroup == "tag":
        name = _SPELLINGS.get(token["name"].lower())
        return entry.has_body or (name in entry.game.tags and (after_gap or name == "FEN"))
    restarts = token.lastgroup == "number" and token[0] == "1." and len(entry.paths) > 2
    return not entry.nesting and (restarts or (token.lastgroup == "setup" and entry.has_body))


def _entries(text: str) -> Iterator[_Entry]:
    entry, at, line, counted, after_gap = _Entry(Game()), 0, 1, 0, False
    while token := _TOKEN.match(text, at):
        at, kind = token.end(), token.lastgroup
        if kind == "space":
            after_gap = token[0].count("\n") > 1
            continue
        if _begins_another(entry, token, after_gap):
            yield entry
            entry = _Entry(Game(number=entry.game.number + 1))
        if not (entry.game.tags or entry.has_body):
            if kind == "word" and token[0] != "[":  # A title, or a note between games.
                at = next(_END_OF_PROSE.finditer(text, at)).start()
                continue
            if kind == "result":
                continue
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            entry.line = line
        entry.take(token)
        after_gap = False
        if entry.ending:
            yield entry
            entry = _Entry(Game(number=entry.game.number + 1))
    if entry.game.tags or entry.has_body:
        yield entry


def _variant(entry: _Entry) -> str | None:
    """Return the kind of draughts that a game is, unless it is English."""
    tags = entry.game.tags
    code = tags.get("GameType", "").split(",")[0].strip()
    if code not in ("", "21"):
        return f"{_VARIANTS[code]} draughts" if code in _VARIANTS else f"GameType {code!r:.20}"
    if entry.algebraic:
        return "in algebraic notation, as Russian, Brazilian and Czech draughts are"
    squares = re.findall("[0-9]{1,3}", " ".join([tags.get("FEN", ""), *entry.paths]))
    white_first = not tags.get("FEN") and bool(entry.paths) and int(squares[0]) > 20
    beyond = sum(32 < int(square) <= 50 for square in squares)
    if not code and (beyond > 1 or (white_first and int(squares[0]) > 30)):
        return f"{_VARIANTS['20']} draughts"
    if not code and white_first:
        return "a variant in which White moves first, such as Italian or Spanish draughts"
    return None


def _result(entry: _Entry) -> str:
    texts = entry.game.tags.get("Result", ""), entry.ending
    found = {_RESULTS.get("".join(text.lower().replace("–", "-").split())) for text in texts}
    results = sorted(result for result in found if result)
    if len(results) > 1:
        raise ValueError(f"its Result tag says {texts[0]}, but its moves end in {texts[1]}.")
    return results[0] if results else UNFINISHED


def _replay(start: Board, paths: list[str]) -> Board:
    """Play the moves. Later moves may show which of two captures with the same ends was meant."""
    boards, doubt = [start], ""
    for ply, path in enumerate(paths, 1):
        place = f"move {boards[0].move_number} (ply {ply})"
        try:
            options = [(board, move) for board in boards for move in board.readings(path)]
            if not options:
                boards[0].parse(path)
        except ValueError as error:
            raise ValueError(f"at {place}, {error}") from None
        if len(options) > len({id(board) for board, _ in options}):
            doubt = f"at {place}, {path} could be {options[0][1]} or {options[1][1]}."
            options = [(board.copy(), move) for board, move in options]
        if len(options) > _MOST_READINGS:
            raise ValueError(doubt)
        for board, move in options:
            board.push(move)
        boards = [board for board, _ in options]
    if len(boards) > 1:
        raise ValueError(doubt)
    return boards[0]


def _checked(entry: _Entry) -> Game:
    game = entry.game
    if entry.fault or entry.nesting:
        raise ValueError(f"{entry.fault or 'a variation has no closing bracket'}.")
    if game.tags.get("FEN", "").startswith("?") and entry.paths:
        first = int(re.findall("[0-9]+", entry.paths[0])[0])
        game.tags["FEN"] = game.board().pieces().get(first, "b").upper() + game.tags["FEN"][1:]
    game.tags["Result"] = _result(entry)
    game.moves = _replay(game.board(), entry.paths).move_stack
    return game


def _warn(error: ValueError) -> None:
    warnings.warn(f"{error} It was left out.", PDNWarning, stacklevel=4)


def parse_pdn(
    text: str, *, on_error: Callable[[ValueError], object] = _warn, source: str = "The text"
) -> Iterator[Game]:
    """Yield the games in a text, as `read_pdn` does. Errors call the text `source`."""
    held: list[Game | ValueError] = []  # Until one game shows that this is English checkers.
    english = False
    for entry in _entries(text.replace("\r\n", "\n").replace("\r", "\n")):
        where = f"{source}, game {entry.game.number} (line {entry.line})"
        try:
            if variant := _variant(entry):
                raise ValueError(f"it is {variant}. Only English checkers is supported.")
            held.append(game := _checked(entry))
            english |= bool(game.moves or game.tags.get("FEN"))
        except ValueError as error:
            held.append(ValueError(f"{where}: {error}"))
        if len(held) > _MOST_HELD:
            break
        if english:
            for item in held:
                if isinstance(item, Game):
                    yield item
                else:
                    on_error(item)
            held.clear()
    if errors := [item for item in held if isinstance(item, ValueError)]:
        raise errors[0]
    if not english and not 0 < len(held) <= _MOST_HELD:
        raise ValueError(f"{source} holds no game in PDN.")
    yield from (item for item in held if isinstance(item, Game))


def read_pdn(path: StrPath, *, on_error: Callable[[ValueError], object] = _warn) -> Iterator[Game]:
    """Yield the games of a PDN file, with every move checked. Variations are passed over.

    A game that cannot be read gives a `PDNWarning` with its number and move, or goes to
    `on_error`, and the rest are still read. If none can be read, as in a file of another kind of
    draughts, `ValueError` says why.
    """
    return parse_pdn(read_text(path, max_bytes=MAX_BYTES), on_error=on_error, source=str(path))
