"""Writes runs, attempts and later verdicts, so that a kill at any moment loses nothing finished."""

from __future__ import annotations

import fcntl
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from scorecard.archive import files
from scorecard.archive.reader import Archive, Work
from scorecard.errors import UsageError
from scorecard.files import tree
from scorecard.records import SCHEMA, Attempt, FailedJudgement, Grade, Json, Review, Run, Tree, Verification
from scorecard.sandbox.owner import remove_folder
from scorecard.util import codec

_DERIVED = ("original_outcome", "verifications", "grades", "graded_by", "reviews", "flags")
_VERDICT_FILES = ("result.json", "verify.log", "verdicts.jsonl", "traceback.txt", "tree")
GIT_ATTRIBUTES = ".gitattributes"
_KEEP_BYTES = b"""\
# These files are checked against their digests or applied as patches, so git must not change their line endings.
objects/** -text
**/rep[0-9]*/changes.patch -text
"""


def create_run(archive: Archive, run: Run) -> Run:
    """Store a run. Its `id` is taken as a name, and the run returns with a full id that no other has."""
    name = re.sub(r"[^a-z0-9.]+", "-", run.id.lower()).strip("-.")[:80] or "run"
    stem = f"{datetime.fromisoformat(run.created):%Y%m%d-%H%M%S}-{name}"
    with files.writing(archive.folder):
        archive.folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            run = replace(run, id=stem if number == 1 else f"{stem}-{number}")
            try:
                (archive.folder / run.id).mkdir()
                break
            except FileExistsError:
                continue
    save_run(archive, run)
    return run


def save_run(archive: Archive, run: Run) -> None:
    """Write a run's settings, in place of those that it had."""
    if not os.path.lexists(archive.folder / GIT_ATTRIBUTES):
        files.write_whole(archive.folder / GIT_ATTRIBUTES, _KEEP_BYTES)
    files.write_whole(archive.folder / run.id / "run.json", _document(run), sync=True)
    archive.run(run.id, fresh=True)


@contextmanager
def hold_run(archive: Archive, run_id: str) -> Iterator[None]:
    """Be the run's only runner. The lock is on its folder, so it leaves no file and dies with its holder."""
    folder = os.open(archive.folder / run_id, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"Another scorecard is running {run_id}. Wait for it, or stop it first.") from None
        except OSError:
            archive.warn(f"This file system cannot lock {run_id}: take care not to resume it twice at once.")
        yield
    finally:
        os.close(folder)


def add_verdict(
    archive: Archive, attempt: Attempt, verdict: Grade | Verification | FailedJudgement | Review
) -> Attempt:
    """Append a grade, a verification or a review, and return the attempt as it then stands."""
    kinds = {Grade: "grade", Verification: "verification", FailedJudgement: "failed_judgement", Review: "review"}
    kind = kinds[type(verdict)]
    line = codec.dumps({"schema": SCHEMA, "type": kind, **codec.plain(verdict)})
    files.append_line(archive.folder / attempt.id / "verdicts.jsonl", line)
    return archive.attempt(archive.run(attempt.run), attempt.task, attempt.rep) or attempt


class AttemptWriter:
    """One attempt's folder. An earlier try moves to tries/<k>/, but for captured work, which is in `work`."""

    def __init__(self, archive: Archive, attempt_id: str, *, reuse_work: bool = True) -> None:
        self.id = attempt_id
        self._archive = archive
        self._folder = archive.folder / attempt_id
        with files.writing(self._folder):
            if any(path.is_symlink() for path in (self._folder.parent, self._folder, self._folder / "tries")):
                raise UsageError(f"{self._folder} is behind a link, which an archive never holds. Remove the link.")
            self._folder.mkdir(parents=True, exist_ok=True)
            self.work = archive.reusable_work(attempt_id) if reuse_work else None
            if reuse_work and self.work is None and archive.has_work(attempt_id):
                archive.warn(f"The stored work of {attempt_id} is damaged or in doubt, so it is made again.")
            self._set_aside()

    def _set_aside(self) -> None:
        names = [name for name in os.listdir(self._folder) if name != "tries"]
        if self.work:
            names = [name for name in names if name in _VERDICT_FILES]
        tries = self._folder / "tries"
        moving = tries / "moving"  # a kill in here leaves this for the next try to finish
        if moving.is_symlink():
            moving.unlink()
        if not names and not moving.exists():
            return
        moving.mkdir(parents=True, exist_ok=True)
        for name in sorted(names, key=lambda name: name != "result.json"):
            os.replace(self._folder / name, moving / name)
        moving.rename(tries / str(next(k for k in itertools.count(1) if not (tries / str(k)).exists())))

    def event(self, event: Json) -> None:
        """Append an event to the transcript."""
        path = self._archive.transcript_path(self.id)
        with files.writing(path), files.open_here(path, "ab") as file:
            file.write(codec.dumps(event).encode() + b"\n")

    def save_work(self, work: Work, patch: bytes) -> None:
        """Store the agent's answer and changes. Once this returns, the work is never bought again."""
        files.write_whole(self._folder / "answer.md", work.answer.encode("utf-8", "backslashreplace"))
        files.write_whole(self._folder / "changes.patch", patch)
        record = {
            "schema": SCHEMA,
            "stop": work.stop,
            "started": work.started,
            "elapsed_s": work.elapsed_s,
            "files": {path: entry and tree.entry_to_json(entry) for path, entry in work.changes.items()},
            "traces": work.traces,
            "doubt": work.doubt,
        }
        files.write_whole(self._folder / "changes.json", _document(record))

    def save_log(self, log: str) -> None:
        """Store what the checks printed."""
        files.write_whole(self._folder / "verify.log", log.encode("utf-8", "backslashreplace"))

    def save_service_logs(self, text: str) -> None:
        """Keep what the services of the agent's sandbox printed. Those of a verification are in its log."""
        files.write_whole(self._folder / "services.log", text.encode("utf-8", "backslashreplace"))

    def save_traceback(self, text: str) -> None:
        """Store where an unexpected error arose."""
        files.write_whole(self._folder / "traceback.txt", text.encode("utf-8", "backslashreplace"))

    def keep_tree(self, final: Tree) -> str | None:
        """Write the final tree out, or give a warning that says why it could not be."""
        folder = self._folder / "tree"
        try:
            tree.write_folder(final, self._archive.store, folder)
        except OSError as error:
            remove_folder(folder)
            return f"--keep could not write this attempt's tree: {error.strerror}. `scorecard open` still shows it."
        return None

    def finish(self, attempt: Attempt) -> None:
        """Store the attempt's record, which marks it as finished."""
        row = {key: value for key, value in codec.plain(attempt).items() if key not in _DERIVED}
        files.write_whole(self._folder / "result.json", _document(row), sync=True)


def _document(value: object) -> bytes:
    return codec.dumps(value, indent=2).encode() + b"\n"
