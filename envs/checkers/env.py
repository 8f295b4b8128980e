"""Checkers as a Gymnasium env, against a chosen opponent."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.env import CompiledEnv
from rlsuite.core.jit import jit
from rlsuite.envs.checkers import hops
from rlsuite.envs.checkers.bits import BOARD, WHITE, squares_of
from rlsuite.envs.checkers.board import COLOURS, Board
from rlsuite.envs.checkers.dynamics import LAST_REPLY, LEARNER, dynamics, settle
from rlsuite.envs.checkers.fen import Position
from rlsuite.envs.checkers.game import SIDE
from rlsuite.envs.checkers.matches import openings
from rlsuite.envs.checkers.opponents import as_player
from rlsuite.envs.checkers.players import Player

Start: TypeAlias = str | Board | Sequence[str | Board]
_settle = jit(settle)


class CheckersEnv(CompiledEnv):
    """English checkers, one hop a step, with the board turned so that the learner plays Black.

    - **Actions**: ``4 * s + d`` moves or jumps the piece on square ``s + 1``: forward right,
      forward left, back right or back left. The learner stays to move until its chain ends.
    - **Observations**: 162 numbers from 0 to 1: 32 squares each for own men, own kings, other men,
      other kings and the piece in mid-chain; the share of the 80 quiet plies that is used up; and
      half the times that the position stood before.
    - **Rewards**: 1 for a win and -1 for a loss, at the end.
    - **Ending**: a side has no move, a position stands a third time, or 80 plies pass with no
      capture or man's move. An illegal action loses, and sets ``info["illegal_action"]``.
    - **Versions**: v0 is the first.

    Parameters
    ----------
    opponent : str, Player or agent
        "random", "alphabeta:DEPTH", "mcts:SIMULATIONS", "endgames", or an object.
    colour : {"black", "white", "random"}, optional
        The learner's. By default the side to move, or either one in a random opening.
    start : str, Board, or a list of them
        "initial", "random" for one of the 156 tournament openings, or positions to draw from.
    render_mode, strict
        See `CompiledEnv`.
    """

    metadata = CompiledEnv.metadata | {"render_fps": 2}
    feature_names, action_names = hops.FEATURE_NAMES, hops.ACTION_NAMES

    def __init__(
        self,
        opponent: Any = "random",
        *,
        colour: str | None = None,
        start: Start = "initial",
        render_mode: str | None = None,
        strict: bool = False,
    ) -> None:
        self.opponent = None if opponent is None else as_player(opponent, seed=0)
        super().__init__(
            dynamics(_starts(start, colour), self.opponent),
            gym.spaces.Box(0, 1, (len(hops.FEATURE_NAMES),), np.float32),
            gym.spaces.Discrete(hops.ACTIONS),
            render_mode=render_mode,
            strict=strict,
        )

    @property
    def board(self) -> Board:
        """A copy of the game as it stands, unturned."""
        return Board.from_state(self.state)

    @property
    def colour(self) -> str:
        """The learner's colour in this episode."""
        return COLOURS[int(self.state[LEARNER])]

    def starts(self) -> list[tuple[Board, str]]:
        """Return each way that an episode can start: a board, and the learner's colour."""
        rows = self.dynamics.params.starts.tolist()
        return [(Board.from_position(Position(*row[:4])), COLOURS[row[4]]) for row in rows]

    def look(self, side: int) -> tuple[float, bool]:
        """Fill `obs` and `mask` for a side, and return its reward and whether the game is over."""
        self.state[LEARNER] = side
        return _settle(self.state, False, self.obs, self.mask, self.dynamics.params.scratch[0])

    def picture(self, agent: Any = None) -> Array:
        """Return the board, with the learner at the bottom and the opponent's last move marked."""
        from rlsuite.envs.checkers.painter import picture

        marked = squares_of(int(self.state[LAST_REPLY]))
        return picture(self.board, marked, white_below=self.state[LEARNER] == WHITE)

    def text(self) -> str:
        """Return the board as text."""
        return f"{self.board}\n{self.board.verdict()}\n"


