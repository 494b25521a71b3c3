"""What `cargo nextest run` prints: a line for each test."""

import re

from scorecard.verify.results.records import NamedResult, ResultStatus, RunnerCall

NEXTEST_OPENING = re.compile(r"^ {4}Starting \d+ tests? across ", re.MULTILINE)
_LINE = re.compile(
    r"^ {0,11}(?:TRY \d+ )?(?P<word>[A-Z][A-Z+ -]{2,11}) \[[ \d.s>]{1,20}\] (?:\([ \d/─-]{1,20}\) )?(?P<id>\S+ \S.*)$",
    re.MULTILINE,
)
_SUMMARY = re.compile(r"^ {5}Summary \[[^\]\n]{1,20}\] [\d/]+ tests? run: (\d{1,9}) passed", re.MULTILINE)
_PANIC = re.compile(r"panicked at (.*(?:\n.*)?(?:\n +(?:left|right): .*){0,2})")
_STATUSES: dict[str, ResultStatus] = {"PASS": "passed", "LEAK": "passed", "SKIP": "skipped"}
_NOT_AN_ENDING = ("SLOW", "START", "RETRY", "DELAY", "TERMINATING", "SETUP", "SETUP PASS")


def read_nextest(text: str) -> list[RunnerCall]:
    """Ids are nextest's own: the program, a space and the test's name. A test's last try stands."""
    summary = _SUMMARY.search(text)
    if summary:
        text = text[: summary.start()]
    results = {}
    parts = _LINE.split(text)
    for word, name, printed in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if word not in _NOT_AN_ENDING:
            panic = _PANIC.search(printed)
            results[name] = NamedResult(name, _STATUSES.get(word, "failed"), panic[1] if panic else "")
    if summary and int(summary[1]) != sum(result.passed for result in results.values()):
        return []  # it was told to print only some of the lines
    return [RunnerCall("nextest", list(results.values()), finished=bool(summary))]
