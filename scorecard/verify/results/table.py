"""The one table of what is asked for a report, and of how each report is read.

To add a runner, write `hooks/NAME/ask.sh`, which the check's shell runs first, and add a row here. A hook either
writes our own events (see `readers/events.py`), or leaves the runner's report as `reports/NAME.NUMBER`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from scorecard.verify.results.readers.events import read_events
from scorecard.verify.results.records import ReportFile, RunnerCall

ReportReader = Callable[[ReportFile], list[RunnerCall]]


@dataclass(frozen=True)
class RunnerFamily:
    """`name` is its folder in `hooks/`, and the start of its reports' names."""

    name: str
    read: ReportReader


FAMILIES = (RunnerFamily("python", read_events),)  # pytest, unittest
