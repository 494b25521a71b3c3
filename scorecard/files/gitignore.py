"""What a tree's `.gitignore` files match."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from scorecard.files.tree import Matcher, parents
from scorecard.protocols import Store
from scorecard.records import Changes, Tree

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def gitignored(source: Tree, store: Store) -> Matcher:
    """Whether git would ignore a new file at a path, by the `.gitignore` files of `source`."""

    @cache
    def rules_in(folder: str) -> GitIgnoreSpec | None:
        entry = source.get(f"{folder}.gitignore")
        return _rules(store.read(entry.digest)) if entry and entry.digest else None

    @cache
    def is_ignored(path: str) -> bool:
        # Git does not look inside an ignored folder, so no rule can take back what is in one.
        above = [f"{parent}/" for parent in parents(path.removesuffix("/"))]
        if above and is_ignored(above[0]):
            return True
        for folder in (*above, ""):  # the nearest file decides
            rules = rules_in(folder)
            if rules and (verdict := rules.check_file(path.removeprefix(folder)).include) is not None:
                return verdict
        return False

    return is_ignored


def without_gitignored(changes: Changes, start: Tree, store: Store) -> Changes:
    """The changes less the new files that the start's `.gitignore` matches, such as the products of a build."""
    is_ignored = gitignored(start, store)
    return {path: entry for path, entry in changes.items() if path in start or not is_ignored(path)}


def _rules(text: bytes) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    patterns = []
    for line in text.decode("utf-8-sig", "surrogateescape").splitlines():
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except (ValueError, re.error):
            continue  # git passes over a line that it cannot read, too
    return GitIgnoreSpec(patterns)
