"""The Gymnasium class that plays a `FiniteMDP`."""

from typing import Any

from gymnasium import spaces

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.env import CompiledEnv
from rlsuite.core.mdp import FiniteMDP
from rlsuite.envs.finite.named import NAMED


class FiniteMDPEnv(CompiledEnv):
    """Any finite MDP: ``rlsuite/FiniteMDP-v0``.

    Observations and actions are the MDP's numbers. The start, rewards and termination are the
    MDP's, and an episode is cut after `max_episode_steps` (1,000).

    If some action is illegal, `info` has "action_mask" and "illegal_action". An illegal action
    plays the state's first legal one, so ignoring the mask never beats the optimum.

    Parameters
    ----------
    mdp : FiniteMDP or str
        An MDP, or a name from `NAMED`.
    strict : bool
        Whether an illegal action raises an error instead.
    """

    def __init__(
        self,
        mdp: FiniteMDP | str = "recycling_robot",
        *,
        strict: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.mdp = mdp if isinstance(mdp, FiniteMDP) else NAMED[checks.choice("mdp", mdp, NAMED)]()
        self._painter: Any = None
        super().__init__(
            self.mdp.dynamics,
            spaces.Discrete(self.mdp.n_states),
            spaces.Discrete(self.mdp.n_actions),
            render_mode=render_mode,
            strict=strict,
        )

    def new_painter(self) -> Any:
        """Return what draws this env."""
        from rlsuite.envs.finite.painter import GraphPainter

        return GraphPainter(self.mdp)

    def picture(self, agent: Any = None, *, token: bool = True) -> Array:
        """Return a picture with the agent's values and policy, and a token on the current state."""
        self._painter = self._painter or self.new_painter()
        picture: Array = self._painter.picture(agent, int(self.state[0]) if token else None)
        return picture

    def text(self) -> str:
        """Return the label of the current state."""
        return f"state {self.mdp.states[self.state[0]]}\n"
