"""Trees of files by digest: read from a folder, compared, changed, and written out again."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from scorecard.errors import ArchiveError, TooLarge
from scorecard.protocols import Store
from scorecard.records import SCHEMA, Changes, Entry, Json, Tree

MAX_BYTES = 2 << 30
MAX_FILES = 200_000
SOURCE_TIME = 1_577_836_800  # every source file has this time, so that two starts are alike
EMPTY_FOLDER = Entry("dir", 0o755)
# In `ignore`, this stands for a folder named `target` only where Cargo would have made it.
CARGO_TARGET = "cargo:target"

Matcher = Callable[[str], bool]


@lru_cache(maxsize=64)
def matcher(globs: tuple[str, ...]) -> Matcher:
    """Whether a path is, or is inside, something that the globs name, as in .gitignore. A folder ends in a slash."""
    import pathspec

    return pathspec.GitIgnoreSpec.from_lines(glob for glob in globs if glob != CARGO_TARGET).match_file


def exact_glob(path: str) -> str:
    """A glob that names one path from the top of a tree, whatever signs its name holds."""
    return "/" + re.sub(r"([][*?\\ ])", r"\\\1", path)


def ignorer(ignore: Sequence[str], exists: Callable[[str], bool]) -> Matcher:
    """Make a matcher for a task's `ignore`. `exists` says whether a path is in the tree."""
    matches = matcher(tuple(ignore))
    if CARGO_TARGET not in ignore:
        return matches
    return lambda path: (
        matches(path)
        or any(exists(path[: found.start()] + "Cargo.toml") for found in re.finditer(r"(?<![^/])target/", path))
    )


def scan(folder: Path, store: Store, ignore: Sequence[str] = ()) -> dict[str, Entry]:
    """Store a folder's files. Links are never followed, and of a mode only the executable bit is kept."""
    found = list(_walk(folder, ignorer(ignore, lambda path: (folder / path).exists())))
    tree: dict[str, Entry] = {}
    for path, status in found:
        if stat.S_ISDIR(status.st_mode):
            tree[path] = EMPTY_FOLDER
        elif stat.S_ISLNK(status.st_mode):
            tree[path] = Entry("link", 0o777, target=os.readlink(folder / path))
        elif stat.S_ISREG(status.st_mode):
            with open(folder / path, "rb") as file:
                mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
                tree[path] = Entry("file", mode, status.st_size, store.put(file))
    return tidy(tree)


def _walk(folder: Path, ignored: Matcher) -> Iterator[tuple[str, os.stat_result]]:
    files = size = 0
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as children:
            for child in children:
                status = child.stat(follow_symlinks=False)
                path, is_folder = prefix + child.name, stat.S_ISDIR(status.st_mode)
                if ignored(path + "/" if is_folder else path):
                    continue
                if is_folder:
                    pending.append(path + "/")
                else:
                    files, size = files + 1, size + status.st_size
                if files > MAX_FILES or size > MAX_BYTES:
                    limit = f"{MAX_FILES:,} files" if files > MAX_FILES else "2 GiB"
                    raise TooLarge(f"{folder} is past the limit of {limit}. Leave some of it out with `ignore`.")
                yield path, status


def file_entry(data: bytes, store: Store, mode: int = 0o644) -> Entry:
    """Store some bytes, and give the entry of a file that holds them."""
    return Entry("file", mode, len(data), store.put(data))


def parents(path: str) -> Iterator[str]:
    """Yield the folders that hold a path, innermost first."""
    while "/" in path:
        path = path.rpartition("/")[0]
        yield path


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of the paths, at any depth."""
    nearest = {path.rpartition("/")[0] for path in paths} - {""}
    return nearest.union(*map(parents, nearest))


def tidy(tree: Tree) -> dict[str, Entry]:
    """Sort a tree, and list a folder in it only when that is empty."""
    filled = folders_of(tree)
    return {path: tree[path] for path in sorted(tree) if path not in filled}


def is_safe(path: str) -> bool:
    """Whether a path stays inside its tree."""
    return "\0" not in path and all(part not in ("", ".", "..") for part in path.split("/"))


def digest(tree: Tree) -> str:
    """Hash a tree's paths, bytes, links and executable bits, which is what a git clone keeps."""
    rows = [
        [path, entry.kind, entry.digest or entry.target, entry.kind == "file" and bool(entry.mode & 0o100)]
        for path, entry in sorted(tree.items())
        if entry.kind != "dir"
    ]
    return hashlib.sha256(json.dumps(rows, separators=(",", ":")).encode()).hexdigest()


