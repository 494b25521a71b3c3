"""A commit taken apart: its parent is the source, its tests are hidden, and the rest is the solution."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from scorecard.authoring.answers import answer_files
from scorecard.authoring.mining.history import Candidate
from scorecard.authoring.mining.rejection import Rejection
from scorecard.authoring.paths import is_test
from scorecard.authoring.scaffold import under
from scorecard.files import tree
from scorecard.files.git import Checkout, Repository, UnreadableCommit
from scorecard.protocols import Store
from scorecard.records import Changes, Entry, NamedTests, Tree

_BESIDE_A_SUITE = ("tasks", "sandboxes", "rubrics", "results")
_TESTS_HEADING = """\
# These tests alone decide. Those in `fix` pass only with the solution, and those in `keep` pass before and after.
"""


@dataclass(frozen=True)
class Blueprint:
    """What a commit's task is made from. `before` and `after` are the files of the parent and of the commit."""

    before: Checkout
    after: Tree
    hidden: Tree
    solution: Changes

    def rubric_files(self, tests: NamedTests | None, store: Store) -> dict[str, Entry]:
        """Return what goes in the task's folder under `rubrics/`."""
        files = under("hidden", self.hidden) | answer_files("solution", self.before.files, self.solution, store)
        if tests:
            files["tests.yml"] = tree.file_entry(tests_file(tests).encode(), store)
        return files


def tests_file(tests: NamedTests) -> str:
    """Write the text of a task's `tests.yml`."""
    lists = {"fix": list(tests.fix), "keep": list(tests.keep)}
    return _TESTS_HEADING + yaml.safe_dump(lists, allow_unicode=True, width=10**6)


def ids_to_fix(tests: NamedTests | None) -> tuple[str, ...]:
    """Return the ids of the tests to fix. There are none where a check names no tests."""
    if tests is None:
        return ()
    return tests.fix


def without_tests(tests: NamedTests, ids: Collection[str]) -> NamedTests:
    """Set some tests aside."""
    fix = tuple(each for each in tests.fix if each not in ids)
    return NamedTests(fix, tuple(each for each in tests.keep if each not in ids))


def take_apart(repository: Repository, candidate: Candidate, ignore: Sequence[str], suite: Path) -> Blueprint:
    """Read a commit and its first parent. Only committed files are read, and nothing is run."""
    commit = candidate.commit
    if not commit.parents:
        raise Rejection("shallow_clone", f"The clone is shallow, and ends at commit {commit.hash[:10]}.")
    suite = suite.resolve()
    private = [suite, suite.with_suffix(".lock"), *map(suite.with_name, _BESIDE_A_SUITE)]
    try:
        before = repository.checkout(commit.parents[0], ignore, private)
        after = repository.checkout(commit.hash, ignore, private).files
    except UnreadableCommit as error:
        raise Rejection(error.reason.replace("no_commit", "partial_clone"), str(error)) from error
    changes = tree.compare(before.files, after)
    hidden = {path: entry for path, entry in changes.items() if entry and is_test(path)}
    solution = {path: entry for path, entry in changes.items() if path not in hidden}
    return Blueprint(before, after, hidden | _emptied(before.files, solution, repository.store), solution)


def _emptied(before: Tree, solution: Changes, store: Store) -> dict[str, Entry]:
    """An agent is not told to delete the tests that the commit deletes, and one that no longer compiles stops all."""
    files = {}
    for path, entry in solution.items():
        digest = path in before and before[path].digest
        if entry or not digest or not is_test(path):
            continue
        if path.endswith("_test.go") and (package := re.search(rb"(?m)^package \w+", store.read(digest))):
            files[path] = tree.file_entry(package[0] + b"\n", store)
        elif re.search(r"(^|/)tests/[^/]+\.rs$", path):
            files[path] = tree.file_entry(b"", store)
    return files


def path_to(repository: Path, suite_folder: Path) -> str:
    """Return how a task should name its repository: from the suite where the two are likely to move together."""
    are_together = suite_folder.is_relative_to(repository) or repository.is_relative_to(suite_folder.parent)
    if are_together and suite_folder == suite_folder.resolve():  # through a link, `..` would be ambiguous
        return Path(os.path.relpath(repository, suite_folder)).as_posix()
    return repository.as_posix()
