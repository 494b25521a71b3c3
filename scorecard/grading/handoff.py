"""Grades given away from the terminal: the opaque ids that go out in a page, and the file of grades that comes back."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorecard.archive import Archive, add_verdict
from scorecard.errors import UsageError
from scorecard.files.store import sha256
from scorecard.grading.grades import make_grade, rubric_of, verified_outcome
from scorecard.records import Attempt, Grade, Json, Run
from scorecard.util import codec
from scorecard.util.text import count, decode_saved

if TYPE_CHECKING:
    from scorecard.suite import Rubric

KIND = "scorecard-grades"
UNNAMED = "an unnamed grader"
_MAX_BYTES = 20_000_000
_AGAIN = "Save it again from the grading page."


@dataclass(frozen=True)
class GivenGrade:
    """One answer's entry in a grades file. `id` is opaque, and `rubric` is the digest of what the grader read."""

    id: str
    rubric: str
    at: str
    scores: dict[str, Any]
    fabricated: bool = False
    note: str | None = None


@dataclass(frozen=True)
class GradesFile:
    grades: tuple[GivenGrade, ...]
    by: str = ""


@dataclass(frozen=True)
class TakenGrades:
    """The attempts that gained a grade, as they then stand, and how many grades were already stored."""

    by: str
    added: list[Attempt]
    known: int


def opaque_id(run: Run, attempt: Attempt) -> str:
    """Name an attempt in a way that tells a grader nothing, and that a copy of the archive can work out again."""
    facts = [run.created, run.model, run.label, attempt.task, attempt.rep, attempt.started, run.id]
    return sha256(codec.dumps(facts).encode())[:20]


def rubric_digest(rubric: Rubric) -> str:
    """Digest a rubric's scale, pass mark and text."""
    return sha256(codec.dumps(rubric).encode())[:20]


def is_grades_file(path: Path) -> bool:
    """Whether a file was saved from a grading page, even if it has since been damaged."""
    if path.stat().st_size > _MAX_BYTES:
        return False
    return re.search(rf'"kind"\s*:\s*"{KIND}"', decode_saved(path.read_bytes())) is not None


def take_grades(archive: Archive, path: Path) -> TakenGrades:
    """Store a file's grades. If any is unsound, raise a UsageError that says why, and store none."""
    try:
        given = _read(path)
        by = given.by.strip() or UNNAMED
        attempts = {opaque_id(run, each): each for run in archive.runs() for each in archive.attempts(run)}
        if unknown := sum(entry.id not in attempts for entry in given.grades):
            raise UsageError(
                f"It is for another queue: {archive.folder} lacks {count(unknown, 'answer')} that it grades. "
                "Import it where the page was made, or name that folder with --results."
            )
        checked = [(attempts[entry.id], _grade(archive, attempts[entry.id], entry, by)) for entry in given.grades]
    except UsageError as error:
        raise UsageError(f"No grade was imported from {path}. {error}") from error
    added = [add_verdict(archive, attempt, grade) for attempt, grade in checked if not has_grade(attempt, grade)]
    return TakenGrades(by, added, len(checked) - len(added))


def has_grade(attempt: Attempt, grade: Grade) -> bool:
    """Whether this grade is already stored. Its note is not compared, since a bundle hides paths in notes."""
    return any(_identity(each) == _identity(grade) for each in attempt.grades)


def _identity(grade: Grade) -> tuple[object, ...]:
    return grade.at, grade.by, grade.outcome, grade.scores, grade.fabricated


def _read(path: Path) -> GradesFile:
    try:
        text = decode_saved(path.read_bytes())
        if text.lstrip().startswith("<"):
            raise UsageError("It is the grading page itself. Open it in a browser, grade, and choose Save grades.")
        document: Json = json.loads(text)
        given = codec.load(GradesFile, document)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"It is damaged ({error}). {_AGAIN}") from error
    if not given.grades:
        raise UsageError("It holds no grade. Grade an answer on the page, then save it again.")
    if len({entry.id for entry in given.grades}) < len(given.grades):
        raise UsageError(f"It grades one answer twice. {_AGAIN}")
    return given


def _grade(archive: Archive, attempt: Attempt, entry: GivenGrade, by: str) -> Grade:
    rubric = rubric_of(archive, attempt)
    remedy = "Write a new page with `scorecard grade --output`, and grade that."
    if entry.rubric != rubric_digest(rubric):
        raise UsageError(f"The rubric of {attempt.task} has changed since the page was made. {remedy}")
    if (verified := verified_outcome(attempt)) != "pending":
        raise UsageError(f"An answer to {attempt.task} has since been verified as `{verified}`. {remedy}")
    if not isinstance(entry.fabricated, bool):
        raise UsageError(f"`fabricated` must be true or false. {_AGAIN}")
    note = (entry.note or "").strip() or None
    try:
        grade = make_grade(attempt, rubric, entry.scores, fabricated=entry.fabricated, note=note, by=by)
    except UsageError as error:
        raise UsageError(f"In an answer to {attempt.task}: {error}") from error
    # A grader's slow clock must not date a grade before the rubric that it is known to follow.
    rubric_dates = [each.at for each in attempt.verifications if each.new_rubric]
    return replace(grade, at=max([_stamp(entry.at), *rubric_dates]), imported=True)


def _stamp(written: str) -> str:
    try:
        return datetime.fromisoformat(written).astimezone(UTC).isoformat(timespec="milliseconds")
    except (ValueError, OverflowError) as error:
        raise UsageError(f"`{written[:40]}` is not a time. {_AGAIN}") from error
