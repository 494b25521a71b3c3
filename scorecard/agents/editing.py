"""Finds and replaces text for the `edit` tool.

Models do not see carriage returns. So a line end that they write matches either kind, and the file keeps its own.
"""

from __future__ import annotations

import re
from difflib import SequenceMatcher

_LINE_END = re.compile(rb"\r?\n")
_MOST_LINES_TO_ALIGN = 2000


def find(content: bytes, old: bytes) -> list[tuple[int, int]]:
    """Where each occurrence starts and ends. Text that holds a carriage return itself must match exactly."""
    line_end = b"\n" if b"\r" in old else _LINE_END.pattern
    pattern = line_end.join(re.escape(line) for line in old.split(b"\n"))
    return [match.span() for match in re.finditer(pattern, content)]


def line_numbers(content: bytes, places: list[tuple[int, int]]) -> list[int]:
    """The line on which each occurrence starts, counting from 1."""
    numbers, line, counted = [], 1, 0
    for start, _ in places:
        line += content.count(b"\n", counted, start)
        counted = start
        numbers.append(line)
    return numbers


def replace(content: bytes, places: list[tuple[int, int]], old: bytes, new: bytes) -> bytes:
    """Put `new` in each place of `old`, with the line ends that the file has there unless either text spells them."""
    keeps_own_ends = b"\r" in old + new or b"\n" not in new or b"\r\n" not in content
    parts, done = [], 0
    for start, end in places:
        parts.append(content[done:start])
        if keeps_own_ends:
            parts.append(new)
        else:
            parts.append(_with_line_ends(new, content[start:end], _line_end_near(content, end)))
        done = end
    return b"".join((*parts, content[done:]))


def _with_line_ends(new: bytes, replaced: bytes, following: bytes) -> bytes:
    """A line that stays keeps its end, and any other takes that of the line that it replaces or comes before."""
    old_lines, new_lines = _LINE_END.split(replaced), new.split(b"\n")
    old_ends = _LINE_END.findall(replaced)
    if old_lines[-1] or not old_ends:
        old_ends.append(following)
    last = len(old_ends) - 1
    ends = [old_ends[min(number, last)] for number in range(len(new_lines))]
    if len(set(old_ends)) > 1 and len(old_lines) + len(new_lines) <= _MOST_LINES_TO_ALIGN:
        for _, old_first, _, first, after in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
            for number in range(first, after):
                ends[number] = old_ends[min(old_first + number - first, last)]
    ends[-1] = b""
    return b"".join(line + end for line, end in zip(new_lines, ends, strict=True))


def _line_end_near(content: bytes, position: int) -> bytes:
    """The end of the line at a position or, if that is the last and has none, of the line before."""
    found = content.find(b"\n", position)
    if found < 0:
        found = content.rfind(b"\n")
    return b"\r\n" if content[found - 1 : found] == b"\r" else b"\n"
