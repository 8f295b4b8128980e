"""Finished runs, kept in an SQLite file: it survives crashes, full disks and a second command."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

import rlsuite
from rlsuite.lab.studies.runs import Result

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    key TEXT, version TEXT, seed INTEGER, row TEXT, train BLOB, greedy BLOB, animation BLOB,
    PRIMARY KEY (key, version, seed)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Store:
    """The file `runs.sqlite` in a folder. Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self._path = ":memory:" if folder is None else folder / "runs.sqlite"
        with self._explained():
            self._database = sqlite3.connect(self._path, timeout=120)
            try:
                version = self._database.execute("PRAGMA user_version").fetchone()[0]
                if version > FORMAT_VERSION:
                    raise ValueError(f"{self._path} was written by a newer rlsuite. Upgrade.")
                if version == 0:
                    self._database.executescript(_SCHEMA)
            except BaseException:
                self._database.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._database.close()

    def read(self, key: str) -> dict[int, Result]:
        """Return a pair's finished runs by seed: this version's, or else the last one stored."""
        query = """
            SELECT seed, row, train, greedy, animation, nullif(version, :ours) FROM runs
            WHERE key = :key ORDER BY version = :ours, rowid
        """
        with self._explained():
            rows = self._database.execute(query, {"key": key, "ours": rlsuite.__version__})
            return {
                seed: Result(
                    seed,
                    json.loads(row),
                    np.frombuffer(train, "<f8").reshape(-1, 2),
                    np.frombuffer(greedy, "<f8").reshape(-1, 3),
                    *rest,
                )
                for seed, row, train, greedy, *rest in rows
            }

    def add(self, results: list[tuple[str, Result]]) -> None:
        """Store runs, all or none. Failed ones are left out, so that they are tried again."""
        if self._path == ":memory:":
            return
        rows = [
            (
                key,
                rlsuite.__version__,
                result.seed,
                json.dumps(result.row),
                result.train.astype("<f8").tobytes(),
                result.greedy.astype("<f8").tobytes(),
                result.animation,
            )
            for key, result in results
            if "error" not in result.row
        ]
        with self._explained(), self._database:
            self._database.executemany(
                "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", rows
            )

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(
                f"Cannot write {self._path}: {error}. Make room or allow writing, then run the "
                "same command: the runs stored so far are kept."
            ) from error
        except sqlite3.DatabaseError as error:
            raise ValueError(
                f"{self._path} is damaged: {error}. Move it away to run the study afresh."
            ) from error
