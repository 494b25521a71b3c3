"""Why attempts missed: their causes, counted, and the tests that none of them passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from scorecard.records import DECIDED, Attempt


def count_causes(attempts: Iterable[Attempt]) -> dict[str, int]:
    """Count the attempts by cause, commonest first."""
    return dict(Counter(str(attempt.cause) for attempt in attempts if attempt.cause).most_common())


def always_missed(attempts: Iterable[Attempt]) -> dict[str, list[str]]:
    """Give, by task, the tests that every decided attempt missed.

    It takes two attempts with results by test to say so, and a task that was ever passed has none.
    """
    by_task: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        if attempt.outcome in DECIDED:
            by_task.setdefault(attempt.task, []).append(attempt)
    missed = {}
    for task, own in by_task.items():
        failures = [attempt.tests.failed for attempt in own if attempt.tests]
        if len(failures) < 2 or any(attempt.outcome == "pass" for attempt in own):
            continue
        common = set(failures[0]).intersection(*failures)
        if common:
            missed[task] = [test for test in failures[0] if test in common]
    return missed
