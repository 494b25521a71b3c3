"""Every run of an archive, one to a row."""

from __future__ import annotations

from collections.abc import Sequence

from scorecard.analysis.names import set_up_words
from scorecard.analysis.run_result import RunResult
from scorecard.archive import Archive
from scorecard.report import figures, remarks
from scorecard.report.blocks import Block, Commands, Line, Paragraph, Span, Table, line
from scorecard.util.text import count


def describe_archive(archive: Archive, results: Sequence[RunResult]) -> list[Block]:
    """Lay out the list of an archive's runs."""
    if not results:
        start = remarks.command(archive, "run", "--suite", "builtin:quick", "--model", "NAME")
        return [Paragraph(f"There are no runs in {archive.folder}."), Commands([("Start one:", start)])]
    table = Table(["run", "fix rate", "passed", "cost", "about"], [_row(result) for result in results], "lrrru")
    steps = [("Read the newest:", remarks.command(archive, "report"))]
    if len(results) > 1:
        steps.append(("Compare the last two:", remarks.command(archive, "compare", results[-2].id, results[-1].id)))
    return [table, Commands(steps)]


def _row(result: RunResult) -> list[Line]:
    run, counts = result.run, result.counts
    state = [
        "" if result.complete else f"{run.planned - len(result.attempts):,} not run",
        count(counts["error"], "error") if counts["error"] else "",
        *(f"{counts[outcome]:,} {outcome}" for outcome in ("regressed", "pending") if counts[outcome]),
    ]
    who = f"{run.model} ({'imported' if run.imported else run.agent})"
    if run.baseline:
        who = f"{run.agent} (baseline)"
    about = ", ".join(filter(None, [who, *set_up_words(run), run.label]))
    return [
        [Span(run.id, "name")],
        [Span(figures.percent(result.pass_rate), "strong")],
        f"{counts['pass']:,}/{result.decided:,}",
        figures.NONE if run.baseline else figures.cost(result.spend),
        line(Span(about, "dim"), *(line(", ", Span(each, "warning")) for each in state if each)),
    ]
