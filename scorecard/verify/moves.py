"""The edits to a test or to runner configuration that only follow code to where the agent moved it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable
from itertools import islice
from pathlib import PurePosixPath

from scorecard.records import Changes

_IMPORT = re.compile(r"\s*(from \S+ import\b|import\b|use |(const|let|var)\b[^=]*= *require\()")
_OPEN_IMPORT = re.compile(r"\s*(from \S+ import *\(|import\b[^{]*\{|use \S*\{|(const|let|var) *\{)\s*$")
_LONGEST_IMPORT = 200  # lines
_DOTTED_NAME = re.compile(r"[\w./-]+")
_SEARCH_PATH = re.compile(r"\s*(pythonpath\s*=[^\[\n]*(\[[^\[\]\n]*\])?|sys\.path\.(insert|append)\([^;]*\))\s*$")
_FOR_SEARCH_PATH = re.compile(
    r"(\[(tool[.:])?pytest(\.ini_options)?\]|import (sys|os|pathlib|, ?)+|from pathlib import Path)\s*$"
)

Lines = list[str]


def module_name(path: str) -> str:
    """The name by which code imports a file."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


class Moves:
    """The modules that an agent moved. `code` is its changes outside `protect`. It is false when it moved none."""

    def __init__(self, code: Changes) -> None:
        self._gone = {module_name(path) for path, entry in code.items() if entry is None}
        self._written = {module_name(path) for path, entry in code.items() if entry}

    def __bool__(self) -> bool:
        return bool(self._gone and self._written)

    def in_test(self, old: str, new: str) -> str:
        """The old test, naming the modules that the agent wrote where it named those that are gone."""
        if not _names(old, self._gone):
            return old
        return "\n".join(_merge(_whole_imports(old), _whole_imports(new), self._test_edit))

    def in_configuration(self, old: str, new: str) -> str:
        """The old configuration, with the new search path if modules kept their names and changed their folder."""
        if self._gone.isdisjoint(self._written):
            return old
        return "\n".join(_merge(old.split("\n"), new.split("\n"), _search_path_edit))

    def _test_edit(self, removed: Lines, added: Lines) -> Lines:
        imports = [line for line in added if _imports(line, self._written)]
        renamed = {_blanked(line, self._written): line for line in added}
        kept, placed = [], False
        for line in removed:
            if imports and _imports(line, self._gone):
                if not placed:
                    kept += imports
                placed = True
            elif _names(line, self._gone):
                kept.append(renamed.get(_blanked(line, self._gone), line))
            else:
                kept.append(line)
        if not removed and imports == [line for line in added if line.strip()]:
            return added
        return kept


def _whole_imports(text: str) -> Lines:
    """Split a text into lines, but keep an import that a formatter spread over several as one item."""
    items, rest = [], iter(text.split("\n"))
    for line in rest:
        parts = [line]
        if _OPEN_IMPORT.match(line):
            for part in islice(rest, _LONGEST_IMPORT):
                parts.append(part)
                if ")" in part or "}" in part:
                    break
        items.append("\n".join(parts))
    return items


def _merge(old: Lines, new: Lines, edit: Callable[[Lines, Lines], Lines]) -> Lines:
    merged = []
    for kind, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            merged += old[old_from:old_to]
        else:
            merged += edit(old[old_from:old_to], new[new_from:new_to])
    return merged


def _search_path_edit(removed: Lines, added: Lines) -> Lines:
    if not any(map(_SEARCH_PATH.match, added)):
        return removed
    kept = [line for line in removed if not _SEARCH_PATH.match(line)]
    return kept + [line for line in added if _SEARCH_PATH.match(line) or _FOR_SEARCH_PATH.match(line)]


def _names(text: str, modules: set[str]) -> bool:
    return not modules.isdisjoint(re.findall(r"[\w-]+", text))


def _imports(line: str, modules: set[str]) -> bool:
    return bool(_IMPORT.match(line)) and ";" not in line.rstrip("; \r") and _names(line, modules)


def _blanked(line: str, modules: set[str]) -> str:
    """Without each module's name and the packages before it, so that `calc.add` and `lib.sums.add` look alike."""

    def blank(name: re.Match[str]) -> str:
        parts = re.split(r"([./])", name[0])
        last = max((place for place, part in enumerate(parts) if part in modules), default=None)
        return name[0] if last is None else "".join(["\0", *parts[last + 1 :]])

    return _DOTTED_NAME.sub(blank, line)
