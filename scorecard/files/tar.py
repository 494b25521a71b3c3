"""Tar archives, which carry files into a sandbox and out of it."""

from __future__ import annotations

import io
import os
import tarfile
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import IO

from scorecard.files.tree import EMPTY_FOLDER, SOURCE_TIME, Matcher, folders_of, is_safe, parents
from scorecard.protocols import Store
from scorecard.records import Entry, Tree

Member = tuple[tarfile.TarInfo, IO[bytes] | None]  # a header, and a file's content


def write_tar(
    tree: Tree, store: Store, sink: IO[bytes], mtime: float = SOURCE_TIME, times: Mapping[str, float] | None = None
) -> None:
    """Write a stored tree with its folders. A path is dated by `times`, or else to the second of `mtime`."""

    def members() -> Iterator[Member]:
        folders = dict.fromkeys(folders_of(tree), EMPTY_FOLDER)
        for path, entry in sorted({**tree, **folders}.items()):
            header = _header(path, entry, mtime)
            if times and path in times:
                header.mtime = times[path]
            if entry.digest:
                with store.open(entry.digest) as content:
                    yield header, content
            else:
                yield header, None

    _write(members(), sink)


def tar_of(files: Mapping[str, bytes | None], uid: int = 0, gid: int = 0, folder_mode: int = 0o755) -> IO[bytes]:
    """Pack small files in memory. A content of None is a folder, and a file that begins with `#!` is executable."""
    members: list[Member] = []
    for path, content in files.items():
        if content is None:
            entry = Entry("dir", folder_mode)
        else:
            entry = Entry("file", 0o755 if content.startswith(b"#!") else 0o644, len(content))
        header = _header(path.lstrip("/"), entry, time.time())
        header.uid, header.gid = uid, gid
        members.append((header, io.BytesIO(content or b"")))
    sink = io.BytesIO()
    _write(members, sink)
    sink.seek(0)
    return sink


def write_files(files: Mapping[str, IO[bytes]], sink: IO[bytes], mtime: float) -> None:
    """Write plain files in the order given, from seekable streams. Unpacking makes their folders."""
    members: list[Member] = []
    for path, content in files.items():
        size = content.seek(0, os.SEEK_END)
        content.seek(0)
        members.append((_header(path, Entry("file", 0o644, size), mtime), content))
    _write(members, sink)


def with_folders(files: Mapping[str, bytes]) -> dict[str, bytes | None]:
    """Add the folders that hold these files, each before its contents."""
    folders = {parent for path in files for parent in parents(path)}
    return {path: files.get(path) for path in sorted({*files, *folders})}


def _header(path: str, entry: Entry, mtime: float) -> tarfile.TarInfo:
    header = tarfile.TarInfo(path)
    header.mode = entry.mode
    header.mtime = int(mtime)
    if entry.kind == "link":
        header.type = tarfile.SYMTYPE
        header.linkname = entry.target or ""
    elif entry.kind == "dir":
        header.type = tarfile.DIRTYPE
    else:
        header.size = entry.size
    return header


def _write(members: Iterable[Member], sink: IO[bytes]) -> None:
    with tarfile.open(fileobj=sink, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
        for header, content in members:
            # Only the PAX format holds a fraction of a second, but a `tar` may recode the names in it.
            if header.mtime % 1 and (header.name + header.linkname).isascii():
                archive.format = tarfile.PAX_FORMAT
            else:
                archive.format = tarfile.GNU_FORMAT
            archive.addfile(header, content)


def read_tar(source: IO[bytes], store: Store, wanted: Matcher = lambda path: True) -> dict[str, Entry]:
    """Store the entries of a seekable tar archive, or of several end to end, but for devices and sockets."""
    tree: dict[str, Entry] = {}
    if not source.read(1):
        return tree
    source.seek(0)
    with tarfile.open(fileobj=source, mode="r:", ignore_zeros=True, encoding="utf-8") as archive:
        for member in archive:
            path = member.name.removeprefix("./")
            if not is_safe(path) or not wanted(path + "/" if member.isdir() else path):
                continue
            if member.isdir():
                tree[path] = EMPTY_FOLDER
            elif member.issym():
                tree[path] = Entry("link", 0o777, target=member.linkname)
            elif member.islnk() and (twin := tree.get(member.linkname.removeprefix("./"))):
                tree[path] = twin
            elif (member.isfile() or member.islnk()) and (content := archive.extractfile(member)):
                size = content.seek(0, os.SEEK_END)  # a hard link's header says 0
                content.seek(0)
                tree[path] = Entry("file", member.mode & 0o777, size, store.put(content))
    return tree
