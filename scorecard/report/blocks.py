"""What a report is made of, whatever it is shown in. Text in a block is never markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

NOT_RUN = "not run"
# A terminal's colour for each outcome and each style of text.
COLOURS = {
    "pass": "green",
    "fail": "red",
    "regressed": "magenta",
    "error": "yellow",
    "pending": "cyan",
    "warning": "yellow",
    "code": "cyan",
    "bar": "green",
}
GLYPHS = {"pass": "✓", "fail": "✗", "regressed": "▼", "error": "!", "pending": "?", NOT_RUN: "·", "other": "~"}


class Span(NamedTuple):
    """A piece of text in one style.

    `style` is `strong`, `dim`, `code`, `name`, `attempt`, `bar`, `warning`, or for a glyph its key in GLYPHS.
    """

    text: str
    style: str = ""


Line = str | list[Span]


def line(*parts: Line | Span) -> list[Span]:
    """Join texts, spans and other lines into one line."""
    spans: list[Span] = []
    for part in parts:
        if isinstance(part, str):
            spans.append(Span(part))
        elif isinstance(part, Span):
            spans.append(part)
        else:
            spans += part
    return [span for span in spans if span.text]


def joined(separator: str, parts: Iterable[Line | Span]) -> list[Span]:
    return line(*[piece for part in parts for piece in (separator, part)][1:])


def plain(text: Line) -> str:
    return "".join(span.text for span in line(text))


def glyph(outcome: str) -> Span:
    known = outcome if outcome in GLYPHS else "other"
    return Span(GLYPHS[known], known)


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: Line


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Line]


@dataclass(frozen=True)
class Table:
    """Rows under headers.

    `layout` has a letter for each column: `l` left, `r` right, `w` wrapping, `u` last and free to go underneath.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[Line]]
    layout: str
    keys: int = 1  # how many columns say what a row is about

    def without_empty_columns(self) -> Table:
        kept = [index for index in range(len(self.layout)) if any(row[index] for row in self.rows)]
        return self.columns(kept or [0])

    def transposed(self, corner: str) -> Table:
        first, *rest = zip(self.headers, *self.rows, strict=True)
        return Table([corner, *map(plain, first[1:])], rest, "w" * len(first))

    def columns(self, kept: Sequence[int]) -> Table:
        return Table(
            self.headers and [self.headers[index] for index in kept],
            [[row[index] for index in kept] for row in self.rows],
            "".join(self.layout[index] for index in kept),
        )


@dataclass(frozen=True)
class Notes:
    """The user's own notes.md."""

    text: str


@dataclass(frozen=True)
class Commands:
    """What to type next, each with its purpose. They hold local paths, so only the terminal shows them."""

    items: Sequence[tuple[str, str]]


Block = Heading | Paragraph | Bullets | Table | Notes | Commands
