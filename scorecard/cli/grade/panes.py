"""Scrolling panes of text, which share a screen by what they need."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate

from rich.text import Text

from scorecard.report.reading.lines import Line, wrapped


class Pane:
    """A titled text that scrolls. `weight` is its claim on the rows, when they are too few for all."""

    def __init__(self, title: str, lines: Sequence[Line], weight: int = 1) -> None:
        self.title = title
        self.weight = weight
        self.sought = ""
        self._lines = lines
        self._rows: list[Text] = []
        self._starts = [0]  # each line's first row
        self._width = 0
        self._height = 1
        self._top = 0

    def show(self, lines: Sequence[Line]) -> None:
        """Put other lines in the pane, and stay at the same row."""
        top, width = self._top, self._width
        self._lines, self._width, self._starts = lines, 0, [0]
        self.needs(width or 80)
        self._top = min(top, len(self._rows))

    def needs(self, width: int) -> int:
        """The rows of its text at this width. After a resize, the same line is at the top."""
        if width != self._width:
            top_line = sum(start <= self._top for start in self._starts) - 1
            rows = [list(wrapped([line], width)) for line in self._lines]
            self._starts = [0, *accumulate(map(len, rows))]
            self._width, self._rows = width, [row for each in rows for row in each]
            self._top = self._starts[top_line]
        return len(self._rows)

    def scroll(self, key: str) -> None:
        page, end = max(self._height - 1, 1), max(len(self._rows) - self._height, 0)
        moves = {"up": -1, "down": 1, "pageup": -page, "pagedown": page, "home": -len(self._rows), "end": end}
        self._top = max(min(min(self._top, end) + moves[key], end), 0)

    def go_to(self, fits: Callable[[str], object], *, onward: bool = False) -> bool:
        """Bring to the top the first line that fits or, going `onward` and round, the next."""
        self.needs(self._width or 80)
        found = [start for start, line in zip(self._starts, self._lines, strict=False) if fits(line.text.plain)]
        if found:
            self._top = next((start for start in found if onward and start > self._top), found[0])
        return bool(found)

    def draw(self, width: int, height: int, *, focused: bool) -> list[Text]:
        """A title and `height` rows of text."""
        total, self._height = self.needs(width), height
        top = min(self._top, max(total - height, 0))
        below = total - top - height
        place = "".join([f" ↑ {top}" if top else "", f" ↓ {below} more" if below > 0 else ""])
        rule, style = ("━", "blue") if focused else ("─", "dim")
        title = Text.assemble((f"{rule * 2} ", style), (self.title, "bold blue" if focused else "bold"), " ")
        ending = f"{place} {rule * 2}" if place else ""
        title.append(rule * (width - title.cell_len - len(ending)) + ending, style)
        rows = [row.copy() for row in self._rows[top : top + height]]
        if self.sought:
            for row in rows:
                row.highlight_words([self.sought], "black on yellow", case_sensitive=False)
        return [title, *rows, *(Text() for _ in range(height - len(rows)))]


def draw_columns(columns: Sequence[Sequence[Pane]], focus: Pane, width: int, height: int) -> list[Text]:
    """Columns side by side, each a stack of panes, in exactly `height` rows."""
    gap = Text(" │ ", "dim")
    each = (width - len(gap) * (len(columns) - 1)) // len(columns)
    stacks = [_draw_stack(column, focus, each, height) for column in columns]
    for row in (row for stack in stacks[:-1] for row in stack):
        row.pad_right(each - row.cell_len)
    return [Text.assemble(*[part for row in rows for part in (gap, row)][1:]) for rows in zip(*stacks, strict=True)]


def _draw_stack(panes: Sequence[Pane], focus: Pane, width: int, height: int) -> list[Text]:
    if height < 3 * len(panes):
        panes = [focus if focus in panes else panes[0]]
    heights = dict.fromkeys(panes, 0)
    for _ in range(height - len(panes)):
        # Once all have their text, each but the last gets a blank row, and the last gets what is left.
        wanting = [pane for pane in panes if heights[pane] < pane.needs(width)]
        wanting = wanting or [pane for pane in panes if heights[pane] == pane.needs(width)] or [panes[-1]]
        heights[min(wanting, key=lambda pane: heights[pane] / (12 if pane is focus else pane.weight))] += 1
    return [row for pane in panes for row in pane.draw(width, heights[pane], focused=pane is focus)]
