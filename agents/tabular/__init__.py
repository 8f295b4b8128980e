"""Learners that keep a table of values."""

from rlsuite.agents.tabular import exploration

__all__ = ["exploration"]
