"""What the checkers learners share: each holds an evaluator, and plays by searching with it."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.core.loops import STEPS
from rlsuite.core.saving import require_spaces
from rlsuite.envs.checkers.board import Board, Move
from rlsuite.envs.checkers.evaluators import Evaluator
from rlsuite.envs.checkers.players import AlphaBeta, Analysis
from rlsuite.envs.checkers.tables import MAX_PIECES


class CheckersAgent(Agent):
    """A learner that plays whole games against itself. A step is a ply, and a return is Black's.

    Parameters
    ----------
    env : gymnasium.Env, optional
        A checkers env, in which `evaluate` scores it. Learning never meets that env's opponent.
    nodes : int
        How far it searches in play, when no other limit is given.
    endgames : int
        The pieces of the endgame tables that it uses in play. Learning uses none.
    seed : int, optional
    """

    transient = ("_players",)
    evaluator: Evaluator

    def __init__(
        self, env: gym.Env[Any, Any] | None, nodes: int, endgames: int, seed: int | None
    ) -> None:
        default = gym.make("rlsuite/Checkers-v0")
        super().__init__(default if env is None else env, seed=seed)
        spaces = default.observation_space, default.action_space
        require_spaces(f"{type(self).__name__} plays only checkers: it", *spaces, self.env)
        self.nodes = checks.integer("nodes", nodes, 1)
        self.endgames = checks.integer("endgames", endgames, 0, MAX_PIECES)

    def play_and_learn(self) -> tuple[int, int]:
        """Play one training game, and return its plies and Black's result."""
        raise NotImplementedError

    def stepper(self) -> Callable[[int, int], None]:
        """Return a function that plays whole games, so the last may overrun a budget of steps."""

        def advance(last_step: int, last_episode: int) -> None:
            while self.num_timesteps < last_step and len(self.history) < last_episode:
                plies, result = self.play_and_learn()
                self._tally.clock[STEPS] += plies
                self.history.append(self.num_timesteps, plies, [result])

        return advance

    def player(
        self,
        *,
        depth: int | None = None,
        seconds: float | None = None,
        nodes: int | None = None,
        endgames: int | None = None,
        seed: int | None = 0,
    ) -> AlphaBeta:
        """Return a player that searches with the weights as they stand and as they will become."""
        if depth is None and seconds is None and nodes is None:
            nodes = self.nodes
        endgames = self.endgames if endgames is None else endgames
        return AlphaBeta(
            self.evaluator, depth=depth, seconds=seconds, nodes=nodes, endgames=endgames, seed=seed
        )

    def _player(self, *limits: Any) -> AlphaBeta:
        """Return a player for a depth, seconds and nodes, keeping the last one for its memory."""
        key = (*limits, self.nodes, self.endgames)
        if key not in vars(self).get("_players", ()):
            depth, seconds, nodes = limits
            made = self.player(depth=depth, seconds=seconds, nodes=nodes, seed=self.seed)
            self._players = {key: made}
        return self._players[key]

    def best_move(
        self,
        board: Board,
        *,
        seconds: float | None = None,
        depth: int | None = None,
        nodes: int | None = None,
    ) -> Move:
        """Return the best move found within the limits, which are those of `AlphaBeta`."""
        return self._player(depth, seconds, nodes).best_move(board)

    def analyse(
        self,
        board: Board,
        *,
        seconds: float | None = None,
        depth: int | None = None,
        nodes: int | None = None,
    ) -> Analysis:
        """Return the best move, its value and the line that should follow."""
        return self._player(depth, seconds, nodes).analyse(board)

    def act(self, observation: Any) -> Any:
        """Return the first hop of the best move, always the same for one observation."""
        player = self._player(None, None, None)
        player.seed_predictions(0)
        return player.predict(observation)[0]
