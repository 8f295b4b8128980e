"""Every agent, and `solve`. Each loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlsuite.families import AGENTS, FAMILIES

if TYPE_CHECKING:
    from rlsuite.agents.planning.solver import solve as solve

_HOMES = AGENTS | {name: home for family in FAMILIES for name, home in family.agent_tools.items()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rlsuite.agents' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
