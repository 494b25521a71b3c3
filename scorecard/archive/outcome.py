"""An attempt's current outcome, from its first verdict and all that came later."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from scorecard.outcomes import Reason
from scorecard.records import Attempt, FailedJudgement, Grade, Json, Review, Verification
from scorecard.util import codec

_OUTDATED = "Graded by an earlier rubric. `scorecard grade` asks for it again."


def current(attempt: Attempt, verdicts: Iterable[Json]) -> Attempt:
    """Apply the lines of `verdicts.jsonl` to an attempt's first record. A line that cannot be read is passed over."""
    verifications: list[Verification] = []
    grades: list[Grade] = []
    failed: list[FailedJudgement] = []
    reviews: list[Review] = []
    for line in verdicts:
        with suppress(ValueError):
            if line.get("type") == "verification":
                verifications.append(codec.load(Verification, line))
            elif line.get("type") == "grade":
                _place(codec.load(Grade, line), grades)
            elif line.get("type") == "failed_judgement":
                failed.append(codec.load(FailedJudgement, line))
            elif line.get("type") == "review":
                reviews.append(codec.load(Review, line))
    now = replace(attempt, original_outcome=attempt.outcome, verifications=tuple(verifications), grades=tuple(grades))
    now = replace(now, failed_judgements=tuple(failed), reviews=tuple(reviews))
    if finished := [review for review in reviews if review.problem is None]:
        now = replace(now, flags=finished[-1].flags)
    if verifications:
        last = verifications[-1]
        now = replace(now, outcome=last.outcome, reason=last.reason, explanation=last.explanation, grading=last.grading)
        now = replace(now, tests=last.tests, test_messages=last.test_messages, build_error=last.build_error)
        now = replace(now, exemptions=last.exemptions)
    grade = deciding_grade(now)
    if grade is None:
        return now
    if now.is_outdated(grade):
        now = replace(now, grading=grade.grading, warnings=(*now.warnings, _OUTDATED))
    reason: Reason | None = None if grade.outcome == "pass" else "rubric"
    if grade.overrule and grade.outcome != "pass" and now.outcome == "fail":
        reason = now.reason
    explanation = _explain(grade, now.outcome)
    return replace(now, outcome=grade.outcome, reason=reason, explanation=explanation, graded_by=grade.grader)


def _place(grade: Grade, grades: list[Grade]) -> None:
    """Put a grade last, or an imported one before those given after it, so that the newest counts."""
    place = len(grades)
    while grade.imported and place and grades[place - 1].at > grade.at:
        place -= 1
    grades.insert(place, grade)


def deciding_grade(attempt: Attempt) -> Grade | None:
    """Find the grade that sets the outcome, if one does."""
    verified = attempt.verifications[-1].outcome if attempt.verifications else attempt.original_outcome
    by_people = [grade for grade in attempt.grades if grade.grader == "person"]
    if not attempt.grades:
        return None
    newest = (by_people or attempt.grades)[-1]
    if verified == "pending" or (newest.overrule and by_people):
        return newest
    return None


def _explain(grade: Grade, verified: str) -> str:
    if grade.overrule:
        return f"Overruled from {verified} by {grade.by}: {grade.note}"
    who = grade.by if grade.grader == "person" else f"the judge {grade.by} (model-labelled)"
    invented = ", with invented evidence" if grade.fabricated else ""
    return f"Graded {sum(grade.scores.values())} of {sum(grade.out_of.values())} by {who}{invented}."
