"""The cached tar archives that fill a sandbox.

Each entry has a record of its archives' digests. They are checked when a process first uses the entry, and a damaged
entry is made again.
"""

from __future__ import annotations

import json
import re
import tarfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from filelock import FileLock

from scorecard.errors import SandboxError
from scorecard.files import tree
from scorecard.files.store import sha256
from scorecard.files.tar import write_tar
from scorecard.protocols import Layer, Store
from scorecard.records import Tree
from scorecard.util import codec
from scorecard.util.atomic import replacing
from scorecard.util.caches import cache_folder, mark_used, trim_cache, writing_to_cache

_HEAVY_FILE = 1 << 20
# What an installer notes about its own run, and so differs between two installs of the same packages.
_BOOKKEEPING = re.compile(
    r"\.pyc$|(^|/)(\.package-lock\.json|\.modules\.yaml|\.pnpm/lock\.yaml|\.pnpm-workspace-state[^/]*"
    r"|\.yarn-integrity|\.yarn-state\.yml|\.yarn-install-state\.gz)$"
)


class DamagedCache(SandboxError):
    """A cached archive changed or went after it was checked. Making the start again mends that."""


@dataclass(frozen=True)
class Packed:
    digest: str
    size: int
    removed: tuple[str, ...] = ()
    is_whole: bool = False  # it replaces the layers under it
    holder: str = ""  # the key of the entry that has the file, if that is another


@dataclass(frozen=True)
class Cached:
    """An entry of the cache: some archives, by name."""

    key: str
    made_at: float = 0.0
    archives: dict[str, Packed] = field(default_factory=dict)

    def write(
        self, name: str, write: Callable[[IO[bytes]], object], removed: Sequence[str] = (), *, is_whole: bool = False
    ) -> None:
        """Add an archive to an entry that is being made."""
        path = _path(self.key, f"{name}.tar")
        with replacing(path) as sink:
            write(sink)
        self.archives[name] = Packed(_digest_of(path), path.stat().st_size, tuple(removed), is_whole)

    def share(self) -> None:
        """Store each archive of an entry that is being made only if no other entry has shared the same files.

        Most changes to a manifest, such as a new version number, leave what is installed as it was.
        """
        for name, packed in list(self.archives.items()):
            key = cache_key("shared", name, _contents_of(self.path_of(name)), packed.removed, packed.is_whole)
            holder = cached(key, partial(self._hand_over, name))
            self.path_of(name).unlink(missing_ok=True)
            self.archives[name] = replace(holder.archives[name], holder=key)

    def _hand_over(self, name: str, holder: Cached) -> None:
        holder.archives[name] = self.archives[name]
        self.path_of(name).replace(holder.path_of(name))

    def path_of(self, name: str) -> Path:
        """Give the file of one of the archives."""
        return _path(self.archives[name].holder or self.key, f"{name}.tar")

    def over(self, under: Layer | None, name: str, *, is_shared: bool = False) -> Layer | None:
        """Lay one of the archives, if the entry has it, over some others."""
        if not (packed := self.archives.get(name)):
            return under
        opener = partial(_open, self.path_of(name), packed.digest)
        if packed.is_whole:
            under = None
        return Layer(packed.digest, packed.size, opener, under, packed.removed, is_shared)


def cache_key(*parts: object) -> str:
    """Make a name that stands for some values."""
    return sha256(codec.dumps(parts).encode())


def cached(key: str, make: Callable[[Cached], object]) -> Cached:
    """Give the entry with a key, calling `make` to write it if need be. Others that want it meanwhile wait."""
    record = _path(key, "json")
    mark_used(record)
    if found := _sound(record):
        return found
    with writing_to_cache():
        record.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_path(key, "lock")):
            if found := _sound(record):
                return found
            made = Cached(key)
            make(made)
            made = replace(made, made_at=time.time())
            with replacing(record) as sink:
                sink.write(codec.dumps(made).encode())
    # Listing the cache after each of thousands of small sources would cost more than writing them.
    if made.archives.keys() != {"tree"} or made.archives["tree"].size >= _HEAVY_FILE:
        trim_cache()
    return made


def cached_layer(key: str, write: Callable[[IO[bytes]], object], under: Layer | None = None) -> Layer:
    """Give the layer with a key, calling `write` for its archive if need be."""
    layer = cached(key, lambda entry: entry.write("tree", write)).over(under, "tree")
    assert layer
    return layer


def tree_layer(ref: str | None, store: Store, under: Layer | None = None) -> Layer:
    """Give a stored tree as a layer."""
    return cached_layer(cache_key("tree", ref), lambda sink: write_tar(tree.load(ref, store), store, sink), under)


def files_layer(files: Tree, store: Store, under: Layer | None = None) -> Layer:
    """Give some files as a layer."""
    key = cache_key("files", tree.digest(files), sorted(files))
    return cached_layer(key, lambda sink: write_tar(files, store, sink), under)


def heavy_files(files: Tree) -> Tree:
    """Pick the large files. They seldom change, so they get layers of their own, which commits share."""
    return {path: entry for path, entry in files.items() if entry.size >= _HEAVY_FILE}


def commit_layers(files: Tree, store: Store, under: Layer | None) -> Layer:
    """Give a commit's files as layers, with the heavy ones apart."""
    heavy = heavy_files(files)
    if heavy:
        under = replace(files_layer(heavy, store, under), is_shared=True)
    return files_layer({path: entry for path, entry in files.items() if path not in heavy}, store, under)


def _sound(record: Path) -> Cached | None:
    try:
        entry = codec.load(Cached, json.loads(record.read_bytes()))
        for name, packed in entry.archives.items():
            if packed.holder:
                mark_used(_path(packed.holder, "json"))
            if _digest_of(entry.path_of(name)) != packed.digest:
                return None
    except (OSError, ValueError):
        return None
    return entry


def _contents_of(path: Path) -> str:
    """A digest of an archive's files, whatever their order and their times."""
    members = []
    with tarfile.open(path, "r:", encoding="utf-8") as archive:
        for member in archive:
            digest = ""
            if member.isfile() and not _BOOKKEEPING.search(member.name) and (file := archive.extractfile(member)):
                digest = sha256(file)
            members.append(ascii((member.name, member.type, member.mode, member.linkname, digest)))
    return cache_key(sorted(members))


def _digest_of(path: Path) -> str:
    status = path.stat()
    return _hash_once(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=1024)
def _hash_once(path: Path, version: object) -> str:
    with open(path, "rb") as file:
        return sha256(file)


def _open(path: Path, digest: str) -> IO[bytes]:
    if not path.exists() or _digest_of(path) != digest:
        raise DamagedCache(f"{path} was damaged or removed during the run. Run again, and it will be made again.")
    return open(path, "rb")


def _path(key: str, ending: str) -> Path:
    return cache_folder("starts") / f"{key}.{ending}"
