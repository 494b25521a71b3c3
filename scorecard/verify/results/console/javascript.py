"""The summaries of Node's test runner, Jest, Vitest and Mocha."""

import re
from collections.abc import Iterator

from scorecard.verify.results.console.spans import Passage, Summary, counts, names, opened_spans, span_of

_NODE = re.compile(
    r"^([#ℹ]) tests \d+\n(?:\1 suites \d+\n)?\1 pass (?P<pass>\d{1,9})\n\1 fail (?P<fail>\d{1,9})\n"
    r"\1 cancelled (?P<cancelled>\d{1,9})\n\1 skipped (?P<skipped>\d{1,9})\n\1 todo (?P<todo>\d{1,9})$",
    re.MULTILINE,
)
_TAP_OPENING = re.compile(r"^TAP version \d+$", re.MULTILINE)
_TAP_RESULT = re.compile(
    r"^(?P<children> +1\.\.\d+\n)?(?P<indent> *)(?P<status>ok|not ok) \d+ - (?P<name>.*)"
    r"(?P<suite>\n +---\n.*\n +type: 'suite')?",
    re.MULTILINE,
)
_SPEC_RESULT = re.compile(r"^(?P<indent> *)(?P<status>[✔✖]) (?P<name>.*) \([\d.]+ms\)$", re.MULTILINE)
_SPEC_GROUP = re.compile(r"^ *▶ (.*)", re.MULTILINE)
# A path without spaces, an absolute one, or one that ends as test files do. "reads config.js" is a test's title.
_SCRIPT_PATH = re.compile(r"(?:\S+|/.*|.*[._-](?:test|spec)|(?:.*/)?tests?/[^/]*)\.[cm]?[jt]sx?")

_JEST = re.compile(
    r"^(?:Test Suites: (?P<files>.*)\nTests: (?P<tests>.* total)|No tests found, exiting with code \d)$", re.MULTILINE
)
_JEST_PASSED = re.compile(r"^ +✓ (.+?)(?: \([\d.]+ m?s\))?$", re.MULTILINE)
_JEST_FAILED = re.compile(
    r"^ ?FAIL ++(.+)\n  ● Test suite failed to run$|^  ● (?!Console$|Test suite failed to run$)(.+)", re.MULTILINE
)

_VITEST = re.compile(
    r"^(?: Test Files  (?P<files>.*)\n {6}Tests  (?P<tests>.*)(?:\nType Errors .*)?(?:\n {5}Errors  (?P<errors>.*))?"
    r"|No test files found, exiting with code \d)$",
    re.MULTILINE,
)
_VITEST_OPENING = re.compile(r"^ RUN  v\d", re.MULTILINE)
_VITEST_PASSED = re.compile(r"^ +✓ (?!.* \(\d+ tests?[ )])(.+?)(?: \d+ms)?$", re.MULTILINE)
_VITEST_FAILED = re.compile(r"^ FAIL  (.+?)(?: \[ [^\[\n]* \])?$", re.MULTILINE)

_MOCHA = re.compile(
    r"^  (?P<passing>\d{1,9}) passing \(\d+[a-z]{1,2}\)"
    r"(?:\n  (?P<pending>\d{1,9}) pending)?(?:\n  (?P<failing>\d{1,9}) failing)?$",
    re.MULTILINE,
)
_MOCHA_PASSED = re.compile(r"^ +[✔✓] (.+?)(?: \(\d+ms\))?$", re.MULTILINE)
_MOCHA_FAILED = re.compile(r"^ +\d+\) (.+)", re.MULTILINE)


def find_node(text: str) -> Iterator[Passage]:
    return opened_spans(text, _TAP_OPENING, _NODE, _read_node)


def _read_node(match: re.Match[str], section: str) -> Summary:
    passed_names, failed_names, empty_files = [], [], []
    for name, passed, top_level in _tap_tests(section) if match[1] == "#" else _spec_tests(section):
        if not passed:
            failed_names.append(name)
        elif top_level and _SCRIPT_PATH.fullmatch(name):
            # Node reports a file that exits 0 without running a test as one passing test, named by its path.
            empty_files.append(name)
        else:
            passed_names.append(name)
    return Summary(
        ("node",),
        max(int(match["pass"]) - len(empty_files), 0),
        int(match["fail"]) + int(match["cancelled"]),
        int(match["skipped"]) + int(match["todo"]) + len(empty_files),
        tuple(failed_names),
        tuple(passed_names),
        tuple(empty_files),
    )


def _tap_tests(section: str) -> Iterator[tuple[str, bool, bool]]:
    """Name, whether it passed and whether it is at the top level, for each test that ran and has no children."""
    for result in _TAP_RESULT.finditer(section):
        # A title's own "#" is escaped, so a bare one starts SKIP or TODO.
        if not (result["children"] or result["suite"] or " # " in result["name"]):
            yield re.sub(r"\\([#\\])", r"\1", result["name"]), result["status"] == "ok", not result["indent"]


def _spec_tests(section: str) -> Iterator[tuple[str, bool, bool]]:
    groups = set(_SPEC_GROUP.findall(section))
    for result in _SPEC_RESULT.finditer(section):
        if result["name"] not in groups:
            yield result["name"], result["status"] == "✔", not result["indent"]


def find_jest(text: str) -> Iterator[Passage]:
    return (span_of(match, _read_jest) for match in _JEST.finditer(text))


def _read_jest(match: re.Match[str], section: str) -> Summary:
    return _read_files_and_tests("jest", match, names(_JEST_FAILED, section), names(_JEST_PASSED, section))


def find_vitest(text: str) -> Iterator[Passage]:
    return opened_spans(text, _VITEST_OPENING, _VITEST, _read_vitest)


def _read_vitest(match: re.Match[str], section: str) -> Summary:
    return _read_files_and_tests("vitest", match, names(_VITEST_FAILED, section), names(_VITEST_PASSED, section))


def _read_files_and_tests(
    runner: str, match: re.Match[str], failed_names: tuple[str, ...], passed_names: tuple[str, ...]
) -> Summary:
    tests = counts(match["tests"] or "")
    stray_errors = counts(match.groupdict().get("errors") or "").total()
    # A file that cannot be loaded fails with no failed test.
    failed = max(tests["failed"], counts(match["files"] or "")["failed"]) + stray_errors
    skipped = tests["skipped"] + tests["todo"] + tests["expected"]
    return Summary((runner,), tests["passed"], failed, skipped, failed_names, passed_names)


def find_mocha(text: str) -> Iterator[Passage]:
    return (span_of(match, _read_mocha) for match in _MOCHA.finditer(text))


def _read_mocha(match: re.Match[str], section: str) -> Summary:
    passed, failed, skipped = (int(match[word] or 0) for word in ("passing", "failing", "pending"))
    return Summary(("mocha",), passed, failed, skipped, names(_MOCHA_FAILED, section), names(_MOCHA_PASSED, section))
