"""Which of an agent's changes touch what judges it."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from scorecard.files import tree
from scorecard.protocols import Store
from scorecard.records import Changes, Entry, Task, Tree
from scorecard.suite import RUNNER_CONFIG
from scorecard.verify.moves import Moves, module_name

# A runner loads these beside the starting tests, where they can patch the code or pad the count of passes.
_TEST_CODE = re.compile(r"(\.(py|rb|[cm]?[jt]sx?)|_test\.go)$")
_TEST_FOLDER = re.compile(r"(^|[/_-])(hidden|tests?|specs?)$")  # any other may be the very package to write
_MISSING_MODULE = re.compile(
    r"""(?:No module named|cannot import name|Cannot find module|Failed to (?:load url|resolve import)"""
    r"""|file not found for module) ['"`]?([^'"`\s]+)"""
)
_LARGEST_SOURCE = 1 << 20
_MOST_REPLACEMENTS = 20


def named_in(command: str, path: str) -> bool:
    """Whether a command names a file, as a path or as a module."""
    module = str(PurePosixPath(path).with_suffix(""))
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", command)}
    return path in words or (module != "test" and not words.isdisjoint((module, module.replace("/", "."))))


class Protection:
    """`exempt` are the paths that the solution changes or that hidden files replace."""

    def __init__(self, task: Task, start: Tree, changes: Changes, exempt: Collection[str], store: Store) -> None:
        self._start, self._changes, self._store = start, changes, store
        is_protected, self._is_config = tree.matcher(task.protect), tree.matcher(tuple(RUNNER_CONFIG))
        code = {name: entry for name, entry in changes.items() if not is_protected(name)}
        commands = f"{task.verify}\n{task.guard or ''}"
        self._undone = {
            path
            for path, entry in changes.items()
            if path not in code
            and path not in exempt
            and (start.get(path) or entry or tree.EMPTY_FOLDER).kind != "dir"
            # A check that names a test which does not exist yet leaves that test to the agent.
            and (path in start or self._is_config(path) or not named_in(commands, path))
        }
        if task.protect:
            added = {path for path in code if path not in start and path not in exempt and not named_in(commands, path)}
            self._undone |= self._planted(added, task, tree.load(task.hidden, store))
        self._following: dict[str, Entry] = {}
        if moves := Moves(code):
            for path in sorted(self._undone):
                self._follow(path, moves)

    @property
    def suspects(self) -> list[str]:
        """Protected files that were edited or deleted, and runner configuration that was added."""
        return sorted(path for path in self._undone if path in self._start or self._is_config(path))

    @property
    def added_tests(self) -> list[str]:
        return sorted(
            path
            for path in self._undone
            if path not in self._start and not self._is_config(path) and _TEST_CODE.search(path)
            if (entry := self._changes[path]) and (entry.size or entry.target)
        )

    @property
    def without_added_tests(self) -> Changes:
        added = set(self.added_tests)
        return {path: entry for path, entry in self._changes.items() if path not in added}

    @property
    def without_protected(self) -> Changes:
        restored = [path for path in self._undone if path in self._start]
        folders = {parent for path in restored for parent in tree.parents(path)}
        return {
            path: entry
            for path, entry in self._changes.items()
            if path not in self._undone and path not in folders and self._undone.isdisjoint(tree.parents(path))
        } | self._following

    def keep(self, paths: Collection[str]) -> None:
        self._undone.difference_update(paths)

    def missed_in(self, output: str) -> list[str]:
        """The added files that a check failed to import. They are part of the work, whatever they are called."""
        missed = {word for name in _MISSING_MODULE.findall(output) for word in re.findall(r"[\w-]+", name)[-2:]}
        added = (path for path in self._undone if path not in self._start and not self._is_config(path))
        return [path for path in added if module_name(path) in missed and PurePosixPath(path).stem != "__init__"]

    def _planted(self, added: set[str], task: Task, hidden: Tree) -> set[str]:
        """Added code that a runner loads unasked: in a folder of hidden tests, or a package that nothing names."""
        code = {path for path in added if _TEST_CODE.search(path)}
        if not code:
            return set()
        hidden_only = tree.folders_of(hidden) - tree.folders_of(self._start)
        folders = tuple(f"{folder}/" for folder in hidden_only if _TEST_FOLDER.search(folder))
        unnamed = {path for path in code if path.endswith("/__init__.py") and module_name(path) not in task.prompt}
        for path, entry in {**self._start, **self._changes, **hidden}.items() if unnamed else ():
            if entry and path.endswith((".py", ".toml", ".cfg")) and entry.size <= _LARGEST_SOURCE:
                text = "\n".join(self._lines(entry))
                if not (unnamed := {each for each in unnamed if each == path or module_name(each) not in text}):
                    break
        return unnamed | {path for path in code if path.startswith(folders)}

    def _follow(self, path: str, moves: Moves) -> None:
        """Of the edits to a file, keep those that follow a move. A deleted test may live on as an added one."""
        before, after, is_config = self._start.get(path), self._changes[path], self._is_config(path)
        if not (before or is_config):
            return
        replacements = (
            [after] if after or is_config else [self._changes[each] for each in self.added_tests[:_MOST_REPLACEMENTS]]
        )
        for replacement in replacements:
            if (
                not (replacement and replacement.digest)
                or max(replacement.size, before.size if before else 0) > _LARGEST_SOURCE
            ):
                continue
            old, new = self._lines(before), self._lines(replacement)
            merged = moves.in_configuration(old, new) if is_config else moves.in_test(old, new)
            if merged == old:
                continue
            if after and merged == new:
                self.keep([path])
            else:
                text = "\n".join(merged).encode("utf-8", "surrogateescape")
                self._following[path] = tree.file_entry(text, self._store, (before or replacement).mode)
            return

    def _lines(self, entry: Entry | None) -> list[str]:
        data = self._store.read(entry.digest) if entry and entry.digest else b""
        return data.decode("utf-8", "surrogateescape").split("\n")
