"""Control from returns of several steps: n-step Sarsa and Monte Carlo."""

from typing import Any, NamedTuple

import gymnasium as gym

from rlsuite.agents.tabular.base import TabularAgent
from rlsuite.agents.tabular.choosing import keep_promise, no_promise, policy, promise
from rlsuite.agents.tabular.table import Table, pair_of
from rlsuite.agents.tabular.window import (
    GROWING_WINDOW,
    Window,
    clear_window,
    episode_window,
    learn_with_window,
    step_window,
)
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels, Transition
from rlsuite.core.jit import kernel
from rlsuite.core.schedules import Schedule, per_visit


class MultistepMemory(NamedTuple):
    """Sarsa's memory, with the steps that wait for their returns."""

    table: Table
    window: Window
    promised: Array


@kernel
def _update(memory: MultistepMemory, step: Transition, rng: Array) -> int:
    state, action = pair_of(memory.table, step)
    next_value, probe = promise(memory, step, rng)
    return learn_with_window(memory.table, memory.window, state, action, step, next_value, probe)


@kernel
def _begin(memory: MultistepMemory) -> None:
    clear_window(memory)
    memory.promised[0] = -1


_KERNELS = Kernels(keep_promise, _update, policy, _begin)


class NStepSarsa(TabularAgent):
    """Sarsa whose target is n rewards and then the value of the pair n steps on.

    When an episode ends, the waiting pairs get shorter returns. After a time limit these end in
    the value of the last observation, as they do before a random action that the values do not
    allow for (see `Sarsa`).

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.
    n : int
        1 is `Sarsa`.

    References
    ----------
    Sutton and Barto (2018), section 7.2.
    """

    kernels = _KERNELS
    growing = GROWING_WINDOW

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        n: int = 2,
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        self.memory = MultistepMemory(table, step_window(n), no_promise())


class MonteCarloControl(TabularAgent):
    """Monte Carlo control: when an episode ends, each pair moves towards its return.

    An episode that is cut by a time limit, or reaches 131,072 steps, has no full return, so the
    value of its last observation stands in for the rest.

    With the default `epsilon`, returns are also cut in that way before most random actions (see
    `Sarsa`), which removes most of their noise. Give an `epsilon` for the textbook's whole returns.

    Parameters
    ----------
    env, gamma, step_size, epsilon, exploration, seed
        As for `QLearning`.
        The step size ``schedules.per_visit()`` gives the textbook's sample averages.
    first_visit : bool
        Whether only a pair's first visit in each episode counts.

    References
    ----------
    Sutton and Barto (2018), section 5.4.
    """

    kernels = _KERNELS
    growing = GROWING_WINDOW
    # Returns are noisy, so the step size falls fast, and more random actions keep them short.
    default_step_size = per_visit(1.0, 0.0, scale=10)
    default_epsilon = per_visit(1.0, 0.2, scale=500)
    centring_wait = 300

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        first_visit: bool = False,
        gamma: float = 0.99,
        step_size: float | Schedule | None = None,
        epsilon: float | Schedule | None = None,
        exploration: dict[str, Any] | str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        table = self.action_table(gamma, step_size, epsilon, exploration)
        window = episode_window(table.q.shape, first_visit)
        self.memory = MultistepMemory(table, window, no_promise())
