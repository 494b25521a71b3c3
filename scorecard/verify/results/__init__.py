"""Runs a check and gives a result for each of its tests.

`run.py` does the running. `table.py` lists the known runners, `hooks/` holds what goes into the sandbox to ask them
for a report, and `readers/` reads each kind of report. `console/` reads counts from what a runner printed.
"""

from scorecard.verify.results.records import CheckResults, NamedResult, ResultKind, ResultSource, ResultStatus
from scorecard.verify.results.run import run_check

__all__ = ["CheckResults", "NamedResult", "ResultKind", "ResultSource", "ResultStatus", "run_check"]
