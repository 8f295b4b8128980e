"""Matches, ratings, analysis and windows for checkers."""

from rlsuite.lab.checkers.analysis import ErrorRate, Remark, annotated, error_rate, review
from rlsuite.lab.checkers.films import record_game
from rlsuite.lab.checkers.playing import play
from rlsuite.lab.checkers.rating import Match, Rating, match, rate
from rlsuite.lab.checkers.replaying import replay
from rlsuite.lab.checkers.training import Milestone, elo_figure, train

__all__ = [
    "ErrorRate",
    "Match",
    "Milestone",
    "Rating",
    "Remark",
    "annotated",
    "elo_figure",
    "error_rate",
    "match",
    "play",
    "rate",
    "record_game",
    "replay",
    "review",
    "train",
]
