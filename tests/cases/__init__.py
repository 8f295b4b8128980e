"""How the contract tests build each agent and env. Without an entry here, defaults are used.

A module in this folder may define `AGENTS`, from agent names to lists of `Case`, and `ENVS`, from
ids to lists of options.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym


def small_grid():
    return gym.make("rlsuite/Grid-v0", layout="russell_norvig", max_episode_steps=30)


class Case(NamedTuple):
    env: Callable = small_grid
    #: The agent's options, or a function of the env that returns them.
    options: dict | Callable = {}  # noqa: RUF012
    steps: int = 600
    #: Whether learning follows the step count alone, so that `learn(a).learn(b)` is `learn(a + b)`.
    online: bool = True


def collect(table):
    found = {}
    for module in pkgutil.iter_modules(__path__):
        found |= getattr(importlib.import_module(f"{__name__}.{module.name}"), table, {})
    return found
