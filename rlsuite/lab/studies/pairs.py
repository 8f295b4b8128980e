"""The pairs of env and agent that a study stands for, as plain data that a worker can build."""

import importlib
import inspect
import itertools
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gymnasium as gym

from rlsuite.core import checks
from rlsuite.lab.loading import agent_class, make_agent, make_env, user_object
from rlsuite.lab.studies.spec import MAX_RUNS, AgentEntry, Budget, EnvEntry, Study

_FIRST_SEEDS = 100


class LocalFile(str):
    """The absolute path of one of the user's files. For code, ":Name" or ":Id-v0" follows it."""

    @property
    def path(self) -> Path:
        """The file."""
        source = self.rpartition(":")[0]
        return Path(source if source.endswith(".py") else self)


@dataclass(frozen=True)
class EnvSetting:
    """How to make an env."""

    source: Any
    options: dict[str, Any]
    wrappers: list[tuple[Any, dict[str, Any]]]
    fresh_problems: bool
    optimum: float | None
    #: Options that differ for scoring; None if the env is scored as it is trained.
    test: dict[str, Any] | None

    def make(self, seed: int, *, for_scoring: bool = False) -> gym.Env[Any, Any]:
        """Make the env of a run."""
        options = self.options | (self.test or {} if for_scoring else {})
        if self.fresh_problems:
            options["problem_seed"] = seed
        if isinstance(self.source, str):
            env = make_env(str(self.source), options)
        elif isinstance(self.source, gym.envs.registration.EnvSpec):
            env = gym.make(self.source, **options)
        else:
            name = getattr(self.source, "__name__", "Env").strip("<>")
            env = gym.make(gym.envs.registration.EnvSpec(name, self.source), **options)
        for wrapper, settings in self.wrappers:
            env = (user_object(wrapper) if isinstance(wrapper, str) else wrapper)(env, **settings)
        return env


