"""The checks before the first token: a task must fail untouched and pass with its solution."""

from __future__ import annotations

import json
import os
import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from scorecard.errors import SandboxCrashed, SandboxError, SuiteError, UsageError
from scorecard.files import tree
from scorecard.prepare import Preparer, Start
from scorecard.prepare.layers import cache_key
from scorecard.protocols import Progress
from scorecard.records import Task
from scorecard.suite import DEFAULT_PROTECT, RUNNER_CONFIG, find_secrets, read_rubric
from scorecard.util import codec
from scorecard.util.caches import cache_folder
from scorecard.util.parallel import in_parallel
from scorecard.util.text import last_lines
from scorecard.verify.commands import NOTHING_KNOWN, CheckRun, expectation, listed
from scorecard.verify.trial import try_answer
from scorecard.verify.verdict import Proof, Verifier
from scorecard.version import __version__

_NOT_FOUND = re.compile(r"(?m)(?:^|[ :])([\w.+-]+): (?:command )?not found$|No module named (pytest)$")


@dataclass(frozen=True)
class Proven:
    start: Start
    proof: Proof

    @property
    def marks(self) -> tuple[str, ...]:
        task = self.start.task
        return ("unproven",) * (task.solution is None) + ("self-graded",) * self.proof.self_graded

    @property
    def warnings(self) -> list[str]:
        task, found = self.start.task, []
        if task.solution is None and task.manual:
            found.append("is unproven: it has no `solution` for the grader to compare with.")
        elif task.solution is None:
            found.append(
                "is unproven: with no `solution`, nothing shows that it can be passed. "
                f"Untouched, it fails like this:\n{self.proof.untouched_failure}"
            )
        if self.proof.self_graded:
            found.append(
                "is self-graded: `verify` runs no test untouched, so the agent's own test decides. "
                "Add `hidden` tests and a `regression_test`."
            )
        found += [f"may hold a secret, which the model can read: {each}" for each in self.proof.secrets]
        return [f"{task.id} {warning}" for warning in found]


def prove_all(preparer: Preparer, tasks: Sequence[Task], jobs: int, progress: Progress) -> dict[str, Proven]:
    """By task id. All the broken tasks are refused at once."""

    def attempt(task: Task) -> Proven | str:
        try:
            return prove(preparer.start_for(task), progress)
        except (SuiteError, UsageError) as error:
            return str(error)
        except SandboxError as error:
            raise SandboxError(f"{task.id}: {error}") from error

    results = list(in_parallel(attempt, tasks, jobs))
    if problems := sorted({result for result in results if isinstance(result, str)}):
        raise SuiteError(*problems)
    proven = {result.start.task.id: result for result in results if isinstance(result, Proven)}
    return {task.id: proven[task.id] for task in tasks}


def prove(start: Start, progress: Progress = lambda message: None, *, use_cache: bool = True) -> Proven:
    task = replace(start.task, title=None, right=(), wrong=())
    path = cache_folder("proofs") / f"{cache_key(__version__, start.key, task)}.json"
    if use_cache:
        with suppress(OSError, ValueError):
            return Proven(start, codec.load(Proof, json.loads(path.read_bytes())))
    progress(f"Checking {task.id} untouched" + (" and with its solution" if task.solution else ""))
    try:
        proof = _prove(start)
    except (SuiteError, SandboxCrashed) as error:
        raise SuiteError(f"{task.id}: {error}") from error
    _remember(path, proof)
    return Proven(start, proof)


