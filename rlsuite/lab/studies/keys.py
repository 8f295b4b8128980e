"""The key of a pair's stored runs: it changes with anything of the user's that they depend on."""

import ast
import contextlib
import dataclasses
import functools
import hashlib
import io
import os
import pickle
import sys
import sysconfig
import threading
import tomllib
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from rlsuite.core.files import read_text
from rlsuite.core.fingerprint import global_names
from rlsuite.lab.loading import user_object
from rlsuite.lab.studies.pairs import LocalFile, Pair, mapped
from rlsuite.lab.studies.spec import MAX_BYTES

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_pickling = threading.Lock()
_BOOKKEEPING = {"__module__", "__dict__", "__weakref__", "__doc__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__slotnames__", "__annotations__", "__parameters__", "__orig_bases__"}


def pair_key(pair: Pair) -> str:
    """Hash a pair's settings, its data files and the user's code that it reaches."""
    budget = pair.budget.model_dump(exclude={"time_limit"}, exclude_none=True)
    code = [pair.agent, pair.env.source, *(wrapper for wrapper, _ in pair.env.wrappers)]
    named = [_as_on_disk(name) for name in code if _names_code(name)]
    return key_of([vars(pair.env), pair.agent, pair.options, budget, named])


def key_of(values: list[Any]) -> str:
    """Hash values with the files and the user's code that they stand for."""
    return hashlib.sha256(_Description().of(values).encode()).hexdigest()[:32]


def _names_code(name: Any) -> bool:
    return isinstance(name, str) and ":" in name and name.rpartition(":")[2].isidentifier()


def _as_on_disk(name: str) -> Any:
    """Load the code that a name stands for as a worker will, whatever this process has imported."""
    hidden = {key: sys.modules.pop(key) for key in users_modules()}
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            return user_object(name)
    finally:
        for key in users_modules():
            del sys.modules[key]
        sys.modules.update(hidden)


def users_modules() -> list[str]:
    """Return the names of the imported modules that are the user's own."""
    modules = list(sys.modules.items())
    return [k for k, module in modules if module and not k.startswith("__") and is_users(module)]


def by_value(pair: Pair) -> bytes:
    """Pickle a pair with the user's classes as they are in memory, which is how they are keyed."""
    with _pickling, contextlib.ExitStack() as stack:
        for name in set(users_modules()) - cloudpickle.list_registry_pickle_by_value():
            if sys.modules[name].__name__ == name:
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            return bytes(cloudpickle.dumps(pair))
        except (TypeError, pickle.PicklingError) as error:
            raise TypeError(
                f"{pair.agent_name} on {pair.env_name} cannot be sent to a worker: {error}. Name "
                'its class by its file, as in "my_agent.py:MyQ".'
            ) from error


def is_users(module: ModuleType | None) -> bool:
    """Return whether a module is the user's own, rather than an installed one or rlsuite's."""
    if module is None or getattr(module, "__dict__", {}).get("__name__") == "__main__":
        return True
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    if not (isinstance(file, str) and os.path.isabs(file)):  # noqa: PTH117
        return False
    ours = module.__name__.partition(".")[0] == "rlsuite"
    return not ours and not file.startswith(_INSTALLED) and "-packages" not in file


def files_of(pair: Pair) -> set[Path]:
    """Return the files that a pair names, with those that they import or name in turn."""
    found: set[Path] = set()
    mapped(pair, lambda value: isinstance(value, LocalFile) and _follow(value.path, found))
    return found


def _follow(path: Path, found: set[Path]) -> set[Path]:
    if path not in found and path.is_file():
        found.add(path)
        for name in _mentions(path):
            if len(name) < 200 and "\0" not in name:
                for other in (path.parent / name, path.parent / f"{name}.py"):
                    _follow(other, found)
                if (path.parent / name / "__init__.py").is_file() and name.isidentifier():
                    for other in (path.parent / name).rglob("*.py"):
                        _follow(other, found)
    return found


