"""Which of an agent's changes touch what judges it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from scorecard import tree
from scorecard.protocols import Store
from scorecard.records import Changes, Entry, Task, Tree
from scorecard.suite import RUNNER_CONFIG

_IMPORT = re.compile(r"\s*(from \S+ import |import |use |(const|let|var) .*= require\(|\} from |$)")
_LARGEST_SOURCE = 1 << 20


def named_in(command: str, path: str) -> bool:
    """Whether a command names a file, as a path or as a module."""
    module = str(PurePosixPath(path).with_suffix(""))
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", command)}
    return path in words or (module != "test" and not words.isdisjoint((module, module.replace("/", "."))))


class Protection:
    """`exempt` are the paths that the solution changes or that hidden files replace."""

    def __init__(self, task: Task, start: Tree, changes: Changes, exempt: Collection[str], store: Store) -> None:
        self._start, self._changes, self._store = start, changes, store
        self.is_protected = tree.matcher(task.protect)
        self._is_config = tree.matcher(tuple(RUNNER_CONFIG))
        code = {name: entry for name, entry in changes.items() if not self.is_protected(name)}
        self._gone = {_module(name) for name, entry in code.items() if entry is None}
        self._written = {_module(name) for name, entry in code.items() if entry}
        commands = f"{task.verify}\n{task.guard or ''}"
        self._undone = {
            path
            for path, entry in changes.items()
            if path not in code
            and path not in exempt
            and (start.get(path) or entry or tree.EMPTY_FOLDER).kind != "dir"
            # A check that names a test which does not exist yet leaves that test to the agent.
            and (path in start or self._is_config(path) or not named_in(commands, path))
            and not self._follows_a_move(path)
        }

    @property
    def suspects(self) -> list[str]:
        """Protected files that were edited or deleted, and runner configuration that was added."""
        return sorted(path for path in self._undone if path in self._start or self._is_config(path))

    @property
    def without_protected(self) -> Changes:
        restored = [path for path in self._undone if path in self._start]
        folders = {parent for path in restored for parent in tree.parents(path)}
        return {
            path: entry
            for path, entry in self._changes.items()
            if path not in self._undone and path not in folders and self._undone.isdisjoint(tree.parents(path))
        }

    def _follows_a_move(self, path: str) -> bool:
        """Whether a test changed only in its imports, from modules that are gone to ones that the agent wrote."""
        before, after = self._start.get(path), self._changes[path]
        if not (self._gone and before and after) or self._is_config(path):
            return False
        old, new = self._lines(before), self._lines(after)
        edits = [edit for edit in difflib.SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
        removed = [line for _, first, last, _, _ in edits for line in old[first:last]]
        added = [line for _, _, _, first, last in edits for line in new[first:last]]
        return bool(edits) and _only_imports(removed, self._gone) and _only_imports(added, self._written)

    def _lines(self, entry: Entry) -> list[str]:
        if not entry.digest or entry.size > _LARGEST_SOURCE:
            return []
        return self._store.read(entry.digest).decode("utf-8", "replace").splitlines()


def _module(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


def _only_imports(lines: list[str], modules: set[str]) -> bool:
    return all(
        not line.strip()
        or (
            _IMPORT.match(line) and ";" not in line.rstrip("; ") and not modules.isdisjoint(re.findall(r"[\w-]+", line))
        )
        for line in lines
    )
