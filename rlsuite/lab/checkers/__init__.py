"""Matches, ratings, analysis and a window for checkers."""

from rlsuite.lab.checkers.analysis import error_rate, review
from rlsuite.lab.checkers.rating import Match, match, rate

__all__ = ["Match", "error_rate", "match", "rate", "review"]
