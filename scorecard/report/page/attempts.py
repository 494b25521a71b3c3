"""One attempt as data for the page, cut to its share of the page's room."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from scorecard.archive import Archive
from scorecard.errors import ArchiveError
from scorecard.records import BUCKETS, Attempt, Json, Task
from scorecard.report import figures, remarks, sentences
from scorecard.report.blocks import glyph
from scorecard.report.page.texts import EVIDENCE, SHORTEST, LongText, fit
from scorecard.report.sections import split_log, split_patch
from scorecard.transcript.events import (
    Call,
    ConfigEvent,
    Event,
    FailureEvent,
    MessageEvent,
    NoteEvent,
    ReplyEvent,
    ResultEvent,
    WarningEvent,
)
from scorecard.transcript.steps import Aside, Moment, PairedResult, Step, pair_calls
from scorecard.util.text import count, duration, without_colours

_STEP_OVERHEAD = 100  # characters
_FILE_WEIGHT = 4
_MOST_FILES = 5000
_SUBJECTS = ("command", "cmd", "pattern", "path", "file_path", "prompt", "task")


def attempt_data(archive: Archive, task: Task, attempt: Attempt, room: int) -> Json:
    """Gather all that the page shows of an attempt, in about `room` characters."""
    steps = steps_data(archive.transcript(attempt.id), room, task.prompt)
    try:
        log = archive.verify_log(attempt)
    except ArchiveError as error:
        log = str(error)
    patch = archive.patch(attempt.id)
    data = {
        "id": attempt.id,
        "task": task.id,
        "title": task.title,
        "rep": attempt.rep,
        **_verdict(attempt),
        "facts": _facts(attempt),
        "tokens": [(name, _number(getattr(attempt.tokens, name))) for name in BUCKETS],
        "steps": steps,
        "patch": patch_data(patch),
        "log": [(part.heading, LongText(part.text, EVIDENCE), part.ending) for part in split_log(log)],
    }
    if not patch:
        data["noPatch"] = sentences.NO_CHANGE if archive.has_work(attempt.id) else sentences.NOT_CAPTURED
    if task.needs_grade or not any(step["kind"] == "reply" for step in steps):
        data["answer"] = LongText(archive.answer(attempt.id), EVIDENCE, cut_last=True)
    fit(data, room - _STEP_OVERHEAD * len(steps))
    return data


def patch_data(patch: str) -> list[Json]:
    """Split a patch by file. Each file is cut by itself, so that no line can stand under another's name."""
    files = split_patch(patch)
    shown: list[Json] = [
        {"name": file.name, "summary": file.summary, "text": LongText("\n".join(file.lines), _FILE_WEIGHT)}
        for file in files[:_MOST_FILES]
    ]
    if len(files) > _MOST_FILES:
        shown.append(
            {"name": f"and {count(len(files) - _MOST_FILES, 'more file')}", "summary": "", "text": LongText("")}
        )
    return shown


