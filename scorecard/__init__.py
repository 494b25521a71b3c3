"""Find out whether a new model is better at your work. docs/python.md describes this API."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from scorecard.version import __version__

if TYPE_CHECKING:
    from scorecard.analysis.comparison import Comparison
    from scorecard.analysis.run_result import RunResult
    from scorecard.api import compare, load_run, run
    from scorecard.errors import ScorecardError
    from scorecard.protocols import Finish, Job
    from scorecard.records import Attempt
    from scorecard.suite import Suite, load_suite

__all__ = [
    "Attempt",
    "Comparison",
    "Finish",
    "Job",
    "RunResult",
    "ScorecardError",
    "Suite",
    "__version__",
    "compare",
    "load_run",
    "load_suite",
    "run",
]
# Each name loads on first use, so that the command line starts quickly.
_HOMES = {
    **dict.fromkeys(("compare", "load_run", "run"), "api"),
    **dict.fromkeys(("Finish", "Job"), "protocols"),
    **dict.fromkeys(("Suite", "load_suite"), "suite"),
    "Attempt": "records",
    "Comparison": "analysis.comparison",
    "RunResult": "analysis.run_result",
    "ScorecardError": "errors",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'scorecard' has no attribute {name!r}")
        return getattr(importlib.import_module(f"scorecard.{_HOMES[name]}"), name)
