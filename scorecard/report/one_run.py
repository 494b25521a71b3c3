"""The report on one run: the grid, the areas, the totals, then what to know and what to do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from scorecard.analysis.run_result import RunResult
from scorecard.archive import Archive
from scorecard.records import Attempt
from scorecard.report import causes, figures, remarks
from scorecard.report.blocks import (
    GLYPHS,
    NOT_RUN,
    Block,
    Bullets,
    Commands,
    Heading,
    Line,
    Notes,
    Paragraph,
    Span,
    Table,
    glyph,
    joined,
    line,
)
from scorecard.report.figures import NONE, percent, percent_range
from scorecard.util.text import count, duration, money

_BAR = 20
_MOST_SPACED = 10


def describe_run(archive: Archive, result: RunResult) -> list[Block]:
    """Lay out the report on one run."""
    notes = archive.notes(result.run)
    return [
        Heading(figures.title(result.run), 1),
        Paragraph(remarks.about(result.run)),
        *(Paragraph([Span(caveat, "warning")]) for caveat in remarks.caveats(result)),
        _grid(result),
        legend([result]),
        Heading("Areas"),
        _areas(result),
        Heading("Totals"),
        totals(result),
        *section("Why attempts missed", [*causes.cause_lines(result), *causes.missed_test_lines([result])]),
        *section("Review", causes.flag_lines(result)),
        *headed("The mean attempt at each task", None if result.run.baseline else each_task(result)),
        *headed("The size of each change", change_sizes([result], ["median attempt"])),
        *section("Patterns", [remarks.pattern_line(pattern) for pattern in result.patterns]),
        *section("Grades and later verdicts", remarks.grading(result)),
        *section("Warnings", remarks.warnings(result)),
        *headed("Notes", Notes(notes) if notes else None),
        Commands(list(_next_steps(archive, result))[:3]),
    ]


def section(heading: str, items: Sequence[Line]) -> list[Block]:
    """Give a heading with bullets, or nothing if there are no items."""
    return headed(heading, Bullets(items) if items else None)


def headed(heading: str, block: Block | None) -> list[Block]:
    """Give a heading with its block, or nothing if there is no block."""
    if block is None:
        return []
    return [Heading(heading), block]


def marks(slots: Sequence[Attempt | None]) -> list[Span]:
    """Draw a task's attempts. Many are grouped in fives."""
    glyphs = [glyph(attempt.outcome if attempt else NOT_RUN) for attempt in slots]
    if len(glyphs) <= _MOST_SPACED:
        return joined(" ", glyphs)
    return joined(" ", (glyphs[start : start + 5] for start in range(0, len(glyphs), 5)))


def outcomes_shown(results: Iterable[RunResult]) -> list[str]:
    """List the outcomes that these runs' grids hold, for a legend."""
    seen = {
        glyph(attempt.outcome if attempt else NOT_RUN).style
        for result in results
        for task in result.by_task
        for attempt in figures.slots(result, task)
    }
    return [outcome for outcome in GLYPHS if outcome in seen]


def legend(results: Iterable[RunResult]) -> Paragraph:
    """Explain the marks that the grids use."""
    return Paragraph(joined("  ", (line(glyph(each), Span(f" {each}", "dim")) for each in outcomes_shown(results))))


def _grid(result: RunResult) -> Table:
    grid = result.grid()
    rows: list[list[Line]] = [
        [
            [Span(task.id, "name")],
            task.area,
            marks(figures.slots(result, task.id)),
            f"{grid[task.id].passed}/{grid[task.id].decided}" if grid[task.id].decided else NONE,
            line(Span(remarks.task_remark(result, task.id), "dim")),
        ]
        for task in result.run.tasks
    ]
    return Table(["task", "area", "attempts", "passed", "remarks"], rows, "lwwrw").without_empty_columns()


def _areas(result: RunResult) -> Table:
    rows: list[list[Line]] = []
    for area in figures.areas(result):
        filled = round((area.rate or 0) * _BAR)
        bar = "" if area.rate is None else line(Span("█" * filled, "bar"), Span("░" * (_BAR - filled), "dim"))
        rows.append([area.name, bar, percent(area.rate), area.evidence, [Span(area.size, "dim")]])
    return Table((), rows, "wlrrr").without_empty_columns()


def totals(result: RunResult) -> Table:
    """Tabulate a run's rates, spend and time."""
    rows = list(_outcome_totals(result))
    if not result.run.baseline:
        rows += _spend_totals(result)
    rows += _time_total(result)
    rows += _asking_totals(result)
    return Table((), [[name, line(Span(value, "strong"), Span(detail))] for name, value, detail in rows], "lw")


def _outcome_totals(result: RunResult) -> Iterator[tuple[str, str, str]]:
    counts, headline = result.counts, figures.headline(result)
    if not result.decided:
        yield "Fix rate", "unknown", f", as nothing is decided: {headline}"
    else:
        yield "Fix rate", percent(result.pass_rate), f": {headline}"
        if basis := figures.rate_basis(result):
            yield "", "", basis
        yield "", "", f"95% interval {percent_range(result.interval)}, for these tasks only"
        if moved := figures.could_move(result):
            yield "", "", moved
        yield "False-fix rate", *_false_fixes(result)
        failed = (remarks.why_missed(attempt) for attempt in result.attempts if attempt.outcome == "fail")
        reasons = figures.tallied(why for why in failed if why)
        yield "Not fixed", f"{counts['fail']:,}", reasons and f": {reasons}"
    yield "Errors", f"{counts['error']:,}", ", left out of the rates" if counts["error"] else ""
    if counts["pending"]:
        yield "Pending", f"{counts['pending']:,}", ", waiting for a grade"
    if result.decided:
        once, always, tasks = figures.solved(result)
        yield "Tasks solved", f"{once:,} of {tasks:,}", f" at least once, {always:,} every time"


