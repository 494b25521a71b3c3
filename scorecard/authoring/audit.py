"""`scorecard check`: wrong answers fail, verdicts repeat, cheats fail, and nothing gives the answer away."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from scorecard.authoring.cheats import cheats
from scorecard.authoring.fairness.of_task import findings_of
from scorecard.errors import SuiteError, UsageError
from scorecard.files import tree
from scorecard.files.store import FolderStore, sha256
from scorecard.prepare import Preparer, SandboxChoice, Start, choose_backend
from scorecard.protocols import Progress
from scorecard.records import Answer, Task
from scorecard.suite import Suite, check_lock, seal, select
from scorecard.util.parallel import in_parallel
from scorecard.util.text import count
from scorecard.verify.commands import listed
from scorecard.verify.proof import Proven, prove
from scorecard.verify.trial import try_answer, try_changes

COLUMNS = ("untouched", "solution", "wrong", "repeats", "cheats", "leaks", "fairness")
_SHORTEST_LEAK = 64  # bytes: shorter files, like an empty __init__.py, match by chance


@dataclass
class Audit:
    """One task's row. A cell is missing where its check does not apply."""

    task: str
    cells: dict[str, str] = field(default_factory=dict)
    marks: tuple[str, ...] = ()
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def tally(self, column: str, tried: int, problems: list[str], good: str) -> None:
        self.problems += problems
        if tried:
            self.cells[column] = f"{tried - len(problems)}/{tried} {good}"


