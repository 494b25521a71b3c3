"""Bytes stored once, by digest."""

from __future__ import annotations

import hashlib
import io
import os
import re
from pathlib import Path
from typing import IO

from scorecard.errors import ArchiveError
from scorecard.protocols import chunks
from scorecard.util.atomic import replacing

_DIGEST = re.compile("[0-9a-f]{64}")


def sha256(data: bytes | IO[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in [data] if isinstance(data, bytes) else chunks(data):
        digest.update(chunk)
    return digest.hexdigest()


class _Changed(Exception):
    """A file changed between its hashing and its copying."""


class FolderStore:
    """Objects as `ab/cdef...` under a folder, which is made on the first write."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, data: bytes | IO[bytes]) -> str:
        """A stream must be seekable: most are here already, and are only read."""
        stream = io.BytesIO(data) if isinstance(data, bytes) else data
        digest = sha256(stream)
        if self.has(digest):
            return digest
        stream.seek(0)
        path = Path(self.path(digest))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                copied = hashlib.sha256()
                for chunk in chunks(stream):
                    copied.update(chunk)
                    file.write(chunk)
                if copied.hexdigest() != digest:
                    raise _Changed
        except _Changed:
            stream.seek(0)
            return self.put(stream.read())
        except OSError as error:
            raise ArchiveError(
                f"Cannot write to {self.folder}: {error.strerror}. Free or mend it and retry."
            ) from error
        return digest

    def has(self, digest: str) -> bool:
        return os.path.exists(self.path(digest))

    def open(self, digest: str) -> IO[bytes]:
        try:
            return open(self.path(digest), "rb", opener=lambda path, flags: os.open(path, flags | os.O_NOFOLLOW))
        except OSError as error:
            raise ArchiveError(
                f"Cannot read the object {digest[:12]} in {self.folder}: {error.strerror}. "
                "A run needs the `objects` folder beside it; `scorecard export --format bundle` copies both."
            ) from error

    def read(self, digest: str) -> bytes:
        with self.open(digest) as file:
            data = file.read()
        if sha256(data) != digest:
            raise ArchiveError(f"The object {self.path(digest)} is damaged. Restore it, or delete it and run again.")
        return data

    def path(self, digest: str) -> str:
        if not _DIGEST.fullmatch(digest):
            raise ArchiveError(f"{digest!r:.80} is not a digest. The archive is damaged or was edited.")
        return f"{self.folder}/{digest[:2]}/{digest[2:]}"


class HashingStore:
    """Keeps what is given as bytes, and only hashes streams: enough for digests, with nothing written to disk."""

    def __init__(self) -> None:
        self._kept: dict[str, bytes] = {}
        self._files: dict[str, str] = {}

    def put(self, data: bytes | IO[bytes]) -> str:
        digest = sha256(data)
        if isinstance(data, bytes):
            self._kept[digest] = data
        elif isinstance(data, io.BufferedReader) and isinstance(data.raw, io.FileIO):
            self._files[digest] = str(data.name)
        return digest

    def open(self, digest: str) -> IO[bytes]:
        return io.BytesIO(self._kept[digest]) if digest in self._kept else open(self._files[digest], "rb")

    def read(self, digest: str) -> bytes:
        with self.open(digest) as file:
            return file.read()
