"""What `show`, `grade` and the pages say about one attempt, so that all of them say it alike."""

from __future__ import annotations

from dataclasses import dataclass

from scorecard.archive import deciding_grade
from scorecard.grading import Sheet
from scorecard.records import Attempt, Grade, Verification
from scorecard.report.causes import CAUSES
from scorecard.report.figures import size_text
from scorecard.transcript.events import ReplyEvent
from scorecard.util.text import count, money

NO_CHANGE = "No file changed."
NOT_CAPTURED = "No changes are stored: the attempt was imported, or it ended before they were captured."
WAITS_FOR_GRADE = "`scorecard grade` decides it."
NO_PROMPT = "(none was stored)"
NO_ANSWER = "(no written answer)"
NO_REFERENCE = "(this task has none)"
NO_TRANSCRIPT = "(no transcript)"

_MOST_MISSED = 20
_STOPS = {
    "max_steps": "it used all its steps",
    "timeout": "it ran out of time",
    "budget": "it spent its budget",
    "context": "the conversation outgrew the model's context",
    "length": "its replies were cut off at the output limit",
    "refusal": "the model refused",
    "exit": "the agent's program failed",
}
_FINISHES = {"length": "cut off at the output limit", "refusal": "refused"}


def early_stop(attempt: Attempt) -> str | None:
    """Say why the agent stopped, unless it finished by itself."""
    if attempt.stop is None or attempt.stop == "done":
        return None
    return f"The agent stopped early ({attempt.stop}): {_STOPS.get(attempt.stop, 'it did not finish')}."


def unusual_finish(reply: ReplyEvent) -> str | None:
    """Say how a reply ended, where that was not by the model's choice to stop or to call a tool."""
    return _FINISHES.get(reply.finish or "")


def effort(attempt: Attempt) -> list[str]:
    """Count an attempt's steps and tool calls."""
    parts = []
    if attempt.model_calls:
        parts.append(count(attempt.model_calls, "step"))
    if attempt.tool_calls:
        by_tool = ", ".join(f"{name[:40]} {calls}" for name, calls in attempt.tool_calls.items())
        parts.append(f"{count(sum(attempt.tool_calls.values()), 'tool call')} ({by_tool})")
    return parts


def cause(attempt: Attempt) -> str | None:
    """Say what kind of miss an attempt was, where it was one."""
    if attempt.cause not in CAUSES:
        return None
    return f"Cause: {attempt.cause}. The agent {CAUSES[attempt.cause]}."


def change_size(attempt: Attempt) -> str | None:
    """Give the size of the agent's change, where it made one."""
    if not attempt.changed_files:
        return None
    return size_text(attempt.changed_files, attempt.lines_added or 0, attempt.lines_removed or 0)


def tests_seen(attempt: Attempt) -> str | None:
    """Say how the tests to fix and to keep fared, where the check gave results by test."""
    tests = attempt.tests
    if tests is None:
        return None
    return f"{tests.fixed:,} of {tests.to_fix:,} to fix passed, and {tests.kept:,} of {tests.to_keep:,} to keep"


def missed_tests(attempt: Attempt) -> list[tuple[str, str]]:
    """List the first tests that were missed, each with its failure's message. A last row counts the rest."""
    failed = attempt.tests.failed if attempt.tests else ()
    messages = attempt.test_messages or {}
    rows = [(name, messages.get(name, "")) for name in failed[:_MOST_MISSED]]
    if len(failed) > _MOST_MISSED:
        rows.append((f"and {len(failed) - _MOST_MISSED:,} more", ""))
    return rows


def review_flags(attempt: Attempt) -> list[tuple[str, str]]:
    """List what a model's review flagged, each with its quotation."""
    rows = []
    for flag in attempt.flags or ():
        rows.append((f"Flagged {flag.name} (model-labelled). {flag.why}".strip(), flag.quote))
    return rows


def evidence_check(sheet: Sheet) -> str:
    """Introduce an answer's evidence marks, or say that the check found none, or could not run."""
    if sheet.marks:
        return "Not found in the sandbox or in any tool result:"
    if sheet.task.source is None:
        return "The evidence check did not run, since an imported row has no files to look in."
    return "The evidence check ran, and marked nothing."


def rubric_title(sheet: Sheet) -> str:
    """Head a rubric with its pass mark."""
    return f"Rubric · pass at {sheet.rubric.pass_mark} of {sum(sheet.rubric.dimensions.values())}"


@dataclass(frozen=True)
class PastVerdict:
    """One entry in an attempt's history. The one that `counts` sets the current outcome."""

    at: str | None
    outcome: str
    what: str
    counts: bool
    note: str | None = None


def history(attempt: Attempt) -> list[PastVerdict]:
    """List every verdict in the order given, or nothing when the first is the only one."""
    later: list[Grade | Verification] = [*attempt.verifications, *attempt.grades]
    if not later:
        return []
    deciding: Grade | Verification | None = deciding_grade(attempt)
    if deciding is None and attempt.verifications:
        deciding = attempt.verifications[-1]
    first = "imported" if attempt.imported else "the first verdict"
    entries = [PastVerdict(attempt.started, str(attempt.original_outcome), first, deciding is None)]
    for verdict in sorted(later, key=lambda verdict: verdict.at):
        if isinstance(verdict, Grade):
            what, note = _graded(attempt, verdict), verdict.note
        else:
            what, note = _reverified(verdict), None
        entries.append(PastVerdict(verdict.at, verdict.outcome, what, verdict is deciding, note))
    return entries


def _reverified(verification: Verification) -> str:
    if verification.reason:
        return f"reverified by {verification.by} ({verification.reason})"
    return f"reverified by {verification.by}"


def _graded(attempt: Attempt, grade: Grade) -> str:
    act = "overruled" if grade.overrule else "graded"
    who = grade.by if grade.grader == "person" else f"the judge {grade.by} (model-labelled)"
    parts = [f"{act} by {who}"]
    if grade.scores:
        parts.append(
            ", ".join(f"{name} {points}/{grade.out_of.get(name, '?')}" for name, points in grade.scores.items())
        )
    if grade.fabricated:
        parts.append("invented evidence")
    if grade.tokens and grade.tokens.total is not None:
        parts.append(f"{grade.tokens.total:,} tokens")
    if grade.cost_usd is not None:
        parts.append(money(grade.cost_usd))
    if grade.grading != attempt.verified_grading:
        parts.append("before the task's grading changed")
    return " · ".join(parts)
