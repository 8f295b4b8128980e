"""What the home's controllers share: they know the house's devices, and nothing of its future."""

from typing import Any

import gymnasium as gym

from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.envs.home import features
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
    """

    def __init__(self, agent: Agent) -> None:
        env, self._detached = agent.env, isinstance(agent.env, Detached)
        if self._detached:
            self._install(House(), 15)
        else:
            self._install(home_of(env).house, home_of(env).step_minutes)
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
        return {"house": self.house.tables(), "step_minutes": self.step_minutes}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over a saved house, unless the controller was loaded into an env with its own."""
        if self._detached:
            minutes = checks.integer("step_minutes", state["step_minutes"], 5, 60)
            self._install(read_house(dict(state["house"])), minutes)
