"""The HTML report: one file that works offline, and whose policy lets it load and run nothing else."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from scorecard.analysis.comparison import compare
from scorecard.analysis.run_result import RunResult
from scorecard.archive import Archive
from scorecard.report import blocks, figures, one_run, remarks, side_by_side
from scorecard.report.page import charts
from scorecard.report.page.attempts import attempt_data
from scorecard.util import text
from scorecard.version import __version__

_ROOM = 32_000_000  # characters, shared among the attempts


def as_page(archive: Archive, results: Sequence[RunResult]) -> str:
    style, script = _asset("page.css", "attempt.css"), _asset("attempt.js", "page.js")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    modules = {"blocks": blocks, "figures": figures, "remarks": remarks, "charts": charts, "text": text}
    environment.globals.update(modules, one_run=one_run, side_by_side=side_by_side, zip=zip)
    environment.filters.update(flags=remarks.flags, pattern_line=remarks.pattern_line)
    comparison = compare(results) if len(results) > 1 else None
    return environment.get_template("comparison.html" if comparison else "run.html").render(
        results=results,
        comparison=comparison,
        notes=[archive.notes(result.run) for result in results],
        attempts=_attempts(archive, results, comparison.names if comparison else [""]),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_allow(style)}; script-src {_allow(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
        version=__version__,
    )


def _attempts(archive: Archive, results: Sequence[RunResult], names: Sequence[str]) -> Iterator[tuple[str, Markup]]:
    """Each is JSON of its own, which the browser leaves unread until the attempt is opened."""
    room = _ROOM // max(sum(len(result.attempts) for result in results), 1)
    for result, name in zip(results, names, strict=True):
        for task in result.run.tasks:
            for attempt in result.by_task[task.id]:
                data = attempt_data(archive, task, attempt, room) | {"runName": name, "baseline": result.run.baseline}
                document = json.dumps(_printable(data), ensure_ascii=False, separators=(",", ":"))
                yield attempt.id, Markup(document.replace("<", "\\u003c"))


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(each) for each in value]
    return text.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _asset(*names: str) -> str:
    return "\n".join((files(__name__) / "templates" / name).read_text(encoding="utf-8") for name in names)


def _allow(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
