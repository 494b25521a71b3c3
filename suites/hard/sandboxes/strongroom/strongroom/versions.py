"""The steps that every call which adds or removes a version is made of."""

from strongroom.errors import Held, NoSuchKey, PreconditionFailed, QuotaExceeded
from strongroom.model import ObjectInfo, Version
from strongroom.storage.chunks import Content


def resolve(bucket, key, version_id=None):
    """Return the version that a read gets."""
    if version_id is None:
        version = bucket.current(key)
    else:
        version = bucket.find(key, version_id)
    if version is None or version.marker:
        raise NoSuchKey(f"there is no {bucket.name}/{key}")
    return version


def content_of(version):
    return Content(version.size, version.etag, version.chunks)


def check_expectation(bucket, key, if_match, if_absent):
    current = bucket.current(key)
    if if_absent and current is not None:
        raise PreconditionFailed(f"{bucket.name}/{key} exists")
    if if_match is not None and (current is None or current.etag != if_match):
        raise PreconditionFailed(f"{bucket.name}/{key} has changed")


def check_room(bucket, growth):
    if bucket.quota is not None and growth > 0 and bucket.used + growth > bucket.quota:
        raise QuotaExceeded(f"{bucket.name} has no room for {growth} more bytes")


def displaced(bucket, key):
    """Return the versions that a write to this key would destroy."""
    if bucket.versioned:
        return []
    return list(bucket.objects.get(key, ()))


def growth_of(bucket, key, size):
    return size - sum(version.size for version in displaced(bucket, key))


def remove(tx, bucket, key, version):
    if version.held:
        raise Held(f"{bucket.name}/{key} is under a legal hold")
    tx.emit("version_removed", bucket=bucket.name, key=key, id=version.id)


def add(tx, bucket, key, content, content_type, tags, origin=None):
    """Make some content the current version of a key. The caller has checked the quota."""
    for old in displaced(bucket, key):
        remove(tx, bucket, key, old)
    version = Version(
        id=tx.new_id("v"),
        seq=tx.seq,
        created=tx.at,
        author=tx.by,
        size=content.size,
        etag=content.etag,
        chunks=content.chunks,
        content_type=content_type,
        tags=tags,
    )
    tx.emit("version_added", bucket=bucket.name, key=key, version=version.to_json(), origin=origin)
    return ObjectInfo.of(bucket.name, key, version)


def delete(tx, bucket, key):
    """Leave a key with no current version."""
    if bucket.current(key) is None:
        return
    if bucket.versioned:
        marker = Version(id=tx.new_id("v"), seq=tx.seq, created=tx.at, author=tx.by, marker=True)
        tx.emit("version_added", bucket=bucket.name, key=key, version=marker.to_json())
        return
    for version in displaced(bucket, key):
        remove(tx, bucket, key, version)
