"""Recorded games as moving pictures, and the demo's game."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from rlsuite.agents.checkers.engine import CheckersEngine
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.drawing import captioned
from rlsuite.core.files import StrPath, replacing
from rlsuite.envs.checkers import Game
from rlsuite.envs.checkers.painter import picture
from rlsuite.lab.checkers.rating import match
from rlsuite.lab.recording import gif
from rlsuite.lab.report import Report
from rlsuite.lab.watching import Viewer


def frames(game: Game) -> Iterator[Array]:
    """Yield a captioned picture of the start, and of the board after each move."""
    board = game.board()
    names = f"Black: {game.tags.get('Black') or '?'}    White: {game.tags.get('White') or '?'}"
    yield captioned(picture(board), board.verdict(), names[:70])
    for ply, move in enumerate(game.moves, 1):
        text = f"ply {ply}    {board.turn.title()} plays {move}"
        board.push(move)
        if ply == len(game.moves):
            text += f"    {board.verdict() if board.is_game_over() else game.result}"
        yield captioned(picture(board, move.path), text, names[:70])


def record_game(game: Game, path: StrPath, *, fps: float = 2) -> None:
    """Write a game as a GIF."""
    if Path(path).suffix.lower() != ".gif":
        raise ValueError(f"A game is recorded as a GIF, so the name must end in .gif; got {path}.")
    content = gif(frames(game), checks.number("fps", fps, 0.1))
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def show_game(game: Game, speed: float) -> None:
    """Play a game through in a window, and rest on its last position."""
    with Viewer("rlsuite checkers", speed) as viewer:
        for frame in frames(game):
            if not viewer.show(frame, ""):
                return
        while viewer.show(frame, "the end"):
            pass


def demo(report: Report) -> pd.DataFrame:
    """Let an engine learn from nothing, and show it beating a count of material."""
    engine, opponent = CheckersEngine(seed=0), "alphabeta:3"
    before = match(engine.player(depth=3), opponent, 20)
    after = match(engine.learn(episodes=1000).player(depth=3), opponent, 20)
    report.section(
        "Checkers",
        "An engine that knows only the rules plays 1,000 games against itself. Before and after, "
        "it plays 20 games against a count of material, both looking three plies ahead.",
    )
    report.table(
        {"games of self-play": games, "match": repr(result)}
        for games, result in ((0, before), (1000, after))
    )
    ranked = zip(-after.points, after.games, strict=True)
    _, shown = min(ranked, key=lambda pair: (pair[0], len(pair[1].moves)))
    shown.tags |= {k: "self-taught" for k in ("Black", "White") if shown.tags[k] != opponent}
    report.animations({"Its best game": gif(frames(shown), 2.5)})
    mean = 2 * after.score - 1
    row = {"env": f"Checkers against {opponent}", "agent": "CheckersEngine", "mean_return": mean}
    return pd.DataFrame([row | {"optimum": float("nan"), "regret": float("nan")}])
