"""Reports pytest's results by node id, with the path in it taken from the task's folder."""

from __future__ import annotations

import os

from .events import EventWriter, in_task

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INTERRUPTED, _INTERNAL_ERROR = 2, 3


def hook(module: Any) -> None:
    """Give every configuration that `_pytest.config` makes our plugin."""
    make_config = getattr(module, "get_config", None)

    def get_config(*args: Any, **keywords: Any) -> Any:
        assert make_config
        config = make_config(*args, **keywords)
        if EventWriter.is_wanted():
            config.pluginmanager.register(_PytestReporter(), "scorecard-results")
        return config

    if make_config:
        module.get_config = get_config


class _PytestReporter:
    def __init__(self) -> None:
        self._passing: set[str] = set()
        self._finished = True  # `--help` and the like begin no session

    def pytest_configure(self, config: Any) -> None:
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        self._events = EventWriter("pytest")
        config.add_cleanup(lambda: self._events.close(self._finished))
        # Or one file that cannot be imported would hide the results of all the others. The run fails either way.
        config.option.continue_on_collection_errors = True

    def pytest_sessionstart(self) -> None:
        self._finished = False

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._write(report, "failed", "load")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and _is_unexpected_pass(report):
            self._write(report, "xpassed")
        elif report.failed or report.skipped:
            self._write(report, report.outcome)
        elif report.passed and report.when == "call" and not hasattr(report, "context"):  # a subtest has a context
            self._passing.add(report.nodeid)
        elif report.when == "teardown" and report.nodeid in self._passing:
            self._write(report, "passed")

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self._finished = exitstatus not in (_INTERRUPTED, _INTERNAL_ERROR)

    def _write(self, report: Any, status: str, kind: str = "") -> None:
        path, separator, name = report.nodeid.partition("::")
        file = in_task(os.path.normpath(os.path.join(self._root, path)))
        self._events.result(file + separator + name, status, _message(report), file, kind or _kind(report))


def _is_unexpected_pass(report: Any) -> bool:
    if str(report.longrepr).startswith("[XPASS(strict)]"):
        return True
    return str(report.longrepr) in ("Unexpected success", "Failed: Unexpected success")  # unittest's expectedFailure


def _kind(report: Any) -> str:
    if str(report.location[2]).startswith("[doctest]"):
        return "doc"
    return "test"


def _message(report: Any) -> str:
    problem = report.longrepr
    if isinstance(problem, tuple):  # a skip's file, line and reason
        return str(problem[-1])
    crash = getattr(problem, "reprcrash", None)
    if crash:
        return str(crash.message)
    text = str(problem or "")
    marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E  ")]
    return "\n".join(marked) or text
