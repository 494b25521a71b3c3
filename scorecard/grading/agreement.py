"""How often a judge and a person gave the same grade, and what the judge cost."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from scorecard.grading.grades import newest_grade
from scorecard.records import Attempt, FailedJudgement, Grade, Spend, Tokens
from scorecard.util.text import count


@dataclass(frozen=True)
class Agreement:
    """How often a person and a judge agreed, on answers that `both` graded by one rubric, and their scores."""

    both: int
    same_outcome: int
    dimensions: int
    same_score: int

    def sentence(self) -> str:
        if not self.both:
            return ""
        scores = f", and on {self.same_score} of {count(self.dimensions, 'score')}" if self.dimensions else ""
        return f"The judge and a person agree on {self.same_outcome} of {count(self.both, 'outcome')}{scores}."


def agreement(attempts: Iterable[Attempt]) -> Agreement:
    """Compare each attempt's newest grade by a person with its newest by a judge."""
    outcomes, scores = [], []
    for attempt in attempts:
        person, judge = newest_grade(attempt, "person"), newest_grade(attempt, "judge")
        if person and judge and person.grading == judge.grading:
            outcomes.append(person.outcome == judge.outcome)
            scores += [points == judge.scores[name] for name, points in person.scores.items() if name in judge.scores]
    return Agreement(len(outcomes), sum(outcomes), len(scores), sum(scores))


def judge_spend(attempts: Iterable[Attempt]) -> Spend:
    """What a judge's calls cost, whether or not they gave a grade. It is no part of a run's own cost."""
    calls: list[Grade | FailedJudgement] = []
    for attempt in attempts:
        calls += [grade for grade in attempt.grades if grade.grader == "judge"]
        calls += attempt.failed_judgements
    priced = any(call.cost_usd is not None for call in calls)
    spends = (Spend(call.tokens or Tokens(), call.cost_usd, priced and call.cost_usd is None) for call in calls)
    return sum(spends, Spend())
