"""What the tests share."""

import hashlib
import os
import tempfile
import unittest

from strongroom import Disk, ManualClock, Store
from strongroom.storage import framing


class StoreTest(unittest.TestCase):
    """A store with tiny chunks and journal files, and the buckets `docs` (versioned) and `scratch`."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        self.clock = ManualClock()
        self.store = self.create("store")
        self.root = self.store.root
        self.root.create_bucket("docs", versioned=True)
        self.root.create_bucket("scratch")

    def disk(self, name):
        return Disk(os.path.join(self.folder, name), durable=False)

    def create(self, name):
        return Store.create(self.disk(name), self.clock, chunk_size=8, segment_records=5)

    def reopen(self, name="store"):
        """Open a store as another process would."""
        return Store.open(self.disk(name), self.clock)

    def user(self, name):
        self.root.add_user(name)
        return self.store.session(name)

    def keys(self, session, bucket):
        return [info.key for info in session.walk(bucket)]


def write_release_1(disk, bucket, files):
    """Fill a store that has no transactions yet, as release 1 would have."""
    records = [{"op": "mkbucket", "path": bucket}]
    for key, data in files.items():
        blob = hashlib.sha256(data).hexdigest()
        disk.write(f"blobs/{blob}.bin", data)
        records.append({"op": "put", "path": f"{bucket}/{key}", "blob": blob, "bytes": len(data), "labels": ["era=1"]})
    for number, record in enumerate(records, 1):
        disk.append("journal/000000000001.log", framing.encode({**record, "n": number, "ms": 1_500_000_000_000}))
