"""`new --from-commit`: the way of `mine`, for a commit that the user has chosen."""

from __future__ import annotations

from dataclasses import replace

from scorecard.authoring.mining.history import candidate_for
from scorecard.authoring.mining.making import Made, TaskMaker, Workshop
from scorecard.authoring.mining.rejection import REASONS, Rejection
from scorecard.authoring.paths import is_test
from scorecard.errors import Cancelled, UsageError
from scorecard.protocols import Progress


def task_from_commit(workshop: Workshop, revision: str, name: str, progress: Progress) -> tuple[Made, bool]:
    """Return the task, and whether it is proven.

    The user chose this commit and may mend it by hand, so a task that cannot be proven is still made, with a note.
    """
    candidate = candidate_for(workshop.repository, revision)
    short = candidate.commit.hash[:10]
    if not candidate.commit.parents:
        raise UsageError(f"Commit {short} has no parent to start from. In a shallow clone, fetch more history.")

    def step(doing: str) -> None:
        progress(f"{short}: {doing}")

    try:
        maker = TaskMaker(workshop, candidate, name, step, copy=True)
    except Rejection as rejection:
        raise UsageError(rejection.detail) from rejection
    if all(map(is_test, maker.blueprint.solution)):
        raise UsageError(f"Commit {short} changes nothing but tests, so there is no job in it.")
    advice = "Give the command that checks it with --verify."
    if not maker.blueprint.hidden and not (workshop.recipe.verify or workshop.defaults.get("verify")):
        raise UsageError(f"Commit {short} changes no test file. {advice}")
    try:
        made = maker.unproven()
    except Rejection as rejection:
        raise UsageError(f"Commit {short} has tests for a runner that scorecard cannot guess. {advice}") from rejection
    try:
        return _proven(maker, TaskMaker(workshop, candidate, name, step)), True
    except Rejection as rejection:
        remedy = REASONS[rejection.reason].remedy or ""
        note = f"The task is not proven ({rejection.reason}). {rejection.detail}\n{remedy}".strip()
    except UsageError as error:
        note = f"The task is not proven. {error}"
    except Cancelled as error:
        raise UsageError("The budget was spent before the prompt was done. Raise --total-budget.") from error
    return replace(made, notes=(*made.notes, note)), False


def _proven(as_copy: TaskMaker, from_repository: TaskMaker) -> Made:
    """A copy is the easier to edit, but only the repository knows the commit's date and tags, which set-up may need."""
    try:
        return as_copy.proven()
    except Rejection as rejection:
        if rejection.reason not in ("dependency", "setup", "tests_fail"):
            raise
    return from_repository.proven()