@dataclass(frozen=True)
class Pair:
    """An agent on an env. Without an agent, it stands for the env's baselines."""

    env: EnvSetting
    agent: Any
    options: dict[str, Any]
    budget: Budget
    env_name: str
    agent_name: str = ""
    #: The names of the env's and the agent's tables, and the values that the latter's sweep took.
    env_entry: str = ""
    entry: str = ""
    swept: dict[str, Any] = field(default_factory=dict)
    #: What `check` finds: the `Runner` for the env, and how many runs that plays in one go.
    runner: str = "rlsuite.lab.studies.runs:Runner"
    at_once: int = 1
    #: The study's first seeds, whose runs are scored on the way however short they are.
    first_seeds: frozenset[int] = frozenset()

    @property
    def cls(self) -> Any:
        """The agent's class."""
        return agent_class(self.agent) if isinstance(self.agent, str) else self.agent

    def build(self, env: gym.Env[Any, Any], seed: int) -> Any:
        """Return the untrained agent of a run."""
        return make_agent(self.cls, env, self.options, seed)


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return nested containers, settings and pairs with `change` applied to every other value."""
    if isinstance(value, Pair | EnvSetting):
        names = {"env", "agent", "source", "options", "wrappers", "test"} & vars(value).keys()
        return replace(value, **{name: mapped(getattr(value, name), change) for name in names})
    if type(value) is dict:
        return {key: mapped(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mapped(item, change) for item in value)
    return change(value)


def expand(study: Study, folder: Path, *, held_out: str = "test") -> list[Pair]:
    """Return every pair, with sweeps written out and files found."""

    def count(entries: dict[str, Any]) -> int:
        return sum(math.prod(map(len, entry.sweep.values())) for entry in entries.values())

    if count(study.envs) * count(study.agents) * len(study.seeds) > MAX_RUNS:
        raise ValueError(f"A study may have at most {MAX_RUNS:,} runs. Split it.")
    pairs = []
    for (env_entry, env), (entry, agent) in itertools.product(
        study.envs.items(), study.agents.items()
    ):
        if agent.envs is not None and env_entry not in agent.envs:
            continue
        budget = study.overridden(env.budget).overridden(agent.budget)
        if budget.steps is None and budget.seconds is None:
            raise ValueError("The study needs a budget, such as steps = 100_000 or seconds = 5.")
        for env_name, env_options, _ in _variants(env_entry, env):
            setting = _env_setting(
                env_entry, _beside(env, folder), env_options, study.fresh_problems, held_out
            )
            for name, options, swept in _variants(entry, agent):
                if "seed" in options:
                    raise ValueError(
                        f"[agents.{entry}]: the study sets the seed. Use seeds = [...]."
                    )
                pair = Pair(
                    setting,
                    agent.cls or entry,
                    options,
                    budget,
                    env_name,
                    name,
                    env_entry,
                    entry,
                    swept,
                    first_seeds=frozenset(study.seeds[:_FIRST_SEEDS]),
                )
                pairs.append(mapped(pair, lambda value: located(value, folder)))
    if len({(pair.env_name, pair.agent_name) for pair in pairs}) < len(pairs):
        raise ValueError("A sweep lists a value twice. Give each once.")
    return pairs


def _variants(name: str, entry: EnvEntry | AgentEntry) -> Iterator[tuple[str, Any, Any]]:
    for values in itertools.product(*entry.sweep.values()):
        swept = dict(zip(entry.sweep, values, strict=True))
        shown = ", ".join(f"{key}={value}" for key, value in swept.items())
        yield f"{name} ({shown})" if swept else name, (entry.model_extra or {}) | swept, swept


def _beside(entry: EnvEntry, folder: Path) -> EnvEntry:
    """Read the id "module:id" as "module.py:id" if that file lies beside the study."""
    module, _, env_id = (entry.id or "").rpartition(":")
    if module.isidentifier() and (folder / f"{module}.py").is_file():
        return entry.model_copy(update={"id": f"{module}.py:{env_id}"})
    return entry


def _env_setting(
    name: str, entry: EnvEntry, options: dict[str, Any], fresh: bool, held_out: str
) -> EnvSetting:
    source: Any = entry.id or entry.cls
    if source is None:
        raise ValueError(f'[envs.{name}] needs an id, such as id = "rlsuite/Grid-v0".')
    creator = source
    if isinstance(source, str) and ".py:" not in source:
        if entry.id is None:
            source = creator = user_object(source)
        else:
            if ":" in source:
                importlib.import_module(source.partition(":")[0])
            env_id = source.rpartition(":")[2]
            spec = gym.registry.get(env_id) or gym.registry.get(f"rlsuite/{env_id}")
            creator = spec and spec.entry_point
            if isinstance(creator, str):
                creator = gym.envs.registration.load_env_creator(creator)
            if spec and not str(creator.__module__).startswith(("rlsuite.", "gymnasium.")):
                source = replace(spec, entry_point=creator)  # A worker has not registered it.
    maker: Any = creator
    maker = maker.__init__ if inspect.isclass(creator) else maker
    takes = checks.parameter_names(maker) if callable(maker) else ()
    test = entry.test
    if "split" in takes and "split" not in options:
        test = {"split": held_out} | (test or {})
    wrappers = []
    for wrapper in entry.wrappers:
        settings = dict(wrapper) if isinstance(wrapper, dict) else {"class": wrapper}
        if "class" not in settings:
            raise ValueError(f'[envs.{name}]: a wrapper needs a class, as in "file.py:MyWrapper".')
        wrappers.append((settings.pop("class"), settings))
    fresh = (
        fresh and "problem_seed" in takes if entry.fresh_problems is None else entry.fresh_problems
    )
    return EnvSetting(source, options, wrappers, fresh, entry.optimum, test)


def located(value: Any, folder: Path) -> Any:
    """Return a `LocalFile` for a value that names a file from `folder`, or else the value."""
    is_name = isinstance(value, str | Path) and len(str(value)) < 4096
    if is_name and (Path(value).suffix or ".py:" in str(value)):
        found = LocalFile(folder / os.path.expanduser(value))  # noqa: PTH111
        if os.path.isfile(found) or found.path != Path(found):  # noqa: PTH113
            return found
    return value
