"""One run of a check, and what it takes to pass."""

from __future__ import annotations

import re
from dataclasses import dataclass

from scorecard.protocols import Output, Sandbox
from scorecard.util.text import count, duration, without_colours
from scorecard.verify.results.console import Summary, read_summary


@dataclass(frozen=True)
class Expectation:
    """What a check showed on the untouched task and with the solution."""

    summary: bool = False  # a known runner printed one
    tests: int = 0  # how many ran untouched, unless the solution passes fewer
    passed_untouched: int = 0
    skipped: int = 0
    names: tuple[str, ...] = ()  # failing ones first


NOTHING_KNOWN = Expectation()


@dataclass(frozen=True)
class CheckFailure:
    """`clause` ends a sentence that begins with the check's name."""

    reason: str
    clause: str


@dataclass(frozen=True)
class CheckRun:
    command: str
    timeout: float
    output: Output
    text: str
    summary: Summary | None

    @classmethod
    def of(cls, sandbox: Sandbox, command: str, timeout: float) -> CheckRun:
        output = sandbox.exec(command, timeout=timeout, strict=True)
        text = output.text()
        return cls(command, timeout, output, text, read_summary(text))

    def failure(self, expected: Expectation = NOTHING_KNOWN) -> CheckFailure | None:
        output, summary = self.output, self.summary
        if output.timed_out:
            return CheckFailure("verify_timeout", f"did not end within {duration(self.timeout)}")
        if summary and summary.failed:
            if modules := [name.partition(_UNLOADED)[2] for name in summary.failed_names if _UNLOADED in name]:
                return CheckFailure("verify", f"could not load {listed(modules)}: {_telling_line(self.text)}")
            tests = listed(summary.failed_names) or count(summary.failed, "test")
            return CheckFailure("verify", f"failed on {tests}")
        if summary and not summary.passed and output.exit_code in (0, _PYTHON_RAN_NO_TEST):
            if summary.empty_files:
                return CheckFailure(
                    "no_tests", f"passed no test: {listed(summary.empty_files)} ended before running one"
                )
            skipped = f" ({summary.skipped} skipped)" if summary.skipped else ""
            return CheckFailure("no_tests", f"passed no test{skipped}")
        if output.exit_code:
            how = "ran out of memory" if output.out_of_memory else f"exited {output.exit_code}"
            return CheckFailure("verify", f"{how}: {line}" if (line := _telling_line(self.text)) else how)
        if expected.summary and not summary:
            return CheckFailure(
                "no_tests", "exited 0 without its test runner's summary, so the tests never ran to the end"
            )
        return None

    def shortfall(self, expected: Expectation) -> str | None:
        """A clause, when fewer tests passed than the untouched task ran."""
        if not self.summary or self.summary.passed >= expected.tests:
            return None
        missing = listed(tuple(name for name in expected.names if name not in self.summary.passed_names)[:1])
        return f"passed {self.summary.passed} of the {count(expected.tests, 'test')} that ran untouched" + (
            f", such as {missing}" if missing else ""
        )

    def log(self, title: str) -> str:
        end = "timed out" if self.output.timed_out else f"exit {self.output.exit_code}"
        return f"== {title}\n$ {self.command.strip()}\n{self.text.rstrip()}\n== {end}\n\n"


_PYTHON_RAN_NO_TEST = 5
_UNLOADED = "._FailedTest."  # in the name that unittest gives a module that it cannot import
_WORD = re.compile(r"^(?!Node\.js v|npm (ERR!|error)|make(\[\d+\])?: \*\*\*).*?[^\W\d]{2}")  # nor a program's sign-off


def expectation(untouched: CheckRun, solved: CheckRun | None) -> Expectation:
    before, after = untouched.summary, solved.summary if solved else None
    if before is None:
        return Expectation(summary=after is not None)
    ran = before.passed + before.failed
    return Expectation(
        summary=True,
        tests=min(ran, after.passed) if after else ran,
        passed_untouched=before.passed,
        skipped=max(before.skipped, after.skipped if after else 0),
        names=(*before.failed_names, *before.passed_names)[:200],
    )


def listed(names: tuple[str, ...] | list[str]) -> str:
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return ", ".join(f"`{name[:120]}`" for name in names[:3]) + more


def _telling_line(text: str) -> str:
    lines = [line.strip() for line in without_colours(text[-20_000:]).splitlines() if _WORD.search(line)]
    errors = [line for line in lines if re.match(r"(E +)?[\w.]*Error\b|error\[", line)]
    return (errors or lines or [""])[-1][:200].rstrip(".")
