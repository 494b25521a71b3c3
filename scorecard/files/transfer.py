"""Moves changes into a sandbox and out of it, with no more than BusyBox's tools."""

from __future__ import annotations

import io
import re
import shlex
import tempfile
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from stat import S_IFREG
from typing import IO

from scorecard.errors import SandboxCrashed, SandboxError, TooLarge
from scorecard.files import tree
from scorecard.files.store import HashingStore
from scorecard.files.tar import read_tar, write_tar
from scorecard.files.traces import Moment, Traces, read_traces
from scorecard.protocols import Sandbox, Store
from scorecard.records import Changes, Entry, Tree

MAX_CHANGES = 200_000_000
# Up to this size it is quicker to fetch a whole tree than to ask what changed in it.
_SMALL_FILES, _SMALL_BYTES = 300, 4 << 20
# Or macOS's tar adds files of its own, and GNU's reads a backslash in a name as an escape.
_PLAIN_TAR = "export COPYFILE_DISABLE=1 TAR_OPTIONS=--no-unquote"
_FEW_NAMES = 20_000  # bytes
_STAT = "xargs -0 stat -c '%i %s %f %Y %Z /%n//'"
_STAT_LINE = re.compile(rb"(\d+ (\d+) \w+ -?\d+ (\d+)) /\./(.*?)//\n", re.DOTALL)


def upload(
    sandbox: Sandbox,
    before: Tree,
    after: Tree,
    store: Store,
    mtime: float,
    newer: Collection[str] = (),
    times: Mapping[str, float] | None = None,
) -> None:
    """Turn a sandbox that holds `before` into one that holds `after`.

    What is written gets `mtime`, but for the files in `times`, which have their own, and those in `newer`, which are
    dated a second later. Both kinds are written even if they are the same.
    """
    times = {**(times or {}), **dict.fromkeys(newer, int(mtime) + 1)}
    changes = tree.compare(before, after)
    changes |= {path: after[path] for path in times if path in after and after[path].digest}
    written = {path: entry for path, entry in changes.items() if entry}
    doomed = {path for path, entry in changes.items() if not entry or entry.kind != "dir" or path in before}
    # tar replaces a file with a file by itself, which in most attempts saves a command.
    doomed -= {path for path, entry in written.items() if entry.digest and path in before and before[path].digest}
    if len(written) < len(changes):
        alive = {*after, *tree.folders_of(after)}
        doomed |= {parent for path in doomed for parent in tree.parents(path) if parent not in alive}
    if doomed and sandbox.get("xargs -0 rm -rf", io.BytesIO(), limit=1 << 20, stdin=_names(sorted(doomed))):
        raise SandboxError("Could not clear the way for changed files in the sandbox.")
    if written:
        with _spool() as archive:
            write_tar(written, store, archive, mtime, times)
            archive.seek(0)
            sandbox.put(archive, sandbox.workdir)


