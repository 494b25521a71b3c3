"""The runs and tasks of an archive that `--run` and `--task` name."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from scorecard.archive import Archive
from scorecard.errors import UsageError
from scorecard.records import Run
from scorecard.util.text import nearest


def chosen_runs(archive: Archive, names: Sequence[str]) -> list[Run]:
    """Find the named runs or, with no name, all of them, oldest first. An archive with none is an error."""
    if names:
        return list({run.id: run for run in map(archive.find_run, names)}.values())
    return archive.runs() or [archive.find_run()]


def chosen_tasks(runs: Sequence[Run], globs: Sequence[str]) -> set[str]:
    """Find the ids in these runs that fit any of the globs, or all of them with no glob."""
    known = {task.id for run in runs for task in run.tasks}
    chosen = set() if globs else known
    for glob in globs:
        if not (fitting := {task for task in known if fnmatchcase(task.lower(), glob.lower())}):
            raise UsageError(f"No task in these runs fits `{glob}`.{nearest(glob, known)}")
        chosen |= fitting
    return chosen
