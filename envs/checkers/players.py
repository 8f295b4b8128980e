"""Players that need no learning: random, alpha-beta over any evaluator, and MCTS."""

import copy
import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import NO_LIMIT
from rlsuite.core.jit import compiled, jit, kernel
from rlsuite.core.rng import below, derive_seeds, stream
from rlsuite.envs.checkers import hops, mcts
from rlsuite.envs.checkers.board import Board, Move, require_move
from rlsuite.envs.checkers.endgames import load_tables
from rlsuite.envs.checkers.evaluators import MATERIAL, Evaluator
from rlsuite.envs.checkers.game import any_move, make_sound
from rlsuite.envs.checkers.rules import MAX_MOVES
from rlsuite.envs.checkers.search import (
    MAX_DEPTH,
    SCALE,
    WIN,
    Search,
    begin,
    new_search,
    searcher,
)
from rlsuite.envs.checkers.tables import LONGEST

_NODES_A_SLICE, _SIMULATIONS_A_SLICE = 2048, 128
_MOST_SIMULATIONS = 2**30
_begin, _grow, _below, _make_sound = jit(begin), jit(mcts.grow), jit(below), jit(make_sound)


class Chooser(NamedTuple):
    """A kernel ``choose(memory, game, rng) -> move`` and its first argument."""

    choose: Callable[..., int]
    memory: Any


