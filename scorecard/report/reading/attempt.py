"""One attempt, for reading: the verdict and its reason, then how it came about."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.text import Text

from scorecard.archive import Archive
from scorecard.files import tree
from scorecard.records import BUCKETS, Attempt, Json, Run
from scorecard.report import sentences
from scorecard.report.blocks import COLOURS, GLYPHS
from scorecard.report.reading.conversation import conversation
from scorecard.report.reading.lines import BLANK, Line, diff, folded, indented, literal, prose, safe
from scorecard.report.sections import split_log
from scorecard.transcript.events import (
    Event,
    MessageEvent,
    ReplyEvent,
)
from scorecard.util import codec
from scorecard.util.text import duration, money

_PATCH_LINES, _LOG_LINES = 400, 60


def attempt_json(archive: Archive, attempt: Attempt) -> Json:
    """Return the attempt's row, with all that was stored for it."""
    work = archive.work(attempt.id)
    return {
        **codec.plain(attempt),
        "prompt": archive.task_of(attempt).prompt,
        "answer": archive.answer(attempt.id),
        "changes": work and {path: entry and tree.entry_to_json(entry) for path, entry in work.changes.items()},
        "patch": archive.patch(attempt.id),
        "verify_log": archive.verify_log(attempt),
        "transcript": list(archive.events(attempt.id)),
    }


def attempt_lines(archive: Archive, attempt: Attempt, *, full: bool = False, width: int = 80) -> Iterator[Line]:
    """Lay out an attempt for `show`. Unless `full`, what is long is folded."""

    def heading(title: str) -> list[Line]:
        return [
            BLANK,
            Line(Text.assemble(("── ", "dim"), (title, "bold"), (" ".ljust(width - len(title) - 3, "─"), "dim"))),
        ]

    events = archive.transcript(attempt.id)
    yield from _verdict(attempt)
    yield BLANK
    yield from _facts(archive, attempt, events)
    if missed := sentences.missed_tests(attempt):
        yield from heading("Missed tests")
        yield from _labelled(missed, "red", full)
    if flagged := sentences.review_flags(attempt):
        yield from heading("Review")
        yield from _labelled(flagged, "yellow", full)
    if history := sentences.history(attempt):
        yield from heading("Verdicts")
        yield from _history(history)

    if not any(isinstance(event, MessageEvent) for event in events) and (prompt := archive.task_of(attempt).prompt):
        yield from heading("Prompt")
        yield from prose(prompt, reflow=False)
    if talk := list(conversation(events, full=full)):
        yield from heading("Conversation")
        yield from talk[1:] if talk[0] is BLANK else talk
    answer = archive.answer(attempt.id).strip()
    if answer and not any(event.text.strip() == answer for event in events if isinstance(event, ReplyEvent)):
        yield from heading("Answer")
        yield from prose(answer, reflow=False)

    if archive.work(attempt.id):
        yield from heading("Changes")
        patch = archive.patch(attempt.id)
        yield from diff(patch, None if full else _PATCH_LINES) if patch else literal(sentences.NO_CHANGE)
    if log := archive.verify_log(attempt).strip("\n"):
        yield from heading("Verify log")
        yield from _log(log, full)
    if not full:
        yield from (BLANK, Line(Text("--full unfolds everything. `scorecard open` gives the final tree.", "dim")))


def _verdict(attempt: Attempt) -> Iterator[Line]:
    colour = COLOURS.get(attempt.outcome, "default")
    reason = f" ({attempt.reason})" if attempt.reason else ""
    yield Line(
        safe(f"{GLYPHS.get(attempt.outcome, GLYPHS['other'])} {attempt.outcome}{reason}", f"bold {colour}")
        + safe(f"  {attempt.id}", "bold")
    )
    if attempt.explanation:
        yield from literal(attempt.explanation)
    if cause := sentences.cause(attempt):
        yield Line(safe(cause))
    if attempt.outcome == "pending":
        yield Line(Text(sentences.WAITS_FOR_GRADE, "dim"))
    if stop := sentences.early_stop(attempt):
        yield Line(safe(stop, "yellow"))
    for warning in attempt.warnings:
        yield from literal(f"Warning: {warning}", "yellow")


def _facts(archive: Archive, attempt: Attempt, events: list[Event]) -> Iterator[Line]:
    run, task = archive.run(attempt.run), archive.task_of(attempt)
    work = sentences.effort(attempt)
    if attempt.elapsed_s is not None:
        work.insert(0, duration(attempt.elapsed_s))
    if attempt.started:
        work.append(f"began {_when(attempt.started)}")
    buckets = {name.replace("_", " "): getattr(attempt.tokens, name) for name in BUCKETS}
    facts: dict[str, Sequence[str | None]] = {
        "Task": [task.title or task.id, attempt.area, *run.marks.get(task.id, ())],
        "Model": _model(run, attempt, events),
        "Work": work,
        "Change": [sentences.change_size(attempt)],
        "Tests": [sentences.tests_seen(attempt)],
        "Tokens": [f"{number:,} {name}" for name, number in buckets.items() if number is not None],
    }
    if not run.baseline:
        facts["Cost"] = [money(attempt.cost_usd), "partial: some usage is missing" if attempt.partial else None]
    if environment := run.environments.get(attempt.task):
        facts["Sandbox"] = [environment.backend, environment.image]
    for label, parts in facts.items():
        if shown := " · ".join(part for part in parts if part):
            yield Line(Text.assemble((f"{label:9}", "dim"), safe(shown)), hang=9)


def _model(run: Run, attempt: Attempt, events: list[Event]) -> list[str]:
    if run.baseline:
        return [f"none: `{attempt.agent}` is a baseline"]
    parts = [attempt.model]
    served = dict.fromkeys(event.model for event in events if isinstance(event, ReplyEvent) and event.model)
    if aliases := [name for name in served if name not in (attempt.model, attempt.model.partition("/")[2])]:
        parts.append(f"served as {', '.join(aliases)}")
    parts.append("imported" if attempt.imported else f"agent {attempt.agent}")
    return parts


def _labelled(rows: list[tuple[str, str]], style: str, full: bool) -> Iterator[Line]:
    for label, text in rows:
        yield Line(safe(label, style), hang=2)
        if text:
            yield from folded(text, full, gutter="    ")


def _history(history: list[sentences.PastVerdict]) -> Iterator[Line]:
    for verdict in history:
        when = f"{_when(verdict.at):17}"
        lead = safe(f"* {when}") if verdict.counts else safe(f"  {when}", "dim")
        outcome = safe(f"{verdict.outcome:10}", COLOURS.get(verdict.outcome, ""))
        yield Line(Text.assemble(lead, outcome, safe(verdict.what)), hang=29)
        if verdict.note:
            yield from indented(literal(verdict.note, "italic"), "    ")


def _log(log: str, full: bool) -> Iterator[Line]:
    """Fold each check's output by itself, so that every heading stays in view."""
    for section in split_log(log):
        if section.heading:
            yield Line(safe(f"== {section.heading}", "bold"))
        yield from folded(section.text, full, head=_LOG_LINES // 3, tail=_LOG_LINES)
        if section.ending:
            yield Line(safe(f"== {section.ending}", "dim"))


def _when(stamp: str | None) -> str:
    try:
        return f"{datetime.fromisoformat(stamp or '').astimezone():%Y-%m-%d %H:%M}"
    except ValueError:
        return stamp or ""
