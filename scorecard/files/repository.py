"""The files of a git repository with one commit, written without git.

Running `git add` in every sandbox would cost more than the rest of its start. These files are made once, are the same
on every machine, and are few whatever the size of the tree: its objects are one pack. The index holds the times that
the files will have in the sandbox, so even the first `git status` reads none of them.

The formats are those of gitformat-pack(5) and gitformat-index(5).
"""

from __future__ import annotations

import hashlib
import io
import os
import shutil
import struct
import tempfile
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO

from scorecard.files.tar import write_files
from scorecard.files.tree import SOURCE_TIME
from scorecard.protocols import Store, chunks
from scorecard.records import Entry, Tree

_NAME, _ADDRESS = "Developer", "developer@example.com"
_TYPE_CODES = {"commit": 1, "tree": 2, "blob": 3}
_FOLDER_MODE = 0o40000
_FAR = 1 << 31  # offsets from here on go in a table of their own
_IN_MEMORY = 4 << 20
# A file's inode and change time differ in each sandbox, so git must go by its size and modification time.
_CONFIG = f"""\
[core]
\trepositoryformatversion = 0
\tfilemode = true
\tlogallrefupdates = true
\tcheckStat = minimal
\ttrustctime = false
[user]
\tname = {_NAME}
\temail = {_ADDRESS}
"""
# The commit holds each file's exact bytes, which a conversion would make look changed.
_NO_CONVERSIONS = "* -text -filter -ident -working-tree-encoding\n"


@dataclass(frozen=True)
class _Tracked:
    mode: int
    size: int
    object_id: bytes


def write_repository(
    files: Tree,
    store: Store,
    times: Mapping[str, int],
    excluded: Sequence[str],
    sink: IO[bytes],
    packed_apart: Container[str] = (),
) -> None:
    """Write a tar archive of a `.git` whose one commit holds `files`.

    `times` are the modification times that the files will have, and `excluded` are globs that git is to ignore.
    The contents of the files in `packed_apart` are left to an archive from `write_pack`.
    """
    with ExitStack() as stack:
        pack = _Pack(stack.enter_context(_spool()))
        tracked = {}
        for path, entry in sorted(files.items()):
            if path in packed_apart:
                tracked[path] = _tracked_apart(entry, store)
            elif _can_hold(path, entry):
                tracked[path] = pack.add_file(entry, store)
        commit = pack.add("commit", _commit(_add_folders(tracked, pack)))
        packed = stack.enter_context(_spool())
        checksum = pack.write(packed)
        small = {
            f"objects/pack/pack-{checksum.hex()}.idx": pack.index(checksum),
            "index": _index(tracked, times),
            "info/exclude": _encode("".join(f"{glob}\n" for glob in excluded)),
            "refs/heads/main": f"{commit.hex()}\n".encode(),
            "config": _CONFIG.encode(),
        }
        if any(path.endswith(".gitattributes") for path in tracked):
            small["info/attributes"] = _NO_CONVERSIONS.encode()
        small["HEAD"] = b"ref: refs/heads/main\n"
        members = {f".git/objects/pack/pack-{checksum.hex()}.pack": packed}
        members |= {f".git/{name}": io.BytesIO(data) for name, data in small.items()}
        # Git distrusts the entry of a file that is as new as the index.
        write_files(members, sink, max(times.values(), default=SOURCE_TIME) + 1)


def write_pack(files: Tree, store: Store, sink: IO[bytes]) -> None:
    """Write a tar archive that adds the contents of some files to a repository, so that several can share it."""
    with _spool() as body, _spool() as packed:
        pack = _Pack(body)
        for _, entry in sorted(files.items()):
            pack.add_file(entry, store)
        checksum = pack.write(packed)
        name = f".git/objects/pack/pack-{checksum.hex()}"
        write_files({f"{name}.pack": packed, f"{name}.idx": io.BytesIO(pack.index(checksum))}, sink, SOURCE_TIME)


def _tracked_apart(entry: Entry, store: Store) -> _Tracked:
    hasher = hashlib.sha1(f"blob {entry.size}\0".encode(), usedforsecurity=False)
    with store.open(entry.digest or "") as content:
        for chunk in chunks(content):
            hasher.update(chunk)
    return _Tracked(_mode_of(entry), entry.size, hasher.digest())


def _mode_of(file: Entry) -> int:
    return 0o100755 if file.mode & 0o100 else 0o100644