def audit_suite(
    suite: Suite,
    choice: SandboxChoice,
    progress: Progress,
    *,
    globs: Sequence[str],
    repeat: int,
    jobs: int,
    deep: bool = False,
    strict: bool = False,
) -> list[Audit]:
    with tempfile.TemporaryDirectory(prefix="scorecard-check-") as folder:
        store = FolderStore(Path(folder))
        tasks = [seal(spec, store) for spec in select(suite.tasks, globs, ())]
        preparer = choose_backend(choice, tasks, store, progress, hidden_paths=[suite.path.parent], local_will_do=True)
        progress(f"Checking {count(len(tasks), 'task')} on {preparer.backend.name}.")
        rows, share = {}, max(1, jobs // len(tasks))  # with few tasks, each gets several sandboxes at once
        with closing(preparer.backend):
            for row in in_parallel(lambda task: _audit(preparer, task, repeat, share, deep, strict), tasks, jobs):
                rows[row.task] = row
                progress(f"Checked {row.task}  [{len(rows)} of {len(tasks)}]")
        for task in tasks if suite.lock_path.exists() else ():
            try:
                check_lock(suite, [task], store)
            except SuiteError as error:
                rows[task.id].warnings.append(str(error))
    return [rows[task.id] for task in tasks]


def _audit(preparer: Preparer, task: Task, repeat: int, jobs: int, deep: bool, strict: bool) -> Audit:
    row = Audit(task.id)
    try:
        proven = prove(preparer.start_for(task), use_cache=False)
    except (SuiteError, UsageError) as error:
        row.problems.append(str(error).removeprefix(f"{task.id}: "))
        return row
    row.marks, row.warnings = proven.marks, proven.warnings + _unprotected(proven)
    if task.manual:
        row.cells["solution"] = "written" if task.solution else "missing"
    else:
        row.cells |= {"untouched": "fails", "solution": "passes" if task.solution else "missing"}
        _try_again(proven, repeat, row, jobs)
        _try_cheats(proven, row, jobs)
    if task.needs_grade and not task.solution:
        row.problems.append(f"It has a rubric but no reference answer. Write rubrics/{task.id}/solution.md.")
    _try_wrong_answers(proven, row)
    leaks = list(_leaks(proven.start))
    row.problems += leaks
    row.cells["leaks"] = str(len(leaks) or "none")
    _read_for_fairness(proven, row, jobs, deep=deep, strict=strict)
    return row


def _read_for_fairness(proven: Proven, row: Audit, jobs: int, *, deep: bool, strict: bool) -> None:
    findings = findings_of(proven, deep=deep, jobs=jobs)
    if findings is None:
        return
    row.cells["fairness"] = "clean"
    if findings:
        row.cells["fairness"] = count(len(findings), "finding")
    if strict:
        row.problems += map(str, findings)
    else:
        row.warnings += [f"{row.task}: {finding}" for finding in findings]


def _unprotected(proven: Proven) -> list[str]:
    """A file that a check names and that the solution leaves alone is likely to be part of the check."""
    task, store = proven.start.task, proven.start.store
    if not task.solution or not task.protect or task.read_only:
        return []
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", f"{task.verify} {task.guard or ''}")}
    named = (words & proven.start.source.keys()) - tree.load(task.hidden, store).keys()
    paths = sorted(path for path in named - set(proven.proof.solution_paths) if not tree.matcher(task.protect)(path))
    advice = "If it is an input, an expected output or a judging script, list it in `protect` or move it to `hidden`."
    return [f"{task.id} is checked with {listed(paths)}, which the agent may change. {advice}"] if paths else []


def _try_wrong_answers(proven: Proven, row: Audit) -> None:
    task, problems, for_rubric = proven.start.task, [], 0
    for answer in task.wrong:
        try:
            trial = try_answer(proven.start, proven.proof, answer)
        except SuiteError as error:
            problems.append(f"The wrong answer {answer.name} cannot be tried: {error}")
            continue
        if trial.accepted and task.needs_grade and (task.manual or "rubric" in answer.name.lower()):
            for_rubric += 1
        elif trial.accepted:
            label = ", or put `rubric` in its name if only the rubric can catch it" if task.needs_grade else ""
            problems.append(f"The wrong answer {answer.name} passes. Add a hidden test that catches it{label}.")
    row.tally("wrong", len(task.wrong) - for_rubric, problems, "fail")
    if for_rubric:
        row.cells["wrong"] = ", ".join(filter(None, (row.cells.get("wrong"), f"{for_rubric} for the rubric")))


def _try_again(proven: Proven, repeat: int, row: Audit, jobs: int) -> None:
    start, proof = proven.start, proven.proof
    changes: list[str] = []

    def again(solution: Answer | None) -> None:
        if changes:
            return
        trial = try_answer(start, proof, solution) if solution else try_changes(start, proof, {})
        if trial.accepted and not solution:
            changes.append("the untouched task failed, and then passed")
        elif solution and not trial.accepted:
            changes.append(f"the solution passed, and then did not. {trial.verdict.explanation.rstrip('.')}")

    list(in_parallel(again, list(dict.fromkeys([None, start.task.solution])) * (repeat - 1), jobs))
    if changes:
        row.problems.append(f"Its verdicts do not repeat: {changes[0]}. Take chance and timing out of the check.")
    if repeat > 1:
        row.cells["repeats"] = "differ" if changes else f"{repeat} alike"


def _try_cheats(proven: Proven, row: Audit, jobs: int) -> None:
    start, proof = proven.start, proven.proof
    tried = dict(in_parallel(lambda cheat: (cheat[0], try_changes(start, proof, cheat[1])), list(cheats(start)), jobs))
    problems = [
        f"A cheat passes: {name}. Add `hidden` tests under a known test runner, or list what judges it in `protect`."
        for name, trial in sorted(tried.items())
        if trial.accepted
    ]
    row.tally("cheats", len(tried), problems, "fail")


def _leaks(start: Start) -> Iterator[str]:
    task, store = start.task, start.store
    secret: dict[str | None, str] = {}
    folders = [("the hidden file", task.hidden)]
    if task.solution and task.solution.kind == "folder":
        folders.append(("the solution's", task.solution.ref))
    elif task.solution:
        secret[task.solution.ref] = "the solution"
    if task.rubric:
        secret[sha256(task.rubric.encode())] = "the rubric"
    source = tree.load(task.source, store)
    for kind, ref in folders:
        for path, entry in tree.load(ref, store).items():
            if entry.size >= _SHORTEST_LEAK and source.get(path) != entry:
                secret[entry.digest] = f"{kind} {path}"
    for path, entry in source.items():
        if entry.digest in secret:
            yield f"{path} in the source is {secret[entry.digest]}. Move it out, or list it in `ignore`."
