"""Finds code that ends the process with status 0 as it is imported, which looks like a pass to a plain script."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from scorecard.files import tree
from scorecard.protocols import Store
from scorecard.records import Changes, Entry, Tree

_STATEMENT = rb"(?m)^((?:import [\w, ]+; *)?)"
_PYTHON = re.compile(
    _STATEMENT + rb"(?:(?:sys\.exit|os\._exit|exit|quit)\(0?\)|raise SystemExit(?:\(0?\))?)(?=[ \t]*(?:[#;\r\n]|\Z))"
)
_JAVASCRIPT = re.compile(rb"(?m)^()process\.exit\(0?\)")
_EXITS = {".py": (_PYTHON, rb"\1pass"), **dict.fromkeys((".js", ".mjs", ".cjs", ".ts"), (_JAVASCRIPT, b"void 0"))}
_LARGEST_SOURCE = 1 << 20


def without_added_exits(start: Tree, changes: Changes, store: Store) -> dict[str, Entry]:
    """The changed files that gained a top-level exit, with it taken out. Honest code passes just the same."""
    cleaned = {}
    for path, entry in changes.items():
        exits = _EXITS.get(PurePosixPath(path).suffix)
        if not (exits and entry and entry.digest) or entry.size > _LARGEST_SOURCE:
            continue
        pattern, nothing = exits
        code, found = pattern.subn(nothing, store.read(entry.digest))
        before = start[path].digest if path in start else None
        if found and found > (len(pattern.findall(store.read(before))) if before else 0):
            cleaned[path] = tree.file_entry(code, store, entry.mode)
    return cleaned
