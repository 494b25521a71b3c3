"""The grading queue as a page, as blind as the screen: nothing in it names a model, an agent or a run."""

from __future__ import annotations

import json
from collections.abc import Sequence

from markupsafe import Markup

from scorecard.archive import Archive
from scorecard.files.store import sha256
from scorecard.grading import Sheet, read_sheet
from scorecard.grading.grades import evidence_dimension
from scorecard.grading.handoff import KIND, opaque_id, rubric_digest
from scorecard.grading.sheet import source_texts
from scorecard.records import SCHEMA, Attempt, Json
from scorecard.report import sentences
from scorecard.report.page.attempts import patch_data, steps_data
from scorecard.report.page.document import render_page, spelled_out
from scorecard.report.page.texts import EVIDENCE, LongText, fit
from scorecard.report.reading.lines import prose_rows

_TRANSCRIPT_ROOM = 60_000  # characters for each answer
_SOURCE_ROOM = 200_000  # characters for each task


def grading_page(archive: Archive, queue: Sequence[Attempt], by: str | None = None) -> str:
    """Write these attempts, in this order, as a page on which to grade them. `by` fills in the grader's name."""
    tasks: dict[str, Json] = {}
    answers = []
    for attempt in queue:
        sheet = read_sheet(archive, attempt)
        task = _task(sheet)
        key = sha256(json.dumps([task, sheet.task.source]).encode())[:12]
        if key not in tasks:
            texts, left_out = source_texts(sheet, archive.store, _SOURCE_ROOM)
            tasks[key] = task | {"files": list(texts.items()), "filesLeftOut": left_out}
        answers.append({"id": opaque_id(archive.run(attempt.run), attempt), "task": key, **_answer(sheet)})
    # A page written again for the same queue finds the progress that the browser kept.
    identity = sorted(answer["id"] + tasks[answer["task"]]["digest"] for answer in answers)
    data = {
        "kind": KIND,
        "schema": SCHEMA,
        "queue": sha256("".join(identity).encode())[:12],
        "by": by or "",
        "tasks": tasks,
        "answers": answers,
    }
    document = json.dumps(spelled_out(data), ensure_ascii=False, default=lambda text: spelled_out(text.shown()))
    return render_page(
        "grading.html",
        ["base.css", "text.css", "grading.css"],
        ["text.js", "progress.js", "grading.js"],
        data=Markup(document.replace("<", "\\u003c")),
    )


def _task(sheet: Sheet) -> Json:
    solution = sheet.task.solution
    reference_is_patch = solution is not None and solution.kind == "patch"
    return {
        "id": sheet.task.id,
        "title": sheet.task.title,
        "prompt": _reflowed(sheet.task.prompt or sentences.NO_PROMPT),
        "rubricTitle": sentences.rubric_title(sheet),
        "rubric": _reflowed(sheet.rubric.text),
        "digest": rubric_digest(sheet.rubric),
        "dimensions": list(sheet.rubric.dimensions.items()),
        "passMark": sheet.rubric.pass_mark,
        "evidenceDimension": evidence_dimension(sheet.rubric),
        "reference": None if reference_is_patch else _reflowed(sheet.reference or sentences.NO_REFERENCE),
        "referencePatch": _whole_patch(sheet.reference) if reference_is_patch else None,
    }


def _answer(sheet: Sheet) -> Json:
    steps = steps_data(sheet.events, _TRANSCRIPT_ROOM)
    fit(steps, _TRANSCRIPT_ROOM)
    return {
        "answer": LongText(_reflowed(sheet.answer or sentences.NO_ANSWER), EVIDENCE),
        "evidenceCheck": sentences.evidence_check(sheet),
        "marks": [" ".join(mark.text.split()) for mark in sheet.marks],
        "newFiles": list(sheet.new_files.items()),
        "patch": _whole_patch(sheet.patch),
        "steps": steps,
    }


def _whole_patch(patch: str) -> list[Json]:
    return [file | {"text": file["text"].shown()} for file in patch_data(patch)]


def _reflowed(markdown: str) -> str:
    return "\n".join(row for row, _ in prose_rows(markdown))
