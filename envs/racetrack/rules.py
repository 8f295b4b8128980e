"""The rules of the racetrack, and the `FiniteMDP` that follows from them."""

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit, kernel
from rlsuite.core.mdp import FiniteMDP
from rlsuite.envs.grid.maps import GOAL, START, WALL

#: Each action's change of velocity, down and to the right.
ACCELERATIONS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
COAST = ACCELERATIONS.index((0, 0))
MAX_STATES, MAX_OUTCOMES = 2_000_000, 100_000_000
_CRASH, _FINISH, _CLEAR = -1, -2, 0


def racetrack_mdp(cells: Array, slip: float, max_speed: int) -> tuple[FiniteMDP, Array]:
    """Return the MDP of a track, and the row, column and velocity of each live state.

    The starts come first. The last state is the finish.
    """
    starts = np.argwhere(cells == START)
    cars, results = _explore(cells, np.ascontiguousarray(starts), max_speed)
    if len(cars) > MAX_STATES:
        raise ValueError(f"The track has over {MAX_STATES:,} states. Shrink it, or set max_speed.")
    if not (results == _FINISH).any():
        raise ValueError("No car can reach the finish. Join an S to a G with '.' cells.")
    finish = len(cars)
    # An action has two results, as meant and slipped, and a crash has an outcome for each start.
    results = np.stack([results, np.broadcast_to(results[:, [COAST]], results.shape)], -1)
    slipping = slip * (results[..., 0] != results[..., 1])
    chances = np.stack([1 - slipping, slipping], -1)
    copies = np.where(results == _CRASH, len(starts), 1) * (chances > 0)
    if copies.sum() > MAX_OUTCOMES:
        raise ValueError(
            f"The track has over {MAX_OUTCOMES:,} outcomes, since a crash may lead to any start. "
            "Use fewer S cells, or set max_speed."
        )
    entered = np.repeat(results, copies.ravel())
    crashed, finished = entered == _CRASH, entered == _FINISH
    entered[crashed] = np.arange(crashed.sum()) % len(starts)
    entered[finished] = finish
    counts = np.append(copies.sum(axis=-1), [0] * len(ACCELERATIONS))
    mdp = FiniteMDP(
        n_actions=len(ACCELERATIONS),
        offsets=np.append(0, np.cumsum(counts)),
        probabilities=np.repeat(chances / np.maximum(copies, 1), copies.ravel()),
        next_states=entered,
        rewards=np.full(entered.size, -1.0),
        terminated=finished,
        start=(np.arange(finish + 1) < len(starts)) / len(starts),
        states=[*map(tuple, cars.tolist()), "finish"],
        actions=ACCELERATIONS,
    )
    return mdp, cars


@kernel
def _drive(cells: Array, row: int, column: int, down: int, right: int) -> int:
    """Check each cell along a move: the nearest to its line in each row or column crossed."""
    steps = max(abs(down), abs(right))
    for step in range(1, steps + 1):
        at_row = row + (2 * down * step + steps) // (2 * steps)
        at_column = column + (2 * right * step + steps) // (2 * steps)
        inside = 0 <= at_row < cells.shape[0] and 0 <= at_column < cells.shape[1]
        if not inside or cells[at_row, at_column] == WALL:
            return _CRASH
        if cells[at_row, at_column] == GOAL:
            return _FINISH
    return _CLEAR


@jit
def _explore(cells: Array, starts: Array, max_speed: int) -> tuple[Array, Array]:
    """Return the cars that can be reached, and what each acceleration leads to."""
    cars = [(start[0], start[1], 0, 0) for start in starts]
    numbers = {car: number for number, car in enumerate(cars)}
    results, done = [], 0
    while done < len(cars) <= MAX_STATES:
        row, column, old_down, old_right = cars[done]
        for action in range(9):
            down = min(max(old_down + action // 3 - 1, -max_speed), max_speed)
            right = min(max(old_right + action % 3 - 1, -max_speed), max_speed)
            result = _drive(cells, row, column, down, right)
            if result == _CLEAR:
                car = (row + down, column + right, down, right)
                if car not in numbers:
                    numbers[car] = len(cars)
                    cars.append(car)
                result = numbers[car]
            results.append(result)
        done += 1
    return np.array(cars), np.array(results).reshape(-1, 9)
