"""The Gymnasium class of grid worlds."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import Env, Space, make

from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import NO_LIMIT, Dynamics
from rlsuite.core.files import StrPath
from rlsuite.core.fusion import alteration, time_limit
from rlsuite.envs.finite.env import FiniteMDPEnv
from rlsuite.envs.grid.maps import GOAL, START, enlarged, map_text, read_map
from rlsuite.envs.grid.named import NAMED, maze
from rlsuite.envs.grid.rules import Rules, grid_mdp
from rlsuite.envs.grid.views import CLOCK, OBSERVATIONS, PLACE, features, view_dynamics

#: On a larger grid, asking an agent for every cell's action would slow each frame too much.
_MOST_ASKED = 2500


class GridEnv(FiniteMDPEnv):
    """A grid world: ``rlsuite/Grid-v0``.

    The observation is ``row * width + column``. Actions 0 to 3 are up, right, down and left; 4 to 7
    are up-right, down-right, down-left and up-left. An episode starts on a random S, terminates on
    a goal or a pit, and is cut after `max_episode_steps` (1,000). `info` is empty.

    A step pays one reward: that of the goal, pit, cliff, teleport or bump, or else minus the step
    cost. Options left out take the named grid's values, or those in brackets.

    Parameters
    ----------
    layout : str, path or list of rows
        A name from `NAMED`, "maze", a file, or the map itself: ``.`` floor, ``#`` wall, ``S``
        start, ``G`` goal, ``P`` pit, ``C`` cliff (back to the start), and teleports: any action on
        ``A`` leads to ``a``, and likewise for B, D, E, T, U, V and W.
    size : int or (int, int)
        The rows and columns of a maze [15].
    problem_seed : int
        Picks the maze.
    scale : int
        Makes the map finer: each cell becomes a square with this side.
    moves : {4, 8}
    slip : float
        The chance of moving in one of the two neighbouring directions instead [0].
    wind : sequence of int
        How many cells up each column pushes an agent that leaves it.
    step_cost, goal_reward, pit_reward, cliff_reward : float
        [0.01, 1, -1, -1]
    bump_reward : float
        For a move that goes nowhere [minus the step cost].
    teleport_rewards : dict
        By letter [minus the step cost].
    change_to, change_step : a layout, and int
        Episodes that begin after `change_step` steps are played on this second map. A seeded reset
        restarts the count. 0 gives the second map alone, and -1 the first.
    observation : {"state", "coordinates", "one_hot", "sensors"}
        The cell's number; its row and column as floats; a float for each open cell; or, hiding the
        cell, whether there is a wall above, to the right, below and to the left.
    sensor_noise : float
        The chance that each sensor is wrong [0.1].

    Attributes
    ----------
    cells : ndarray of shape (height, width)
        The map's character codes.
    feature_names : tuple of str
        What each entry of an observation means.
    mdp : FiniteMDP
        The rules of the first map, with the state in view.
    """

    feature_names: tuple[str, ...] = ("state",)

    def __init__(
        self,
        layout: StrPath | Sequence[str] = "four_rooms",
        *,
        size: int | tuple[int, int] | None = None,
        problem_seed: int = 0,
        scale: int = 1,
        moves: int | None = None,
        slip: float | None = None,
        wind: Sequence[int] | None = None,
        step_cost: float | None = None,
        goal_reward: float | None = None,
        pit_reward: float | None = None,
        cliff_reward: float | None = None,
        bump_reward: float | None = None,
        teleport_rewards: Mapping[str, float] | None = None,
        change_to: StrPath | Sequence[str] | None = None,
        change_step: int | None = None,
        observation: str = "state",
        sensor_noise: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        given: dict[str, Any] = {
            "moves": moves,
            "slip": slip,
            "wind": wind,
            "step_cost": step_cost,
            "goal_reward": goal_reward,
            "pit_reward": pit_reward,
            "cliff_reward": cliff_reward,
            "bump_reward": bump_reward,
            "teleport_rewards": teleport_rewards,
        }
        self._files: dict[str, str] = {}
        first, preset = self._read("layout", layout, size, problem_seed)
        given |= {"change_to": change_to, "change_step": change_step}
        options = preset | {key: value for key, value in given.items() if value is not None}
        self._change_step, maps = self._changes(first, options, size, problem_seed)
        self.rules = Rules(**options)
        if checks.integer("scale", scale, 1) > 1:
            maps = [enlarged(cells, int(scale)) for cells in maps]
            self.rules.wind = [strength for strength in self.rules.wind for _ in range(int(scale))]
        self._maps, self._mdps = maps, [grid_mdp(cells, self.rules) for cells in maps]
        self.cells, self.shape = maps[0], maps[0].shape
        self.observation = checks.choice("observation", observation, OBSERVATIONS)
        self.sensor_noise = 0.0
        if observation == "sensors":
            noise = 0.1 if sensor_noise is None else sensor_noise
            self.sensor_noise = checks.number("sensor_noise", noise, 0, 1)
            self.model_omits = 'observation="sensors", which hides the state (QMDP plans for it)'
        elif sensor_noise is not None:
            raise ValueError('sensor_noise applies only to observation="sensors".')
        if len(maps) > 1:
            self.model_omits = "its changing walls (change_step=0 gives the second map alone)"
        super().__init__(self._mdps[0], render_mode=render_mode)

    def played(self) -> tuple[Dynamics, Space[Any]]:
        """Return the env's dynamics and its observation space."""
        if self.observation == "state" and len(self._maps) == 1:
            return super().played()
        self.readings, self.feature_names, space = features(self.observation, self._maps)
        if self.observation != "state" and not self.model_omits:
            self.observations = self.readings
        return view_dynamics(self._mdps, self.readings, self.sensor_noise, self._change_step), space

    def _read(self, option: str, layout: Any, size: Any, seed: int) -> tuple[Array, dict[str, Any]]:
        if isinstance(layout, str) and layout.lower() == "maze":
            return maze(15 if size is None else size, seed), {}
        if size is not None and option == "layout":
            raise ValueError('size applies only to layout="maze".')
        texts = {name: text for name, (text, _) in NAMED.items()} | {"maze": ""}
        cells, name, from_file = read_map(option, layout, texts)
        if from_file:
            self._files[option] = map_text(cells)
        return cells, NAMED[name][1] if name else {}

    def _changes(
        self, first: Array, options: dict[str, Any], size: Any, seed: int
    ) -> tuple[int, list[Array]]:
        """Take the change out of `options`. Return its step, and the maps that are ever played."""
        layout, step = options.pop("change_to", None), options.pop("change_step", None)
        if layout is None and step is None:
            return 0, [first]
        if layout is None or step is None:
            raise ValueError("Walls that change need both change_to, a map, and change_step.")
        step = checks.integer("change_step", step, -1)
        second = self._read("change_to", layout, size, seed + 1)[0]
        if not np.array_equal(first == START, second == START):
            raise ValueError("change_to must have the size of layout, and its S in the same cells.")
        return step, [first] if step < 0 else [second] if step == 0 else [first, second]

    def as_reached(self, env: Env[Any, Any], state: Array) -> Env[Any, Any]:
        """Return `env`, or if its walls change, the fixed grid that a run in `state` meets next."""
        if len(self._maps) == 1 or self.spec is None or alteration(env):
            return env
        limit = time_limit(env)
        options: dict[str, Any] = self.spec.kwargs | self._files
        options["change_step"] = 0 if state[CLOCK] >= self._change_step else -1
        return make(self.spec.id, max_episode_steps=-1 if limit == NO_LIMIT else limit, **options)

    def portable_options(self) -> dict[str, Any]:
        """Return the maps in place of their files' names."""
        return dict(self._files)

    def check_time_limit(self, limit: int) -> None:
        """Warn if the nearest goal lies more than `limit` steps from the start."""
        if self.cells.size > limit and limit < self._steps_to_goal < np.inf:
            warnings.warn(
                f"The goal is {self._steps_to_goal:,.0f} steps from the start, but episodes are "
                f"cut after {limit:,}. Raise max_episode_steps, or set it to -1 for no limit.",
                stacklevel=4,
            )

    @cached_property
    def _steps_to_goal(self) -> float:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        mdp = self.mdp
        rows = mdp.offsets[:: mdp.n_actions].astype(np.int32)
        graph = csr_array((mdp.probabilities, mdp.next_states, rows), (mdp.n_states,) * 2)
        steps = dijkstra(graph, indices=np.flatnonzero(mdp.start), unweighted=True, min_only=True)
        return float(steps[self.cells.ravel() == GOAL].min(initial=np.inf))

    def new_painter(self) -> Any:
        """Return what draws this env."""
        from rlsuite.envs.grid.painter import GridPainter

        pairs = zip(self._maps, self._mdps, strict=True)
        return [GridPainter(cells, self.rules, mdp) for cells, mdp in pairs]

    def picture(self, agent: Any = None, *, token: bool = True) -> Array:
        """Return a picture with the agent's values and policy, and a token on the current cell."""
        self._painter = self._painter or self.new_painter()
        which, cell = divmod(int(self.state[PLACE]), self.cells.size)
        if self.observation == "sensors" and hasattr(agent, "q"):
            agent = None  # Its table is by reading, not by cell.
        elif (
            self.observations is not None
            and isinstance(agent, Agent)
            and self.cells.size <= _MOST_ASKED
        ):
            masks = np.ones(self.mdp.legal.shape, bool)
            agent = SimpleNamespace(policy=agent.tabulate(masks, self.observations))
        picture: Array = self._painter[which].picture(agent, cell if token else None)
        return picture

    def text(self) -> str:
        """Return the map, with @ where the agent stands."""
        which, cell = divmod(self.state[PLACE], self.cells.size)
        cells = self._maps[which].copy()
        cells.flat[cell] = ord("@")
        return map_text(cells)
