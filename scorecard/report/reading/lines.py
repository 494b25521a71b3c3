"""Text from anyone, as styled lines that a terminal shows and never obeys."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from scorecard.report.sections import split_patch
from scorecard.util.text import count, printable

FOLD_WIDTH = 400
_FEWEST_DIFF_LINES = 8
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_ITEM = re.compile(r" *(?:[-*+] |[0-9]+[.)] )?")
_OWN_LINE = re.compile(r" *(?:[-*+] |[0-9]+[.)] |[#>|]|[0-9]+:[0-9]|[A-Z]{4,}\b)| {4}|\s*$")
_ASCII = str.maketrans(dict(zip("─━│┃┌└·…↑↓✓✗▼", "-=||||-~^v+xv", strict=True)))
_MEASURER = Console(width=1000)


@dataclass(frozen=True)
class Line:
    """One styled line. When it wraps, `gutter` starts every row, and the later rows are indented by `hang`."""

    text: Text
    gutter: str = ""
    hang: int = 0


BLANK = Line(Text())


def safe(text: object, style: str = "") -> Text:
    """Make one line of any text, with its control characters spelled out."""
    return Text(printable(str(text)).replace("\n", "\\n").expandtabs(4), style)


def literal(text: str, style: str = "", gutter: str = "") -> list[Line]:
    return [Line(Text(row.expandtabs(4), style), gutter) for row in printable(text).removesuffix("\n").split("\n")]


def indented(lines: Iterable[Line], gutter: str) -> list[Line]:
    return [replace(line, gutter=gutter + line.gutter) for line in lines]


def folded(text: str, full: bool, style: str = "", gutter: str = "", *, head: int = 6, tail: int = 6) -> list[Line]:
    """Show the head and the tail of a long text, with the count of what lies between."""
    if full:
        return literal(text, style, gutter)

    def clipped(rows: list[str]) -> list[Line]:
        return literal("\n".join(map(_clipped, rows)) + "\n", style, gutter)

    rows = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    if (hidden := len(rows) - head - tail) <= 2:
        return clipped(rows)
    lines = [*clipped(rows[:head]), fold_mark(hidden, gutter)]
    if tail:
        lines += clipped(rows[-tail:])
    return lines


def fold_mark(hidden: int, gutter: str = "") -> Line:
    return Line(Text(f"… {count(hidden, 'line')} folded", "italic cyan"), gutter)


def _clipped(row: str) -> str:
    extra = len(row) - FOLD_WIDTH
    return f"{row[:FOLD_WIDTH]}… {extra:,} characters folded" if extra > 40 else row


def diff(patch: str, most: int | None = None) -> list[Line]:
    """Lay out a patch file by file, after a list of the files. The files share `most` lines, and the rest fold."""
    files = split_patch(patch)
    share = max(most // len(files), _FEWEST_DIFF_LINES) if most is not None and files else None
    titles = [Text.assemble(safe(file.name, "bold"), (f"  {file.summary}", "dim")) for file in files]
    lines: list[Line] = []
    if len(files) > 1:
        lines += [Line(title, "  ", 2) for title, file in zip(titles, files, strict=True) if file.name]
        lines.append(BLANK)
    folds = most is not None and sum(len(file.lines) for file in files) > most
    for title, file in zip(titles, files, strict=True):
        if file.name:
            lines.append(Line(title, "── "))
        shown = file.lines[:share] if folds else file.lines
        for row in shown:
            lines += literal(row, _DIFF_STYLES.get(row[:1], ""))
        if len(shown) < len(file.lines):
            lines.append(fold_mark(len(file.lines) - len(shown)))
    return lines


def prose(markdown: str, *, reflow: bool = True) -> list[Line]:
    """Lay out Markdown with every character kept, lightly coloured. `reflow` joins lines that an editor wrapped."""
    return [_prose_line(row, code) for row, code in prose_rows(markdown, reflow=reflow)]


def prose_rows(markdown: str, *, reflow: bool = True) -> list[tuple[str, bool]]:
    """Split Markdown into rows, each with whether it is code."""
    rows: list[tuple[str, bool]] = []
    fenced = joinable = False
    for row in printable(markdown).strip("\n").expandtabs(4).split("\n"):
        fence = row.lstrip().startswith(("```", "~~~"))
        code = fenced or fence or (row.startswith("    ") and not re.match(r" *(?:[-*+]|[0-9]+[.)]) ", row))
        if fence:
            fenced = not fenced
        if joinable and not code and not _OWN_LINE.match(row):
            rows[-1] = (f"{rows[-1][0]} {row.strip()}", False)
        else:
            rows.append((row, code))
        joinable = reflow and not code and 60 <= len(row) <= 130 and not row.startswith(("#", "|"))
    return rows


def _prose_line(row: str, code: bool) -> Line:
    text = Text(row)
    if code:
        text.style = "cyan"
    elif re.match("#{1,6} ", row):
        text.style = "bold"
    if not code and len(row) < 5000:  # wrapping a line takes time by the square of its styles
        text.highlight_regex(r"\*\*[^*]{1,300}\*\*", "bold")
        text.highlight_regex(r"`[^`]{1,300}`", "cyan")
    item = _ITEM.match(row)
    return Line(text, hang=item.end() if item else 0)


def wrapped(lines: Iterable[Line], width: int | None) -> Iterator[Text]:
    """Wrap lines into rows of at most `width` cells. None leaves lines whole, for a pipe."""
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
    """Give a row the escape codes for its styles, as far as the console takes them."""
    if console.color_system is None:
        return row.plain
    styled = ((part.text, part.style) for part in row.render(console))
    return "".join(
        (style.without_color if console.no_color else style).render(text) if style else text for text, style in styled
    )


def encodable(text: str, encoding: str | None, errors: str = "backslashreplace") -> str:
    """Fit text to a stream that is not UTF-8, with our rules and marks in ASCII."""
    if encoding is None or encoding.lower().startswith("utf"):
        return text
    return text.translate(_ASCII).encode(encoding, errors).decode(encoding)
