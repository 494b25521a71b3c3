"""A task's services around one sandbox: their start, the blame when one fails, and the files that they make."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from scorecard.errors import SandboxCrashed, SandboxError
from scorecard.files import tree
from scorecard.protocols import Sandbox
from scorecard.records import Task, Tree
from scorecard.sandbox.blame import Symptom, excuse_for
from scorecard.sandbox.control.sandbox import ShellSandbox
from scorecard.sandbox.services import CommandServiceError

Fill = Callable[[Sandbox], None]  # brings a new sandbox to the files that it is to have
Log = Callable[[str], None]
Opener = Callable[[], AbstractContextManager[ShellSandbox]]  # opens a sandbox that holds the untouched start


def runs_inside(task: Task) -> bool:
    """Whether a service runs in the task's sandbox, where it can read and write the task's files."""
    return any(not service.image for service in task.services)


@contextmanager
def serving(opener: Opener, fill: Fill | None, log: Log | None) -> Iterator[ShellSandbox]:
    """A filled sandbox whose services are ready. At its end, `log` gets what they printed."""
    with opener() as sandbox:
        if fill:
            fill(sandbox)
        try:
            sandbox.start_services()
            yield sandbox
        except SandboxCrashed as crash:
            if excuse := excuse_for(Symptom.CRASH, sandbox.faults()):
                raise SandboxError(f"{excuse} That may be why the sandbox stopped working.") from crash
            raise
        finally:
            if log and (text := sandbox.service_logs()):
                log(text)


@contextmanager
def serving_work(opener: Opener, fill: Fill, log: Log | None) -> Iterator[ShellSandbox]:
    """Start a task's services around an agent's work.

    As `serving`, where `fill` brings an agent's work, which may be what keeps a service from starting.

    The work is blamed, with SandboxCrashed, only on evidence: the service fails with it, starts without it, and fails
    with it again.
    """
    with ExitStack() as stack:
        try:
            sandbox = stack.enter_context(serving(opener, fill, log))
        except CommandServiceError:
            with serving(opener, None, None):
                pass
            try:
                sandbox = stack.enter_context(serving(opener, fill, log))
            except CommandServiceError as error:
                raise SandboxCrashed(f"A service starts without these changes, and not with them. {error}") from error
        yield sandbox


def service_files(sandbox: Sandbox, start: Tree) -> tuple[str, ...]:
    """Globs for the files and folders that a new sandbox has and its start has not, which its services made."""
    sink = io.BytesIO()
    listing = r"find . \( -name node_modules -o -name .git -o -name .venv \) -prune -o -print0"
    sandbox.get(listing, sink, limit=256 << 20)  # its status may only say that a service's file went meanwhile
    names = sink.getvalue().decode("utf-8", "surrogateescape").split("\0")
    known = {"", *start, *tree.folders_of(start)}
    paths = [name.removeprefix("./") for name in names if name.startswith("./")]
    made = [path for path in paths if path not in known and path.rpartition("/")[0] in known]
    return tuple(tree.exact_glob(path) for path in sorted(made))
