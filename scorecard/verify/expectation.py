"""What a check's runs before the first token say that every attempt must show."""

from __future__ import annotations

from dataclasses import dataclass, replace

from scorecard.verify.commands import CheckRun
from scorecard.verify.required import Origins
from scorecard.verify.results import ResultSource


@dataclass(frozen=True)
class Counts:
    """What a runner with no ids must show: the tests that `ran` untouched, unless the solution passes fewer."""

    ran: int = 0
    skipped: int = 0
    must_beat: int = 0  # where fewer pass than ran, more must pass than this


@dataclass(frozen=True)
class Expectation:
    """What one check must show. `source` is None where the proof could not tell where results will come from."""

    source: ResultSource | None = None
    fix: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    renamable: tuple[str, ...] = ()  # those of the above in files that the agent may edit
    optional: tuple[str, ...] = ()  # these pass, but another right answer may not have them
    skipped: tuple[str, ...] = ()
    no_new_skips: bool = False
    must_finish: bool = False  # a few honest suites end their own process before their runner can
    must_beat: int = 0  # more tests than this must pass, where no test to fix has a name that is sure
    counts: Counts | None = None

    @property
    def has_tests(self) -> bool:
        """Whether more than the exit status is known to decide."""
        return self.source == "report" or self.counts is not None


NOTHING_KNOWN = Expectation()


def of_verify(untouched: CheckRun, solved: CheckRun | None, origins: Origins) -> Expectation:
    """Work out the tests to fix and to keep. With no solution, they are those that fail, and pass, untouched."""
    if (solved or untouched).results.source != "report":
        return _of_console(untouched, solved)
    failing = {name for name, result in untouched.tests.items() if result.status == "failed"}
    passing = solved.passed if solved else untouched.passed | failing
    expected = _of_tests(untouched, solved or untouched, passing, origins)
    if failing and not expected.fix and (solved is None or len(solved.passed) > len(untouched.passed)):
        expected = replace(expected, must_beat=len(untouched.passed))
    if solved is None and not failing:
        expected = replace(expected, must_finish=True)  # stopping early may be the very bug
    # The tests of a file that did not load are unknown, but only a file that speaks of skips can skip any.
    if solved is None and untouched.load_errors:
        expected = replace(expected, no_new_skips=not origins.tests_can_skip)
    return expected


def of_guard(untouched: CheckRun, solved: CheckRun | None, origins: Origins) -> Expectation:
    """Work out the tests to keep. A guard has none to fix."""
    if (solved or untouched).results.source != "report":
        expected = _of_console(untouched, solved)
        return replace(expected, counts=expected.counts and replace(expected.counts, must_beat=0))
    last = solved or untouched
    return _of_tests(untouched, last, untouched.passed & last.passed, origins)


def _of_tests(untouched: CheckRun, last: CheckRun, passing: set[str], origins: Origins) -> Expectation:
    results = [result for name, result in last.tests.items() if name in passing]
    required = [result for result in results if origins.is_required(result, result.id in untouched.tests)]
    names = {result.id for result in required}
    passed_untouched = untouched.passed
    return Expectation(
        source="report",
        fix=tuple(sorted(names - passed_untouched)),
        keep=tuple(sorted(names & passed_untouched)),
        renamable=tuple(sorted(result.id for result in required if origins.is_editable(result))),
        must_finish=not last.results.unfinished,
        optional=tuple(sorted(passing - names)),
        skipped=tuple(sorted(name for name, result in last.tests.items() if result.status == "skipped")),
    )


def _of_console(untouched: CheckRun, solved: CheckRun | None) -> Expectation:
    # Without a solution, the untouched task may only have failed to build, and attempts may well give reports.
    source = solved.results.source if solved else None
    before = untouched.summary
    after = solved.summary if solved else None
    if before is None:
        return Expectation(source, counts=Counts() if after else None)
    counts = Counts(before.passed + before.failed, before.skipped, must_beat=before.passed)
    if after:
        counts = replace(counts, ran=min(counts.ran, after.passed), skipped=max(counts.skipped, after.skipped))
    return Expectation(source, counts=counts)
