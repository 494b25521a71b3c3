"""Looks for damage. It repairs nothing."""

from strongroom.errors import Corrupt
from strongroom.storage import snapshots


def _usage_problems(state):
    for bucket in state.buckets.values():
        actual = sum(version.size for history in bucket.objects.values() for version in history)
        actual += sum(upload.size for upload in state.uploads.values() if upload.bucket == bucket.name)
        if actual != bucket.used:
            yield f"{bucket.name} is charged {bucket.used} bytes and holds {actual}"


def _shape_problems(state):
    for bucket, key, version in state.versions():
        if version.size != sum(size for _, size in version.chunks):
            yield f"{bucket.name}/{key} {version.id}: the chunks do not add up to its size"
    for upload in state.uploads.values():
        if upload.bucket not in state.buckets:
            yield f"upload {upload.id} is for {upload.bucket}, which does not exist"


def _journal_problems(store):
    try:
        previous = None
        for record in store.engine.journal.records(0):
            if previous is not None and record["seq"] != previous + 1:
                yield f"the journal jumps from {previous} to {record['seq']}"
            previous = record["seq"]
    except Corrupt as error:
        yield str(error)
    for seq in snapshots.available(store.disk):
        if not snapshots.is_sound(store.disk, seq):
            yield f"{snapshots.snapshot_path(seq)} is damaged"


def _references(state):
    users = {}
    for bucket, key, version in state.versions():
        for digest, _ in version.chunks:
            users.setdefault(digest, f"{bucket.name}/{key} {version.id}")
    for upload in state.uploads.values():
        for number, part in upload.parts.items():
            for digest, _ in part["chunks"]:
                users.setdefault(digest, f"upload {upload.id} part {number}")
    return users


def check(store):
    """Return a sentence for each problem. Every chunk in use is read."""
    with store.engine.read() as state:
        problems = [*_usage_problems(state), *_shape_problems(state), *_journal_problems(store)]
        references = _references(state)
    for digest, user in sorted(references.items()):
        try:
            store.chunks.read(digest)
        except Corrupt as error:
            problems.append(f"{user}: {error}")
    return problems
