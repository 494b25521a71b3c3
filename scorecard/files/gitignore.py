"""What a tree's `.gitignore` files match."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache

from scorecard.files.tree import Matcher, matcher, parents
from scorecard.protocols import Store
from scorecard.records import Changes, Tree


@dataclass(frozen=True)
class _Rule:
    """One line of a `.gitignore`."""

    glob: str
    matches: Matcher
    ignores: bool
    only_folders: bool

    def names(self, path: str) -> bool:
        """Whether it names this very path, and not just a folder above it. A folder ends in a slash."""
        if self.only_folders and not path.endswith("/"):
            return False
        path = path.removesuffix("/")
        if "/" not in self.glob:
            return self.matches(path.rpartition("/")[2])
        is_as_deep = "**" in self.glob or path.count("/") == self.glob.strip("/").count("/")
        return is_as_deep and self.matches(path)


def gitignored(source: Tree, store: Store) -> Matcher:
    """Whether git would ignore a new file at a path, by the `.gitignore` files of `source`."""

    @cache
    def rules_in(folder: str) -> list[_Rule]:
        entry = source.get(f"{folder}.gitignore")
        return _read_rules(store.read(entry.digest)) if entry and entry.digest else []

    @cache
    def is_named(path: str) -> bool:
        above = [f"{parent}/" for parent in parents(path.removesuffix("/"))]
        for folder in (*above, ""):  # the nearest file decides, and within it the last rule
            for rule in reversed(rules_in(folder)):
                if rule.names(path.removeprefix(folder)):
                    return rule.ignores
        return False

    def is_ignored(path: str) -> bool:
        # Git does not look inside an ignored folder, so no rule can take back what is in one.
        return any(is_named(f"{parent}/") for parent in parents(path.removesuffix("/"))) or is_named(path)

    return is_ignored


def without_gitignored(changes: Changes, start: Tree, store: Store) -> Changes:
    """The changes less the new files that the start's `.gitignore` matches, such as the products of a build."""
    is_ignored = gitignored(start, store)
    return {path: entry for path, entry in changes.items() if path in start or not is_ignored(path)}


def _read_rules(text: bytes) -> list[_Rule]:
    rules = []
    for line in text.decode("utf-8-sig", "surrogateescape").splitlines():
        written = line if line.endswith("\\ ") else line.rstrip(" ")
        glob = written.removeprefix("!").removesuffix("/")
        if not glob or written.startswith("#"):
            continue
        try:
            rules.append(_Rule(glob, matcher((glob,)), not written.startswith("!"), written.endswith("/")))
        except (ValueError, re.error):
            continue  # git passes over a line that it cannot read, too
    return rules
