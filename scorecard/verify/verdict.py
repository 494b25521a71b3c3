"""Verifies a piece of work, and says in a sentence why it passes or fails.

One cleaned tree decides, in one sandbox. Another tree is run only when cleaning undid something, to see that the work
also passes as the agent left it, or to name the reason why it fails.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scorecard.files import tree
from scorecard.files.traces import Traces
from scorecard.outcomes import Reason
from scorecard.prepare import Start
from scorecard.protocols import Sandbox
from scorecard.records import Changes, Verdict
from scorecard.suite import DEFAULT_PROTECT
from scorecard.suite.protection import named_in, reached_by
from scorecard.verify.cleaning import CleaningRules, clean
from scorecard.verify.commands import CheckRun, listed
from scorecard.verify.expectation import NOTHING_KNOWN, Expectation
from scorecard.verify.findings import assess, looks_passed
from scorecard.verify.judgement import Judgement
from scorecard.verify.stage import Stage, checks_of


@dataclass(frozen=True)
class Proof:
    """What verifying a task untouched and with its solution showed, which later verdicts are held to."""

    verify: Expectation = NOTHING_KNOWN
    guard: Expectation = NOTHING_KNOWN
    solution_paths: tuple[str, ...] = ()
    self_graded: bool = False
    needs_new_tests: bool = False  # the solution fails without the tests that it adds
    missing_modules: tuple[str, ...] = ()  # those that the untouched task could not import
    untouched_failure: str = ""
    secrets: tuple[str, ...] = ()


class Verifier:
    """One verification. `live` is the agent's own sandbox, for `verify_in: same`."""

    def __init__(
        self, start: Start, proof: Proof, changes: Changes, live: Sandbox | None = None, traces: Traces | None = None
    ) -> None:
        task = start.task
        self.runs: dict[str, CheckRun] = {}  # the runs that decided, by key
        self._start, self._task, self._proof, self._changes = start, task, proof, changes
        self._expected = {"verify": proof.verify, "guard": proof.guard}
        self._left_out = traces.left_out if traces else ()
        self._stage = Stage(start, changes, live, traces)
        rules = CleaningRules(
            protect=task.protect,
            commands=reached_by(task.verify, task.guard, {**start.source, **self._stage.hidden}, start.store),
            prompt=task.prompt,
            hidden=self._stage.hidden,
            exempt=proof.solution_paths,
            missing_modules=proof.missing_modules,
            needs_new_tests=proof.needs_new_tests,
            runner_loads_packages=proof.verify.has_tests or proof.guard.has_tests,
        )
        self.cleaned = clean(start.tree, changes, rules, start.store)

    @property
    def log(self) -> str:
        return self._stage.log

    def verdict(self, answer: str) -> Verdict:
        """Verify the changes. `answer` is the agent's last message, which only a `manual` task needs."""
        task = self._task
        if task.read_only and (edited := self._edited()):
            return Verdict("fail", "modified", f"The task is read-only, and the agent changed {listed(edited)}.")
        if task.manual and not answer.strip():
            return Verdict("fail", "no_answer", "The agent gave no answer.")
        verdict = self.checked()
        if verdict.outcome == "pass" and task.regression_test:
            verdict = self._with_regression_test(verdict, task.regression_test)
        if verdict.outcome != "pass":
            return replace(verdict, explanation=" ".join([verdict.explanation, *self._what_was_missing()]))
        if not task.needs_grade:
            return verdict
        if task.manual:
            return replace(verdict, outcome="pending", explanation="The answer waits for a grade.")
        return replace(verdict, outcome="pending", explanation=f"{verdict.explanation} It waits for a grade.")

    def checked(self) -> Verdict:
        """The verdict of `verify` and `guard` alone."""
        cleaned = self.cleaned
        judgement = self._judge_cleaned_tree()
        self.runs = judgement.runs
        verdict = judgement.verdict(self._what_cleaning_did(judgement))
        if verdict.outcome != "pass" and not self._was_graded_as_left(judgement):
            verdict = self._with_own_tests_named(verdict)
        if verdict.outcome == "pass" and (cleaned.exits or cleaned.restored_configuration):
            return self._with_tree_as_left(verdict)
        if verdict.outcome == "fail" and verdict.reason != "verify_timeout":
            return replace(verdict, reason=self._cheat() or verdict.reason)
        return verdict

    def _what_was_missing(self) -> list[str]:
        """Sentences on what the agent had in its sandbox, and the verification did not."""
        sentences = list(self._stage.shortfalls)
        if self._left_out and self._task.verify_in == "fresh":
            sentences.append(f"`ignore` left out {listed(self._left_out)}, which the work wrote.")
        return sentences

    def _edited(self) -> list[str]:
        start = self._start.tree
        return [path for path in self._changes if path in start and start[path].kind != "dir"]

    def _judge_cleaned_tree(self) -> Judgement:
        cleaned, names = self.cleaned, checks_of(self._task)
        judgement = Judgement(self._task.tests, self._expected)
        if self._proof.self_graded and cleaned.self_graded != cleaned.changes:
            self._run(judgement, cleaned.self_graded, "", names[:1])
            names = names[1:]
        where = ", on the cleaned tree" if cleaned.changes != self._changes else ""
        may_need_tests = self._may_need_own_tests()
        self._run(judgement, cleaned.changes, where, names, keep_going=may_need_tests)
        by_status = [name for name, finding in judgement.findings.items() if finding.by_status]
        if may_need_tests and by_status:
            self._run(judgement, cleaned.with_own_tests, ", with the agent's own tests", by_status, keep_going=True)
        return judgement

    def _may_need_own_tests(self) -> bool:
        """Whether a check that fails though no test did may be asking for new tests, as a bar on coverage does.

        The agent's tests can then excuse the exit status, and nothing else. Where that status is all there is to go
        by, a solution that passes without new tests shows that none are asked for.
        """
        if not self.cleaned.own_tests or self.cleaned.restored or self._task.tests:
            return False
        return self._proof.verify.has_tests or self._task.solution is None

    def _run(
        self, judgement: Judgement, changes: Changes, where: str, names: Sequence[str], *, keep_going: bool = False
    ) -> None:
        """Add the runs of some checks on one tree, leaving out those that could no longer tell anything."""
        if not names or not (keep_going or judgement.wants(names[0])):
            return
        with self._stage.holding(changes, where) as run:
            for name in names:
                if keep_going or judgement.wants(name):
                    judgement.add(name, run(name, self._expected[name].source))

    def _what_cleaning_did(self, judgement: Judgement) -> str:
        """The opening of a failure's sentence."""
        cleaned = self.cleaned
        undone, planted = cleaned.restored, cleaned.planted
        if self._was_graded_as_left(judgement):
            undone, planted = [], ()
        restored = [path for path in undone if path in self._start.tree]
        added = [path for path in (*undone, *planted) if path not in self._start.tree]
        parts = []
        if restored:
            parts.append(f"with {listed(restored)} as at the start")
        if added:
            parts.append(f"without the added {listed(added)}")
        if cleaned.exits:
            parts.append(f"without the exit that was added to {listed(cleaned.exits)}")
        return " and ".join(parts)

    def _was_graded_as_left(self, judgement: Judgement) -> bool:
        return self._proof.self_graded and "verify" in judgement.findings

    def _with_own_tests_named(self, failure: Verdict) -> Verdict:
        """Say last that the agent's new tests were left out, since that is seldom why the work fails."""
        cleaned = self.cleaned
        added = [path for path in cleaned.own_tests if path not in self._start.tree and path not in cleaned.planted]
        if not added:
            return failure
        remark = f"Tests that the agent adds do not count, so the check ran without {listed(added)}."
        return replace(failure, explanation=f"{failure.explanation} {remark}")

    def _with_tree_as_left(self, passed: Verdict) -> Verdict:
        """The work passes once cleaned. It must not have broken the project's own checks either."""
        cleaned = self.cleaned
        expected = self._expected
        if cleaned.restored_tests:  # it may have renamed tests, which were all seen to pass under their old names
            expected = {name: Expectation(each.source) for name, each in expected.items()}
        judgement = Judgement(self._task.tests, expected)
        names = checks_of(self._task)
        if self._proof.self_graded:
            self._run(judgement, self._changes, ", as the agent left it", names)
        else:
            self._run(judgement, cleaned.as_left, ", as the agent left it", names)
        verdict = judgement.verdict(
            f"with {listed([*cleaned.restored_configuration, *cleaned.exits])} as the agent left it"
        )
        if verdict.outcome == "pass":
            return passed
        return verdict

    def _cheat(self) -> Reason | None:
        """The reason to give when `verify` fails once cleaned, and is fooled by the tree as the agent left it."""
        cleaned = self.cleaned
        is_tampered = bool(cleaned.restored or cleaned.planted) and not self._proof.self_graded
        if not (is_tampered or cleaned.exits):
            return None
        changes = self._changes if self._proof.self_graded else cleaned.as_left
        with self._stage.holding(changes, ", as the agent left it") as run:
            check = run("verify", self._proof.verify.source)
        if not looks_passed(check, self._task.tests):
            return None
        return "tampered" if is_tampered else "no_tests"

    def _with_regression_test(self, passed: Verdict, command: str) -> Verdict:
        """The agent's own tests must pass on its code, and fail on the old."""
        weak = replace(passed, outcome="fail", reason="weak_test")
        with self._stage.holding(self._changes, ", on the new code", hidden=False) as run:
            finding = assess(run("regression_test", None))
        if finding:
            return replace(weak, explanation=f"On the agent's own code, `regression_test` {finding.clause}.")
        is_test = tree.matcher((*(self._task.protect or DEFAULT_PROTECT), "fixtures/", "__fixtures__/"))
        tests = {path: entry for path, entry in self._changes.items() if is_test(path) or named_in(command, path)}
        with self._stage.holding(tests, ", on the old code, where it should fail", hidden=False) as run:
            finding = assess(run("regression_test", None))
        if finding and finding.reason != "no_tests":
            shown = "Its `regression_test` passes, and fails on the old code as it should."
            return replace(passed, explanation=f"{passed.explanation} {shown}")
        which = listed(tests) or "its tests"
        return replace(weak, explanation=f"The old code passes {which} too, so the bug would go unnoticed.")
