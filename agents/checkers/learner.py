"""The agent around `selfplay`, for any evaluator that can be adjusted."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.checkers import selfplay
from rlsuite.agents.checkers.base import CheckersAgent
from rlsuite.agents.checkers.selfplay import Learnable, Lesson
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.jit import compiled
from rlsuite.core.rng import stream
from rlsuite.core.snapshots import array_fields, restore_fields
from rlsuite.envs.checkers.game import LOST, SIDE
from rlsuite.envs.checkers.search import searcher

_OPENING_PLIES = 12


class _Learned(NamedTuple):
    weights: Any
    optimizer: Any
    stream: Array


def lesson(
    method: int, depth: int, lam: float, gamma: float, epsilon: float, step_size: float
) -> Lesson:
    """Check the options of self-play."""
    return Lesson(
        method,
        checks.integer("depth", depth, 1, 12),
        checks.number("lam", lam, 0, 1),
        checks.number("gamma", gamma, 0, 1),
        checks.number("epsilon", epsilon, 0, 1),
        checks.number("step_size", step_size, 0, 10),
        _OPENING_PLIES,
    )


class SelfPlayAgent(CheckersAgent):
    """Plays a game against itself, learns from it, and plays the next."""

    def set_up(self, learnable: Learnable, settings: Lesson) -> None:
        """Take the evaluator to train. A subclass calls it once."""
        self.evaluator, self._adjust, self._optimizer = learnable
        self.lesson, self._record = settings, selfplay.new_record()

    def reseed(self, seed: int | None) -> None:
        """Restart all random streams from `seed`."""
        super().reseed(seed)
        self._stream = stream(self._env_seed)

    def play_and_learn(self) -> tuple[int, int]:
        """Play one training game, and return its plies and Black's result."""
        score, weights = self.evaluator
        args: Any = self._record, weights, self.lesson, self._stream
        plies, ending = compiled(selfplay.rehearsal(searcher(score)), args)(*args)
        args = self._record, plies, ending, weights, self._optimizer, self.lesson
        compiled(selfplay.review(score, self._adjust), args)(*args)
        return max(plies, 1), 2 * int(self._record.game[SIDE]) - 1 if ending == LOST else 0

    def _learned(self) -> _Learned:
        return _Learned(self.evaluator.weights, self._optimizer, self._stream)

    def get_state(self) -> dict[str, Any]:
        """Return the weights, and all else that learning changes."""
        return dict(array_fields(self._learned()))

    def set_state(self, state: dict[str, Any]) -> None:
        """Check and take over what `get_state` returned."""
        restore_fields(self._learned(), state)
        if not all(np.isfinite(array).all() for array in self.get_state().values()):
            raise ValueError("Its weights are not finite")
