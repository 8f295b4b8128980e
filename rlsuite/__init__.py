"""Reinforcement learning at compiled speed, scored against the best possible.

Importing this package registers its Gymnasium ids. Everything else loads on first use.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlsuite.families import EXPORTS, FAMILIES, register, resolve

if TYPE_CHECKING:
    from rlsuite._names import *  # noqa: F403
else:
    __all__ = sorted(EXPORTS.keys() - {"make_vec_env"})  # That one needs an extra.

__version__ = "0.1.0"
_PACKAGES = "agents", "envs"

# In a checkout, envs/ and agents/ lie beside this package instead of inside it.
_package = Path(__file__).parent
if not (_package / "envs").is_dir():
    __path__.append(str(_package.parent))  # noqa: F405

for _family in FAMILIES:
    for _entry in _family.envs:
        register(_entry.id, _entry.entry_point, max_episode_steps=_entry.max_episode_steps)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in EXPORTS:
        raise AttributeError(f"module 'rlsuite' has no attribute {name!r}")
    globals()[name] = resolve(f"{EXPORTS[name]}:{name}")
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_PACKAGES, *EXPORTS})
