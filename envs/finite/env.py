"""The Gymnasium classes that play a `FiniteMDP`."""

import re
from collections.abc import Iterable
from typing import Any

from gymnasium import spaces

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Dynamics
from rlsuite.core.env import CompiledEnv
from rlsuite.core.mdp import FiniteMDP
from rlsuite.envs.finite.named import NAMED


def known_name(name: str, known: Iterable[str]) -> str | None:
    """Return the known name that differs from `name` only in case, punctuation or -ize."""

    def bare(text: str) -> str:
        return re.sub("[-_ ]", "", text.lower()).replace("iz", "is")

    return next((option for option in known if bare(option) == bare(name)), None)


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
    **options
        Those of the named problem's function.

    Attributes
    ----------
    mdp : FiniteMDP
    """

    #: A row for each state, where the env shows that in place of the state's number.
    observations: Array | None = None
    #: Why `mdp` is not the whole truth about the env, if it is not.
    model_omits: str | None = None

    def __init__(
        self,
        mdp: FiniteMDP | str = "recycling_robot",
        *,
        strict: bool = False,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        known, name = ["mdp", "strict", "render_mode"], "FiniteMDPEnv"
        if not isinstance(mdp, FiniteMDP):
            name = known_name(str(mdp), NAMED) or checks.choice("mdp", mdp, NAMED)
            known += checks.parameter_names(NAMED[name])
        for option in options.keys() - known:
            raise TypeError(checks.unknown(f"{name} option", option, known))
        self.mdp = mdp if isinstance(mdp, FiniteMDP) else NAMED[name](**options)
        self._painter: Any = None
        actions = spaces.Discrete(self.mdp.n_actions)
        if not isinstance(self.mdp.actions, range):
            self.action_names = [str(action) for action in self.mdp.actions]
        super().__init__(*self.played(), actions, render_mode=render_mode, strict=strict)

    def played(self) -> tuple[Dynamics, spaces.Space[Any]]:
        """Return the env's dynamics and its observation space."""
        return self.mdp.dynamics, spaces.Discrete(self.mdp.n_states)

    def new_painter(self) -> Any:
        """Return what draws this env."""
        from rlsuite.envs.finite.pictures import painter_for

        return painter_for(self.mdp)

    def picture(self, agent: Any = None, *, token: bool = True) -> Array:
        """Return a picture with the agent's values and policy, and a token on the current state."""
        self._painter = self._painter or self.new_painter()
        picture: Array = self._painter.picture(agent, int(self.state[0]) if token else None)
        return picture

    def text(self) -> str:
        """Return the label of the current state."""
        return f"state {self.mdp.states[self.state[0]]}\n"
