"""Finite MDPs from the textbooks."""

from collections.abc import Callable

from rlsuite.core.mdp import FiniteMDP


def recycling_robot(
    *, alpha: float = 0.8, beta: float = 0.6, search: float = 2.0, wait: float = 1.0
) -> FiniteMDP:
    """Return Sutton and Barto's example 3.3, which leaves these numbers open.

    A search keeps the battery high with probability `alpha`, and low with probability `beta`. A
    flat battery costs 3 and is recharged.
    """
    table = {
        ("high", "search"): [(alpha, "high", search), (1 - alpha, "low", search)],
        ("high", "wait"): [(1.0, "high", wait)],
        ("low", "search"): [(beta, "low", search), (1 - beta, "high", -3.0)],
        ("low", "wait"): [(1.0, "low", wait)],
        ("low", "recharge"): [(1.0, "high", 0.0)],
    }
    return FiniteMDP.from_function(
        lambda *pair: table.get(pair), start="high", actions=["search", "wait", "recharge"]
    )


NAMED: dict[str, Callable[..., FiniteMDP]] = {"recycling_robot": recycling_robot}
