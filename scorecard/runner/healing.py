"""Checks the objects of runs that come from the archive before anything is paid for, and stores lost ones again."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scorecard.archive import Archive
from scorecard.archive.copying import task_objects
from scorecard.errors import ArchiveError, SuiteError
from scorecard.files import tree
from scorecard.protocols import Progress
from scorecard.records import Run
from scorecard.suite import Suite, load_suite, seal


def require_objects(
    runs: Sequence[Run], archive: Archive, suite: Suite | str | Path | None, progress: Progress
) -> None:
    """Raise an ArchiveError if an object that the runs need is damaged or missing, and the suite no longer has it."""
    try:
        _check(runs, archive)
    except ArchiveError:
        wanted = {task.id for run in runs for task in run.tasks}
        with suppress(SuiteError):
            if not isinstance(suite, Suite):
                suite = load_suite(suite or runs[0].suite)
            for spec in suite.tasks:
                if spec.id in wanted:
                    seal(spec, archive.store)
        _check(runs, archive)
        progress("Some of the archive's objects were damaged or missing. They were stored again from the suite.")


def _check(runs: Sequence[Run], archive: Archive) -> None:
    needed: set[str] = set()
    for run in runs:
        needed |= tree.objects_of(tree.load(run.overlay, archive.store).values())
        for task in run.tasks:
            needed.update(task_objects(archive, task))
    for digest in needed:
        archive.store.open(digest).close()
