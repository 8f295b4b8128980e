"""What a study asks for, read from TOML or a dict."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rlsuite.core import checks
from rlsuite.core.files import StrPath, read_text

MAX_BYTES = 10_000_000


class Study(BaseModel):
    """A checked study. In `envs` and `agents`, keys besides `id` and `class` are options."""

    model_config = ConfigDict(allow_inf_nan=False)

    title: str = "Study"
    seeds: int = Field(10, ge=1, le=10_000_000)
    steps: int = Field(ge=0)
    evaluation_episodes: int = Field(100, ge=1)
    #: How often the greedy policy is scored on the way.
    evaluations: int = Field(20, ge=0, le=10_000)
    #: Whether each seed draws its own problem, which is then the same for every agent.
    fresh_problems: bool = False
    envs: dict[str, dict[str, Any]] = Field(min_length=1)
    agents: dict[str, dict[str, Any]] = Field(min_length=1)
    #: What the paths in the study are relative to.
    folder: Path = Path()


def read_study(source: StrPath | Mapping[str, Any]) -> Study:
    """Read a study from a TOML file, or from a dict of the same shape."""
    where = "The study" if isinstance(source, Mapping) else str(source)
    try:
        if isinstance(source, Mapping):
            content = dict(source)
        else:
            content = tomllib.loads(read_text(source, max_bytes=MAX_BYTES))
            content = {
                "title": Path(source).stem,
                **content,
                "folder": Path(source).resolve().parent,
            }
        for key in content.keys() - {"folder"}:
            checks.choice("key", key, (name for name in Study.model_fields if name != "folder"))
        return Study(**content)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg'].lower()}" for e in error.errors())
        raise ValueError(f"{where}: {'; '.join(faults)}.") from error
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from error
