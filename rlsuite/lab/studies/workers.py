"""A worker process under supervision, so that a run that crashes or hangs harms no other.

Run as a module, this file is the worker.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from rlsuite.families import resolve
from rlsuite.lab.studies.keys import by_value
from rlsuite.lab.studies.pairs import Pair
from rlsuite.lab.studies.runs import Result, Runner
from rlsuite.lab.studies.spec import Budget

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from rlsuite.lab.studies.workers import serve; serve()"
)


class Block(NamedTuple):
    """Some runs of one pair."""

    key: str
    pair: Pair
    seeds: list[int]
    #: The seed whose run is animated. None says that no report will be made.
    filmed: int | None


class InThread:
    """Runs blocks in the calling thread. Fit for our own compiled code, which frees the GIL."""

    def __init__(self) -> None:
        self._stop = threading.Event()
        self._runner: tuple[str, Runner] | None = None

    def run(self, block: Block) -> Iterator[Result]:
        """Yield the block's results as they end."""
        if self._runner is None or self._runner[0] != block.key:
            self._runner = block.key, resolve(block.pair.runner)(block.pair, self._stop)
        return self._runner[1].runs(block.seeds, block.filmed)

    def close(self) -> None:
        """Give up the run in progress."""
        self._stop.set()


class Supervised:
    """Runs blocks in a process of its own, which is replaced if it dies or overruns."""

    def __init__(self) -> None:
        self._process: Any = None
        self._closed = False
        self._warm: set[str] = set()
        self._packed: tuple[Pair | None, bytes] = None, b""

    def run(self, block: Block) -> Iterator[Result]:
        """Yield the block's results as they end."""
        seeds, limit = block.seeds[::-1], block.pair.budget.time_limit
        while seeds and not self._closed:
            if self._process is None:
                self._start()
            try:
                if limit is not None and block.key not in self._warm:
                    self._warm_up(block)
                self._send(block._replace(seeds=seeds[::-1]))
                while seeds:
                    result = self._receive(limit)
                    seeds.pop()
                    yield result
            except (TimeoutError, EOFError, BrokenPipeError) as error:
                status = self._kill()
                if isinstance(error, TimeoutError):
                    cause = f"It was stopped at its time limit of {limit:g} s."
                elif status < 0:
                    cause = f"Its worker was killed by {signal.Signals(-status).name}."
                else:
                    cause = f"Its worker exited with status {status}."
                if not self._closed:
                    yield Result(seeds.pop(), {"error": cause})

    def close(self) -> None:
        """End the process."""
        self._closed = True
        if process := self._process:
            process.kill()
            process.wait()

    def _warm_up(self, block: Block) -> None:
        """Compile rlsuite's own code first, so that the time limit counts only the run."""
        pair = block.pair
        if not pair.agent or ":" in str(pair.agent) or not isinstance(pair.agent, str):
            pair = replace(pair, agent="RandomAgent", options={}, at_once=1)
        self._send(
            Block(
                f"warm {block.key}",
                replace(pair, budget=Budget(steps=1, evaluation_episodes=1)),
                [0],
                None,
            )
        )
        self._receive(max(120.0, block.pair.budget.time_limit or 0))
        self._warm.add(block.key)

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_ONE_THREAD, "1") | {"SDL_VIDEODRIVER": "dummy"},
            start_new_session=True,  # Ctrl-C is the caller's to handle.
        )
        self._results: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._warm.clear()
        threading.Thread(target=_pump, args=(self._process, self._results), daemon=True).start()

    def _send(self, block: Block) -> None:
        # The pair is pickled apart, so that the worker can report one that it cannot read.
        if self._packed[0] is not block.pair:
            self._packed = block.pair, by_value(block.pair)
        pickle.dump((block.key, self._packed[1], block.seeds, block.filmed), self._process.stdin)
        self._process.stdin.flush()

    def _receive(self, limit: float | None) -> Result:
        try:
            result: Result | None = self._results.get(timeout=limit)
        except queue.Empty:
            raise TimeoutError from None
        if result is None:
            raise EOFError
        # Each pickle brings its own copies of the column names, which would double a row's size.
        result.row = {sys.intern(name): value for name, value in result.row.items()}
        return result

    def _kill(self) -> int:
        process, self._process = self._process, None
        process.kill()
        return int(process.wait())


def _pump(process: Any, results: "queue.SimpleQueue[Any]") -> None:
    with (
        contextlib.suppress(EOFError, OSError, pickle.UnpicklingError),
        process.stdin,
        process.stdout,
    ):
        while True:
            results.put(pickle.load(process.stdout))
    process.wait()
    results.put(None)


def serve() -> None:
    """Run the blocks that arrive on standard input, until the caller goes away."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a run prints must not mix with its results.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    blocks: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def results(
        worker: InThread, key: str, pair: bytes, seeds: list[int], filmed: Any
    ) -> Iterator[Result]:
        try:
            block = Block(key, pickle.loads(pair), seeds, filmed)
        except Exception as error:
            return (
                Result(seed, {"error": f"A worker cannot load it: {error!r}"}) for seed in seeds
            )
        return worker.run(block)

    def work() -> None:
        try:
            worker = InThread()
            while True:
                for result in results(worker, *blocks.get()):
                    pickle.dump(result, replies)
                    replies.flush()
        finally:
            os._exit(1)

    # The main thread only listens, so it sees the caller die even while a run hangs.
    threading.Thread(target=work, daemon=True).start()
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            blocks.put(pickle.load(requests))
    os._exit(0)