def _prove(start: Start) -> Proof:
    task = start.task
    if task.needs_grade:
        read_rubric(task.rubric)
    commands = {"verify": None if task.manual else task.verify, "guard": task.guard}
    untouched: dict[str, CheckRun] = {}
    if any(commands.values()):
        with Verifier(start, Proof(), {}).stage({}, "") as run:
            untouched = {name: run(name, command) for name, command in commands.items() if command}
    verify, guard = untouched.get("verify"), untouched.get("guard")
    if verify and not verify.failure():
        raise SuiteError(
            "`verify` already passes untouched, so an idle agent would pass. Make it fail until it is done."
        )
    if guard and (failure := guard.failure()):
        _refuse_missing_command(start, guard)
        raise SuiteError(
            f"`guard` already {failure.clause}, untouched. It should hold only what works.\n{last_lines(guard.text)}"
        )
    solved: dict[str, CheckRun] = {}
    paths: tuple[str, ...] = ()
    self_graded = verify is not None and _runs_no_test(start, verify)
    if task.solution:
        trial = try_answer(start, Proof(self_graded=self_graded), task.solution, is_solution=True)
        solved, paths = trial.verifier.first_runs, tuple(trial.changes)
        if not trial.accepted:
            for check in solved.values():
                _refuse_missing_command(start, check)
            lost = f"`ignore` leaves out {listed(trial.ignored)}, as it would an agent's. " if trial.ignored else ""
            raise SuiteError(
                f"its solution, {task.solution.name}, does not pass. {trial.verdict.explanation} "
                f"{lost}Mend the solution or the check.\n{last_lines(trial.verifier.log)}"
            )
    elif verify and task.verify_in == "fresh":
        _refuse_missing_command(start, verify)
    proof = Proof(
        verify=expectation(verify, solved.get("verify")) if verify else NOTHING_KNOWN,
        guard=expectation(guard, solved.get("guard")) if guard else NOTHING_KNOWN,
        solution_paths=paths,
        self_graded=self_graded,
        untouched_failure=_ending(verify) if verify else "",
        secrets=tuple(find_secrets(tree.load(task.source, start.store), start.store)),
    )
    if task.solution and task.verify_in == "fresh":
        is_config = tree.matcher(tuple(RUNNER_CONFIG))
        edited = tuple(path for path in paths if path in start.tree or is_config(path))
        objection = Verifier(start, replace(proof, solution_paths=edited), trial.changes).second_opinion()
        return replace(proof, needs_new_tests=objection is not None)
    return proof


def _ending(check: CheckRun) -> str:
    """The last lines, and under them what they mean, since a runner may end on bare figures."""
    failure = check.failure()
    return last_lines(f"{check.text.rstrip()}\n(`verify` {failure.clause if failure else 'passed'})", 7)


def _refuse_missing_command(start: Start, check: CheckRun) -> None:
    found = _NOT_FOUND.search(check.text[-4000:])
    if not found or not check.output.exit_code or not (found[2] or check.output.exit_code == 127):
        return
    image = start.environment.image
    remedy = (
        f"the image {image}. Choose another `image`, or install it with `setup` or a `dockerfile`"
        if image
        else f"this machine's tools, which {start.environment.backend} uses. Install it, or use --backend docker"
    )
    raise SuiteError(f"`{check.command.strip()}` needs `{found[1] or found[2]}`, which is not in {remedy}.")


def _runs_no_test(start: Start, verify: CheckRun) -> bool:
    if verify.summary and not verify.summary.passed + verify.summary.failed:
        return True
    return bool(missing_tests(start)) and not (verify.summary and verify.summary.passed)


def missing_tests(start: Start) -> list[str]:
    """Test files that `verify` names, and that neither the start nor the hidden files have."""
    present = {os.path.basename(path) for path in (*start.tree, *tree.load(start.task.hidden, start.store))}
    named = re.findall(r"(?<![\w./*-])(?:\./)?(\w[\w./-]*\.(?:py|[cm]?[jt]s))\b", start.task.verify)
    is_test = tree.matcher(tuple(DEFAULT_PROTECT))
    return [path for path in named if is_test(path) and os.path.basename(path) not in present and tree.is_safe(path)]


def _remember(path: Path, proof: Proof) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_suffix(f".{uuid.uuid4().hex}")
    part.write_bytes(codec.dumps(proof).encode())
    os.replace(part, path)
