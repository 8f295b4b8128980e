"""Monte Carlo tree search: UCT, with one random game for each simulation.

References
----------
Kocsis and Szepesvári (2006), "Bandit based Monte-Carlo planning", ECML.
"""

import math
from typing import NamedTuple

import numpy as np

from rlsuite.core.arrays import Array, copy_into
from rlsuite.core.jit import kernel
from rlsuite.core.rng import below
from rlsuite.envs.checkers.game import PLAYING, SIZE, legal, play, play_out, status
from rlsuite.envs.checkers.rules import MAX_MOVES

_MAX_NODES = 2**21
#: `total` sums the results of the side that made `move`.
_NODE = np.dtype(
    [("move", np.int64)]
    + [(name, np.int32) for name in ("parent", "first", "count", "visits", "total")],
    align=True,
)


class Tree(NamedTuple):
    """The memory of a search. When `nodes` is full, leaves stay leaves."""

    nodes: Array
    used: Array
    game: Array
    moves: Array
    simulations: int
    exploration: float


def new_tree(simulations: int, exploration: float) -> Tree:
    """Return the memory for searches of some simulations each."""
    nodes = np.zeros(min(8 * simulations + 2 * MAX_MOVES, _MAX_NODES), _NODE)
    used, game, moves = (np.zeros(size, np.int64) for size in (1, SIZE, MAX_MOVES))
    return Tree(nodes, used, game, moves, simulations, exploration)


@kernel
def _add(tree: Tree, move: int, parent: int) -> None:
    node = tree.nodes[tree.used[0]]
    node.move, node.parent, node.count, node.visits, node.total = move, parent, 0, 0, 0
    tree.used[0] += 1


@kernel
def _expand(tree: Tree, at: int, rng: Array) -> None:
    node, moves = tree.nodes[at], tree.moves
    node.first, node.count = tree.used[0], legal(tree.game, moves)
    for left in range(node.count, 0, -1):
        chosen = below(rng, left)
        _add(tree, moves[chosen], at)
        moves[chosen] = moves[left - 1]


@kernel
def _most_urgent(tree: Tree, at: int) -> int:
    node = tree.nodes[at]
    reach = tree.exploration * math.sqrt(math.log(node.visits + 1))
    best, chosen = -math.inf, 0
    for i in range(node.first, node.first + node.count):
        child = tree.nodes[i]
        if child.visits == 0:
            return i
        bound = child.total / child.visits + reach / math.sqrt(child.visits)
        if bound > best:
            best, chosen = bound, i
    return chosen


@kernel
def grow(tree: Tree, game: Array, rng: Array, simulations: int, afresh: bool) -> int:
    """Run simulations from a position with a move, and return the move that was tried most."""
    if afresh:
        tree.used[0] = 0
        _add(tree, 0, -1)
    for _ in range(simulations):
        copy_into(tree.game, game)
        at = 0
        while at == 0 or (tree.nodes[at].visits and status(tree.game) == PLAYING):
            if tree.nodes[at].count == 0:
                if tree.used[0] + MAX_MOVES > tree.nodes.size:
                    break
                _expand(tree, at, rng)
            at = _most_urgent(tree, at)
            play(tree.game, tree.nodes[at].move)
        result = play_out(tree.game, tree.moves, rng)
        while at >= 0:
            node, result = tree.nodes[at], -result
            node.visits += 1
            node.total += result
            at = node.parent
    chosen = 1
    for i in range(2, 1 + tree.nodes[0].count):
        if tree.nodes[i].visits > tree.nodes[chosen].visits:
            chosen = i
    return int(tree.nodes[chosen].move)


@kernel
def tree_move(tree: Tree, game: Array, rng: Array) -> int:
    """Return the move of a whole search."""
    return grow(tree, game, rng, tree.simulations, True)
