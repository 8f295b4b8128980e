"""Alpha-beta search, as a machine with a stack of its own that can stop and go on at any node.

It deepens iteratively, with a principal-variation window, a transposition table and history
ordering, and never evaluates a position in which a capture is open. A selective search also
reduces late moves, prunes positions far above the window, and extends forced moves and threats.
Nothing that one search leaves behind affects the next.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.intrinsics import count_bits
from rlsuite.core.jit import kernel, select
from rlsuite.core.rng import below
from rlsuite.envs.checkers.bits import BITS, facing
from rlsuite.envs.checkers.game import JUMPING, KEYS, KINGS, OTHER, OWN, QUIET, SIDE
from rlsuite.envs.checkers.rules import (
    MAX_MOVES,
    QUIET_LIMIT,
    after,
    blocked,
    generate,
    jumpers,
    next_quiet,
    position_key,
    repeats,
)
from rlsuite.envs.checkers.tables import Tables, probe

MAX_DEPTH, MAX_PLY = 60, 96
#: Values are scores in thousandths. A win in n plies is ``WIN - n``, which is above `DECIDED`.
SCALE, DECIDED, WIN = 1000, 29_000, 30_000
_INFINITE, _OPEN = 31_000, 32_000
#: How the move in hand is being searched, if at all.
_NEXT, _REDUCED, _SCOUT, _FULL = range(4)
_AT_LEAST, _AT_MOST = 1, 2
#: After this many quiet plies evaluations fade, so that the side ahead makes progress.
_PATIENCE = 16
_MARGIN, _MARGIN_A_PLY = 120, 60


def _record(names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in names.split()], align=True)


_FRAME = _record(
    "own other kings side quiet depth alpha beta floor best hint count tried stage length"
)
_CONTROL = _record("ply nodes depth max_depth selective jumping salt value reached length")


class Search(NamedTuple):
    """The memory of a search.

    ``control[0]`` holds the `nodes` visited, the depth `reached`, and the `value` and `length` of
    the best line so far, whose moves are in `best`.
    """

    control: Array
    best: Array
    frames: Array
    moves: Array
    lines: Array
    keys: Array
    history: Array
    transpositions: Array
    tables: Tables


def new_search(tables: Tables, table_bits: int) -> Search:
    """Return the memory for searches, with ``2**table_bits`` transpositions."""
    return Search(
        control=np.zeros(1, _CONTROL),
        best=np.zeros(MAX_PLY, np.int64),
        frames=np.zeros(MAX_PLY, _FRAME),
        moves=np.zeros((MAX_PLY, MAX_MOVES), np.int64),
        lines=np.zeros((MAX_PLY, MAX_PLY), np.int64),
        keys=np.zeros(QUIET_LIMIT + MAX_PLY, np.int64),
        history=np.zeros((2, 256), np.int32),
        transpositions=np.zeros((2**table_bits, 2), np.int64),
        tables=tables,
    )


@kernel
def begin(search: Search, game: Array, max_depth: int, selective: bool) -> None:
    """Get ready to search a position in which there is a move."""
    control, root = search.control[0], search.frames[0]
    root.own, root.other, root.kings = game[OWN], game[OTHER], game[KINGS]
    root.side, root.quiet = game[SIDE], game[QUIET]
    for back in range(root.quiet + 1):
        search.keys[QUIET_LIMIT - back] = game[KEYS + root.quiet - back]
    for hop in range(256):
        search.history[0, hop] = search.history[1, hop] = 0
    solved = count_bits(root.own | root.other) <= search.tables.pieces
    control.max_depth, control.selective = 1 if solved else max_depth, selective
    control.ply = control.nodes = control.reached = control.length = control.value = 0
    control.jumping = game[JUMPING]
    control.salt += 1  # No entry of an earlier search will match.
    control.depth = root.depth = 1
    root.alpha, root.beta = -_INFINITE, _INFINITE


@kernel
def _hop(move: int) -> int:
    """Return a move's first square and direction, which is enough to order moves by."""
    return move >> BITS & 255


@kernel
def _slot(search: Search, ply: int) -> tuple[Array, int]:
    key = search.keys[QUIET_LIMIT + ply]
    entry = search.transpositions[key & (len(search.transpositions) - 1)]
    return entry, key ^ search.control[0].salt


@kernel
def _shifted(value: int, plies: int) -> int:
    """Count a win or a loss from a position `plies` later."""
    return value + plies * (int(value > DECIDED) - int(value < -DECIDED))


