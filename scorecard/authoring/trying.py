"""`scorecard try`: a person does a task in a shell, and the work is verified as an agent's would be."""

from __future__ import annotations

import os
import re
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from scorecard.authoring.answers import answer_files
from scorecard.errors import SandboxCrashed, SandboxError, TooLarge, UsageError, verdict_for
from scorecard.files import tree
from scorecard.files.store import FolderStore
from scorecard.prepare import SandboxChoice, Start, choose_backend
from scorecard.protocols import Progress, Sandbox, Stream
from scorecard.records import Changes, Verdict
from scorecard.suite import Suite, TaskSpec, seal
from scorecard.suite.document import shown
from scorecard.util.text import nearest
from scorecard.verify.proof import Proven, prove
from scorecard.verify.trial import try_changes

_ANSWER_SUFFIXES = ("", ".patch", ".diff", ".sh")


@dataclass(frozen=True)
class Played:
    """How a try ended. `log` is what the checks printed."""

    verdict: Verdict
    log: str = ""


def find_task(suite: Suite, name: str) -> TaskSpec:
    """Return the task with this id, or refuse with the nearest one."""
    for spec in suite.tasks:
        if spec.id == name:
            return spec
    hint = nearest(name, [spec.id for spec in suite.tasks])
    raise UsageError(f"{suite.name} has no task `{name[:200]}`.{hint}")


def answer_place(suite: Suite, spec: TaskSpec, typed: str) -> Path:
    """Return where `--save` will write, less the suffix. It is checked first, so that no work is lost to a typo."""
    found = re.fullmatch(r"(right|wrong)[/\\]([A-Za-z0-9][\w.-]{0,99}?)(\.patch|\.diff)?", typed.strip())
    if not found:
        raise UsageError(f"--save takes right/NAME or wrong/NAME, with a plain name, not `{typed[:200]}`.")
    if suite.name.startswith("builtin:"):
        raise UsageError(
            f"{suite.name} is part of scorecard, so nothing can be saved in it. `scorecard init` copies it."
        )
    own_folder = Path(spec.origin.rpartition(":")[0]).absolute().parent / "rubrics" / spec.id
    if not own_folder.is_dir():
        own_folder = suite.path.parent / "rubrics" / spec.id
    place = own_folder / found[1] / found[2]
    for suffix in _ANSWER_SUFFIXES:
        if os.path.lexists(f"{place}{suffix}"):
            raise UsageError(f"{shown(place)}{suffix} is already there. Choose another name.")
    return place


@contextmanager
def proven_task(suite: Suite, spec: TaskSpec, choice: SandboxChoice, progress: Progress) -> Iterator[Proven]:
    """Set the task up and prove it, so that nobody works on one that cannot be passed."""
    with tempfile.TemporaryDirectory(prefix="scorecard-try-") as folder:
        store = FolderStore(Path(folder))
        task = seal(spec, store)
        preparer = choose_backend(choice, [task], store, progress, hidden_paths=[suite.path.parent])
        with closing(preparer.backend):
            yield prove(preparer.start_for(task), progress)


def play(proven: Proven, save_as: Path | None, progress: Progress) -> Played:
    """Give the user a shell in the task's start, and verify what they leave there."""
    start = proven.start
    with start.sandbox() as sandbox:
        watcher = start.watch(sandbox)
        progress(f"This shell is in the start of {start.task.id}. Leave it with `exit`, and your work is verified.")
        if sys.stdin.isatty():
            sandbox.interact()
        else:
            _run_piped_commands(sandbox)
        try:
            if start.task.verify_in == "fresh":
                sandbox.end_processes()
            changes = watcher.changes(start.store)
            traces = watcher.traces(changes)
        except (SandboxCrashed, TooLarge) as error:
            return Played(Verdict(*verdict_for(error), str(error)))
        if save_as:
            _save(start, changes, save_as, progress)
        progress("Verifying.")
        if start.task.verify_in == "same":
            trial = try_changes(start, proven.proof, changes, live=sandbox, traces=traces)
            return Played(trial.verdict, trial.verifier.log)
    trial = try_changes(start, proven.proof, changes, traces=traces)
    return Played(trial.verdict, trial.verifier.log)


def _save(start: Start, changes: Changes, place: Path, progress: Progress) -> None:
    if not changes:
        progress("Nothing was changed, so nothing is saved.")
        return
    files = answer_files(place.name, start.tree, changes, start.store)
    tree.write_folder(files, start.store, place.parent)
    saved = place.parent / next(iter(files)).partition("/")[0]
    progress(f"Saved your work as {shown(saved)}.")


def _run_piped_commands(sandbox: Sandbox) -> None:
    """Run our standard input in a shell as it comes, and show the output as it comes.

    A stream cannot be closed one way only, so a line that nobody would type stands for the end in each direction.
    """
    end = f"end-{uuid.uuid4().hex}"
    until_end = f'while IFS= read -r line && [ "$line" != {end} ]; do printf "%s\\n" "$line"; done'
    shell = '"$(command -v bash || echo sh)" -s 2>&1'
    with closing(sandbox.spawn(f"{until_end} | {{ {shell}; printf {end}; }}")) as stream:
        threading.Thread(target=_send_input, args=(stream, end), daemon=True).start()
        _copy_until(stream.receive, end.encode())


def _send_input(stream: Stream, end: str) -> None:
    with suppress(SandboxError, OSError):
        while data := os.read(sys.stdin.fileno(), 1 << 16):
            stream.send(data)
        stream.send(f"\n{end}\n".encode())


def _copy_until(receive: Callable[[], bytes], end: bytes) -> None:
    # One short write reaches a pipe whole, but an engine's connection may still split it.
    seen = b""
    for data in iter(receive, b""):
        seen = seen[-len(end) :] + data
        sys.stdout.buffer.write(data.partition(end)[0])
        sys.stdout.buffer.flush()
        if end in seen:
            return
