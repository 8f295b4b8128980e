"""What an environment and an online agent each supply; the core makes every interface from it.

An environment has two kernels::

    reset(params, state, rng, obs, mask) -> None
    step(params, state, action, rng, obs, mask, info) -> (reward, terminated, truncated)

An online agent has three, and an optional fourth::

    act(memory, obs, mask, rng, action) -> None
    update(memory, transition, rng) -> int
    policy(memory, obs, mask, rng, action, deterministic) -> None
    begin(memory) -> None

`obs`, `action`, `mask` and `info` are flat arrays that the caller owns (see `codecs`).
"""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlsuite.core.arrays import Array
from rlsuite.core.fingerprint import data_digest
from rlsuite.core.jit import kernel

NO_LIMIT = 2**62
#: What `update` returns to carry on, and when its numbers are no longer finite. Any other value
#: returns to the agent's `service` method.
CARRY_ON, DIVERGED = 0, -1


class Dynamics(NamedTuple):
    """An environment's rules and data.

    Both kernels write all of `obs`, and all of `mask` if `masked`; `step` writes all of `info`.
    They never read those arrays. `step` must cope with an action that the mask ruled out, and is
    never called after the episode has ended.
    """

    reset: Callable[..., None]
    step: Callable[..., tuple[float, bool, bool]]
    #: A NamedTuple of arrays and scalars. Kernels write only to its optional field `scratch`,
    #: which each run gets a copy of, and which must carry nothing from one call to the next.
    params: Any
    #: A flat array: the state after a seeded reset, before `reset` runs. Unseeded resets keep
    #: the state, so it can hold what outlasts an episode.
    state: Array
    #: The least and greatest value of each entry. A state within them must be safe to step.
    state_range: tuple[ArrayLike, ArrayLike]
    #: The names of the floats that `step` writes to `info`.
    info_keys: tuple[str, ...] = ()
    masked: bool = False
    #: The most steps in an episode, if the kernels end every episode themselves.
    horizon: int | None = None

    def private_params(self) -> Any:
        """Return parameters that one thread may use while others use theirs."""
        if hasattr(self.params, "scratch"):
            return self.params._replace(scratch=copy.deepcopy(self.params.scratch))
        return self.params

    def digest(self) -> str:
        """Return a hash that tells this problem from others."""
        fields = self.params._asdict()
        fields.pop("scratch", None)
        return data_digest((type(self.params).__name__, *fields.values()))

    def allows(self, state: Array) -> bool:
        """Return whether a state from outside is safe to hand to the kernels."""
        low, high = self.state_range
        return bool(np.all((state >= np.asarray(low)) & (state <= np.asarray(high))))


class Transition(NamedTuple):
    """One step. Only `terminated` stops bootstrapping, and `next_mask` may then be empty."""

    obs: Array
    mask: Array
    action: Array
    reward: float
    next_obs: Array
    next_mask: Array
    terminated: bool
    truncated: bool


@kernel
def _nothing(memory: Any) -> None:
    pass


class Kernels(NamedTuple):
    """An online agent's rules.

    `act` explores. `policy` changes nothing that lasts. Both write an action that the space and
    the mask allow. `begin` runs between episodes, and may run twice.
    """

    act: Callable[..., None]
    update: Callable[..., int]
    policy: Callable[..., None]
    begin: Callable[..., None] = _nothing


class CompiledPolicy(NamedTuple):
    """A `policy` kernel with its first argument: all that a fused rollout needs."""

    policy: Callable[..., None]
    memory: Any
