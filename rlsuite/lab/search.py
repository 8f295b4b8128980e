"""The reference of an env whose continuous actions were made discrete."""

from rlsuite.core.arrays import Array
from rlsuite.core.wrappers import DiscreteActionsEnv
from rlsuite.lab.references import Reference, reference


def continuous_reference(env: DiscreteActionsEnv, seeds: Array, limit: int) -> Reference | None:
    """Return the best score with continuous actions, so that regret includes what the set costs."""
    return reference(env.continuous, seeds, limit)
