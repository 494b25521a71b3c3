"""Turns journal records into the changes that consumers see."""

from strongroom.errors import CursorExpired, Invalid
from strongroom.model import Change, Changes

HOUSEKEEPER = "(lifecycle)"
MAX_LIMIT = 10_000

_KINDS = {
    "bucket_created": "bucket_created",
    "bucket_deleted": "bucket_deleted",
    "version_removed": "purged",
    "tags_set": "tagged",
}


def changes_in(record):
    """Yield the changes that one transaction made."""
    common = {"seq": record["seq"], "at": record["at"], "by": record["by"]}
    for event in record["events"]:
        if event["type"] == "version_added":
            version = event["version"]
            yield Change(
                kind="deleted" if version["marker"] else "written",
                bucket=event["bucket"],
                key=event["key"],
                version=version["id"],
                origin=event.get("origin"),
                **common,
            )
        elif event["type"] in _KINDS:
            yield Change(
                kind=_KINDS[event["type"]],
                bucket=event["bucket"],
                key=event.get("key"),
                version=event.get("id"),
                **common,
            )


def read(journal, state, after, limit, wanted, housekeeping=False):
    """Return the changes after a cursor for which `wanted` is true. The caller holds the lock."""
    if not 1 <= limit <= MAX_LIMIT:
        raise Invalid(f"limit is from 1 to {MAX_LIMIT}")
    if after > state.seq or not journal.reaches(after):
        raise CursorExpired(f"the feed cannot continue from {after}")
    found = []
    for record in journal.records(after):
        if record["by"] == HOUSEKEEPER and not housekeeping:
            continue
        found.extend(change for change in changes_in(record) if wanted(change))
        if len(found) >= limit:
            return Changes(found[:limit], record["seq"], record["seq"] < state.seq)
    return Changes(found, state.seq, False)
