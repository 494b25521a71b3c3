"""Reports on one run, and comparisons of several. Each format loads only when it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scorecard.errors import UsageError

if TYPE_CHECKING:
    from scorecard.analysis.run_result import RunResult
    from scorecard.archive import Archive

FORMATS = ("text", "markdown", "html", "csv", "junit")


def render(
    archive: Archive,
    results: Sequence[RunResult],
    format: str,
    *,
    colour: bool = False,
    width: int | None = None,
    encoding: str | None = None,
) -> str:
    """One run is a report and several a comparison. Text fits standard output, unless given a width and an encoding."""
    if format not in FORMATS:
        raise UsageError(f"`{format}` is not a format. Choose one of {', '.join(FORMATS)}.")
    if not results:
        raise UsageError("There is no run to report on.")
    if format in ("csv", "junit"):
        from scorecard.report import csv_and_junit

        return csv_and_junit.as_csv(results) if format == "csv" else csv_and_junit.as_junit(results)
    if format == "html":
        from scorecard.report.page.report import as_page

        return as_page(archive, results)
    if len(results) == 1:
        from scorecard.report.one_run import describe_run

        blocks = describe_run(archive, results[0])
    else:
        from scorecard.report.side_by_side import describe_runs

        blocks = describe_runs(archive, results)
    if format == "markdown":
        from scorecard.report.markdown import as_markdown

        return as_markdown(blocks)
    from scorecard.report.plain_text import TextLayout

    return TextLayout(colour, width, encoding).show(blocks)
