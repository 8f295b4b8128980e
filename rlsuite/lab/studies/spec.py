"""What a study asks for, read from TOML or a dict."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from rlsuite.core import checks
from rlsuite.core.files import StrPath, read_text

MAX_BYTES = 10_000_000
MAX_RUNS = 10_000_000


class Table(BaseModel):
    """A TOML table whose keys are checked, with a suggestion for a misspelt one."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, content: Any) -> Any:
        if isinstance(content, Mapping) and cls.model_config["extra"] == "forbid":
            for key in content:
                checks.choice("key", key, cls.model_fields)
        return content


class Budget(Table):
    """How long a run learns, and how it is scored. An env or an agent may have its own."""

    steps: int | None = Field(default=None, ge=0)
    seconds: float | None = Field(default=None, gt=0)
    #: A run that takes more seconds than this is stopped and counts as failed.
    time_limit: float | None = Field(default=None, gt=0)
    #: How often the greedy policy is scored on the way.
    evaluations: int | None = Field(default=None, ge=0, le=10_000)
    evaluation_episodes: int | None = Field(default=None, ge=1)

    def overridden(self, other: "Budget") -> "Budget":
        """Return this budget with what `other` sets. Its steps or seconds replace both."""
        own = {name: getattr(self, name) for name in Budget.model_fields}
        if other.steps is not None or other.seconds is not None:
            own |= {"steps": None, "seconds": None}
        return Budget(**own | other.model_dump(exclude_none=True))


class Range(Table):
    """The numbers that tuning may try. They are whole if both ends are."""

    low: int | float
    high: int | float
    log: bool = False


class _Entry(Table):
    """An env or an agent. Keys besides the fields are options of its constructor."""

    model_config = ConfigDict(extra="allow")

    cls: Any = Field(default=None, alias="class")
    budget: Budget = Budget()
    #: Options with several values. Each combination takes part.
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}


class EnvEntry(_Entry):
    """A table under `envs`."""

    id: str | None = None
    #: Each is "module:Class", "file.py:Class", or a table with "class" and options.
    wrappers: list[Any] = []
    #: Options that differ for scoring, such as a held-out span.
    test: dict[str, Any] | None = None
    optimum: float | None = None
    fresh_problems: bool | None = None


class AgentEntry(_Entry):
    """A table under `agents`."""

    #: The names of the envs to run on; by default, all.
    envs: list[str] | None = None
    tune: dict[str, Range | Annotated[list[Any], Field(min_length=1)]] = {}


class Study(Budget):
    """A checked study."""

    title: str = "Study"
    #: A count, which means seeds from 0 up, or the seeds themselves.
    seeds: list[Annotated[int, Field(ge=0, lt=2**62)]] = Field(
        default=list(range(10)), min_length=1
    )
    #: Whether each seed draws its own problem, which is then the same for every agent.
    fresh_problems: bool = False
    envs: dict[str, EnvEntry] = Field(min_length=1)
    agents: dict[str, AgentEntry] = Field(min_length=1)

    @field_validator("seeds", mode="before")
    @classmethod
    def _listed(cls, seeds: Any) -> Any:
        if isinstance(seeds, Iterable) and not isinstance(seeds, str):
            return list(dict.fromkeys(seeds))
        return list(range(checks.integer("their number", seeds, 1, MAX_RUNS)))

    @field_validator("agents", mode="before")
    @classmethod
    def _with_dotted_names(cls, agents: Any) -> Any:
        """TOML reads the table [agents.sb3.PPO] as one table inside another."""
        nested = agents.get("sb3") if isinstance(agents, Mapping) else None
        if not isinstance(nested, Mapping) or "class" in nested:
            return agents
        others = {name: entry for name, entry in agents.items() if name != "sb3"}
        return others | {f"sb3.{name}": entry for name, entry in nested.items()}

    @model_validator(mode="after")
    def _envs_exist(self) -> Self:
        for agent in self.agents.values():
            for name in agent.envs or ():
                checks.choice("env", name, self.envs)
        return self


def read_source(source: StrPath | Mapping[str, Any]) -> tuple[dict[str, Any], Path]:
    """Return a study's content, and the folder that its paths are relative to."""
    if isinstance(source, Mapping):
        return dict(source), Path.cwd()
    try:
        content = tomllib.loads(read_text(source, max_bytes=MAX_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f"{source} is not valid TOML: {error}. Put text in straight quotes, write decimals "
            "with a point, use / in paths, and replace any no-break spaces."
        ) from error
    return {"title": Path(source).stem, **content}, Path(source).resolve().parent


def read_study(source: StrPath | Mapping[str, Any]) -> tuple[Study, Path]:
    """Read and check a study, from a TOML file or a dict of the same shape."""
    content, folder = read_source(source)
    try:
        return Study.model_validate(content), folder
    except ValidationError as error:
        faults = [
            ": ".join(filter(None, [".".join(map(str, e["loc"])), e["msg"].split("error, ")[-1]]))
            for e in error.errors()[:3]
        ]
        where = "The study" if isinstance(source, Mapping) else source
        raise ValueError(f"{where}: {'; '.join(faults)}") from error
