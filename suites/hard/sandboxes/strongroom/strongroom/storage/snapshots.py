"""Snapshots: the whole state as it was after one transaction."""

from strongroom.errors import Corrupt
from strongroom.state import State
from strongroom.storage import framing

FOLDER = "snapshots"


def snapshot_path(seq):
    return f"{FOLDER}/{seq:012d}.snap"


def available(disk):
    """Return the sequence number of each snapshot, oldest first."""
    return [int(name.removesuffix(".snap")) for name in disk.list(FOLDER)]


def save(disk, state):
    disk.write(snapshot_path(state.seq), framing.encode(state.to_json()))


def load(disk, seq):
    path = snapshot_path(seq)
    return State.from_json(framing.decode(disk.read(path), path))


def is_sound(disk, seq):
    path = snapshot_path(seq)
    try:
        framing.decode(disk.read(path), path)
    except Corrupt:
        return False
    return True


def latest(disk):
    """Return the state in the newest snapshot that can be read, or an empty one."""
    for seq in reversed(available(disk)):
        try:
            return load(disk, seq)
        except Corrupt:
            continue
    return State()
