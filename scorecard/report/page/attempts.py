"""One attempt as data for the page, cut to its share of the page's room."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from scorecard.archive import Archive, deciding_grade
from scorecard.errors import ArchiveError
from scorecard.records import BUCKETS, Attempt, Grade, Json, Task
from scorecard.report import figures, remarks
from scorecard.report.blocks import glyph
from scorecard.transcript.events import (
    Call,
    ConfigEvent,
    Event,
    FailureEvent,
    MessageEvent,
    NoteEvent,
    ResultEvent,
    WarningEvent,
)
from scorecard.transcript.steps import Aside, Moment, PairedResult, Step, pair_calls
from scorecard.util.text import duration

_LONGEST = 60_000
_SHORTEST = 160
_STEP_OVERHEAD = 100
_EVIDENCE_WEIGHT = 8  # a patch, a log or an answer may be this many times as long as a step's text
_SUBJECTS = ("command", "cmd", "pattern", "path", "file_path", "prompt", "task")


class _Text:
    """A text of which only the head and the tail may be shown."""

    def __init__(self, value: object, weight: int = 1) -> None:
        text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
        self.size, self.weight, half = len(text), weight, _LONGEST * weight // 2
        self._kept = text if len(text) <= 2 * half else text[:half] + text[-half:]

    def within(self, limit: int) -> str:
        if self.size <= (limit := limit * self.weight):
            return self._kept
        head, tail = self._kept[: limit // 2], self._kept[-(limit // 2) :]
        head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
        return f"{head}\n[{self.size - len(head) - len(tail):,} characters left out of this page]\n{tail}"


def attempt_data(archive: Archive, task: Task, attempt: Attempt, room: int) -> Json:
    steps = _steps(archive.transcript(attempt.id))
    if not any(step["kind"] == "user" for step in steps) and task.prompt:
        steps.insert(0, {"kind": "user", "text": _Text(task.prompt)})
    if len(steps) > (most := max(room // (2 * _SHORTEST + _STEP_OVERHEAD), 6)):
        gap = {"kind": "note", "text": f"{len(steps) - most // 2 * 2:,} steps left out of this page."}
        steps = [*steps[: most // 2], gap, *steps[-(most // 2) :]]
    try:
        log = archive.verify_log(attempt)
    except ArchiveError as error:
        log = str(error)
    shows_answer = task.needs_grade or not any(step["kind"] == "reply" for step in steps)
    deciding = deciding_grade(attempt)
    data = {
        "id": attempt.id,
        "run": attempt.run,
        "task": task.id,
        "title": task.title,
        "rep": attempt.rep,
        "outcome": attempt.outcome,
        "glyph": glyph(attempt.outcome),
        "reason": attempt.reason,
        "explanation": _Text(attempt.explanation, _EVIDENCE_WEIGHT),
        "flags": remarks.flags(attempt) + ["imported"] * attempt.imported,
        "warnings": attempt.warnings,
        "facts": _facts(attempt),
        "tokens": [(name, _number(getattr(attempt.tokens, name))) for name in BUCKETS],
        "history": [*_verifications(attempt), *(_grade(grade, grade is deciding) for grade in attempt.grades)],
        "answer": _Text(archive.answer(attempt.id) if shows_answer else "", _EVIDENCE_WEIGHT),
        "steps": steps,
        "patch": _Text(archive.patch(attempt.id), _EVIDENCE_WEIGHT),
        "log": _Text(log, _EVIDENCE_WEIGHT),
    }
    texts, limit = list(_texts(data)), _LONGEST
    room -= _STEP_OVERHEAD * len(steps)
    while limit > _SHORTEST and sum(min(text.size, limit * text.weight) for text in texts) > room:
        limit = max(limit * 3 // 4, _SHORTEST)
    fitted: Json = _fitted(data, limit)
    return fitted


def _texts(value: Any) -> Iterator[_Text]:
    if isinstance(value, _Text):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _fitted(value: Any, limit: int) -> Any:
    if isinstance(value, dict):
        return {key: shown for key, each in value.items() if (shown := _fitted(each, limit)) not in (None, "")}
    if isinstance(value, list):
        return [_fitted(each, limit) for each in value]
    return value.within(limit) if isinstance(value, _Text) else value


def _steps(events: Iterable[Event]) -> list[Json]:
    """Lay out the conversation, with each result under the call that it answers."""
    return [step | {"thread": moment.event.thread} for moment in pair_calls(events) for step in _shown(moment)]


def _shown(moment: Moment) -> Iterator[Json]:
    match moment:
        case Step(event=reply):
            if reply.reasoning:
                yield {"kind": "reasoning", "text": _Text(reply.reasoning)}
            if reply.text:
                yield {"kind": "reply", "text": _Text(reply.text)}
            for paired in moment.calls:
                yield _call(paired.call) | _result(paired.result)
        case PairedResult(event=result, call=None):
            yield {"kind": "call", "name": result.name or "result"} | _result(result)
        case Aside(ConfigEvent() as config):
            settings: Json = {"params": config.params}
            if config.tools is not None:
                settings["tools"] = config.tools
            yield {"kind": "config", "text": _Text(json.dumps(settings, indent=1, ensure_ascii=False))}
        case Aside(MessageEvent() as message):
            yield {"kind": "system" if message.role == "system" else "user", "text": _Text(message.text)}
        case Aside(FailureEvent() as failure):
            yield {"kind": "failure", "text": _Text(failure.error)}
        case Aside(WarningEvent() as warning):
            yield {"kind": "warning", "text": _Text(warning.text)}
        case Aside(NoteEvent() as note):
            yield {"kind": "note", "text": _Text(note.text)}


def _call(call: Call) -> Json:
    step: Json = {"kind": "call", "name": call.name[:80]}
    arguments = call.parsed_arguments()
    if arguments is None or len(arguments) > 20:
        return step | {"subject": _Text(call.arguments)}
    subject = next((key for key in _SUBJECTS if key in arguments), "")
    others = [[key[:80], _Text(value)] for key, value in arguments.items() if not subject or key != subject]
    return step | {"subject": _Text(arguments[subject] if subject else None), "arguments": others or None}


def _result(result: ResultEvent | None) -> Json:
    if result is None:
        return {}
    shown: Json = {"text": _Text(result.text)}
    if result.exit_code:
        shown["problem"] = f"exit {result.exit_code}"
    elif result.error:
        shown["problem"] = "error"
    if result.seconds is not None:
        shown["time"] = duration(result.seconds)
    return shown


def _number(value: int | None) -> str:
    return "unknown" if value is None else f"{value:,}"


def _facts(attempt: Attempt) -> list[tuple[str, str]]:
    return [
        ("time", duration(attempt.elapsed_s)),
        ("cost", figures.cost(attempt.spend)),
        ("turns", _number(attempt.turns)),
        ("stop", attempt.stop or figures.NONE),
        ("tool calls", ", ".join(f"{name[:40]} {calls}" for name, calls in attempt.tool_calls.items()) or figures.NONE),
    ]


def _verifications(attempt: Attempt) -> Iterator[Json]:
    if attempt.verifications or remarks.overruled(attempt):
        yield {"what": f"First verdict: {attempt.original_outcome}"}
    for each in attempt.verifications:
        yield {"what": f"Reverified by {each.by} on {each.at[:10]}: {each.outcome}", "note": _Text(each.explanation)}


def _grade(grade: Grade, decides: bool) -> Json:
    who = grade.by if grade.grader == "person" else f"the judge {grade.by} (model-labelled)"
    scores = [f"{name} {score}/{grade.out_of.get(name, '?')}" for name, score in grade.scores.items()]
    return {
        "what": f"{'Overruled' if grade.overrule else 'Graded'} by {who} on {grade.at[:10]}: {grade.outcome}",
        "tags": scores + ["invented evidence"] * grade.fabricated + ["decides the outcome"] * decides,
        "note": _Text(grade.note, _EVIDENCE_WEIGHT),
    }
