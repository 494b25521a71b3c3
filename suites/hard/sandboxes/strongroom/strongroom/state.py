"""All that is known about a store, apart from its content."""

from dataclasses import asdict

from strongroom.errors import NoSuchBucket, NoSuchUpload, NoSuchUser
from strongroom.meter import Meter
from strongroom.model import Bucket, Grant, Hook, Upload, User
from strongroom.tagindex import TagIndex

ROOT = "root"


class State:
    """Only `events.apply` changes it."""

    def __init__(self):
        self.seq = 0
        self.at = 0
        self.buckets = {}
        self.uploads = {}
        self.users = {ROOT: User(ROOT, admin=True)}
        self.groups = {}  # name -> users and @groups
        self.grants = {}
        self.hooks = {}
        self.revoked = {}  # link id -> when it would have expired
        self.receipts = {}
        self.marks = {}
        self.meter = Meter()
        self.tags = TagIndex()
        self.rights = {}  # user -> the grants that apply, filled on demand

    def bucket(self, name):
        if name not in self.buckets:
            raise NoSuchBucket(f"there is no bucket {name}")
        return self.buckets[name]

    def upload(self, upload_id):
        if upload_id not in self.uploads:
            raise NoSuchUpload(f"there is no upload {upload_id}")
        return self.uploads[upload_id]

    def user(self, name):
        if name not in self.users:
            raise NoSuchUser(f"there is no user {name}")
        return self.users[name]

    def versions(self):
        """Yield the bucket, key and version of everything that is stored."""
        for bucket in self.buckets.values():
            for key, history in bucket.objects.items():
                for version in history:
                    yield bucket, key, version

    def to_json(self):
        return {
            "seq": self.seq,
            "at": self.at,
            "buckets": [bucket.to_json() for bucket in self.buckets.values()],
            "uploads": [asdict(upload) for upload in self.uploads.values()],
            "users": [asdict(user) for user in self.users.values()],
            "groups": dict(self.groups),
            "grants": [asdict(grant) for grant in self.grants.values()],
            "hooks": [asdict(hook) for hook in self.hooks.values()],
            "revoked": dict(self.revoked),
            "receipts": dict(self.receipts),
            "marks": dict(self.marks),
            "meter": self.meter.to_json(),
        }

    @classmethod
    def from_json(cls, data):
        state = cls()
        state.seq = data["seq"]
        state.at = data["at"]
        state.buckets = {entry["name"]: Bucket.from_json(entry) for entry in data["buckets"]}
        state.uploads = {entry["id"]: Upload(**entry) for entry in data["uploads"]}
        state.users = {entry["name"]: User(**entry) for entry in data["users"]}
        state.groups = data["groups"]
        state.grants = {entry["id"]: Grant(**entry) for entry in data["grants"]}
        state.hooks = {entry["id"]: Hook(**entry) for entry in data.get("hooks", [])}
        state.revoked = data["revoked"]
        state.receipts = data.get("receipts", {})
        state.marks = data["marks"]
        state.meter = Meter.from_json(data["meter"])
        for bucket in state.buckets.values():
            for key in bucket.objects:
                state.tags.update(bucket.name, key, bucket.current(key))
        return state
