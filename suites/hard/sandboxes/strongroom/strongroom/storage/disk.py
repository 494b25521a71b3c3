"""The one way to the file system. Paths are relative to the root, with `/` between their parts."""

import contextlib
import fcntl
import os
import tempfile
import threading


class Disk:
    """A folder. Sites with other storage subclass it: see docs/storage.md."""

    def __init__(self, root, *, durable=True):
        self.root = os.fspath(root)
        self.durable = durable
        self._threads = threading.RLock()
        self._depth = 0

    def _full(self, path):
        return os.path.join(self.root, path)

    def _flush(self, file):
        file.flush()
        if self.durable:
            os.fsync(file.fileno())

    def _flush_folder(self, folder):
        if not self.durable:
            return
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def exists(self, path):
        return os.path.exists(self._full(path))

    def size(self, path):
        return os.path.getsize(self._full(path))

    def read(self, path, offset=0):
        """Return a file's bytes from `offset` on."""
        with open(self._full(path), "rb") as file:
            file.seek(offset)
            return file.read()

    def list(self, folder):
        """Return the sorted names in a folder. One that does not exist is empty."""
        try:
            names = os.listdir(self._full(folder))
        except FileNotFoundError:
            return []
        return sorted(name for name in names if not name.startswith("."))

    def write(self, path, data):
        """Create or replace a file, all at once."""
        full = self._full(path)
        folder = os.path.dirname(full)
        os.makedirs(folder, exist_ok=True)
        descriptor, scratch = tempfile.mkstemp(dir=folder, prefix=".")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                self._flush(file)
            os.replace(scratch, full)
        except OSError:
            os.unlink(scratch)
            raise
        self._flush_folder(folder)

    def append(self, path, data):
        """Add to the end of a file, which is created if need be."""
        full = self._full(path)
        folder = os.path.dirname(full)
        os.makedirs(folder, exist_ok=True)
        with open(full, "ab") as file:
            created = file.tell() == 0
            file.write(data)
            self._flush(file)
        if created:
            self._flush_folder(folder)

    def truncate(self, path, size):
        with open(self._full(path), "r+b") as file:
            file.truncate(size)
            self._flush(file)

    def remove(self, path):
        """Remove a file, if it is there."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._full(path))

    @contextlib.contextmanager
    def lock(self):
        """Keep out every other thread and process. The holder may take it again."""
        with self._threads, contextlib.ExitStack() as stack:
            if self._depth == 0:
                os.makedirs(self.root, exist_ok=True)
                file = stack.enter_context(open(self._full(".lock"), "ab"))
                fcntl.flock(file, fcntl.LOCK_EX)
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1


def as_disk(place):
    """Accept a Disk or a path."""
    if isinstance(place, Disk):
        return place
    return Disk(place)
