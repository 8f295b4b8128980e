"""Turns what a user types into a player."""

from pathlib import Path
from typing import Any

from rlsuite.agents.checkers.base import CheckersAgent
from rlsuite.agents.checkers.engine import CheckersEngine
from rlsuite.core import checks
from rlsuite.envs.checkers.opponents import NAMES, as_player, plain_name
from rlsuite.envs.checkers.players import Player
from rlsuite.lab.loading import load


def _agent_named(text: str) -> tuple[Any, int | None]:
    """Return the agent that "engine" or a file names, or None, and the depth after a colon."""
    name, _, number = text.rpartition(":")
    name, depth = (name, int(number)) if name and number.isdecimal() else (text, None)
    if name.strip().lower() == "engine":
        return CheckersEngine.pretrained(), depth
    if name.lower().endswith(".zip") or (name.lower() not in NAMES and Path(name).is_file()):
        return load(name), depth
    checks.choice("player", plain_name(name), ("engine", *NAMES, "FILE.zip"))
    return None, None


def player_named(who: Any, *, seconds: float | None = None, seed: int | None = 0) -> Player:
    """Return the player for an object, a name that the env knows, "engine", or a saved agent.

    A player that searches takes a depth, as in "engine:4". Without one it thinks for `seconds`,
    if that is given.
    """
    depth = None
    if isinstance(who, str | Path):
        agent, depth = _agent_named(str(who))
        who = who if agent is None else agent
    if isinstance(who, CheckersAgent):
        return who.player(depth=depth, seconds=seconds if depth is None else None, seed=seed)
    if depth is not None:
        raise ValueError(f"A {type(who).__name__} does not search, so it takes no depth.")
    return as_player(who, seed, seconds)


def self_taught(who: Any) -> CheckersAgent:
    """Return an agent that learns by self-play, given itself, its file, or "engine"."""
    agent, depth = _agent_named(str(who)) if isinstance(who, str | Path) else (who, None)
    if not isinstance(agent, CheckersAgent) or depth is not None:
        raise ValueError(
            "Give engine, or a saved CheckersEngine, SamuelPlayer or Blondie, with no depth; "
            f"got {who!s:.80}."
        )
    return agent


def opponent_named(text: str) -> Any:
    """Return the env's `opponent` for a text. A name that the env knows stays a name."""
    return text if _agent_named(text)[0] is None else player_named(text)
