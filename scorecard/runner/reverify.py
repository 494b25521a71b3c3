"""Applies today's checks to archived changes, with no model. The first verdict stays on file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from scorecard.archive import Archive, add_verdict, hold_run
from scorecard.errors import ArchiveError, SandboxError, SuiteError, UsageError
from scorecard.grading.grades import user_name
from scorecard.prepare import SandboxChoice, choose_backend
from scorecard.protocols import Progress
from scorecard.records import SCHEMA, Attempt, Run, Task, Verification, now
from scorecard.suite import Suite, check_lock, load_suite, seal, select
from scorecard.util import codec
from scorecard.util.parallel import in_parallel
from scorecard.verify.proof import Proven, prove_all
from scorecard.verify.trial import try_changes


@dataclass(frozen=True)
class Reverified:
    """What `reverify` did.

    Each verified attempt before and after; and by task or attempt, why others were skipped, or `failed`.
    """

    pairs: list[tuple[Attempt, Attempt]]
    skipped: dict[str, str]
    failed: dict[str, str]

    @property
    def changed(self) -> list[tuple[Attempt, Attempt]]:
        return [(old, new) for old, new in self.pairs if (old.outcome, old.reason) != (new.outcome, new.reason)]


def suite_for(run: Run, named: str | Path | None, progress: Progress) -> Suite | None:
    """The suite that was named, else the built-in one that the run used, else the one here, if there is one."""
    if named is None and (run.suite or "").startswith("builtin:") and not run.settings.get("bundled"):
        named = run.suite
    if named is None and not Path("tasks.yml").exists():
        progress("There is no tasks.yml here, so the run's own archived checks are used. --suite names another.")
        return None
    return load_suite(named)


def reverify(
    archive: Archive,
    run: Run,
    suite: Suite | None,
    choice: SandboxChoice,
    progress: Progress,
    *,
    globs: Sequence[str] = (),
    jobs: int = 4,
) -> Reverified:
    """Apply today's checks to a run's archived changes.

    With no suite, as in a bundle, the run's own archived checks are used.
    """
    if run.imported:
        raise UsageError(f"{run.id} was imported from rows, which hold no changes to verify.")
    result = Reverified([], {}, {})
    tasks = _todays_tasks(archive, select(run.tasks, globs, ()), suite, result.skipped)
    if not tasks:
        return result
    try:
        if suite:
            check_lock(suite, tasks, archive.store)
    except SuiteError:
        progress("Today's checks differ from tasks.lock. Run `scorecard freeze` before the next run.")
    hidden: list[Path] = [archive.folder, *([suite.path.parent] if suite else [])]
    preparer = choose_backend(choice.as_before(run), tasks, archive.store, progress, hidden_paths=hidden)
    with closing(preparer.backend), hold_run(archive, run.id):
        proven = prove_all(preparer.for_run(run), tasks, jobs, progress)
        attempts = [attempt for attempt in archive.attempts(run) if attempt.task in proven]
        progress(f"Verifying {len(attempts)} of the attempts of {run.id} on {preparer.backend.name}.")
        for _ in in_parallel(lambda each: _verify(archive, each, proven[each.task], result), attempts, jobs):
            pass
    order = {attempt.id: place for place, attempt in enumerate(attempts)}
    result.pairs.sort(key=lambda pair: order[pair[0].id])
    return result


def _todays_tasks(
    archive: Archive, archived: Sequence[Task], suite: Suite | None, skipped: dict[str, str]
) -> list[Task]:
    specs = {spec.id: spec for spec in suite.tasks} if suite else {}
    tasks = []
    for was in archived:
        if suite and was.id not in specs:
            skipped[was.id] = "it is not in the suite"
            continue
        task = seal(specs[was.id], archive.store) if suite else was
        if task.stimulus != was.stimulus:
            skipped[was.id] = "its stimulus changed, so its attempts answered another question"
        elif "same" in (task.verify_in, was.verify_in):
            skipped[was.id] = "it is verified in the agent's own sandbox, which is gone"
        else:
            tasks.append(task)
    return tasks


def _verify(archive: Archive, attempt: Attempt, proven: Proven, result: Reverified) -> None:
    task = proven.start.task
    try:
        if (work := archive.work(attempt.id)) is None:
            result.skipped[attempt.id] = "it ended before its changes were captured"
            return
        trial = try_changes(proven.start, proven.proof, work.changes, work.answer, traces=work.traces)
    except (SandboxError, ArchiveError) as error:
        result.failed[attempt.id] = str(error)  # the verdict that it has is worth more than this error
        return
    if work.doubt and not trial.accepted:
        result.skipped[attempt.id] = f"its work fails, which may be the machine's doing. {work.doubt.rstrip('.')}"
        return
    verification = Verification(
        at=now(),
        by=user_name(),
        grading=task.grading,
        outcome=trial.verdict.outcome,
        reason=trial.verdict.reason,
        explanation=trial.verdict.explanation,
        task=archive.store.put(codec.dumps({"schema": SCHEMA, **codec.plain(task)}).encode()),
        log=archive.store.put(trial.verifier.log.encode("utf-8", "backslashreplace")),
        new_rubric=task.rubric != archive.task_of(attempt).rubric,
        exemptions=task.exemptions,
        tests=trial.verdict.tests,
        test_messages=trial.verdict.test_messages,
        build_error=trial.verdict.build_error,
    )
    result.pairs.append((attempt, add_verdict(archive, attempt, verification)))
