"""What lets a bandit agent work one decision at a time, with no env."""

import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlsuite.core import checks
from rlsuite.core.agent import Detached
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import encode_masks
from rlsuite.core.saving import names_of

#: An env; or, for live use, the number of arms or their names.
EnvOrArms: TypeAlias = gym.Env[Any, Any] | int | Sequence[Hashable]
MAX_ARMS = 1_000_000


def env_or_stand_in(who: str, given: EnvOrArms, observations: Any) -> gym.Env[Any, Any]:
    """Return the env itself, or a stand-in with the given arms, whose names a save then keeps."""
    if isinstance(given, gym.Env):
        if not isinstance(given.action_space, spaces.Discrete):
            raise ValueError(
                f"{who} needs Discrete actions, one for each arm, but this env has "
                f"{given.action_space}. Use an agent for continuous actions, such as CMAES."
            )
        checks.integer("The number of arms", given.action_space.n, 1, MAX_ARMS)
        return given
    if isinstance(given, numbers.Real):
        names, count = None, checks.integer("The number of arms", given, 1, MAX_ARMS)
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes):
        names = [name.item() if isinstance(name, np.generic) else name for name in given]
        count = checks.integer("The number of arms", len(names), 1, MAX_ARMS)
    else:
        raise TypeError(
            f"{who} needs a Gymnasium env, a number of arms or a list of their names; "
            f"got {given!r:.200}."
        )
    label = {"id": "a live system", "options": None, "arms": names}
    return Detached(observations, spaces.Discrete(count), label)


class Roster:
    """The arms' names: those given for live use, a table's classes, or else the env's actions."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        space: Any = env.action_space
        self.first, count = int(space.start), int(space.n)
        known = names_of(env)
        given = known.get("arms") if env.action_space == env.unwrapped.action_space else None
        self.features = known.get("feature_names")
        self.names = tuple(range(self.first, self.first + count) if given is None else given)
        try:
            self.places = {name: place for place, name in enumerate(self.names)}
        except TypeError:
            raise TypeError(f"Name arms with text or numbers; got {given!r:.200}.") from None
        if not len(self.names) == len(self.places) == count:
            raise ValueError(f"Every arm needs a name of its own; got {given!r:.200}.")

    def place(self, arm: Any) -> int:
        """Return the position of the arm with a name."""
        try:
            return self.places[arm.item() if isinstance(arm, np.ndarray) else arm]
        except (KeyError, TypeError, ValueError):
            known = checks.some(map(repr, self.names), 12)
            raise ValueError(f"There is no arm {arm!r:.60}. The arms are {known}.") from None

    def context(self, given: Any) -> Any:
        """Return a context as numbers. A table's row may come as a dict from its columns."""
        if not (isinstance(given, Mapping) or hasattr(given, "to_dict")) or not self.features:
            return given
        row, numbers = dict(given), []
        for name in self.features:
            column, _, category = (name, "", None) if name in row else name.partition(" = ")
            if column not in row:
                raise ValueError(
                    f"The context lacks {column or name!r}. It has {checks.some(row)}."
                )
            same = (
                category is not None and str(row[column]).strip().casefold() == category.casefold()
            )
            numbers.append(row[column] if category is None else float(same))
        return numbers

    def mask(self, exclude: Any, mask: Any) -> Array:
        """Return a 1 for each arm that `mask` allows and `exclude` does not name."""
        count = len(self.names)
        allowed = np.ones(count, np.int8) if mask is None else encode_masks(mask, 1, count)[0]
        if exclude is not None:
            several = isinstance(exclude, Iterable) and not isinstance(exclude, str)
            for arm in exclude if several else [exclude]:
                if isinstance(arm, bool | np.bool_) and not isinstance(self.names[0], bool):
                    raise ValueError("exclude takes arms. Give true and false values as mask.")
                allowed[self.place(arm)] = 0
        if not allowed.any():
            raise ValueError("Every arm is ruled out. Leave at least one.")
        return allowed


def reward_error(who: str, reward: Any, assumes: str, advice: str = "") -> ValueError:
    """Return the error for a reward that an agent cannot learn from."""
    message = f"{who} assumes {assumes}, but got the reward {reward!r:.60}, and left it out."
    return ValueError(f"{message} {advice}".strip())


class Contextual:
    """`choose` and `report` for an agent with a context, in terms of `act` and `update`."""

    roster: Roster
    act: Any
    update: Any
    observation_space: Any

    @staticmethod
    def stand_in(who: str, given: EnvOrArms, features: int | None) -> gym.Env[Any, Any]:
        """Return the env of a contextual agent, which without one needs `features`."""
        if isinstance(given, gym.Env):
            if not isinstance(given.observation_space, spaces.Box):
                raise ValueError(
                    f"{who} needs a context of numbers, but this env has "
                    f"{given.observation_space}. Use an agent that needs none, such as Thompson, "
                    "or flatten the observations with Gymnasium's FlattenObservation."
                )
            size = int(np.prod(given.observation_space.shape))
            if features not in (None, size):
                raise ValueError(f"features is {features!r}, but this env has {size}.")
            return env_or_stand_in(who, given, None)
        if features is None:
            raise TypeError(f"Without an env, say how long a context is: {who}(3, features=5).")
        shape = (checks.integer("features", features, 1, 10**6),)
        return env_or_stand_in(who, given, spaces.Box(-np.inf, np.inf, shape, np.float64))

    @property
    def arms(self) -> tuple[Any, ...]:
        """The arms' names, in the order of every array."""
        return self.roster.names

    def choose(self, context: Any, *, exclude: Any = None, mask: Any = None) -> Any:
        """Return the arm to pull in a context. `exclude` or `mask` rules arms out for a round."""
        allowed = None if exclude is None and mask is None else self.roster.mask(exclude, mask)
        return self.roster.names[
            self.act(self.roster.context(context), allowed) - self.roster.first
        ]

    def report(self, arm: Any, reward: float, context: Any) -> None:
        """Learn what an arm paid in a context. Reports may come late and in any order."""
        if not isinstance(reward, numbers.Real | np.bool_):
            raise reward_error(type(self).__name__, reward, "that rewards are numbers")
        action = self.roster.place(arm) + self.roster.first
        context = self.roster.context(context)
        self.update(context, action, float(reward), context, False, False)
