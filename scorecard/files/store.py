"""Bytes stored once, by digest."""

from __future__ import annotations

import hashlib
import io
import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from scorecard.errors import ArchiveError
from scorecard.protocols import chunks
from scorecard.util.atomic import replacing

_DIGEST = re.compile("[0-9a-f]{64}")


def sha256(data: bytes | IO[bytes]) -> str:
    """Give the digest of some bytes, or of the rest of a stream."""
    if isinstance(data, bytes):
        return hashlib.sha256(data).hexdigest()
    digest = hashlib.sha256()
    for chunk in chunks(data):
        digest.update(chunk)
    return digest.hexdigest()


class _Changed(Exception):
    """A file changed between its hashing and its copying."""


class FolderStore:
    """Objects as `ab/cdef...` under a folder, which is made on the first write.

    No object is trusted until it has been checked against its digest, which is done once unless its file changes.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._checked: dict[str, tuple[int, ...]] = {}  # by digest, the version of the file that matched

    def put(self, data: bytes | IO[bytes]) -> str:
        """Store some bytes or a seekable stream, and give the digest. A damaged copy is replaced."""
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
        """Whether the object is there, and undamaged."""
        try:
            self.open(digest).close()
        except ArchiveError:
            return False
        return True

    def open(self, digest: str) -> IO[bytes]:
        """Open an object, or raise an ArchiveError if it is missing or damaged."""
        try:
            with ExitStack() as stack:
                file = stack.enter_context(open(self.path(digest), "rb", opener=_open_no_link))
                self._check(digest, file)
                stack.pop_all()
                return file
        except OSError as error:
            raise ArchiveError(
                f"Cannot read the object {digest[:12]} in {self.folder}: {error.strerror}. "
                "A run needs the `objects` folder beside it; `scorecard export --format bundle` copies both."
            ) from error

    def read(self, digest: str) -> bytes:
        """Read an object whole."""
        with self.open(digest) as file:
            return file.read()

    def path(self, digest: str) -> str:
        """Give the place of an object, whether or not it is there."""
        if not _DIGEST.fullmatch(digest):
            raise ArchiveError(f"{digest!r:.80} is not a digest. The archive is damaged or was edited.")
        return f"{self.folder}/{digest[:2]}/{digest[2:]}"

    def _check(self, digest: str, file: IO[bytes]) -> None:
        status = os.fstat(file.fileno())
        version = (status.st_ino, status.st_size, status.st_ctime_ns)
        if self._checked.get(digest) == version:
            return
        if sha256(file) != digest:
            raise ArchiveError(
                f"The object {self.path(digest)} is damaged: it does not match its digest. "
                "Restore it from a copy. A new run of the same tasks also stores their own files again."
            )
        self._checked[digest] = version
        file.seek(0)


def _open_no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW)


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
        if digest in self._kept:
            return io.BytesIO(self._kept[digest])
        return open(self._files[digest], "rb")

    def read(self, digest: str) -> bytes:
        with self.open(digest) as file:
            return file.read()
