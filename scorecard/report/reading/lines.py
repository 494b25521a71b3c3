"""Text from anyone, as styled lines that a terminal shows and never obeys."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from scorecard.util.text import count, printable

FOLD_WIDTH = 400
_DIFF_STYLES = (("diff ", "bold"), ("+++", "bold"), ("---", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))
_ITEM = re.compile(r" *(?:[-*+] |[0-9]+[.)] )?")
_OWN_LINE = re.compile(r" *(?:[-*+] |[0-9]+[.)] |[#>|]|[0-9]+:[0-9]|[A-Z]{4,}\b)| {4}|\s*$")
_ASCII = str.maketrans(dict(zip("─━│┃┌└·…↑↓✓✗▼", "-=||||-~^v+xv", strict=True)))
_MEASURER = Console(width=1000)


@dataclass(frozen=True)
class Line:
    """When it wraps, `gutter` starts every row, and the later rows are indented by `hang`."""

    text: Text
    gutter: str = ""
    hang: int = 0


BLANK = Line(Text())


def safe(text: object, style: str = "") -> Text:
    """One line."""
    return Text(printable(str(text)).replace("\n", "\\n").expandtabs(4), style)


def literal(text: str, style: str = "", gutter: str = "") -> list[Line]:
    return [Line(Text(row.expandtabs(4), style), gutter) for row in printable(text).removesuffix("\n").split("\n")]


def indented(lines: Iterable[Line], gutter: str) -> list[Line]:
    return [replace(line, gutter=gutter + line.gutter) for line in lines]


def folded(text: str, full: bool, style: str = "", gutter: str = "", *, head: int = 6, tail: int = 6) -> list[Line]:
    """The head and the tail of a long text, with the count of what lies between."""
    if full:
        return literal(text, style, gutter)

    def clipped(rows: list[str]) -> list[Line]:
        return literal("\n".join(map(_clipped, rows)) + "\n", style, gutter)

    rows = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    if (hidden := len(rows) - head - tail) <= 2:
        return clipped(rows)
    return [*clipped(rows[:head]), fold_mark(hidden, gutter), *(clipped(rows[-tail:]) if tail else ())]


def fold_mark(hidden: int, gutter: str = "") -> Line:
    return Line(Text(f"… {count(hidden, 'line')} folded", "italic cyan"), gutter)


def _clipped(row: str) -> str:
    extra = len(row) - FOLD_WIDTH
    return f"{row[:FOLD_WIDTH]}… {extra:,} characters folded" if extra > 40 else row


def diff(patch: str) -> list[Line]:
    lines = literal(patch)
    for line in lines:
        line.text.style = next((style for start, style in _DIFF_STYLES if line.text.plain.startswith(start)), "")
    return lines


def prose(markdown: str, *, reflow: bool = True) -> list[Line]:
    """Markdown with every character kept, lightly coloured. `reflow` joins the lines that an editor wrapped."""
    rows: list[tuple[str, bool]] = []  # each with whether it is code
    fenced = joinable = False
    for row in printable(markdown).strip("\n").expandtabs(4).split("\n"):
        fence = row.lstrip().startswith(("```", "~~~"))
        code = fenced or fence or (row.startswith("    ") and not re.match(r" *(?:[-*+]|[0-9]+[.)]) ", row))
        fenced ^= fence
        if joinable and not code and not _OWN_LINE.match(row):
            rows[-1] = (f"{rows[-1][0]} {row.strip()}", False)
        else:
            rows.append((row, code))
        joinable = reflow and not code and 60 <= len(row) <= 130 and not row.startswith(("#", "|"))
    return [_prose_line(row, code) for row, code in rows]


def _prose_line(row: str, code: bool) -> Line:
    text = Text(row, "cyan" if code else "bold" if re.match("#{1,6} ", row) else "")
    if not code and len(row) < 5000:  # wrapping a line takes time by the square of its styles
        text.highlight_regex(r"\*\*[^*]{1,300}\*\*", "bold")
        text.highlight_regex(r"`[^`]{1,300}`", "cyan")
    item = _ITEM.match(row)
    return Line(text, hang=item.end() if item else 0)


def wrapped(lines: Iterable[Line], width: int | None) -> Iterator[Text]:
    """Rows of at most `width` cells. None leaves lines whole, for a pipe."""
    for line in lines:
        gutter = Text(line.gutter, "dim")
        room = max((width or 0) - cell_len(line.gutter), 8)
        if width is None or line.text.cell_len <= room:
            yield Text.assemble(gutter, line.text)
            continue
        hang = min(line.hang, room // 2)
        lead, rest = line.text[:hang], line.text[hang:]
        for row in rest.wrap(_MEASURER, room - hang, overflow="fold"):
            row.rstrip()
            yield Text.assemble(gutter, lead, row)
            lead = Text(" " * hang)


def painted(row: Text, console: Console) -> str:
    """A row with the escape codes for its styles, as far as the console takes them."""
    if console.color_system is None:
        return row.plain
    styled = ((part.text, part.style) for part in row.render(console))
    return "".join(
        (style.without_color if console.no_color else style).render(text) if style else text for text, style in styled
    )


def encodable(text: str, encoding: str | None, errors: str = "backslashreplace") -> str:
    """For a stream that is not UTF-8, with our rules and marks in ASCII."""
    if encoding is None or encoding.lower().startswith("utf"):
        return text
    return text.translate(_ASCII).encode(encoding, errors).decode(encoding)
