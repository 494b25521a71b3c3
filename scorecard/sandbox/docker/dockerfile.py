"""As much of a Dockerfile's syntax as it takes to find its stages and its heredocs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

# A comment, or a line with those that its backslashes join to it, among which may be comments and empty ones.
_LINES = re.compile(rb"[ \t]*#.*\n?|(?:.*\\[ \t\r]*\n(?:[ \t\r]*(?:#.*)?\n)*)*.*\n?")
_KEYWORD = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:ONBUILD\s+)?([A-Z]+)\s", re.IGNORECASE)
# A quoted text, in which `<<` means nothing, or the word that opens a heredoc.
_OPENING = re.compile(rb"""'[^']*'|"[^"]*"|(?<=\s)\d?<<-?[ \t]*(["']?)(?P<name>[^\s<>"';|&]+)\1""")


@dataclass(frozen=True)
class Instruction:
    """One instruction of a Dockerfile.

    `text` is all of it as written, with the bodies of its heredocs. A comment has no `keyword`.
    """

    keyword: str
    text: bytes
    has_heredoc: bool


def instructions(dockerfile: bytes) -> Iterator[Instruction]:
    """The parts of a Dockerfile, which together are the whole of it."""
    start = 0
    while start < len(dockerfile) and (lines := _LINES.match(dockerfile, start)):
        found = _KEYWORD.match(lines[0])
        keyword = found[1].decode().upper() if found else ""
        end = lines.end()
        if keyword in ("RUN", "COPY", "ADD"):
            end = _after_heredocs(dockerfile, lines[0], end)
        yield Instruction(keyword, dockerfile[start:end], end > lines.end())
        start = end


def first_heredoc(dockerfile: bytes) -> int | None:
    """The number of the first line that opens a heredoc, if any does."""
    line = 1
    for instruction in instructions(dockerfile):
        if instruction.has_heredoc:
            return line
        line += instruction.text.count(b"\n")
    return None


def with_each_stage_opening(dockerfile: bytes, lines: bytes) -> bytes:
    """The Dockerfile with some more lines after each FROM."""
    parts = []
    for instruction in instructions(dockerfile):
        parts.append(instruction.text)
        if instruction.keyword == "FROM":
            parts.append(b"\n" + lines)
    return b"".join(parts)


def _after_heredocs(dockerfile: bytes, instruction: bytes, position: int) -> int:
    """Where the bodies end that start at `position`. A `<<` whose closing line never comes is only a shift."""
    for opening in _OPENING.finditer(instruction):
        if opening["name"]:
            closing = re.compile(rb"^\t*" + re.escape(opening["name"]) + rb"\r?$\n?", re.MULTILINE)
            if found := closing.search(dockerfile, position):
                position = found.end()
    return position
