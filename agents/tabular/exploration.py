"""Ways to explore. Pass one to a tabular control learner as `exploration`.

Each is plain data, so a study file spells it ``{rule = "softmax", temperature = 0.1}``. They
combine with `epsilon`, which is 0 under all but `epsilon_greedy` unless it is given.
"""

from typing import Any

from rlsuite.core import checks
from rlsuite.core.schedules import Schedule, as_schedule

__all__ = ["count_bonus", "epsilon_greedy", "optimistic", "softmax"]


def epsilon_greedy(epsilon: float | Schedule | None = None) -> dict[str, Any]:
    """Play a random legal action with probability `epsilon`, and otherwise one of the best."""
    chance = None if epsilon is None else as_schedule("epsilon", epsilon)
    return {"rule": "epsilon_greedy", "epsilon": chance}


def softmax(temperature: float | Schedule) -> dict[str, Any]:
    """Play each legal action in proportion to exp(Q / temperature), in units of reward."""
    return {"rule": "softmax", "temperature": as_schedule("temperature", temperature, 0, 1e300)}


def count_bonus(weight: float | Schedule) -> dict[str, Any]:
    """Play untried actions first, then the highest Q + weight * sqrt(ln N(s) / N(s, a)).

    `weight` is in units of reward. The bonus sways the choice and never enters the values.
    """
    return {"rule": "count_bonus", "weight": as_schedule("weight", weight, 0, 1e300)}


def optimistic(value: float | None = None) -> dict[str, Any]:
    """Start every action at `value` and play greedily.

    By default it is a bound on the return, worked out from the rewards of the env's model.
    """
    return {"rule": "optimistic", "value": None if value is None else checks.number("value", value)}


_RULES: dict[str, Any] = {f.__name__: f for f in (epsilon_greedy, softmax, count_bonus, optimistic)}


def as_exploration(given: Any) -> dict[str, Any]:
    """Check an option that is None, a rule's name, or what a function of this module returns."""
    if given is None:
        return epsilon_greedy()
    arguments = dict(given) if isinstance(given, dict) else {"rule": given}
    make = _RULES[checks.choice("exploration rule", arguments.pop("rule", None), _RULES)]
    (option,) = checks.parameter_names(make)
    for key in arguments:
        checks.choice(f"{make.__name__} option", key, [option])
    if not arguments and not make.__defaults__:
        raise ValueError(
            f"{make.__name__} needs a {option} in units of reward, as in "
            f"exploration.{make.__name__}(0.1)."
        )
    return dict(make(**arguments))
