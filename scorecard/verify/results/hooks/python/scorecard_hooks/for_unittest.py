"""Reports unittest's results by dotted name. Django's runner and others that are built on unittest's count too."""

from __future__ import annotations

import os
import sys

from .events import EventWriter, in_task

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STATUSES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "xpassed",
}


def hook(module: Any) -> None:
    """Listen to the result of every outermost run of `unittest.runner`'s TextTestRunner."""
    run = module.TextTestRunner.run

    def run_and_report(runner: Any, *args: Any, **keywords: Any) -> Any:
        if not EventWriter.is_wanted():
            return run(runner, *args, **keywords)
        events = EventWriter("unittest")
        make_result = runner._makeResult
        runner._makeResult = lambda: _listened_to(make_result(), events)
        result = None
        try:
            result = run(runner, *args, **keywords)
        finally:
            del runner._makeResult
            events.close(finished=result is not None)
        return result

    module.TextTestRunner.run = run_and_report


def _listened_to(result: Any, events: EventWriter) -> Any:
    for method in _STATUSES:
        if hasattr(result, method):
            _listen(result, method, events)
    return result


def _listen(result: Any, method: str, events: EventWriter) -> None:
    add = getattr(result, method)

    def add_and_report(test: Any, *details: Any, **keywords: Any) -> Any:
        detail = (None, *details, *keywords.values())[-1]
        if method != "addSubTest" or detail is not None:
            name, file, kind = _identify(test)
            if kind != "load" or _STATUSES[method] == "failed":
                events.result(name, _STATUSES[method], _message(detail), file, kind)
        return add(test, *details, **keywords)

    setattr(result, method, add_and_report)


def _identify(test: Any) -> tuple[str, str, str]:
    """A test's id, file and kind."""
    if type(test).__name__ == "_SubTest":
        test = test.test_case
    name, module = str(test.id()), type(test).__module__
    if module == "unittest.loader":  # stands for a module that could not be imported
        return test._testMethodName, "", "load"
    if module == "unittest.suite":  # stands for a fixture of a class or module
        return name, "", "load"
    if module == "doctest":
        return name, in_task(test._dt_test.filename or ""), "doc"
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    if file:
        file = in_task(os.path.abspath(file))
    if module == "__main__":
        name = os.path.splitext(os.path.normpath(file))[0].replace("/", ".") + name[len(module) :]
    return name, file, "test"


def _message(detail: Any) -> str:
    if not isinstance(detail, tuple):
        return str(detail or "")
    try:
        text = str(detail[1])
    except Exception:
        text = ""
    if text.startswith("Failed to import test module"):
        return text.strip().splitlines()[-1]
    return f"{detail[0].__name__}: {text}"
