"""The smart home, its controllers and its optimum."""

from rlsuite.families import EnvEntry, Family

FAMILY = Family(
    rank=7,
)
