"""What a run of a check showed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from scorecard.protocols import Output
from scorecard.verify.results.console import Summary

ResultSource = Literal["report", "console", "exit-status"]
# `xpassed` is a test that passed though marked as bound to fail, which makes its runner exit with a failure.
# A test that is marked so and does fail is `skipped`.
ResultStatus = Literal["passed", "xpassed", "skipped", "failed"]
# `load` is a failure outside any test: an import, a build, a fixture of a class or file.
ResultKind = Literal["test", "load", "doc"]


@dataclass(frozen=True)
class NamedResult:
    """How one test ended. `file` is relative to the task's folder, and None where the runner does not tell."""

    id: str
    status: ResultStatus
    message: str = ""
    file: str | None = None
    kind: ResultKind = "test"

    @property
    def passed(self) -> bool:
        return self.status in ("passed", "xpassed")


@dataclass(frozen=True)
class CheckResults:
    """A check's output, and the best account of its tests that there is.

    `tests` is empty unless `source` is `report`. `summary` holds the console's counts, whatever the source.
    `problem` says why the report cannot be believed, as the end of a sentence that begins with the check's name;
    `tests` is then empty, and the check has not passed. `unfinished` names the runners that began and never ended.
    """

    output: Output
    source: ResultSource
    tests: Mapping[str, NamedResult] = field(default_factory=dict)
    summary: Summary | None = None
    problem: str | None = None
    unfinished: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReportFile:
    """A file fetched from the sandbox, whose task's folder is `workdir`."""

    path: str
    data: bytes
    workdir: str


@dataclass
class RunnerCall:
    """What one call of a runner reported. An id may come several times."""

    runner: str
    results: list[NamedResult] = field(default_factory=list)
    finished: bool = True


class UnreadableReport(Exception):
    """A test runner's report cannot be read. Its text says what is wrong with the report, such as "is cut off"."""
