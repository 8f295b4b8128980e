"""Turns names, and agents that know only the env, into players."""

import copy
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array, copy_into
from rlsuite.core.jit import jit, kernel
from rlsuite.envs.checkers import hops
from rlsuite.envs.checkers.bits import BOARD
from rlsuite.envs.checkers.board import Board, Move, require_move
from rlsuite.envs.checkers.game import OTHER, OWN, SIDE, SIZE
from rlsuite.envs.checkers.players import MCTS, AlphaBeta, Chooser, Player, RandomPlayer
from rlsuite.envs.checkers.rules import MAX_MOVES

NAMES = ("random", "alphabeta", "mcts", "endgames")
_hop, _observe = jit(hops.hop), jit(hops.observe)


class _Seat(NamedTuple):
    """An agent's memory, and the buffers that it sees the game through."""

    memory: Any
    game: Array
    obs: Array
    mask: Array
    action: Array
    moves: Array


def _new_seat(memory: Any) -> _Seat:
    game, action, moves = (np.zeros(size, np.int64) for size in (SIZE, 1, MAX_MOVES))
    obs, mask = np.zeros(len(hops.FEATURE_NAMES), np.float32), np.zeros(hops.ACTIONS, np.int8)
    return _Seat(memory, game, obs, mask, action, moves)


@kernel
def _changed(before: Array, later: Array) -> int:
    """Return the squares that a whole move emptied or filled."""
    return int((before[OWN] ^ later[OTHER]) | (before[OTHER] ^ later[OWN]))


@functools.cache
def _policy_chooser(policy: Callable[..., None]) -> Callable[..., int]:
    @kernel
    def choose(seat: _Seat, game: Array, rng: Array) -> int:
        copy_into(seat.game, game)
        while seat.game[SIDE] == game[SIDE]:
            hops.observe(seat.game, game[SIDE], True, seat.obs, seat.mask, seat.moves)
            policy(seat.memory, seat.obs, seat.mask, rng, seat.action, True)
            if not hops.hop(seat.game, seat.action[0], seat.moves):
                return int(seat.moves[0])
        return _changed(game, seat.game)

    return choose


class AgentPlayer(Player):
    """Lets anything with `predict` that was trained on the env play whole moves."""

    def __init__(self, agent: Any) -> None:
        super().__init__(seed=0)
        space = getattr(agent, "observation_space", None)
        actions = getattr(getattr(agent, "action_space", None), "n", None)
        if space is not None and (space.shape, actions) != (_new_seat(0).obs.shape, hops.ACTIONS):
            raise ValueError(f"This {type(agent).__name__} was not trained on rlsuite/Checkers-v0.")
        self.agent = agent

    def best_move(self, board: Board) -> Move:
        """Return the agent's greedy move."""
        start, seat = require_move(board), _new_seat(None)
        seat.game[:], side = start, int(start[SIDE])
        while seat.game[SIDE] == side:
            _observe(seat.game, side, True, seat.obs, seat.mask, seat.moves)
            masked = checks.accepts(self.agent.predict, "action_masks")
            given = {"action_masks": seat.mask.astype(bool)} if masked else {}
            action, _ = self.agent.predict(seat.obs.copy(), deterministic=True, **given)
            if not _hop(seat.game, int(action), seat.moves):
                raise ValueError(
                    f"{type(self.agent).__name__} chose the illegal action {action} in "
                    f"{board.fen()}. Use an agent that takes action masks."
                )
        changed = _changed(start, seat.game)
        return next(move for move in board.legal_moves() if move.code & BOARD == changed)

    def chooser(self) -> Chooser | None:
        """Return the agent's policy as a kernel, if it has one."""
        policy = getattr(self.agent, "compiled_policy", lambda: None)()
        if policy is None:
            return None
        return Chooser(_policy_chooser(policy.policy), _new_seat(copy.deepcopy(policy.memory)))


def plain_name(text: str) -> str:
    """Return a player's name without its number, capitals or hyphens."""
    return text.partition(":")[0].strip().lower().replace("-", "").replace("_", "")


def as_player(who: Any, seed: int | None = None, seconds: float | None = None) -> Player:
    """Return the player that a name or an object stands for.

    The names are "random", "alphabeta:DEPTH", "mcts:SIMULATIONS" and "endgames", which is
    alpha-beta with the four-piece tables. With no number, a search takes `seconds`.
    """
    if isinstance(who, Player):
        return who
    if callable(getattr(who, "player", None)):
        return as_player(who.player(seed=seed))
    if callable(getattr(who, "predict", None)):
        return AgentPlayer(who)
    if isinstance(who, Path) or (isinstance(who, str) and who.lower().endswith(".zip")):
        raise ValueError(f"Load a saved player first: pass rlsuite.load({str(who)!r}).")
    if not isinstance(who, str):
        raise TypeError(f"A player is a name, a Player or an agent; got {who!r:.80}.")
    if plain_name(who) == "engine":
        raise ValueError("For the shipped engine, pass rlsuite.agents.CheckersEngine.pretrained().")
    name, number = checks.choice("player", plain_name(who), NAMES), who.partition(":")[2].strip()
    if number and (name == "random" or not number.isdecimal()):
        raise ValueError(f'Write a player as "random", "alphabeta:4" or "mcts:1000"; got {who!r}.')
    size = int(number) if number else None
    if name == "random":
        return RandomPlayer(seed=seed)
    seconds = seconds if size is None else None
    if name == "mcts":
        return MCTS(size, seconds=seconds, seed=seed)
    return AlphaBeta(depth=size, seconds=seconds, endgames=4 * (name == "endgames"), seed=seed)
