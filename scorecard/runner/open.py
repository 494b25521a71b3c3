"""`scorecard open`: a shell in an attempt's final tree."""

from __future__ import annotations

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from scorecard.archive import Archive
from scorecard.errors import ServiceError, UsageError
from scorecard.files import tree
from scorecard.prepare import SandboxChoice, choose_backend
from scorecard.protocols import Progress
from scorecard.records import Attempt


def open_shell(archive: Archive, attempt: Attempt, choice: SandboxChoice, progress: Progress) -> int:
    """Give the user a shell in a fresh sandbox that holds an attempt's work, and return the shell's exit status."""
    if (work := archive.work(attempt.id)) is None:
        raise UsageError(f"{attempt.id} has no stored changes: it was imported, or it ended before their capture.")
    task = archive.task_of(attempt)
    choice = choice.as_before(archive.run(attempt.run))
    preparer = choose_backend(choice, [task], archive.store, progress, hidden_paths=[archive.folder])
    with closing(preparer.backend):
        start = preparer.for_run(archive.run(attempt.run)).start_for(task).for_work(work.changes)
        fill = partial(start.upload, after=tree.apply(start.tree, work.changes))
        with ExitStack() as stack:
            try:
                sandbox = stack.enter_context(start.sandbox(fill=fill))
            except ServiceError as error:  # why the work broke it may be what the user came to see
                progress(f"{error}\nThis shell has no services.")
                without_services = replace(start, spec=replace(start.spec, services=()))
                sandbox = stack.enter_context(without_services.sandbox(fill=fill))
            progress(f"{attempt.id} as the agent left it, on {preparer.backend.name}. Nothing you do here is kept.")
            return sandbox.interact()
