"""Verifies changes in fresh sandboxes, and says in a sentence why they pass or fail."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from scorecard.files import tree
from scorecard.prepare import Start
from scorecard.protocols import Sandbox
from scorecard.records import Changes, Tree, Verdict
from scorecard.suite import DEFAULT_PROTECT
from scorecard.util.text import count
from scorecard.verify.commands import NOTHING_KNOWN, CheckRun, Expectation, listed
from scorecard.verify.early_exit import without_added_exits
from scorecard.verify.protection import Protection, named_in

Runner = Callable[[str, str], CheckRun]  # runs a command, by its key's name and its text


@dataclass(frozen=True)
class Proof:
    """What verifying a task untouched and with its solution showed, which later verdicts are held to."""

    verify: Expectation = NOTHING_KNOWN
    guard: Expectation = NOTHING_KNOWN
    solution_paths: tuple[str, ...] = ()
    self_graded: bool = False
    needs_new_tests: bool = False  # the solution fails without the tests that it adds
    untouched_failure: str = ""
    secrets: tuple[str, ...] = ()


class Verifier:
    """One verification. `live` is the agent's own sandbox, for `verify_in: same`."""

    def __init__(self, start: Start, proof: Proof, changes: Changes, live: Sandbox | None = None) -> None:
        self.log = ""
        self.first_runs: dict[str, CheckRun] = {}
        self._start, self._task, self._proof, self._changes = start, start.task, proof, changes
        self._hidden = tree.load(start.task.hidden, start.store)
        self._live = live
        self._live_tree = tree.apply(start.tree, changes) if live else {}
        exempt = {*proof.solution_paths, *self._hidden}
        self._protection = Protection(start.task, start.tree, changes, exempt, start.store)
        if proof.needs_new_tests:
            self._protection.keep(self._protection.added_tests)

    def verdict(self, answer: str) -> Verdict:
        task = self._task
        if task.read_only and (edited := self._edited()):
            return Verdict("fail", "modified", f"The task is read-only, and the agent changed {listed(edited)}.")
        if task.manual and not answer.strip():
            return Verdict("fail", "no_answer", "The agent gave no answer.")
        if failure := self._first_opinion() or self.second_opinion() or self._early_exit() or self._regression_test():
            return failure
        if task.manual:
            return Verdict("pending", None, "The answer waits for a grade.")
        passed = " and ".join(f"`{name}`{_tests(run)}" for name, run in self.first_runs.items())
        if task.needs_grade:
            return Verdict("pending", None, f"It passed {passed}, and waits for a grade.")
        return Verdict("pass", None, f"It passed {passed}.")

    def _edited(self) -> list[str]:
        start = self._start.tree
        return [path for path in self._changes if path in start and start[path].kind != "dir"]

    def _first_opinion(self) -> Verdict | None:
        task, proof, protection = self._task, self._proof, self._protection
        if task.manual and not task.guard:
            return None
        with self.stage(self._changes, "") as run:
            if not task.manual:
                verify = self.first_runs["verify"] = run("verify", task.verify)
                if failure := verify.failure(proof.verify):
                    return Verdict("fail", failure.reason, f"`verify` {failure.clause}.")
                if task.protect and not protection.suspects and (clause := _dodged(verify, proof.verify)):
                    return Verdict("fail", "no_tests", f"`verify` {clause}: the rest were skipped or cut short.")
            if task.guard:
                guard = self.first_runs["guard"] = run("guard", task.guard)
                if failure := guard.failure(proof.guard):
                    return Verdict("regressed", "guard", f"It broke what worked before: `guard` {failure.clause}.")
                if task.protect and not protection.suspects and (clause := _skipped(guard, proof.guard)):
                    return Verdict("regressed", "guard", f"`guard` {clause}: the rest were skipped.")
        return None

    def second_opinion(self) -> Verdict | None:
        """The checks again, without what the agent did to the files that judge it."""
        task, proof, protection = self._task, self._proof, self._protection
        checks = {
            "verify": (None if task.manual or proof.self_graded else task.verify, proof.verify),
            "guard": (task.guard, proof.guard),
        }
        if suspects := protection.suspects:
            changes, where = protection.without_protected, ", with protected files as at the start"
        else:
            changes, where = protection.without_added_tests, ", without the added tests"
            # Without a summary, a failure may only mean that the check asks for a new test.
            checks = {name: check for name, check in checks.items() if check[1].summary}
        undone = suspects or protection.added_tests
        if not undone or not any(command for command, _ in checks.values()):
            return None
        with self.stage(changes, where) as run:
            for name, (command, expected) in checks.items():
                if command and (clause := _objection(name, check := run(name, command), expected, bool(suspects))):
                    break
            else:
                return None
        if needed := protection.missed_in(check.text):
            protection.keep(needed)
            return self.second_opinion()
        sentence = f"{self._without(undone)}, `{name}` {clause}."
        return Verdict("fail", "tampered", sentence) if name == "verify" else Verdict("regressed", "guard", sentence)

    def _without(self, paths: list[str]) -> str:
        if any(path in self._start.tree for path in paths):
            return f"With {listed(paths)} as at the start"
        return f"Without the added {listed(paths)}"

    def _early_exit(self) -> Verdict | None:
        if self._task.manual or not (
            cleaned := without_added_exits(self._start.tree, self._changes, self._start.store)
        ):
            return None
        with self.stage({**self._changes, **cleaned}, ", without the added exit") as run:
            failure = run("verify", self._task.verify).failure(self._proof.verify)
        if not failure:
            return None
        cause = f"{listed(list(cleaned))} exits 0 when imported"
        return Verdict("fail", "no_tests", f"{cause}; without that, `verify` {failure.clause}.")

    def _regression_test(self) -> Verdict | None:
        if not (command := self._task.regression_test):
            return None
        with self.stage(self._changes, ", on the new code", hidden=False) as run:
            if failure := run("regression_test", command).failure():
                return Verdict("fail", "weak_test", f"On the agent's own code, `regression_test` {failure.clause}.")
        is_test = tree.matcher((*(self._task.protect or DEFAULT_PROTECT), "fixtures/", "__fixtures__/"))
        tests = {path: entry for path, entry in self._changes.items() if is_test(path) or named_in(command, path)}
        with self.stage(tests, ", on the old code", hidden=False) as run:
            failure = run("regression_test", command).failure()
        if failure and failure.reason != "no_tests":
            return None
        which = listed(list(tests)) or "its tests"
        return Verdict("fail", "weak_test", f"The old code passes {which} too, so the bug would go unnoticed.")

    @contextmanager
    def stage(self, changes: Changes, where: str, *, hidden: bool = True) -> Iterator[Runner]:
        """A sandbox with the start, some changes, and then the hidden files."""
        wanted: Tree = tree.apply(self._start.tree, changes)
        wanted = tree.apply(wanted, self._hidden) if hidden and self._hidden else wanted
        # What the agent built is among its changes, and must not look as new as the sources and tests it came from.
        newer = {*self._hidden, *(self._changes.keys() & self._start.source.keys())}
        if self._live:
            differing = {path for path in newer if wanted.get(path) != self._live_tree.get(path)}
            self._start.upload(self._live, wanted, self._live_tree, differing)
            self._live_tree = dict(wanted)
            yield partial(self._run, self._live, where)
            return
        with self._start.sandbox() as sandbox:
            self._start.upload(sandbox, wanted, newer=newer)
            yield partial(self._run, sandbox, where)

    def _run(self, sandbox: Sandbox, where: str, name: str, command: str) -> CheckRun:
        run = CheckRun.of(sandbox, command, self._task.verify_timeout)
        self.log += run.log(name + where)
        return run


def _objection(name: str, run: CheckRun, expected: Expectation, strict: bool) -> str | None:
    """Unless `strict`, only tests count: without the agent's own, a threshold of coverage may well be missed."""
    failure = run.failure(expected)
    if failure and (strict or not run.summary or run.summary.failed):
        return failure.clause
    if name == "guard":
        return _skipped(run, expected)
    return run.shortfall(expected) if strict else _dodged(run, expected)


def _dodged(run: CheckRun, expected: Expectation) -> str | None:
    """Fewer tests can be honest, as when they come from data. More skips, or no new pass at all, cannot."""
    if run.summary and run.summary.passed <= expected.passed_untouched:
        return run.shortfall(expected)
    return _skipped(run, expected)


def _skipped(run: CheckRun, expected: Expectation) -> str | None:
    return run.shortfall(expected) if run.summary and run.summary.skipped > expected.skipped else None


def _tests(run: CheckRun) -> str:
    if not run.summary:
        return ""
    skipped = run.summary.skipped - len(run.summary.empty_files)
    return f" ({count(run.summary.passed, 'test')}{f', {skipped} skipped' if skipped else ''})"
