"""What a reader must know beside the figures: who graded, what was changed later, and what went wrong."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from scorecard.analysis.patterns import Pattern
from scorecard.analysis.run_result import RunResult
from scorecard.archive import Archive, deciding_grade
from scorecard.grading import agreement, judge_spend
from scorecard.records import OUTCOMES, Attempt, Run
from scorecard.report.blocks import Line, Span, joined, line
from scorecard.report.figures import budget_to_finish, cost, tallied
from scorecard.util.text import count, listed

_MOST_EXAMPLES = 4
_MARKS = {
    "draft": "the prompt is a commit's message, which may not say all that the tests require",
    "model-written": "a model wrote the prompt",
    "unproven": "no solution shows that the check can be passed",
    "self-graded": "no test runs untouched, so the agent's own test decides",
    "exit-status-only": "its check names no tests, so only its exit status decides",
}
_BASELINES = {
    "reference": "applies each task's solution",
    "wrong": "applies each task's first wrong answer",
    "noop": "changes nothing",
}


def caveats(result: RunResult, *, alone: bool = True) -> list[str]:
    """What must be read before the figures."""
    run, found = result.run, []
    if run.baseline and alone:
        act = _BASELINES.get(run.agent, "calls no model")
        found.append(f"This baseline {act}. It tests the suite and says nothing of any model.")
    if run.imported:
        found.append("Imported rows, which scorecard did not verify. Their totals may leave out some kinds of token.")
    if not result.complete:
        missing = run.planned - len(result.attempts)
        found.append(f"Unfinished, with {missing:,} of {count(run.planned, 'attempt')} still to run.")
    if alone and (stopped := stopped_early(run)):
        found.append(stopped)
    return found


def stopped_early(run: Run) -> str:
    """Say why `--until-decided` ended a run before its last repetition, if it did."""
    if not run.stopping or not run.stopping.looks or run.repeat == run.stopping.most:
        return ""
    ahead = run.stopping.looks[-1].decision == "ahead"
    why = "one run was ahead" if ahead else "the rest were unlikely to tell the two runs apart"
    return f"--until-decided stopped after {run.repeat} of {run.stopping.most} repetitions, since {why}."


def overruled(attempt: Attempt) -> bool:
    """Whether a person's word stands in place of the attempt's verdict."""
    grade = deciding_grade(attempt)
    return grade is not None and grade.overrule


def flags(attempt: Attempt) -> list[str]:
    """How an outcome came about, where the first verification did not decide it alone."""
    found = []
    if overruled(attempt):
        found.append("overruled")
    elif attempt.graded_by == "judge":
        found.append("judge-graded")
    if attempt.verifications:
        found.append("reverified")
    return found


def why_missed(attempt: Attempt) -> str | None:
    """Give an attempt's cause where its reason only says which check failed, and otherwise its reason."""
    if attempt.reason in ("verify", "guard"):
        return attempt.cause or attempt.reason
    return attempt.reason


def task_remark(result: RunResult, task: str) -> str:
    """Sum up what went wrong at a task, and its marks, in a few words."""
    attempts = result.by_task[task]
    words = [word for attempt in attempts if (word := why_missed(attempt))]
    words += [f"stop: {attempt.stop}" for attempt in attempts if attempt.stop not in (None, "done")]
    return tallied(
        [*words, *(flag for attempt in attempts for flag in flags(attempt)), *result.run.marks.get(task, ())]
    )


def named(attempt_ids: Sequence[str], most: int = _MOST_EXAMPLES) -> list[Span]:
    """Name the first few attempts, and count the rest."""
    shown = joined(", ", (Span(each, "attempt") for each in attempt_ids[:most]))
    more = len(attempt_ids) - most
    return line(shown, f" and {more:,} more" if more > 0 else "")


def pattern_line(pattern: Pattern, examples: int = 2) -> list[Span]:
    """Give a pattern's evidence and advice, with attempts to open."""
    pieces = re.split(r"`(scorecard [a-z]+)`", pattern.advice)
    advice = [Span(piece, "code" if index % 2 else "") for index, piece in enumerate(pieces)]
    to_open = line(" Open ", named(pattern.attempts, examples), ".") if pattern.attempts else ""
    return line(Span(pattern.name, "strong"), f": {pattern.evidence} ", advice, to_open)


def grading(result: RunResult) -> list[Line]:
    """Say who graded the run, and which verdicts were changed later."""
    return [*_graders(result.attempts), *_later_verdicts(result.attempts)]


