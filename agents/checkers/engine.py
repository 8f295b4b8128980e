"""The strongest player: alpha-beta over an evaluation that it learns."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx.network import hidden_sizes
from rlsuite.agents.checkers.learner import SelfPlayAgent, lesson
from rlsuite.agents.checkers.neural import new_neural
from rlsuite.agents.checkers.patterns import new_patterns
from rlsuite.agents.checkers.selfplay import TD, TD_LEAF
from rlsuite.core import checks
from rlsuite.core.archive import read_archive, write_archive
from rlsuite.core.arrays import Array
from rlsuite.core.files import StrPath
from rlsuite.core.jit import compiled, jit, kernel
from rlsuite.core.pacing import Pacer
from rlsuite.envs.checkers.bits import facing
from rlsuite.envs.checkers.records import Game

SHIPPED = Path(__file__).parent / "data" / "patterns.zip"
_METHODS = {"td_leaf": TD_LEAF, "td": TD}
_STEP_SIZES = {"patterns": 0.02, "network": 0.0003}
#: The shipped weights are whole multiples of the first, and go on learning as if the second were
#: the sum of their squared gradients.
_GRAIN, _EXPERIENCE = 2.0**-10, 100.0
_facing = jit(facing)


class CheckersEngine(SelfPlayAgent):
    """Learns checkers from self-play by TD-Leaf(λ) or TD(λ), knowing only the rules.

    See `CheckersAgent` for `env`, `nodes`, `endgames` and `seed`.

    Parameters
    ----------
    evaluator : {"patterns", "network"}
    method : {"td_leaf", "td"}
        TD-Leaf trains the position at the end of each search's best line. TD trains the positions
        of the game.
    depth : int
        The plies that it searches while learning.
    lam, gamma : float
        The λ of the returns, and the discount for each ply, which makes quick wins worth more.
    epsilon : float
        The chance of a random move. Games also open with up to 12 random plies.
    step_size : float, optional
        AdaGrad's for patterns, and Adam's for a network.
    net_arch : sequence of int
        The widths of the network's hidden layers.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any] | None = None,
        *,
        evaluator: str = "patterns",
        method: str = "td_leaf",
        depth: int = 2,
        lam: float = 0.85,
        gamma: float = 0.995,
        epsilon: float = 0.03,
        step_size: float | None = None,
        net_arch: Sequence[int] = (32,),
        nodes: int = 20_000,
        endgames: int = 0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, nodes, endgames, seed)
        usual = _STEP_SIZES[checks.choice("evaluator", evaluator, _STEP_SIZES)]
        rule = _METHODS[checks.choice("method", method, _METHODS)]
        hidden = hidden_sizes("net_arch", net_arch)
        self.set_up(
            new_patterns() if evaluator == "patterns" else new_neural(hidden, self.rng),
            lesson(rule, depth, lam, gamma, epsilon, usual if step_size is None else step_size),
        )

    @classmethod
    def pretrained(cls, *, endgames: int = 4, nodes: int = 200_000, seed: int | None = 0) -> Self:
        """Return the player whose weights ship with rlsuite. It can go on learning.

        It uses the tables of `endgames` pieces, and searches `nodes` unless given another limit.
        """
        engine = cls(nodes=nodes, endgames=endgames, seed=seed)
        engine.evaluator.weights[:] = read_archive(SHIPPED)["weights"] * _GRAIN
        engine._optimizer[:] = _EXPERIENCE
        return engine

    def export(self, path: StrPath) -> None:
        """Write the pattern tables alone, rounded to 16 bits, as `pretrained` reads them."""
        if not isinstance(self.evaluator.weights, np.ndarray):
            raise TypeError("Only pattern tables can be exported. Use save for a network.")
        grains = np.round(self.evaluator.weights / _GRAIN).clip(-(2**15), 2**15 - 1)
        write_archive(path, {"weights": grains.astype(np.int16)})

    def fit(self, games: Iterable[Game], *, epochs: int = 3) -> Self:
        """Fit the evaluation to the results of recorded games, such as `read_pdn` yields.

        Every position with no capture open is an example. Games with no result are passed over.
        """
        positions, results = _examples(games)
        score, weights = self.evaluator
        for _ in range(checks.integer("epochs", epochs, 1)):
            order = self.rng.permutation(len(results))
            for span in Pacer().spans(len(order)):
                batch = positions[order[span]], results[order[span]]
                args = weights, self._optimizer, *batch, self.lesson.step_size
                compiled(_regression(score, self._adjust), args)(*args)
        return self


def _examples(games: Iterable[Game]) -> tuple[Array, Array]:
    if isinstance(games, str | Path):
        raise TypeError(f"fit takes games: pass read_pdn({str(games)!r}).")
    tables = []
    for game in games:
        if game.black_result is None:
            continue
        board, rows = game.board(), []
        for move in [*game.moves, None]:
            if (moves := board.legal_moves()) and not moves[0].captured:
                result = game.black_result * (1 if board.turn == "black" else -1)
                rows.append((*_facing(*board.position), result))
            if move is not None:
                board.push(move)
        tables.append(np.array(rows, np.int64).reshape(-1, 4))
    if not sum(map(len, tables)):
        raise ValueError("None of the games has both a result and a position to learn from.")
    table = np.vstack(tables)
    return table[:, :3].copy(), table[:, 3].astype(float)


@functools.cache
def _regression(score: Callable[..., float], adjust: Callable[..., None]) -> Callable[..., None]:
    @kernel
    def fit(weights: Any, optimizer: Any, positions: Array, results: Array, step: float) -> None:
        for i in range(results.size):
            guess = math.tanh(score(weights, positions[i, 0], positions[i, 1], positions[i, 2]))
            adjust(weights, optimizer, positions[i], results[i], results[i] - guess, step)

    return fit
