"""Turn a commit into a task: its parent is the source, its tests are hidden, and the rest is the solution."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scorecard.authoring.scaffold import NewTask, under
from scorecard.authoring.scripts import script_writing
from scorecard.errors import SuiteError, TooLarge, UsageError
from scorecard.files import tree
from scorecard.files.patches import apply_patch, render_patch
from scorecard.protocols import Store
from scorecard.records import Changes, Entry, Tree
from scorecard.suite import defaults

_TRAILER = re.compile(r"^(\w+(-\w+)*-(by|id)|cc|fixes|closes|refs?): .*\n?", re.IGNORECASE | re.MULTILINE)
_SCRIPT = r"\.[cm]?[jt]sx?"
_NODE_RUNNERS = {"vitest": "npx vitest run", "jest": "npx jest", "mocha": "npx mocha"}


def task_from_commit(
    name: str, revision: str, repo: Path, suite: Path, store: Store, *, area: str | None, verify: str | None
) -> tuple[NewTask, list[str]]:
    """The task, and notes for its author. Only committed files are read, and nothing in the repository is run."""
    git = _Git(repo, store)
    commit = git.commit(revision)
    parents = git.text("rev-list", "--parents", "-n", "1", commit).split()[1:]
    if not parents:
        raise UsageError(f"Commit {commit[:10]} has no parent to start from. In a shallow clone, fetch more history.")
    before, after = git.tree(parents[0], suite), git.tree(commit, suite)
    changes = tree.compare(before, after)
    is_test = tree.matcher((*defaults.TESTS, "conftest.py"))
    hidden = {path: entry for path, entry in changes.items() if entry and is_test(path)}
    solution = {path: entry for path, entry in changes.items() if path not in hidden}
    if all(is_test(path) for path in solution):
        raise UsageError(f"Commit {commit[:10]} changes nothing but tests, so there is no job in it.")
    guess, guard = _commands(list(hidden), after, store)
    if not (verify or guess):
        cause = "has tests for a runner that scorecard cannot guess" if hidden else "changes no test file"
        raise UsageError(f"Commit {commit[:10]} {cause}. Give the command that checks it with --verify.")
    message = _TRAILER.sub("", git.text("log", "-1", "--no-show-signature", "--format=%B", commit)).strip()
    keys = {
        "title": " ".join(message.split("\n")[0].split()) or None,
        "area": area or "bugfix",
        "sandbox": f"sandboxes/{name}",
        "prompt": (message or "Fix the bug.") + "\n",
        "verify": verify or guess,
        "guard": None,
    }
    comments = {
        "sandbox": f"The parent of commit {commit}.",
        "prompt": "A draft, from the commit's message. Describe the symptom, not the fix,\n"
        "and say everything that the hidden tests require, such as new names.",
        "guard": f"To catch false fixes, name tests that pass before and after:\nguard: {guard or 'COMMAND'}",
    }
    files = under(f"sandboxes/{name}", before) or {f"sandboxes/{name}": tree.EMPTY_FOLDER}
    files |= under(f"rubrics/{name}", under("hidden", hidden) | _solution(before, solution, store))
    return NewTask(name, keys, files, comments), list(git.notes)


def _solution(before: Tree, changes: Changes, store: Store) -> dict[str, Entry]:
    patch = render_patch(before, changes, store)
    with suppress(SuiteError):
        if apply_patch(before, patch, store) == tree.apply(before, changes):
            return {"solution.patch": tree.file_entry(patch, store)}
    if None not in changes.values():
        return under("solution", {path: entry for path, entry in changes.items() if entry})
    return {"solution.sh": tree.file_entry(f"#!/bin/sh\nset -e\n{script_writing(changes, '.', store)}".encode(), store)}


def _commands(tests: Sequence[str], files: Tree, store: Store) -> tuple[str | None, str | None]:
    """A command that runs these test files, and a likely guard."""

    def text(path: str) -> bytes:
        digest = files[path].digest if path in files else None
        return store.read(digest) if digest else b""

    def named(pattern: str) -> list[str]:
        return [path for path in tests if re.search(pattern, path) and not re.search(r"(^|/)(data|fixtures)/", path)]

    if python := named(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$"):
        settings = b"".join(map(text, ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "requirements-dev.txt")))
        if b"pytest" not in settings and all(b"TestCase" in text(p) and b"pytest" not in text(p) for p in python):
            return f"python3 -m unittest {shlex.join(python)}", None
        others = shlex.join(f"--ignore={path}" for path in python)
        return f"python3 -m pytest -q {shlex.join(python)}", f"python3 -m pytest -q {others}"
    if node := named(rf"[._](test|spec){_SCRIPT}$") or named(rf"{_SCRIPT}$"):
        runners = (command for name, command in _NODE_RUNNERS.items() if f'"{name}"'.encode() in text("package.json"))
        return f"{next(runners, 'node --test')} {shlex.join(node)}", None
    if rust := named(r"(^|/)tests/[^/]+(/main)?\.rs$"):
        crates = (re.split(r"(?:^|(?<=/))tests/", path, maxsplit=1) for path in rust)
        commands = (
            [
                "cargo",
                "test",
                *([f"--manifest-path={crate}Cargo.toml"] * bool(crate)),
                "--test",
                re.split("[/.]", file)[0],
            ]
            for crate, file in crates
        )
        return " && ".join(map(shlex.join, commands)), "cargo test --lib"
    if go := named(r"_test\.go$"):
        return f"go test -v {shlex.join(sorted({f'./{posixpath.dirname(path)}' for path in go}))}", None
    return None, None


class _Git:
    """Plumbing commands only, so that no filter, hook or export rule changes what is read."""

    def __init__(self, repo: Path, store: Store) -> None:
        self.repo, self.store = repo, store
        self.notes: dict[str, None] = {}
        self._blobs: dict[bytes, str] = {}
        self._command = ["git", "-C", str(repo)]
        # Inside a hook, these would point git at another repository.
        self._env = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
        self._git_folder = Path(self.text("rev-parse", "--absolute-git-dir").strip())

    def run(self, *arguments: str) -> bytes:
        try:
            done = subprocess.run([*self._command, *arguments], capture_output=True, env=self._env, check=False)
        except FileNotFoundError as error:
            raise UsageError("--from-commit needs git. Install it and retry.") from error
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise UsageError(f"git cannot read {self.repo}: {reason}\nName the repository with --repo.")
        return done.stdout

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").replace("\r\n", "\n")

    def commit(self, revision: str) -> str:
        try:
            return self.text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
        except UsageError as error:
            raise UsageError(f"There is no commit `{revision}` in {self.repo}. Find one with `git log`.") from error

    def tree(self, commit: str, suite: Path) -> dict[str, Entry]:
        listing = self.run("ls-tree", "-r", "-l", "-z", "--full-tree", commit).split(b"\0")[:-1]
        rows = {os.fsdecode(row.partition(b"\t")[2]): row.partition(b"\t")[0].split() for row in listing}
        own = self._suite_globs(suite, set(rows))
        ignored = tree.ignorer([*defaults.IGNORE, *own], rows.__contains__)
        for path in (path for path, row in rows.items() if row[1] == b"commit"):
            self.notes[f"The submodule {path} is left out. Copy it into the sandbox if the tests need it."] = None
        rows = {
            path: row for path, row in rows.items() if row[1] == b"blob" and tree.is_safe(path) and not ignored(path)
        }
        if len(rows) > tree.MAX_FILES or sum(int(row[3]) for row in rows.values()) > tree.MAX_BYTES:
            raise TooLarge(f"Commit {commit[:10]} is past a sandbox's limit of {tree.MAX_FILES:,} files or 2 GiB.")
        self._fetch({row[2] for row in rows.values()} - self._blobs.keys())
        return {
            path: Entry("link", 0o777, target=os.fsdecode(self.store.read(self._blobs[blob])))
            if mode == b"120000"
            else Entry("file", 0o755 if mode == b"100755" else 0o644, int(size), self._blobs[blob])
            for path, (mode, _, blob, size) in sorted(rows.items())
        }

    def _suite_globs(self, suite: Path, paths: set[str]) -> list[str]:
        """A suite that is kept in this repository holds other tasks' answers, and perhaps this one's."""
        top = self._git_folder.parent.resolve()
        inside = suite.resolve().relative_to(top) if suite.resolve().is_relative_to(top) else None
        if not inside or inside.as_posix() not in paths:
            return []
        self.notes["The suite's own files are left out of the sandbox."] = None
        names = (inside.name, inside.with_suffix(".lock").name, "tasks/*.yml", "sandboxes", "rubrics", "results")
        return [f"/{(inside.parent / name).as_posix()}" for name in names]

    def _fetch(self, blobs: set[bytes]) -> None:
        with tempfile.TemporaryFile() as contents:
            wanted = b"".join(blob + b"\n" for blob in blobs)
            subprocess.run(
                [*self._command, "cat-file", "--batch"], input=wanted, stdout=contents, env=self._env, check=True
            )
            contents.seek(0)
            while header := contents.readline().split():
                data = contents.read(int(header[2]) + 1)[:-1]
                if data.startswith(b"version https://git-lfs"):
                    self.notes["Git LFS files are pointers in the sandbox. Copy in those that the tests need."] = None
                self._blobs[header[0]] = self.store.put(data)
