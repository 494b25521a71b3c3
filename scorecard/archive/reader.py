"""Finds and reads runs and attempts."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from scorecard.archive import causes, files, outcome
from scorecard.errors import ArchiveError, UsageError
from scorecard.files import tree
from scorecard.files.store import FolderStore
from scorecard.files.traces import Traces
from scorecard.outcomes import Stop
from scorecard.protocols import Progress
from scorecard.records import Attempt, Changes, Entry, Json, Run, Spend, Task
from scorecard.transcript.events import Event, read_event
from scorecard.transcript.totals import Totals
from scorecard.util import codec
from scorecard.util.text import decode_saved, nearest

_TASK_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
_REP = re.compile(r"rep([1-9][0-9]*)")
_STAMP = re.compile(r"\d{8}-\d{6}")


@dataclass(frozen=True)
class Work:
    """What an agent left: all that verification needs, so that it is never bought twice.

    `doubt` tells of a fault of the machine while the agent worked. With one, work that fails is an error.
    """

    changes: Changes
    answer: str
    stop: Stop
    elapsed_s: float
    started: str
    traces: Traces | None = None
    doubt: str | None = None


class Archive:
    """A results folder. `warn` hears of each damaged file that a listing passes over."""

    def __init__(self, folder: Path, warn: Progress = lambda message: None) -> None:
        self.folder = folder
        self.store = FolderStore(folder / "objects")
        self.warn = warn
        self._runs: dict[str, Run] = {}

    @classmethod
    def locate(
        cls, suite: str | Path | None, results: str | Path | None, warn: Progress = lambda message: None
    ) -> Archive:
        """Open the given folder, else `results` beside the suite, which need not exist."""
        if results:
            return cls(Path(results).expanduser(), warn)
        if suite is None or str(suite).startswith("builtin:"):
            return cls(Path("results"), warn)
        path = Path(suite).expanduser()
        return cls((path if path.is_dir() else path.parent) / "results", warn)

    def run_ids(self) -> list[str]:
        """List the ids of the runs, in order."""
        return sorted(name for name in files.folders(self.folder) if (self.folder / name / "run.json").exists())

    def runs(self) -> list[Run]:
        """List the readable runs, oldest first."""
        return self._readable(self.run_ids())

    def _readable(self, run_ids: list[str]) -> list[Run]:
        runs = []
        for run_id in run_ids:
            try:
                runs.append(self.run(run_id))
            except ArchiveError as error:
                self.warn(str(error))
        return sorted(runs, key=lambda run: (run.created, run.id))

    def run(self, run_id: str, *, fresh: bool = False) -> Run:
        """Read a run by its whole id. Unless `fresh`, it is read only once."""
        if fresh or run_id not in self._runs:
            path = self.folder / run_id / "run.json"
            try:
                run = codec.load(Run, json.loads(files.read(path) or b""))
                if not all(_TASK_ID.fullmatch(task.id) for task in run.tasks):
                    raise ValueError("a task's id is not valid")
            except (ValueError, RecursionError) as error:
                raise ArchiveError(f"{path} is damaged ({error}). Restore it from a copy.") from error
            self._runs[run_id] = replace(run, id=run_id)  # the user may have renamed the folder
        return self._runs[run_id]

    def find_run(self, name: str | None = None) -> Run:
        """Find a run by its id, its label, a unique part of its id, its folder's path, or `latest`."""
        ids = self.run_ids()
        if not ids:
            raise UsageError(f"There are no runs in {self.folder}. Start one with `scorecard run`, or pass --results.")
        if name is None:
            name = "latest"
        name = name.rstrip("/")
        if not name.strip():
            raise UsageError("The run's name is empty. Is a shell variable unset? The newest run is named `latest`.")
        if name == "latest":
            newest = max((run_id[:15] for run_id in ids if _STAMP.match(run_id)), default="")
            recent = self._readable([each for each in ids if each.startswith(newest) or not _STAMP.match(each)])
            return recent[-1] if recent else self.run(ids[-1])
        if name not in ids and (labelled := self._newest_labelled(name)):
            return labelled
        if Path(name).name in ids:
            return self.run(Path(name).name)
        matches = [run_id for run_id in ids if name.lower() in run_id.lower()]
        whole = [run_id for run_id in matches if _STAMP.match(run_id) and run_id[16:].lower() == name.lower()]
        if len(matches) == 1 or len(whole) == 1:
            return self.run((whole or matches)[0])
        if matches:
            raise UsageError(f"`{name}` fits {len(matches)} runs. Name one of:\n  " + "\n  ".join(matches[-10:]))
        hint = nearest(name, [*ids, *(run.label for run in self.runs() if run.label)])
        raise UsageError(f"No run in {self.folder} is named `{name}`.{hint} `scorecard list` shows all.")

    def _newest_labelled(self, label: str) -> Run | None:
        runs = [run for run in self.runs() if run.label == label]
        if len(runs) > 1:
            self.warn(f"{len(runs)} runs have the label `{label}`. The newest is used: {runs[-1].id}.")
        return runs[-1] if runs else None

    def attempts(self, run: Run) -> list[Attempt]:
        """The finished attempts, by task and repetition, with their current outcomes."""
        found = (self.attempt(run, task, rep) for task, rep in self.begun(run))
        return [attempt for attempt in found if attempt]

    def begun(self, run: Run) -> Iterator[tuple[str, int]]:
        """The task and repetition of every attempt that has a folder, finished or not."""
        present = set(files.folders(self.folder / run.id))
        for task in run.tasks:
            names = files.folders(f"{self.folder}/{run.id}/{task.id}") if task.id in present else []
            for rep in sorted(int(match[1]) for name in names if (match := _REP.fullmatch(name))):
                yield task.id, rep

    def attempt(self, run: Run, task: str, rep: int) -> Attempt | None:
        """Read a finished attempt with its current outcome, or give None where there is none."""
        attempt_id = f"{run.id}/{task}/rep{rep}"
        folder = f"{self.folder}/{attempt_id}"
        if (data := files.read(f"{folder}/result.json")) is None:
            return None
        try:
            row = json.loads(data)
            place = {"id": attempt_id, "run": run.id, "task": task, "rep": rep}
            attempt = codec.load(Attempt, {**row, **place, "original_outcome": row["outcome"]})
        except (ValueError, TypeError, KeyError, RecursionError):
            self.warn(f"{folder}/result.json is damaged, so that attempt counts as not run. `run --resume` redoes it.")
            return None
        verdicts = f"{folder}/verdicts.jsonl"
        if os.path.exists(verdicts):
            attempt = outcome.current(attempt, files.read_lines(verdicts))
        if attempt.changed_files is None and not attempt.imported:  # an older release stored no counts
            attempt = causes.with_size(attempt, files.read(f"{folder}/changes.patch"))
        return causes.with_cause(attempt, run)

    def find_attempt(self, name: str) -> Attempt:
        """Find an attempt by RUN/TASK/repN or by its folder's path. TASK/repN is in the latest run."""
        parts = name.replace("\\", "/").rstrip("/").split("/")
        if len(parts) < 2 or not (rep := re.fullmatch(r"(?:rep)?([0-9]{1,9})", parts[-1], re.IGNORECASE)):
            raise UsageError(f"`{name}` is not an attempt. Name one as RUN/TASK/repN, such as latest/fix-01/rep1.")
        run = self.find_run(parts[-3] if len(parts) > 2 else None)
        ids = {task.id.lower(): task.id for task in run.tasks}
        if (task := ids.get(parts[-2].lower())) is None:
            raise UsageError(f"The run {run.id} has no task `{parts[-2]}`.{nearest(parts[-2], ids.values())}")
        attempt = self.attempt(run, task, int(rep[1])) if (task, int(rep[1])) in self.begun(run) else None
        if attempt is None:
            done = ", ".join(f"rep{each.rep}" for each in self.attempts(run) if each.task == task) or "none"
            raise UsageError(f"{run.id}/{task} has no finished rep{rep[1]}. Finished: {done}.")
        return attempt

    def task_of(self, attempt: Attempt) -> Task:
        """The task as the attempt's newest verification had it."""
        if attempt.verifications and (ref := attempt.verifications[-1].task):
            return replace(codec.load(Task, json.loads(self.store.read(ref))), id=attempt.task)
        return next(task for task in self.run(attempt.run).tasks if task.id == attempt.task)

    def transcript_path(self, attempt_id: str) -> Path:
        """Give the place of an attempt's transcript."""
        return self.folder / attempt_id / "transcript.jsonl"

    def events(self, attempt_id: str) -> Iterator[Json]:
        """Read an attempt's transcript as it is stored."""
        return files.read_lines(self.transcript_path(attempt_id))

    def transcript(self, attempt_id: str) -> list[Event]:
        """Read an attempt's transcript as typed events."""
        return [read_event(line) for line in self.events(attempt_id)]

    def answer(self, attempt_id: str) -> str:
        """Read the agent's last reply."""
        return self._text(attempt_id, "answer.md")

    def patch(self, attempt_id: str) -> str:
        """Read the attempt's changes as a patch."""
        return self._text(attempt_id, "changes.patch")

    def verify_log(self, attempt: Attempt) -> str:
        """The log of the newest verification."""
        if attempt.verifications and (ref := attempt.verifications[-1].log):
            return self.store.read(ref).decode("utf-8", "backslashreplace")
        return self._text(attempt.id, "verify.log")

    def notes(self, run: Run) -> str:
        """Read what the user wrote about a run."""
        data = files.read(self.folder / run.id / "notes.md")
        return decode_saved(data or b"").strip()

    def _text(self, attempt_id: str, name: str) -> str:
        return (files.read(self.folder / attempt_id / name) or b"").decode("utf-8", "backslashreplace")

    def has_work(self, attempt_id: str) -> bool:
        """Whether the agent's changes were captured."""
        return (self.folder / attempt_id / "changes.json").exists()

    def work(self, attempt_id: str) -> Work | None:
        """Read what the agent left, or give None when its changes were never captured."""
        path = self.folder / attempt_id / "changes.json"
        if (data := files.read(path)) is None:
            return None
        try:
            record = json.loads(data)
            changes = {
                name: tree.entry_from_json(name, entry) if entry else None for name, entry in record["files"].items()
            }
            traces = codec.load(Traces, record["traces"]) if record.get("traces") else None
            return Work(
                changes=changes,
                answer=self.answer(attempt_id),
                stop=record["stop"],
                elapsed_s=record["elapsed_s"],
                started=record["started"],
                traces=traces,
                doubt=record.get("doubt"),
            )
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ArchiveError(f"{path} is damaged. Restore it from a copy, or delete it and resume.") from error

    def reusable_work(self, attempt_id: str) -> Work | None:
        """Read work that only waits for its verdict. None is given if it is damaged, or was in doubt and has failed."""
        try:
            work = self.work(attempt_id)
        except ArchiveError:
            return None
        if work is None or (work.doubt and (self.folder / attempt_id / "result.json").exists()):
            return None
        if not all(map(self.store.has, tree.objects_of(work.changes.values()))):
            return None
        return work

    def final_tree(self, attempt: Attempt) -> dict[str, Entry]:
        """The source with the agent's changes."""
        if (work := self.work(attempt.id)) is None:
            raise UsageError(f"{attempt.id} has no stored changes: it was imported, or it ended before their capture.")
        return tree.apply(tree.load(self.task_of(attempt).source, self.store), work.changes)

    def unscored_spend(self, run: Run) -> Spend:
        """What was paid for superseded tries and unfinished attempts, which no attempt's row holds."""
        spend = Spend()
        for task, rep in self.begun(run):
            folder = f"{self.folder}/{run.id}/{task}/rep{rep}"
            places = [f"{folder}/tries/{name}" for name in files.folders(f"{folder}/tries")]
            if not os.path.exists(f"{folder}/result.json"):
                places.append(folder)
            for place in places:
                spend += Totals(files.read_lines(f"{place}/transcript.jsonl")).spend
        return spend
