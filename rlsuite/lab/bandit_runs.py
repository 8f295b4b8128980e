"""Plays one bandit agent from many seeds in one compiled call.

Building an env and an agent costs more than a thousand pulls. Here one of each is built, and the
core's training loop is restarted for every seed, so the results are those of separate runs.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.bandit.arms import best_estimate
from rlsuite.agents.bandit.base import BanditAgent
from rlsuite.core import checks
from rlsuite.core.arrays import Array, copy_into, padded
from rlsuite.core.contracts import NO_LIMIT
from rlsuite.core.fusion import fuse
from rlsuite.core.history import RETURN
from rlsuite.core.jit import compiled, kernel
from rlsuite.core.loops import EPISODES, STEPS, Tally, new_run, small_sizes, training_loop
from rlsuite.core.rng import stream
from rlsuite.envs.bandit.env import BanditEnv
from rlsuite.envs.bandit.rules import BEST, draw_arms, mean_at
from rlsuite.lab.bandit import BEST_ARM

#: The most numbers that one result may hold.
MAX_NUMBERS = 2**28
_PULLS_PER_CHUNK = 2**18


@dataclass(frozen=True, eq=False)
class Runs:
    """What one agent earned from many seeds. Tables have a row for each seed.

    Attributes
    ----------
    steps : ndarray
        The numbers of pulls after which the next three were recorded.
    returns, regrets : ndarray
        The sum of all rewards so far, and the exact regret so far.
    greedy_returns : ndarray
        The expected return of an episode of the arm with the best estimate, if no arm moves.
    optimum : ndarray
        The same for the best arm, at the end.
    episode_ends, episode_returns, episode_regrets : ndarray
        The finished episodes, as an agent's history has them.
    """

    steps: Array
    returns: Array
    regrets: Array
    greedy_returns: Array
    optimum: Array
    episode_ends: Array
    episode_returns: Array
    episode_regrets: Array
    reference: str = BEST_ARM

    @property
    def rewards(self) -> Array:
        """The mean reward of the pulls since the record before."""
        return np.asarray(np.diff(self.returns, prepend=0) / np.diff(self.steps, prepend=0))

    @property
    def best_arm(self) -> Array:
        """Whether every pull since the record before was of a best arm."""
        return np.asarray(np.diff(self.regrets, prepend=0) == 0)


class _Block(NamedTuple):
    """The seeds of a block of runs, and the tables that it fills."""

    #: For each run, the seeds of its problem, its env and its agent.
    seeds: Array
    fresh: bool
    steps: Array
    #: For each run and entry of `steps`: the return, the regret and the greedy arm's mean.
    curves: Array
    best_means: Array
    logs: Array
    #: The run under way, the next entry of `steps`, and whether that run has been started.
    place: Array


@functools.cache
def _block_loop(training: Any) -> Callable[..., int]:
    train = kernel(training)

    def play(setting: Any, block: _Block, pulls: int) -> int:
        machines, memory, run, tally, rng, limit, buffers, blanks = setting
        (clock, sums), place = tally, block.place
        while place[0] < len(block.seeds) and pulls > 0:
            i, point = place[0], place[1]
            log = block.logs[i]
            if not place[2]:
                for j in range(len(buffers)):
                    copy_into(buffers[j], blanks[j])
                clock[0] = clock[1] = clock[2] = 0
                if block.fresh:
                    draw_arms(machines, run.state, rng, block.seeds[i, 0])
                run.env_rng[0], rng[0], place[2] = block.seeds[i, 1], block.seeds[i, 2], 1
            counted, last = clock[EPISODES], min(block.steps[point], clock[STEPS] + pulls)
            pulls -= last - clock[STEPS] + 1
            status: int = train(machines, memory, run, tally, rng, log, limit, last, NO_LIMIT)
            if status != 0:
                return status
            finished = buffers[0]
            for episode in range(counted, clock[EPISODES]):
                finished[0] += log[episode, RETURN]
                finished[1] += log[episode, RETURN + 1]
            if last == block.steps[point]:
                block.curves[0, i, point] = finished[0] + sums[0]
                block.curves[1, i, point] = finished[1] + sums[1]
                block.curves[2, i, point] = run.state[mean_at(best_estimate(memory.arms, run.mask))]
                block.best_means[i] = run.state[BEST]
                place[1] += 1
                if place[1] == block.steps.size:
                    place[0], place[1], place[2] = i + 1, 0, 0
        return 0

    return play


def _run_seeds(seeds: Array) -> Array:
    """Return ``derive_seeds(seed, 2)`` for all seeds at once; NumPy's hash takes one at a time."""

    def hasher(constant: int, multiplier: int) -> Callable[[Array], Array]:
        def scramble(words: Array) -> Array:
            nonlocal constant
            words = words ^ np.uint32(constant)
            constant = constant * multiplier % 2**32
            words = words * np.uint32(constant)
            return np.asarray(words ^ (words >> 16))

        return scramble

    zeros: Array = np.zeros(len(seeds), np.uint32)
    scramble = hasher(0x43B0D7E5, 0x931E8875)
    entropy = seeds.astype(np.uint32), (seeds >> 32).astype(np.uint32), zeros, zeros
    pool = [scramble(words) for words in entropy]
    for source in range(5):  # The fifth word is the purpose, 0.
        for target in range(4):
            if source != target:
                added = scramble(pool[source] if source < 4 else zeros)
                mixed: Array = pool[target] * 0xCA01F9DD - added * 0x4973F715
                pool[target] = mixed ^ (mixed >> 16)
    scramble = hasher(0x8B51F9DD, 0x58F38DED)
    halves = np.array([scramble(words) for words in pool], np.int64).T
    return np.asarray(halves[:, ::2] >> 1 | halves[:, 1::2] << 31)


