"""Records that release 1 wrote. They are translated as they are read, and stay as they are on the disk."""

from strongroom import names
from strongroom.errors import Corrupt
from strongroom.model import Version


def upgrade(record):
    """Return a record in today's form."""
    if "events" in record:
        return record
    translate = _OPERATIONS.get(record["op"])
    if translate is None:
        raise Corrupt(f"record {record['n']} has the unknown operation {record['op']!r}")
    return {
        "seq": record["n"],
        "at": record["ms"] // 1000,
        "by": "root",
        "events": translate(record),
    }


def _version(record, **fields):
    version = Version(id=f"r{record['n']}", seq=record["n"], created=record["ms"] // 1000, author="root", **fields)
    return version.to_json()


def _make_bucket(record):
    return [{"type": "bucket_created", "bucket": record["path"], "owner": "root", "versioned": True}]


def _put(record):
    bucket, key = names.split_path(record["path"])
    version = _version(
        record,
        size=record["bytes"],
        etag=record["blob"][:32],
        chunks=[[record["blob"], record["bytes"]]],
        content_type=record.get("mime", names.DEFAULT_TYPE),
        tags=dict(label.split("=", 1) for label in record.get("labels", [])),
    )
    return [{"type": "version_added", "bucket": bucket, "key": key, "version": version}]


def _remove(record):
    bucket, key = names.split_path(record["path"])
    return [{"type": "version_added", "bucket": bucket, "key": key, "version": _version(record, marker=True)}]


_OPERATIONS = {"mkbucket": _make_bucket, "put": _put, "rm": _remove}
