"""Checks on what users pass in, with errors that say what would work."""

import difflib
import functools
import inspect
import math
import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

#: What other libraries and textbooks call our options.
_SYNONYMS = dict.fromkeys(
    ("alpha", "lr", "learning_rate", "step_size"), ("step_size", "learning_rate")
) | {"discount": ("gamma",), "discount_factor": ("gamma",), "random_state": ("seed",)}


def number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> float:
    """Return `value` as a finite float from `low` (excluded if `above`) to `high`."""
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_real and math.isfinite(value) and low <= value <= high and not (above and value == low):
        return float(value)
    bounds = [f"{'above' if above else 'at least'} {low:g}"] if low > -math.inf else []
    bounds += [f"at most {high:g}"] if high < math.inf else []
    wanted = f"a number that is {' and '.join(bounds)}" if bounds else "a finite number"
    raise ValueError(f"{name} must be {wanted}; got {value!r}.")


def integer(name: str, value: Any, low: int = 0, high: int = 2**62) -> int:
    """Return `value` as an int from `low` to `high`. A whole float such as 1e6 counts."""
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if (is_whole or (isinstance(value, float) and value.is_integer())) and low <= value <= high:
        return int(value)
    wanted = f"from {low:,} to {high:,}" if high < 2**62 else f"of at least {low:,}"
    raise ValueError(f"{name} must be a whole number {wanted}; got {value!r}.")


def flag(name: str, value: Any) -> bool:
    """Return `value` if it is true or false. Text such as "no" would count as true."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be true or false; got {value!r}.")


def unknown(kind: str, name: Any, known: Iterable[str]) -> str:
    """Return the message for a name that is not among the known ones."""
    by_lower_case = {option.lower(): option for option in known}
    meant = [ours for ours in _SYNONYMS.get(str(name).lower(), ()) if ours in by_lower_case]
    close = meant or difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    choices = ", ".join(by_lower_case.values()) or "none"
    return f"Unknown {kind} {name!r}.{hint} The choices are: {choices}."


def choice(kind: str, name: Any, known: Iterable[str]) -> str:
    """Return `name` if it is among the known ones."""
    known = list(known)
    if not isinstance(name, str) or name not in known:
        raise ValueError(unknown(kind, name, known))
    return name


@functools.cache
def _parameters(function: Callable[..., Any]) -> tuple[tuple[str, ...], bool]:
    parameters = inspect.signature(function).parameters.values()
    named = (p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
    return tuple(named), any(p.kind is p.VAR_KEYWORD for p in parameters)


def parameter_names(function: Callable[..., Any]) -> tuple[str, ...]:
    """Return the names of a function's parameters, in order."""
    return _parameters(getattr(function, "__func__", function))[0]


def accepts(function: Callable[..., Any], keyword: str) -> bool:
    """Return whether a function or method can be called with a keyword."""
    names, takes_any = _parameters(getattr(function, "__func__", function))
    return takes_any or keyword in names


def options(cls: type[Any], given: Iterable[str]) -> None:
    """Refuse a keyword that the constructor of `cls` does not take."""
    for name in given:
        if not accepts(cls.__init__, name):
            known = (p for p in parameter_names(cls.__init__) if p not in ("self", "env"))
            raise TypeError(unknown(f"{cls.__name__} option", name, known))


def some(items: Iterable[Any], most: int = 8) -> str:
    """List the first few items, for a message."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest
