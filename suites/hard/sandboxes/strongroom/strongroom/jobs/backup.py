"""Backups into a vault, which is a folder of its own: docs/backups.md."""

from dataclasses import dataclass

from strongroom import events
from strongroom.errors import Conflict, Invalid, MissingChunk, NotFound
from strongroom.state import State
from strongroom.storage import framing, settings, snapshots
from strongroom.storage.chunks import ChunkStore
from strongroom.storage.disk import as_disk

FOLDER = "sets"


@dataclass(frozen=True)
class BackupSet:
    number: int
    full: bool
    seq: int
    taken: int


def _path(number):
    return f"{FOLDER}/{number:06d}.set"


def _numbers(vault):
    return [int(name.removesuffix(".set")) for name in vault.list(FOLDER)]


def _load(vault, number):
    try:
        return framing.decode(vault.read(_path(number)), _path(number))
    except FileNotFoundError:
        raise NotFound(f"the vault has no set {number}") from None


def _describe(manifest):
    return BackupSet(manifest["number"], "state" in manifest, manifest["seq"], manifest["taken"])


def _chain(vault, number):
    """Return the manifests from the last full set up to this one."""
    chain = [_load(vault, number)]
    while "state" not in chain[0]:
        chain.insert(0, _load(vault, chain[0]["number"] - 1))
    return chain


def _state_of(chain):
    state = State.from_json(chain[0]["state"])
    for manifest in chain[1:]:
        for record in manifest["records"]:
            events.apply(state, record)
    return state


def _digests_in_state(state):
    return {digest for _, _, version in state.versions() for digest, _ in version.chunks}


def _digests_in_records(records):
    digests = set()
    for record in records:
        for event in record["events"]:
            if event["type"] == "version_added":
                digests.update(digest for digest, _ in event["version"]["chunks"])
    return digests


def sets(vault):
    """Describe the sets in a vault, oldest first."""
    vault = as_disk(vault)
    return [_describe(_load(vault, number)) for number in _numbers(vault)]


def backup(store, vault, *, full=False):
    """Add a set to the vault."""
    vault = as_disk(vault)
    with vault.lock():
        earlier = [_load(vault, number) for number in _numbers(vault)]
        if earlier and earlier[-1]["settings"]["id"] != store.settings.id:
            raise Conflict("this vault belongs to another store")
        manifest = {
            "number": earlier[-1]["number"] + 1 if earlier else 1,
            "taken": store.clock.now(),
            "settings": store.settings.to_json(),
        }
        with store.engine.read() as state:
            manifest["seq"] = state.seq
            if full or not earlier:
                manifest["state"] = state.to_json()
                digests = _digests_in_state(state)
            else:
                manifest["records"] = list(store.engine.journal.records(earlier[-1]["seq"]))
                digests = _digests_in_records(manifest["records"])
        for other in earlier:
            digests.difference_update(other["chunks"])
        manifest["chunks"] = sorted(digests)
        vault.write(_path(manifest["number"]), framing.encode(manifest))
        copies = ChunkStore(vault, store.settings.chunk_size)
        for digest in manifest["chunks"]:
            try:
                copies.add(store.chunks.read(digest))
            except MissingChunk:
                continue  # written and purged since the last set
        return _describe(manifest)


def restore(vault, place, number=None):
    """Make a store in an empty folder, as it was at a set: by default the latest."""
    vault = as_disk(vault)
    disk = as_disk(place)
    with vault.lock():
        if disk.exists(settings.PATH):
            raise Conflict(f"{disk.root} already holds a store")
        if number is None:
            number = max(_numbers(vault), default=1)
        chain = _chain(vault, number)
        state = _state_of(chain)
        values = {**chain[-1]["settings"], "epoch": settings.new_token()}
        copies = ChunkStore(vault, values["chunk_size"])
        chunks = ChunkStore(disk, values["chunk_size"])
        for digest in sorted(_digests_in_state(state)):
            chunks.add(copies.read(digest))
        snapshots.save(disk, state)
        first = {"seq": state.seq + 1, "at": state.at, "by": "root", "events": []}
        disk.write(f"journal/{first['seq']:012d}.log", framing.encode(first))
        settings.create(disk, **values)
        return _describe(chain[-1])


def prune(vault, keep):
    """Remove what the latest `keep` sets do not need. Return the numbers of the sets that went."""
    if keep < 1:
        raise Invalid("keep at least one set")
    vault = as_disk(vault)
    with vault.lock():
        numbers = _numbers(vault)
        if not numbers:
            return []
        oldest = _chain(vault, numbers[-keep:][0])[0]["number"]
        dropped = [number for number in numbers if number < oldest]
        copies = ChunkStore(vault, 1)
        for number in dropped:
            for digest in _load(vault, number)["chunks"]:
                copies.remove(digest)
            vault.remove(_path(number))
        return dropped
