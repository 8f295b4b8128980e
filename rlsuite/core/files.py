"""Reading text as people save it, and writing files so that a failure loses nothing."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]


def read_text(path: StrPath, *, max_bytes: int) -> str:
    """Return a file's text, whatever its encoding. Files over `max_bytes` are refused."""
    from charset_normalizer import from_bytes

    with Path(path).open("rb") as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise ValueError(f"{path} is larger than the limit of {max_bytes / 1e6:g} MB.")
    match = from_bytes(content, cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise ValueError(f"{path} is not a text file. Save it as UTF-8 text.")
    return str(match)


def unused_path(wanted: Path) -> Path:
    """Return a path, with a number added to its name if a file is already there."""
    path, number = wanted, 1
    while path.exists():
        number += 1
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block has succeeded."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}-{target.name}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
