"""Runs blocks on a Dask cluster, whose workers need rlsuite but share no disk with the caller."""

import atexit
import hashlib
import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rlsuite
from rlsuite.lab.studies.keys import by_value, files_of
from rlsuite.lab.studies.pairs import LocalFile, mapped
from rlsuite.lab.studies.runs import Result
from rlsuite.lab.studies.workers import Block, Supervised

_WAIT_SECONDS = 60
_on_worker = threading.local()
_pickling = threading.Lock()


class Cluster:
    """A connection to a scheduler. Many threads may call `run` at once.

    Attributes
    ----------
    slots : int
        How many blocks keep the cluster busy.
    """

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise ImportError(
                'A cluster needs Dask. In the project\'s folder, run: pip install ".[cluster]"'
            ) from error
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except OSError as error:
            raise OSError(f"No Dask scheduler answers at {address}. Start one there.") from error
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError as error:
            self.close()
            raise OSError(f"The scheduler at {address} has no workers. Start some.") from error
        self.slots = min(1024, 2 * sum(self._client.nthreads().values()))
        self._parcels: dict[str, Any] = {}

    def run(self, block: Block) -> Iterator[Result]:
        """Yield the block's results. If its worker is lost, Dask runs it again on another."""
        from distributed import KilledWorker

        with _pickling:
            if block.key not in self._parcels:  # As a task, it can be made again if it is lost.
                self._parcels[block.key] = self._client.submit(bytes, _packed(block))
        task = self._client.submit(
            _run_remotely, self._parcels[block.key], block.seeds, block.filmed, pure=False
        )
        try:
            yield from task.result()
        except KilledWorker:
            yield from (Result(s, {"error": "Each worker that ran it died."}) for s in block.seeds)

    def close(self) -> None:
        """Disconnect, which cancels what is left."""
        self._client.close()


def _packed(block: Block) -> bytes:
    """Return a pair with its files, and with the user's classes by value."""
    files = {str(path): path.read_bytes() for path in files_of(block.pair)}
    return pickle.dumps((rlsuite.__version__, block.key, by_value(block.pair), files))


def _run_remotely(parcel: bytes, seeds: list[int], filmed: int | None) -> list[Result]:
    state = vars(_on_worker)
    if not state:
        state.update(worker=Supervised(), root=Path(tempfile.mkdtemp(prefix="rlsuite-")), pairs={})
        atexit.register(shutil.rmtree, state["root"], ignore_errors=True)
    name = hashlib.sha256(parcel).hexdigest()[:20]
    if name not in state["pairs"]:
        version, key, pair, files = pickle.loads(parcel)
        if version != rlsuite.__version__:
            raise ValueError(
                f"A worker has rlsuite {rlsuite.__version__}, not {version}. Install the same."
            )

        def copy_of(path: str) -> Path:
            return Path(state["root"], name, *Path(os.path.normpath(path)).parts[1:])

        for path, content in files.items():
            copy_of(path).parent.mkdir(parents=True, exist_ok=True)
            copy_of(path).write_bytes(content)
        moved = mapped(
            pickle.loads(pair), lambda v: LocalFile(copy_of(v)) if isinstance(v, LocalFile) else v
        )
        state["pairs"][name] = key, moved
    key, pair = state["pairs"][name]
    return list(state["worker"].run(Block(key, pair, seeds, filmed)))
