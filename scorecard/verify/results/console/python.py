"""The summaries of pytest and unittest."""

import re
from collections import Counter
from collections.abc import Iterator

from scorecard.verify.results.console.spans import (
    Passage,
    Summary,
    counts,
    names,
    span_of,
    unfinished,
    unfinished_spans,
)

_FIGURE = r"\d{1,9}(?:/\d{1,9})? [a-z]+(?: [a-z]+)?"
_PROGRESS = r"(?P<marks>[Ruy,-]*[.FEsxX][.FEsxXRuy,-]*) +\[ {0,2}(?P<percent>\d{1,3})%\]"
_PYTEST_LINE = re.compile(
    r"^(?:(?P<header>(?:.*[^=\n])?={5,} test session starts =+(?=\n(?:platform|collect)))"
    rf"|(?P<bar>=+ )?(?P<figures>(?:{_FIGURE}|no tests ran|no tests collected)(?: \(\d+ deselected\))?"
    rf"(?:, {_FIGURE}){{0,12}}) in \d+\.\d\d(?:s| seconds)(?: \([\d:]+\))?(?(bar) =+)"
    rf"|(?P<file>\S+ )?{_PROGRESS}"
    r"|(?P<trouble>=+ (?:FAILURES|ERRORS) =+|(?:FAILED|ERROR) [^\s:]+(?:::.*|\.py(?: - .*)?))"
    r"|(?P<recap>=+ short test summary info =+))$",
    re.MULTILINE,
)
_PYTEST_PROGRESS = re.compile(rf"^{_PROGRESS}$", re.MULTILINE)
_PYTEST_WORD = re.compile(r"\b(?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?|collected|ran)\b")
_NARROWEST_BAR = 39


def _pytest_names(status: str) -> re.Pattern[str]:
    # An id's parameters may hold " - ", which otherwise starts the message.
    test_id = r"(?=[^\s:]+::|\S+\.py(?: |$))[^\s\[]+(?:\[.*?\](?= - | ?$))?"
    return re.compile(
        rf"^(?:\[gw\d+\] \[ *\d+%\] )?(?:{status}) ({test_id})|^(?=[^\s:]+::)(.+?) (?:{status})(?: |$)", re.MULTILINE
    )


_PYTEST_PASSED = _pytest_names("PASSED|XPASS")
_PYTEST_FAILED = _pytest_names("FAILED|ERROR")

_UNITTEST = re.compile(
    r"^(?P<rule>-{70}\n)?Ran (?P<ran>\d{1,9}) tests? in [\d.]+s\n\n"
    r"(?P<status>OK|FAILED|NO TESTS RAN)(?: \((?P<figures>[a-z =,\d]{1,200})\))?$",
    re.MULTILINE,
)
_UNITTEST_MARKS = re.compile(r"^([.sFExu]+)\n[-=]{70}$", re.MULTILINE)
_UNITTEST_OK = re.compile(r"(?:^| \.\.\. )ok$", re.MULTILINE)  # alone on its line when the test logged something
_UNITTEST_PASSED = re.compile(r"^(\w+) \(([\w.]+)\)(?:\n.*)? \.\.\. ok$", re.MULTILINE)
_UNITTEST_FAILED = re.compile(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+) \(([\w.]+)\)", re.MULTILINE)


def find_pytest(text: str) -> Iterator[Passage]:
    """Find each run of pytest, however quiet."""
    sessions: list[re.Match[str]] = []  # a stack, because a test may run pytest itself
    quiet: list[re.Match[str]] = []  # -q prints no header, and -qq no summary either
    saw_failure = False
    for line in _PYTEST_LINE.finditer(text):
        if line["header"]:
            sessions.append(line)
        elif line["figures"]:
            if not _PYTEST_WORD.search(line["figures"]) or (line["bar"] and len(line[0]) < _NARROWEST_BAR):
                continue
            doubtful = bool(_failures(counts(line["figures"]))) and not saw_failure
            start = None
            if line["bar"] and sessions and not doubtful:
                start = sessions.pop().start()
            elif quiet and not sessions and not doubtful:
                start, quiet = quiet[0].start(), []
            yield span_of(line, _read_pytest, start, doubtful=doubtful)
            saw_failure = saw_failure and bool(sessions)
        else:
            if not sessions and not line["file"] and (quiet or line["marks"] or line["recap"]):
                if line["marks"] and quiet and (quiet[-1]["percent"] or "100") == "100":
                    yield Passage(quiet[0].start(), quiet[-1].end(), _read_pytest_marks)
                    quiet, saw_failure = [], False
                quiet.append(line)
            saw_failure = saw_failure or bool(line["trouble"] or {"F", "E"} & set(line["marks"] or ""))
    if quiet:
        yield Passage(quiet[0].start(), quiet[-1].end(), _read_pytest_marks)
    yield from unfinished_spans(text, "pytest", sessions)


def _failures(found: Counter[str]) -> int:
    return found["failed"] + found["error"] + found["errors"]


def _read_pytest(match: re.Match[str], section: str) -> Summary:
    found = counts(match["figures"])
    return Summary(
        ("pytest",),
        found["passed"] + found["xpassed"],
        _failures(found),
        found["skipped"] + found["xfailed"] + found["deselected"],
        names(_PYTEST_FAILED, section),
        names(_PYTEST_PASSED, section),
    )


def _read_pytest_marks(section: str) -> Summary:
    rows = _PYTEST_PROGRESS.findall(section)
    marks = Counter("".join(row for row, _ in rows))
    failed_names = names(_PYTEST_FAILED, section)
    failed = max(marks["F"] + marks["E"], len(failed_names))
    if rows and rows[-1][1] != "100" and not failed:
        return unfinished("pytest")
    return Summary(("pytest",), marks["."] + marks["X"], failed, marks["s"] + marks["x"], failed_names)


def find_unittest(text: str) -> Iterator[Passage]:
    for match in _UNITTEST.finditer(text):
        yield span_of(match, _read_unittest, doubtful=not match["rule"])


def _read_unittest(match: re.Match[str], section: str) -> Summary:
    figures = re.findall(r"([a-z][a-z ]*)=(\d{1,9})", match["figures"] or "")
    found = Counter({word: int(number) for word, number in figures})
    failed = max(found["failures"] + found["errors"] + found["unexpected successes"], int(match["status"] == "FAILED"))
    skipped = found["skipped"] + found["expected failures"]
    passed_names = _unittest_names(_UNITTEST_PASSED, section)
    # Subtests and class fixtures count among failures and skips but not in "Ran", so subtracting can fall short.
    ran = int(match["ran"])
    marks = _UNITTEST_MARKS.search(section)
    dots = marks[1].count(".") if marks else 0
    oks = len(_UNITTEST_OK.findall(section)) if " ... " in section else 0
    passed = min(ran, max(ran - failed - skipped, dots, oks))
    return Summary(("unittest",), passed, failed, skipped, _unittest_names(_UNITTEST_FAILED, section), passed_names)


def _unittest_names(pattern: re.Pattern[str], section: str) -> tuple[str, ...]:
    # From Python 3.11 on, the part in brackets ends with the method.
    return tuple(place if place.endswith(f".{name}") else f"{place}.{name}" for name, place in pattern.findall(section))
