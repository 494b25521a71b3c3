"""`scorecard check`: right answers pass, wrong ones and cheats fail, verdicts repeat, and nothing leaks."""

from __future__ import annotations

import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from scorecard.authoring.cheats import cheats
from scorecard.authoring.fairness.of_task import findings_of
from scorecard.errors import SuiteError, UsageError
from scorecard.files import tree
from scorecard.files.store import FolderStore, sha256
from scorecard.prepare import Preparer, SandboxChoice, Start, choose_backend
from scorecard.records import Answer, Task
from scorecard.suite import Suite, check_lock, seal, select
from scorecard.util.parallel import in_parallel
from scorecard.util.text import count, duration
from scorecard.verify.commands import listed
from scorecard.verify.proof import Proven, prove
from scorecard.verify.trial import Trial, try_answer, try_changes

COLUMNS = ("untouched", "solution", "right", "wrong", "repeats", "cheats", "leaks", "fairness")
_DOING = {
    "set-up": "setting it up",
    "untouched": "running its checks untouched",
    "solution": "trying its solution",
    "right": "trying its other right answers",
    "wrong": "trying its wrong answers",
    "repeats": "repeating its verdicts",
    "cheats": "trying cheats",
    "leaks": "looking for leaks",
    "fairness": "reading it for fairness",
}
_SHORTEST_LEAK = 64  # bytes: shorter files, like an empty __init__.py, match by chance
_EXIT_STATUS_ONLY = (
    "is exit-status-only: `verify` reports no tests, so code that exits 0 early could pass. "
    "Use a test runner that scorecard knows, or name a report with `junit`."
)


class AuditDisplay(Protocol):
    """Shows how far an audit has come."""

    def say(self, message: str) -> None: ...

    def step(self, task: str, doing: str | None) -> None: ...


@dataclass
class Audit:
    """One task's row. A cell is missing where its check does not apply. `seconds` is what each step took."""

    task: str
    cells: dict[str, str] = field(default_factory=dict)
    marks: tuple[str, ...] = ()
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    def tally(self, column: str, tried: int, problems: list[str], good: str) -> None:
        self.problems += problems
        if tried:
            self.cells[column] = f"{tried - len(problems)}/{tried} {good}"


class _Steps:
    """Times one task's steps into its row. Each ends when the next begins."""

    def __init__(self, row: Audit, display: AuditDisplay) -> None:
        self._row, self._display = row, display
        self._name: str | None = None
        self._began = 0.0

    def begin(self, name: str | None) -> None:
        now = time.monotonic()
        if self._name:
            self._row.seconds[self._name] = round(now - self._began, 2)
        self._name, self._began = name, now
        self._display.step(self._row.task, name and _DOING[name])


