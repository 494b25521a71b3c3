"""Which attempts to grade, and in what order."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterable

from scorecard.archive import deciding_grade
from scorecard.grading.grades import verified_outcome
from scorecard.records import Attempt


def select(attempts: Iterable[Attempt], which: str = "pending") -> list[Attempt]:
    """Choose attempts to grade.

    `pending` takes those that wait or were graded by an earlier rubric, `judged` those that only a judge has graded,
    and `all` every one with a rubric.
    """
    if which == "all":
        return [attempt for attempt in attempts if verified_outcome(attempt) == "pending"]
    if which == "judged":
        return [attempt for attempt in attempts if attempt.graded_by == "judge"]
    return [attempt for attempt in attempts if attempt.outcome == "pending" or is_outdated(attempt)]


def is_outdated(attempt: Attempt) -> bool:
    grade = deciding_grade(attempt)
    return grade is not None and attempt.is_outdated(grade)


def shuffled(attempts: Iterable[Attempt], chance: random.Random | None = None) -> list[Attempt]:
    """Put attempts in an order that says nothing of the runs.

    A task's answers stay together, so its rubric is learnt once.
    """
    mixed = list(attempts)
    (chance or random.Random()).shuffle(mixed)
    by_task = defaultdict(list)
    for attempt in mixed:
        by_task[attempt.task].append(attempt)
    return [attempt for group in by_task.values() for attempt in group]
