"""Keeps layers unpacked in the cache, for sandboxes on this machine to mount.

A layer may have been packed by code in a sandbox, so nothing in it is trusted to stay inside its folder.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import stat
import tarfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from scorecard.errors import SandboxError
from scorecard.files import tree
from scorecard.protocols import Layer
from scorecard.records import Json
from scorecard.sandbox.backend import alone, key_of
from scorecard.sandbox.owner import remove_folder
from scorecard.util.atomic import replacing
from scorecard.util.caches import cache_folder, mark_used, trim_cache, writing_to_cache

_REST = 20  # times as long as a look at a folder took, before the next one that can be spared


@dataclass(eq=False)
class Unpacked:
    """A folder of the cache, and its description at the time when it was found sound."""

    folder: Path
    description: Json
    is_damaged: bool = False
    _next_look: float = 0.0

    def look(self, *, thorough: bool) -> None:
        """Find out whether it has been damaged since. Unless `thorough`, a large one is listed only now and then."""
        if self.is_damaged or not (thorough or time.monotonic() >= self._next_look):
            return
        began = time.thread_time()
        try:
            self.is_damaged |= _describe(self.folder) != self.description
        except OSError:
            self.is_damaged = True
        self._next_look = time.monotonic() + _REST * (time.thread_time() - began)


class Unpacker:
    """Checks each folder against its record once, and unpacks it again if they differ or it is later found damaged."""

    def __init__(self) -> None:
        self._checked: dict[Path, Unpacked] = {}

    def unpack(self, layer: Layer) -> Unpacked:
        """Give a folder that holds the layer's own files."""
        folder = cache_folder("unpacked") / key_of(layer.key)
        if found := self._still_sound(folder):
            return found
        record = folder.with_suffix(".json")
        mark_used(record)
        with writing_to_cache(), alone(folder.name):
            if found := self._still_sound(folder):
                return found
            if not _matches(folder, record):
                record.unlink(missing_ok=True)
                remove_folder(folder)
                folder.mkdir(parents=True)
                with layer.open() as archive:
                    extract(archive, folder)
                with replacing(record) as sink:
                    sink.write(json.dumps(_describe(folder)).encode())
                trim_cache()
            found = self._checked[folder] = Unpacked(folder, json.loads(record.read_bytes()))
        return found

    def _still_sound(self, folder: Path) -> Unpacked | None:
        found = self._checked.get(folder)
        if found and not folder.exists():
            found.is_damaged = True
        if found and not found.is_damaged:
            return found
        return None


def extract(source: IO[bytes], folder: Path) -> None:
    """Unpack files, folders and links into an empty folder, and refuse an archive that would write outside it.

    Links come last, so that nothing can be written through one. `tarfile`'s own filters are missing from the first
    releases of Python 3.11, and the strict one refuses the absolute links that every virtual environment has.
    """
    links: list[tuple[str, tarfile.TarInfo]] = []
    folders: list[tuple[str, tarfile.TarInfo]] = []
    try:
        with tarfile.open(fileobj=source, mode="r:", encoding="utf-8") as archive:
            for member in archive:
                if member.name in (".", "./"):
                    continue
                path = _inside(folder, member.name)
                os.makedirs(path if member.isdir() else os.path.dirname(path), exist_ok=True)
                if member.isdir():
                    folders.append((path, member))
                elif member.issym():
                    links.append((path, member))
                elif member.islnk():
                    _link_again(path, _inside(folder, member.linkname), links)
                elif member.isfile() and (content := archive.extractfile(member)):
                    with open(path, "wb") as file:
                        shutil.copyfileobj(content, file)
                    _set_details(path, member, stat.S_IRUSR)
        for path, member in links:
            os.symlink(member.linkname, path)
        for path, member in folders:
            _set_details(path, member, stat.S_IRWXU)
    except (tarfile.TarError, FileExistsError, FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
        raise SandboxError(f"Could not unpack a sandbox's files into {folder}: {error}") from error


def _inside(folder: Path, name: str) -> str:
    relative = name.removeprefix("./")
    if not tree.is_safe(relative):
        raise tarfile.TarError(f"{name!r:.200} leads out of the folder")
    return f"{folder}/{relative}"


def _link_again(path: str, first: str, links: list[tuple[str, tarfile.TarInfo]]) -> None:
    if os.path.isfile(first):
        os.link(first, path)
    else:
        links += [(path, member) for name, member in links if name == first][:1]


def _set_details(path: str, member: tarfile.TarInfo, least_mode: int) -> None:
    os.chmod(path, member.mode & 0o777 | least_mode)
    with suppress(OverflowError, ValueError):
        os.utime(path, (member.mtime, member.mtime))


def _matches(folder: Path, record: Path) -> bool:
    try:
        return bool(json.loads(record.read_bytes()) == _describe(folder))
    except (OSError, ValueError):
        return False


def _describe(folder: Path) -> Json:
    """The folder's size, and a digest that changes when anything in it is written, added or removed."""
    digest, size = hashlib.sha256(), 0
    pending = [str(folder)]
    while pending:
        with os.scandir(pending.pop()) as children:
            for child in sorted(children, key=lambda child: child.name):
                status = child.stat(follow_symlinks=False)
                digest.update(os.fsencode(f"{child.path}\0{status.st_mode} {status.st_size} {status.st_ctime_ns}\0"))
                size += status.st_size
                if stat.S_ISDIR(status.st_mode):
                    pending.append(child.path)
    return {"bytes": size, "listing": digest.hexdigest()}
