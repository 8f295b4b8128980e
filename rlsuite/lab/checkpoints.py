"""Long training that survives being killed."""

import time
from pathlib import Path
from typing import Any

import rlsuite
from rlsuite.core.agent import Agent
from rlsuite.core.pacing import Callback
from rlsuite.lab.studies.keys import key_of
from rlsuite.lab.studies.pairs import located, mapped

_LOOKS_PER_INTERVAL = 20


def checkpoint_path(folder: Path, cls: type[Agent], settings: list[Any]) -> Path:
    """Return a name that only the same class, settings, files and version give again."""
    found = mapped(settings, lambda value: located(value, Path.cwd()))
    return folder / f"{cls.__name__}.{key_of([rlsuite.__version__, cls, found])[:8]}.checkpoint.zip"


def checkpointing(path: Path, seconds: float) -> Callback:
    """Return a callback that saves the agent about every `seconds`."""
    looked = saved = time.monotonic()

    def look(agent: Agent) -> None:
        nonlocal looked, saved
        now = time.monotonic()
        if now - looked < seconds / _LOOKS_PER_INTERVAL:
            callback.every *= 2
        elif now - looked > seconds / 2:
            callback.every = max(1, callback.every // 2)
        if now - saved >= seconds:
            agent.save(path)
            saved = time.monotonic()
        looked = time.monotonic()

    callback = Callback(look, 16)
    return callback
