"""Reinforcement learning at compiled speed, scored against the best possible.

Importing this package registers its Gymnasium ids. Everything else loads on first use.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlsuite.families import FAMILIES, register

if TYPE_CHECKING:
    from rlsuite.core import schedules
    from rlsuite.core.agent import Agent
    from rlsuite.core.mdp import FiniteMDP
    from rlsuite.lab import plot, statistics
    from rlsuite.lab.benchmarking import benchmark
    from rlsuite.lab.evaluation import evaluate
    from rlsuite.lab.loading import load
    from rlsuite.lab.recording import record
    from rlsuite.lab.tuning import tune
    from rlsuite.lab.watching import watch

__version__ = "0.1.0"
__all__ = [
    "Agent",
    "FiniteMDP",
    "benchmark",
    "evaluate",
    "load",
    "plot",
    "record",
    "register",
    "schedules",
    "statistics",
    "tune",
    "watch",
]

_MODULES = {
    "agents": "rlsuite.agents",
    "envs": "rlsuite.envs",
    "plot": "rlsuite.lab.plot",
    "statistics": "rlsuite.lab.statistics",
    "schedules": "rlsuite.core.schedules",
}
_HOMES = {
    "Agent": "rlsuite.core.agent",
    "FiniteMDP": "rlsuite.core.mdp",
    "benchmark": "rlsuite.lab.benchmarking",
    "evaluate": "rlsuite.lab.evaluation",
    "load": "rlsuite.lab.loading",
    "record": "rlsuite.lab.recording",
    "tune": "rlsuite.lab.tuning",
    "watch": "rlsuite.lab.watching",
}

# In a checkout, envs/ and agents/ lie beside this package instead of inside it.
_package = Path(__file__).parent
if not (_package / "envs").is_dir():
    __path__.append(str(_package.parent))

for _family in FAMILIES:
    for _entry in _family.envs:
        register(_entry.id, _entry.entry_point, max_episode_steps=_entry.max_episode_steps)
    _HOMES.update(_family.exports)


__all__ += sorted(_HOMES.keys() - {*__all__, "make_vec_env"})  # That one needs an extra.


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        globals()[name] = import_module(_MODULES[name])
    elif name in _HOMES:
        globals()[name] = getattr(import_module(_HOMES[name]), name)
    else:
        raise AttributeError(f"module 'rlsuite' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES, *_HOMES})
