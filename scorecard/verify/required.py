"""Tells the test ids that every right answer must reproduce from those that only this solution happens to have.

An id is required when it comes from a starting or hidden test file. It is not when it names a test that the
solution adds, or when a test makes it from the source, as one does that runs once for each name in a module.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property

from scorecard.files import tree
from scorecard.prepare import Start
from scorecard.records import Changes, Tree
from scorecard.suite.defaults import DEFAULT_PROTECT
from scorecard.suite.protection import named_in, reached_by
from scorecard.verify.results import NamedResult
from scorecard.verify.texts import text_of

_WORD = re.compile(r"\w+")
_DEFINITION = re.compile(r"\b(?:fn|func|def|void|function) +(\w+)")
_INLINE_TESTS = re.compile(r"#\[(?:cfg\(test\)|(?:\w+::)?test\b)")
_SKIP = re.compile(r"skip|todo|xfail|expectedFailure|#\[ignore|pending|omit|\bxit\b|Disabled|assum", re.IGNORECASE)
_CHANCE = re.compile(r"\d{4}|\b(?=[a-f]*\d)[0-9a-f]{8}")  # a time, an address or a random name
_CASE = re.compile(r"\[(.*)\]$|\bTest\w*/(.*)$", re.DOTALL)  # pytest's parameters, and Go's subtests


class Origins:
    """Where a task's tests are written. `solution` is the solution's changes, or empty."""

    def __init__(self, start: Start, solution: Changes) -> None:
        task = start.task
        self._store = start.store
        self._hidden = tree.load(task.hidden, start.store)
        self._start = {**start.source, **self._hidden}
        self._solution = {path: entry for path, entry in solution.items() if path not in self._hidden}
        self._is_protected = tree.matcher(task.protect)
        self._is_usual_test = tree.matcher(DEFAULT_PROTECT)
        self._commands = reached_by(task.verify, task.guard, start.source, start.store)
        self._texts: dict[str, str] = {}
        self._words_by_file: dict[str, set[str]] = {}

    def is_required(self, result: NamedResult, seen_untouched: bool) -> bool:
        """Whether a right answer must have a test by this id. `seen_untouched` says that the untouched task had."""
        if result.kind != "test":
            return False
        if not seen_untouched and self._is_the_solutions_own(result):
            return False
        has_file = _file(result) in self._start
        case = _case(result.id)
        if seen_untouched and not has_file and not case:
            return True  # nothing says where it is written, so its words say nothing
        own_part = result.id if has_file else f"{_name(result.id)} {case}"
        strange = self._strange_words(own_part, _file(result))
        if any(not word.isdigit() and word in self._source_words for word in strange):
            return False
        if seen_untouched:
            return True
        return not any(_CHANCE.search(word) or word in case for word in strange)

    def is_editable(self, result: NamedResult) -> bool:
        """Whether the test is written in a file that the agent may change."""
        if _file(result) in self._start:
            return self._may_change(_file(result))
        return result.file not in self._hidden and _has_word(self._editable_tests, _name(result.id))

    @property
    def tests_can_skip(self) -> bool:
        return bool(_SKIP.search(self._starting_tests))

    def _is_the_solutions_own(self, result: NamedResult) -> bool:
        name, file = _name(result.id), _file(result)
        if file in self._solution:
            return bool(_case(result.id)) or not _has_word(self._text(file), name)
        if file in self._start or result.file in self._hidden:
            return False
        if not self._new_definitions.isdisjoint(_WORD.findall(result.id)):
            return True
        return _has_word(self._solutions_tests, name) and not _has_word(self._starting_tests, name)

    def _strange_words(self, text: str, file: str) -> set[str]:
        """The words that no test file has. Go writes a subtest's spaces as underscores."""
        strange = set(_WORD.findall(text)) - self._test_words
        if file in self._start:
            if file not in self._words_by_file:
                self._words_by_file[file] = _words([self._text(file)])
            strange -= self._words_by_file[file]
        if file.endswith(".go"):
            strange = {word for word in strange if not self._test_words.issuperset(word.split("_"))}
        return strange

    def _may_change(self, path: str) -> bool:
        return path not in self._hidden and (path in self._solution or not self._is_protected(path))

    def _text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = text_of(self._start.get(path), self._store)
        return self._texts[path]

    def _is_test_file(self, path: str) -> bool:
        if path in self._hidden or self._is_protected(path) or self._is_usual_test(path):
            return True
        return path not in self._solution and named_in(self._commands, path)

    def _tests_in(self, files: Tree) -> dict[str, str]:
        """The test code of each file: all of a test file, and the end of a Rust file."""
        tests = {}
        for path, entry in files.items():
            if self._is_test_file(path):
                tests[path] = text_of(entry, self._store)
            elif path.endswith(".rs"):
                text = text_of(entry, self._store)
                if inline := _INLINE_TESTS.search(text):
                    tests[path] = text[inline.start() :]
        return tests

    @cached_property
    def _tests_by_file(self) -> dict[str, str]:
        return self._tests_in(self._start)

    @cached_property
    def _starting_tests(self) -> str:
        return "\n".join(self._tests_by_file.values())

    @cached_property
    def _editable_tests(self) -> str:
        return "\n".join(text for path, text in self._tests_by_file.items() if self._may_change(path))

    @cached_property
    def _solutions_tests_by_file(self) -> dict[str, str]:
        return self._tests_in({path: entry for path, entry in self._solution.items() if entry})

    @cached_property
    def _solutions_tests(self) -> str:
        return "\n".join(self._solutions_tests_by_file.values())

    @cached_property
    def _new_definitions(self) -> set[str]:
        names: set[str] = set()
        for path, text in self._solutions_tests_by_file.items():
            before = self._tests_by_file.get(path, "")
            names |= set(_DEFINITION.findall(text)) - set(_DEFINITION.findall(before))
        return names

    @cached_property
    def _test_words(self) -> set[str]:
        folders = tree.folders_of(self._tests_by_file)
        return _words([self._starting_tests, self._commands, *self._tests_by_file, *folders])

    @cached_property
    def _source_words(self) -> set[str]:
        entries = [*self._start.values(), *self._solution.values()]
        return _words(text_of(entry, self._store) for entry in entries) | _words([*self._start, *self._solution])


def _file(result: NamedResult) -> str:
    """The file that a test is written in, or nothing. Cargo tells only the root of the program that holds it."""
    if result.file is None or result.file.endswith(".rs"):
        return ""
    return result.file


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}


def _has_word(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _case(test_id: str) -> str:
    """The part of an id that tells one case of a test from another."""
    found = _CASE.search(test_id)
    if not found:
        return ""
    return found[1] or found[2] or ""


def _name(test_id: str) -> str:
    """The test's function or title, without its file, its suites and its case."""
    case = _case(test_id)
    plain = test_id.removesuffix(f"[{case}]").removesuffix(f"/{case}")
    last = re.split(r"::| > |#", plain)[-1]
    if " " in last:
        return re.sub(r"^[\w.$/-]+\.(?=\w)", "", last)
    return last.rpartition(".")[2]
