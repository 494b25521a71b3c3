"""One attempt, for reading: the verdict and its reason, then how it came about."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from rich.text import Text

from scorecard.archive import Archive, deciding_grade
from scorecard.files import tree
from scorecard.records import BUCKETS, Attempt, Grade, Json, Verification
from scorecard.report.blocks import COLOURS, GLYPHS
from scorecard.report.reading.conversation import conversation
from scorecard.report.reading.lines import BLANK, Line, diff, fold_mark, folded, indented, literal, prose, safe
from scorecard.transcript.events import (
    Event,
    MessageEvent,
    ReplyEvent,
)
from scorecard.util import codec
from scorecard.util.text import count, duration, money

_PATCH_LINES, _LOG_LINES = 400, 60
_STOPS = {
    "max_steps": "it used all its steps",
    "timeout": "it ran out of time",
    "budget": "it spent its budget",
    "context": "the conversation outgrew the model's context",
    "length": "its replies were cut off at the output limit",
    "refusal": "the model refused",
    "exit": "the agent's program failed",
}


def attempt_json(archive: Archive, attempt: Attempt) -> Json:
    """The attempt's row, with all that was stored for it."""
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
    def heading(title: str) -> list[Line]:
        return [
            BLANK,
            Line(Text.assemble(("── ", "dim"), (title, "bold"), (" ".ljust(width - len(title) - 3, "─"), "dim"))),
        ]

    events = archive.transcript(attempt.id)
    yield from _verdict(attempt)
    yield BLANK
    yield from _facts(archive, attempt, events)
    if attempt.verifications or attempt.grades:
        yield from heading("Verdicts")
        yield from _history(attempt)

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
        patch = diff(archive.patch(attempt.id) or "No file changed.")
        yield from patch if full else patch[:_PATCH_LINES]
        if not full and len(patch) > _PATCH_LINES:
            yield fold_mark(len(patch) - _PATCH_LINES)
    if log := archive.verify_log(attempt).strip("\n"):
        yield from heading("Verify log")
        yield from folded(log, full, head=_LOG_LINES // 3, tail=_LOG_LINES)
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
    if attempt.outcome == "pending":
        yield Line(Text("`scorecard grade` decides it.", "dim"))
    if attempt.stop not in (None, "done"):
        why = _STOPS.get(str(attempt.stop), "it did not finish")
        yield Line(safe(f"The agent stopped early ({attempt.stop}): {why}.", "yellow"))
    for warning in attempt.warnings:
        yield from literal(f"Warning: {warning}", "yellow")


def _facts(archive: Archive, attempt: Attempt, events: list[Event]) -> Iterator[Line]:
    run, task = archive.run(attempt.run), archive.task_of(attempt)
    served = dict.fromkeys(event.model for event in events if isinstance(event, ReplyEvent) and event.model)
    aliases = [name for name in served if name not in (attempt.model, attempt.model.partition("/")[2])]
    tools = ", ".join(f"{name} {calls}" for name, calls in attempt.tool_calls.items())
    buckets = ((name.replace("_", " "), getattr(attempt.tokens, name)) for name in BUCKETS)
    environment = run.environments.get(attempt.task)
    facts: dict[str, list[object]] = {
        "Task": [task.title or task.id, attempt.area, *run.marks.get(task.id, ())],
        "Model": [
            f"none: `{attempt.agent}` is a baseline" if run.baseline else attempt.model,
            aliases and f"served as {', '.join(aliases)}",
            "imported" if attempt.imported else not run.baseline and f"agent {attempt.agent}",
        ],
        "Work": [
            attempt.elapsed_s is not None and duration(attempt.elapsed_s),
            attempt.turns and count(attempt.turns, "turn"),
            tools,
            attempt.started and f"began {_when(attempt.started)}",
        ],
        "Tokens": [f"{number:,} {name}" for name, number in buckets if number is not None],
        "Cost": [] if run.baseline else [money(attempt.cost_usd), attempt.partial and "partial: some usage is missing"],
        "Sandbox": [environment.backend, environment.image] if environment else [],
    }
    for label, parts in facts.items():
        if shown := " · ".join(str(part) for part in parts if part):
            yield Line(Text.assemble((f"{label:9}", "dim"), safe(shown)), hang=9)


def _history(attempt: Attempt) -> Iterator[Line]:
    """Every verdict in the order given, with the one that counts marked."""
    later: list[Grade | Verification] = [*attempt.verifications, *attempt.grades]
    deciding = deciding_grade(attempt) or (attempt.verifications[-1] if attempt.verifications else None)
    first = "imported" if attempt.imported else "the first verdict"
    yield _entry(attempt.started, str(attempt.original_outcome), first, deciding is None)
    for verdict in sorted(later, key=lambda verdict: verdict.at):
        if isinstance(verdict, Verification):
            what = f"reverified by {verdict.by}" + (f" ({verdict.reason})" if verdict.reason else "")
            yield _entry(verdict.at, verdict.outcome, what, verdict is deciding)
            continue
        who = verdict.by if verdict.grader == "person" else f"the judge {verdict.by} (model-labelled)"
        parts = [
            f"{'overruled' if verdict.overrule else 'graded'} by {who}",
            ", ".join(f"{name} {points}/{verdict.out_of.get(name, '?')}" for name, points in verdict.scores.items()),
            "invented evidence" if verdict.fabricated else "",
            f"{verdict.tokens.total:,} tokens" if verdict.tokens and verdict.tokens.total is not None else "",
            money(verdict.cost_usd) if verdict.cost_usd is not None else "",
            "before the task's grading changed" if verdict.grading != attempt.verified_grading else "",
        ]
        yield _entry(verdict.at, verdict.outcome, " · ".join(filter(None, parts)), verdict is deciding)
        if verdict.note:
            yield from indented(literal(verdict.note, "italic"), "    ")


def _entry(at: str | None, outcome: str, what: str, counts: bool) -> Line:
    lead = safe(f"{'*' if counts else ' '} {_when(at):17}", "" if counts else "dim")
    return Line(Text.assemble(lead, safe(f"{outcome:10}", COLOURS.get(outcome, "")), safe(what)), hang=29)


def _when(stamp: str | None) -> str:
    try:
        return f"{datetime.fromisoformat(stamp or '').astimezone():%Y-%m-%d %H:%M}"
    except ValueError:
        return stamp or ""
