"""Checkers for two agents, as a PettingZoo AEC env."""

from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

from rlsuite.core import checks
from rlsuite.envs.checkers.board import Board
from rlsuite.envs.checkers.dynamics import LEARNER
from rlsuite.envs.checkers.env import CheckersEnv, Start, render_as
from rlsuite.envs.checkers.game import SIDE


class CheckersAEC(AECEnv):  # type: ignore[misc]
    """`CheckersEnv` with both sides open: "player_0" is Black and "player_1" is White.

    An observation is a dict of "observation" and "action_mask". A player stays selected until its
    chain of jumps ends. An illegal action loses the game, or raises `ValueError` if `strict`.
    """

    metadata = CheckersEnv.metadata | {"name": "checkers_v0", "is_parallelizable": False}

    def __init__(
        self,
        *,
        start: Start = "initial",
        render_mode: str | None = None,
        strict: bool = False,
    ) -> None:
        super().__init__()
        if render_mode is not None:
            checks.choice("render_mode", render_mode, CheckersEnv.metadata["render_modes"])
        self._table, self.render_mode = CheckersEnv(None, start=start, strict=strict), render_mode
        self.possible_agents = ["player_0", "player_1"]
        seen, count = self._table.observation_space, len(self._table.mask)
        self.action_spaces = {name: gym.spaces.Discrete(count) for name in self.possible_agents}
        self.observation_spaces = {
            name: gym.spaces.Dict(
                observation=seen, action_mask=gym.spaces.Box(0, 1, (count,), np.int8)
            )
            for name in self.possible_agents
        }

    @property
    def board(self) -> Board:
        """A copy of the game as it stands."""
        return self._table.board

    def observation_space(self, agent: str) -> gym.Space[Any]:
        """Return an agent's observation space."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        """Return an agent's action space."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game."""
        self._table.reset(seed=seed)
        self.agents, self._over = self.possible_agents.copy(), False
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {name: {} for name in self.agents}
        self._pass_turn()

    def observe(self, agent: str) -> dict[str, Any]:
        """Return the board as an agent sees it. Its mask is empty while it waits."""
        self._table.look(self.possible_agents.index(agent))
        mask = self._table.mask * np.int8(not self._over)
        return {"observation": self._table.obs.copy(), "action_mask": mask}

    def step(self, action: Any) -> None:
        """Play a hop for the selected agent, or None once the game is over."""
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        self._table.look(self.possible_agents.index(mover))
        _, reward, self._over, _, info = self._table.step(action)
        self.infos[mover] = {"illegal_action": info["illegal_action"]}
        self._cumulative_rewards[mover] = 0.0
        self.rewards = {name: reward if name == mover else 0.0 - reward for name in self.agents}
        self.terminations = dict.fromkeys(self.agents, self._over)
        self._accumulate_rewards()
        self._pass_turn()

    def _pass_turn(self) -> None:
        self.agent_selection = self.possible_agents[int(self._table.state[SIDE])]
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """Draw the board, with Black at the bottom."""
        self._table.state[LEARNER] = 0
        return render_as(self._table, self.render_mode)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._table.close()