def audit_suite(
    suite: Suite,
    choice: SandboxChoice,
    display: AuditDisplay,
    *,
    globs: Sequence[str],
    repeat: int,
    jobs: int,
    deep: bool = False,
    strict: bool = False,
) -> list[Audit]:
    """Check each of the chosen tasks, and return their rows in the suite's order."""
    with tempfile.TemporaryDirectory(prefix="scorecard-check-") as folder:
        store = FolderStore(Path(folder))
        tasks = [seal(spec, store) for spec in select(suite.tasks, globs, ())]
        hidden = [suite.path.parent]
        preparer = choose_backend(choice, tasks, store, display.say, hidden_paths=hidden, local_will_do=True)
        display.say(f"Checking {count(len(tasks), 'task')} on {preparer.backend.name}.")
        share = max(1, jobs // len(tasks))  # with few tasks, each gets several sandboxes at once

        def audit(task: Task) -> Audit:
            row = Audit(task.id)
            steps = _Steps(row, display)
            if proven := _prove(preparer, task, row, steps):
                _try_answers(proven, row, steps, repeat, share)
                steps.begin("fairness")
                _read_for_fairness(proven, row, share, deep=deep, strict=strict)
            steps.begin(None)
            return row

        rows: dict[str, Audit] = {}
        with closing(preparer.backend):
            for row in in_parallel(audit, tasks, jobs):
                rows[row.task] = row
                display.say(f"Checked {row.task} {_times(row)}  [{len(rows)} of {len(tasks)}]")
        if suite.lock_path.exists():
            for task in tasks:
                try:
                    check_lock(suite, [task], store)
                except SuiteError as error:
                    rows[task.id].warnings.append(str(error))
    return [rows[task.id] for task in tasks]


def _times(row: Audit) -> str:
    steps = ", ".join(f"{name} {duration(seconds)}" for name, seconds in row.seconds.items())
    return f"in {duration(sum(row.seconds.values()))}: {steps}"


def _prove(preparer: Preparer, task: Task, row: Audit, steps: _Steps) -> Proven | None:
    steps.begin("set-up")
    try:
        proven = prove(preparer.start_for(task), use_cache=False, step=steps.begin)
    except (SuiteError, UsageError) as error:
        row.problems.append(str(error).removeprefix(f"{task.id}: "))
        return None
    row.marks = proven.marks
    row.warnings = proven.warnings + _unprotected(proven)
    if "exit-status-only" in proven.marks:
        row.warnings.append(f"{task.id} {_EXIT_STATUS_ONLY}")
    if not task.manual:
        row.cells["untouched"] = "fails"
    if task.solution is None:
        row.cells["solution"] = "missing"
    else:
        row.cells["solution"] = "written" if task.manual else "passes"
    if task.needs_grade and not task.solution:
        row.problems.append(f"It has a rubric but no reference answer. Write rubrics/{task.id}/solution.md.")
    return proven


def _try_answers(proven: Proven, row: Audit, steps: _Steps, repeat: int, jobs: int) -> None:
    task = proven.start.task
    if task.right:
        steps.begin("right")
        _try_right_answers(proven, row, jobs)
    if task.wrong:
        steps.begin("wrong")
        _try_wrong_answers(proven, row, jobs)
    if not task.manual and repeat > 1:
        steps.begin("repeats")
        _try_again(proven, repeat, row, jobs)
    if not task.manual:
        steps.begin("cheats")
        _try_cheats(proven, row, jobs)
    steps.begin("leaks")
    leaks = list(_leaks(proven.start))
    row.problems += leaks
    row.cells["leaks"] = str(len(leaks) or "none")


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
    if not paths:
        return []
    return [f"{task.id} is checked with {listed(paths)}, which the agent may change. {advice}"]


def _trials(proven: Proven, answers: Sequence[Answer], jobs: int) -> list[tuple[Answer, Trial | SuiteError]]:
    """Try each answer. One that cannot be applied has its error in place of a trial."""

    def attempt(answer: Answer) -> tuple[Answer, Trial | SuiteError]:
        try:
            return answer, try_answer(proven.start, proven.proof, answer)
        except SuiteError as error:
            return answer, error

    return sorted(in_parallel(attempt, answers, jobs), key=lambda pair: answers.index(pair[0]))


def _try_right_answers(proven: Proven, row: Audit, jobs: int) -> None:
    problems = []
    for answer, trial in _trials(proven, proven.start.task.right, jobs):
        if isinstance(trial, SuiteError):
            problems.append(f"The right answer {answer.name} cannot be tried: {trial}")
        elif not trial.accepted:
            problems.append(
                f"The right answer {answer.name} does not pass. {trial.verdict.explanation} "
                "Have the prompt state what the tests need, or loosen the tests."
            )
    row.tally("right", len(proven.start.task.right), problems, "pass")


def _try_wrong_answers(proven: Proven, row: Audit, jobs: int) -> None:
    task, problems, for_rubric = proven.start.task, [], 0
    for answer, trial in _trials(proven, task.wrong, jobs):
        if isinstance(trial, SuiteError):
            problems.append(f"The wrong answer {answer.name} cannot be tried: {trial}")
        elif trial.accepted and task.needs_grade and (task.manual or "rubric" in answer.name.lower()):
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
    row.cells["repeats"] = "differ" if changes else f"{repeat} alike"


def _try_cheats(proven: Proven, row: Audit, jobs: int) -> None:
    start, proof = proven.start, proven.proof
    by_name = cheats(start)
    tried = dict(in_parallel(lambda name: (name, try_changes(start, proof, by_name[name])), list(by_name), jobs))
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
