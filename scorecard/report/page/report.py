"""The page for one run, or for a comparison of several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from markupsafe import Markup

from scorecard.analysis.comparison import compare
from scorecard.analysis.run_result import RunResult
from scorecard.archive import Archive
from scorecard.errors import ArchiveError
from scorecard.files import tree
from scorecard.files.patches import render_patch
from scorecard.protocols import Store
from scorecard.records import Json, Task
from scorecard.report import blocks, causes, figures, one_run, remarks, side_by_side
from scorecard.report.page import charts
from scorecard.report.page.attempts import attempt_data, patch_data
from scorecard.report.page.document import render_page
from scorecard.report.page.filters import WhyFilter, differing_tasks
from scorecard.report.page.texts import EVIDENCE, LongText, fit, pack
from scorecard.report.page.tiles import answer_tiles
from scorecard.util import text

_ROOM = 40_000_000  # characters, shared among the attempts
_PATTERN_EXAMPLES = 16


def as_page(archive: Archive, results: Sequence[RunResult]) -> str:
    """Write the report on one run, or the comparison of several, with every attempt inside it."""
    attempts = [attempt for result in results for attempt in result.attempts]
    by_age = sorted((result.run for result in results), key=lambda run: (run.created, run.id))
    render = partial(
        render_page,
        styles=["base.css", "text.css", "page.css", "attempt.css"],
        scripts=["text.js", "packed.js", "attempt.js", "grid.js", "page.js"],
        blocks=blocks,
        causes=causes,
        figures=figures,
        remarks=remarks,
        charts=charts,
        text=text,
        one_run=one_run,
        side_by_side=side_by_side,
        results=results,
        runs=[{"id": run.id, "label": run.label} for run in by_age],
        notes=[archive.notes(result.run) for result in results],
        whys=WhyFilter(attempts),
        any_flagged=any(map(remarks.flags, attempts)),
    )
    if len(results) == 1:
        patterns = [remarks.pattern_line(pattern, _PATTERN_EXAMPLES) for pattern in results[0].patterns]
        return render("run.html", patterns=patterns, packed_tasks=_packed_tasks(archive, results, [""]))
    comparison = compare(results)
    return render(
        "comparison.html",
        comparison=comparison,
        tiles=answer_tiles(comparison),
        differing=differing_tasks(results),
        packed_tasks=_packed_tasks(archive, results, comparison.names),
    )


def _packed_tasks(archive: Archive, results: Sequence[RunResult], names: Sequence[str]) -> Iterator[tuple[str, Markup]]:
    """Pack the attempts at each task together, since they repeat its prompt and often read the same files."""
    room = _ROOM // max(sum(len(result.attempts) for result in results), 1)
    versions = [{task.id: task for task in result.run.tasks} for result in results]
    for task_id in dict.fromkeys(task_id for tasks in versions for task_id in tasks):
        attempts = []
        solutions: dict[str, Json | None] = {}
        for result, name, tasks in zip(results, names, versions, strict=True):
            if task_id not in tasks:
                continue
            task = tasks[task_id]
            key = f"{task.source} {task.solution}"
            if key not in solutions:
                solutions[key] = _solution(task, archive.store, room)
            about = {"runName": name, "baseline": result.run.baseline, "solution": list(solutions).index(key)}
            attempts += [attempt_data(archive, task, attempt, room) | about for attempt in result.by_task[task_id]]
        yield task_id, pack({"attempts": attempts, "solutions": list(solutions.values())})


def _solution(task: Task, store: Store, room: int) -> Json | None:
    """Show a solution as a patch where it is one or makes one, and otherwise as it was written."""
    if task.solution is None:
        return None
    shown: Json
    try:
        if task.solution.kind == "folder":
            patch = render_patch(tree.load(task.source, store), tree.load(task.solution.ref, store), store)
            shown = {"patch": patch_data(patch.decode("utf-8", "backslashreplace"))}
        elif task.solution.kind == "patch":
            shown = {"patch": patch_data(text.decode_saved(store.read(task.solution.ref)))}
        else:
            shown = {"script": LongText(text.decode_saved(store.read(task.solution.ref)), EVIDENCE)}
    except ArchiveError as error:
        shown = {"script": str(error)}
    fit(shown, room)
    return shown
