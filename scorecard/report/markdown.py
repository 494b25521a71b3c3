"""Blocks as Markdown, for a post, a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tabulate import tabulate

from scorecard.report.blocks import NOT_RUN, Block, Bullets, Heading, Line, Notes, Paragraph, Span, Table, line
from scorecard.util.text import printable

_EMOJI = {"pass": "✅", "fail": "❌", "regressed": "🔻", "error": "⚠️", "pending": "⏳", NOT_RUN: "▫️", "other": "❔"}
_MARKUP = re.compile(r"[\\`*\[\]<>&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARK = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= ))")


def as_markdown(blocks: Iterable[Block]) -> str:
    """Write blocks as Markdown, in which text from users and models stays text."""
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {_inline(text)}"
        case Paragraph(text):
            return _opening(text)
        case Bullets(items):
            return "\n".join(f"- {_opening(item)}" for item in items)
        case Table(headers, rows, layout) if rows:
            return tabulate(
                [[_cell(cell) for cell in row] for row in rows],
                [_cell(header) for header in headers] or [""] * len(layout),
                tablefmt="pipe",
                colalign=["right" if kind == "r" else "left" for kind in layout],
                disable_numparse=True,
            )
        case Notes(text):
            return _notes(printable(text))
    return ""


def _notes(text: str) -> str:
    """Notes are Markdown already. HTML could hide the rest of the report, so notes with any are shown as typed."""
    if re.search(r"<[A-Za-z/!?]", text):
        fence = _fence(text, 3)
        return f"{fence}\n{text}\n{fence}"
    return "\n".join(f"> {each}" if each else ">" for each in text.split("\n"))


def _opening(text: Line) -> str:
    return _LIST_MARK.sub(r"\1\\\2", _inline(text).lstrip())


def _cell(text: Line) -> str:
    return _inline(text).replace("|", "\\|")


def _inline(text: Line) -> str:
    return "".join(map(_span, line(text)))


def _span(span: Span) -> str:
    if span.style in _EMOJI:
        return _EMOJI[span.style]
    text = printable(span.text).replace("\n", " ")
    if span.style in ("code", "name", "attempt"):
        fence = _fence(text, 1)
        if "`" in text:
            text = f" {text} "
        return f"{fence}{text}{fence}"
    text = _MARKUP.sub(r"\\\g<0>", text)
    return f"**{text.strip()}**" if span.style == "strong" else text


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
