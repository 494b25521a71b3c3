"""Holds one run of a check to what the proof expects of it. Nothing here touches a sandbox."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scorecard.outcomes import Reason
from scorecard.records import NamedTests
from scorecard.util.text import count, duration
from scorecard.verify.commands import CheckRun, listed, one_line
from scorecard.verify.expectation import NOTHING_KNOWN, Counts, Expectation
from scorecard.verify.results import NamedResult

_PYTHON_RAN_NO_TEST = 5
_TESTS_NAMED = 3
_NOT_RUN = "did not run"


@dataclass(frozen=True)
class CheckFinding:
    """Why a check did not pass.

    `clause` ends a sentence that begins with the check's name. `missed` says what became of each test that had to
    pass and did not. With `by_status`, no test gave cause, and only the exit status did.
    """

    reason: Reason
    clause: str
    missed: Mapping[str, str] = field(default_factory=dict)
    by_status: bool = False


def assess(run: CheckRun, expected: Expectation = NOTHING_KNOWN) -> CheckFinding | None:
    """Find what keeps a run from passing. With no expectation, a failed test or a bad exit status is all it takes."""
    if run.output.timed_out:
        return _timed_out(run, _missed(run.tests, expected))
    if run.results.source == "report":
        return _assess_tests(run, expected)
    return _assess_console(run, expected.counts)


def assess_named(runs: Sequence[CheckRun], named: NamedTests) -> CheckFinding | None:
    """Hold runs to a `tests` file, whatever their exit status and their other tests."""
    tests = merged_tests(runs)
    missed = _missed(tests, Expectation(fix=named.fix, keep=named.keep))
    for run in runs:
        if run.output.timed_out:
            return _timed_out(run, missed)
    if not missed:
        return None
    absent = missed.keys() - tests.keys()
    if not tests:
        return CheckFinding("verify", _without_tests(runs[0]), missed)
    clause = _describe(missed)
    load_errors = [error for run in runs for error in run.load_errors]
    if absent and load_errors:
        clause += f". It {_could_not_load(load_errors)}"
    return CheckFinding("verify", clause, missed)


def looks_passed(run: CheckRun, named: NamedTests | None) -> bool:
    """Whether someone who did not count the tests would take a run for a pass."""
    if named is None or not run.tests:
        finding = assess(run)
        return finding is None or (finding.reason == "no_tests" and not run.output.exit_code)
    seen = [run.tests[name] for name in named.fix if name in run.tests]
    if run.load_errors and len(seen) < len(named.fix):
        return False
    return all(result.status != "failed" for result in seen)


def merged_tests(runs: Sequence[CheckRun]) -> dict[str, NamedResult]:
    """The results of several checks. A test that two of them ran has passed only if it passed in both."""
    tests: dict[str, NamedResult] = {}
    for run in runs:
        for name, result in run.tests.items():
            if name not in tests or tests[name].passed:
                tests[name] = result
    return tests


def _assess_tests(run: CheckRun, expected: Expectation) -> CheckFinding | None:
    missed = _missed(run.tests, expected)
    failed = {name: _fate(result) for name, result in run.tests.items() if result.status == "failed"}
    if run.load_errors:
        clause = _could_not_load(run.load_errors)
        if missed:
            clause += f". So it missed {listed(missed)}"
        return CheckFinding("verify", clause, missed)
    if failed:
        missed |= failed
        return CheckFinding("verify", _describe(failed | missed), missed)

    broke = run.output.exit_code != 0 and not _is_excused(run)
    reason: Reason = "verify" if broke else "no_tests"
    if not run.tests:
        return CheckFinding(reason, _without_tests(run), missed)
    if missed:
        return CheckFinding(reason, _describe(missed), missed)
    if run.results.unfinished and expected.must_finish:
        return CheckFinding(reason, f"stopped before {run.results.unfinished[0]} came to the end of its tests")
    if broke:
        return CheckFinding("verify", _how_it_ended(run), by_status=True)
    if not run.passed:
        return CheckFinding("no_tests", f"passed no test ({len(run.tests)} skipped)")
    if len(run.passed) <= expected.must_beat:
        return CheckFinding("no_tests", "passed no more tests than it does untouched")
    return None


def _missed(tests: Mapping[str, NamedResult], expected: Expectation) -> dict[str, str]:
    """The tests that had to pass and did not, the ones to fix first, with what became of each."""
    missed = {}
    for name in (*expected.fix, *expected.keep):
        if name not in tests:
            missed[name] = _NOT_RUN
        elif not tests[name].passed:
            missed[name] = _fate(tests[name])
    known = {*expected.fix, *expected.keep, *expected.optional, *expected.skipped}
    gone = [name for name in expected.renamable if name not in tests]
    arrived = [name for name, result in tests.items() if result.passed and name not in known]
    if len(gone) <= len(arrived):
        for name in gone:
            del missed[name]
    optional = set(expected.optional)
    for name, result in tests.items():
        is_barred = name in optional or (expected.no_new_skips and result.kind == "test" and name not in known)
        if result.status == "skipped" and is_barred:
            missed[name] = _fate(result)
    return missed


def _is_excused(run: CheckRun) -> bool:
    """Whether an exit status comes of a runner's own habits: a strict xfail that passes, or no test to run."""
    if run.output.exit_code == _PYTHON_RAN_NO_TEST and not run.passed:
        return True
    passed_against_its_mark = any(result.status == "xpassed" for result in run.tests.values())
    return passed_against_its_mark and run.output.exit_code in (1, 2)  # `make` turns the runner's 1 into 2


