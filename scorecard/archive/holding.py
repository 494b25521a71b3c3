"""A lock on one attempt, for commands that pay a model to add to it."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scorecard.archive.reader import Archive


@contextmanager
def hold_attempt(archive: Archive, attempt_id: str) -> Iterator[None]:
    """Wait until no other command holds the attempt, and hold it. The lock leaves no file, and dies with its holder."""
    folder = os.open(archive.folder / attempt_id, os.O_RDONLY)
    try:
        with suppress(OSError):  # some file systems cannot lock, and the worst that follows is a second call
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
