"""The rules of a bandit without context, and the layout of every bandit's state."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Dynamics
from rlsuite.core.jit import kernel
from rlsuite.core.rng import below, normal, uniform

#: Positions in the state: the pulls and the regret of this episode, the last arm, the best mean
#: now, and a counter for the rules' own use. Then come two entries an arm: its mean and its pulls.
PULLS, REGRET, LAST_ARM, BEST, COUNTER, FIRST_ARM = range(6)
MEANS, ARM_PULLS = slice(FIRST_ARM, None, 2), slice(FIRST_ARM + 1, None, 2)
MAX_ARMS = 100_000
#: The largest mean or noise. Sums of squares of such rewards stay finite.
MAX_SIZE = 1e30
# Keeps the arms of `problem_seed=n` apart from the noise of `reset(seed=n)`.
_PROBLEM_STREAM = np.uint64(0xD1B54A32D192ED03)


class Machines(NamedTuple):
    """A bandit's settings. Its means lie in the state, because they may move."""

    k: int
    horizon: int
    gaussian: bool
    centre: float
    noise: float
    drift: float
    #: Zero for never.
    switch_every: int
    #: The first state. No kernel reads it: it tells a saved episode's problem from another.
    start: Array


def new_dynamics(
    reset: Any, step: Any, params: Any, means: Array, *, most_counted: int
) -> Dynamics:
    """Return the dynamics of a bandit whose `COUNTER` goes up to `most_counted`."""
    state = np.zeros(FIRST_ARM + 2 * means.size)
    state[MEANS], state[BEST] = means, means.max()
    high = np.full(state.size, 1e100)
    high[[PULLS, LAST_ARM, COUNTER]] = params.horizon, means.size - 1, most_counted
    low = np.zeros(state.size)
    low[MEANS] = low[BEST] = -1e100
    return Dynamics(reset, step, params, state, (low, high), ("regret",), horizon=params.horizon)


@kernel
def mean_at(arm: int) -> Any:
    """Return where an arm's mean lies. It is unsigned, which spares the check for negatives."""
    return np.uint64(FIRST_ARM + 2 * arm)


@kernel
def find_best(state: Array, k: int) -> None:
    """Note the highest mean."""
    state[BEST] = state[FIRST_ARM]
    for arm in range(1, k):
        state[BEST] = max(state[BEST], state[mean_at(arm)])


@kernel
def start_episode(state: Array, k: int) -> None:
    """Clear the counts of an episode."""
    state[PULLS] = state[REGRET] = state[LAST_ARM] = 0.0
    for arm in range(k):
        state[FIRST_ARM + 1 + 2 * arm] = 0.0


@kernel
def count_pull(state: Array, arm: int, info: Array) -> float:
    """Count a pull and its regret, and return the arm's mean."""
    mean: float = state[mean_at(arm)]
    info[0] = regret = state[BEST] - mean
    state[PULLS] += 1
    state[REGRET] += regret
    state[LAST_ARM] = arm
    state[mean_at(arm) + np.uint64(1)] += 1
    return mean


@kernel
def start_problem(rng: Array, problem_seed: int) -> None:
    """Point a random stream at the numbers that make a problem."""
    rng[0] = np.uint64(problem_seed) ^ _PROBLEM_STREAM


@kernel
def draw_arms(machines: Machines, state: Array, rng: Array, problem_seed: int) -> None:
    """Draw the means of a problem: uniform for Bernoulli arms, and normal for Gaussian."""
    start_problem(rng, problem_seed)
    for arm in range(machines.k):
        state[mean_at(arm)] = machines.centre + normal(rng) if machines.gaussian else uniform(rng)
    find_best(state, machines.k)


@kernel
def reset(machines: Machines, state: Array, rng: Array, obs: Array, mask: Array) -> None:
    """Start an episode, leaving the arms as they are."""
    start_episode(state, machines.k)
    obs[0] = 0


@kernel
def _move(machines: Machines, state: Array, rng: Array) -> None:
    if machines.drift > 0:
        for arm in range(machines.k):
            mean = state[mean_at(arm)] + machines.drift * normal(rng)
            # A probability bounces off 0 and 1.
            state[mean_at(arm)] = mean if machines.gaussian else 1 - abs(1 - abs(mean) % 2)
    if machines.switch_every > 0:
        state[COUNTER] += 1
        if state[COUNTER] >= machines.switch_every:
            state[COUNTER] = 0
            for arm in range(machines.k - 1, 0, -1):  # Sattolo's shuffle moves every arm.
                here, there = mean_at(arm), mean_at(below(rng, arm))
                state[here], state[there] = state[there], state[here]
    find_best(state, machines.k)


@kernel
def step_fixed_coins(
    machines: Machines,
    state: Array,
    action: Array,
    rng: Array,
    obs: Array,
    mask: Array,
    info: Array,
) -> tuple[float, bool, bool]:
    """Pull a Bernoulli arm that does not move."""
    mean = count_pull(state, action[0], info)
    obs[0] = 0
    return 1.0 * (uniform(rng) < mean), state[PULLS] >= machines.horizon, False


@kernel
def step(
    machines: Machines,
    state: Array,
    action: Array,
    rng: Array,
    obs: Array,
    mask: Array,
    info: Array,
) -> tuple[float, bool, bool]:
    """Pull an arm of any kind. Every arm draws as many numbers, so all agents meet one drift."""
    mean = count_pull(state, action[0], info)
    if machines.gaussian:
        reward = mean + machines.noise * normal(rng)
    else:
        reward = 1.0 * (uniform(rng) < mean)
    if machines.drift > 0 or machines.switch_every > 0:
        _move(machines, state, rng)
    obs[0] = 0
    return reward, state[PULLS] >= machines.horizon, False