def _starts(start: Start, colour: str | None) -> Array:
    named = start.lower() if isinstance(start, str) and ":" not in start else None
    if named is not None:
        at_random = checks.choice("start", named, ("initial", "random")) == "random"
        boards = openings() if at_random else [Board()]
        colour = colour or ("random" if at_random else None)
    elif isinstance(start, str | Board | list | tuple) and start:
        given = [start] if isinstance(start, str | Board) else start
        boards = [Board.from_fen(each.fen() if isinstance(each, Board) else each) for each in given]
    else:
        raise ValueError(f'start must be "initial", "random", FENs or Boards; got {start!r:.80}.')
    if colour is not None:
        colour = checks.choice("colour", str(colour).lower(), (*COLOURS, "random"))
    rows = []
    for board in boards:
        for learner in COLOURS if colour == "random" else [colour or board.turn]:
            if named is None:
                _require_turn(board, learner)
            rows.append([*board.position, COLOURS.index(learner)])
    return np.array(rows, np.int64)


def _require_turn(board: Board, learner: str) -> None:
    over = board.is_game_over()
    for move in board.legal_moves() if board.turn != learner else ():
        board.push(move)
        over |= board.is_game_over()
        board.pop()
    if over:
        raise ValueError(f"From {board.fen()} the game can end before {learner} has moved.")


class HostedCheckersEnv(gym.Env[Any, Any]):
    """`CheckersEnv` against an opponent that runs in Python, such as a MaskablePPO model."""

    metadata = CheckersEnv.metadata
    feature_names, action_names = hops.FEATURE_NAMES, hops.ACTION_NAMES

    def __init__(self, opponent: Player, *, render_mode: str | None = None, **options: Any) -> None:
        if render_mode is not None:
            checks.choice("render_mode", render_mode, self.metadata["render_modes"])
        self.opponent, self.render_mode = opponent, render_mode
        self._table = CheckersEnv(None, **options)
        self.observation_space = self._table.observation_space
        self.action_space = self._table.action_space

    @property
    def board(self) -> Board:
        """A copy of the game as it stands, unturned."""
        return self._table.board

    @property
    def colour(self) -> str:
        """The learner's colour in this episode."""
        return self._table.colour

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a game."""
        super().reset(seed=seed)
        self._table.reset(seed=seed)
        if seed is not None:
            self.opponent.seed_predictions(seed)
        self._reply(False)
        return self._table.obs.copy(), {"action_mask": self._table.mask.copy()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play a hop, and the opponent's reply if the move is whole."""
        table = self._table
        _, reward, terminated, _, info = table.step(action)
        reward, terminated = self._reply(terminated) or (reward, terminated)
        return (
            table.obs.copy(),
            reward,
            terminated,
            False,
            info | {"action_mask": table.mask.copy()},
        )

    def _reply(self, over: bool) -> tuple[float, bool] | None:
        table, outcome = self._table, None
        if not over and table.state[SIDE] != table.state[LEARNER]:
            board = table.board
            table.state[LAST_REPLY] = board.push(self.opponent.best_move(board)).code & BOARD
            table.state[:LEARNER] = board.state
            outcome = table.look(table.state[LEARNER])
            table._playing = not outcome[1]
        if self.render_mode == "human":
            self.render()
        return outcome

    def action_masks(self) -> Array:
        """Return which actions are legal now, for MaskablePPO."""
        return self._table.action_masks()

    def render(self) -> Any:
        """Draw the board in the mode chosen at construction."""
        return render_as(self._table, self.render_mode)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._table.close()


def render_as(env: CheckersEnv, mode: str | None) -> Any:
    """Draw an env that has no mode of its own."""
    env.render_mode = mode
    try:
        return env.render()
    finally:
        env.render_mode = None


def make_env(opponent: Any = "random", **options: Any) -> gym.Env[Any, Any]:
    """Return the env: a compiled one, unless the opponent has to run in Python."""
    player = as_player(opponent, seed=0)
    kind = HostedCheckersEnv if player.chooser() is None else CheckersEnv
    return kind(player, **options)
