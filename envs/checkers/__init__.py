"""English checkers: the rules, PDN files, the envs, and players that need no learning."""

from typing import TYPE_CHECKING, Any

from rlsuite.envs.checkers.board import Board, Move
from rlsuite.envs.checkers.endgames import Endgames, Outcome
from rlsuite.envs.checkers.env import CheckersEnv
from rlsuite.envs.checkers.evaluators import MATERIAL, Evaluator
from rlsuite.envs.checkers.matches import openings, play_game
from rlsuite.envs.checkers.pdn import PDNWarning, parse_pdn, read_pdn
from rlsuite.envs.checkers.players import MCTS, AlphaBeta, Analysis, Player, RandomPlayer
from rlsuite.envs.checkers.records import Game, write_pdn

if TYPE_CHECKING:
    from rlsuite.envs.checkers.aec import CheckersAEC


def aec_env(**options: Any) -> "CheckersAEC":
    """Return the PettingZoo AEC env, in which "player_0" is Black and "player_1" is White.

    The options `start`, `render_mode` and `strict` are those of `CheckersEnv`. An observation is a
    dict of its "observation" and an "action_mask".
    """
    from rlsuite.envs.checkers.aec import CheckersAEC  # Importing PettingZoo sets SDL's variables.

    return CheckersAEC(**options)


__all__ = [
    "MATERIAL",
    "MCTS",
    "AlphaBeta",
    "Analysis",
    "Board",
    "CheckersEnv",
    "Endgames",
    "Evaluator",
    "Game",
    "Move",
    "Outcome",
    "PDNWarning",
    "Player",
    "RandomPlayer",
    "aec_env",
    "openings",
    "parse_pdn",
    "play_game",
    "read_pdn",
    "write_pdn",
]
