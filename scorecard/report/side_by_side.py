"""The report on several runs: a column for each, and a closing sentence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from scorecard.analysis.asking import Asking
from scorecard.analysis.comparison import Comparison, compare
from scorecard.analysis.misses import count_causes
from scorecard.analysis.pairs import Pair
from scorecard.analysis.run_result import RunResult
from scorecard.analysis.sentences import p_text, ratio_text
from scorecard.archive import Archive
from scorecard.records import Task
from scorecard.report import causes, figures, remarks
from scorecard.report.blocks import Block, Bullets, Commands, Heading, Line, Notes, Paragraph, Span, Table, line
from scorecard.report.figures import NONE, percent, percent_range
from scorecard.report.one_run import change_sizes, headed, legend, marks, section
from scorecard.util.text import count, listed

_MOST_PAIRS = 15
_LEFT_OUT = {
    "missing": "not in {runs}",
    "undecided": "no decided attempt in {runs}",
    "stimulus": "the prompt, files or limits differ",
    "grading": "the checks differ; scorecard reverify brings an older run up to date",
    "partly": "some attempts only, which {runs} judged by other checks",
}


def describe_runs(archive: Archive, results: Sequence[RunResult]) -> list[Block]:
    """Lay out the comparison of several runs, which ends with its closing sentence."""
    comparison = compare(results)
    notes = [(name, archive.notes(result.run)) for name, result in zip(comparison.names, results, strict=True)]
    blocks: list[Block] = [
        Heading(heading(comparison), 1),
        Bullets([line(f"{figures.title(result.run)}, ", remarks.about(result.run)) for result in results]),
        *(Paragraph([Span(caveat, "warning")]) for caveat in caveats(comparison)),
        _grids(comparison),
        legend(results),
        *section("Left out", left_out(comparison)),
        Heading(f"Areas, {scope(comparison)}"),
        areas(comparison),
        Heading(f"Totals, {scope(comparison)}"),
        totals(comparison),
        *headed(f"Why attempts missed, {scope(comparison)}", cause_counts(comparison)),
        *section("Tests that no run passes", causes.missed_test_lines(comparison.paired)),
        *section("Review", each_run(comparison, causes.flag_lines)),
        *headed("The size of each change", change_sizes(results, comparison.names)),
        *headed("Settings that differ", settings(comparison) if comparison.differences else None),
        *section("Patterns", patterns(comparison)),
        *section("Grades and later verdicts", each_run(comparison, remarks.grading)),
        *section("Warnings", each_run(comparison, remarks.warnings)),
        *(block for name, text in notes if text for block in (Heading(f"Notes on {name}"), Notes(text))),
        Commands(list(_next_steps(archive, comparison))),
        Heading("Verdict"),
    ]
    if shows_pairs(comparison):
        blocks.append(pairs(comparison))
    return [*blocks, Paragraph([Span(comparison.conclusion, "strong")])]


def heading(comparison: Comparison) -> str:
    """Give a comparison's title."""
    names = comparison.names
    return " against ".join(names) if len(names) == 2 else f"{len(names)} runs side by side"


def scope(comparison: Comparison) -> str:
    """Say which tasks the totals cover."""
    if not comparison.tasks:
        return "each on its own tasks, so not comparable"
    return f"on {count(len(comparison.tasks), 'paired task')}"


def caveats(comparison: Comparison) -> list[str]:
    """List what must be read before a comparison's figures."""
    named = zip(comparison.names, comparison.results, strict=True)
    found = [f"{name}: {caveat}" for name, result in named for caveat in remarks.caveats(result, alone=False)]
    found += comparison.warnings
    for stopped in dict.fromkeys(remarks.stopped_early(result.run) for result in comparison.results):
        if stopped:
            found.append(f"{stopped} The verdict and its range allow for that.")
    if any(result.run.baseline for result in comparison.results):
        found.append("A baseline calls no model: it tests the suite, and says nothing of any model.")
    if any(pair.by_id for pair in comparison.pairs):
        found.append("Imported rows have no digests, so they are paired by task id alone: the tasks may have changed.")
    settings = [each.setting.partition("environment.") for each in comparison.differences]
    if changed := [name for before, _, name in settings if not before]:
        found.append(f"The environment differs ({listed(changed)}), which may explain a gap.")
    return found


def left_out(comparison: Comparison) -> list[Line]:
    """Say which tasks are not paired, and why."""
    groups: dict[str, list[str]] = {}
    for each in comparison.left_out:
        why = _LEFT_OUT[each.reason].format(runs=listed(map(comparison.name, each.runs)))
        groups.setdefault(why, []).append(each.task)
    return [f"{listed(tasks, 20)}: {why}." for why, tasks in groups.items()]


