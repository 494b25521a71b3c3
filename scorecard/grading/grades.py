"""Turns scores into a grade, refusing any that the rubric does not allow."""

from __future__ import annotations

import getpass
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from scorecard.archive import Archive, add_verdict
from scorecard.errors import UsageError
from scorecard.outcomes import Outcome
from scorecard.records import Attempt, Grade, now
from scorecard.util.text import nearest

if TYPE_CHECKING:
    from scorecard.suite import Rubric

_SCORE = re.compile(r"\s*([^=]*?)\s*=\s*([+-]?[0-9]{1,9})\s*(?:,|$)")


def rubric_of(archive: Archive, attempt: Attempt) -> Rubric:
    from scorecard.suite import read_rubric  # its YAML and schema readers are slow to load, and reports need neither

    return read_rubric(archive.task_of(attempt).rubric)


def verified_outcome(attempt: Attempt) -> str:
    """What the newest verification said, before any grade."""
    return attempt.verifications[-1].outcome if attempt.verifications else attempt.original_outcome or attempt.outcome


def newest_grade(attempt: Attempt, grader: str) -> Grade | None:
    """Find the newest grade by this kind of grader that follows today's rubric."""
    own = (grade for grade in reversed(attempt.grades) if grade.grader == grader)
    return next((grade for grade in own if not attempt.is_outdated(grade)), None)


def evidence_dimension(rubric: Rubric) -> str | None:
    """The dimension that invented evidence sets to 0. Without one, invented evidence fails the answer."""
    return next((name for name in rubric.dimensions if name.lower() == "grounded"), None)


def parse_scores(written: Iterable[str]) -> dict[str, int]:
    """Read scores from the command line. Each is NAME=POINTS, or several of those with commas between."""
    scores: dict[str, int] = {}
    for text in written:
        if not text.strip() or _SCORE.sub("", text):
            raise UsageError(f"`{text}` is not a score. Write a dimension and whole points, like mechanism=2.")
        for name, points in _SCORE.findall(text):
            if name.lower() in map(str.lower, scores):
                raise UsageError(f"`{name}` is scored twice. Give each dimension once.")
            scores[name] = int(points)
    return scores


def checked_scores(rubric: Rubric, scores: Mapping[str, int], fabricated: bool) -> dict[str, int]:
    """A score for every dimension, in the rubric's order and spelling."""
    spelling = {name.lower(): name for name in rubric.dimensions} | {name: name for name in rubric.dimensions}
    scale = "The rubric has " + ", ".join(f"{name} (0 to {most})" for name, most in rubric.dimensions.items()) + "."
    given: dict[str, int] = {}
    for written, points in scores.items():
        if (name := spelling.get(written) or spelling.get(written.lower())) is None:
            raise UsageError(f"`{written}` is not a dimension.{nearest(written, rubric.dimensions)} {scale}")
        if type(points) is not int or not 0 <= points <= rubric.dimensions[name]:
            raise UsageError(f"{name}={points!r:.40} is out of range. {scale}")
        given[name] = points
    if fabricated and (evidence := evidence_dimension(rubric)):
        given[evidence] = 0
    if missing := [name for name in rubric.dimensions if name not in given]:
        raise UsageError(f"There is no score for {', '.join(missing)}. {scale}")
    return {name: given[name] for name in rubric.dimensions}


def make_grade(
    attempt: Attempt, rubric: Rubric, scores: Mapping[str, int], *, fabricated: bool, note: str | None, by: str
) -> Grade:
    """A person's grade by the rubric."""
    points = checked_scores(rubric, scores, fabricated)
    passed = sum(points.values()) >= rubric.pass_mark and not (fabricated and evidence_dimension(rubric) is None)
    return Grade(
        at=now(),
        by=by,
        grader="person",
        grading=attempt.verified_grading,
        outcome="pass" if passed else "fail",
        scores=points,
        out_of=dict(rubric.dimensions),
        fabricated=fabricated,
        note=note,
    )


def record_grade(
    archive: Archive,
    attempt: Attempt,
    *,
    scores: Mapping[str, int] | None = None,
    fabricated: bool = False,
    note: str | None = None,
    outcome: Outcome | None = None,
    by: str | None = None,
    by_model: str | None = None,
) -> Attempt:
    """Store a person's scores, or with `outcome` their word over any verdict, and return the attempt as it then stands.

    Scores from the model `by_model` are stored as a judge's are: model-labelled, and never over a person's.
    """
    if by_model is not None and (by or not by_model.strip()):
        raise UsageError("--by-model needs the name of the model that gave the grade, and takes the place of --by.")
    if by_model and outcome:
        raise UsageError("Only a person can overrule a verdict. With --by-model, give --score and leave --outcome out.")
    note, by = (note or "").strip() or None, by_model or by or user_name()
    if outcome is None:
        if (verified := verified_outcome(attempt)) != "pending":
            raise UsageError(
                f"{attempt.id} was verified as `{verified}`, which no rubric score changes. "
                "To overrule that, use --outcome pass or fail, with a --note."
            )
        grade = make_grade(attempt, rubric_of(archive, attempt), scores or {}, fabricated=fabricated, note=note, by=by)
        if by_model:
            grade = replace(grade, grader="judge")
        return add_verdict(archive, attempt, grade)
    if outcome not in ("pass", "fail"):
        raise UsageError(f"An outcome is `pass` or `fail`, not `{outcome}`.")
    if note is None:
        raise UsageError("--outcome overrules the verdict, so it needs a --note that says why.")
    rubric = rubric_of(archive, attempt) if scores else None
    overrule = Grade(
        at=now(),
        by=by,
        grader="person",
        grading=attempt.verified_grading,
        outcome=outcome,
        scores=checked_scores(rubric, scores or {}, fabricated) if rubric else {},
        out_of=dict(rubric.dimensions) if rubric else {},
        fabricated=fabricated,
        overrule=True,
        note=note,
    )
    return add_verdict(archive, attempt, overrule)


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
