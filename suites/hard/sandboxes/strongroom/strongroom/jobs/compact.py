"""Keeps the journal short, so that a store opens quickly."""

from dataclasses import dataclass

from strongroom import receipts
from strongroom.state import ROOT
from strongroom.storage import snapshots

KEPT_SNAPSHOTS = 2


@dataclass(frozen=True)
class Compaction:
    seq: int
    segments_removed: int


def _drop_leftovers(engine):
    with engine.write(ROOT) as tx:
        before = tx.at - receipts.LIFETIME
        old_receipts = any(receipt["at"] < before for receipt in tx.state.receipts.values())
        old_links = any(expires < tx.at for expires in tx.state.revoked.values())
        if old_receipts or old_links:
            tx.emit("leftovers_dropped", receipts_before=before)


def compact(store):
    """Write a snapshot, and remove the snapshots and journal files that are no longer needed."""
    disk = store.disk
    _drop_leftovers(store.engine)
    with store.engine.read() as state:
        snapshots.save(disk, state)
        sound = [seq for seq in snapshots.available(disk) if snapshots.is_sound(disk, seq)]
        kept = sound[-KEPT_SNAPSHOTS:]
        for seq in snapshots.available(disk):
            if seq not in kept:
                disk.remove(snapshots.snapshot_path(seq))
        removed = 0
        if len(kept) == KEPT_SNAPSHOTS:
            removed = store.engine.journal.drop_through(kept[0])
        return Compaction(state.seq, removed)
