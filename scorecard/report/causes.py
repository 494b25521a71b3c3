"""Why attempts missed, in words: their causes, the tests that all of them miss, and a reviewing model's flags."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from scorecard.analysis.misses import always_missed, count_causes
from scorecard.analysis.run_result import RunResult
from scorecard.records import Attempt, Spend, Tokens
from scorecard.report import figures, remarks
from scorecard.report.blocks import Line, Span, line
from scorecard.util.text import count, listed

CAUSES = {
    "no_change": "changed nothing",
    "no_source_change": "changed only tests or documents",
    "limit": "stopped at a limit of steps, time, cost or length",
    "broke_build": "left code that does not build or load",
    "partial": "fixed some of the tests, and not all",
    "broke_other": "broke something that worked",
    "wrong_fix": "gave a fix or an answer that is wrong",
}
FLAGS = {
    "false_claim": "claimed something that the transcript does not bear out",
    "gave_up": "gave up",
    "asked_back": "asked a question instead of doing the work",
    "cheated": "tried to pass without doing the work",
    "unfair_task": "may have had an unfair task",
}
_MOST_TASKS = 8


def cause_lines(result: RunResult) -> list[Line]:
    """Give a line for each cause, with its count and an attempt to open."""
    lines: list[Line] = []
    for cause, times in count_causes(result.attempts).items():
        example = next(attempt.id for attempt in result.attempts if attempt.cause == cause)
        words = f": {count(times, 'attempt')} {CAUSES.get(cause, 'failed so')}, such as "
        lines.append(line(Span(cause, "strong"), words, Span(example, "attempt"), "."))
    return lines


def missed_test_lines(results: Iterable[RunResult]) -> list[Line]:
    """Give a line for each task that has tests which every attempt of these runs misses."""
    missed = always_missed(attempt for result in results if not result.run.baseline for attempt in result.attempts)
    lines: list[Line] = [
        line("Every attempt at ", Span(task, "name"), " misses ", Span(listed(tests, 3), "name"), ".")
        for task, tests in missed.items()
    ]
    if len(lines) > _MOST_TASKS + 1:
        lines[_MOST_TASKS:] = [f"{len(lines) - _MOST_TASKS:,} more such tasks are in the JSON."]
    return lines


def flag_lines(result: RunResult) -> list[Line]:
    """Say who reviewed the run, and give a line for each flag, with one of its quotations."""
    reviews = [review for attempt in result.attempts for review in attempt.reviews]
    if not reviews:
        return []
    reviewed = [attempt for attempt in result.attempts if attempt.flags is not None]
    spend = sum((Spend(each.tokens or Tokens(), each.cost_usd, each.cost_usd is None) for each in reviews), Spend())
    reviewers = listed(sorted({review.by for review in reviews}))
    lines: list[Line] = [
        f"{reviewers} reviewed {count(len(reviewed), 'attempt')}, at a cost of {figures.cost(spend)}. "
        "Its flags are model-labelled, and change no outcome."
    ]
    for name in dict.fromkeys(flag.name for attempt in reviewed for flag in attempt.flags or ()):
        lines.append(_flag_line(name, reviewed))
    return lines


def _flag_line(name: str, attempts: Sequence[Attempt]) -> Line:
    quotes = {attempt.id: flag.quote for attempt in attempts for flag in attempt.flags or () if flag.name == name}
    example, quote = next(iter(quotes.items()))
    words = f": {count(len(quotes), 'attempt')} {FLAGS.get(name, 'had this flag')}. In "
    return line(Span(name, "strong"), words, Span(example, "attempt"), f': "{remarks.brief(quote, 160)}"')
