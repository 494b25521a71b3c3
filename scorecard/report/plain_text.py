"""Blocks as text for a terminal or a log, in any width and encoding."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import zip_longest

import click
from rich.cells import cell_len, chop_cells

from scorecard.report.blocks import (
    COLOURS,
    Block,
    Bullets,
    Commands,
    Heading,
    Line,
    Notes,
    Paragraph,
    Span,
    Table,
    line,
)
from scorecard.util.text import printable

ASCII_SYMBOLS = {"✓": "+", "✗": "x", "▼": "R", "·": ".", "█": "#", "░": "-", "×": "x", "–": "-", "•": "*", "│": "|"}
_GAP = "  "
_NARROWEST_COLUMN = 18
_WIDEST_PROSE = 100


class TextLayout:
    def __init__(self, colour: bool = False, width: int | None = None, encoding: str | None = None) -> None:
        self._colour = colour
        self._width = max(width or shutil.get_terminal_size((80, 24)).columns, 40)
        self._encoding = encoding or getattr(sys.stdout, "encoding", None) or "utf-8"
        drawable = "?" not in "".join(ASCII_SYMBOLS).encode(self._encoding, "replace").decode(self._encoding)
        self._symbols = {} if drawable else str.maketrans(ASCII_SYMBOLS)

    def show(self, blocks: Iterable[Block]) -> str:
        """Write blocks as text, with a blank line between them but not after a heading."""
        lines: list[str] = []
        under_heading = True
        for block in blocks:
            if shown := list(self._block(block)):
                lines += shown if under_heading else ["", *shown]
                under_heading = isinstance(block, Heading)
        return "".join(each.rstrip(" ") + "\n" for each in lines)

    def _block(self, block: Block) -> Iterator[str]:
        match block:
            case Heading(text):
                yield from self._prose([Span(text, "strong")])
            case Paragraph(text):
                yield from self._prose(text)
            case Bullets(items):
                for item in items:
                    yield from self._prose(item, "• ", "  ")
            case Notes(text):
                for each in text.split("\n"):
                    yield from self._prose(each, "│ ", "│ ")
            case Table():
                yield from self._table(block)
            case Commands(items) if items:
                yield from self._prose([Span("Next", "strong")])
                for purpose, command in items:
                    yield from self._prose([Span(purpose, "dim")])
                    yield "  " + self._paint(self._safe([Span(command, "code")]))  # whole, so that it can be copied

    def _prose(self, text: Line, first: str = "", rest: str = "") -> Iterator[str]:
        for number, row in enumerate(_wrap(self._safe(text), min(self._width, _WIDEST_PROSE) - len(first))):
            yield (rest if number else first).translate(self._symbols) + self._paint(row)

    def _table(self, table: Table) -> Iterator[str]:
        rows = [[self._safe(cell) for cell in row] for row in table.rows]
        if table.headers:
            rows.insert(0, [self._safe([Span(header, "dim")]) for header in table.headers])
        natural = [max(map(_length, column)) for column in zip(*rows, strict=True)]
        under = table.layout.endswith("u") and sum(natural) + len(_GAP) * (len(natural) - 1) > self._width
        if under:
            natural.pop()
        least = [
            min(width, _NARROWEST_COLUMN) if kind == "w" else width
            for width, kind in zip(natural, table.layout, strict=False)
        ]
        for number, columns in enumerate(self._column_groups(least, table.keys)):
            widths = {index: natural[index] for index in columns}
            while sum(widths.values()) + len(_GAP) * (len(columns) - 1) > self._width:
                if not (roomy := [index for index in columns if widths[index] > least[index]]):
                    break
                widths[max(roomy, key=widths.__getitem__)] -= 1
            if number:
                yield ""
            for row in rows:
                for parts in zip_longest(*(_wrap(row[index], widths[index]) for index in columns), fillvalue=None):
                    cells = zip(parts, columns, strict=True)
                    yield _GAP.join(self._pad(part or [], widths[index], table.layout[index]) for part, index in cells)
                if under and row is not rows[0]:
                    yield from (_GAP + self._paint(part) for part in _wrap(row[-1], self._width - len(_GAP)))

    def _column_groups(self, widths: list[int], keys: int) -> list[list[int]]:
        """A table that is too wide goes on below, with its key columns again."""
        if not widths:
            return []
        groups = [[0]]
        for index in range(1, len(widths)):
            needed = sum(widths[each] + len(_GAP) for each in groups[-1]) + widths[index]
            if needed > self._width and len(groups[-1]) > keys:
                groups.append(list(range(keys)))
            groups[-1].append(index)
        return groups

    def _pad(self, spans: list[Span], width: int, kind: str) -> str:
        space = " " * (width - _length(spans))
        return space + self._paint(spans) if kind == "r" else self._paint(spans) + space

    def _safe(self, text: Line) -> list[Span]:
        spans = []
        for span in line(text):
            shown = printable(span.text).replace("\n", " ").replace("\t", "    ").translate(self._symbols)
            spans.append(Span(shown.encode(self._encoding, "backslashreplace").decode(self._encoding), span.style))
        return spans

    def _paint(self, spans: list[Span]) -> str:
        return "".join(_styled(span) if self._colour and span.style else span.text for span in spans)


def _styled(span: Span) -> str:
    if span.style in ("dim", "not run"):
        return click.style(span.text, dim=True)
    if span.style == "strong":
        return click.style(span.text, bold=True)
    return click.style(span.text, fg=COLOURS[span.style]) if span.style in COLOURS else span.text


def _length(spans: list[Span]) -> int:
    return sum(len(span.text) if span.text.isascii() else cell_len(span.text) for span in spans)


def _wrap(spans: list[Span], width: int) -> list[list[Span]]:
    if _length(spans) <= width:
        return [spans]
    rows: list[list[Span]] = [[]]
    for space, word in _words(spans, width):
        if rows[-1] and _length([*rows[-1], *space, *word]) > width:
            rows.append([])
        rows[-1] += [*space, *word] if rows[-1] else word
    return rows


def _words(spans: list[Span], width: int) -> Iterator[tuple[list[Span], list[Span]]]:
    """Each word with the space before it. One that is wider than a row is cut, unless it is an attempt's name."""
    space: list[Span] = []
    word: list[Span] = []
    for text, style in spans:
        for token in re.findall(r" +|[^ ]+", text):
            pieces = [token] if style == "attempt" or token[0] == " " else chop_cells(token, width)
            for piece in pieces:
                if word and (piece[0] == " " or _length([*word, Span(piece)]) > width):
                    yield space, word
                    space, word = [], []
                if piece[0] == " ":
                    space.append(Span(piece, style))
                else:
                    word.append(Span(piece, style))
    if word:
        yield space, word
