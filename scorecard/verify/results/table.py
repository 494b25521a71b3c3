"""The one table of what is asked for a report, and of how each report is read.

To add a runner, write `hooks/NAME/ask.sh`, which the check's shell runs first, and add a row here. A hook either
writes our own events (see `readers/events.py`), or leaves the runner's report as `reports/NAME.NUMBER`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from scorecard.verify.results.readers.cargo import read_cargo
from scorecard.verify.results.readers.events import read_events
from scorecard.verify.results.readers.go import read_go
from scorecard.verify.results.readers.java import read_java
from scorecard.verify.results.readers.phpunit import read_phpunit
from scorecard.verify.results.records import ReportFile, RunnerCall

ReportReader = Callable[[ReportFile], list[RunnerCall]]


@dataclass(frozen=True)
class RunnerFamily:
    """The test runners of one language. `name` is its folder in `hooks/`, and the start of its reports' names."""

    name: str
    read: ReportReader


FAMILIES = (
    RunnerFamily("python", read_events),  # pytest, unittest
    RunnerFamily("node", read_events),  # Node's runner, Jest, Vitest, Mocha
    RunnerFamily("ruby", read_events),  # RSpec, minitest, test-unit
    RunnerFamily("cargo", read_cargo),  # cargo test, cargo nextest
    RunnerFamily("go", read_go),
    RunnerFamily("java", read_java),  # Maven, Gradle
    RunnerFamily("php", read_phpunit),
)
