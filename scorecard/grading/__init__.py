"""Rubric grades: what waits for one, what a grader is shown, and how one is checked and stored."""

from scorecard.grading.agreement import Agreement, agreement, judge_spend
from scorecard.grading.grades import make_grade, newest_grade, parse_scores, record_grade, rubric_of, user_name
from scorecard.grading.queue import select, shuffled
from scorecard.grading.sheet import Sheet, read_sheet

__all__ = [
    "Agreement",
    "Sheet",
    "agreement",
    "judge_spend",
    "make_grade",
    "newest_grade",
    "parse_scores",
    "read_sheet",
    "record_grade",
    "rubric_of",
    "select",
    "shuffled",
    "user_name",
]
