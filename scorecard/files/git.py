"""Reads commits from a git repository, which is never changed.

Only plumbing commands are used, so no filter, hook or export rule alters what is read, and git may fetch nothing.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from scorecard.errors import UsageError
from scorecard.files import tree
from scorecard.protocols import Store
from scorecard.records import Entry
from scorecard.util.text import listed

# Inside a hook, these would point git at another repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
# A partial clone fetches what it lacks as soon as it is asked for it. Older versions of git obey only the second.
_READ_ONLY = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
_LFS_POINTER = b"version https://git-lfs"


class UnreadableCommit(UsageError):
    """A commit's files cannot be had. `reason` is `no_commit`, `shallow_clone`, `partial_clone` or `too_large`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class Checkout:
    """A commit's files. Each submodule is an empty folder, and each file in Git LFS is only its pointer."""

    files: dict[str, Entry]
    submodules: tuple[str, ...]
    lfs_pointers: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        """Say what the files lack, in sentences."""
        notes = []
        if self.submodules:
            notes.append(f"The files of the submodule {listed(self.submodules)} are left out.")
        if self.lfs_pointers:
            notes.append(f"Git LFS holds {listed(self.lfs_pointers)}, so the sandbox has only a pointer.")
        return notes


@dataclass(frozen=True)
class _Listed:
    mode: bytes
    kind: bytes
    blob: bytes


@dataclass(frozen=True, slots=True)
class _Blob:
    digest: str
    size: int
    is_lfs_pointer: bool


