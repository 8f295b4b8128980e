"""The checkers commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import typer

from rlsuite.cli.shared import AgentOptions, Seed, parse_options, print_table

if TYPE_CHECKING:
    from rlsuite.envs.checkers import Game

app = typer.Typer(help="Play, train, match and analyse English checkers.", no_args_is_help=True)

_PLAYERS = (
    "engine, a saved agent's .zip, alphabeta, mcts, endgames or random. "
    "A depth or a number of simulations may follow, as in alphabeta:6."
)
_LEARNERS = ("CheckersEngine", "SamuelPlayer", "Blondie")
Seconds = Annotated[float, typer.Option(help="The time to think about each move.")]
Engine = Annotated[str, typer.Option(help="The shipped engine, or a self-play agent's .zip.")]


def _self_taught(name: str) -> Any:
    import rlsuite
    from rlsuite.agents.checkers.base import CheckersAgent
    from rlsuite.agents.checkers.engine import CheckersEngine

    agent = CheckersEngine.pretrained(seed=None) if name == "engine" else rlsuite.load(name)
    if not isinstance(agent, CheckersAgent):
        raise ValueError(f"{name} holds a {type(agent).__name__}, not {' or '.join(_LEARNERS)}.")
    return agent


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
        raise next(own, ValueError(f"{path} has no game {number}. Games are counted from 1."))
    return games[-1:]


def _title(game: "Game") -> str:
    names = " against ".join(game.tags.get(side) or "?" for side in ("Black", "White"))
    return "".join(filter(str.isprintable, f"Game {game.number}: {names}, {game.result}"))


@app.command()
def play(
    level: Annotated[
        str, typer.Option(help="beginner, easy, medium, hard, expert or master.")
    ] = "easy",
    colour: Annotated[
        str | None, typer.Option("--colour", "--color", help="Yours. By default you move first.")
    ] = None,
    fen: Annotated[str | None, typer.Option(help="The position to start from.")] = None,
    engine: Engine = "engine",
    out: Annotated[Path | None, typer.Option(help="The PDN file that Save writes.")] = None,
) -> None:
    """Play the engine in a window."""
    from rlsuite.envs.checkers import Board
    from rlsuite.lab.checkers.session import Session
    from rlsuite.lab.checkers.window import PlayWindow

    start = Board() if fen is None else Board.from_fen(fen)
    side = colour or start.turn
    PlayWindow(Session(_self_taught(engine), colour=side, level=level, start=start, out=out)).run()


@app.command()
def train(
    agent: Annotated[
        str, typer.Argument(help=f"{', '.join(_LEARNERS)}, or a saved one's .zip to go on with.")
    ] = "CheckersEngine",
    seconds: Annotated[
        float | None, typer.Option(help="The time for self-play; 60 if no budget is given.")
    ] = None,
    games: Annotated[int | None, typer.Option(help="The games of self-play.")] = None,
    out: Annotated[Path | None, typer.Option(help="Where to save the agent.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw Elo over time to this PNG.")] = None,
    ratings: Annotated[int, typer.Option(help="How often to rate it.")] = 6,
    rating_games: Annotated[int, typer.Option(help="Games against each rung.")] = 20,
    agent_option: AgentOptions = None,
    seed: Seed = 0,
) -> None:
    """Learn by self-play, and show Elo over time."""
    from rlsuite.core import checks
    from rlsuite.core.files import replacing
    from rlsuite.lab.checkers import training
    from rlsuite.lab.checkers.session import unused_path
    from rlsuite.lab.loading import built_in_agent

    if agent.lower().endswith(".zip"):
        if agent_option:
            raise ValueError("A saved agent keeps its options. Leave out --agent-option.")
        learner = type(_self_taught(agent)).load(agent, gym.make("rlsuite/Checkers-v0"))
    else:
        kind: Any = built_in_agent(checks.choice("learner", agent, _LEARNERS))
        learner = kind(**{"seed": seed} | parse_options(agent_option))
    if plot is not None:
        checks.choice("picture format", plot.suffix.lower(), (".png", ".svg", ".pdf"))
    out = out or unused_path(Path("checkers.zip"))
    seconds = 60.0 if seconds is None and games is None else seconds
    budget = {"seconds": seconds, "games": games, "ratings": ratings, "rating_games": rating_games}
    milestones: list[training.Milestone] = []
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
    print(f"Wrote {out}")
    if plot is not None:
        with replacing(plot) as temporary:
            training.elo_figure(milestones).savefig(temporary, dpi=130)
        print(f"Wrote {plot}")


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


@app.command()
def analyse(
    position: Annotated[str, typer.Argument(metavar="FEN_OR_FILE", help="A FEN, or a PDN file.")],
    game: Annotated[int | None, typer.Option(help="Only the game with this number.")] = None,
    seconds: Seconds = 0.1,
    engine: Engine = "engine",
    out: Annotated[Path | None, typer.Option(help="Write the marked games as PDN.")] = None,
) -> None:
    """Find the best move in a position, or the mistakes (?) and blunders (??) in games."""
    from rlsuite.envs.checkers import Board, Game, write_pdn
    from rlsuite.lab.checkers import analysis

    is_fen = position.count(":") >= 2 and not position.lower().endswith(".pdn")
    if is_fen:
        games = [Game.from_board(board := Board.from_fen(position))]
        print(board)
    else:
        games = _games(position, game)
        if out is not None and out.exists() and out.samefile(position):
            raise ValueError(f"{out} is the file being analysed. Give --out another name.")
    player, marked = analysis.searcher_named(engine, seconds), []
    for each in games:
        if not is_fen:
            print(_title(each))
        remarks = analysis.review(each, player) if each.moves else []
        marked.append(analysis.annotated(each, remarks))
        if not each.moves:
            print(analysis.summary(each.board(), player))
        elif errors := [remark for remark in remarks if remark.mark]:
            print_table(
                {"ply": r.ply, "side": r.side, "move": f"{r.move}{r.mark}"}
                | {
                    "value": f"{r.value:+.2f}",
                    "better": str(r.best),
                    "keeps": f"{r.best_value:+.2f}",
                }
                for r in errors
            )
        else:
            print("No mistakes found.")
    if out is not None:
        write_pdn(marked, out)
        print(f"Wrote {out}")


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(help="A PDN file.")],
    game: Annotated[int, typer.Option(help="The game's number in the file.")] = 1,
    gif: Annotated[Path | None, typer.Option(help="Write a GIF, and open no window.")] = None,
    text: Annotated[bool, typer.Option("--text", help="Print it, and open no window.")] = False,
    speed: Annotated[float, typer.Option(help="Plies a second.")] = 1.5,
) -> None:
    """Show a recorded game."""
    (chosen,) = _games(file, game)
    if text:
        board = chosen.board()
        print(f"{_title(chosen)}\n\n{board}")
        for ply, move in enumerate(chosen.moves, 1):
            print(f"\nply {ply}: {board.turn.title()} plays {board.push(move)}\n{board}")
    if gif is not None or not text:
        from rlsuite.lab.checkers import films

        if gif is None:
            films.show_game(chosen, speed)
        else:
            films.record_game(chosen, gif, fps=speed)
            print(f"Wrote {gif}")
