"""The checks before the first token: a task must fail untouched and pass with its solution."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from scorecard.errors import SandboxCrashed, SandboxError, SuiteError, UsageError
from scorecard.prepare import Preparer, Start
from scorecard.prepare.layers import cache_key
from scorecard.protocols import Progress
from scorecard.records import Changes, Task
from scorecard.sandbox.needs import image_set_aside
from scorecard.suite import find_secrets, read_rubric
from scorecard.suite.prompt_marks import prompt_marks
from scorecard.util import codec
from scorecard.util.atomic import replacing
from scorecard.util.caches import cache_folder, writing_to_cache
from scorecard.util.parallel import in_parallel
from scorecard.util.text import last_lines
from scorecard.verify import expectation, refusals
from scorecard.verify.commands import CheckRun
from scorecard.verify.findings import assess
from scorecard.verify.required import Origins
from scorecard.verify.stage import run_checks
from scorecard.verify.trial import Trial, try_answer
from scorecard.verify.verdict import Proof, Verifier
from scorecard.version import __version__

_RECIPE = 2  # of what a cached proof holds
_MISSING_MODULE = re.compile(
    r"""(?:No module named|cannot import name|Cannot find module|Failed to (?:load url|resolve import)"""
    r"""|file not found for module|cannot load such file --) ['"`]?([^'"`\s]+)"""
)


@dataclass(frozen=True)
class Proven:
    """A task that is ready to run."""

    start: Start
    proof: Proof

    @property
    def marks(self) -> tuple[str, ...]:
        """The words that stand beside the task in every report."""
        task, marks = self.start.task, []
        if task.solution is None:
            marks.append("unproven")
        if self.proof.self_graded:
            marks.append("self-graded")
        if not (task.manual or task.tests or self.proof.verify.has_tests):
            marks.append("exit-status-only")
        return (*marks, *prompt_marks(task))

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
    """Prove every task, and return them by id. All the broken ones are refused at once."""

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


def _silently(message: str) -> None:
    pass


def prove(
    start: Start,
    progress: Progress = _silently,
    *,
    use_cache: bool = True,
    step: Progress = _silently,
    untouched: Mapping[str, CheckRun] | None = None,
) -> Proven:
    """Prove one task, or raise SuiteError. `step` is told "untouched" and "solution" as each begins.

    A caller that has just run the task's checks on the untouched start may pass those runs as `untouched`.
    """
    task = replace(start.task, title=None, right=(), wrong=())
    path = cache_folder("proofs") / f"{cache_key(__version__, _RECIPE, start.key, task)}.json"
    if use_cache:
        with suppress(OSError, ValueError):
            return Proven(start, codec.load(Proof, json.loads(path.read_bytes())))
    progress(f"Checking {task.id} untouched" + (" and with its solution" if task.solution else ""))
    try:
        proof = _prove(start, step, untouched)
    except (SuiteError, SandboxCrashed) as error:
        raise SuiteError(f"{task.id}: {image_set_aside(task, start.environment)}{error}") from error
    with writing_to_cache():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(codec.dumps(proof).encode())
    return Proven(start, proof)


def _prove(start: Start, step: Progress, untouched: Mapping[str, CheckRun] | None) -> Proof:
    task = start.task
    if task.needs_grade:
        read_rubric(task.rubric)
    step("untouched")
    untouched = untouched or run_checks(start, {})
    refusals.refuse_untouched(start, untouched, expectation.Expectation(must_finish=True))
    proof = Proof(secrets=tuple(find_secrets(start.source, start.store)))
    if verify := untouched.get("verify"):
        missing = {word for name in _MISSING_MODULE.findall(verify.text) for word in re.findall(r"[\w-]+", name)[-2:]}
        proof = replace(
            proof,
            self_graded=not task.tests and _runs_no_test(start, verify),
            missing_modules=tuple(sorted(missing)),
            untouched_failure=_ending(verify),
        )
    if not task.solution:
        refusals.refuse_unproven(start, untouched)
        return _expecting(proof, start, untouched, {}, {})

    step("solution")
    trial = try_answer(start, proof, task.solution, is_solution=True)
    refusals.refuse_solution(start, trial)
    proof = _expecting(proof, start, untouched, trial.verifier.runs, trial.changes)
    refusals.refuse_untouched(start, untouched, proof.verify)
    return replace(proof, needs_new_tests=_needs_new_tests(start, proof, trial))


def _expecting(
    proof: Proof, start: Start, untouched: Mapping[str, CheckRun], solved: Mapping[str, CheckRun], solution: Changes
) -> Proof:
    origins = Origins(start, solution)
    if "verify" in untouched:
        proof = replace(proof, verify=expectation.of_verify(untouched["verify"], solved.get("verify"), origins))
    if proof.self_graded:
        proof = replace(proof, verify=replace(proof.verify, no_new_skips=False))  # the agent writes the tests
    if "guard" in untouched:
        proof = replace(proof, guard=expectation.of_guard(untouched["guard"], solved.get("guard"), origins))
    return replace(proof, solution_paths=tuple(solution))


def _needs_new_tests(start: Start, proof: Proof, solved: Trial) -> bool:
    """Whether the solution fails without the tests that it adds, so that the task asks an agent for some too."""
    if start.task.verify_in != "fresh" or proof.self_graded:
        return False
    added = Verifier(start, replace(proof, solution_paths=()), solved.changes).cleaned.own_tests
    if not added:
        return False
    without = {path: entry for path, entry in solved.changes.items() if path not in added}
    return Verifier(start, proof, without).checked().outcome != "pass"


def _ending(check: CheckRun) -> str:
    """The last lines, and under them what they mean, since a runner may end on bare figures."""
    finding = assess(check)
    return last_lines(f"{check.text.rstrip()}\n(`verify` {finding.clause if finding else 'passed'})", 7)


def _runs_no_test(start: Start, verify: CheckRun) -> bool:
    summary = verify.summary
    if verify.tests:
        ran = any(result.status != "skipped" for result in verify.tests.values())
        passed = bool(verify.passed)
    elif summary:
        ran, passed = bool(summary.passed + summary.failed), bool(summary.passed)
    else:
        ran, passed = True, False  # for all that is known
    return not ran or (not passed and bool(refusals.missing_tests(start)))
