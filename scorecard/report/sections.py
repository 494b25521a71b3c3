"""Splits a patch by file and a verify log by heading, so that each part can be folded or cut by itself."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from scorecard.util.text import without_colours

_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_LOG_HEADING = re.compile(r"^===? (service .*(?= ===$)|.*(?=\n\$ )).*\n?", re.MULTILINE)
_LOG_ENDING = re.compile(r"^== (exit -?\d+|timed out)\s*\Z", re.MULTILINE)
_CARRIAGE_RETURN = "^M"


@dataclass
class FileDiff:
    """One file of a patch. `lines` has its hunks and remarks, such as a new mode, without the lines that name it."""

    name: str
    lines: list[str] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    line_ends_differ: bool = False

    @property
    def summary(self) -> str:
        """The size of the change, as in `+3 -1`."""
        words = f"+{self.added:,} -{self.removed:,}"
        if self.line_ends_differ:
            words += f", line ends differ ({_CARRIAGE_RETURN} marks CRLF)"
        return words


def split_patch(patch: str) -> list[FileDiff]:
    """Split a unified diff, from git or from `diff -u`. Any text before the first file is a part with no name."""
    files = [FileDiff("")]
    old_left = new_left = 0  # a hunk's own lines can look like headers, so they are counted off
    for line in patch.removesuffix("\n").split("\n"):
        current = files[-1]
        if line.startswith("diff "):
            old_left = new_left = 0
            files.append(FileDiff(_name_in_diff_line(line.rstrip("\r"))))
        elif old_left > 0 or new_left > 0:
            current.lines.append(line)
            if not line.startswith(("+", "\\")):
                old_left -= 1
            if not line.startswith(("-", "\\")):
                new_left -= 1
            if line.startswith("+"):
                current.added += 1
            elif line.startswith("-"):
                current.removed += 1
        elif hunk := _HUNK.match(line):
            old_left, new_left = int(hunk[1] or 1), int(hunk[2] or 1)
            current.lines.append(line)
        elif line.startswith("--- "):
            if not current.name or current.added or current.removed:
                files.append(FileDiff(_name_in_header(line)))
        elif line.startswith("+++ "):
            if _name_in_header(line) != "/dev/null":
                current.name = _name_in_header(line)
        elif line and not line.startswith("index "):
            current.lines.append(line)
    for file in files:
        _show_line_ends(file)
    return [file for file in files if file.name or file.lines]


def _name_in_diff_line(line: str) -> str:
    same = re.fullmatch(r'diff --git "?a/(.*?)"? "?b/\1"?', line)
    return same[1] if same else line.removeprefix("diff --git ")


def _name_in_header(line: str) -> str:
    return re.sub("^[ab]/", "", line[4:].rstrip("\r").partition("\t")[0].strip('"'))


def _show_line_ends(file: FileDiff) -> None:
    """Mark CRLF where a file's lines end in both ways, since such a change would otherwise look like none."""
    endings = {line.endswith("\r") for line in file.lines if line.startswith(("+", "-", " "))}
    file.line_ends_differ = len(endings) > 1
    mark = _CARRIAGE_RETURN if file.line_ends_differ else ""
    file.lines = [re.sub(r"\r\Z", mark, line) for line in file.lines]


@dataclass(frozen=True)
class LogSection:
    """What one check printed. `ending` is its exit status, in words."""

    heading: str
    text: str
    ending: str


def split_log(log: str) -> list[LogSection]:
    """Split a verify log by check and by service, without the colour codes that test runners print."""
    opening, *rest = _LOG_HEADING.split(without_colours(log))
    sections = []
    for heading, text in zip(["", *rest[::2]], [opening, *rest[1::2]], strict=True):
        ending = _LOG_ENDING.search(text)
        if ending:
            sections.append(LogSection(heading, text[: ending.start()].strip("\n"), ending[1]))
        elif heading or text.strip():
            sections.append(LogSection(heading, text.strip("\n"), ""))
    return sections
