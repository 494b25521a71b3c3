"""Stores in temporary folders, on disks that can be watched, interrupted and interleaved."""

import contextlib
import io
import itertools
import json
import shutil
import tarfile
import tempfile
import unittest
from dataclasses import asdict
from pathlib import Path

from strongroom import Disk, ManualClock, Store
from strongroom.web.app import App

CHANGING = ("write", "append", "truncate", "remove")


class Killed(BaseException):
    """The process is gone."""


class Probe(Disk):
    """Calls `before(operation, path, data)` ahead of each operation, and keeps what was read and written."""

    def __init__(self, root):
        super().__init__(root, durable=False)
        self.before = None
        self.locks = 0
        self.traffic = []

    def announce(self, operation, path, data=None):
        if self.before:
            self.before(operation, path, data)

    def exists(self, path):
        self.announce("exists", path)
        return super().exists(path)

    def size(self, path):
        self.announce("size", path)
        return super().size(path)

    def list(self, folder):
        self.announce("list", folder)
        return super().list(folder)

    def read(self, path, offset=0):
        self.announce("read", path)
        data = super().read(path, offset)
        self.traffic.append(("read", data, self.locks > 0))
        return data

    def write(self, path, data):
        self.announce("write", path, data)
        self.traffic.append(("write", data, self.locks > 0))
        super().write(path, data)

    def append(self, path, data):
        self.announce("append", path, data)
        self.traffic.append(("write", data, self.locks > 0))
        super().append(path, data)

    def truncate(self, path, size):
        self.announce("truncate", path)
        super().truncate(path, size)

    def remove(self, path):
        self.announce("remove", path)
        super().remove(path)

    @contextlib.contextmanager
    def lock(self):
        self.announce("lock", "")
        with super().lock():
            self.locks += 1
            try:
                yield
            finally:
                self.locks -= 1


def killed_at(disk, step, call):
    """Kill the caller ahead of its change number `step`. Return False if it ended before that."""
    changes = itertools.count()
    dead = []

    def before(operation, path, data):
        if dead or (operation in CHANGING and next(changes) == step):
            dead.append(True)
            raise Killed

    disk.before = before
    with contextlib.suppress(Killed):
        call()
    disk.before = None
    return bool(dead)


@contextlib.contextmanager
def meanwhile(disk, step, action):
    """Run `action` at moment number `step` of those when the disk's lock is free. Gives a list that says if it ran."""
    moments = itertools.count()
    ran = []

    def before(operation, path, data):
        if not disk.locks and next(moments) == step:
            ran.append(True)
            action()

    disk.before = before
    try:
        yield ran
    finally:
        disk.before = None


def tar_of(files):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return io.BytesIO(file.getvalue())


def fetch(store, token, address):
    """Return the status and the body of a GET."""
    path, _, query = address.partition("?")
    environ = {
        "REQUEST_METHOD": "GET",
        "PATH_INFO": path.encode().decode("latin-1"),
        "QUERY_STRING": query,
        "HTTP_AUTHORIZATION": f"Bearer {token}",
        "wsgi.input": io.BytesIO(),
    }
    statuses = []
    body = b"".join(App(store)(environ, lambda status, headers: statuses.append(status)))
    return int(statuses[0][:3]), body


def view(store):
    """Return what an administrator can see of a store, with the content."""
    root = store.root
    seen = {"users": root.users(), "groups": root.groups(), "hooks": [(h.owner, h.url, h.scope) for h in root.hooks()]}
    for bucket in root.buckets():
        about = root.bucket_info(bucket)
        objects = {}
        for entry in root.walk(bucket, deleted=True):
            objects[entry.key] = []
            for info in root.history(bucket, entry.key):
                content = None if info.marker else root.get(bucket, entry.key, info.version)
                objects[entry.key].append((info.version, info.created, info.content_type, info.tags, info.held, content))
        seen["/" + bucket] = {
            "about": (about.owner, about.created, about.versioned, about.quota, about.used, about.objects, about.rules),
            "objects": objects,
            "uploads": [asdict(upload) for upload in root.uploads(bucket)],
            "grants": sorted((g.subject, g.action, g.resource, g.deny) for g in root.grants(bucket)),
        }
    return seen


class Case(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.clock = ManualClock()
        self.numbers = itertools.count()

    def place(self):
        return self.folder / str(next(self.numbers))

    def create(self, chunk_size=16, segment_records=5):
        return Store.create(Probe(self.place()), self.clock, chunk_size=chunk_size, segment_records=segment_records)

    def another(self, store):
        """Open the same store as another process."""
        return Store.open(Probe(store.disk.root), self.clock)

    def copy_of(self, disk):
        return Probe(shutil.copytree(disk.root, self.place()))

    def clone(self, store):
        return Store.open(self.copy_of(store.disk), self.clock)

    def old(self, name):
        """Return a disk with a folder that the unchanged code wrote, and the notes that were taken then."""
        saved = json.loads(Path(__file__).with_name("old.json").read_text())[name]
        place = self.place()
        for path, text in saved["files"].items():
            (place / path).parent.mkdir(parents=True, exist_ok=True)
            (place / path).write_bytes(text.encode())
        return Probe(place), saved["notes"]

    def holders(self, store, data):
        """Return the files of a store's folder that have these bytes."""
        files = [path for path in Path(store.disk.root).rglob("*") if path.is_file()]
        return [path.name for path in files if data in path.read_bytes()]