def _assess_console(run: CheckRun, counts: Counts | None) -> CheckFinding | None:
    summary, status = run.summary, run.output.exit_code
    if summary and summary.failed:
        return CheckFinding("verify", f"failed on {listed(summary.failed_names) or count(summary.failed, 'test')}")
    if summary and not summary.passed and status in (0, _PYTHON_RAN_NO_TEST):
        if summary.empty_files:
            return CheckFinding("no_tests", f"passed no test: {listed(summary.empty_files)} ended before running one")
        return CheckFinding("no_tests", f"passed no test ({summary.skipped} skipped)")
    if status:
        return CheckFinding("verify", _how_it_ended(run), by_status=True)
    if counts is None:
        return None
    if summary is None:
        return CheckFinding("no_tests", "exited 0 without its test runner's summary, so the tests never ran to the end")
    # Fewer tests can be honest, as when they come from data. More skips, or no new pass at all, cannot.
    is_dodging = summary.skipped > counts.skipped or summary.passed <= counts.must_beat
    if summary.passed < counts.ran and is_dodging:
        return CheckFinding(
            "no_tests", f"passed {summary.passed} of the {count(counts.ran, 'test')} that ran untouched"
        )
    return None


def _timed_out(run: CheckRun, missed: Mapping[str, str]) -> CheckFinding:
    return CheckFinding("verify_timeout", f"did not end within {duration(run.timeout)}", missed)


def _without_tests(run: CheckRun) -> str:
    if run.output.exit_code and not _is_excused(run):
        return f"{_how_it_ended(run)}. It {run.results.problem or 'reported no test'}"
    return run.results.problem or "passed no test"


def _how_it_ended(run: CheckRun) -> str:
    how = "ran out of memory" if run.output.out_of_memory else f"exited {run.output.exit_code}"
    line = run.build_error() or run.telling_line()
    return f"{how}: {line}" if line else how


def _could_not_load(errors: Sequence[NamedResult]) -> str:
    clause = f"could not load {listed(error.id for error in errors)}"
    if message := one_line(errors[0].message):
        clause += f": {message}"
    return clause


def _fate(result: NamedResult) -> str:
    """Say what became of a test that did not pass."""
    verb = "was skipped" if result.status == "skipped" else "failed"
    message = one_line(result.message)
    return f"{verb}: {message}" if message else verb


def _describe(missed: Mapping[str, str]) -> str:
    named = [f"`{name[:200]}` {fate}" for name, fate in list(missed.items())[:_TESTS_NAMED]]
    if len(missed) > _TESTS_NAMED:
        named.append(f"and {len(missed) - _TESTS_NAMED:,} more")
    return f"missed {count(len(missed), 'test')}: {'; '.join(named)}"