def _changing(fields: Any) -> Iterator[Array]:
    """Yield the arrays of a memory that learning may write to."""
    for value in fields:
        if isinstance(value, tuple):
            yield from _changing(value)
        elif isinstance(value, np.ndarray) and value.dtype == float and value.flags.writeable:
            yield value.reshape(-1)


def plays_together(agent: Any) -> bool:
    """Return whether `play_runs` takes an agent."""
    return (
        isinstance(agent, BanditAgent)
        and type(agent).__module__.startswith("rlsuite.")
        and type(agent.env.unwrapped) is BanditEnv
        and agent.loop == "fused"
    )


def play_runs(
    agent: Any,
    seeds: int | Sequence[int] | Array = 2000,
    steps: int | None = None,
    *,
    fresh_problems: bool = True,
    checkpoints: Sequence[int] | Array | None = None,
) -> Runs:
    """Play a bandit agent from each seed, exactly as separate runs would but far faster.

    Parameters
    ----------
    agent
        One of rlsuite's bandit agents on ``rlsuite/Bandit-v0``. It gives the env, the class and
        the options. Every run starts untrained, and the agent itself is left as it is.
    seeds : int or list of int
        The number of runs, or their seeds.
    steps : int, optional
        The pulls in each run. By default, one episode.
    fresh_problems : bool
        Whether each run draws its arms with its seed as `problem_seed`. Listed arms never change.
    checkpoints : list of int, optional
        The numbers of pulls after which to record, besides the last. By default, after every pull.
    """
    if not plays_together(agent):
        raise TypeError(
            "play_runs needs one of rlsuite's bandit agents, built on an unwrapped "
            f"rlsuite/Bandit-v0; got {agent!r:.200}. For others, use rlsuite.benchmark."
        )
    player, core = type(agent)(agent.env, **agent.settings), agent.env.unwrapped
    rules, limit = fuse(agent.env)  # type: ignore[misc]
    length = min(limit, core.horizon)
    steps = length if steps is None else checks.integer("steps", steps, 0)
    count = checks.integer("seeds", seeds if np.ndim(seeds) == 0 else len(seeds))  # type: ignore[arg-type]
    episodes, points = steps // length, steps if checkpoints is None else len(checkpoints) + 1
    if max(count, 1) * (3 * points + 4 * episodes + 4) > MAX_NUMBERS:
        raise ValueError(
            f"{count:,} runs with {points:,} checkpoints and {episodes:,} episodes are too much to "
            "hold. Give fewer checkpoints, or play fewer seeds at a time."
        )
    numbers = _whole("seeds", np.arange(count) if np.ndim(seeds) == 0 else seeds, 0, 2**63 - 1)
    marks = np.arange(1, steps) if checkpoints is None else checkpoints
    marks = np.union1d(_whole("checkpoints", marks, 1, steps), steps)
    block = _Block(
        seeds=np.column_stack([numbers, _run_seeds(numbers)]).copy(),
        fresh=checks.flag("fresh_problems", fresh_problems) and core.drawn,
        steps=marks,
        curves=np.empty((3, count, marks.size)),
        best_means=np.empty(count),
        logs=np.zeros((count, episodes, RETURN + 2)),
        place=padded(3, np.int64),
    )
    run, tally = new_run(agent.env, rules), Tally(padded(3, np.int64), padded(2))
    buffers = padded(2), run.state, tally.sums, *_changing(player.memory)
    blanks = tuple(buffer.copy() for buffer in buffers)
    setting = rules.params, player.memory, run, tally, stream(0), limit, buffers, blanks
    loop = training_loop(rules.reset, rules.step, player.kernels, small_sizes(run), False)
    while block.place[0] < count:
        play = compiled(_block_loop(loop), (setting, block, 0))
        if status := play(setting, block, _PULLS_PER_CHUNK):
            player.service(status)
    return Runs(
        steps=marks,
        returns=block.curves[0],
        regrets=block.curves[1],
        greedy_returns=block.curves[2] * length,
        optimum=block.best_means * length,
        episode_ends=np.arange(1, episodes + 1) * length,
        episode_returns=block.logs[:, :, RETURN],
        episode_regrets=block.logs[:, :, RETURN + 1],
    )


def _whole(name: str, values: Any, low: int, high: int) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or (
        array.size and (array.dtype.kind not in "iu" or array.min() < low or array.max() > high)
    ):
        raise ValueError(f"{name} must be whole numbers from {low} to {high}; got {values!r:.200}.")
    return array.astype(np.int64)
