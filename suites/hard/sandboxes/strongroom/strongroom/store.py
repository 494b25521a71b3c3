"""A store, and a user's session with it."""

import hmac

from strongroom import tokens, versions
from strongroom.calls.buckets import BucketCalls
from strongroom.calls.changes import ChangeCalls
from strongroom.calls.links import LinkCalls
from strongroom.calls.listing import ListingCalls
from strongroom.calls.objects import ObjectCalls
from strongroom.calls.people import PeopleCalls
from strongroom.calls.search import SearchCalls
from strongroom.calls.uploads import UploadCalls
from strongroom.clock import SystemClock
from strongroom.errors import BadLink, Denied
from strongroom.model import ObjectInfo
from strongroom.state import ROOT
from strongroom.storage import settings
from strongroom.storage.chunks import ChunkStore, Reader
from strongroom.storage.disk import as_disk
from strongroom.storage.engine import Engine


class Session(BucketCalls, ObjectCalls, ListingCalls, SearchCalls, UploadCalls, LinkCalls, ChangeCalls, PeopleCalls):
    """What one user can do. It holds nothing but the user's name, so it can be kept or thrown away."""

    def __init__(self, store, user):
        self.store = store
        self.user = user

    def _read(self):
        return self.store.engine.read()

    def _write(self):
        return self.store.engine.write(self.user)


class Store:
    """One process's handle on a store. Threads may share it."""

    def __init__(self, disk, clock):
        self.disk = disk
        self.clock = clock or SystemClock()
        self.settings = settings.load(disk)
        self.chunks = ChunkStore(disk, self.settings.chunk_size)
        self.engine = Engine(disk, self.settings, self.clock)
        self.root = Session(self, ROOT)

    @classmethod
    def create(cls, place, clock=None, **values):
        """Make a store in a folder or on a Disk. `values` may set chunk_size and segment_records."""
        disk = as_disk(place)
        settings.create(disk, **values)
        return cls.open(disk, clock)

    @classmethod
    def open(cls, place, clock=None):
        store = cls(as_disk(place), clock)
        store.head()
        return store

    def head(self):
        """Return the number of the last transaction."""
        with self.engine.read() as state:
            return state.seq

    def session(self, user):
        return Session(self, user)

    def authenticate(self, token):
        """Return the session that an access token opens."""
        name = token.partition(":")[0]
        with self.engine.read() as state:
            user = state.users.get(name)
            if user is None or not hmac.compare_digest(user.token_hash, tokens.hash_access_token(token)):
                raise Denied("this token is not valid")
        return self.session(name)

    def open_link(self, token):
        """Return a reader for what a link points to. It takes no user."""
        link = tokens.verify(self.settings.secret, token)
        with self.engine.read() as state:
            if self.clock.now() >= link.expires or link.id in state.revoked:
                raise BadLink("this link is no longer valid")
            bucket = state.buckets.get(link.bucket)
            if bucket is None or bucket.seq > link.seq or link.by not in state.users:
                raise BadLink("this link is no longer valid")
            version = versions.resolve(bucket, link.key, link.version)
            return Reader(ObjectInfo.of(bucket.name, link.key, version), self.chunks.stream(version.chunks))

    def mark(self, name, default=None):
        """Return a value that a job has left for its next run."""
        with self.engine.read() as state:
            return state.marks.get(name, default)

    def set_mark(self, name, value):
        """Leave a JSON value under a name."""
        with self.engine.write(ROOT) as tx:
            if tx.state.marks.get(name) != value:
                tx.emit("mark_set", name=name, value=value)
