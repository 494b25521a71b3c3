"""Apply a patch to a stored tree."""

from __future__ import annotations

import os
import re

from scorecard.errors import SuiteError
from scorecard.files import tree as trees
from scorecard.files.patches.parse import FilePatch, parse, split_lines
from scorecard.protocols import Store
from scorecard.records import Entry, Tree


def apply_patch(tree: Tree, patch: bytes, store: Store) -> dict[str, Entry]:
    """Return the tree after a patch. Hunks may have moved, but their lines must match, trailing space aside."""
    files = parse(patch)
    if not files:
        raise SuiteError("The patch changes no file. Write it with `git diff` or `diff -u`.")
    _strip_prefixes(files, tree)
    changes: dict[str, Entry | None] = {}
    # Git describes renames from the tree as it was, so two files can swap names.
    moved = {file.old for file in files if file.old and file.new and file.old != file.new and not file.copy}
    changes |= dict.fromkeys(moved)
    for file in files:
        before = None
        if file.old:
            before = tree.get(file.old)
            if file.new in (None, file.old):
                before = changes.get(file.old, before)
            if before is None or before.kind == "dir":
                raise SuiteError(f"The patch changes {file.old}, which is not in the task's folder.")
        if file.new and file.new != file.old:
            taken = changes.get(file.new, tree.get(file.new))
            if taken and taken.kind != "dir":
                raise SuiteError(f"The patch creates {file.new}, which is already in the task's folder.")
        data = _apply_hunks(content_of(before, store), file)
        if file.new:
            changes[file.new] = _patched_entry(data, file, before, store)
        elif file.old:
            if data and file.hunks:
                raise SuiteError(f"The patch deletes {file.old}, which holds more than the patch expects.")
            changes[file.old] = None
    return trees.apply(tree, changes)


def _strip_prefixes(files: list[FilePatch], tree: Tree) -> None:
    names = [name for file in files for name in (file.old, file.new) if name]
    existing = [(file.old, file.new or file.old) for file in files if file.old]
    marked = all(re.match("[abciwo]/", name) for name in names)
    if existing:
        found = all(old in tree or new in tree for old, new in existing)
        strip = (marked and any(old != new for old, new in existing)) or not found
    else:
        strip = marked
    for file in files:
        if not (file.old or file.new):
            raise SuiteError("The patch has a change that names no file.")
        for side in ("old", "new"):
            if name := getattr(file, side):
                path = name
                if strip:
                    path = name.partition("/")[2] or name
                path = path.removeprefix("./")
                if not trees.is_safe(path) or name.startswith("/") or len(path) > 4096:
                    raise SuiteError(f"The patch names {name[:200]}, which is outside the task's folder.")
                setattr(file, side, path)
        if file.old and file.new and not file.git:  # as in `diff -u app.py.orig app.py`
            file.old = file.new = file.new if file.new in tree else file.old


def _apply_hunks(data: bytes, file: FilePatch) -> bytes:
    lines = split_lines(data)
    bare = [line.rstrip() for line in lines]
    result: list[bytes] = []
    done = offset = 0
    for hunk in file.hunks:
        old = [text for sign, text in hunk.rows if sign != b"+"]
        at = _find([text.rstrip() for text in old], bare, done, hunk.start + offset)
        if at is None:
            raise SuiteError(
                f"The hunk at line {hunk.line} of the patch does not match {file.old or file.new} "
                f"near line {hunk.start + 1}. Make the patch again from the task's folder as it is."
            )
        patch_has_crlf = any(line.endswith(b"\r\n") for line in old)
        file_has_crlf = any(line.endswith(b"\r\n") for line in lines[at : at + len(old)])
        line_end = b"\r\n" if file_has_crlf else b"\n"
        result += lines[done:at]
        done, offset = at, at - hunk.start
        for sign, text in hunk.rows:
            if sign == b" ":
                result.append(lines[done])
                done += 1
            elif sign == b"-":
                done += 1
            elif patch_has_crlf == file_has_crlf:
                result.append(text)
            else:
                result.append(re.sub(rb"\r?\n", line_end, text))
    result += lines[done:]
    return b"".join([line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]] + result[-1:])


def _find(wanted: list[bytes], lines: list[bytes], first: int, expected: int) -> int | None:
    """The place of some lines that is nearest to the expected one."""
    last = len(lines) - len(wanted)
    expected = min(max(expected, first), last)
    for distance in range(last - first + 1):
        for at in (expected - distance, expected + distance):
            starts_well = first <= at <= last and (not wanted or lines[at] == wanted[0])
            if starts_well and lines[at : at + len(wanted)] == wanted:
                return at
    return None


def _patched_entry(data: bytes, file: FilePatch, before: Entry | None, store: Store) -> Entry:
    mode = file.mode or (git_mode(before) if before else b"100644")
    if mode == b"120000" and data and b"\0" not in data:
        return Entry("link", 0o777, target=os.fsdecode(data))
    if not re.fullmatch(rb"100[0-7]{3}", mode):
        raise SuiteError(f"The patch makes {file.new} something other than a file or a link.")
    if before and not file.mode:
        return trees.file_entry(data, store, before.mode)
    return trees.file_entry(data, store, 0o755 if int(mode, 8) & 0o100 else 0o644)


def content_of(entry: Entry | None, store: Store) -> bytes:
    """Read what git would diff: a file's bytes, or a link's target."""
    if entry is None:
        return b""
    if entry.digest:
        return store.read(entry.digest)
    return os.fsencode(entry.target or "")


def git_mode(entry: Entry) -> bytes:
    """Give an entry's mode as git writes it."""
    if entry.kind == "link":
        return b"120000"
    return b"100755" if entry.mode & 0o100 else b"100644"
