"""All that a grader, person or judge, is shown of one attempt. Nothing in it says whose work it is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from scorecard.archive import Archive
from scorecard.files import tree
from scorecard.grading import blind
from scorecard.grading.evidence import Mark, unfounded
from scorecard.grading.grades import rubric_of
from scorecard.protocols import Store
from scorecard.records import Attempt, Entry, Task, Tree
from scorecard.transcript.events import (
    Event,
    ResultEvent,
)
from scorecard.util.text import decode_saved

if TYPE_CHECKING:
    from scorecard.suite import Rubric

SHOWN_BYTES = 200_000  # of one file
_CHUNK = 4 << 20
_PROSE = (".md", ".markdown", ".txt", ".rst")


@dataclass(frozen=True)
class Sheet:
    """A read-only task has `new_files`, and any other a `patch`. The reference may be a text or a patch."""

    task: Task
    rubric: Rubric
    reference: str
    answer: str
    patch: str
    new_files: dict[str, str]
    marks: list[Mark]
    events: list[Event]
    source: Tree


def read_sheet(archive: Archive, attempt: Attempt) -> Sheet:
    """Gather what a grader is shown of an attempt, with the names that would give it away hidden."""
    task, store, work = archive.task_of(attempt), archive.store, archive.work(attempt.id)
    source, rubric, reference = tree.load(task.source, store), rubric_of(archive, attempt), _reference(task, store)
    written = {path: entry for path, entry in (work.changes if work else {}).items() if entry and entry.kind != "dir"}
    events = archive.transcript(attempt.id)

    # A name that the task itself uses gives nothing away, and an answer about it would make no sense without it.
    names = blind.identities(attempt, events)
    for text in chain([task.prompt, rubric.text, reference], _contents(source, store)):
        lower = text.lower()
        names -= {name for name in names if name in lower and re.search(rf"\b{re.escape(name)}\b", lower)}
    hide = blind.hider(names)

    answer = archive.answer(attempt.id)
    new_files = {path: file_text(entry, store) for path, entry in written.items()} if task.read_only else {}
    claimed = "\n\n".join([answer, *(text for path, text in new_files.items() if path.lower().endswith(_PROSE))])
    evidence = chain(
        [task.prompt, "\n".join(written)],
        _contents(source, store),
        _contents({} if task.read_only else written, store),
        (event.output or event.text for event in events if isinstance(event, ResultEvent)),
    )
    marks = unfounded(claimed, evidence) if task.source else []  # an imported row has no sandbox to look in
    return Sheet(
        task=task,
        rubric=rubric,
        reference=reference,
        answer=hide(answer),
        patch="" if task.read_only else hide(archive.patch(attempt.id)),
        new_files={hide(path): hide(text) for path, text in new_files.items()},
        marks=[Mark(mark.kind, hide(mark.text)) for mark in marks],
        events=list(blind.blind_events(events, hide)),
        source=source,
    )


def file_text(entry: Entry, store: Store) -> str:
    """A file's text, or what stands for it where it is no text."""
    if not entry.digest:
        return f"(a link to {entry.target})" if entry.kind == "link" else "(an empty folder)"
    with store.open(entry.digest) as file:
        data = file.read(SHOWN_BYTES)
    if b"\0" in data:
        return f"(binary, {entry.size:,} bytes)"
    rest = f"\n[{entry.size - len(data):,} bytes left out]" if entry.size > len(data) else ""
    return data.decode("utf-8", "backslashreplace") + rest


def source_texts(sheet: Sheet, store: Store, room: int) -> tuple[dict[str, str], int]:
    """Read about `room` characters of the task's files, those that the prompt or the answer names first.

    Returns their texts by path, and how many files were left out.
    """
    said = sheet.task.prompt + sheet.answer
    texts: dict[str, str] = {}
    for path in sorted(sheet.source, key=lambda path: path.rpartition("/")[2] not in said):
        if room <= 0:
            break
        texts[path] = file_text(sheet.source[path], store)
        room -= len(texts[path]) + 100
    return texts, len(sheet.source) - len(texts)


def _reference(task: Task, store: Store) -> str:
    if task.solution is None:
        return ""
    if task.solution.kind != "folder":
        return decode_saved(store.read(task.solution.ref))
    files = tree.load(task.solution.ref, store)
    return "\n\n".join(f"### {path}\n````\n{file_text(entry, store)}\n````" for path, entry in files.items())


def _contents(files: Tree, store: Store) -> Iterator[str]:
    """The paths, then every text file in pieces that end with a line."""
    yield "\n".join(files)
    for entry in files.values():
        if entry.digest:
            with store.open(entry.digest) as file:
                while (data := file.read(_CHUNK) + file.readline(_CHUNK)) and b"\0" not in data[:8000]:
                    yield data.decode("utf-8", "replace")
