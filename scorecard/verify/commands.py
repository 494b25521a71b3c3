"""One run of a check, and the words for what it showed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from scorecard.protocols import Output
from scorecard.util import text as words
from scorecard.verify.results import CheckResults, NamedResult
from scorecard.verify.results.console import Summary

_SIGN_OFF = re.compile(r"Node\.js v|npm (ERR!|error)|make(\[\d+\])?: \*\*\*")
_WORD = re.compile(r"[^\W\d]{2}")
_ERROR = re.compile(r"(E +)?[\w.]*Error\b|error\[")
_BUILD_ERROR = re.compile(
    r"(E +)?(Syntax|Indentation|Import|ModuleNotFound)Error\b|Error(?: \[\w+\])?: Cannot find (module|package)"
    r"|error(\[E\d+\]|: could not compile)|\S{1,300}[:(]\d+[:,]\d+\)?: (fatal )?error"
    r"|\S{1,300}\.go:\d+:\d+: |.{0,300}(undefined reference|COMPILATION ERROR)"
)
_LONGEST_LINE = 200


@dataclass(frozen=True)
class CheckRun:
    """A command, and all that is known of how it ran."""

    command: str
    timeout: float
    results: CheckResults

    @property
    def output(self) -> Output:
        return self.results.output

    @property
    def tests(self) -> Mapping[str, NamedResult]:
        return self.results.tests

    @property
    def summary(self) -> Summary | None:
        return self.results.summary

    @cached_property
    def text(self) -> str:
        return self.output.text()

    @property
    def passed(self) -> set[str]:
        """The ids of the tests that passed."""
        return {name for name, result in self.tests.items() if result.passed}

    @property
    def load_errors(self) -> list[NamedResult]:
        return [result for result in self.tests.values() if result.kind == "load" and result.status == "failed"]

    def telling_line(self) -> str:
        """The line of output that best says what went wrong: the last error, or else the last line with a word."""
        lines = [line for line in self._last_lines() if _WORD.search(line) and not _SIGN_OFF.match(line)]
        errors = [line for line in lines if _ERROR.match(line)]
        return one_line((errors or lines or [""])[-1])

    def build_error(self) -> str | None:
        """Why the code did not build or load, if it did not."""
        if self.load_errors:
            return one_line(self.load_errors[0].message) or self.telling_line()
        if self.tests or not self.output.exit_code or (self.summary and self.summary.passed):
            return None
        errors = [line for line in self._last_lines() if _BUILD_ERROR.match(line)]
        return one_line(errors[0]) if errors else None

    def log(self, title: str) -> str:
        """Write this run's part of `verify.log`."""
        end = "timed out" if self.output.timed_out else f"exit {self.output.exit_code}"
        return f"== {title}\n$ {self.command.strip()}\n{self.text.rstrip()}\n== {end}\n\n"

    def _last_lines(self) -> list[str]:
        return [line.strip() for line in words.without_colours(self.text[-20_000:]).splitlines()]


def listed(names: Iterable[str]) -> str:
    """Join the first few names, each in backticks."""
    return words.listed((f"`{name[:120]}`" for name in names), most=3)


def one_line(message: str) -> str:
    """Shorten a message to one line that can stand inside a sentence."""
    line = " ".join(words.without_colours(message[:4000]).split())
    if len(line) > _LONGEST_LINE:
        return line[:_LONGEST_LINE] + "…"
    return line.rstrip(".:")
