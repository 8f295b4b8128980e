"""The best possible score of a forecaster."""

from typing import Any

from rlsuite.core.arrays import Array
from rlsuite.lab.references import Reference


def zero_error(env: Any, seeds: Array, limit: int) -> Reference:
    """Return the score of a forecast that is never wrong."""
    return Reference(0.0, "zero error")