@kernel
def _recall(search: Search, ply: int) -> int:
    """Take a hint from the transposition table, and return a value if it settles the node."""
    frame = search.frames[ply]
    entry, check = _slot(search, ply)
    if entry[0] != check:
        return _OPEN
    frame.hint = entry[1] & 255
    if frame.beta - frame.alpha == 1 and entry[1] >> 10 & 255 >= frame.depth:
        value, bound = _shifted(entry[1] >> 18, -ply), entry[1] >> 8
        if bound & (_AT_LEAST if value >= frame.beta else _AT_MOST):
            return value
    return _OPEN


@kernel
def _remember(search: Search, ply: int) -> None:
    frame = search.frames[ply]
    entry, check = _slot(search, ply)
    bound = _AT_LEAST * (frame.best > frame.floor) | _AT_MOST * (frame.best < frame.beta)
    entry[0] = check
    entry[1] = _shifted(frame.best, ply) << 18 | frame.depth << 10 | bound << 8 | frame.hint & 255


@kernel
def _expand(search: Search, ply: int, rng: Array) -> None:
    frame, moves, control = search.frames[ply], search.moves[ply], search.control[0]
    jumping = control.jumping if ply == 0 else 0
    frame.count = generate(frame.own, frame.other, frame.kings, frame.side, moves, jumping)
    frame.tried, frame.stage, frame.best, frame.floor = 0, _NEXT, -_INFINITE, frame.alpha
    if ply == 0:  # Chance chooses between equal moves.
        for i in range(1, frame.count):
            j = below(rng, i + 1)
            moves[i], moves[j] = moves[j], moves[i]
        for i in range(frame.count if control.length else 0):
            if moves[i] == search.best[0]:
                moves[0], moves[i] = moves[i], moves[0]
                frame.hint = _hop(moves[0])


@kernel
def _pick(search: Search, ply: int) -> None:
    """Bring the most promising of the untried moves forward."""
    frame, moves = search.frames[ply], search.moves[ply]
    first, top = frame.tried, -(2**40)
    for i in range(first, frame.count):
        hop = _hop(moves[i])
        promise = search.history[frame.side, hop] + (count_bits(moves[i] & frame.other) << 16)
        top = max(top, select(hop == frame.hint, 2**24, promise) << 8 | 255 - i)
    chosen = 255 - (top & 255)
    moves[first], moves[chosen] = moves[chosen], moves[first]


@kernel
def _descend(search: Search, ply: int) -> None:
    """Set up the next child of a node, or the same child for a closer look."""
    frame, child = search.frames[ply], search.frames[ply + 1]
    selective = search.control[0].selective
    if frame.stage == _NEXT:
        _pick(search, ply)
        frame.stage = _FULL if frame.tried == 0 else _SCOUT
        if selective and frame.tried >= 2 and frame.depth >= 3 and ply > 0:
            frame.stage = _SCOUT if search.moves[ply, 0] & frame.other else _REDUCED
    move = search.moves[ply, frame.tried]
    child.own, child.other, child.kings = after(frame.own, frame.other, frame.kings, move)
    child.side = 1 - frame.side
    child.quiet = next_quiet(frame.quiet, frame.own, frame.other, frame.kings, move)
    child.depth = frame.depth - 1
    if frame.stage == _REDUCED:
        child.depth -= 1 + (frame.tried >= 5 and frame.depth >= 5)
    elif selective and frame.count == 1 and frame.depth > 0:
        child.depth += 1
    child.beta = -frame.alpha
    child.alpha = -frame.beta if frame.stage == _FULL else -frame.alpha - 1


@kernel
def _credit(search: Search, ply: int) -> None:
    """Favour the move that refuted a node over those tried before it."""
    frame = search.frames[ply]
    history, bonus = search.history[frame.side], min(frame.depth * frame.depth, 400) * 16
    for i in range(frame.tried + 1):
        hop = _hop(search.moves[ply, i])
        history[hop] += (bonus if i == frame.tried else -bonus) - (history[hop] * bonus >> 14)


@kernel
def _extend_line(search: Search, ply: int, value: int) -> None:
    frame, line, control = search.frames[ply], search.lines[ply], search.control[0]
    line[0], frame.length = search.moves[ply, frame.tried], search.frames[ply + 1].length + 1
    for i in range(1, frame.length):
        line[i] = search.lines[ply + 1, i - 1]
    if ply == 0:
        control.value, control.length = value, frame.length
        for i in range(frame.length):
            search.best[i] = line[i]