def all_tasks(comparison: Comparison) -> list[tuple[Task, bool]]:
    """Every run's tasks, and whether each is paired."""
    tasks = {task.id: task for result in comparison.results for task in result.run.tasks}
    paired = set(comparison.tasks)
    return [(task, task.id in paired) for task in tasks.values()]


def _grids(comparison: Comparison) -> Table:
    rows: list[list[Line]] = [
        [
            [Span(task.id, "name")],
            *(marks(figures.slots(result, task.id)) for result in comparison.results),
            "" if paired else [Span("left out", "dim")],
        ]
        for task, paired in all_tasks(comparison)
    ]
    return Table(["task", *comparison.names, ""], rows, f"l{'w' * len(comparison.names)}l").without_empty_columns()


def areas_by_name(comparison: Comparison) -> dict[str, list[figures.Area | None]]:
    """Give each run's figures by area. A task's area is the one it has in the last run that was not imported."""
    runs = sorted((result.run for result in comparison.results), key=lambda run: not run.imported)
    area_of = {task.id: task.area for run in runs for task in run.tasks}
    columns = [{area.name: area for area in figures.areas(result, area_of)} for result in comparison.paired]
    return {name: [each.get(name) for each in columns] for column in columns for name in column}


def areas(comparison: Comparison) -> Table:
    """Tabulate each run's pass rate by area."""

    def cell(area: figures.Area | None) -> Line:
        return line(percent(area.rate), Span(f" ({area.evidence})", "dim")) if area and area.decided else NONE

    rows: list[list[Line]] = [[name, *map(cell, own)] for name, own in areas_by_name(comparison).items()]
    return Table(["area", *comparison.names], rows, "w" * (len(comparison.names) + 1))


def totals(comparison: Comparison) -> Table:
    """Tabulate each run's totals on the paired tasks."""

    def paid(figure: Callable[[RunResult], str]) -> Callable[[RunResult], str]:
        return lambda result: NONE if result.run.baseline or not result.attempts else figure(result)

    def solved(result: RunResult, which: int) -> str:
        return f"{figures.solved(result)[which]:,} of {figures.solved(result)[2]:,}" if result.decided else NONE

    def asked(figure: Callable[[Asking], str]) -> Callable[[RunResult], str]:
        return lambda result: figure(result.asking) if result.asking else NONE

    measures: dict[str, Callable[[RunResult], Line]] = {
        "Fix rate": lambda result: [Span(percent(result.pass_rate), "strong")],
        "95% interval": lambda result: percent_range(result.interval),
        "Passed, of decided": lambda result: f"{result.counts['pass']:,} of {result.decided:,}",
        "Planned": lambda result: f"{result.run.planned:,}",
        "False-fix rate": lambda result: percent(result.false_fix_rate),
        "Not fixed": lambda result: f"{result.counts['fail']:,}",
        "Errors": lambda result: f"{result.counts['error']:,}",
        "Pending": lambda result: f"{result.counts['pending']:,}",
        "Solved at least once": lambda result: solved(result, 0),
        "Solved every time": lambda result: solved(result, 1),
        "Tokens": paid(lambda result: figures.token_total(result.spend, result.attempts)),
        "Of them cached": paid(lambda result: figures.compact(result.spend.tokens.cached)),
        "Cost": paid(lambda result: figures.cost(result.spend)),
        "Cost per solved task": paid(figures.cost_per_solve),
        "Median time": lambda result: figures.typical_time(result.attempts),
        "Mean steps": paid(lambda result: figures.mean_steps(result.attempts)),
        "Mean tool calls": paid(lambda result: figures.tool_shape(result.attempts)),
        "Effort": asked(lambda asking: asking.effort or "default"),
        "Output limit": asked(lambda asking: f"{asking.output_limit:,}" if asking.output_limit else "default"),
        "Served by": asked(lambda asking: listed(asking.served_by) or NONE),
    }
    rows: list[list[Line]] = [[name, *map(measure, comparison.paired)] for name, measure in measures.items()]
    rows = [row for row in rows if row[0] == "Fix rate" or any(cell not in (NONE, "0") for cell in row[1:])]
    if all(result.decided == result.run.planned for result in comparison.paired):
        rows = [row for row in rows if row[0] != "Planned"]
    if any(figures.rate_basis(result) for result in comparison.paired):
        rows[0][0] = "Fix rate, mean over tasks"
    wholes_and_parts = zip(comparison.results, comparison.paired, strict=True)
    if any(figures.cost(whole.spend) != figures.cost(part.spend) for whole, part in wholes_and_parts):
        rows.append(["Whole run's cost", *map(paid(lambda result: figures.cost(result.spend)), comparison.results)])
    return Table(["", *comparison.names], rows, f"l{'w' * len(comparison.names)}")