def _mentions(path: Path) -> list[str]:
    """Return the imports and the strings of a Python or TOML file: any might name a file."""
    names: list[Any] = []
    if path.suffix == ".toml":
        mapped(tomllib.loads(read_text(path, max_bytes=MAX_BYTES)), names.append)
    elif path.suffix == ".py":
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [getattr(node, "module", None) or alias.name for alias in node.names]
                names += [module.partition(".")[0] for module in modules]
            elif isinstance(node, ast.Constant):
                names.append(node.value)
    return [name for name in names if isinstance(name, str)]


def _file_digest(path: Path) -> str:
    digests = []
    for each in _follow(path, set()):
        with each.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return "".join(sorted(digests))


class _Description:
    """Describes values alike in every process. The user's code is described by what it does."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, Any]] = {}

    def of(self, value: Any) -> str:
        if isinstance(value, LocalFile):
            name = value.rpartition(":")[2] if value.path != Path(value) else ""
            # A class is described apart. An id depends on the whole file that registers it.
            return name if name.isidentifier() else name + _file_digest(value.path)
        if value is None or isinstance(value, bool | int | float | complex | str | bytes | range):
            return repr(value)
        if isinstance(value, tuple):
            return f"({','.join(map(self.of, value))})"
        if id(value) in self._seen:
            return f"#{self._seen[id(value)][0]}"
        self._seen[id(value)] = len(self._seen), value
        return f"[{','.join(self._parts(getattr(value, 'py_func', value)))}]"

    def _parts(self, value: Any) -> Iterator[str]:
        if isinstance(value, list):
            yield from map(self.of, value)
        elif isinstance(value, set | frozenset):
            yield from sorted(_Description().of(item) for item in value)
        elif isinstance(value, dict):
            yield from map(self.of, sorted(value.items(), key=lambda item: repr(item[0])))
        elif isinstance(value, CodeType):
            yield self.of((value.co_code, value.co_names, value.co_varnames, value.co_consts))
        elif isinstance(value, ModuleType):
            members = {k: v for k, v in vars(value).items() if not k.startswith("__")}
            yield self.of(members) if is_users(value) else value.__name__
        elif isinstance(value, type | FunctionType):
            yield from self._definition(value)
        elif isinstance(value, property):
            yield self.of((value.fget, value.fset))
        elif isinstance(value, staticmethod | classmethod):
            yield self.of(value.__func__)
        elif isinstance(value, functools.partial | functools.cached_property):
            yield self.of([getattr(value, name, None) for name in ("func", "args", "keywords")])
        elif isinstance(value, np.ndarray) or not self._is_plain(value):
            import joblib  # A worker has no use for it.

            try:
                yield str(joblib.hash(value))
            except Exception:  # A lock or an open file: nothing that a result could depend on.
                yield type(value).__name__
        else:
            cached = {
                k for k, v in vars(type(value)).items() if isinstance(v, functools.cached_property)
            }
            yield self.of((type(value), {k: v for k, v in vars(value).items() if k not in cached}))

    @staticmethod
    def _is_plain(value: Any) -> bool:
        module = type(value).__module__
        known = module.startswith(("rlsuite.", "sklearn.")) or is_users(sys.modules.get(module))
        return hasattr(value, "__dict__") and (known or dataclasses.is_dataclass(value))

    def _definition(self, value: Any) -> Iterator[str]:
        yield value.__qualname__
        if not is_users(sys.modules.get(value.__module__)):
            yield value.__module__
        elif isinstance(value, type):
            members = {k: v for k, v in vars(value).items() if k not in _BOOKKEEPING}
            yield self.of((value.__bases__, members))
        else:
            names, folder = global_names(value.__code__), Path(value.__code__.co_filename).parent
            reached = [value.__globals__[name] for name in names if name in value.__globals__]
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            yield self.of(
                (value.__code__, value.__defaults__, value.__kwdefaults__, cells, reached)
            )
            # A function may import a neighbour, or open a file, when it runs.
            late = [f"{name}.py" for name in names if name not in value.__globals__]
            late += [
                text for text in (*value.__code__.co_consts, *reached) if isinstance(text, str)
            ]
            for name in late:
                if len(name) < 200 and "\0" not in name:
                    yield _file_digest(folder / name)
