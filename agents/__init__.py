"""Every agent, and `solve`. Each loads on first use."""

from typing import TYPE_CHECKING, Any

from rlsuite.families import AGENT_NAMES, resolve

if TYPE_CHECKING:
    from rlsuite.agents._names import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name not in AGENT_NAMES:
        raise AttributeError(f"module 'rlsuite.agents' has no attribute {name!r}")
    return resolve(f"{AGENT_NAMES[name]}:{name}")


def __dir__() -> list[str]:
    return sorted(filter(str.isidentifier, AGENT_NAMES))


if not TYPE_CHECKING:
    __all__ = __dir__()
