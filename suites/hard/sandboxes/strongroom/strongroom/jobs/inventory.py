"""A CSV of every version in a bucket, for auditors."""

import csv
import json

from strongroom import access
from strongroom.clock import iso

COLUMNS = ("key", "version", "state", "size", "etag", "created", "author", "held", "tags")


def _state_of(version, history):
    if version.marker:
        return "marker"
    if version is history[-1]:
        return "current"
    return "earlier"


def write_inventory(session, bucket, file, prefix=""):
    """Write the versions under a prefix, as they all were at one moment. Return how many."""
    rows = []
    with session.store.engine.read() as state:
        access.require(state, session.user, access.READ, bucket, prefix)
        for key, history in sorted(state.bucket(bucket).objects.items()):
            if not key.startswith(prefix):
                continue
            for version in history:
                rows.append(
                    [
                        key,
                        version.id,
                        _state_of(version, history),
                        version.size,
                        version.etag,
                        iso(version.created),
                        version.author,
                        "yes" if version.held else "no",
                        json.dumps(version.tags, sort_keys=True),
                    ]
                )
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(rows)
    return len(rows)