class Player:
    """Something that chooses moves. A subclass writes `best_move`.

    Attributes
    ----------
    clock : callable
        What a limit in seconds is measured with. `time.process_time` suits a busy machine.
    """

    clock: Callable[[], float] = time.perf_counter

    def __init__(self, *, seed: int | None = None) -> None:
        self.seed_predictions(seed)

    def seed_predictions(self, seed: int | None) -> None:
        """Restart the random stream that chooses between equal moves."""
        self.rng = stream(int(derive_seeds(seed, 1)[0]))

    def best_move(self, board: Board) -> Move:
        """Return a legal move. The board is left as it was."""
        raise NotImplementedError(f"{type(self).__name__} must define best_move(board).")

    def chooser(self) -> Chooser | None:
        """Return the player as a kernel with memory of its own, if it can be one."""
        return None

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the action for one observation of the env or a batch, as an agent does."""
        given, actions = np.asarray(observation, np.float32), []
        for obs in np.atleast_2d(given):
            game = hops.game_of(obs)
            _make_sound(game)
            actions.append(hops.first_hop(self.best_move(Board.from_state(game)).code, 0))
        return np.array(actions) if given.ndim > 1 else actions[0], state


class RandomPlayer(Player):
    """Plays each legal move with the same chance."""

    def best_move(self, board: Board) -> Move:
        """Return a random legal move."""
        require_move(board)
        moves = board.legal_moves()
        return moves[_below(self.rng, len(moves))]

    def chooser(self) -> Chooser:
        """Return the player as a kernel."""
        return Chooser(any_move, np.zeros(MAX_MOVES, np.int64))


class Analysis(NamedTuple):
    """What a search found."""

    move: Move
    #: The expected result for the side to move, from -1 to 1.
    value: float
    #: The plies until the game is won or lost, if the search saw that far.
    plies_to_end: int | None
    line: tuple[Move, ...]
    depth: int
    nodes: int


class _Thinker(NamedTuple):
    search: Search
    weights: Any
    depth: int
    nodes: int
    selective: bool


@functools.cache
def _search_chooser(score: Callable[..., float]) -> Callable[..., int]:
    advance = searcher(score)

    @kernel
    def choose(thinker: _Thinker, game: Array, rng: Array) -> int:
        begin(thinker.search, game, thinker.depth, thinker.selective)
        advance(thinker.search, thinker.weights, rng, thinker.nodes)
        return int(thinker.search.best[0])

    return choose


class AlphaBeta(Player):
    """Searches until the first of its limits. With none, it searches to depth 6.

    Parameters
    ----------
    evaluator : Evaluator
        By default, a count of material.
    depth : int, optional
        Every move is searched to this many plies, and captures further. Without a depth the
        search is selective, and so much stronger for its time.
    seconds : float, optional
    nodes : int, optional
        Unlike `seconds`, it gives the same moves on every run.
    endgames : int
        The pieces of the endgame tables to use, or 0 for none.
    seed : int, optional
    """

    def __init__(
        self,
        evaluator: Evaluator = MATERIAL,
        *,
        depth: int | None = None,
        seconds: float | None = None,
        nodes: int | None = None,
        endgames: int = 0,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed=seed)
        if not isinstance(evaluator, Evaluator):
            raise TypeError(f"evaluator must be an Evaluator; got {evaluator!r:.80}.")
        if depth is None and seconds is None and nodes is None:
            depth = 6
        self.evaluator, self.selective = evaluator, depth is None
        self.depth = MAX_DEPTH if depth is None else checks.integer("depth", depth, 1, MAX_DEPTH)
        self.nodes = NO_LIMIT if nodes is None else checks.integer("nodes", nodes, 1)
        self.seconds = _seconds(seconds)
        expected = min(self.nodes, 3**self.depth, int(min(self.seconds, 10) * 4e6))
        table_bits = min(max(expected.bit_length() - 1, 10), 21)
        self._search = new_search(load_tables(endgames), table_bits)
        self.endgames = self._search.tables.pieces

    def best_move(self, board: Board) -> Move:
        """Return the best move found. An only move costs no search."""
        require_move(board)
        moves = board.legal_moves()
        return moves[0] if len(moves) == 1 else self.analyse(board).move

    def analyse(self, board: Board) -> Analysis:
        """Search a position."""
        search, control = self._search, self._search.control[0]
        _begin(search, require_move(board), self.depth, self.selective)
        args = search, self.evaluator.weights, self.rng
        advance = compiled(searcher(self.evaluator.score), (*args, 0))
        deadline, finished = self.clock() + self.seconds, False
        while not finished:
            finished = advance(*args, min(int(control["nodes"]) + _NODES_A_SLICE, self.nodes))
            finished = finished or control["nodes"] >= self.nodes or self.clock() >= deadline
        line = tuple(map(Move.from_code, search.best[: control["length"]].tolist()))
        score = int(control["value"])
        plies = WIN - abs(score) if WIN - abs(score) < LONGEST else None
        value = math.tanh(score / SCALE)
        return Analysis(line[0], value, plies, line, int(control["reached"]), int(control["nodes"]))

    def chooser(self) -> Chooser | None:
        """Return the player as a kernel, unless it has to watch the clock."""
        if self.seconds < math.inf:
            return None
        weights = self.evaluator.weights
        thinker = _Thinker(self._search, weights, self.depth, self.nodes, self.selective)
        return Chooser(_search_chooser(self.evaluator.score), copy.deepcopy(thinker))


class MCTS(Player):
    """Monte Carlo tree search with random games, until the first of its limits.

    Parameters
    ----------
    simulations : int, optional
        With no limit given, 1,000.
    seconds : float, optional
    exploration : float
        UCT's constant, for results from -1 to 1.
    seed : int, optional
    """

    def __init__(
        self,
        simulations: int | None = None,
        *,
        seconds: float | None = None,
        exploration: float = 1.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed=seed)
        self.seconds = _seconds(seconds)
        if simulations is None:
            simulations = 1000 if seconds is None else _MOST_SIMULATIONS
        self._tree = mcts.new_tree(
            checks.integer("simulations", simulations, 1, _MOST_SIMULATIONS),
            checks.number("exploration", exploration, 0, 1e6),
        )

    def best_move(self, board: Board) -> Move:
        """Return the move that was tried most."""
        game, total = require_move(board), self._tree.simulations
        code = _grow(self._tree, game, self.rng, 1, True)
        deadline = self.clock() + self.seconds
        for done in range(1, total, _SIMULATIONS_A_SLICE):
            if self._tree.nodes[0]["count"] == 1 or self.clock() >= deadline:
                break
            code = _grow(self._tree, game, self.rng, min(_SIMULATIONS_A_SLICE, total - done), False)
        return Move.from_code(code)

    def chooser(self) -> Chooser | None:
        """Return the player as a kernel, unless it has to watch the clock."""
        return (
            None if self.seconds < math.inf else Chooser(mcts.tree_move, copy.deepcopy(self._tree))
        )


def _seconds(seconds: float | None) -> float:
    return math.inf if seconds is None else checks.number("seconds", seconds, 0, above=True)
