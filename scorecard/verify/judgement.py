"""Puts the runs of `verify` and `guard` on one tree together into a verdict. Nothing here touches a sandbox."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from scorecard.records import NamedResults, NamedTests, Verdict
from scorecard.util.text import count
from scorecard.verify.commands import CheckRun
from scorecard.verify.expectation import Expectation
from scorecard.verify.findings import CheckFinding, assess, assess_named, merged_tests

_MOST_MESSAGES = 20


class Judgement:
    """The checks that have run so far. `named` is the task's `tests` file, and `expected` is by key."""

    def __init__(self, named: NamedTests | None, expected: Mapping[str, Expectation]) -> None:
        self.runs: dict[str, CheckRun] = {}
        self._named, self._expected = named, expected

    def add(self, name: str, run: CheckRun) -> None:
        self.runs[name] = run

    def wants(self, name: str) -> bool:
        """Whether a check is still worth running. After a failure it is, only to count the tests that it keeps."""
        if any(run.output.timed_out for run in self.runs.values()):
            return False
        return bool(self._named or self._expected[name].keep) or not self.findings

    @property
    def findings(self) -> dict[str, CheckFinding]:
        """What is wrong, under `verify` when the job is not done, and under `guard` when something else broke."""
        findings = {}
        for name, run in self.runs.items():
            if not self._is_named(name) and (finding := assess(run, self._expected[name])):
                findings[name] = finding
        if self._named and (finding := assess_named(self._named_runs(), self._named)):
            is_unfixed = not finding.missed.keys().isdisjoint(self._named.fix)
            if is_unfixed or self.runs["verify"].output.timed_out:
                findings["verify"] = finding
            else:
                findings["guard"] = finding
        return findings

    def verdict(self, circumstance: str) -> Verdict:
        """The verdict. A failure's sentence opens with the circumstance, such as "without the added `conftest.py`"."""
        findings = self.findings
        missed = {name: fate for finding in findings.values() for name, fate in finding.missed.items()}
        tests = self._tally(missed)
        if not findings:
            passed = " and ".join(f"`{name}`{self._tests_passed(name)}" for name in self.runs)
            return Verdict("pass", None, f"It passed {passed}.", tests)

        opening = f"{circumstance}, " if circumstance else ""
        if finding := findings.get("verify"):
            sentence = f"{opening[:1].upper()}{opening[1:]}`verify` {finding.clause}."
            verdict = Verdict("fail", finding.reason, sentence, tests, build_error=self.runs["verify"].build_error())
        else:
            finding = findings["guard"]
            check = self._check_that_missed(finding)
            sentence = f"It broke what worked before: {opening}`{check}` {finding.clause}."
            verdict = Verdict("regressed", "guard", sentence, tests, build_error=self.runs[check].build_error())
        if self._named and all(fate != "did not run" for fate in missed.values()):
            verdict = replace(verdict, build_error=None)  # what failed to load is none of the named tests
        if tests and tests.failed:
            return replace(verdict, test_messages={name: missed[name] for name in tests.failed[:_MOST_MESSAGES]})
        return verdict

    def _is_named(self, name: str) -> bool:
        """Whether the `tests` file decides a check. A guard that reports no tests, such as a linter, stands alone."""
        return self._named is not None and (name == "verify" or self.runs[name].results.source == "report")

    def _named_runs(self) -> list[CheckRun]:
        return [run for name, run in self.runs.items() if self._is_named(name)]

    def _check_that_missed(self, finding: CheckFinding) -> str:
        if "guard" not in self.runs:
            return "verify"
        if self._named and not finding.missed.keys().isdisjoint(self.runs["verify"].tests):
            return "verify"
        return "guard"

    def _tally(self, missed: Mapping[str, str]) -> NamedResults | None:
        if self._named:
            fix, keep = set(self._named.fix), set(self._named.keep)
        else:
            expected = [self._expected[name] for name in self.runs]
            fix = {name for each in expected for name in each.fix}
            keep = {name for each in expected for name in each.keep} - fix
        if not (fix or keep or merged_tests(list(self.runs.values()))):
            return None
        failed = sorted(missed, key=lambda name: (name not in fix, name not in keep, name))
        return NamedResults(len(fix - missed.keys()), len(fix), len(keep - missed.keys()), len(keep), tuple(failed))

    def _tests_passed(self, name: str) -> str:
        run = self.runs[name]
        if self._named and self._is_named(name):
            return f" ({count(len(run.passed & {*self._named.fix, *self._named.keep}), 'named test')})"
        if run.tests:
            passed, skipped = len(run.passed), len(run.tests) - len(run.passed)
        elif run.summary:
            passed, skipped = run.summary.passed, run.summary.skipped - len(run.summary.empty_files)
        else:
            return ""
        if skipped:
            return f" ({count(passed, 'test')}, {skipped} skipped)"
        return f" ({count(passed, 'test')})"
