"""The events of `go test -json`, after lines from grep that say which file has each test function."""

import json
import re
from collections import defaultdict
from itertools import takewhile

from scorecard.verify.results.records import NamedResult, ReportFile, ResultStatus, RunnerCall, UnreadableReport

_FUNCTION = re.compile(r"(/.*_test\.go):func (\w+)")
_BUILD_FAILED = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")  # not an event before Go 1.24
_STATUSES: dict[str, ResultStatus] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = ("=== ", "--- ", "FAIL\t", "FAIL\n", "# ")


def read_go(report: ReportFile) -> list[RunnerCall]:
    """Ids are PACKAGE.TEST, and a subtest has its own after a slash."""
    run = _GoRun()
    for line in report.data.decode("utf-8", "replace").split("\n"):
        if line.startswith('{"'):
            try:
                run.take({key: str(value) for key, value in json.loads(line).items()})
            except (ValueError, RecursionError) as error:
                raise UnreadableReport("is cut off or damaged") from error
        elif function := _FUNCTION.match(line):
            run.files[function[2]].append(function[1])
        elif unbuilt := _BUILD_FAILED.match(line):
            run.results.append(NamedResult(unbuilt[1], "failed", line, kind="load"))
    return [RunnerCall("go", run.results, finished=not any(run.running.values()))]


class _GoRun:
    def __init__(self) -> None:
        self.files: defaultdict[str, list[str]] = defaultdict(list)  # by function
        self.running: defaultdict[str, set[str]] = defaultdict(set)  # by package
        self.results: list[NamedResult] = []
        self._printed: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._with_failures: set[str] = set()

    def take(self, event: dict[str, str]) -> None:
        action, test = event.get("Action", ""), event.get("Test", "")
        package = event.get("Package") or event.get("ImportPath", "")
        if "Output" in event:
            if not event["Output"].lstrip().startswith(_FRAMING):
                self._printed[package, test].append(event["Output"])
        elif action == "run":
            self.running[package].add(test)
        elif test and action in _STATUSES:
            self.running[package].discard(test)
            self._end_test(package, test, _STATUSES[action])
        elif action == "fail":
            for cut_short in sorted(self.running.pop(package, ())):
                self._end_test(package, cut_short, "failed")
            if package not in self._with_failures:
                message = "".join(self._printed[event.get("FailedBuild", package), ""])
                self.results.append(NamedResult(package, "failed", message, kind="load"))

    def _end_test(self, package: str, test: str, status: ResultStatus) -> None:
        message = "".join(self._printed.pop((package, test), ()))
        if status == "passed":
            message = ""
        if status == "failed":
            self._with_failures.add(package)
        self.results.append(NamedResult(f"{package}.{test}", status, message, self._file_of(package, test)))

    def _file_of(self, package: str, test: str) -> str | None:
        """Of the files with that function, the one whose folder ends most like the package's path."""

        def likeness(file: str) -> tuple[int, int]:
            folders = file.split("/")[:-1]
            pairs = zip(reversed(folders), reversed(package.split("/")), strict=False)
            shared = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
            return len(shared), -len(folders)

        return max(self.files[test.partition("/")[0]], key=likeness, default=None)
