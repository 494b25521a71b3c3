"""Hidden tests that expect something other than their visible versions do.

An agent that keeps the visible tests passing, as it should, then fails.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from scorecard.authoring.fairness.code import Code, Edit
from scorecard.authoring.fairness.material import Finding, Material, quoted, says
from scorecard.util.text import count

_EXPECTATION = re.compile(
    r"assert|expect|refute|\bshould\b|\bwant|\braises\b|\bwarns\b|\bt\.\w+\(|\bif\b.*[!=]=|parametrize|\.each\b"
    r"|\[\]struct|^\s*\}\{|(?:\bcases|\btests) :?=",
    re.IGNORECASE,
)
_VALUE = re.compile(
    r"(?<![\w.])(?:\d[\w.]*|true|false|True|False|None|nil|null|undefined)\b"
    r"|\b\w*(?:Error|Exception|Warning)\b(?![.(])"
    r"|\b(?:assert(?:True|False|Raises|_nil|_raises?)|raises|warns|throws|toThrow|is_err|is_ok|is_none|is_some)\b"
)
_NEGATION = re.compile(r"\bnot\b|!=|assert!?\(!|assertNot|assert_not|refute|not_to")
_ANNOUNCES = re.compile(
    r"\b(no longer|instead|rather than|used to|previously|any ?more|breaking change)\b", re.IGNORECASE
)


def reversals(prompt: str, material: Material) -> Iterator[Finding]:
    """Find the tests whose expectations change without a word in the prompt. Each is named once."""
    for edit in material.tests:
        seen = set()
        for went, came in edit.hunks:
            finding = _reversal(prompt, edit, went, came)
            if finding and finding.tests not in seen:
                seen.add(finding.tests)
                yield finding


def _reversal(prompt: str, edit: Edit, went: range, came: range) -> Finding | None:
    old_lines = [line for line in went if _is_expectation(edit.old, line)]
    new_lines = [line for line in came if _is_expectation(edit.new, line)]
    if not old_lines or not new_lines:
        return None
    block = edit.new.block_at(new_lines[0])
    if block is None or not block.is_test:
        return None
    # A value that only moved, as into a table of cases, is still expected.
    lost = _values(edit.old, old_lines) - _values(edit.new, edit.added)
    lost -= _gone_from_inputs(edit, old_lines[0], lost)
    if not lost and not _is_negated(edit, old_lines, new_lines):
        return None
    gained = _values(edit.new, new_lines) - _values(edit.old, old_lines)
    visible = edit.old.block_at(old_lines[0]) or block
    if says(prompt, visible.name) or _ANNOUNCES.search(prompt):
        return None
    if gained and all(says(prompt, value) for value in gained):
        return None
    old_line = next((line for line in old_lines if lost & _values(edit.old, [line])), old_lines[0])
    new_line = next((line for line in new_lines if gained & _values(edit.new, [line])), new_lines[0])
    was, now = quoted(edit.old.lines[old_line], 200), quoted(edit.new.lines[new_line], 200)
    sentence = f"the visible {quoted(visible.name)} has {was}, and the hidden one has {now}. Say so in the prompt."
    to_state = f"A change to what {quoted(visible.name, 300)} in {edit.path} expects: {was} becomes {now}"
    return Finding("reversed", edit.path, new_line, sentence, visible.name, (block.name,), to_state)


def _gone_from_inputs(edit: Edit, line: int, lost: Counter[str]) -> Counter[str]:
    """Return the lost values that the test no longer puts in either, so that it asks another question."""
    block = edit.old.block_at(line)
    if block is None:
        return Counter()
    inputs = [each for went, _ in edit.hunks for each in went if each in block.lines and each != block.line]
    old_inputs = _values(edit.old, (each for each in inputs if not _is_expectation(edit.old, each)))
    gone = old_inputs - _values(edit.new, edit.added)
    return Counter({value: times for value, times in lost.items() if value and any(value in each for each in gone)})


def one_for_each_file(findings: list[Finding]) -> list[Finding]:
    """Fold a file's reversals into its first, since they nearly always have one cause and one remedy."""
    times = Counter(each.path for each in findings if each.kind == "reversed")
    folded = []
    for finding in findings:
        if finding.kind != "reversed":
            folded.append(finding)
        elif finding.path in times:
            if others := times.pop(finding.path) - 1:
                more = f" The same goes for {count(others, 'more test')} in this file."
                finding = replace(finding, sentence=finding.sentence + more)
            folded.append(finding)
    return folded


def _is_expectation(code: Code, line: int) -> bool:
    if line >= len(code.bare) or not code.bare[line].strip():
        return False
    if re.match(r"\s*(t\.(Error|Fatal|Log|Run)|(it|test|describe)\(|def |func )", code.bare[line]):
        return False
    return any(_EXPECTATION.search(code.bare[each]) for each in (line, code.statement_at(line)))


def _values(code: Code, lines: Iterable[int]) -> Counter[str]:
    values: Counter[str] = Counter()
    wanted = set(lines)
    for line in wanted:
        values.update(_VALUE.findall(code.bare[line]))
    for string in code.strings:
        for line, text in enumerate(string.text.split("\n"), string.line):
            if line in wanted:
                values[text] += 1
    return values


def _is_negated(edit: Edit, old_lines: list[int], new_lines: list[int]) -> bool:
    """Return whether some claim is the same but for a `not`."""

    def claims(code: Code, lines: list[int]) -> set[tuple[str, bool]]:
        found = set()
        for line in lines:
            words = re.findall(r"\w+", _NEGATION.sub(" ", code.lines[line]))
            found.add((" ".join(words), bool(_NEGATION.search(code.bare[line]))))
        return found

    before, after = claims(edit.old, old_lines), claims(edit.new, new_lines)
    return any((words, not is_negative) in after for words, is_negative in before - after)
