"""A bundle is a results folder with one run and only what it needs, to hand to someone who doubts the result."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from scorecard.archive import Archive, add_verdict
from scorecard.archive.copying import Edit, arriving, copy_run, filling, is_run_folder, text_files
from scorecard.errors import ArchiveError, UsageError
from scorecard.exchange.warnings import warnings_for
from scorecard.grading.handoff import has_grade
from scorecard.records import Entry, Run
from scorecard.suite import find_secrets
from scorecard.util import codec
from scorecard.util.caches import cache_folder

PAGE = "index.html"
_README = """\
# {run}

One run of `scorecard`, with its tasks, transcripts and changes. Open
`{page}` to read it, or run these in this folder:

```sh
scorecard report --results .                           # the grid and the totals
scorecard show TASK/rep1 --results .                   # one attempt
scorecard reverify latest --results .                  # run the checks again, with no model
scorecard run --like latest --results . --model NAME   # the same tasks, for another model
```
"""


def export_bundle(
    archive: Archive, run: Run, folder: Path, page: Callable[[Archive, Run], str]
) -> tuple[int, list[str]]:
    """Write a run as a bundle, and return its count of attempts and warnings for the sender.

    `page` renders the run from the bundle itself.
    """
    with filling(folder):
        bundle, edit = Archive(folder), _path_hider(archive, run)
        objects = copy_run(archive, bundle, _detached(run, edit), edit)
        sent = bundle.run(run.id)
        (folder / PAGE).write_text(page(bundle, sent), encoding="utf-8", errors="backslashreplace")
        (folder / "README.md").write_text(_README.format(run=run.id, page=PAGE), encoding="utf-8")
        texts = ((name.partition("/")[2], (folder / name).read_bytes()) for name in text_files(bundle, sent))
        stored = {what: Entry("file", digest=digest) for digest, what in objects.items()}
        return len(bundle.attempts(sent)), warnings_for(sent, texts) + find_secrets(stored, bundle.store)


@dataclass(frozen=True)
class ImportedBundle:
    """The runs that were `added`, and those already `known`. `grades` counts what each known one gained, by its id."""

    added: list[Run]
    known: list[Run]
    grades: dict[str, int]


def import_bundle(archive: Archive, folder: Path) -> ImportedBundle:
    """Copy in the runs of a bundle, of any results folder, or one run's folder. A known run gains its new grades."""
    try:
        return _copy_in(archive, folder)
    except ArchiveError as error:
        raise UsageError(f"Nothing was imported. {error}") from error


def _copy_in(archive: Archive, folder: Path) -> ImportedBundle:
    source = Archive(folder.resolve().parent if is_run_folder(folder) else folder, archive.warn)
    runs = [source.run(name) for name in ([folder.resolve().name] if is_run_folder(folder) else source.run_ids())]
    present = set(archive.run_ids())
    for run in runs:
        if not re.fullmatch(r"\w[\w .()+-]*", run.id) or run.id.lower() in ("objects", "latest"):
            raise UsageError(f"`{run.id}` cannot be a run's id. Rename that folder in {source.folder}.")
        ours = archive.run(run.id) if run.id in present else None
        if (archive.folder / run.id).exists() and not (ours and (ours.created, ours.model) == (run.created, run.model)):
            raise UsageError(f"{archive.folder} has another {run.id}. Rename that folder in {source.folder} first.")
    new = [_detached(run, lambda data: data) for run in runs if run.id not in present]
    with arriving(archive) as scratch:
        for run in new:
            copy_run(source, scratch, run)
        known = [run for run in runs if run.id in present]
        grades = {run.id: _add_grades(source, archive, run) for run in known}
    return ImportedBundle(new, known, grades)


def _add_grades(source: Archive, archive: Archive, run: Run) -> int:
    """Copy the grades that only `source` has, and count them."""
    added = 0
    for theirs in source.attempts(run):
        ours = archive.attempt(archive.run(run.id), theirs.task, theirs.rep)
        new = [grade for grade in theirs.grades if ours is None or not has_grade(ours, grade)]
        for grade in new:
            if ours is None or ours.started != theirs.started:
                archive.warn(f"A grade of {theirs.id} is left out, since it is of work that is not here.")
            elif not grade.overrule and grade.grading != ours.verified_grading:
                archive.warn(
                    f"A grade of {theirs.id} is left out, since it is by another version of the task's rubric."
                )
            else:
                add_verdict(archive, ours, replace(grade, imported=True))
                added += 1
    return added


def _detached(run: Run, edit: Edit) -> Run:
    """The run without what ties it to one machine. Its tasks stay exactly as they are, since digests cover them."""
    settings = run.settings.copy()
    settings.pop("origin", None)
    settings["bundled"] = True
    definition = {name: value for name, value in run.agent_definition.items() if name != "folder"}
    suite = run.suite and Path(run.suite).name
    agent = Path(run.agent).name
    bare = replace(run, tasks=(), suite=suite, agent=agent, settings=settings, agent_definition=definition)
    return replace(codec.load(Run, json.loads(edit(codec.dumps(bare).encode()))), id=run.id, tasks=run.tasks)


def _path_hider(archive: Archive, run: Run) -> Edit:
    """Replaces this machine's own folders, which tracebacks and some backends' output name, with stand-ins."""
    places = {Path.home(): "~", cache_folder(): "$CACHE", archive.folder.absolute().parent: "$PROJECT"}
    if run.suite and Path(run.suite).is_absolute():
        places[Path(run.suite).parent] = "$PROJECT"
    # A folder at the top, such as /root or /work, may as well be a sandbox's own, and says nothing of its user.
    stand_ins = {
        form.encode("utf-8", "surrogateescape"): name.encode()
        for path, name in places.items()
        for form in (str(path), str(path.resolve()))
        if len(path.parts) > 2
    }
    choices = b"|".join(map(re.escape, sorted(stand_ins, key=len, reverse=True))) or b"(?!)"
    pattern = re.compile(rb"(" + choices + rb")(?![\w-])")
    return lambda data: pattern.sub(lambda found: stand_ins[found[0]], data)
