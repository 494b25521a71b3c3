"""The grid of a run in progress, redrawn in place."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from scorecard.cli.progress_lines import Lines
from scorecard.meter import Purse
from scorecard.records import OUTCOMES, Attempt, Run
from scorecard.report.blocks import COLOURS, GLYPHS, NOT_RUN
from scorecard.report.plain_text import ASCII_SYMBOLS
from scorecard.util.text import duration, printable

_MOST_REPETITIONS = 16  # drawn one by one; more are counted
_SLOW_CALL = 10  # seconds
_MOST_SLOW_CALLS = 3


class LiveGrid(Lines):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        unicode = self._console.encoding.startswith("utf")
        self._glyphs = (
            GLYPHS if unicode else {state: ASCII_SYMBOLS.get(glyph, glyph) for state, glyph in GLYPHS.items()}
        )
        self._spinner = "⠋⠙⠸⠴⠦⠇" if unicode else "|/-\\"
        self._live = Live(
            console=self._console,
            get_renderable=self._draw,
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
        )

    def __enter__(self) -> LiveGrid:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self._live.stop()

    def say(self, message: str) -> None:
        with suppress(OSError):
            self._console.print(printable(message), soft_wrap=True)

    def begin(self, runs: Sequence[Run], kept: Sequence[Attempt], purse: Purse) -> None:
        super().begin(runs, kept, purse)
        self._live.start(refresh=True)

    def announce(self, attempt: Attempt) -> None:
        """The grid shows it."""

    def _draw(self) -> Group:
        states = self.states.copy()
        grid = Table(box=None, padding=(0, 3, 0, 0), show_header=len(self.runs) > 1, header_style="dim")
        grid.add_column(no_wrap=True, max_width=32)
        for run in self.runs:
            grid.add_column(Text(run.id[16:]), no_wrap=True)
        tasks = list(dict.fromkeys(task.id for run in self.runs for task in run.tasks))
        waits = [Text(printable(line), "yellow") for line in self.purse.holds.lines()] + self._slow_calls()
        room = max(self._console.height - 6 - len(waits), 3)
        if len(tasks) > room:  # follow the attempts that are under way
            busy = {name.split("/")[1] for name, state in states.items() if state == "running"}
            first = next((place for place, task in enumerate(tasks) if task in busy), 0)
            tasks = tasks[max(0, min(first - room // 2, len(tasks) - room)) :][:room]
        for task in tasks:
            cells = (
                [states.get(f"{run.id}/{task}/rep{n + 1}", NOT_RUN) for n in range(run.repeat)] for run in self.runs
            )
            grid.add_row(Text(task), *map(self._cell, cells))
        counts = Counter(states.values())
        legend = [Text.assemble(self._glyph(each), f" {counts[each]} {each}") for each in OUTCOMES if counts[each]]
        return Group(Text(), grid, Text(), Text("  ").join([Text(self.status(), "bold"), *legend]), *waits)

    def _slow_calls(self) -> list[Text]:
        lines = []
        for call in sorted(self.purse.calls.copy(), key=lambda call: call.began)[:_MOST_SLOW_CALLS]:
            seconds = time.monotonic() - call.began
            if seconds >= _SLOW_CALL:
                name = call.attempt[16:] if len(self.runs) > 1 else call.attempt.partition("/")[2]
                line = printable(f"{name}: {duration(seconds)} into a call, {call.doing}")
                lines.append(Text(line, "dim", no_wrap=True, overflow="ellipsis"))
        return lines

    def _cell(self, states: list[str]) -> Text:
        if len(states) <= _MOST_REPETITIONS:
            return Text(" ").join(map(self._glyph, states))
        return Text(" ").join(Text.assemble(self._glyph(state), str(n)) for state, n in Counter(states).items())

    def _glyph(self, state: str) -> Text:
        if state == "running":
            return Text(self._spinner[int(time.monotonic() * 5) % len(self._spinner)], "cyan")
        return Text(self._glyphs.get(state, self._glyphs["other"]), COLOURS.get(state, "dim"))
