"""Older result rows become runs that `report` and `compare` read: one for each model."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from scorecard.archive import Archive, AttemptWriter, save_run
from scorecard.archive.copying import arriving, reserve_run, save_answer
from scorecard.exchange.older_rows.file import Row, read_rows
from scorecard.exchange.older_rows.transcripts import Unread, read_transcript
from scorecard.files.store import sha256
from scorecard.meter import Totals
from scorecard.records import SCHEMA, Attempt, Json, Run, Task, now
from scorecard.util import codec

_EXPLANATION = "Imported: the outcome is as another tool recorded it."


@dataclass(frozen=True)
class Imported:
    """The run for one model's rows, with the counts of those `added` now and those `known` from before."""

    run: Run
    added: int
    known: int
    warnings: list[str]


def import_rows(archive: Archive, path: Path) -> list[Imported]:
    """Import all of a file's rows, or none.

    Rows that are here already add nothing, and a file that grew adds to its run.
    """
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in read_rows(path):
        groups[row.model, row.agent or "imported"].append(row)
    with arriving(archive) as scratch:
        earlier = [run for run in archive.runs() if run.imported and "rows" in run.settings]
        return [_import(archive, scratch, earlier, who, rows, path) for who, rows in groups.items()]


def _import(
    archive: Archive, scratch: Archive, earlier: list[Run], who: tuple[str, str], rows: list[Row], path: Path
) -> Imported:
    warnings = []
    if any(row.rep == 0 for row in rows):
        rows = [replace(row, rep=row.rep + 1) for row in rows]
        warnings.append(f"The rows of {who[0]} count repetitions from 0, so rep 0 is rep1 here.")
    prints = {_place(row): sha256(codec.dumps(replace(row, number=0)).encode())[:16] for row in rows}
    alike = [run for run in earlier if (run.model, run.agent) == who]
    if whole := next((run for run in alike if prints.items() <= run.settings["rows"].items()), None):
        return Imported(whole, 0, len(rows), [])

    begun = next((run for run in reversed(alike) if run.settings["rows"].items() <= prints.items()), None)
    run = replace(
        begun or _new_run(archive, scratch, who, path),
        repeat=max(row.rep for row in rows),
        tasks=tuple({row.task: Task(id=row.task, area=row.area or "general") for row in rows}.values()),
        planned_attempts=len(rows),
        settings={"rows": prints},
    )
    new = [row for row in rows if not begun or _place(row) not in begun.settings["rows"]]
    unread = [problem for row in new if (problem := _write(scratch, run, row, path.parent))]
    save_run(scratch, run)
    if unread:
        others = f" So are {len(unread) - 1:,} more of {who[0]}." if len(unread) > 1 else ""
        warnings.append(f"{unread[0]}, so it is imported without one.{others}")
    return Imported(run, len(new), len(rows) - len(new), warnings)


def _place(row: Row) -> str:
    return f"{row.task}/rep{row.rep}"


def _new_run(archive: Archive, scratch: Archive, who: tuple[str, str], path: Path) -> Run:
    model, agent = who
    name = f"{model.rpartition('/')[2][:60]}-imported"
    draft = Run(id=name, created=now(), model=model, agent=agent, suite=path.name, repeat=1, imported=True)
    return reserve_run(archive, scratch, draft)


def _write(archive: Archive, run: Run, row: Row, folder: Path) -> str | None:
    """Store one row, and return what was wrong with its transcript, if anything."""
    events: list[Json] = []
    answer, problem = "", None
    try:
        events, answer = read_transcript(row.transcript, folder)
    except Unread as error:
        problem = str(error)
    writer = AttemptWriter(archive, f"{run.id}/{_place(row)}")
    for event in events:
        writer.event({"schema": SCHEMA, **event})
    if answer:
        save_answer(archive, writer.id, answer)
    totals = Totals(events)
    attempt = Attempt(
        id=writer.id,
        run=run.id,
        task=row.task,
        area=row.area or "general",
        rep=row.rep,
        model=run.model,
        agent=run.agent,
        outcome=row.outcome,
        explanation=_EXPLANATION,
        elapsed_s=row.elapsed_s,
        turns=totals.turns if totals.replies else None,
        model_calls=totals.replies or None,
        tool_calls=dict(totals.tool_calls),
        tokens=row.tokens,
        context_tokens=row.tokens.context,
        cost_usd=row.cost_usd,
        imported=True,
    )
    writer.finish(attempt)
    return problem and f"Row {row.number}: {problem}"
