"""Copies a run between archives. The source may be a stranger's, so only plain files in known places are read."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scorecard.archive import files
from scorecard.archive.reader import Archive
from scorecard.archive.writer import GIT_ATTRIBUTES, create_run, save_run
from scorecard.errors import ArchiveError, UsageError
from scorecard.files import tree
from scorecard.records import Json, Run, Task
from scorecard.sandbox.owner import remove_folder
from scorecard.util import codec

RUN_FILES = ("run.json", "notes.md")
ATTEMPT_FILES = (
    *("result.json", "transcript.jsonl", "answer.md", "changes.json", "changes.patch"),
    *("verify.log", "services.log", "verdicts.jsonl"),
)
_EXACT = ("changes.json", "changes.patch")  # they describe stored bytes, so no edit may touch them

Edit = Callable[[bytes], bytes]


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Give a new or empty folder to write in. If the block fails, the folder is left as it was."""
    existed = os.path.lexists(folder)
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        what = "is not empty" if folder.is_dir() else "is not a folder"
        raise UsageError(f"{folder} {what}. Name a new or empty folder, so that nothing is overwritten.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    except BaseException:
        for child in folder.iterdir():
            if child.is_dir() and not child.is_symlink():
                remove_folder(child)
            else:
                child.unlink()
        if not existed:
            folder.rmdir()
        raise


@contextmanager
def arriving(archive: Archive) -> Iterator[Archive]:
    """Give a scratch archive. What it holds joins `archive` when the block ends well, and otherwise nothing does.

    One block at a time runs for an archive, so two imports at once see each other's runs.
    """
    existed = archive.folder.exists()
    with files.writing(archive.folder):
        archive.folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".arriving-", dir=archive.folder))
    lock = os.open(archive.folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some file systems cannot lock
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield Archive(scratch, archive.warn)
        with files.writing(archive.folder):
            _merge(scratch, archive.folder)
    finally:
        os.close(lock)
        shutil.rmtree(scratch, ignore_errors=True)
        if not existed and not any(archive.folder.iterdir()):
            archive.folder.rmdir()


def _merge(source: Path, target: Path) -> None:
    # Objects go before the runs that need them, and attempts before the run.json that lists them.
    for child in sorted(source.iterdir(), key=lambda child: (child.name != "objects", child.name == "run.json")):
        if child.is_dir() and (target / child.name).is_dir() and not (target / child.name).is_symlink():
            _merge(child, target / child.name)
        elif child.name != GIT_ATTRIBUTES or not os.path.lexists(target / child.name):
            os.replace(child, target / child.name)


def reserve_run(archive: Archive, scratch: Archive, run: Run) -> Run:
    """Create a run in the scratch archive, under an id that is free in the real one too."""
    tried = [create_run(scratch, run)]
    while (archive.folder / tried[-1].id).exists():
        tried.append(create_run(scratch, run))
    for taken in tried[:-1]:
        shutil.rmtree(scratch.folder / taken.id)
    return tried[-1]


def save_answer(archive: Archive, attempt_id: str, answer: str) -> None:
    """Store the answer of an imported attempt, which has no captured changes."""
    files.write_whole(archive.folder / attempt_id / "answer.md", answer.encode("utf-8", "backslashreplace"))


def is_archive(folder: Path) -> bool:
    """Whether a folder holds runs."""
    return bool(Archive(folder).run_ids())


def is_run_folder(folder: Path) -> bool:
    """Whether a folder is that of one run."""
    return (folder / "run.json").is_file()


def copy_run(source: Archive, target: Archive, run: Run, edit: Edit = lambda data: data) -> dict[str, str]:
    """Copy a run, as `run` describes it, with the objects that it needs. `edit` is applied to transcripts and logs.

    Returns what each copied object is, by digest.
    """
    needed: dict[str, str] = {}
    logs: dict[str, str] = {}
    try:
        for task in run.tasks:
            needed |= task_objects(source, task)
        if run.overlay:
            needed[run.overlay] = "the list of the overlay's files"
            laid = tree.load(run.overlay, source.store).items()
            needed |= {entry.digest: f"the overlay: {path}" for path, entry in laid if entry.digest}
        for name in text_files(source, run):
            data = files.read(source.folder / name) or b""
            place, _, base = name.rpartition("/")
            if base == "changes.json" and (work := source.work(place)):
                needed |= {e.digest: f"{place}: {path}" for path, e in work.changes.items() if e and e.digest}
            elif base == "verdicts.jsonl":
                verdicts = list(files.read_lines(source.folder / name))
                for verdict in verdicts:
                    needed |= _verdict_objects(source, verdict)
                    if verdict.get("log"):
                        verdict["log"] = target.store.put(edit(source.store.read(verdict["log"])))
                        logs[verdict["log"]] = f"{place}: a later verify log"
                data = "".join(codec.dumps(verdict) + "\n" for verdict in verdicts).encode()
            with files.writing(target.folder / name):
                (target.folder / place).mkdir(parents=True, exist_ok=True)
                (target.folder / name).write_bytes(data if base in _EXACT else edit(data))
        for digest in needed:
            with source.store.open(digest) as content:
                target.store.put(content)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise ArchiveError(f"{source.folder / run.id} is damaged ({error}). Get a fresh copy of it.") from error
    save_run(target, run)
    return needed | logs


def text_files(archive: Archive, run: Run) -> Iterator[str]:
    """The path in the archive of each of a run's files, but for its objects and any kept trees."""
    names = [f"{run.id}/{name}" for name in RUN_FILES]
    for task, rep in archive.begun(run):
        folder = f"{run.id}/{task}/rep{rep}"
        places = [folder]
        if "tries" in files.folders(archive.folder / folder):
            places += [f"{folder}/tries/{k}" for k in files.folders(archive.folder / folder / "tries")]
        names += [f"{place}/{name}" for place in places for name in ATTEMPT_FILES]
    for name in names:
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(os.lstat(archive.folder / name).st_mode):
                raise UsageError(f"{archive.folder / name} is not a plain file, as all in an archive are. Remove it.")
            yield name


def _verdict_objects(archive: Archive, verdict: Json) -> dict[str, str]:
    if not verdict.get("task"):
        return {}
    task = codec.load(Task, json.loads(archive.store.read(verdict["task"])))
    return {verdict["task"]: f"{task.id}: the task as reverified", **task_objects(archive, task)}


def task_objects(archive: Archive, task: Task) -> dict[str, str]:
    """Say what each object that a task needs is, by digest."""
    answers = [answer for answer in (task.solution, *task.right, *task.wrong) if answer]
    trees = {"source": task.source, "hidden files": task.hidden, "build": task.dockerfile and task.dockerfile.context}
    trees |= {answer.name: answer.ref for answer in answers if answer.kind == "folder"}
    needed = {answer.ref: f"{task.id}: {answer.name}" for answer in answers}
    for part, ref in trees.items():
        if ref:
            needed[ref] = f"{task.id}: the list of its {part}"
            entries = tree.load(ref, archive.store).items()
            needed |= {entry.digest: f"{task.id} ({part}): {path}" for path, entry in entries if entry.digest}
    return needed
