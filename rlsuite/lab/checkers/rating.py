"""Matches over balanced openings, and Elo ratings with intervals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.progress import Progress
from rlsuite.envs.checkers import Board, Game, openings, play_game
from rlsuite.lab.checkers.players import player_named

#: The fixed opponents that `rate` uses, with their Elo. experiments/checkers/ladder.py finds them.
LADDER = {
    "random": 0,
    "mcts:16": 669,
    "alphabeta:1": 1121,
    "alphabeta:2": 1417,
    "alphabeta:4": 1715,
    "alphabeta:6": 1930,
    "alphabeta:8": 2116,
}
_ELO = 400 / math.log(10)
_Z = 1.959964


class Rating(NamedTuple):
    """An Elo rating or difference, and its 95% interval."""

    elo: float
    low: float
    high: float

    def __str__(self) -> str:
        if math.isinf(self.elo):  # A clean sweep bounds it on one side only.
            side, bound = ("above", self.low) if self.elo > 0 else ("below", self.high)
            return f"{side} {bound:+z.0f} (95% interval)"
        return f"{self.elo:+z.0f} (95% interval {self.low:+z.0f} to {self.high:+z.0f})"


def score_interval(points: Array) -> tuple[float, float]:
    """Return Wilson's 95% interval for the mean of games that come in pairs from one opening.

    The pairs' own spread sets the effective number of games, since draws and lopsided openings
    make results vary less than coin tosses do. One pair won and one lost join the estimate of that
    spread, so that a few equal results do not look certain.
    """
    pairs, mean = np.reshape(points, (-1, 2)).mean(axis=1), float(np.mean(points))
    padded = np.append(pairs, [0.0, 1.0])
    count = pairs.size * padded.mean() * (1 - padded.mean()) / padded.var()
    centre, spread = mean + _Z**2 / (2 * count), mean * (1 - mean) / count + (_Z / count / 2) ** 2
    low, high = ((centre + s * _Z * math.sqrt(spread)) / (1 + _Z**2 / count) for s in (-1, 1))
    return (low if mean > 0 else 0.0), (high if mean < 1 else 1.0)


@dataclass(frozen=True, repr=False)
class Match:
    """The games of a match. The first player has Black in the first of each pair.

    Attributes
    ----------
    games : list of Game
        For `write_pdn`, `replay` or `record_game`.
    points : ndarray
        The first player's: 1, 0.5 or 0 for each game.
    """

    games: list[Game]
    points: Array

    @property
    def score(self) -> float:
        """The first player's share of the points."""
        return float(self.points.mean())

    @property
    def rating(self) -> Rating:
        """How much stronger the first player is. It is infinite after a clean sweep."""
        return Rating(*(_ELO * special.logit([self.score, *score_interval(self.points)])).tolist())

    def __repr__(self) -> str:
        won, drawn, lost = (int((self.points == each).sum()) for each in (1, 0.5, 0))
        return f"won {won}, drew {drawn}, lost {lost}: {self.score:.1%}, Elo {self.rating}"


def schedule(games: int, seed: int | None) -> Iterator[tuple[Board, bool]]:
    """Yield each game's opening, and whether the first player has Black."""
    if checks.integer("games", games, 2, 10**6) % 2:
        raise ValueError(f"games must be even, so that colours can be swapped; got {games}.")
    deck = openings()
    order = np.random.default_rng(seed).permutation(len(deck))
    for number in range(int(games)):
        yield deck[order[number // 2 % len(deck)]], number % 2 == 0


def points_of(game: Game, as_black: bool) -> float:
    """Return one side's points for a finished game."""
    return (1 + (game.black_result or 0) * (1 if as_black else -1)) / 2


def match(
    first: Any, second: Any, games: int = 100, *, seconds: float | None = None, seed: int | None = 0
) -> Match:
    """Play tournament openings, each twice with colours swapped.

    Parameters
    ----------
    first, second : Player, agent, str or path
        A name is "engine", "alphabeta", "endgames", "mcts", "random" or a saved agent's file. A
        depth or a number of simulations may follow, as in "alphabeta:6".
    games : int
        An even number. After 312 the openings come round again.
    seconds : float, optional
        The time for each move of a name or an agent whose search has no other limit.
    seed : int, optional
        Picks the openings, and seeds the players that are not given as a `Player`.
    """
    seeds = np.random.default_rng(seed).integers(2**62, size=2).tolist()
    sides = [
        (
            player_named(who, seconds=seconds, seed=own),
            who if isinstance(who, str) else type(who).__name__,
        )
        for who, own in zip((first, second), seeds, strict=True)
    ]
    played: list[Game] = []
    points: list[float] = []
    with Progress("Playing") as progress:
        for start, as_black in schedule(games, seed):
            (black, black_name), (white, white_name) = sides if as_black else sides[::-1]
            tags = {"Round": str(len(played) + 1), "Black": black_name, "White": white_name}
            played.append(Game.from_board(play_game(black, white, start), **tags))
            points.append(points_of(played[-1], as_black))
            progress.update(len(played) / games, f"{np.mean(points):.0%}")
    return Match(played, np.array(points))


def rate(player: Any, games: int = 20, *, seconds: float | None = None, seed: int = 0) -> Rating:
    """Return a player's most likely Elo, from `games` against each rung of `LADDER`.

    `player`, `seconds` and `seed` are as for `match`. One more draw against each end of the ladder
    keeps the rating finite. The interval treats games as coin tosses, which errs on the wide side.
    """
    rungs, ready = np.array(list(LADDER.values())), player_named(player, seconds=seconds, seed=seed)
    counts, ends = np.full(rungs.size, float(games)), [0, -1]
    counts[ends] += 1
    total = 1 + sum(
        match(ready, rung, games, seed=seed + i).points.sum() for i, rung in enumerate(LADDER)
    )

    def expected(elo: float) -> Array:
        return np.asarray(special.expit((elo - rungs) / _ELO))

    elo = float(optimize.brentq(lambda guess: counts @ expected(guess) - total, -5000, 6000))
    error = _ELO / math.sqrt(counts @ (expected(elo) * (1 - expected(elo))))
    return Rating(elo, elo - _Z * error, elo + _Z * error)
