"""Literal text that a solution introduces and a hidden test expects, such as the wording of an error."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator

from scorecard.authoring.fairness.code import Edit, Quoted
from scorecard.authoring.fairness.material import Finding, Material, quoted, says

# Where a message has a value put in, or a line ends.
_GAP = re.compile(r"\0+|%[-+#\d.]*[a-zA-Z]|\$?\{[^{}\s]*\}|\\[nrt]|\n")
_WILDCARD = re.compile(r"\.[*+]\??|\\[dswb][*+]?|^\^|\$$")
_NOT_EXPECTED = re.compile(r"\s*((describe|context|it|test)\b[\w.]*[ (]|t\.(Error|Fatal|Log|Skip|Run))")
_SHORTEST = 4
_LONGEST = 2_000
_MOST_PIECES = 1_000  # a solution with more has a table of data in it, and comparing each would take minutes


def needed_texts(prompt: str, material: Material) -> Iterator[Finding]:
    """Find the texts that hidden tests expect, and that neither the prompt nor the source has."""
    written: set[str] = set()
    for edit in material.solution:
        for string in edit.added_strings:
            if not edit.new.is_import(string.line):
                written.update(_pieces(string.text))
    fresh = [piece for piece in sorted(written)[:_MOST_PIECES] if piece not in material.source_text]
    for edit in material.hidden:
        lines_of: dict[str, list[Quoted]] = {}
        for expected in _expected(edit):
            longest_first = sorted(_shared_texts(expected.text, fresh), key=len, reverse=True)
            for shared in longest_first:
                if not says(prompt, shared) and shared not in material.source_text:
                    lines_of.setdefault(shared, []).append(expected)
                    break
        for shared, places in lines_of.items():
            yield _finding(edit, shared, places)


def _expected(edit: Edit) -> list[Quoted]:
    if edit.new.language is None:
        return [Quoted(line, line, edit.new.lines[line]) for line in edit.added]
    return [each for each in edit.added_strings if not _is_label(edit, each)]


def _is_label(edit: Edit, string: Quoted) -> bool:
    """Return whether a string is a test's title, its own complaint or the name of a module."""
    bare = edit.new.bare[string.line]
    is_first = next(each for each in edit.new.strings if each.line == string.line) is string
    return edit.new.is_import(string.line) or (is_first and bool(_NOT_EXPECTED.match(bare)))


def _pieces(text: str) -> list[str]:
    pieces = (piece.strip() for piece in _GAP.split(text))
    return [piece for piece in pieces if _SHORTEST <= len(piece) <= _LONGEST and re.search(r"[^\W\d]{3}", piece)]


def _shared_texts(expected: str, written: list[str]) -> Iterator[str]:
    plain = re.sub(r"\\([^\w\s])", r"\1", _WILDCARD.sub("\0", expected))
    for wanted in dict.fromkeys([*_pieces(expected), *_pieces(plain)]):
        words = set(wanted.split())
        for piece in written:
            if _holds(wanted, piece):
                yield piece
            elif _holds(piece, wanted):
                yield wanted
            elif len(words.intersection(piece.split())) >= 3:
                yield from _common_phrase(wanted.split(), piece.split())


def _holds(text: str, part: str) -> bool:
    """Return whether a text holds a part, and not merely as the middle of a longer word."""
    if part not in text:
        return False
    return re.search(rf"(?:(?<!\w)|(?!\w)){re.escape(part)}(?:(?!\w)|(?<!\w))", text) is not None


def _common_phrase(first: list[str], second: list[str]) -> Iterator[str]:
    """A message may be written as several literals, and a test may quote across two of them."""
    match = difflib.SequenceMatcher(None, first, second, autojunk=False).find_longest_match()
    if match.size >= 3:
        yield " ".join(first[match.a : match.a + match.size])


def _finding(edit: Edit, shared: str, places: list[Quoted]) -> Finding:
    affected = [edit.new.tests_at(each.line) for each in places]
    tests: tuple[str, ...] = ()
    if all(affected):
        tests = tuple(dict.fromkeys(name for names in affected for name in names))
    example = places[0].text
    if len(example) > 200 or not says(example, shared):
        example = shared
    sentence = (
        f"the test expects the text {quoted(shared)}, which only the solution has. "
        "Put it in the prompt, or let the test accept other words."
    )
    return Finding("unstated", edit.path, places[0].line, sentence, shared, tests, f"The text {quoted(example, 2_100)}")
