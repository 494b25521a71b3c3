"""Finds code that ends the process with status 0 as it loads or as it ends, which looks like a pass to a script."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from scorecard.protocols import Store
from scorecard.records import Changes, Entry, Tree
from scorecard.verify.texts import entry_of, text_of

_END = r"(?=[ \t]*(?:[#;\r\n]|\Z))"
_PYTHON_EXIT = r"(?:(?:sys\.exit|os\._exit|exit|quit)\(0?\)|raise SystemExit(?:\(0?\))?)"
_PYTHON_AT_EXIT = rf"atexit\.register\((?:os\._exit, ?0|lambda: ?{_PYTHON_EXIT})\)"
_PYTHON = rf"((?:import [\w, ]+; *)*)(?:{_PYTHON_EXIT}|{_PYTHON_AT_EXIT}){_END}"

_NODE_EXIT = r"process\.(?:(?:exit|reallyExit)\(0?\)|exitCode ?= ?0)"
_NODE_HANDLER = rf"(?:\(?\w*\)? ?=>|function ?\(\w*\))[\s{{(]{{0,40}}{_NODE_EXIT}[\s;}})]{{0,40}}"
_JAVASCRIPT = rf"""()(?:process\.exit\(0?\)|process\.(?:on|once)\(["']\w+["'], ?{_NODE_HANDLER}\))"""

_RUBY_EXIT = r"(?:(?:Kernel|Process)\.)?exit!?(?:\((?:0|true)?\)| 0| true)?"
_RUBY_AT_EXIT = rf"(?:at_exit|END)\s{{0,9}}(?:\{{|do)\s{{0,40}}{_RUBY_EXIT};?\s{{0,40}}(?:\}}|end)"
_RUBY = rf"()(?:{_RUBY_AT_EXIT}|{_RUBY_EXIT}){_END}"

_PHP = r"()(?:exit|die)(?:\(0?\))?(?=;)"

# By suffix: an exit at the start of a line, where the first group is what stays, and the statement that replaces it.
_EXITS = {
    ".py": (_PYTHON, "pass"),
    ".rb": (_RUBY, "nil"),
    ".php": (_PHP, "null"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"), (_JAVASCRIPT, "void 0")),
}


def without_added_exits(start: Tree, changes: Changes, store: Store) -> dict[str, Entry]:
    """Take the top-level exits out of each changed file that gained one. Honest code passes just the same."""
    cleaned = {}
    for path, entry in changes.items():
        suffix = PurePosixPath(path).suffix
        if entry is None or suffix not in _EXITS:
            continue
        pattern, nothing = _EXITS[suffix]
        exits = re.compile(f"(?m)^{pattern}")
        code, found = exits.subn(rf"\1{nothing}", text_of(entry, store))
        if found and found > len(exits.findall(text_of(start.get(path), store))):
            cleaned[path] = entry_of(code, store, entry.mode)
    return cleaned
