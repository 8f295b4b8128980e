"""The base of the forecasters."""

import copy
import functools
from collections.abc import Iterator
from typing import Any, Self

import gymnasium as gym
import numpy as np
from threadpoolctl import ThreadpoolController

from rlsuite.agents.load.features import Day, days_of
from rlsuite.agents.load.panel import Issued, Panel
from rlsuite.agents.load.parts import Expert
from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.envs.load.env import MAX_HORIZON, LoadForecastEnv
from rlsuite.envs.load.layout import Layout
from rlsuite.envs.load.rules import action_for


@functools.cache
def _thread_pools(experts: tuple[str, ...]) -> Any:
    """Return the pools of the libraries loaded by now, which depend on the experts."""
    return ThreadpoolController()


class LoadAgent(Agent):
    """A forecaster on ``rlsuite/LoadForecast-v0``. A subclass names its `experts`.

    It issues the quantiles that the env's reward asks for. They are calibrated online, never
    cross, and stay at or above zero until the series has been negative.

    It keeps adapting while it is evaluated, as it would in service: `predict` carries a private
    copy in its `state`, and leaves the agent as it was.

    Attributes
    ----------
    panel : Panel
        What has been learned. ``panel.weights`` has each expert's weight.
    """

    def __init__(self, env: gym.Env[Any, Any], *, seed: int | None = None) -> None:
        super().__init__(env, seed=seed)
        core = env.unwrapped
        if isinstance(core, Detached):
            return
        if not (
            isinstance(core, LoadForecastEnv)
            and core.layout is not None
            and isinstance(env.action_space, gym.spaces.Box)
            and env.observation_space == core.observation_space
        ):
            raise TypeError(
                f"{type(self).__name__} needs rlsuite/LoadForecast-v0 with full observations and "
                "continuous actions. On its other forms, use QLearning, FittedQ or CMAES."
            )
        self._set_up(core.layout, core.levels, core.naive)

    def experts(self, layout: Layout) -> dict[str, Expert]:
        """Return new experts by name."""
        raise NotImplementedError

    def _set_up(self, layout: Layout, levels: tuple[float, ...], naive: str) -> None:
        self.layout, self.levels, self.naive = layout, levels, naive
        self.panel = Panel(layout, levels, self.experts(layout))

    def _one_thread(self) -> Any:
        """Keep libraries to one thread: the matrices are small, and threads only contend."""
        return _thread_pools(tuple(self.panel.weights)).limit(limits=1)

    def _days(self, observations: Any) -> Iterator[Day]:
        rows = np.array(observations, float, ndmin=2)
        space = self.observation_space
        if rows.shape[1:] != space.shape or not (np.abs(rows) <= space.high).all():
            raise ValueError(
                f"The observation is not in {space}. Use an env with the same step, horizon and "
                "temperature as in training."
            )
        return days_of(rows, self.layout)

    def _action(self, day: Day, issued: Issued) -> Array:
        naive = day.part["yesterday" if self.naive == "day" else "last_week"]
        return action_for((issued.quantiles - naive).T.ravel() / day.part["scale"])

    def learn(self, total_timesteps: int | None = None, **options: Any) -> Self:
        """Learn as any agent does. With no budget, play the env's span once."""
        if total_timesteps is None and not {"episodes", "seconds"} & options.keys():
            options["episodes"] = 1
        with self._one_thread():
            return super().learn(total_timesteps, **options)

    def act(self, observation: Any) -> Any:
        """Learn from what the observation shows of earlier forecasts, and issue the next."""
        day = next(self._days(observation))
        return self._action(day, self.panel.issue(day))

    def update(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """Learn from an episode's last observation. `act` sees all the others."""
        if terminated or truncated:
            self.panel.observe(next(self._days(next_observation)))

    def replay(self, observations: Array) -> Iterator[Issued]:
        """Do what `act` does for each row in turn, and yield forecasts in the series' unit."""
        with self._one_thread():
            for day in self._days(observations):
                yield Issued(*(load * day.level for load in self.panel.issue(day)))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the action for one observation or a batch, and a state that lets it adapt."""
        days, actions, states = list(self._days(observation)), [], []
        starts = np.broadcast_to(False if episode_start is None else episode_start, len(days))
        with self._one_thread():
            for day, carried, start in zip(days, state or [None] * len(days), starts, strict=True):
                if carried is None or start:  # The copy waits until a second call needs it.
                    carried, issued = day, self.panel.forecast(day)
                else:
                    if isinstance(first := carried, Day):
                        carried = copy.deepcopy(self.panel)
                        carried.issue(first)
                    issued = carried.issue(day)
                actions.append(self._action(day, issued))
                states.append(carried)
        return np.array(actions) if np.ndim(observation) > 1 else actions[0], tuple(states)

    def get_state(self) -> dict[str, Any]:
        """Return the form of the problem, and what has been learned."""
        form = {"layout": list(self.layout), "levels": list(self.levels), "naive": self.naive}
        return form | {"panel": self.panel.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, checking it."""
        per_day, horizon, temperature = state["layout"]
        layout = Layout(
            checks.integer("per_day", per_day, 1, 86_400),
            checks.integer("horizon", horizon, 1, MAX_HORIZON),
            checks.flag("temperature", temperature),
        )
        levels = tuple(checks.number("A quantile", q, 0, 1) for q in state["levels"])
        naive = checks.choice("naive", state["naive"], ("day", "week"))
        if not isinstance(self.env, Detached) and (levels, naive) != (self.levels, self.naive):
            raise ValueError(f"It was trained for the quantiles {levels} and naive={naive!r}")
        shapes = (sum(layout.sizes.values()),), (layout.horizon * len(levels),)
        if shapes != (self.observation_space.shape, self.action_space.shape):
            raise ValueError("Its layout does not fit its spaces")
        self._set_up(layout, levels, naive)
        self.panel.set_state(state["panel"])