def entry_to_json(entry: Entry) -> Json:
    """Give an entry as the archive writes it."""
    fields = {"kind": entry.kind, "mode": f"{entry.mode:o}", "size": entry.size}
    if entry.digest:
        fields["digest"] = entry.digest
    elif entry.target:
        fields["target"] = entry.target
    return fields


def entry_from_json(path: str, data: Json) -> Entry:
    """Read an entry that the archive holds for a path."""
    if not is_safe(path):
        raise ArchiveError(f"The archive names a path outside its tree: {path!r}. It is damaged or was edited.")
    return Entry(data["kind"], int(data["mode"], 8) & 0o777, data["size"], data.get("digest"), data.get("target"))


def save(tree: Tree, store: Store) -> str:
    """Store the list of a tree's entries, and give its digest."""
    files = {path: entry_to_json(entry) for path, entry in sorted(tree.items())}
    return store.put(json.dumps({"schema": SCHEMA, "files": files}, separators=(",", ":")).encode())


def load(ref: str | None, store: Store) -> dict[str, Entry]:
    """Read a stored tree. None stands for an empty one."""
    if not ref:
        return {}
    files = json.loads(store.read(ref))["files"]
    return {path: entry_from_json(path, data) for path, data in files.items()}


def compare(before: Tree, after: Tree) -> dict[str, Entry | None]:
    """The changes that turn one tidy tree into another."""
    missing = before.keys() - after.keys()
    filled = folders_of(after) if missing else set()
    gone = {path: None for path in missing if not (before[path].kind == "dir" and path in filled)}
    # Most entries are the very same objects, which is far quicker to see than that they are equal.
    changed = {path: entry for path, entry in after.items() if (was := before.get(path)) is not entry and was != entry}
    return dict(sorted({**gone, **changed}.items()))


def apply(tree: Tree, changes: Changes) -> dict[str, Entry]:
    """The tree after some changes, each of which replaces whatever is in its way."""
    written = {path: entry for path, entry in changes.items() if entry is not None}
    leaves = {path for path, entry in written.items() if entry.kind != "dir"}
    replaced = tuple(f"{folder}/" for folder in leaves & folders_of(tree))
    kept = {path: entry for path, entry in tree.items() if path not in changes and not path.startswith(replaced)}
    return tidy(kept | written)


def write_folder(tree: Tree, store: Store, folder: Path) -> None:
    """Write a tree into a new or empty folder. Nothing is written through a link."""
    folder.mkdir(parents=True, exist_ok=True)
    # One at a time and outermost first, since Python makes missing parents by recursion, which a deep tree exhausts.
    for path in sorted({*folders_of(tree), *(path for path, entry in tree.items() if entry.kind == "dir")}):
        (folder / path).mkdir(exist_ok=True)
    # Links come last, since on a disk that ignores case `a/x` could otherwise pass through a link `A`.
    for path, entry in sorted(tidy(tree).items(), key=lambda item: item[1].kind == "link"):
        target = folder / path
        if entry.kind == "link":
            target.symlink_to(entry.target or "")
        elif entry.digest:
            with store.open(entry.digest) as content, open(target, "xb") as file:
                shutil.copyfileobj(content, file)
            target.chmod(entry.mode)


def objects_of(entries: Iterable[Entry | None]) -> set[str]:
    """Collect the digests of the files among some entries."""
    return {entry.digest for entry in entries if entry and entry.digest}
