"""Content, cut into chunks that are named after their SHA-256 and stored once."""

import hashlib
import io
from dataclasses import dataclass

from strongroom.errors import Corrupt, Invalid, MissingChunk

FOLDER = "chunks"
BLOB_FOLDER = "blobs"


@dataclass(frozen=True)
class Content:
    """Bytes that are on the disk, ready for a version to refer to."""

    size: int
    etag: str
    chunks: list


def digest_of(data):
    return hashlib.sha256(data).hexdigest()


def chunk_path(digest):
    return f"{FOLDER}/{digest}"


def _places(digest):
    return [chunk_path(digest), f"{BLOB_FOLDER}/{digest}.bin"]


def _pieces(source, size):
    if isinstance(source, (bytes, bytearray)):
        source = io.BytesIO(source)
    if not hasattr(source, "read"):
        raise Invalid("content is bytes, or something to read them from")
    piece = b""
    while data := source.read(size - len(piece)):
        piece += data
        if len(piece) == size:
            yield piece
            piece = b""
    if piece:
        yield piece


class ChunkStore:
    def __init__(self, disk, chunk_size):
        self.disk = disk
        self.chunk_size = chunk_size
        self._seen = set()  # a look costs a round trip on NFS

    def has(self, digest):
        if digest in self._seen:
            return True
        for path in _places(digest):
            if self.disk.exists(path):
                self._seen.add(digest)
                return True
        return False

    def add(self, data):
        """Store one chunk, and return its digest."""
        digest = digest_of(data)
        if not self.has(digest):
            self.disk.write(chunk_path(digest), data)
        return digest

    def store(self, source):
        """Store bytes or a stream, one chunk at a time."""
        whole = hashlib.sha256()
        chunks = []
        for piece in _pieces(source, self.chunk_size):
            whole.update(piece)
            chunks.append([self.add(piece), len(piece)])
        return Content(sum(size for _, size in chunks), whole.hexdigest()[:32], chunks)

    def read(self, digest):
        for path in _places(digest):
            try:
                data = self.disk.read(path)
            except FileNotFoundError:
                continue
            if digest_of(data) != digest:
                raise Corrupt(f"{path} does not match its name")
            return data
        raise MissingChunk(f"chunk {digest} is missing")

    def stream(self, chunks, start=0, end=None):
        """Yield the bytes from `start` up to `end`, reading only the chunks that hold them."""
        position = 0
        for digest, size in chunks:
            if end is not None and position >= end:
                return
            if position + size > start:
                stop = size if end is None else end - position
                yield self.read(digest)[max(0, start - position) : stop]
            position += size

    def digests(self):
        """Return the digest of everything that is stored."""
        found = set(self.disk.list(FOLDER))
        found.update(name.removesuffix(".bin") for name in self.disk.list(BLOB_FOLDER))
        return sorted(found)

    def remove(self, digest):
        self._seen.discard(digest)
        for path in _places(digest):
            self.disk.remove(path)


class Reader(io.RawIOBase):
    """A file-like view of a stream of chunks."""

    def __init__(self, info, pieces):
        super().__init__()
        self.info = info
        self._pieces = pieces
        self._rest = b""

    def readable(self):
        return True

    def readinto(self, buffer):
        filled = 0
        while filled < len(buffer):
            if not self._rest:
                piece = next(self._pieces, None)
                if piece is None:
                    break
                self._rest = piece
            count = min(len(buffer) - filled, len(self._rest))
            buffer[filled : filled + count] = self._rest[:count]
            self._rest = self._rest[count:]
            filled += count
        return filled
