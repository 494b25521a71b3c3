"""One row for each attempt, for spreadsheets (CSV) and for CI servers (JUnit XML)."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from scorecard.analysis.run_result import RunResult
from scorecard.records import BUCKETS, Attempt, Run
from scorecard.report import figures, remarks
from scorecard.util.text import printable

_FIELDS = ("id", "run", "task", "area", "rep", "model", "agent", "outcome", "reason", "stop", "elapsed_s", "turns")
_LATER_FIELDS = ("cause", "changed_files", "lines_added", "lines_removed")  # last, so that no column moves
_COLUMNS = (
    *_FIELDS,
    *("tool_calls", *(f"tokens_{name}" for name in BUCKETS), "context_tokens", "cost_usd", "partial"),
    *("graded_by", "overruled", "reverified", "baseline", "imported", "label", "explanation"),
    *_LATER_FIELDS,
    "flags",
)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|\t")
_JUNIT_CHILD = {"pass": None, "fail": "failure", "regressed": "failure", "error": "error"}


def as_csv(results: Sequence[RunResult]) -> str:
    """Write one row for each attempt, with no cell that a spreadsheet would run."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for result in results:
        writer.writerows(map(_cell, _values(result.run, attempt)) for attempt in result.attempts)
    return out.getvalue()


def _values(run: Run, attempt: Attempt) -> Iterator[object]:
    yield from (getattr(attempt, name) for name in _FIELDS)
    yield sum(attempt.tool_calls.values()) if attempt.tool_calls or attempt.turns is not None else None
    yield from (getattr(attempt.tokens, name) for name in BUCKETS)
    yield from (attempt.context_tokens, attempt.cost_usd, attempt.partial, attempt.graded_by)
    yield from (remarks.overruled(attempt), bool(attempt.verifications), run.baseline, attempt.imported)
    yield from (run.label, attempt.explanation)
    yield from (getattr(attempt, name) for name in _LATER_FIELDS)
    yield " ".join(flag.name for flag in attempt.flags or ())


def _cell(value: object) -> object:
    """Unknown is an empty cell. An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if _FORMULA.match(text) else text
    return value


def as_junit(results: Sequence[RunResult]) -> str:
    """Write a test suite for each run, with a test case for each planned attempt."""
    root = ElementTree.Element("testsuites", name="scorecard")
    for result in results:
        run = result.run
        suite = _add(root, "testsuite", name=f"{run.id}: {figures.title(run)}", timestamp=run.created[:19])
        for task in run.tasks:
            for number, attempt in enumerate(figures.slots(result, task.id), 1):
                name = f"{task.id}/rep{attempt.rep if attempt else number}"
                _describe(_add(suite, "testcase", classname=f"{run.id}.{task.area}", name=name), attempt)
        _total(suite)
    _total(root)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _describe(case: ElementTree.Element, attempt: Attempt | None) -> None:
    if attempt is None:
        _add(case, "skipped", message="not run")
        return
    if attempt.elapsed_s is not None:
        case.set("time", f"{attempt.elapsed_s:.3f}")
    if tag := _JUNIT_CHILD.get(attempt.outcome, "skipped"):
        child = _add(case, tag, message=": ".join(filter(None, [attempt.outcome, attempt.reason])))
        if tag != "skipped":
            child.set("type", attempt.outcome)
            child.text = _xml(f"{attempt.explanation}\nscorecard show {attempt.id}".lstrip())
    if flags := remarks.flags(attempt):
        _add(case, "system-out").text = _xml(f"{', '.join(flags)}: {attempt.explanation}")


def _total(element: ElementTree.Element) -> None:
    tags = Counter(each.tag for each in element.iter())
    for name, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        element.set(name, str(tags[tag]))
    element.set("time", f"{sum(float(case.get('time', 0)) for case in element.iter('testcase')):.3f}")


def _add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {name: _xml(value) for name, value in attributes.items()})


def _xml(text: str) -> str:
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