def cause_counts(comparison: Comparison) -> Table | None:
    """Count each run's misses by cause."""
    counts = [count_causes(result.attempts) for result in comparison.paired]
    rows: list[list[Line]] = [
        [line(cause, Span(f": {words}", "dim")), *(f"{own.get(cause, 0):,}" for own in counts)]
        for cause, words in causes.CAUSES.items()
        if any(cause in own for own in counts)
    ]
    for row in rows:
        for column, result in enumerate(comparison.paired, 1):
            if result.run.imported:
                row[column] = NONE
    return Table(["cause", *comparison.names], rows, "w" * (len(counts) + 1)) if rows else None


def settings(comparison: Comparison) -> Table:
    """Tabulate the settings that differ."""
    rows = [[each.setting, *(value or NONE for value in each.values)] for each in comparison.differences]
    return Table(["setting", *comparison.names], rows, f"l{'w' * len(comparison.names)}")


def shows_pairs(comparison: Comparison) -> bool:
    """Whether a table of pairs adds anything: the conclusion says all of one pair, and baselines are no rivals."""
    return len(comparison.pairs) > 1 and not all(result.run.baseline for result in comparison.results)


def pairs(comparison: Comparison) -> Table:
    """Tabulate the pairs of runs or, of very many, those with the strongest evidence."""
    shown = list(comparison.pairs)
    if len(shown) > _MOST_PAIRS:
        shown = sorted(shown, key=lambda pair: 2 if pair.p_value is None else pair.p_value)[:_MOST_PAIRS]
    headers = ["run", "against", "tasks", "points", "95% range", "Holm p", "cost", "time", "verdict"]
    rows = [_pair_row(comparison, pair.turned() if (pair.diff or 0) < 0 else pair) for pair in shown]
    if more := len(comparison.pairs) - len(shown):
        rows.append([f"{more:,} more in --json", *[""] * (len(headers) - 1)])
    return Table(headers, rows, "wwrrrrrrw", keys=2)


def _pair_row(comparison: Comparison, pair: Pair) -> list[Line]:
    verdict = Span("can't tell", "dim") if pair.verdict == "cant_tell" else Span("ahead", "strong")
    remark = line(verdict, f", carried by {pair.carried_by}" if pair.carried_by else "")
    gap = [NONE] * 3
    if pair.diff is not None and pair.interval and pair.p_value is not None:
        low, high = (f"{round(end * 100):+}" for end in pair.interval)
        p_value = p_text(pair.p_value).removeprefix("p ").removeprefix("= ")
        gap = [f"{round(pair.diff * 100):+}", f"{low} to {high}", p_value]
    ratios = [NONE if ratio is None else f"×{ratio_text(ratio)}" for ratio in (pair.cost_ratio, pair.time_ratio)]
    return [comparison.name(pair.a), comparison.name(pair.b), f"{pair.tasks:,}", *gap, *ratios, remark]


def patterns(comparison: Comparison, examples: int = 2) -> list[Line]:
    """List each run's patterns."""
    named = zip(comparison.names, comparison.patterns, strict=True)
    return [line(f"{name}, ", remarks.pattern_line(pattern, examples)) for name, found in named for pattern in found]


def each_run(comparison: Comparison, remark: Callable[[RunResult], list[Line]]) -> list[Line]:
    """Gather each run's remarks. One that holds for every run is made once."""
    said = [remark(result) for result in comparison.results]
    common = [each for each in said[0] if all(each in other for other in said)]
    named = zip(comparison.names, said, strict=True)
    return [
        *(line("Each run: ", each) for each in common),
        *(line(f"{name}: ", each) for name, own in named for each in own if each not in common),
    ]


def _next_steps(archive: Archive, comparison: Comparison) -> Iterator[tuple[str, str]]:
    results = comparison.results
    for name, result in zip(comparison.names, results, strict=True):
        if (result.counts["error"] or not result.complete) and not result.run.imported:
            yield f"Complete {name}:", remarks.resume_command(archive, result)
    if pending := sum(result.counts["pending"] for result in results):
        yield f"Grade the {count(pending, 'pending answer')}:", remarks.command(archive, "grade")
    ids = [result.id for result in results]
    if len(ids) > 2 and ids == [run.id for run in archive.runs()[-len(ids) :]]:
        ids = ["--last", str(len(ids))]
    words = ["compare", *ids, "--output", "compare.html"]
    yield "Read their attempts side by side in a browser:", remarks.command(archive, *words)