class _Pack:
    """Git's objects, each once."""

    def __init__(self, body: IO[bytes]) -> None:
        self._body = body
        self._places: dict[bytes, tuple[int, int]] = {}  # by object id: its offset, and the CRC of its bytes

    def add_file(self, entry: Entry, store: Store) -> _Tracked:
        if not entry.digest:
            target = _encode(entry.target or "")
            return _Tracked(0o120000, len(target), self.add("blob", target))
        with store.open(entry.digest) as content:
            object_id = self._add("blob", entry.size, content)
        return _Tracked(_mode_of(entry), entry.size, object_id)

    def add(self, kind: str, data: bytes) -> bytes:
        return self._add(kind, len(data), io.BytesIO(data))

    def _add(self, kind: str, size: int, content: IO[bytes]) -> bytes:
        start, crc = self._body.tell(), 0

        def write(data: bytes) -> None:
            nonlocal crc
            crc = zlib.crc32(data, crc)
            self._body.write(data)

        hasher = hashlib.sha1(f"{kind} {size}\0".encode(), usedforsecurity=False)
        compressor = zlib.compressobj(1)
        write(_object_header(kind, size))
        for chunk in chunks(content):
            hasher.update(chunk)
            write(compressor.compress(chunk))
        write(compressor.flush())
        object_id = hasher.digest()
        if object_id in self._places:
            self._body.seek(start)
            self._body.truncate()
        else:
            self._places[object_id] = (12 + start, crc)  # the pack's header comes first
        return object_id

    def write(self, sink: IO[bytes]) -> bytes:
        """Write the pack, and return its checksum."""
        sink.write(b"PACK" + struct.pack(">II", 2, len(self._places)))
        self._body.seek(0)
        shutil.copyfileobj(self._body, sink)
        sink.seek(0)
        hasher = hashlib.sha1(usedforsecurity=False)
        for chunk in chunks(sink):
            hasher.update(chunk)
        sink.seek(0, os.SEEK_END)
        sink.write(hasher.digest())
        return hasher.digest()

    def index(self, checksum: bytes) -> bytes:
        """The table by which git finds an object in the pack."""
        ids = sorted(self._places)
        first_bytes = [object_id[0] for object_id in ids]
        fan_out = [bisect_right(first_bytes, byte) for byte in range(256)]
        crcs: list[int] = []
        offsets: list[int] = []
        far_offsets: list[int] = []
        for object_id in ids:
            offset, crc = self._places[object_id]
            crcs.append(crc)
            if offset < _FAR:
                offsets.append(offset)
            else:
                offsets.append(_FAR + len(far_offsets))
                far_offsets.append(offset)
        head = b"\xfftOc" + struct.pack(">257I", 2, *fan_out)
        places = struct.pack(f">{2 * len(ids)}I{len(far_offsets)}Q", *crcs, *offsets, *far_offsets)
        return _with_checksum(head + b"".join(ids) + places + checksum)


def _can_hold(path: str, entry: Entry) -> bool:
    return entry.kind != "dir" and ".git" not in path.lower().split("/")


def _add_folders(tracked: Mapping[str, _Tracked], pack: _Pack) -> bytes:
    """Add an object for each folder, the deepest first, and return the id of the top one."""
    rows: dict[str, dict[bytes, bytes]] = defaultdict(dict)  # by folder, then by the name that git sorts by
    rows[""] = {}
    for path, file in tracked.items():
        folder, _, name = path.rpartition("/")
        rows[folder][_encode(name)] = _row(file.mode, name, file.object_id)
        while (folder := folder.rpartition("/")[0]) not in rows:
            rows[folder] = {}
    object_id = b""
    for folder in sorted(rows, key=len, reverse=True):
        object_id = pack.add("tree", b"".join(row for _, row in sorted(rows[folder].items())))
        if folder:
            parent, _, name = folder.rpartition("/")
            rows[parent][_encode(name + "/")] = _row(_FOLDER_MODE, name, object_id)
    return object_id


def _row(mode: int, name: str, object_id: bytes) -> bytes:
    return _encode(f"{mode:o} {name}\0") + object_id


def _commit(tree_id: bytes) -> bytes:
    signature = f"{_NAME} <{_ADDRESS}> {SOURCE_TIME} +0000"
    return f"tree {tree_id.hex()}\nauthor {signature}\ncommitter {signature}\n\nInitial commit\n".encode()


def _index(tracked: Mapping[str, _Tracked], times: Mapping[str, int]) -> bytes:
    parts = [b"DIRC", struct.pack(">II", 2, len(tracked))]
    for path in sorted(tracked, key=_encode):
        file, name = tracked[path], _encode(path)
        time, size = times.get(path, 0) & 0xFFFFFFFF, file.size & 0xFFFFFFFF
        row = struct.pack(">8xI12xI8xI20sH", time, file.mode, size, file.object_id, min(len(name), 0xFFF)) + name
        parts.append(row + bytes(8 - len(row) % 8))
    return _with_checksum(b"".join(parts))


def _object_header(kind: str, size: int) -> bytes:
    header = bytearray([_TYPE_CODES[kind] << 4 | size & 0xF])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)


def _with_checksum(data: bytes) -> bytes:
    return data + hashlib.sha1(data, usedforsecurity=False).digest()


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _spool() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(_IN_MEMORY)