def _false_fixes(result: RunResult) -> tuple[str, str]:
    if result.false_fix_rate is None:
        return "unknown", ", as no decided task has a guard"
    tallies = [tally for task, tally in result.grid("regressed").items() if task in result.guarded]
    broke, decided = sum(tally.passed for tally in tallies), sum(tally.decided for tally in tallies)
    return percent(result.false_fix_rate), f": {broke:,} of {decided:,} broke a guard"


def _spend_totals(result: RunResult) -> Iterator[tuple[str, str, str]]:
    spend = result.spend
    kinds = ", ".join(f"{name} {figures.compact(value)}" for name, value in figures.buckets(spend).items())
    yield "Tokens", figures.token_total(spend, result.attempts), kinds and f": {kinds}"
    if spend.cost_usd is None:
        unpriced = spend.tokens.total is not None and not result.run.imported
        yield "Cost", "unknown", ", as the model has no price: give one under prices in the suite" if unpriced else ""
        return
    by_task = [figures.spent(attempts).cost_usd for attempts in result.by_task.values()]
    costs = sorted(cost for cost in by_task if cost is not None)
    detail = f": {money(costs[0])} to {money(costs[-1])} a task" if costs and costs[0] != costs[-1] else ""
    yield "Cost", figures.cost(spend), detail if spend.cost_usd or spend.partial else " (free)"
    if result.counts["pass"] and spend.cost_usd:
        yield "", "", f"{figures.cost_per_solve(result)} per solved task"
    if spend.partial:
        yield "", "", "partial: some calls have no usage or no price"
    if result.unscored.cost_usd:
        yield "", "", f"{money(result.unscored.cost_usd)} of the cost went on tries that were not scored"


def _asking_totals(result: RunResult) -> Iterator[tuple[str, str, str]]:
    if asking := result.asking:
        yield "Effort", "", asking.effort_words
        yield "Output limit", "", asking.limit_words
        if asking.served_by:
            yield "Served by", "", ", ".join(asking.served_by)


def _time_total(result: RunResult) -> Iterator[tuple[str, str, str]]:
    if times := [each.elapsed_s for each in figures.worked(result.attempts) if each.elapsed_s is not None]:
        yield "Time", duration(figures.typical(times)), f" for the median attempt, {duration(sum(times))} in all"


def each_task(result: RunResult) -> Table:
    """Tabulate the mean attempt at each task."""
    rows: list[list[Line]] = []
    for task, every in result.by_task.items():
        attempts = figures.worked(every)
        spend, shares = figures.spent(attempts), len(attempts)
        times = [attempt.elapsed_s for attempt in attempts if attempt.elapsed_s is not None]
        cells = [
            duration(sum(times) / len(times) if times else None),
            figures.token_total(spend, attempts, shares),
            figures.cost(spend, shares),
            figures.mean_steps(attempts),
            figures.tool_shape(attempts),
        ]
        rows.append([[Span(task, "name")], *(cells if attempts else [NONE] * len(cells))])
    return Table(["task", "time", "tokens", "cost", "steps", "tool calls"], rows, "lrrrrw")


def change_sizes(results: Sequence[RunResult], names: Sequence[str]) -> Table | None:
    """Set each run's median change beside the solution, for the tasks that ask for a change."""
    tasks = dict.fromkeys(task.id for result in results for task in result.run.tasks if not task.read_only)
    rows: list[list[Line]] = []
    for task in tasks:
        sizes = [figures.change_size(result.by_task.get(task, [])) for result in results]
        solutions = (figures.solution_size(result.run, task) for result in reversed(results))
        if any(sizes):
            rows.append([[Span(task, "name")], *(size or NONE for size in sizes), next(filter(None, solutions), "")])
    if not rows:
        return None
    return Table(["task", *names, "solution"], rows, "l" + "w" * (len(names) + 1)).without_empty_columns()


def _next_steps(archive: Archive, result: RunResult) -> Iterator[tuple[str, str]]:
    run, counts = result.run, result.counts
    if (counts["error"] or not result.complete) and not run.imported:
        purpose = "Finish the run" if not result.complete else f"Retry the {count(counts['error'], 'error')}"
        yield f"{purpose}:", remarks.resume_command(archive, result)
    if counts["pending"]:
        yield f"Grade the {count(counts['pending'], 'pending answer')}:", remarks.command(archive, "grade")
    missed = [each for outcome in ("regressed", "fail") for each in result.attempts if each.outcome == outcome]
    if missed:
        yield "See what went wrong:", remarks.command(archive, "show", missed[0].id)
    yield "Read every attempt in a browser:", remarks.command(archive, "report", run.id, "--output", "report.html")
