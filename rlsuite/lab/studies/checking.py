"""Finds out, before anything runs, which of a study's pairs can work."""

from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium as gym

from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.families import part_for, resolve
from rlsuite.lab.studies.pairs import Pair
from rlsuite.lab.studies.spec import Budget


@dataclass
class Checked:
    """The pairs that can run, and for each of the others its env, agent and the reason."""

    pairs: list[Pair] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    #: Whether all the pairs are rlsuite's own compiled code, which threads can run side by side.
    compiled: bool = True

    def skip(self, pair: Pair, reason: str) -> None:
        """Note that a pair cannot work."""
        self.skipped.append({"env": pair.env_name, "agent": pair.agent_name, "reason": reason})


def check(pairs: list[Pair]) -> Checked:
    """Build each pair once. A mistake in the study is an error; an unsuitable pair is skipped."""
    result, envs, mistakes = Checked(), {}, {}
    for pair in pairs:
        where, options = f"[envs.{pair.env_name}]", pair.env.options
        try:
            if pair.env_name not in envs:
                envs[pair.env_name] = pair.env.make(0)
                if pair.env.test is not None:
                    pair.env.make(0, for_scoring=True)
            env, where = envs[pair.env_name], f"[agents.{pair.agent_name}]"
            options = pair.options
            if not (isinstance(pair.cls, type) and issubclass(pair.cls, Agent)):
                raise TypeError(f"{pair.cls!r} is not a subclass of rlsuite.Agent.")
            checks.options(pair.cls, pair.options)
        except (TypeError, ValueError, OSError, ImportError, SyntaxError, gym.error.Error) as error:
            raise ValueError(f"{where}: {_explained(error, options)}") from error
        try:
            # A user's constructor may crash or hang, so it is left to a worker.
            built = pair.build(env, 0) if _is_ours(pair.cls) else None
        except (TypeError, ValueError) as error:
            result.skip(pair, _explained(error, options))
            if _builds(replace(pair, options={}), env):
                mistakes[pair.agent_name] = f"{where}: {_explained(error, options)}"
            continue
        needed = getattr(built, "steps_before_learning", 0)
        if pair.budget.steps is not None and pair.budget.steps < needed:
            result.skip(
                pair, f"It learns nothing in fewer than {needed:,} steps. Raise its budget."
            )
            continue
        kind = type(env.unwrapped)
        runner = part_for("runners", kind) or pair.runner
        at_once = resolve(runner).at_once(pair, built)
        result.pairs.append(replace(pair, runner=runner, at_once=at_once))
        result.compiled &= _is_ours(kind) and built is not None and built.loop == "fused"
    for name in mistakes.keys() - {pair.agent_name for pair in result.pairs}:
        raise ValueError(mistakes[name])
    if not result.pairs:
        reasons = "".join("\n  {agent} on {env}: {reason}".format(**row) for row in result.skipped)
        raise ValueError(f"No agent of the study can work on its envs.{reasons}")
    return result


def _explained(error: Exception, options: dict[str, Any]) -> str:
    """Return a constructor's complaint, with the study's own key if that is what was meant."""
    text = str(error)
    for name, value in options.items():
        if name in Budget.model_fields and repr(name) in text:
            return f"{name} is not its option. Write budget = {{ {name} = {value} }}."
        if isinstance(value, list) and text.startswith(f"{name} must be a"):
            return f"{text} To try each value, write sweep = {{ {name} = {value} }}."
    return text


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("rlsuite.")


def _builds(pair: Pair, env: gym.Env[Any, Any]) -> bool:
    try:
        pair.build(env, 0)
    except (TypeError, ValueError):
        return False
    return True
