"""Read a unified diff, from git or from `diff -u`, as editors and shells save it."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from scorecard.errors import SuiteError
from scorecard.util.text import decode_saved

CONTEXT = 3
_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_QUOTED = rb'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*"'
_HEADER = re.compile(
    rb"(new file mode|deleted file mode|new mode|old mode|index|\w*similarity index|\w+ from|\w+ to) (.+)"
)


@dataclass
class Hunk:
    line: int
    start: int  # of `old` in the file, from 0
    rows: list[tuple[bytes, bytes]] = field(default_factory=list)  # a sign and a line


@dataclass
class FilePatch:
    old: str | None = None  # None for a new file, as `new` is for a deleted one
    new: str | None = None
    git: bool = False
    copy: bool = False
    mode: bytes = b""
    hunks: list[Hunk] = field(default_factory=list)


def parse(patch: bytes) -> list[FilePatch]:
    """Read each file's changes from a patch, with the names still as written."""
    return list(_parse(_as_meant(patch)))


def _as_meant(patch: bytes) -> bytes:
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return decode_saved(patch).encode()
    patch = patch.removeprefix(codecs.BOM_UTF8)
    # A diff of CRLF files has plain ends on its own lines, so those tell whether the whole was converted.
    ends = re.search(rb"(?<![^\r\n])(?:\+\+\+|diff --git) [^\r\n]*(\r*\n|\r)", patch)
    return patch.replace(ends[1], b"\n") if ends and ends[1] != b"\n" else patch


def split_lines(data: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def _parse(patch: bytes) -> Iterator[FilePatch]:
    lines = [line if line.endswith(b"\n") else line + b"\n" for line in split_lines(patch)]
    file, at, in_header = None, 0, False
    while at < len(lines):
        line, at = lines[at].rstrip(b"\r\n"), at + 1
        if line.startswith(b"diff --git "):
            if file:
                yield file
            file, in_header = FilePatch(*_git_names(line[11:]), git=True), True
        elif line.startswith(b"--- ") and at < len(lines) and lines[at].startswith(b"+++ "):
            if not (file and in_header):
                if file:
                    yield file
                file = FilePatch()
            file.old, file.new = _name(line[4:]), _name(lines[at][4:])
            at += 1
            in_header = False
        elif line.startswith(b"@@") and file:
            at, in_header = _read_hunk(lines, at, file), False
        elif (
            line.startswith(b"GIT binary patch")
            or (in_header and line.startswith(b"Files "))
            or re.fullmatch(rb"Binary files .+ differ", line)
        ):
            raise SuiteError(
                f"Line {at} of the patch is for a huge or binary file. Give the answer as a folder or a script."
            )
        elif file and in_header and (header := _HEADER.fullmatch(line)):
            _read_header(header[1], header[2], file)
        elif file and file.hunks and line[:1] in (b"+", b"-") and line.rstrip() not in (b"--", b"---"):
            raise SuiteError(f"Line {at} of the patch is outside any hunk: the counts after `@@` are too low.")
        elif line == b"-- ":
            if file:
                yield file
            file = None  # a mail's signature, and perhaps another mail
    if file:
        yield file


def _read_header(key: bytes, value: bytes, file: FilePatch) -> None:
    if key == b"new mode":
        file.mode = value.strip()
    elif key == b"new file mode":
        file.mode = value.strip()
        file.old = None
    elif key == b"deleted file mode":
        file.new = None
    elif key in (b"rename from", b"copy from"):
        file.old, file.copy = f"a/{_name(value)}", key == b"copy from"
    elif key in (b"rename to", b"copy to"):
        file.new = f"b/{_name(value)}"


def _read_hunk(lines: list[bytes], at: int, file: FilePatch) -> int:
    header = _HUNK.match(lines[at - 1])
    if not header:
        raise SuiteError(f"Line {at} of the patch should read like `@@ -1,3 +1,4 @@`.")
    old, new = int(header[2] or 1), int(header[3] or 1)
    # A hunk with no old lines names the line before it, and any other its own first line.
    start = max(int(header[1]) - 1, 0) if old else int(header[1])
    hunk = Hunk(at, start)
    file.hunks.append(hunk)
    while old or new or (at < len(lines) and lines[at].startswith(b"\\")):
        line = lines[at] if at < len(lines) else b"\n"  # editors trim blank context, at the end and within
        sign, text = (b" ", line) if line in (b"\n", b"\r\n") else (line[:1], line[1:])
        if sign == b"\\" and hunk.rows:
            hunk.rows[-1] = hunk.rows[-1][0], hunk.rows[-1][1].removesuffix(b"\n")
        else:
            if sign != b"+":
                old -= 1
            if sign != b"-":
                new -= 1
            if sign not in b" +-" or min(old, new) < 0 or at >= len(lines) + CONTEXT:
                raise SuiteError(f"The hunk at line {hunk.line} of the patch does not have the lines that it counts.")
            hunk.rows.append((sign, text))
        at += 1
    return at


def _name(text: bytes) -> str | None:
    if quoted := re.match(_QUOTED, text):
        return os.fsdecode(quoted[0][1:-1].decode("unicode_escape").encode("latin-1"))
    name, _, time = text.rstrip(b" \r\n").partition(b"\t")
    absent = re.match(rb"1970-01-01 00:00:00(\.0+)? \+0000", time)  # how `diff -N` says so
    return None if name == b"/dev/null" or absent else os.fsdecode(name)


def _git_names(text: bytes) -> tuple[str | None, str | None]:
    """Where the names differ, later lines give them again. Otherwise the middle is the one sure place to split."""
    return _name(text[: len(text) // 2]), _name(text[len(text) // 2 + 1 :])
