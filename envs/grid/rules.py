"""The rules of a grid, and the `FiniteMDP` that follows from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.mdp import FiniteMDP
from rlsuite.envs.grid.maps import CLIFF, GOAL, PIT, START, TELEPORTS, WALL

#: Each action's name and its change of row and column.
MOVES = {
    "up": (-1, 0),
    "right": (0, 1),
    "down": (1, 0),
    "left": (0, -1),
    "up-right": (-1, 1),
    "down-right": (1, 1),
    "down-left": (1, -1),
    "up-left": (-1, -1),
}
_COMPASS = {4: (0, 1, 2, 3), 8: (0, 4, 1, 5, 2, 6, 3, 7)}


@dataclass
class Rules:
    """Everything about a grid but its map. `GridEnv` describes the fields."""

    moves: int = 4
    slip: float = 0.0
    wind: Sequence[int] = ()
    step_cost: float = 0.01
    goal_reward: float = 1.0
    pit_reward: float = -1.0
    cliff_reward: float = -1.0
    bump_reward: float | None = None
    teleport_rewards: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.moves not in (4, 8):
            raise ValueError(f"moves must be 4 or 8; got {self.moves!r}.")
        self.moves = int(self.moves)
        self.slip = checks.number("slip", self.slip, 0, 1)
        if np.ndim(self.wind) != 1:
            raise ValueError(f"wind must list a number for each column; got {self.wind!r}.")
        self.wind = [checks.integer("wind", strength, -100, 100) for strength in self.wind]
        for name in ("step_cost", "goal_reward", "pit_reward", "cliff_reward"):
            setattr(self, name, checks.number(name, getattr(self, name)))
        if self.bump_reward is not None:
            self.bump_reward = checks.number("bump_reward", self.bump_reward)
        if not isinstance(self.teleport_rewards, Mapping):
            raise ValueError('teleport_rewards must map letters to rewards, as in {"A": 10}.')
        self.teleport_rewards = {
            checks.choice("teleport", letter, TELEPORTS): checks.number("teleport_rewards", reward)
            for letter, reward in self.teleport_rewards.items()
        }


class _Cells(Sequence[tuple[int, int]]):
    """The (row, column) of each state, without storing them."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._numbers, self._width = range(shape[0] * shape[1]), shape[1]

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, state: int) -> tuple[int, int]: ...
    @overload
    def __getitem__(self, state: slice) -> list[tuple[int, int]]: ...
    def __getitem__(self, state: Any) -> Any:
        if isinstance(state, slice):
            return [self[number] for number in self._numbers[state]]
        return divmod(self._numbers[state], self._width)


def grid_mdp(cells: Array, rules: Rules) -> FiniteMDP:
    """Return the MDP of a grid, whose state numbers are ``row * width + column``."""
    if rules.wind and len(rules.wind) != cells.shape[1]:
        raise ValueError(
            f"wind needs a number for each of the {cells.shape[1]} columns; got {len(rules.wind)}."
        )
    flat = cells.ravel()
    is_live = ~np.isin(flat, (WALL, GOAL, PIT, CLIFF))
    live, starts = np.flatnonzero(is_live).astype(np.int32), np.flatnonzero(flat == START)
    results = [_move(cells, rules, live, *move) for move in list(MOVES.values())[: rules.moves]]

    # A slip goes to one of the two neighbouring directions.
    compass = _COMPASS[rules.moves]
    chances = {0: 1 - rules.slip, -1: rules.slip / 2, 1: rules.slip / 2}
    chances = {turn: chance for turn, chance in chances.items() if chance > 0}
    taken = [
        compass[(compass.index(action) + turn) % rules.moves]
        for action in range(rules.moves)
        for turn in chances
    ]
    entered, rewards = (np.stack([results[d][k] for d in taken], 1).ravel() for k in range(2))
    probabilities = np.tile(list(chances.values()), live.size * rules.moves)
    offsets = np.append(0, np.cumsum(np.repeat(is_live * len(chances), rules.moves)))

    fell = (flat == CLIFF)[entered]
    if fell.any():  # A fall has an outcome for each start.
        copies = np.where(fell, starts.size, 1)
        offsets = np.append(0, np.cumsum(copies))[offsets]
        entered, rewards = np.repeat(entered, copies), np.repeat(rewards, copies)
        probabilities = np.repeat(probabilities / copies, copies)
        entered[np.repeat(fell, copies)] = np.tile(starts, fell.sum())
    return FiniteMDP(
        n_actions=rules.moves,
        offsets=offsets,
        probabilities=probabilities,
        next_states=entered,
        rewards=rewards,
        terminated=~is_live[entered],
        start=(flat == START) / starts.size,
        states=_Cells(cells.shape),
        actions=list(MOVES)[: rules.moves],
    )


def _move(cells: Array, rules: Rules, live: Array, down: int, right: int) -> tuple[Array, Array]:
    """Return where a move from each live cell ends, and its reward."""
    width, flat = cells.shape[1], cells.ravel()
    is_open = np.pad(cells != WALL, 1)
    row, column = np.divmod(live, width)

    def shift(by_rows: Any, by_columns: Any) -> None:
        free = is_open[row + 1 + by_rows, column + 1 + by_columns]
        row[:] += free * by_rows
        column[:] += free * by_columns

    wind = np.array(rules.wind or [0] * width, np.int32)[column]
    calm = wind == 0
    shift(down * calm, right * calm)
    if not calm.all():
        shift(0, right * ~calm)
        rows_to_go = (down - wind) * ~calm
        for done in range(np.abs(rows_to_go).max()):
            shift(np.sign(rows_to_go) * (np.abs(rows_to_go) > done), 0)
    entered = row * width + column

    by_symbol = np.full(256, 0.0 - rules.step_cost)
    by_symbol[[GOAL, PIT, CLIFF]] = rules.goal_reward, rules.pit_reward, rules.cliff_reward
    rewards = by_symbol[flat[entered]]
    if rules.bump_reward is not None:
        rewards[entered == live] = rules.bump_reward
    for letter in TELEPORTS:
        if (landing := np.flatnonzero(flat == ord(letter.lower()))).size:
            jumps = flat[live] == ord(letter)
            entered[jumps] = landing[0]
            rewards[jumps] = rules.teleport_rewards.get(letter, 0.0 - rules.step_cost)
    return entered, rewards
