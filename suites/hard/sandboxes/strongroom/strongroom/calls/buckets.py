"""Making, configuring and removing buckets."""

import copy

from strongroom import access, names, rules
from strongroom.errors import BucketExists, BucketNotEmpty, Conflict, Denied, Held, Invalid
from strongroom.model import BucketInfo


def describe(bucket):
    return BucketInfo(
        name=bucket.name,
        owner=bucket.owner,
        created=bucket.created,
        versioned=bucket.versioned,
        quota=bucket.quota,
        used=bucket.used,
        objects=sum(1 for key in bucket.objects if bucket.current(key)),
        rules=copy.deepcopy(bucket.rules),
    )


class BucketCalls:
    def create_bucket(self, name, *, versioned=False):
        """Make a bucket that belongs to this user."""
        names.check_bucket(name)
        with self._write() as tx:
            if self.user not in tx.state.users:
                raise Denied(f"{self.user} is not a user")
            if name in tx.state.buckets:
                raise BucketExists(f"there is already a bucket {name}")
            tx.emit("bucket_created", bucket=name, owner=self.user, versioned=bool(versioned))

    def buckets(self):
        """Return the names of the buckets in which this user has any business."""
        with self._read() as state:
            return sorted(name for name in state.buckets if access.sees_bucket(state, self.user, name))

    def bucket_info(self, name):
        with self._read() as state:
            access.require_bucket(state, self.user, name)
            return describe(state.bucket(name))

    def _managed(self, state, name):
        access.require(state, self.user, access.MANAGE, name)
        return state.bucket(name)

    def enable_versioning(self, name):
        """Keep every version from here on. There is no way back."""
        with self._write() as tx:
            if not self._managed(tx.state, name).versioned:
                tx.emit("bucket_configured", bucket=name, settings={"versioned": True})

    def set_quota(self, name, quota):
        """Limit a bucket to so many bytes, or with None lift the limit."""
        if quota is not None and (not isinstance(quota, int) or quota < 0):
            raise Invalid("a quota is a number of bytes")
        with self._write() as tx:
            access.require_admin(tx.state, self.user)
            tx.state.bucket(name)
            tx.emit("bucket_configured", bucket=name, settings={"quota": quota})

    def set_rules(self, name, wanted):
        """Replace a bucket's lifecycle rules."""
        checked = [rules.check(rule) for rule in wanted]
        with self._write() as tx:
            self._managed(tx.state, name)
            for rule in checked:
                target = rule.get("archive_to")
                if target == name:
                    raise Invalid("a bucket cannot be its own archive")
                if target is not None:
                    self._managed(tx.state, target)
            tx.emit("bucket_configured", bucket=name, settings={"rules": checked})

    def transfer_bucket(self, name, owner):
        """Give a bucket to another user, who pays for it from this moment."""
        with self._write() as tx:
            access.require_admin(tx.state, self.user)
            tx.state.user(owner)
            if tx.state.bucket(name).owner != owner:
                tx.emit("bucket_transferred", bucket=name, owner=owner)

    def delete_bucket(self, name, *, force=False):
        """Remove a bucket. With `force`, all that is in it goes too."""
        with self._write() as tx:
            bucket = self._managed(tx.state, name)
            for other in tx.state.buckets.values():
                if any(rule.get("archive_to") == name for rule in other.rules):
                    raise Conflict(f"{name} is the archive of {other.name}")
            if bucket.objects and not force:
                raise BucketNotEmpty(f"{name} is not empty")
            for key, history in bucket.objects.items():
                if any(version.held for version in history):
                    raise Held(f"{name}/{key} is under a legal hold")
            tx.emit("bucket_deleted", bucket=name)
