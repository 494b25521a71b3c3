"""The summaries of `go test`: a line for each package. Without -v or -json, a passing package counts as one test."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

from scorecard.verify.results.console.spans import Passage, Summary, opened_spans

_PACKAGE = re.compile(r"^(?P<status>ok  |FAIL|\?   )\t(?P<name>\S+)(?:\t(?:\d+\.\d+s|\(cached\))|[\t ]\[).*", re.M)
_OPENING = re.compile(r"^=== RUN ", re.MULTILINE)
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(\d+\.\d+s\)$", re.MULTILINE)
_EVENT = re.compile(r'^\{"Time":"[^"\n]*","Action":.*\}$\n?', re.MULTILINE)


def unwrap_json(text: str) -> str:
    """Turn the interleaved events of `go test -json` into what -v prints, package by package."""
    printed: defaultdict[str, list[str]] = defaultdict(list)

    def unwrap(line: re.Match[str]) -> str:
        try:
            event = json.loads(line[0])
        except (ValueError, RecursionError):
            return line[0]
        package = str(event.get("Package"))
        printed[package].append(str(event.get("Output", "")))
        if "Test" in event or event["Action"] not in ("pass", "fail", "skip"):
            return ""
        output = "".join(printed.pop(package))
        if event["Action"] == "pass" and "PASS\n" not in output:  # it exited 0 before its tests ended
            return f"FAIL\t{package}\t[exited]\n"
        return output

    return _EVENT.sub(unwrap, text)


def find_go(text: str) -> Iterator[Passage]:
    return opened_spans(text, _OPENING, _PACKAGE, _read)


def _read(match: re.Match[str], section: str) -> Summary:
    selected_none = "[no tests to run]" in match[0] or "warning: no tests to run\nPASS" in section
    if selected_none or match["status"].startswith("?"):
        return Summary(("go",), 0, 0, 0)
    results = _RESULT.findall(section)
    package = (match["name"],)
    passed = _innermost(results, "PASS")
    failed: tuple[str, ...] = ()
    if match["status"] == "FAIL":
        failed = _innermost(results, "FAIL", among="FAIL") or package
    elif not results:
        passed = package
    return Summary(("go",), len(passed), len(failed), len(_innermost(results, "SKIP")), failed, passed)


def _innermost(results: list[tuple[str, str]], wanted: str, among: str = "PASS FAIL SKIP") -> tuple[str, ...]:
    """Leave out tests with subtests: a parent passes even when all of them were skipped."""
    parents = {name.rpartition("/")[0] for status, name in results if status in among}
    return tuple(name for status, name in results if status == wanted and name not in parents)
