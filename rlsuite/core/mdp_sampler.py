"""The kernels that play a `FiniteMDP`, in constant time a step by Walker's alias method."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Dynamics
from rlsuite.core.hints import copy_block, rarely
from rlsuite.core.jit import jit, kernel
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.rng import HALF, LOW_HALF, word


class Sampler(NamedTuple):
    """An MDP's outcomes, with their alias tables."""

    offsets: Array
    #: For each outcome: in the low half, the threshold below which it is kept; in the high half,
    #: the outcome taken instead.
    aliases: Array
    next_states: Array
    rewards: Array
    terminated: Array
    start_states: Array
    start_aliases: Array
    masks: Array
    masked: bool
    deterministic: bool


def sampling_dynamics(mdp: FiniteMDP) -> Dynamics:
    """Return dynamics that play `mdp`. An illegal action plays the state's first legal one."""
    start_states = np.flatnonzero(mdp.start)
    masked = not mdp.action_mask[~mdp.terminal].all()
    params = Sampler(
        offsets=mdp.offsets.view(np.uint64),
        aliases=_alias_table(mdp.offsets, mdp.probabilities),
        next_states=mdp.next_states.view(np.uint32),
        rewards=mdp.rewards,
        terminated=mdp.terminated,
        start_states=start_states,
        start_aliases=_alias_table(np.array([0, start_states.size]), mdp.start[start_states]),
        masks=np.ascontiguousarray(mdp.action_mask).view(np.int8),
        masked=masked,
        deterministic=bool(mdp.probabilities.size == mdp.legal.sum()),
    )
    return Dynamics(reset, step, params, start_states[:1], (0, mdp.n_states - 1), masked=masked)


@jit
def _alias_table(offsets: Array, probabilities: Array) -> Array:
    table = np.empty(probabilities.size, np.uint64)
    for pair in range(offsets.size - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        count = stop - first
        for i in range(first, stop):
            table[i] = np.uint64(i) << HALF | LOW_HALF
        # Heavy outcomes top up light ones in order; one that runs short is topped up by the next.
        heavy, spare = first - 1, -1.0
        for light in range(first, stop):
            needy, share = light, probabilities[light] * count
            while share < 1.0:
                while spare < 0.0 and heavy + 1 < stop:
                    heavy += 1
                    spare = probabilities[heavy] * count - 1.0
                if spare < 0.0:  # Only rounding is left.
                    break
                table[needy] = np.uint64(heavy) << HALF | np.uint64(max(share, 0.0) * 2.0**32)
                spare -= 1.0 - share
                needy, share = heavy, 1.0 + spare
    return table


@kernel
def _draw(aliases: Array, first: Any, count: Any, rng: Array) -> Any:
    bits = word(rng)
    slot = first + (((bits >> HALF) * count) >> HALF)
    entry = aliases[slot]
    return slot if (bits & LOW_HALF) < (entry & LOW_HALF) else entry >> HALF


@kernel
def _enter(params: Sampler, entered: Any, state: Array, obs: Array, mask: Array) -> None:
    state[0] = obs[0] = entered
    if params.masked:
        copy_block(mask, params.masks[np.uint64(entered)])


@kernel
def reset(params: Sampler, state: Array, rng: Array, obs: Array, mask: Array) -> None:
    """Draw a start state."""
    slot = _draw(params.start_aliases, np.uint64(0), np.uint64(params.start_states.size), rng)
    _enter(params, params.start_states[slot], state, obs, mask)


@kernel
def step(
    params: Sampler, state: Array, action: Array, rng: Array, obs: Array, mask: Array, info: Array
) -> tuple[float, bool, bool]:
    """Draw an outcome."""
    one, actions = np.uint64(1), np.uint64(mask.size)
    row = np.uint64(state[0]) * actions
    pair = row + np.uint64(action[0])
    outcome = params.offsets[pair]
    count = params.offsets[pair + one] - outcome
    if rarely(count == 0):
        outcome, pair = params.offsets[row], row
        if params.offsets[row + actions] == outcome:  # A terminal state, from a doctored file.
            _enter(params, state[0], state, obs, mask)
            return 0.0, True, False
        while count == 0:
            pair += one
            count = params.offsets[pair] - outcome
    if not params.deterministic:
        outcome = _draw(params.aliases, outcome, count, rng)
    _enter(params, params.next_states[outcome], state, obs, mask)
    return params.rewards[outcome], params.terminated[outcome], False
