"""Runs a commit's tests before and after it, to learn which are to fix and which to keep."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from scorecard.authoring.fairness import Material
from scorecard.authoring.fairness.ids import ids_named
from scorecard.authoring.mining.blueprint import Blueprint
from scorecard.authoring.mining.rejection import Rejection
from scorecard.errors import SandboxCrashed
from scorecard.prepare import Start
from scorecard.records import Changes, NamedTests
from scorecard.util.text import count, duration, last_lines, listed, without_colours
from scorecard.verify.commands import CheckRun
from scorecard.verify.required import Origins
from scorecard.verify.stage import run_checks

QUICK = 30  # seconds within which a whole suite counts as quick
MOST_ROUNDS = 5
_SPARE_TIME = 10  # seconds; tests that have taken less so far are repeated further
_SLOWER_UNTOUCHED = 10  # times as long as with the solution
_NO_NETWORK = re.compile(
    r"Network is unreachable|Temporary failure in name resolution|Name or service not known|no such host"
    r"|getaddrinfo|ENETUNREACH|EAI_AGAIN|ECONNREFUSED|Connection refused|Could not resolve host|dial (tcp|udp)",
    re.IGNORECASE,
)
_NOT_FOUND = re.compile(r"(?m)([\w.+-]+): (?:command )?not found$")


class Pace:
    """Whether a project's whole suite is quick. One slow run may be one commit's fault, so it takes two in a row."""

    def __init__(self) -> None:
        self._slow_runs = 0
        self._lock = threading.Lock()

    @property
    def may_be_quick(self) -> bool:
        return self._slow_runs < 2

    def note(self, *, was_quick: bool) -> None:
        with self._lock:
            if was_quick:
                self._slow_runs = 0
            else:
                self._slow_runs += 1


class Evidence:
    """What the runs of one command have shown so far. Each round is a run with the solution and one without."""

    def __init__(self, start: Start, blueprint: Blueprint, command: str, timeout: float) -> None:
        self.command = command
        self._start = start
        self._starts: dict[float, Start] = {}  # by time limit
        self.timeout = timeout
        self._blueprint = blueprint
        self._origins = Origins(start, blueprint.solution)
        self._solved: list[CheckRun] = []
        self._untouched: list[CheckRun] = []
        self._seconds = 0.0

    @property
    def has_ids(self) -> bool:
        """Whether any test was named. A file that failed to load is no test."""
        return any(result.kind == "test" for result in self._solved[0].tests.values())

    @property
    def is_quick(self) -> bool:
        """Whether the runs so far took so little that a longer command might still be quick."""
        return self._seconds < QUICK * (len(self._solved) + len(self._untouched))

    @property
    def complaints(self) -> str:
        """All that the first run before the commit printed and reported."""
        run = self._untouched[0]
        return without_colours("\n".join([run.text, *(result.message for result in run.tests.values())]))

    def first_round(self, material: Material) -> None:
        """Run once each way. It is a Rejection unless something fails before the commit and passes after it."""
        solved = self._run(self._blueprint.solution, "With the solution")
        self._solved.append(solved)
        passes_some = any(result.passed for result in solved.tests.values())
        if solved.output.exit_code and not passes_some:
            raise self._why_it_fails(solved, [])
        # The bug may be a hang. Each proof of such a task would wait out its time limit, so it is not worth having.
        patience = min(self.timeout, max(QUICK, _SLOWER_UNTOUCHED * self._seconds))
        self._untouched.append(self._run({}, "Before the commit", patience))
        if self._tells_apart():
            return
        changed = {name for edit in material.tests for line in edit.added for name in edit.new.tests_at(line)}
        failing = [result.id for result in solved.tests.values() if result.status == "failed"]
        own = [each for name in sorted(changed) for each in ids_named(name, failing)]
        own += [each for each in failing if solved.tests[each].kind == "load"]
        if own:
            raise self._why_it_fails(solved, own)
        raise Rejection("no_test_to_fix", "Each test that passes with the commit passes before it too.")

    def repeat(self, step: Callable[[str], None], *, follows_another: bool) -> None:
        """Run more rounds, to set aside the tests whose results vary.

        Slow tests get only one more. If this command `follows_another`, the commit's own tests have failed twice
        already, and so that round is only the run with the solution.
        """
        while len(self._solved) < MOST_ROUNDS and self._seconds < _SPARE_TIME:
            step(f"repeating its tests, round {len(self._solved) + 1}")
            self.another_round()
        if len(self._solved) == 1:
            step("repeating its tests")
            self.another_round(untouched=not follows_another)

    def another_round(self, *, untouched: bool = True) -> None:
        self._solved.append(self._run(self._blueprint.solution, "With the solution"))
        if untouched:
            self._untouched.append(self._run({}, "Before the commit"))
        if not self._tells_apart():
            raise Rejection("flaky", f"No test failed before and passed after in all of {len(self._solved)} rounds.")

    def untouched_runs(self, start: Start) -> dict[str, CheckRun] | None:
        """Return the last run before the commit, if it is the very run with which a proof of `start` would begin."""
        if start.key != self._start.key or start.task.guard:
            return None
        return {"verify": self._untouched[-1]}

    def tests(self) -> NamedTests | None:
        """Return the tests that did the same in every round, or None where the command names no tests."""
        if not self.has_ids:
            return None
        fix, keep = [], []
        for name, result in sorted(self._solved[0].tests.items()):
            seen_untouched = name in self._untouched[0].tests
            if not all(_passed(name, run) for run in self._solved):
                continue
            if not self._origins.is_required(result, seen_untouched):
                continue
            before = [_passed(name, run) for run in self._untouched]
            if all(before):
                keep.append(name)
            elif not any(before):
                fix.append(name)
        return NamedTests(tuple(fix), tuple(keep))

    def _tells_apart(self) -> bool:
        if tests := self.tests():
            return bool(tests.fix)
        always_passes = not any(run.output.exit_code for run in self._solved)
        return always_passes and all(run.output.exit_code for run in self._untouched)

    def _run(self, changes: Changes, when: str, timeout: float | None = None) -> CheckRun:
        timeout = timeout or self.timeout
        if timeout not in self._starts:  # a start keeps its git repository, which takes a while to make
            task = replace(self._start.task, verify=self.command, verify_timeout=timeout, guard=None)
            self._starts[timeout] = replace(self._start, task=task)
        began = time.monotonic()
        try:
            run = run_checks(self._starts[timeout], changes)["verify"]
        except SandboxCrashed as error:
            raise Rejection("tests_fail", f"{when}, the tests ended their sandbox. {error}") from error
        self._seconds += time.monotonic() - began
        if run.output.timed_out:
            raise Rejection("timeout", f"{when}, `{self.command}` did not end within {duration(timeout)}.")
        return run

    def _why_it_fails(self, run: CheckRun, failing: list[str]) -> Rejection:
        text = without_colours(run.text)
        seen = f"With the solution, `{self.command}` exits {run.output.exit_code}:\n{last_lines(text, 8)}"
        if failing:
            message = run.tests[failing[0]].message.strip()
            text = "\n".join(run.tests[each].message for each in failing)
            seen = f"With the solution, {count(len(failing), 'test')} of its own fail. `{failing[0]}`: {message[:300]}"
        if run.output.exit_code == 127 and (missing := _NOT_FOUND.search(text)):
            return Rejection("missing_tool", f"`{self.command}` needs `{missing[1]}`, which the sandbox lacks.")
        if _NO_NETWORK.search(text):
            return Rejection("needs_network", seen)
        before = self._blueprint.before
        if before.submodules:
            return Rejection("submodules", f"The submodule {listed(before.submodules)} is left out. {seen}")
        if before.lfs_pointers:
            return Rejection("lfs", f"Git LFS holds {listed(before.lfs_pointers)}. {seen}")
        return Rejection("tests_fail", seen)


def _passed(name: str, run: CheckRun) -> bool:
    return name in run.tests and run.tests[name].passed
