"""Writing, reading and removing objects."""

from strongroom import access, names, receipts, versions
from strongroom.errors import BadRange, Invalid, NoSuchKey
from strongroom.model import ObjectInfo
from strongroom.storage.chunks import Reader


class ObjectCalls:
    def _writable(self, state, bucket, key):
        access.require(state, self.user, access.WRITE, bucket, key)
        return state.bucket(bucket)

    def _readable(self, state, bucket, key, version):
        access.require_bucket(state, self.user, bucket)
        found = versions.resolve(state.bucket(bucket), key, version)
        access.require(state, self.user, access.READ, bucket, key)
        return found

    def put(self, bucket, key, data, *, content_type=None, tags=None, if_match=None, if_absent=False, request_id=None):
        """Store bytes, or all that can be read from a stream, under a key."""
        names.check_key(key)
        tags = names.check_tags(tags)
        content_type = names.content_type(key, content_type)
        call = receipts.describe("put", names.join_path(bucket, key))
        with self._read() as state:
            self._writable(state, bucket, key)
        content = self.store.chunks.store(data)
        with self._write() as tx:
            target = self._writable(tx.state, bucket, key)
            if earlier := receipts.recall(tx.state, request_id, call):
                return earlier
            versions.check_expectation(target, key, if_match, if_absent)
            versions.check_room(target, versions.growth_of(target, key, content.size))
            info = versions.add(tx, target, key, content, content_type, tags)
            receipts.keep(tx, request_id, call, info)
        return info

    def head(self, bucket, key, version=None):
        """Describe an object's current version, or the given one."""
        with self._read() as state:
            return ObjectInfo.of(bucket, key, self._readable(state, bucket, key, version))

    def open(self, bucket, key, version=None, *, start=0, end=None):
        """Return a reader, whose `info` describes what it reads."""
        with self._read() as state:
            found = self._readable(state, bucket, key, version)
            if start < 0 or start > found.size or (end is not None and end < start):
                raise BadRange(f"the object has {found.size} bytes")
            return Reader(ObjectInfo.of(bucket, key, found), self.store.chunks.stream(found.chunks, start, end))

    def get(self, bucket, key, version=None):
        """Return an object's bytes."""
        return self.open(bucket, key, version).read()

    def history(self, bucket, key):
        """Describe every version and marker of a key, newest first."""
        with self._read() as state:
            access.require(state, self.user, access.READ, bucket, key)
            history = state.bucket(bucket).objects.get(key, [])
            return [ObjectInfo.of(bucket, key, version) for version in reversed(history)]

    def copy(self, bucket, key, to_bucket, to_key, *, version=None, request_id=None):
        """Give another key the same content, type and tags. No content is read or written."""
        names.check_key(to_key)
        origin = names.join_path(bucket, key)
        call = receipts.describe("copy", origin, names.join_path(to_bucket, to_key))
        with self._read() as state:
            if earlier := receipts.recall(state, request_id, call):
                return earlier
            source = self._readable(state, bucket, key, version)
        with self._write() as tx:
            target = self._writable(tx.state, to_bucket, to_key)
            if earlier := receipts.recall(tx.state, request_id, call):
                return earlier
            versions.check_room(target, versions.growth_of(target, to_key, source.size))
            content = versions.content_of(source)
            info = versions.add(tx, target, to_key, content, source.content_type, dict(source.tags), origin)
            receipts.keep(tx, request_id, call, info)
        return info

    def move(self, bucket, key, to_bucket, to_key):
        """Give an object's current version another key, and delete the first."""
        names.check_key(to_key)
        if (bucket, key) == (to_bucket, to_key):
            raise Invalid("an object cannot be moved onto itself")
        with self._write() as tx:
            home = self._writable(tx.state, bucket, key)
            target = self._writable(tx.state, to_bucket, to_key)
            source = versions.resolve(home, key)
            growth = versions.growth_of(target, to_key, source.size)
            if home is target:
                growth += versions.growth_of(home, key, 0)
            versions.check_room(target, growth)
            content = versions.content_of(source)
            origin = names.join_path(bucket, key)
            info = versions.add(tx, target, to_key, content, source.content_type, dict(source.tags), origin)
            versions.delete(tx, home, key)
        return info

    def revert(self, bucket, key, version):
        """Make a copy of an earlier version the current one."""
        return self.copy(bucket, key, bucket, key, version=version)

    def delete(self, bucket, key, *, if_match=None):
        """Leave a key with no current version. It is no error if it has none."""
        with self._write() as tx:
            target = self._writable(tx.state, bucket, key)
            versions.check_expectation(target, key, if_match, False)
            versions.delete(tx, target, key)

    def delete_prefix(self, bucket, prefix):
        """Delete every object under a prefix, and return their keys."""
        with self._write() as tx:
            access.require_bucket(tx.state, self.user, bucket)
            target = tx.state.bucket(bucket)
            keys = sorted(key for key in target.objects if key.startswith(prefix) and target.current(key))
            for key in keys:
                access.require(tx.state, self.user, access.WRITE, bucket, key)
                versions.delete(tx, target, key)
        return keys

    def purge(self, bucket, key, version):
        """Remove one version or marker for good. The one before it may become current."""
        with self._write() as tx:
            access.require(tx.state, self.user, access.MANAGE, bucket, key)
            target = tx.state.bucket(bucket)
            found = target.find(key, version)
            if found is None:
                raise NoSuchKey(f"{bucket}/{key} has no version {version}")
            versions.remove(tx, target, key, found)

    def set_tags(self, bucket, key, tags, version=None):
        """Replace the tags of the current version, or of the given one."""
        tags = names.check_tags(tags)
        with self._write() as tx:
            found = versions.resolve(self._writable(tx.state, bucket, key), key, version)
            if found.tags != tags:
                tx.emit("tags_set", bucket=bucket, key=key, id=found.id, tags=tags)

    def set_hold(self, bucket, key, held, version=None):
        """Place or lift a legal hold."""
        with self._write() as tx:
            access.require_admin(tx.state, self.user)
            found = versions.resolve(tx.state.bucket(bucket), key, version)
            if found.held != bool(held):
                tx.emit("hold_set", bucket=bucket, key=key, id=found.id, held=bool(held))