class Watcher:
    """Made while a sandbox holds `start`, to tell later what changed in it. If `live`, its processes run on."""

    def __init__(self, sandbox: Sandbox, start: Tree, ignore: Sequence[str], *, live: bool = False) -> None:
        self._sandbox = sandbox
        self._live = live
        self._ignore = ignore
        self._start = start
        self._size = sum(entry.size for entry in start.values())
        self.is_small = len(start) <= _SMALL_FILES and self._size <= _SMALL_BYTES
        self._ignored = tree.ignorer(ignore, start.__contains__)
        self._folders, self._files, taken = self._list(timed=True)
        self._began = Moment(taken, time.time())
        # As in git, a file written in the second of the listing could change again and look the same.
        self._settled = {path: mark for path, mark in self._files.items() if mark and int(mark.split()[-1]) < taken}

    def differences(self, *, read_all: bool) -> list[str]:
        """List the paths that are not as in `start`: by their bytes with `read_all`, else by name and size."""
        if read_all:
            known = {} if self.is_small else self._confirmed_inside()
            return list(tree.compare(self._start, self._fetch(self._folders, self._files, known, HashingStore())))
        sizes = {path: entry.size for path, entry in self._start.items() if entry.kind == "file"}
        expected = {path for path, entry in self._start.items() if entry.kind != "dir"}
        resized = [path for path, mark in self._files.items() if mark and path in sizes and sizes[path] != _size(mark)]
        return sorted({*resized, *expected.symmetric_difference(self._files)})

    def _confirmed_inside(self) -> Tree:
        """The files that the sandbox's own `sha256sum` finds as in `start`, which need not be fetched to be checked."""
        files = {
            path: entry
            for path, entry in self._start.items()
            if entry.digest and (mark := self._files.get(path)) and int(mark.split()[2], 16) == S_IFREG | entry.mode
        }
        sink = io.BytesIO()
        self._get("xargs -0 sha256sum; true", sink, 128 << 20, _names(files))
        lines = set(_path(sink.getvalue()).split("\n"))
        return {path: entry for path, entry in files.items() if f"{entry.digest}  ./{path}" in lines}

    def changes(self, store: Store) -> Changes:
        """Store what has changed since the start, but for ignored files and virtual environments."""
        try:
            return self._changes(store)
        except TooLarge:
            raise TooLarge(f"The changes are past the limit of 200 MB or 200,000 files.{self._bulk()}") from None

    def traces(self, changes: Changes) -> Traces | None:
        """Tell in which order the changes were written, and what was left out of them."""
        return read_traces(self._sandbox, self._began, self._start, changes, self._ignored)

    def _changes(self, store: Store) -> Changes:
        for last_try in (False, True):
            try:
                folders, files, _ = self._list()
                same = {path for path, mark in files.items() if self._settled.get(path) == mark}
                known = {path: self._start[path] for path in same if path in self._start}
                changes = tree.compare(self._start, self._fetch(folders, files, known, store, last_try and self._live))
                break
            except _Unreadable:
                if last_try:
                    raise SandboxCrashed("The agent left its folder, or the tools to read it, unusable.") from None
                self._sandbox.exec(f"mkdir -p {shlex.quote(self._sandbox.workdir)}; chmod -R u+rX .", timeout=60)
        if sum(entry.size for entry in changes.values() if entry) > MAX_CHANGES:
            raise TooLarge
        return changes

    def _bulk(self) -> str:
        """A sentence that names the folder or file that holds most of what was added, where that can be told."""
        sink = io.BytesIO()
        with suppress(TooLarge):  # what was listed by then is enough
            self._sandbox.get(f"find . {self._pruning()} -type f -print0 | {_STAT} 2>/dev/null", sink, limit=64 << 20)
        sizes = {_path(line[4]): int(line[2]) for line in _STAT_LINE.finditer(sink.getvalue())}
        # A file counts by its share of either limit.
        weights = {
            path: size + MAX_CHANGES // tree.MAX_FILES
            for path, size in sizes.items()
            if not self._ignored(path) and (path not in self._start or self._start[path].size != size)
        }
        if not weights:
            return ""
        return f" The largest part is `{_heaviest(weights)}`. If it is no part of the work, list it in `ignore`."

    def _list(self, *, timed: bool = False) -> tuple[list[str], dict[str, bytes], int]:
        """The folders, the files with what `stat` says of them if the tree is large, and if `timed`, the time there."""
        clock = "date +%s" if timed else "echo 0"
        find, files = f"find . {self._pruning()}", r"\( -type f -o -type l \) -print0"
        if self.is_small:  # a file is named twice and a folder once, which saves a second `find`
            listing = f"exec {find} -type d -print0 -o {files} -print0"
        else:
            listing = f"{find} -type d -print0 && printf '\\0' && {find} {files} | {_STAT} 2>/dev/null; true"
        sink = io.BytesIO()
        self._get(f"{clock} && {listing}", sink, 64 << 20)
        seconds, _, rest = sink.getvalue().partition(b"\n")
        if self.is_small:
            mentions = Counter(rest.split(b"\0")[:-1])
            folders = [name for name, count in mentions.items() if count == 1]
            marks = {_path(name[2:]): b"" for name, count in mentions.items() if count > 1}
        else:
            named, _, rest = rest.partition(b"\0\0")
            folders = named.split(b"\0")
            marks = {_path(line[4]): line[1] for line in _STAT_LINE.finditer(rest)}
            if not marks:
                self.is_small = True  # this `stat` is another kind, as on macOS
                return self._list(timed=timed)
        ignore = (*self._virtual_environments(marks), *self._ignore)  # first, so that `!NAME` takes one back
        start = self._start  # a function that held `self` would keep these long lists alive after the attempt
        self._ignored = tree.ignorer(ignore, lambda path: path in marks or path in start)
        kept = {path: mark for path, mark in marks.items() if path in self._start or not self._ignored(path)}
        if len(kept) > len(self._start) + tree.MAX_FILES:
            raise TooLarge
        names = (_path(name[2:]) for name in folders[1:])
        return [name for name in names if not self._ignored(name + "/")], kept, int(seconds)

    def _virtual_environments(self, files: Mapping[str, bytes]) -> list[str]:
        """Globs for the new folders that venv, virtualenv, uv or conda made, whatever their names."""
        folders = set()
        for path in files:
            if path.endswith("/pyvenv.cfg") and path.replace("pyvenv.cfg", "bin/python") in files:
                folders.add(path.removesuffix("/pyvenv.cfg"))
            elif path.endswith("/conda-meta/history"):
                folders.add(path.removesuffix("/conda-meta/history"))
        if folders:
            folders -= tree.folders_of(self._start)
        return [f"{tree.exact_glob(folder)}/" for folder in sorted(folders)]

    def _pruning(self) -> str:
        """Keeps `find` out of the large ignored folders. The exact globs are applied to what it prints."""
        if any(glob.startswith("!") for glob in self._ignore):
            return ""
        tests = [f"-name {glob.rstrip('/')}" for glob in self._ignore if re.fullmatch(r"[\w.][\w.-]*/?", glob)]
        if tree.CARGO_TARGET in self._ignore and "Cargo.toml" in self._start:
            tests.append("-path ./target")
        if not tests:
            return ""
        return f"-type d \\( {' -o '.join(tests)} \\) -prune -o"

    def _fetch(
        self, folders: list[str], files: dict[str, bytes], known: Tree, store: Store, moving: bool = False
    ) -> dict[str, Entry]:
        found = {**dict.fromkeys(folders, tree.EMPTY_FOLDER), **known}
        if wanted := [path for path in files if path not in known]:
            limit = MAX_CHANGES + self._size + 4096 * len(wanted) + (1 << 20)
            with _spool() as archive:
                command, names = "xargs -0 tar cf -", _names(wanted)
                if len(names) < _FEW_NAMES:  # sending them apart would cost as much as the command itself
                    command, names = shlex.join(["tar", "cf", "-", *(f"./{path}" for path in wanted)]), b""
                # tar fails on a file that grows or goes as it is read, like a server's log.
                command = f"{command} || [ $? -le 123 ]" if moving else f"exec {command}"
                self._get(f"{_PLAIN_TAR}; {command}", archive, limit, names)
                archive.seek(0)
                found |= read_tar(archive, store)
        return tree.tidy(found)

    def _get(self, command: str, sink: IO[bytes], limit: int, stdin: bytes = b"") -> None:
        if self._sandbox.get(command, sink, limit=limit, stdin=stdin):
            raise _Unreadable("Could not read the task's folder. The image needs `find`, `xargs` and `tar`.")


class _Unreadable(SandboxError):
    pass


def _heaviest(weights: Mapping[str, int]) -> str:
    """The heaviest folder or file at the top, or the deepest one in it that has nearly all of its weight."""
    found = ""
    while not found or found.endswith("/"):
        children: Counter[str] = Counter()
        for path, weight in weights.items():
            if path.startswith(found):
                name, slash, _ = path.removeprefix(found).partition("/")
                children[found + name + slash] += weight
        child, weight = children.most_common(1)[0]
        if found and weight < 0.9 * children.total():
            break
        found = child
    return found


def _size(mark: bytes) -> int:
    return int(mark.split()[1])


def _path(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")


def _names(paths: Iterable[str]) -> bytes:
    return b"".join(b"./" + path.encode("utf-8", "surrogateescape") + b"\0" for path in paths)


def _spool() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(_SMALL_BYTES)
