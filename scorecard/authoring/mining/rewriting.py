"""`mine --rewrite`: the writer's prompts for tasks that were mined with drafts. Nothing is run, so it is quick."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from scorecard.authoring.fairness import material_of
from scorecard.authoring.mining.blueprint import tests_file
from scorecard.authoring.mining.rejection import Rejection
from scorecard.authoring.mining.writer import Writer, WrittenPrompt
from scorecard.authoring.scaffold import rewrite_file
from scorecard.authoring.suite_text import with_values
from scorecard.errors import SuiteError, UsageError
from scorecard.files import tree
from scorecard.files.patches import apply_patch
from scorecard.files.store import FolderStore
from scorecard.protocols import Store
from scorecard.records import Changes
from scorecard.suite import Suite, TaskSpec, seal, select
from scorecard.suite.document import read_text
from scorecard.suite.prompt_marks import prompt_digest
from scorecard.util.parallel import in_parallel


@dataclass(frozen=True)
class Rewritten:
    """What became of one draft. With a `problem`, it is unchanged."""

    id: str
    set_aside: int = 0
    problem: str | None = None


def drafts_in(suite: Suite, globs: Sequence[str]) -> list[TaskSpec]:
    """Return those of the named tasks whose prompt is still the draft that `mine` wrote."""
    drafts = []
    for spec in select(suite.tasks, globs, ()):
        mined = spec.settings.get("mined", {})
        if "writer" not in mined and mined.get("prompt_digest") == prompt_digest(spec.settings["prompt"]):
            drafts.append(spec)
    if not drafts:
        raise UsageError("None of those tasks has a draft prompt. One that was edited or written is left alone.")
    return drafts


def rewrite_drafts(suite: Suite, drafts: Sequence[TaskSpec], writer: Writer, jobs: int) -> Iterator[Rewritten]:
    """Each prompt is saved as it comes, so an interruption loses none."""
    with tempfile.TemporaryDirectory(prefix="scorecard-rewrite-", ignore_cleanup_errors=True) as scratch:
        try:
            for spec, written in in_parallel(partial(_write, writer, FolderStore(Path(scratch))), drafts, jobs):
                if isinstance(written, Rejection):
                    yield Rewritten(spec.id, problem=written.detail)
                else:
                    _save(suite, spec, written, writer.name)
                    yield Rewritten(spec.id, written.set_aside)
        finally:
            writer.purse.stopping.set()


def _write(writer: Writer, store: Store, spec: TaskSpec) -> tuple[TaskSpec, WrittenPrompt | Rejection]:
    try:
        task = seal(spec, store)
        source = tree.load(task.source, store)
        solution: Changes = {}
        if task.solution and task.solution.kind == "patch":
            solution = tree.compare(source, apply_patch(source, store.read(task.solution.ref), store))
        elif task.solution and task.solution.kind == "folder":
            solution = tree.load(task.solution.ref, store)
        hidden = tree.load(task.hidden, store)
        return spec, writer.write(task.prompt, material_of(source, hidden, solution, store), task.tests)
    except SuiteError as error:
        return spec, Rejection("writer", str(error))
    except Rejection as rejection:
        return spec, rejection


def _save(suite: Suite, spec: TaskSpec, written: WrittenPrompt, writer: str) -> None:
    if written.set_aside and written.tests:
        rewrite_file(suite.path.parent / "rubrics" / spec.id / "tests.yml", tests_file(written.tests))
    file = Path(spec.origin.rpartition(":")[0])
    mined = spec.settings["mined"] | {"prompt_digest": prompt_digest(written.prompt), "writer": writer}
    rewrite_file(file, with_values(read_text(file), spec.id, {"prompt": written.prompt, "mined": mined}))
