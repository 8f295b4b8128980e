"""What the home's controllers share: they know the house's devices, and nothing of its future."""

from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.core.snapshots import checked_like
from rlsuite.envs.home import features, tables
from rlsuite.envs.home.env import POWERS, SmartHomeEnv
from rlsuite.envs.home.house import Home, House, read_house


def home_of(env: gym.Env[Any, Any]) -> SmartHomeEnv:
    """Return the smart home inside an env."""
    core = getattr(env, "unwrapped", env)
    core = getattr(core, "continuous", core)
    if not isinstance(core, SmartHomeEnv):
        raise ValueError(
            f"This needs rlsuite/SmartHome-v0; got {type(core).__name__}. For other envs use a "
            "general agent, such as CMAES or DQN."
        )
    return core


class Installation:
    """The house that a controller was set up for, which is saved with it.

    Attributes
    ----------
    house : House
    step_minutes : int
    home : Home
        The house's equations for one step.
    usual_load_kw : ndarray of shape (2, 24), or None
        The mean of a measured load over the env's episodes, by weekend and hour.
    """

    def __init__(self, agent: Agent) -> None:
        env, self._detached = agent.env, isinstance(agent.env, Detached)
        self.usual_load_kw: Array | None = None
        if self._detached:
            self._install(House(), 15)
        else:
            core = home_of(env)
            self._install(core.house, core.step_minutes)
            self.usual_load_kw = _usual_load_kw(core.world) if core.world.metered else None
        if agent.action_space != POWERS or agent.observation_space.shape != (features.SIZE,):
            raise ValueError(
                f"{type(agent).__name__} needs the smart home's own observations and continuous "
                "actions. For discrete actions use DQN, FittedQ or sb3.PPO."
            )

    def _install(self, house: House, step_minutes: int) -> None:
        self.house, self.step_minutes = house, step_minutes
        self.home: Home = house.build(step_minutes / 60)

    def get_state(self) -> dict[str, Any]:
        """Return the house as plain data."""
        house = {"house": self.house.tables(), "step_minutes": self.step_minutes}
        return house | {"usual_load_kw": self.usual_load_kw}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over a saved house, unless the controller was loaded into an env with its own."""
        if self._detached:
            minutes = checks.integer("step_minutes", state["step_minutes"], 5, 60)
            self._install(read_house(dict(state["house"])), minutes)
            if (load_kw := state["usual_load_kw"]) is not None:
                self.usual_load_kw = checked_like("usual_load_kw", load_kw, np.zeros((2, 24)))


def _usual_load_kw(world: tables.World) -> Array:
    hours = world.played_hours()
    load_kw = world.steps[:, tables.METERED].reshape(-1, world.steps_per_hour).mean(axis=1)[hours]
    rows = world.hours[hours]
    slots = (24 * (rows[:, tables.WEEKDAY] >= 5) + rows[:, tables.CLOCK]).astype(int)
    counts = np.bincount(slots, minlength=48)
    means = np.bincount(slots, load_kw, 48) / np.maximum(counts, 1)
    return np.where(counts > 0, means, load_kw.mean()).reshape(2, 24)
