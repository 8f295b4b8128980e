"""Positions as text, in the FEN of Portable Draughts Notation."""

import re
from typing import NamedTuple

from rlsuite.envs.checkers.bits import BLACK, FIRST_ROW, LAST_ROW, WHITE, bits_of, squares_of

MAX_ARMY = 12
_PIECES = re.compile(r"(K?)([0-9]{1,3})(?:-K?([0-9]{1,3}))?")
_NAMES = ("Black", "White")
_SIDES = {"B": BLACK, "R": BLACK, "W": WHITE}  # Black's pieces are often red.


class Position(NamedTuple):
    """The pieces of the side to move, its opponent's, the kings of both, and that side."""

    own: int
    other: int
    kings: int
    side: int


def read_fen(fen: str) -> Position:
    """Read a FEN. An unknown side to move, "?", is taken as Black."""
    if not isinstance(fen, str):
        raise TypeError(f'A FEN is a text such as "B:W18,K26:B1,2"; got {fen!r:.80}.')

    def refusal(reason: str) -> ValueError:
        return ValueError(f"The FEN {fen!r:.120} {reason}.")

    turn, *lists = "".join(fen.upper().split()).strip('"').rstrip(".").split(":")
    if not any(lists) and len(lists) == 2:
        raise refusal("has no pieces")
    colours = [_SIDES.get(text[:1]) for text in lists]
    if turn not in (*_SIDES, "?") or colours not in ([BLACK, WHITE], [WHITE, BLACK]):
        raise refusal('should give the side to move and both colours, as in "B:W18,K26:B1,2"')
    armies, kings = [0, 0], 0
    for text in lists:
        for item in filter(None, text[1:].split(",")):
            if not (match := _PIECES.fullmatch(item)):
                raise refusal(f"has {item!r:.20} where a square from 1 to 32 should be")
            first, last = int(match[2]), int(match[3] or match[2])
            if not 1 <= first <= last <= 32:
                raise refusal(f"has {item}, but the squares of English checkers run from 1 to 32")
            bits = bits_of(range(first, last + 1))
            if twice := bits & (armies[BLACK] | armies[WHITE]):
                raise refusal(f"puts two pieces on {squares_of(twice)[0]}")
            armies[_SIDES[text[0]]] |= bits
            kings |= bits if match[1] else 0
    if not any(armies):
        raise refusal("has no pieces")
    for name, army, row in zip(_NAMES, armies, (LAST_ROW, FIRST_ROW), strict=True):
        if army.bit_count() > MAX_ARMY:
            raise refusal(f"gives {name} more than {MAX_ARMY} pieces")
        if uncrowned := squares_of(army & row & ~kings):
            raise refusal(f"has a {name} man on its crowning row. A king is K{uncrowned[0]}")
    side = _SIDES.get(turn, BLACK)
    return Position(armies[side], armies[1 - side], kings, side)


def write_fen(position: Position) -> str:
    """Return the FEN of a position."""
    own, other, kings, side = position
    crowned = squares_of(kings)
    black, white = (
        ",".join(f"{'K' * (square in crowned)}{square}" for square in squares_of(army))
        for army in ((own, other) if side == BLACK else (other, own))
    )
    return f"{'BW'[side]}:W{white}:B{black}"
