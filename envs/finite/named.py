"""Finite MDPs from the textbooks. Each function's options are also those of ``FiniteMDP-v0``."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.mdp import FiniteMDP

_Outcomes = list[tuple[Any, ...]]
_P = ParamSpec("_P")


def _pictured(build: Callable[_P, FiniteMDP]) -> Callable[_P, FiniteMDP]:
    """Give the MDP the function's name, which picks its picture."""

    @functools.wraps(build)
    def named(*args: _P.args, **options: _P.kwargs) -> FiniteMDP:
        mdp = build(*args, **options)
        mdp.name = build.__name__
        return mdp

    return named


def recycling_robot(
    *, alpha: float = 0.8, beta: float = 0.6, search: float = 2.0, wait: float = 1.0
) -> FiniteMDP:
    """Return Sutton and Barto's example 3.3, which leaves these numbers open.

    A search keeps the battery high with probability `alpha`, and low with probability `beta`. A
    flat battery costs 3 and is recharged.
    """
    alpha, beta = checks.number("alpha", alpha, 0, 1), checks.number("beta", beta, 0, 1)
    search, wait = checks.number("search", search), checks.number("wait", wait)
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


@_pictured
def random_walk(
    *, states: int = 5, left: float = 0.0, right: float = 1.0, jump: int = 1
) -> FiniteMDP:
    """Return Sutton and Barto's example 6.2: a walk from the middle of a line, with one action.

    The live states are 1 to `states`. Each step goes up to `jump` places either way. Passing an
    end terminates, in state 0 or ``states + 1``, and pays `left` or `right`.
    """
    last = checks.integer("states", states, 1, 100_000) + 1
    jump = checks.integer("jump", jump, 1, 2_000_000 // last)
    pays = {0: checks.number("left", left), last: checks.number("right", right)}

    def outcomes(state: int, action: str) -> _Outcomes:
        landings = [min(max(state + by, 0), last) for by in range(-jump, jump + 1) if by]
        moves = [(0.5 / jump, to, pays.get(to, 0.0), to in pays) for to in landings]
        return [] if state in pays else moves

    return FiniteMDP.from_function(
        outcomes, start=last // 2, actions=["walk"], states=range(last + 1)
    )


@_pictured
def gambler(*, goal: int = 100, heads: float = 0.4) -> FiniteMDP:
    """Return Sutton and Barto's example 4.3. The state is the capital, and the action the stake.

    A stake from 1 to ``min(capital, goal - capital)`` is won with probability `heads`. Reaching
    the goal pays 1. Every capital between 0 and the goal is an equally likely start.
    """
    goal, heads = checks.integer("goal", goal, 2, 2000), checks.number("heads", heads, 0, 1)

    def outcomes(capital: int, stake: int) -> _Outcomes:
        won, lost = capital + stake, capital - stake
        if stake == 0 or lost < 0 or won > goal:
            return []
        return [(heads, won, float(won == goal), won == goal), (1 - heads, lost, 0.0, lost == 0)]

    start = dict.fromkeys(range(1, goal), 1 / (goal - 1))
    return FiniteMDP.from_function(
        outcomes, start=start, actions=goal // 2 + 1, states=range(goal + 1)
    )


@_pictured
def car_rental(
    *,
    max_cars: int = 20,
    max_move: int = 5,
    requests: tuple[float, float] = (3, 4),
    returns: tuple[float, float] = (3, 2),
    rent: float = 10.0,
    move_cost: float = 2.0,
) -> FiniteMDP:
    """Return Jack's car rental, Sutton and Barto's example 4.2. It never terminates.

    State ``first * (max_cars + 1) + second`` counts the cars at two lots, which start half full.
    Action a moves ``a - max_move`` cars overnight from the first to the second. `requests` and
    then `returns` are Poisson, with their whole tails. A day pays its mean rent given the state
    that it ends in, so all values are exact.
    """
    size = checks.integer("max_cars", max_cars, 1, 30) + 1
    most = checks.integer("max_move", max_move, 0, size - 1)
    rent, move_cost = checks.number("rent", rent), checks.number("move_cost", move_cost)
    if not np.shape(requests) == np.shape(returns) == (2,):
        raise ValueError("requests and returns each need a mean for both lots, as in (3, 4).")
    (chance_1, rented_1), (chance_2, rented_2) = (
        _day(size, *means) for means in zip(requests, returns, strict=True)
    )
    first, second, moved = np.indices((size, size, 2 * most + 1)).reshape(3, -1)
    moved -= most
    legal = (moved <= first) & (-moved <= second)
    first, second = (np.minimum(cars[legal], size - 1) for cars in (first - moved, second + moved))
    chances = chance_1[first][:, :, None] * chance_2[second][:, None, :]
    rewards = rent * (rented_1[first][:, :, None] + rented_2[second][:, None, :])
    rewards -= move_cost * np.abs(moved[legal])[:, None, None]
    return FiniteMDP(
        n_actions=2 * most + 1,
        offsets=np.append(0, np.cumsum(legal * size**2)),
        probabilities=chances.ravel(),
        next_states=np.tile(np.arange(size**2, dtype=np.int32), first.size),
        rewards=rewards.ravel(),
        terminated=np.zeros(chances.size, bool),
        start=np.arange(size**2) == (size - 1) // 2 * (size + 1),
        states=list(np.ndindex(size, size)),
        actions=range(-most, most + 1),
    )


def _day(size: int, requests: float, returns: float) -> tuple[Array, Array]:
    """Return one lot's chances, and its mean rentals, by cars in the morning and the evening."""
    from scipy.special import pdtrc

    def capped(name: str, mean: float, cap: int) -> Array:
        at_least = np.append(1.0, pdtrc(np.arange(cap), checks.number(name, mean, 0)))
        return np.asarray(at_least - np.append(at_least[1:], 0.0))

    refill = np.array(
        [np.pad(capped("returns", returns, size - 1 - n), (n, 0)) for n in range(size)]
    )
    left = np.array(
        [np.pad(capped("requests", requests, n)[::-1], (0, size - 1 - n)) for n in range(size)]
    )
    rented = np.subtract.outer(np.arange(size), np.arange(size))
    chances = left @ refill
    return chances, (left * rented) @ refill / np.where(chances > 0, chances, 1)


@_pictured
def forest(
    *, states: int = 3, fire: float = 0.1, wait_reward: float = 4.0, cut_reward: float = 2.0
) -> FiniteMDP:
    """Return the forest of the MDP Toolbox. The state is its age, from 0. It never terminates.

    Waiting (action 0) ages it unless it burns; cutting (1) resets it and pays 1 if it has grown at
    all. At the greatest age, waiting pays `wait_reward` and cutting pays `cut_reward`.
    """
    oldest, fire = checks.integer("states", states, 2, 10**6) - 1, checks.number("fire", fire, 0, 1)
    kept, felled = (
        checks.number("wait_reward", wait_reward),
        checks.number("cut_reward", cut_reward),
    )

    def outcomes(age: int, action: str) -> _Outcomes:
        if action == "cut":
            return [(1.0, 0, felled if age == oldest else float(age > 0))]
        reward = kept if age == oldest else 0.0
        return [(fire, 0, reward), (1 - fire, min(age + 1, oldest), reward)]

    return FiniteMDP.from_function(
        outcomes, start=0, actions=["wait", "cut"], states=range(oldest + 1)
    )


@_pictured
def maximisation_bias(*, actions: int = 10, mean: float = -0.1, noise: float = 1.0) -> FiniteMDP:
    """Return Sutton and Barto's example 6.7.

    From A (state 0), action 0 goes left to B and action 1 goes right and ends, both for nothing.
    Each of B's `actions` ends with a Gaussian reward of `mean` and standard deviation `noise`.
    """
    count, mean = checks.integer("actions", actions, 1, 10_000), checks.number("mean", mean)
    table = {("A", 0): [(1.0, "B", 0.0, False)], ("A", 1): [(1.0, "end", 0.0, True)]}
    table |= {("B", action): [(1.0, "end", mean, True)] for action in range(count)}
    return FiniteMDP.from_function(
        lambda *pair: table.get(pair),
        start="A",
        actions=max(count, 2),
        states=["A", "B", "end"],
        reward_noise=[[0.0], [checks.number("noise", noise, 0)], [0.0]],
    )


@_pictured
def river_swim(*, states: int = 6, small: float = 5.0, large: float = 10_000.0) -> FiniteMDP:
    """Return Strehl and Littman's RiverSwim, a test of exploration. It never terminates.

    Swimming left (action 0) always succeeds, and pays `small` at the left bank. Swimming right (1)
    gains a place with probability 0.3 and loses one with 0.1. At the right end it pays `large`
    with probability 0.3, and otherwise loses a place. The start is state 1 or 2.
    """
    last = checks.integer("states", states, 3, 10**6) - 1
    small, large = checks.number("small", small), checks.number("large", large)

    def outcomes(state: int, action: str) -> _Outcomes:
        back = max(state - 1, 0)
        if action == "left":
            return [(1.0, back, small if state == 0 else 0.0)]
        if state == last:
            return [(0.3, last, large), (0.7, back, 0.0)]
        return [(0.3, state + 1, 0.0), (0.6, state, 0.0), (0.1, back, 0.0)]

    return FiniteMDP.from_function(
        outcomes, start={1: 0.5, 2: 0.5}, actions=["left", "right"], states=range(last + 1)
    )


#: Example 7.1: 19 states, whose ends pay -1 and +1.
random_walk_19 = functools.partial(random_walk, states=19, left=-1.0)
#: Example 9.1: 1,000 states, with jumps of up to 100.
random_walk_1000 = functools.partial(random_walk, states=1000, left=-1.0, jump=100)

NAMED: dict[str, Callable[..., FiniteMDP]] = {
    "recycling_robot": recycling_robot,
    "random_walk": random_walk,
    "random_walk_19": random_walk_19,
    "random_walk_1000": random_walk_1000,
    "gambler": gambler,
    "car_rental": car_rental,
    "forest": forest,
    "maximisation_bias": maximisation_bias,
    "river_swim": river_swim,
}