@kernel
def _back_up(search: Search, ply: int, value: int) -> int:
    """Give a node the value of a child, and return its own if that finishes it."""
    frame = search.frames[ply]
    if value > frame.alpha:
        if frame.stage == _REDUCED or (frame.stage == _SCOUT and value < frame.beta):
            frame.stage += 1
            return _OPEN
        frame.alpha, frame.hint = value, _hop(search.moves[ply, frame.tried])
        if value < frame.beta:
            _extend_line(search, ply, value)
        elif frame.depth > 0 and frame.count > 1:
            _credit(search, ply)
    frame.best, frame.stage = max(frame.best, value), _NEXT
    frame.tried += 1
    if frame.best < frame.beta and frame.tried < frame.count:
        return _OPEN
    if frame.depth > 0:
        _remember(search, ply)
    return int(frame.best)


@kernel
def _deepen(search: Search) -> bool:
    """Start the next iteration, unless there is no more to learn."""
    control, root = search.control[0], search.frames[0]
    control.reached = control.depth
    if control.depth >= control.max_depth or WIN - abs(control.value) <= control.depth:
        return False
    control.depth += 1
    root.depth, root.alpha = control.depth, -_INFINITE
    return True


@functools.cache
def searcher(score: Callable[..., float]) -> Callable[..., bool]:
    """Return the kernel ``advance(search, weights, rng, last_node)`` for an evaluator's kernel.

    It searches until the node count reaches `last_node`, and returns whether it has finished.
    """

    @kernel
    def evaluate(weights: Any, frame: Any) -> int:
        own, other, kings = facing(frame.own, frame.other, frame.kings, frame.side)
        value = score(weights, own, other, kings) * SCALE
        value *= 1.0 - max(frame.quiet - _PATIENCE, 0) * (1.0 / QUIET_LIMIT)
        return int(min(value, DECIDED) if value > -DECIDED else -DECIDED)

    @kernel
    def enter(search: Search, weights: Any, ply: int) -> int:
        """Return a node's value if it needs no children."""
        frame, selective = search.frames[ply], search.control[0].selective
        own, other, kings, side = frame.own, frame.other, frame.kings, frame.side
        frame.length, frame.hint = 0, -1
        search.keys[QUIET_LIMIT + ply] = position_key(own, other, kings, side)
        if ply == 0:
            return _OPEN
        if blocked(own, other, kings, side):
            return ply - WIN
        solved = count_bits(own | other) <= search.tables.pieces
        # What can be repeated once can be repeated twice, unless the tables show a way out.
        seen = repeats(search.keys, QUIET_LIMIT + ply, frame.quiet)
        if frame.quiet >= QUIET_LIMIT or seen > solved:
            return 0
        calm = jumpers(own, other, kings, side) == 0
        if solved:
            result, distance = probe(search.tables, own, other, kings, side, frame.quiet)
            if result:
                return result * (WIN - ply - distance)
        if calm and selective and frame.depth >= 0:
            calm = jumpers(other, own, kings, 1 - side) == 0
        leaf = solved or (calm and frame.depth <= 0) or ply == MAX_PLY - 1
        if not leaf and frame.depth > 0:
            value = _recall(search, ply)
            if value != _OPEN:
                return value
        if leaf or (calm and selective and frame.beta - frame.alpha == 1):
            value = evaluate(weights, frame)
            if leaf:  # Of two drawn endings, prefer the one that looks better.
                return int(value / 64) if solved else value
            if value - _MARGIN - _MARGIN_A_PLY * frame.depth >= frame.beta > -DECIDED:
                return int(frame.beta)
        return _OPEN

    @kernel
    def advance(search: Search, weights: Any, rng: Array, last_node: int) -> bool:
        control = search.control[0]
        ply, nodes, going = control.ply, control.nodes, True
        while going and (nodes < last_node or control.reached == 0):
            nodes += 1
            value = enter(search, weights, ply)
            if value == _OPEN:
                _expand(search, ply, rng)
            while value != _OPEN and ply > 0:
                ply -= 1
                value = _back_up(search, ply, -value)
            if value == _OPEN:
                _descend(search, ply)
                ply += 1
            else:
                going = _deepen(search)
        control.ply, control.nodes = ply, nodes
        return not going

    return advance
