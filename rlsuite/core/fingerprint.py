"""Descriptions of code and data that change whenever their behaviour could."""

import hashlib
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

_LIBRARIES = {"builtins", "llvmlite", "math", "numba", "numpy", "scipy", "typing"}


class CodeDigest:
    """A description of all the code, constants and tuple layouts that some values reach.

    Attributes
    ----------
    text : str
        The description. It is the same in every process.
    all_ours : bool
        Whether every function and class reached belongs to rlsuite.
    functions : list
        The functions reached, apart from those of libraries.
    """

    def __init__(self, *values: Any) -> None:
        self.all_ours = True
        self.functions: list[FunctionType] = []
        self._seen: dict[int, int] = {}
        self.text = self._describe(values)

    def _describe(self, value: Any) -> str:
        # Numba's dispatchers and intrinsics each wrap a Python function.
        if callable(value):
            value = getattr(value, "py_func", getattr(value, "_defn", value))
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, np.ndarray):
            return data_digest(value)
        if isinstance(value, numba.types.BaseTuple):
            return self._describe((getattr(value, "instance_class", None), *value.types))
        if isinstance(value, type):
            self._claim(value.__module__)
            fields = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
            members = list(getattr(value, "__members__", {}).values())
            return f"{value.__module__}.{value.__qualname__}{fields}{members}"
        if isinstance(value, tuple | list):
            return f"{self._describe(type(value))}({','.join(map(self._describe, value))})"
        if isinstance(value, frozenset):
            return repr(sorted(map(repr, value)))
        if isinstance(value, CodeType):
            return self._describe((value.co_code, value.co_names, value.co_consts))
        return value.__name__ if isinstance(value, ModuleType) else repr(value)

    def _claim(self, module: str | None) -> bool:
        """Note who owns a module, and return whether its code has to be read."""
        package = str(module).partition(".")[0]
        self.all_ours &= package == "rlsuite" or package in _LIBRARIES
        return package not in _LIBRARIES

    def _function(self, function: FunctionType) -> str:
        if not self._claim(function.__module__):
            return function.__qualname__
        if id(function) in self._seen:
            return f"#{self._seen[id(function)]}"
        self._seen[id(function)] = len(self._seen)
        self.functions.append(function)
        names = global_names(function.__code__)
        reached = [cell.cell_contents for cell in function.__closure__ or ()]
        reached += [function.__globals__[name] for name in names if name in function.__globals__]
        for value in reached:  # It grows, so that `package.module.constant` is followed too.
            if isinstance(value, ModuleType) and self._claim(value.__name__):
                members = [vars(value)[name] for name in names if name in vars(value)]
                reached += [new for new in members if all(new is not old for old in reached)]
        return self._describe((function.__code__, function.__defaults__, reached))


def global_names(code: CodeType) -> list[str]:
    """Return the names of globals and attributes that code and its inner functions use."""
    inner = (const for const in code.co_consts if isinstance(const, CodeType))
    return [*code.co_names, *(name for const in inner for name in global_names(const))]


def data_digest(value: Any) -> str:
    """Return a hash of an array, a scalar, or nested tuples of them."""
    if isinstance(value, np.ndarray):
        content = f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, tuple):
        content = ",".join(map(data_digest, value)).encode()
    else:
        content = repr(value).encode()
    return hashlib.sha256(content).hexdigest()
