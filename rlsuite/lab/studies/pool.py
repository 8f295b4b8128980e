"""Shares a study's runs out among threads, processes or a cluster."""

import contextlib
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any, Self

from rlsuite.core.pacing import Pacer
from rlsuite.lab.studies.runs import Result
from rlsuite.lab.studies.workers import Block, InThread, Supervised

_BATCH_SECONDS = 0.25
#: A block lasts as long as this many of a `Pacer`'s chunks: about half a second.
_CHUNKS_IN_A_BLOCK = 16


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
        self._unassigned = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        for worker in set(self._workers):
            worker.close()

    def run(self, work: list[Block]) -> Iterator[list[tuple[str, Result]]]:
        """Yield keys and results as the runs end, a few times a second."""
        waiting = deque((b, deque(b.seeds), Pacer(b.pair.at_once)) for b in work if b.seeds)
        left = self._unassigned = sum(len(block.seeds) for block in work)
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for worker in self._workers[:left]:
            arguments = worker, waiting, finished
            threading.Thread(target=self._drive, args=arguments, daemon=True).start()
        while left:
            batch: list[tuple[str, Result]] = []
            item, until = finished.get(), time.monotonic() + _BATCH_SECONDS
            with contextlib.suppress(queue.Empty):
                while not isinstance(item, Exception):
                    batch += item
                    if len(batch) == left or (wait := until - time.monotonic()) <= 0:
                        break
                    item = finished.get(timeout=wait)
            yield batch
            if isinstance(item, Exception):
                raise item
            left -= len(batch)

    def _drive(self, worker: Any, waiting: deque[Any], finished: Any) -> None:
        """Feed one worker blocks of even length, however small the runs are."""
        try:
            while not self._closed:
                with self._lock:
                    if not waiting:
                        return
                    block, seeds, pacer = waiting[0]
                    # Towards the end blocks shrink, so that all workers finish together.
                    share = self._unassigned // (2 * len(self._workers) - 1)
                    size = min(pacer.size, max(share, block.pair.at_once), len(seeds))
                    taken = [seeds.popleft() for _ in range(size)]
                    self._unassigned -= size
                    if not seeds:
                        waiting.popleft()
                began = time.monotonic()
                results = zip(repeat(block.key), worker.run(block._replace(seeds=taken)))
                while ended := list(islice(results, block.pair.at_once)):  # These end together.
                    finished.put(ended)
                pacer.adjust(len(taken), (time.monotonic() - began) / _CHUNKS_IN_A_BLOCK)
        except Exception as error:
            finished.put(error)
