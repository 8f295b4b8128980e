"""The fixed table of what rlsuite contains.

Each module here defines one `FAMILY`. It names its parts as strings, so reading the table
imports none of them.
"""

from collections import ChainMap
from collections.abc import Mapping
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, NamedTuple

import gymnasium as gym


class EnvEntry(NamedTuple):
    """A Gymnasium id, and the ``"module:Class"`` of the `CompiledEnv` behind it."""

    id: str
    entry_point: str
    summary: str
    max_episode_steps: int | None = None


class Family(NamedTuple):
    """A group of environments, agents and commands that belong together."""

    #: Where the family stands in lists and in the demo.
    rank: int
    envs: tuple[EnvEntry, ...] = ()
    #: Name to module, for the agent classes in `rlsuite.agents`. Only these load from a file.
    agents: Mapping[str, str] = {}
    #: Name to module, for whatever else `rlsuite.agents` offers.
    agent_tools: Mapping[str, str] = {}
    #: Name to module, for what the top-level package offers.
    exports: Mapping[str, str] = {}
    #: An env's ``"module:Class"`` to the ``"module:function"`` that finds its best score.
    references: Mapping[str, str] = {}
    #: An env's ``"module:Class"`` to the ``"module:Class"`` of the `Runner` that studies it.
    runners: Mapping[str, str] = {}
    #: Command name to the ``"module:attribute"`` of a function or a Typer group.
    commands: Mapping[str, str] = {}
    #: The ``"module:function"`` that adds this family's part to the demo's report.
    demo: str | None = None


def resolve(path: str) -> Any:
    """Import what a ``"module:attribute"`` string names, which may be a submodule."""
    module, attribute = path.split(":")
    return getattr(__import__(module, fromlist=[attribute]), attribute)


def part_for(table: str, env_class: type) -> str | None:
    """Return what the families' `references` or `runners` name for an env's class or its bases."""
    paths = ChainMap[str, str](*(getattr(family, table) for family in FAMILIES))
    names = (f"{cls.__module__}:{cls.__name__}" for cls in env_class.__mro__)
    return next((paths[name] for name in names if name in paths), None)


def register(env_id: str, entry_point: Any, *, max_episode_steps: int | None = None) -> None:
    """Register a `CompiledEnv` class, or its ``"module:Class"``, with its native vector form."""
    gym.register(
        env_id,
        entry_point=entry_point,
        vector_entry_point=f"rlsuite.core.vector:{env_id}",
        max_episode_steps=max_episode_steps,
        # CompiledEnv makes these checks itself, at a fraction of the wrappers' cost.
        order_enforce=False,
        disable_env_checker=True,
    )


FAMILIES: list[Family] = sorted(
    (import_module(f"{__name__}.{module.name}").FAMILY for module in iter_modules(__path__)),
    key=lambda family: family.rank,
)
AGENTS = {name: module for family in FAMILIES for name, module in family.agents.items()}
#: Name to module, for all that `rlsuite.agents` offers.
AGENT_NAMES = AGENTS | {name: home for f in FAMILIES for name, home in f.agent_tools.items()}
#: Name to module, for all that `rlsuite` loads on first use.
EXPORTS = {
    "Agent": "rlsuite.core.agent",
    "FiniteMDP": "rlsuite.core.mdp",
    "benchmark": "rlsuite.lab.benchmarking",
    "evaluate": "rlsuite.lab.evaluation",
    "load": "rlsuite.lab.loading",
    "plot": "rlsuite.lab",
    "record": "rlsuite.lab.recording",
    "register": __name__,
    "schedules": "rlsuite.core",
    "statistics": "rlsuite.lab",
    "tune": "rlsuite.lab.tuning",
    "watch": "rlsuite.lab.watching",
} | {name: home for family in FAMILIES for name, home in family.exports.items()}
