"""Removes the chunks that nothing refers to."""

from dataclasses import dataclass

from strongroom.clock import DAY

ACTIVE_UPLOAD = 7 * DAY


@dataclass(frozen=True)
class Collection:
    kept: int
    removed: int


def _in_use(state, now):
    digests = set()
    for _, _, version in state.versions():
        digests.update(digest for digest, _ in version.chunks)
    for upload in state.uploads.values():
        if now - upload.started < ACTIVE_UPLOAD:
            for part in upload.parts.values():
                digests.update(digest for digest, _ in part["chunks"])
    return digests


def collect(store, *, dry_run=False):
    """Free the space of content that is no longer needed."""
    with store.engine.read() as state:
        used = _in_use(state, store.clock.now())
    stored = store.chunks.digests()
    unused = [digest for digest in stored if digest not in used]
    if not dry_run:
        for digest in unused:
            store.chunks.remove(digest)
    return Collection(kept=len(stored) - len(unused), removed=len(unused))
