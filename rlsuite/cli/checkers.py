"""The checkers commands."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import typer

from rlsuite.cli.shared import AgentOptions, Seed, parse_options, print_table

if TYPE_CHECKING:
    from rlsuite.envs.checkers import Game
    from rlsuite.lab.checkers import Remark

app = typer.Typer(help="Play, train, match and analyse English checkers.", no_args_is_help=True)

_PLAYERS = (
    "engine, a saved agent's .zip, alphabeta, mcts, endgames or random. "
    "A depth or a number of simulations may follow, as in alphabeta:6."
)
_LEARNERS = ("CheckersEngine", "SamuelPlayer", "Blondie")


def _games(path: Path | str, number: int | None) -> list["Game"]:
    """Return all the games of a file, or the one with a number."""
    from rlsuite.envs.checkers import read_pdn

    errors: list[ValueError] = []
    games = []
    for game in read_pdn(path, on_error=errors.append):
        games.append(game)
        if number is not None and game.number >= number:
            break
    if number is None:
        for error in errors:
            print(f"Left out {error}", file=sys.stderr)
        return games
    if games[-1].number != number:
        own = (error for error in errors if str(error).startswith(f"{path}, game {number} "))
        last = f"The last that can be read is game {games[-1].number}."
        raise next(own, ValueError(f"{path} has no game {number}. {last}"))
    return games[-1:]


def _heading(game: "Game") -> str:
    return f"Game {game.number}: {game.title}, {game.result}"


@app.command()
def play(
    level: Annotated[
        str, typer.Option(help="beginner, easy, medium, hard, expert or master.")
    ] = "easy",
    colour: Annotated[
        str | None, typer.Option("--colour", "--color", help="Yours. By default you move first.")
    ] = None,
    fen: Annotated[str | None, typer.Option(help="The position to start from.")] = None,
    engine: Annotated[
        str, typer.Option(help="The shipped engine, or a self-play agent's .zip.")
    ] = "engine",
    out: Annotated[Path | None, typer.Option(help="The PDN file that Save writes.")] = None,
) -> None:
    """Play the engine in a window."""
    from rlsuite.envs.checkers import Board
    from rlsuite.lab import checkers

    checkers.play(engine, level=level, colour=colour, start=Board(fen), out=out)


@app.command()
def train(
    agent: Annotated[
        str, typer.Argument(help=f"{', '.join(_LEARNERS)}, or a saved one's .zip to go on with.")
    ] = "CheckersEngine",
    seconds: Annotated[
        float | None, typer.Option(help="The time for self-play; 60 if no budget is given.")
    ] = None,
    games: Annotated[int | None, typer.Option(help="The games of self-play.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where to save it; by default, a new checkers.zip.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw Elo over time to this PNG.")] = None,
    ratings: Annotated[int, typer.Option(help="How often to rate it.")] = 6,
    rating_games: Annotated[int, typer.Option(help="Games against each rung.")] = 20,
    agent_option: AgentOptions = None,
    seed: Seed = 0,
) -> None:
    """Learn by self-play, and show Elo over time.

    It is rated at depth 4, on a ladder where random play is 0. Ctrl-C saves what it has learned.
    """
    from rlsuite.core import checks
    from rlsuite.core.files import replacing, unused_path
    from rlsuite.lab.checkers import training
    from rlsuite.lab.checkers.players import self_taught
    from rlsuite.lab.loading import built_in_agent

    if agent.lower().endswith(".zip"):
        if agent_option:
            raise ValueError("A saved agent keeps its options. Leave out --agent-option.")
        learner = type(self_taught(agent)).load(agent, gym.make("rlsuite/Checkers-v0"))
    else:
        kind: Any = built_in_agent(checks.choice("learner", agent, _LEARNERS))
        learner = kind(**{"seed": seed} | parse_options(agent_option))
    if plot is not None:
        checks.choice("picture format", plot.suffix.lower(), (".png", ".svg", ".pdf"))
    out = out or unused_path(Path("checkers.zip"))
    seconds = 60.0 if seconds is None and games is None else seconds
    budget = {"seconds": seconds, "games": games, "ratings": ratings, "rating_games": rating_games}
    milestones: list[training.Milestone] = []
    stopped = False
    try:
        for each in training.train(learner, **budget):  # type: ignore[arg-type]
            print(f"{each.games:>9,} games {each.seconds:7.1f} s   Elo {each.rating}", flush=True)
            if milestones:
                learner.save(out)
            milestones.append(each)
    except KeyboardInterrupt:
        if not milestones:
            raise
        learner.save(out)
        stopped = True
    print(f"Wrote {out}")
    if plot is not None:
        with replacing(plot) as temporary:
            training.elo_figure(milestones).savefig(temporary, dpi=130)
        print(f"Wrote {plot}")
    if stopped:
        raise typer.Exit(130)


@app.command()
def match(
    first: Annotated[str, typer.Argument(help=_PLAYERS)],
    second: Annotated[str, typer.Argument(help="The other player.")],
    games: Annotated[int, typer.Option(help="Two for each opening.")] = 100,
    seconds: Annotated[
        float, typer.Option(help="The time for each move of a search with no other limit.")
    ] = 0.01,
    out: Annotated[Path | None, typer.Option(help="Write the games to this PDN file.")] = None,
    seed: Seed = 0,
) -> None:
    """Play a match over the tournament openings, with colours swapped."""
    from rlsuite.envs.checkers import write_pdn
    from rlsuite.lab import checkers

    result = checkers.match(first, second, games, seconds=seconds, seed=seed)
    print(f"{first} against {second}: {result}")
    if out is not None:
        write_pdn(result.games, out)
        print(f"Wrote {out}")


@app.command(short_help="Find the best move in a position, or the errors in games.")
def analyse(
    position: Annotated[str, typer.Argument(metavar="FEN_OR_FILE", help="A FEN, or a PDN file.")],
    game: Annotated[int | None, typer.Option(min=1, help="Only the game with this number.")] = None,
    seconds: Annotated[float, typer.Option(help="The time to think about each move.")] = 0.1,
    engine: Annotated[
        str, typer.Option(help="engine, a self-play agent's .zip, alphabeta or endgames.")
    ] = "engine",
    out: Annotated[Path | None, typer.Option(help="Write the marked games as PDN.")] = None,
) -> None:
    """Find the best move in a position, or the mistakes (?) and blunders (??) in games.

    Values are the mover's expected result, from -1 to 1. Ctrl-C keeps the games that are done.
    """
    from rlsuite.envs.checkers import Board, write_pdn
    from rlsuite.lab.checkers import analysis

    if _is_fen(position):
        if game is not None or out is not None:
            raise ValueError("--game and --out are for a PDN file, not a FEN.")
        board = Board(position)
        print(f"{board}\n{analysis.summary(board, analysis.searcher_named(engine, seconds))}")
        return
    games = _games(position, game)
    if out is not None and out.exists() and out.samefile(position):
        raise ValueError(f"{out} is the file being analysed. Give --out another name.")
    player, marked = analysis.searcher_named(engine, seconds), []
    try:
        for each in games:
            print(_heading(each), flush=True)
            remarks = analysis.review(each, player) if each.moves else []
            marked.append(analysis.annotated(each, remarks))
            if not each.moves:
                print(analysis.summary(each.board(), player))
            elif errors := [_error_row(remark) for remark in remarks if remark.mark]:
                print_table(errors)
            else:
                print("No mistakes found.")
    finally:
        if out is not None and marked:
            write_pdn(marked, out)
            print(f"Wrote {out}")


def _is_fen(text: str) -> bool:
    """Return whether a text starts as a FEN does, and is not a file on a drive such as W:."""
    return bool(re.match(r'[\s"]*[BWRbwr?]\s*:(?![/\\])', text)) and not os.path.exists(text)  # noqa: PTH110


def _error_row(remark: "Remark") -> dict[str, object]:
    return {
        "move": remark.number,
        "side": remark.side,
        "played": f"{remark.move}{remark.mark}",
        "value": f"{remark.value:+z.2f}",
        "better": str(remark.best),
        "keeps": f"{remark.best_value:+z.2f}",
    }


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(help="A PDN file.")],
    game: Annotated[int, typer.Option(min=1, help="The game's number in the file.")] = 1,
    record: Annotated[
        Path | None, typer.Option(help="Write it to this GIF, and open no window.")
    ] = None,
    text: Annotated[bool, typer.Option("--text", help="Print it, and open no window.")] = False,
    speed: Annotated[float, typer.Option(min=0.1, help="Plies a second.")] = 1.5,
) -> None:
    """Show a recorded game.

    In the window, space pauses, the arrows step, Home and End jump, F flips the board and Q quits.
    """
    (chosen,) = _games(file, game)
    if text:
        print(_heading(chosen))
        for board, caption in chosen.replay():
            print(f"\n{caption}\n{board}")
    if record is not None or not text:
        from rlsuite.lab import checkers

        if record is None:
            checkers.replay(chosen, speed=speed)
        else:
            checkers.record_game(chosen, record, fps=speed)
            print(f"Wrote {record}")
