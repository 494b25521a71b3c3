"""Reads that survive a crash, and writes that cannot be half done. Neither follows a link out of the archive."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from scorecard.errors import ArchiveError
from scorecard.records import Json
from scorecard.util.atomic import replacing


def open_here(path: str | Path, mode: str = "rb", buffering: int = -1) -> IO[bytes]:
    """Open a file, unless it is a link."""
    return open(path, mode, buffering, opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW, 0o666))


def read(path: str | Path) -> bytes | None:
    """Read a file whole, or give None if there is none."""
    try:
        with open_here(path, buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_lines(path: str | Path) -> Iterator[Json]:
    """Yield the objects of a JSON Lines file, without any line that a crash tore."""
    with suppress(FileNotFoundError), open_here(path) as file:
        for line in file:
            try:
                value = json.loads(line)
            except (ValueError, RecursionError):
                continue
            if isinstance(value, dict):
                yield value


def folders(path: str | Path) -> list[str]:
    """List the names of the folders in a folder, which need not exist."""
    try:
        with os.scandir(path) as children:
            return [child.name for child in children if child.is_dir(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError):
        return []


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into an ArchiveError that names the path."""
    try:
        yield
    except OSError as error:
        raise ArchiveError(f"Cannot write {path}: {error.strerror}. Free or mend that disk and retry.") from error


def write_whole(path: Path, data: bytes, *, sync: bool = False) -> None:
    """Replace a file of the archive atomically."""
    with writing(path), replacing(path, sync=sync) as file:
        file.write(data)


def append_line(path: Path, line: str) -> None:
    """Add a line to a file, safely beside other writers and after a torn line."""
    with writing(path), open_here(path, "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = os.fstat(file.fileno()).st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            file.write(b"\n")
        file.write(line.encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
