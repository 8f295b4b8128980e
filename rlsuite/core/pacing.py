"""Cuts long work into chunks, so that Python can see to Ctrl-C, callbacks and progress."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from rlsuite.core import checks
from rlsuite.core.contracts import NO_LIMIT
from rlsuite.core.jit import work_clock
from rlsuite.core.progress import Progress

_CHUNK_SECONDS = 0.03


class Pacer:
    """The size of the next chunk: it grows or shrinks until a chunk takes about 30 ms."""

    def __init__(self, size: int = 1) -> None:
        self.size = size

    def adjust(self, done: int, seconds: float) -> None:
        """Take note that `done` items took `seconds`."""
        fitting = done * _CHUNK_SECONDS / max(seconds, 1e-9)
        if done >= self.size or seconds > _CHUNK_SECONDS:
            self.size = max(1, int(min(fitting, 8 * self.size)))

    def spans(self, count: int) -> Iterator[slice]:
        """Yield slices that cover `count` items, timing the caller's work on each."""
        first = 0
        while first < count:
            began, stop = work_clock(), min(count, first + self.size)
            yield slice(first, stop)
            self.adjust(stop - first, work_clock() - began)
            first = stop


@dataclass
class Callback:
    """A function of the agent, called whenever its step count is a multiple of `every`.

    Returning False stops learning.
    """

    function: Callable[[Any], Any]
    every: int


Callbacks: TypeAlias = Callback | Callable[[Any], Any] | Sequence[Callback | Callable[[Any], Any]]


class Budget:
    """When one call of `learn` stops, and what it does on the way. See `Agent.learn`."""

    def __init__(
        self,
        agent: Any,
        steps: int | None,
        episodes: int | None,
        seconds: float | None,
        callback: Callbacks | None,
        every: int,
        progress: bool | None,
        stop: threading.Event | None,
    ) -> None:
        if steps is None and episodes is None and seconds is None:
            raise ValueError("Say how long to learn: learn(100_000), episodes=500 or seconds=10.")
        self._agent, self._stop, self._progress = agent, stop, progress
        self._first = agent.num_timesteps, len(agent.history)
        self._steps = NO_LIMIT if steps is None else checks.integer("steps", steps)
        self._episodes = NO_LIMIT if episodes is None else checks.integer("episodes", episodes)
        self._seconds = math.inf if seconds is None else checks.number("seconds", seconds, 0)
        given = callback if isinstance(callback, Sequence) else [callback] if callback else []
        self._callbacks = [c if isinstance(c, Callback) else Callback(c, every) for c in given]
        for each in self._callbacks:
            each.every = checks.integer("every", each.every, 1)

    def spend(self, advance: Callable[[int, int], None], pacer: Pacer) -> None:
        """Call ``advance(last_step, last_episode)`` until the budget is used up."""
        agent, (first_step, first_episode) = self._agent, self._first
        last_step, last_episode = first_step + self._steps, first_episode + self._episodes
        began = now = work_clock()
        steps, episodes = self._first
        with Progress(type(agent).__name__, enabled=self._progress) as progress:
            while steps < last_step and episodes < last_episode and now - began < self._seconds:
                if self._stop is not None and self._stop.is_set():
                    return
                due = [(steps // c.every + 1) * c.every for c in self._callbacks]
                before, chunk_began = steps, work_clock()
                advance(min(last_step, steps + pacer.size, *due), last_episode)
                steps, episodes, now = agent.num_timesteps, len(agent.history), work_clock()
                pacer.adjust(steps - before, now - chunk_began)
                fired = zip(self._callbacks, due, strict=True)
                answers = [c.function(agent) for c, step in fired if steps >= step]
                if answers:  # Time in callbacks is not time spent learning.
                    began, now = began + work_clock() - now, work_clock()
                if any(answer is not None and not answer for answer in answers):
                    return
                if progress.enabled:
                    share = max(
                        (steps - first_step) / self._steps,
                        (episodes - first_episode) / self._episodes,
                        (now - began) / self._seconds,
                    )
                    progress.update(share, f"{steps:,} steps")
