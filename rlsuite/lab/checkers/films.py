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


def frames(game: Game) -> Iterator[Array]:
    """Yield a captioned picture of the start, and of the board after each move."""
    for board, caption in game.replay():
        yield captioned(picture(board, board.last_path), caption, game.title[:70])


def record_game(game: Game, path: StrPath, *, fps: float = 2) -> None:
    """Write a game as a GIF of `fps` plies a second, with Black at the bottom."""
    if Path(path).suffix.lower() != ".gif":
        raise ValueError(f"A game is recorded as a GIF, so the name must end in .gif; got {path}.")
    content = gif(frames(game), checks.number("fps", fps, 0.1))
    with replacing(path) as temporary:
        temporary.write_bytes(content)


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
