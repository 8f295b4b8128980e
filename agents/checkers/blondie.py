"""Co-evolution of networks that evaluate positions, in the manner of Blondie24.

References
----------
Chellapilla and Fogel (1999), "Evolving neural networks to play checkers without relying on expert
knowledge", IEEE Transactions on Neural Networks 10(6).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx.network import forward, hidden_sizes, new_network
from rlsuite.agents.checkers.base import CheckersAgent
from rlsuite.agents.checkers.neural import Wired, wired
from rlsuite.agents.search import optimizers
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.core.snapshots import checked_like
from rlsuite.envs.checkers.bits import bit_of
from rlsuite.envs.checkers.evaluators import Evaluator
from rlsuite.envs.checkers.matches import openings, play_game
from rlsuite.envs.checkers.players import AlphaBeta
from rlsuite.envs.checkers.records import Game

_OPTIMIZERS: dict[str, Any] = {
    "es": optimizers.ESOptimizer,
    "genetic": optimizers.GeneticOptimizer,
    "cma": optimizers.CMAOptimizer,
    "cross_entropy": optimizers.CrossEntropyOptimizer,
}
#: The points for a draw, a win and a loss.
_POINTS = {0: 0, 1: 1, -1: -2}


class Genome(NamedTuple):
    """A network, and the worth of a king in men."""

    net: Wired
    king: Array


@kernel
def _score(genome: Genome, own: int, other: int, kings: int) -> float:
    inputs, output = genome.net.scratch
    difference = 0.0
    for square in range(32):
        bit = bit_of(square)
        worth = genome.king[0] if kings >> bit & 1 else 1.0
        inputs[0, square] = ((own >> bit & 1) - (other >> bit & 1)) * worth
        difference += inputs[0, square]
    forward(genome.net.network, inputs[0], output[0])
    return float(output[0, 0] + difference) / 2


def _express(genes: Array, evaluator: Evaluator) -> None:
    evaluator.weights.net.network.weights[:] = genes[:-1]
    evaluator.weights.king[0] = np.clip(2 + genes[-1], 1, 3)


class Blondie(CheckersAgent):
    """Evolves networks whose only score is their games against each other: +1, 0 or -2.

    A network sees 32 squares, as ±1 for a man and ±K for a king. K evolves too, and the sum of the
    inputs is added to the output. Unlike the original, games start from the tournament openings,
    both players score, and breeding is left to one of rlsuite's optimisers. See `CheckersAgent`
    for `env`, `nodes`, `endgames` and `seed`.

    Parameters
    ----------
    optimizer : {"es", "genetic", "cma", "cross_entropy"}
    population : int
    games : int
        How many games each candidate plays as Black in a generation.
    depth : int
        The plies that candidates search.
    sigma : float
        The spread of the first generation.
    net_arch : sequence of int
        The widths of the hidden layers. The original's were 40 and 10.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any] | None = None,
        *,
        optimizer: str = "es",
        population: int = 30,
        games: int = 5,
        depth: int = 2,
        sigma: float = 0.1,
        net_arch: Sequence[int] = (8,),
        nodes: int = 20_000,
        endgames: int = 0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, nodes, endgames, seed)
        kind = _OPTIMIZERS[checks.choice("optimizer", optimizer, _OPTIMIZERS)]
        self.games = checks.integer("games", games, 1, 10_000)
        sizes = [32, *hidden_sizes("net_arch", net_arch), 1]
        self.evaluator, *rivals = (
            Evaluator(_score, Genome(wired(new_network(sizes, activation="tanh")), np.zeros(1)))
            for _ in range(3)
        )
        self._rivals = [
            AlphaBeta(rival, depth=checks.integer("depth", depth, 1)) for rival in rivals
        ]
        start = np.zeros(self.evaluator.weights.net.network.weights.size + 1)
        self.optimizer = kind(start, population=population, sigma=sigma, seed=self._env_seed)
        self._points, self._starts = np.zeros(self.optimizer.population), openings()
        _express(self.optimizer.best, self.evaluator)

    def play_and_learn(self) -> tuple[int, int]:
        """Play the generation's next game, and breed after its last."""
        size, played = self._points.size, len(self.history)
        # In a round each candidate plays once with each colour, from one opening.
        rng = np.random.default_rng([self._env_seed, played // size])
        start = self._starts[int(rng.integers(len(self._starts)))]
        pair = played % size, (played + int(rng.integers(1, size))) % size
        for rival, candidate in zip(self._rivals, pair, strict=True):
            _express(self.optimizer.candidates[candidate], rival.evaluator)
            rival.seed_predictions(played)
        game = Game.from_board(play_game(self._rivals[0], self._rivals[1], start))
        result = game.black_result or 0
        self._points[list(pair)] += _POINTS[result], _POINTS[-result]
        if (played + 1) % (size * self.games) == 0:
            self.optimizer.tell(self._points)
            self._points = np.zeros(size)
            _express(self.optimizer.best, self.evaluator)
        return len(game.moves), result

    def get_state(self) -> dict[str, Any]:
        """Return the population, and its points so far in this generation."""
        return {"optimizer": self.optimizer.get_state(), "points": self._points}

    def set_state(self, state: dict[str, Any]) -> None:
        """Check and take over what `get_state` returned."""
        self.optimizer.set_state(state["optimizer"])
        self._points = checked_like("points", state["points"], self._points).copy()
        _express(self.optimizer.best, self.evaluator)
