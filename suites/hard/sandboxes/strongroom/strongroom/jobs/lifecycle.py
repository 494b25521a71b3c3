"""Applies the buckets' lifecycle rules."""

from dataclasses import dataclass, field

from strongroom import names, rules, versions
from strongroom.errors import Held, QuotaExceeded
from strongroom.feed import HOUSEKEEPER


@dataclass
class Sweep:
    expired: int = 0
    archived: int = 0
    pruned: int = 0
    aborted: int = 0
    skipped: list = field(default_factory=list)


def _expire(tx, bucket, key, sweep):
    current = bucket.current(key)
    if current is None or current.held:
        return
    rule = rules.first_due(bucket.rules, "expire_days", key, current.tags, tx.at - current.created)
    if rule is None:
        return
    if "archive_to" in rule:
        archive = tx.state.bucket(rule["archive_to"])
        versions.check_room(archive, versions.growth_of(archive, key, current.size))
        content = versions.content_of(current)
        origin = names.join_path(bucket.name, key)
        versions.add(tx, archive, key, content, current.content_type, dict(current.tags), origin)
        sweep.archived += 1
    versions.delete(tx, bucket, key)
    sweep.expired += 1


def _prune(tx, bucket, key, sweep):
    history = bucket.objects.get(key, [])
    left = len(history)
    for version, successor in zip(history, history[1:]):
        age = tx.at - successor.created
        if not version.held and rules.first_due(bucket.rules, "history_days", key, version.tags, age):
            versions.remove(tx, bucket, key, version)
            sweep.pruned += 1
            left -= 1
    if left == 1 and len(history) > 1 and history[-1].marker:
        versions.remove(tx, bucket, key, history[-1])


def _abort_uploads(tx, sweep):
    for upload in tx.state.uploads.values():
        bucket = tx.state.bucket(upload.bucket)
        if rules.first_due(bucket.rules, "upload_days", upload.key, upload.tags, tx.at - upload.started):
            tx.emit("upload_closed", upload=upload.id)
            sweep.aborted += 1


def run(store):
    """Do all that is due, one object at a time, so that nobody waits long for the lock."""
    sweep = Sweep()
    with store.engine.read() as state:
        paths = []
        for bucket in state.buckets.values():
            if bucket.rules:
                paths.extend((bucket.name, key) for key in bucket.objects)
    for name, key in sorted(paths):
        for step in (_expire, _prune):
            try:
                with store.engine.write(HOUSEKEEPER) as tx:
                    if name in tx.state.buckets:
                        step(tx, tx.state.buckets[name], key, sweep)
            except (Held, QuotaExceeded) as error:
                sweep.skipped.append(str(error))
    with store.engine.write(HOUSEKEEPER) as tx:
        _abort_uploads(tx, sweep)
    return sweep
