"""A replay buffer for kernels: a ring of transitions that grows until it is full."""

from typing import NamedTuple

import numpy as np

from rlsuite.agents.approx.spaces import same
from rlsuite.core.arrays import Array, copy_into, grown
from rlsuite.core.codecs import Codec
from rlsuite.core.contracts import Transition
from rlsuite.core.jit import kernel
from rlsuite.core.snapshots import indices_within

GOES_ON, CUT, TERMINATED = range(3)
MAX_BYTES = 2**33
COLUMNS = ("obs", "action", "reward", "next_obs", "next_mask", "ending")


class Replay(NamedTuple):
    """The latest `capacity` transitions, in the order in which they happened."""

    obs: Array
    action: Array
    reward: Array
    next_obs: Array
    next_mask: Array
    #: `GOES_ON` where the next row continues the episode; the newest row is never so.
    ending: Array
    #: The number of transitions ever added, and whether the next will continue the newest.
    counts: Array
    capacity: int


def new_replay(codec: Codec, n_actions: int, capacity: int) -> Replay:
    """Return an empty buffer."""
    obs, mask = np.zeros((1, codec.size), codec.dtype), np.zeros((1, n_actions), np.int8)
    if capacity * (2 * obs.nbytes + mask.nbytes) > MAX_BYTES:
        raise ValueError(
            f"{capacity:,} transitions of this env take more than {MAX_BYTES >> 30} GiB. "
            "Lower buffer_size."
        )
    action, ending, counts = np.zeros(1, np.int64), np.zeros(1, np.int8), np.zeros(2, np.int64)
    return Replay(obs, action, np.zeros(1), obs.copy(), mask, ending, counts, capacity)


def with_room(replay: Replay) -> Replay:
    """Return the buffer, longer if it `needs_room`."""
    if not needs_room(replay):
        return replay
    rows = min(replay.capacity, max(1024, 2 * len(replay.obs)))
    longer = {name: grown(getattr(replay, name), rows) for name in COLUMNS}
    return replay._replace(**longer)  # type: ignore[arg-type]


def is_sound(replay: Replay, codec: Codec) -> bool:
    """Return whether a buffer from a file is safe for the kernels."""
    rows = len(replay.obs)
    return bool(
        all(len(getattr(replay, name)) == rows for name in COLUMNS)
        and 0 < rows <= replay.capacity
        and 0 <= replay.counts[0] < 2**61
        and not needs_room(replay)
        and indices_within(replay.action, replay.next_mask.shape[1])
        and codec.within(replay.obs).all()
        and codec.within(replay.next_obs).all()
    )


@kernel
def needs_room(replay: Replay) -> bool:
    """Return whether the buffer must grow before the next `add`."""
    return bool(len(replay.obs) <= min(replay.counts[0], replay.capacity - 1))


@kernel
def add(replay: Replay, step: Transition) -> None:
    """Keep a transition, in place of the oldest if the buffer is full."""
    if replay.counts[1] and replay.counts[0]:
        newest = (replay.counts[0] - 1) % replay.capacity
        if same(replay.next_obs[newest], step.obs):  # `update` may be fed steps in any order.
            replay.ending[newest] = GOES_ON
    row = replay.counts[0] % replay.capacity
    copy_into(replay.obs[row], step.obs)
    copy_into(replay.next_obs[row], step.next_obs)
    copy_into(replay.next_mask[row], step.next_mask)
    replay.action[row], replay.reward[row] = step.action[0], step.reward
    replay.ending[row] = TERMINATED if step.terminated else CUT
    replay.counts[0] += 1
    replay.counts[1] = not (step.terminated or step.truncated)


@kernel
def look_ahead(replay: Replay, row: int, steps: int, gamma: float) -> tuple[int, float, float]:
    """Return the last of up to `steps` rows of an episode, their return, and the next discount."""
    total, discount = replay.reward[row], gamma
    for _ in range(steps - 1):
        if replay.ending[row] != GOES_ON:
            break
        row = row + 1 if row + 1 < len(replay.obs) else 0
        total, discount = total + discount * replay.reward[row], discount * gamma
    return row, total, 0.0 if replay.ending[row] == TERMINATED else discount