def _graders(attempts: Sequence[Attempt]) -> Iterator[Line]:
    deciders = Counter(attempt.graded_by for attempt in attempts if not overruled(attempt))
    judged = [grade for attempt in attempts for grade in attempt.grades if grade.grader == "judge"]
    judges = listed(sorted({grade.by for grade in judged}))
    if deciders["person"]:
        yield f"{count(deciders['person'], 'attempt')} graded by a person."
    if deciders["judge"]:
        yield f"{count(deciders['judge'], 'attempt')} graded by the judge {judges} alone (model-labelled)."
    if sentence := agreement(attempts).sentence():
        yield sentence
    if judged or any(attempt.failed_judgements for attempt in attempts):
        yield f"Cost of judging, apart from the run's: {cost(judge_spend(attempts))}."


def _later_verdicts(attempts: Sequence[Attempt]) -> Iterator[Line]:
    for attempt in filter(overruled, attempts):
        yield line(Span(attempt.id, "attempt"), f" is now {attempt.outcome}. {brief(attempt.explanation)}")
    if again := [attempt for attempt in attempts if attempt.verifications]:
        moves: dict[str, list[str]] = {}
        for attempt in again:
            if (outcome := attempt.verifications[-1].outcome) != attempt.original_outcome:
                moves.setdefault(f"{attempt.original_outcome} to {outcome}", []).append(attempt.id)
        yield f"{count(len(again), 'attempt')} reverified{'' if moves else ', with no verdict changed'}."
        for move, ids in moves.items():
            yield line(f"Reverified from {move}: ", named(ids), ".")


def warnings(result: RunResult) -> list[Line]:
    """List a run's errors, warnings and marked tasks, each kind once."""
    run = result.run
    errors: dict[str, list[str]] = {}
    for attempt in result.attempts:
        if attempt.outcome == "error":
            errors.setdefault(brief(attempt.explanation) or attempt.reason or "no reason given", []).append(attempt.id)
    found: list[Line] = [
        line(f"{count(len(ids), 'error')}, such as ", Span(ids[0], "attempt"), ": ", Span(why, "name"))
        for why, ids in errors.items()
    ]
    found = _first(found, "kinds of error")
    said = Counter(text for attempt in result.attempts for text in attempt.warnings)
    found += _first([f"{brief(text)} ({count(times, 'attempt')})" for text, times in said.most_common()], "warnings")
    found += dict.fromkeys(text for environment in run.environments.values() for text in environment.warnings)
    for mark in dict.fromkeys(mark for marks in run.marks.values() for mark in marks):
        tasks = listed(task for task, marks in run.marks.items() if mark in marks)
        found.append(f"Marked {mark}: {tasks}" + (f" ({_MARKS[mark]})." if mark in _MARKS else "."))
    if unknown := [attempt.outcome for attempt in result.attempts if attempt.outcome not in OUTCOMES]:
        found.append(f"Left out, as this release does not know the outcome: {tallied(unknown)}.")
    return found


def _first(lines: list[Line], noun: str) -> list[Line]:
    more = len(lines) - _MOST_EXAMPLES
    return lines if more <= 1 else [*lines[:_MOST_EXAMPLES], f"{more:,} more {noun} are in the JSON and the page."]


def brief(text: str, most: int = 300) -> str:
    """Put a text on one line, and cut it if it is long."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[:most] + "..."


def about(run: Run) -> list[Span]:
    """Give a run's id, size, backend and label."""
    shape = count(len(run.tasks), "task") + (f" × {run.repeat}" if run.planned_attempts is None else "")
    backends = listed(dict.fromkeys(environment.backend for environment in run.environments.values()))
    rest = ", ".join(filter(None, [shape, backends and f"on {backends}", run.label and f"label: {run.label}"]))
    return line(Span(run.id, "name"), Span(f": {rest}", "dim"))


def resume_command(archive: Archive, result: RunResult) -> str:
    """Give the command that finishes a run, with a larger budget if that is what stopped it."""
    words, spent = ["run", "--resume", result.id], result.spend.cost_usd or 0
    done = len(result.attempts) - result.counts["error"]
    if 0 < (result.run.settings.get("total_budget") or 0) <= spent + spent / max(done, 1):  # no room for one more
        words += ["--total-budget", budget_to_finish(spent, done, result.run.planned)]
    return command(archive, *words)


def command(archive: Archive, *words: str) -> str:
    """A command that finds this archive from the current folder."""
    if archive.folder.resolve() != Path("results").resolve():
        words = (*words, "--results", str(archive.folder))
    return shlex.join(["scorecard", *words])
