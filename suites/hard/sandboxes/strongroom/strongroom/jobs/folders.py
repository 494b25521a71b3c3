"""Keeps a prefix and a local folder alike, in one direction or the other."""

import hashlib
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Transfer:
    copied: list = field(default_factory=list)
    deleted: list = field(default_factory=list)
    unchanged: int = 0


def _local_files(folder):
    found = {}
    for parent, _, files in os.walk(folder):
        for name in sorted(files):
            path = Path(parent, name)
            if not path.is_symlink():
                found[path.relative_to(folder).as_posix()] = path
    return found


def _remote_files(session, bucket, prefix):
    return {info.key[len(prefix) :]: info for info in session.walk(bucket, prefix)}


def _same(session, path, info):
    if path.stat().st_size != info.size:
        return False
    with path.open("rb") as file:
        local = hashlib.file_digest(file, "sha256").hexdigest()
    if "-" not in info.etag:
        return local[:32] == info.etag
    reader = session.open(info.bucket, info.key, info.version)
    return local == hashlib.file_digest(reader, "sha256").hexdigest()


def push(session, folder, bucket, prefix="", *, delete=False):
    """Store the files that differ. With `delete`, also delete the objects that have no file."""
    transfer = Transfer()
    local = _local_files(folder)
    remote = _remote_files(session, bucket, prefix)
    for name, path in sorted(local.items()):
        if name in remote and _same(session, path, remote[name]):
            transfer.unchanged += 1
            continue
        with path.open("rb") as file:
            transfer.copied.append(session.put(bucket, prefix + name, file).key)
    if delete:
        for name in sorted(remote.keys() - local.keys()):
            session.delete(bucket, remote[name].key)
            transfer.deleted.append(remote[name].key)
    return transfer


def pull(session, folder, bucket, prefix="", *, delete=False):
    """Fetch the objects that differ. With `delete`, also remove the files that have no object."""
    transfer = Transfer()
    local = _local_files(folder)
    remote = _remote_files(session, bucket, prefix)
    for name, info in remote.items():
        if name in local and _same(session, local[name], info):
            transfer.unchanged += 1
            continue
        path = local.get(name, Path(folder, name.lstrip("/")))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(session.open(bucket, info.key, info.version), file)
        transfer.copied.append(info.key)
    if delete:
        for name in sorted(local.keys() - remote.keys()):
            local[name].unlink()
            transfer.deleted.append(prefix + name)
    return transfer
