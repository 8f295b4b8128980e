"""Turns names and paths into envs and agents."""

import hashlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym

from rlsuite.agents.policies import named_agent
from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.core.archive import read_archive
from rlsuite.core.files import StrPath
from rlsuite.core.saving import load_agent
from rlsuite.core.wrappers import discrete_actions
from rlsuite.families import resolve


def load(path: StrPath, env: gym.Env[Any, Any] | None = None) -> Any:
    """Read a saved agent. No code in the file runs, and nothing that it names is imported.

    Open a class of your own with ``MyAgent.load(path)``.

    Parameters
    ----------
    path : path
        A file that `Agent.save` wrote. One that is damaged raises `ValueError`.
    env : gymnasium.Env, optional
        An env with the same spaces, on which the agent can go on learning. Without one it can
        only predict.
    """
    return load_agent(path, env, built_in_agent)


def built_in_agent(name: str) -> type[Agent]:
    """Return one of rlsuite's agent classes."""
    cls: type[Agent] = named_agent(name)[0]
    return cls


def agent_class(name: str, folder: Path = Path()) -> Any:
    """Return the class that a user names: "QLearning", "my_agent.py:MyQ" or "module:MyQ"."""
    is_own = ":" in name or name.endswith(".py")
    return user_object(name, folder) if is_own else built_in_agent(name)


def user_object(name: str, folder: Path = Path()) -> Any:
    """Return what "file.py:name" or "module:name" names. A file is relative to `folder`."""
    source, _, attribute = name.rpartition(":")
    module = _user_module(source, name, folder)
    if not hasattr(module, attribute):
        classes = (key for key, value in vars(module).items() if isinstance(value, type))
        raise ValueError(f"{source}: {checks.unknown('class', attribute, classes)}")
    return getattr(module, attribute)


def _user_module(source: str, name: str, folder: Path) -> ModuleType:
    if source.endswith(".py"):
        path = (folder / source).resolve()
        if not path.is_file():
            raise FileNotFoundError(f"There is no file {path}, which {name!r} names.")
        key = f"{path.stem}_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]}"
        if key not in sys.modules:
            spec: Any = importlib.util.spec_from_file_location(key, path)
            if str(path.parent) not in sys.path:
                sys.path.append(str(path.parent))  # The file may import its neighbours.
            sys.modules[key] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(sys.modules[key])
            except BaseException:
                del sys.modules[key]
                raise
        return sys.modules[key]
    if not source:
        raise ValueError(f'Name a class of your own as "file.py:Name"; got {name!r}.')
    return importlib.import_module(source)


def make_env(name: str, options: dict[str, Any], folder: Path = Path()) -> gym.Env[Any, Any]:
    """Make the env that a user names: a Gymnasium id, "my_env.py:MyEnv" or "my_env.py:MyId-v0".

    An option that names a file in `folder` is given as that file's path. The option
    `discrete_actions` goes to the function of that name.
    """
    if "discrete_actions" in options:
        rest = {key: value for key, value in options.items() if key != "discrete_actions"}
        return discrete_actions(make_env(name, rest, folder), options["discrete_actions"])
    options = {key: _located(value, folder) for key, value in options.items()}
    if ".py:" in name:
        source, _, name_in_file = name.rpartition(":")
        if not name_in_file.isidentifier():  # An id, which the file registers.
            _user_module(source, name, folder)
            return make_env(name_in_file, options)
        spec = gym.envs.registration.EnvSpec(name_in_file, user_object(name, folder))
        return gym.make(spec, **options)
    if name not in gym.registry and Path(name).suffix and (folder / name).is_file():
        raise ValueError(
            f"{name} is a file, not an env. For a map, use rlsuite/Grid-v0 with the option "
            f"layout={name}; for a class, {Path(name).stem}.py:Name."
        )
    if name not in gym.registry and f"rlsuite/{name}" in gym.registry:
        name = f"rlsuite/{name}"
    if name == "rlsuite/Checkers-v0" and isinstance(opponent := options.get("opponent"), str):
        options["opponent"] = resolve("rlsuite.lab.checkers.players:opponent_named")(opponent)
    try:
        return gym.make(name, **options)
    except TypeError as error:  # Gymnasium appends every option to the message.
        raise TypeError(str(error).split(" was raised from the environment creator")[0]) from error


def _located(value: Any, folder: Path) -> Any:
    is_name = isinstance(value, str) and len(value) < 255 and "\n" not in value
    if is_name and folder != Path() and Path(value).suffix and (folder / value).is_file():
        return str(folder / value)
    return value


def make_agent(cls: Any, env: gym.Env[Any, Any], options: dict[str, Any], seed: int | None) -> Any:
    """Build a seeded agent, whether or not its constructor takes a seed.

    The option `teacher` may name a saved agent.
    """
    if isinstance(teacher := options.get("teacher"), str) and teacher.lower().endswith(".zip"):
        options = options | {"teacher": load(teacher, env)}
    if checks.accepts(cls.__init__, "seed"):
        return cls(env, **options | {"seed": seed})
    agent = cls(env, **options)
    agent.reseed(seed)
    return agent


def saved_env(path: StrPath, name: str | None, options: dict[str, Any]) -> gym.Env[Any, Any]:
    """Make the env for a saved agent: the one that it was trained on, unless `name` is another.

    `options` take the place of the saved ones.
    """
    label = read_archive(path).get("env")
    env_id, saved = (
        (label.get("id"), label.get("options")) if isinstance(label, dict) else ("", None)
    )
    # Only registered ids: Gymnasium would import the module in "module:id".
    usable = isinstance(env_id, str) and env_id in gym.registry and isinstance(saved, dict)
    if usable and (name is None or env_id in (name, f"rlsuite/{name}")):
        return make_env(str(env_id), dict(saved or {}) | options)
    if name is None:
        raise ValueError(
            f"The env of {path}, {env_id}, cannot be made from the file. Name the env."
        )
    return make_env(name, options)