def steps_data(events: Iterable[Event], room: int, prompt: str = "") -> list[Json]:
    """Lay out a conversation, with each result under its call. `prompt` opens one that has no message from the user."""
    moments = pair_calls(events)
    main = [moment.event for moment in moments if moment.event.thread is None]
    asked = next((event for event in main if isinstance(event, MessageEvent) and event.role != "system"), None)
    answered = next((event for event in reversed(main) if isinstance(event, ReplyEvent) and event.text), None)
    steps: list[Json] = []
    if prompt and asked is None:
        steps.append({"kind": "user", "text": LongText(prompt, EVIDENCE, cut_last=True)})
    for moment in moments:
        for step in _shown(moment, cut_last=moment.event is asked or moment.event is answered):
            if moment.event.thread:
                step["thread"] = moment.event.thread
            steps.append(step)
    half = max(room // (2 * SHORTEST + _STEP_OVERHEAD) // 2, 4)
    if len(steps) > 2 * half:
        gap = {"kind": "note", "text": f"{len(steps) - 2 * half:,} calls and replies left out of this page."}
        steps = [*steps[:half], gap, *steps[-half:]]
    return steps


def _shown(moment: Moment, *, cut_last: bool) -> Iterator[Json]:
    weight = EVIDENCE if cut_last else 1
    match moment:
        case Step(event=reply):
            if reply.reasoning:
                yield {"kind": "reasoning", "text": LongText(reply.reasoning)}
            if reply.text:
                yield {"kind": "reply", "text": LongText(reply.text, weight, cut_last=cut_last)}
            for paired in moment.calls:
                yield _call(paired.call) | _result(paired.result)
            if finish := sentences.unusual_finish(reply):
                yield {"kind": "warning", "text": f"Step {moment.number}: {finish}."}
        case PairedResult(event=result, call=None):
            yield {"kind": "call", "name": result.name or "result"} | _result(result)
        case Aside(ConfigEvent() as config):
            settings: Json = {"params": config.params}
            if config.tools is not None:
                settings["tools"] = config.tools
            yield {"kind": "config", "text": LongText(json.dumps(settings, indent=1, ensure_ascii=False))}
        case Aside(MessageEvent() as message):
            kind = "system" if message.role == "system" else "user"
            yield {"kind": kind, "text": LongText(message.text, weight, cut_last=cut_last)}
        case Aside(FailureEvent() as failure):
            yield {"kind": "failure", "text": LongText(failure.error)}
        case Aside(WarningEvent() as warning):
            yield {"kind": "warning", "text": LongText(warning.text)}
        case Aside(NoteEvent() as note):
            yield {"kind": "note", "text": LongText(note.text)}


def _call(call: Call) -> Json:
    step: Json = {"kind": "call", "name": call.name[:80]}
    arguments = call.parsed_arguments()
    if arguments is None or len(arguments) > 20:
        return step | {"subject": LongText(call.arguments)}
    if subject := next((key for key in _SUBJECTS if key in arguments), None):
        step["subject"] = LongText(arguments.pop(subject))
    if arguments:
        step["arguments"] = [(key[:80], LongText(value)) for key, value in arguments.items()]
    return step


def _result(result: ResultEvent | None) -> Json:
    if result is None:
        return {}
    shown: Json = {"text": LongText(without_colours(result.text))}
    if result.exit_code:
        shown["problem"] = f"exit {result.exit_code}"
    elif result.error:
        shown["problem"] = "error"
    if result.seconds is not None:
        shown["time"] = duration(result.seconds)
    return shown


def _verdict(attempt: Attempt) -> Json:
    tags = remarks.flags(attempt)
    if attempt.imported:
        tags.append("imported")
    cautions = list(attempt.warnings)
    if stop := sentences.early_stop(attempt):
        cautions.insert(0, stop)
    history = [
        {
            "what": f"{(each.at or '')[:10]} {each.outcome}: {each.what}".strip(),
            "counts": each.counts,
            "note": LongText(each.note, EVIDENCE),
        }
        for each in sentences.history(attempt)
    ]
    return {
        "outcome": attempt.outcome,
        "glyph": glyph(attempt.outcome),
        "reason": attempt.reason,
        "explanation": LongText(attempt.explanation, EVIDENCE),
        "cause": sentences.cause(attempt),
        "tags": tags,
        "cautions": cautions,
        "missed": [(name, LongText(message)) for name, message in sentences.missed_tests(attempt)],
        "review": [(what, LongText(quote)) for what, quote in sentences.review_flags(attempt)],
        "history": history,
    }


def _number(value: int | None) -> str:
    return "unknown" if value is None else f"{value:,}"


def _facts(attempt: Attempt) -> list[tuple[str, str]]:
    facts = [("time", duration(attempt.elapsed_s)), ("cost", figures.cost(attempt.spend))]
    if effort := sentences.effort(attempt):
        facts.append(("work", " · ".join(effort)))
    if size := sentences.change_size(attempt):
        facts.append(("change", size))
    if tests := sentences.tests_seen(attempt):
        facts.append(("tests", tests))
    return facts
