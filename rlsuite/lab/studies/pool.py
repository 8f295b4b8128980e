"""Shares a study's runs out among threads, processes or a cluster."""

import contextlib
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, Self

from rlsuite.lab.studies.runs import Result
from rlsuite.lab.studies.workers import Block, InThread, Supervised

_BLOCK_SECONDS, _BATCH_SECONDS = 0.5, 0.25
_PULLS_IN_A_FIRST_BLOCK = 1_000_000


class Pool:
    """Workers, for use in a `with` block. The results do not depend on their kind or number."""

    def __init__(self, jobs: int, *, threads: bool = False, scheduler: str | None = None) -> None:
        self._workers: list[Any]
        if scheduler is not None:
            from rlsuite.lab.studies.cluster import Cluster

            cluster = Cluster(scheduler)
            self._workers = [cluster] * cluster.slots
        else:
            self._workers = [InThread() if threads else Supervised() for _ in range(jobs)]
        self._lock, self._closed = threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        for worker in set(self._workers):
            worker.close()

    def run(self, work: list[Block]) -> Iterator[list[tuple[str, Result]]]:
        """Yield keys and results as the runs end, a few times a second."""
        waiting = deque((block, deque(block.seeds)) for block in work if block.seeds)
        left = sum(len(block.seeds) for block in work)
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        sizes = {
            block.key: max(1, _PULLS_IN_A_FIRST_BLOCK // (block.pair.budget.steps or 2**62))
            for block in work
            if block.pair.is_bandit and "Contextual" not in str(block.pair.env.source)
        }
        for worker in self._workers[:left]:
            arguments = worker, waiting, sizes, finished
            threading.Thread(target=self._drive, args=arguments, daemon=True).start()
        while left:
            batch, until = [finished.get()], time.monotonic() + _BATCH_SECONDS
            with contextlib.suppress(queue.Empty):
                while len(batch) < left and (wait := until - time.monotonic()) > 0:
                    batch.append(finished.get(timeout=wait))
            errors = [item for item in batch if isinstance(item, Exception)]
            yield [item for item in batch if not isinstance(item, Exception)]
            if errors:
                raise errors[0]
            left -= len(batch)

    def _drive(
        self, worker: Any, waiting: deque[Any], sizes: dict[str, int], finished: Any
    ) -> None:
        """Feed one worker blocks that take about half a second, however small the runs are."""
        try:
            while not self._closed:
                with self._lock:
                    if not waiting:
                        return
                    block, seeds = waiting[0]
                    taken = [
                        seeds.popleft() for _ in range(min(sizes.get(block.key, 1), len(seeds)))
                    ]
                    if not seeds:
                        waiting.popleft()
                began = time.monotonic()
                for result in worker.run(block._replace(seeds=taken)):
                    finished.put((block.key, result))
                fitting = len(taken) * _BLOCK_SECONDS / max(time.monotonic() - began, 1e-6)
                sizes[block.key] = max(1, int(min(fitting, 64 * len(taken))))
        except Exception as error:
            finished.put(error)