class Repository:
    """A repository whose files go into `store`. A file that many commits share is read once."""

    def __init__(self, path: Path, store: Store) -> None:
        self.path = path
        self.store = store
        self.command = ["git", "-C", str(path)]
        self.env = {name: value for name, value in os.environ.items() if name not in _REDIRECTING} | _READ_ONLY
        self._blobs: dict[bytes, _Blob] = {}
        is_bare, is_shallow, up = self.text(
            "rev-parse", "--is-bare-repository", "--is-shallow-repository", "--show-cdup"
        ).split("\n")[:3]
        self.is_shallow = is_shallow == "true"
        self.top = path.resolve() if is_bare == "true" else (path / up).resolve()

    def run(self, *arguments: str) -> bytes:
        """Run a git command and return what it prints."""
        done = self._run(arguments, subprocess.PIPE)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise UsageError(f"git cannot read {self.path}: {cause}")
        return done.stdout

    def text(self, *arguments: str) -> str:
        """Run a git command and return what it prints, as text."""
        return self.run(*arguments).decode(errors="replace").replace("\r\n", "\n")

    def commit(self, revision: str) -> str:
        """Give the whole hash of the commit that a revision names."""
        try:
            return self.text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
        except (UsageError, ValueError) as error:
            missing = f"There is no commit `{revision[:80]}` in {self.path}"
            if self.is_shallow:
                remedy = "Get the rest of its history with `git fetch --unshallow`."
                raise UnreadableCommit("shallow_clone", f"{missing}, which is a shallow clone. {remedy}") from error
            raise UnreadableCommit("no_commit", f"{missing}. Fetch it, or find another with `git log`.") from error

    def checkout(self, commit: str, ignore: Sequence[str] = (), private: Collection[Path] = ()) -> Checkout:
        """Store a commit's files, less those that `ignore` matches.

        `private` are a suite's own files and folders. If the commit holds the suite, they are left out too, since
        they hold the answers.
        """
        rows = self._list(commit)
        ignored = tree.ignorer(ignore, rows.__contains__)
        own = self._committed_suite(private, rows)
        rows = {
            path: row
            for path, row in rows.items()
            if tree.is_safe(path) and not ignored(path) and not f"{path}/".startswith(own)
        }
        blobs = {path: row.blob for path, row in rows.items() if row.kind == b"blob"}
        self._store(commit, blobs)
        files = {path: self._entry(row) for path, row in rows.items()}
        return Checkout(
            files=tree.tidy(files),
            submodules=tuple(path for path in rows if path not in blobs),
            lfs_pointers=tuple(path for path, blob in blobs.items() if self._blobs[blob].is_lfs_pointer),
        )

    def _run(
        self, arguments: Sequence[str], stdout: int | IO[bytes], stdin: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        command = [*self.command, *arguments]
        try:
            return subprocess.run(command, input=stdin, stdout=stdout, stderr=subprocess.PIPE, env=self.env)
        except FileNotFoundError as error:
            raise UsageError(f"Reading the repository {self.path} needs git. Install it and retry.") from error

    def _list(self, commit: str) -> dict[str, _Listed]:
        try:
            listing = self.run("ls-tree", "-r", "-z", "--full-tree", commit)
        except UsageError as error:
            raise self._incomplete(commit, "its folders") from error
        rows = {}
        for line in listing.split(b"\0")[:-1]:
            fields, _, path = line.partition(b"\t")
            rows[os.fsdecode(path)] = _Listed(*fields.split())
        return rows

    def _committed_suite(self, private: Collection[Path], paths: Collection[str]) -> tuple[str, ...]:
        inside = [path.relative_to(self.top).as_posix() for path in private if self.top in path.parents]
        if any(path.endswith((".yml", ".yaml")) and path in paths for path in inside):
            return tuple(f"{path}/" for path in inside)
        return ()

    def _store(self, commit: str, blobs: dict[str, bytes]) -> None:
        wanted = b"".join(blob + b"\n" for blob in set(blobs.values()) - self._blobs.keys())
        sizes = {blob: self._blobs[blob].size for blob in blobs.values() if blob in self._blobs}
        if wanted:
            answers = self._run(["cat-file", "--batch-check"], subprocess.PIPE, wanted).stdout.splitlines()
            sizes |= {words[0]: int(words[2]) for words in map(bytes.split, answers) if len(words) == 3}
        if not sizes.keys() >= set(blobs.values()):
            raise self._incomplete(commit, listed(self._lacking(commit, blobs)) or "some files")
        if len(blobs) > tree.MAX_FILES or sum(sizes[blob] for blob in blobs.values()) > tree.MAX_BYTES:
            limit = f"{tree.MAX_FILES:,} files or 2 GiB"
            raise UnreadableCommit("too_large", f"Commit {commit[:10]} is past the limit of {limit}. Use `ignore`.")
        if wanted:
            self._read(commit, wanted)

    def _read(self, commit: str, wanted: bytes) -> None:
        with tempfile.TemporaryFile() as contents:
            if self._run(["cat-file", "--batch"], contents, wanted).returncode:
                raise self._incomplete(commit, "some files")
            contents.seek(0)
            while header := contents.readline().split():
                data = contents.read(int(header[2]))
                contents.read(1)
                self._blobs[header[0]] = _Blob(self.store.put(data), len(data), data.startswith(_LFS_POINTER))

    def _lacking(self, commit: str, blobs: dict[str, bytes]) -> list[str]:
        listing = self._run(["rev-list", "--objects", "--missing=print", "--no-walk", commit], subprocess.PIPE).stdout
        missing = {line[1:] for line in listing.splitlines() if line.startswith(b"?")}
        return [path for path, blob in blobs.items() if blob in missing]

    def _incomplete(self, commit: str, what: str) -> UnreadableCommit:
        return UnreadableCommit(
            "partial_clone",
            f"{self.path} is a partial or damaged clone: it lacks {what} at commit {commit[:10]}. "
            "Clone it again without --filter, or leave those files out with `ignore`.",
        )

    def _entry(self, row: _Listed) -> Entry:
        if row.kind != b"blob":
            return tree.EMPTY_FOLDER
        blob = self._blobs[row.blob]
        if row.mode == b"120000":
            return Entry("link", 0o777, target=os.fsdecode(self.store.read(blob.digest)))
        return Entry("file", 0o755 if row.mode == b"100755" else 0o644, blob.size, blob.digest)
