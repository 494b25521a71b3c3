"""Where scorecard keeps what it can make again, and how that is kept within a size limit.

An entry is all that stands in one of the cache's folders under one name, up to the first dot. A process lists the
entries that it uses in a file that it holds locked, so that no other process removes them while it lives.
"""

from __future__ import annotations

import errno
import fcntl
import json
import os
import re
import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from scorecard.errors import UsageError

# What scorecard names the things that it makes in each folder of the cache. Nothing else there is ours to remove.
_OUR_NAMES = {
    "starts": r"[0-9a-f]{64}\.(([\w-]+\.)?tar|json|lock|part)",
    "unpacked": r"[0-9a-f]{32}(\.json|\.partial)?",
    "agents": r"[0-9a-f]{32}\.(tar|json|lock|part)",
    "images": r"[0-9a-f]{32}\.\d+",  # empty files, named for an image in an engine and its size
    "proofs": r"[0-9a-f]{64}\.json",
    "locks": r"[0-9a-f]{32}|ports",
    "in-use": r"[0-9a-f]{32}|\.lock",
}
_HALF_WRITTEN = r"\.[0-9a-f]{32}\.part"
FOLDERS = tuple(_OUR_NAMES)
_LARGE_FOLDERS = ("starts", "unpacked", "agents")
DEFAULT_LIMIT = "20g"
_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.EEXIST)

_lists: dict[Path, tuple[IO[str], set[str]]] = {}
_listing = threading.Lock()


@dataclass
class _CacheEntry:
    paths: list[Path] = field(default_factory=list)
    size: int = 0
    used: float = 0


def cache_folder(name: str = "") -> Path:
    """Give the path of the cache, or of one of its `FOLDERS`."""
    if name and name not in FOLDERS:
        raise ValueError(f"{name} is not among the cache's folders")
    if chosen := os.environ.get("SCORECARD_CACHE"):
        return Path(chosen).absolute() / name
    import platformdirs

    return platformdirs.user_cache_path("scorecard") / name


def cache_limit() -> int:
    """Give the size in bytes above which the entries that were used least recently are removed."""
    written = os.environ.get("SCORECARD_CACHE_LIMIT") or DEFAULT_LIMIT
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([kmgt])(?:i?b)?", written.strip().lower())
    if not found:
        raise UsageError(f"SCORECARD_CACHE_LIMIT is `{written[:40]}`. Give a size such as `500m` or `50g`.")
    return int(float(found[1]) * 1024 ** ("kmgt".index(found[2]) + 1))


def cache_size() -> int:
    """Add up the bytes that scorecard keeps in the cache."""
    return sum(entry.size for entry in _entries(FOLDERS).values())


@contextmanager
def writing_to_cache() -> Iterator[None]:
    """Turn a failure to write into a message that names the cache and the remedy."""
    try:
        yield
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
        remedy = "Make it a folder that you can write"
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            remedy = "Free some space, as with `scorecard clean`"
        raise UsageError(
            f"Cannot write to the cache, {cache_folder()}: {error.strerror}. "
            f"{remedy}, or name another folder with SCORECARD_CACHE."
        ) from error


def mark_used(path: Path) -> None:
    """Note that a file's entry was used just now, and keep it for as long as this process lives."""
    name = _name_of(path)
    with suppress(OSError), _listing:  # nothing can be removed from a cache that cannot be written
        folder = cache_folder("in-use")
        if folder not in _lists or not os.path.exists(_lists[folder][0].name):
            with _alone():
                file = (folder / uuid.uuid4().hex).open("x", encoding="utf-8")  # its lock lasts while it is open
                fcntl.flock(file, fcntl.LOCK_EX)
            _lists[folder] = file, set()
        listing, names = _lists[folder]
        if name not in names:
            with _alone():
                print(name, file=listing, flush=True)
            names.add(name)
        os.utime(path)


def trim_cache() -> None:
    """Remove the entries that were used least recently until the cache is within its limit, sparing those in use."""
    _trim(_entries(_LARGE_FOLDERS))


def keep_image(key: str, size: int) -> list[str]:
    """Note the size of an image that an engine keeps for us, and give the keys of those that it should now remove."""
    folder = cache_folder("images")
    with writing_to_cache():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{key}.{size}").touch()
    use_image(key)
    entries = _entries(("images",))
    for entry in entries.values():
        entry.size = max(int(path.suffix[1:]) for path in entry.paths)
    return [name.partition("/")[2] for name in _trim(entries)]


def use_image(key: str) -> None:
    """Note that an image from `keep_image` was used just now."""
    for path in cache_folder("images").glob(f"{key}.*"):
        mark_used(path)


def _trim(entries: dict[str, _CacheEntry]) -> list[str]:
    removed = []
    excess = sum(entry.size for entry in entries.values()) - cache_limit()
    with suppress(OSError), _alone():
        in_use = _in_use()
        for name, entry in sorted(entries.items(), key=lambda item: item[1].used):
            if excess > 0 and name not in in_use:
                excess -= entry.size
                # The record goes first, so that what a kill leaves of an entry is not taken for the whole.
                for path in sorted(entry.paths, key=lambda path: path.suffix != ".json"):
                    remove_cached(path)
                removed.append(name)
    return removed


def our_paths(name: str) -> list[Path]:
    """List what scorecard made in one of the cache's `FOLDERS`, which the user may share with files of their own."""
    ours = re.compile(f"{_OUR_NAMES[name]}|{_HALF_WRITTEN}")
    return [path for path in cache_folder(name).glob("*") if ours.fullmatch(path.name)]


def remove_cached(path: Path) -> None:
    """Remove a file or a folder of the cache, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _alone() -> Iterator[None]:
    folder = cache_folder("in-use")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _in_use() -> set[str]:
    names = set()
    for path in our_paths("in-use"):
        if path.name.startswith("."):
            continue
        with open(path, encoding="utf-8", errors="replace") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                names.update(file.read().split())
            else:
                path.unlink()
    return names


def _name_of(path: Path) -> str:
    return f"{path.parent.name}/{path.name.partition('.')[0]}"


def _entries(folders: tuple[str, ...]) -> dict[str, _CacheEntry]:
    entries: dict[str, _CacheEntry] = {}
    for folder in folders:
        for path in our_paths(folder):
            if not path.name.startswith("."):
                with suppress(OSError):  # another process may have removed it
                    entry = entries.setdefault(_name_of(path), _CacheEntry())
                    entry.paths.append(path)
                    entry.size += _size_of(path)
                    entry.used = max(entry.used, path.lstat().st_mtime)
    return entries


def _size_of(path: Path) -> int:
    if not path.is_dir():
        return path.lstat().st_size
    with suppress(OSError, ValueError, LookupError, TypeError):
        return int(json.loads(path.with_suffix(".json").read_bytes())["bytes"])
    return sum(os.lstat(os.path.join(parent, name)).st_size for parent, _, names in os.walk(path) for name in names)
