"""Self-play with a rating along the way."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from rlsuite.agents.checkers.base import CheckersAgent
from rlsuite.core import checks
from rlsuite.core.jit import work_clock
from rlsuite.lab.checkers.rating import LADDER, Rating, rate
from rlsuite.lab.report import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Learners are rated at this depth, so that only their evaluation differs from the ladder's.
RATED_DEPTH = 4


class Milestone(NamedTuple):
    """An agent's rating after some games, and the seconds of self-play that they took."""

    games: int
    seconds: float
    rating: Rating


def train(
    agent: CheckersAgent,
    *,
    seconds: float | None = None,
    games: int | None = None,
    ratings: int = 6,
    rating_games: int = 20,
) -> Iterator[Milestone]:
    """Learn until either budget is used up, yielding a rating before, along the way and after.

    Parameters
    ----------
    agent : CheckersEngine, SamuelPlayer or Blondie
    seconds, games : optional
        How much more self-play. Compiling and rating do not count.
    ratings : int
        How many ratings follow the first. They crowd at the start, where most is learned.
    rating_games : int
        The games against each rung of the ladder. The agent searches 4 plies, with no tables.
    """
    if seconds is None and games is None:
        raise ValueError("Say how long to learn: seconds=60 or games=10_000.")
    ratings = checks.integer("ratings", ratings, 1, 1000)
    seconds = None if seconds is None else checks.number("seconds", seconds, 0, above=True)
    games = None if games is None else checks.integer("games", games, 1)
    first, spent = len(agent.history), 0.0
    for part in range(ratings + 1):
        if part:
            share, began, played = (part / ratings) ** 2, work_clock(), len(agent.history)
            agent.learn(
                episodes=games and max(0, first + round(games * share) - len(agent.history)),
                seconds=seconds and max(0.0, seconds * share - spent),
            )
            spent += work_clock() - began
            if len(agent.history) == played:
                continue
        rating = rate(agent.player(depth=RATED_DEPTH, endgames=0), rating_games)
        yield Milestone(len(agent.history), spent, rating)


def elo_figure(milestones: list[Milestone]) -> "Figure":
    """Return the ratings that `train` yielded as a Matplotlib figure, against the ladder."""
    figure = new_figure(6.4, 3.8)
    axes = figure.subplots()
    games = [milestone.games for milestone in milestones]
    elo, low, high = zip(*(milestone.rating for milestone in milestones), strict=True)
    for rung in LADDER.values():
        axes.axhline(rung, color="0.85", linewidth=0.8, zorder=0)
    axes.secondary_yaxis("right").set_ticks(list(LADDER.values()), list(LADDER), color="0.4")
    axes.fill_between(games, low, high, alpha=0.2, linewidth=0, color="#0072b2")
    axes.plot(games, elo, marker="o", color="#0072b2")
    axes.set(xlabel="games of self-play", ylabel=f"Elo at depth {RATED_DEPTH}, with 95% interval")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines["top"].set_visible(False)
    return figure
