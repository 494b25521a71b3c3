"""What `check` is doing, on stderr: a live row for each task on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from scorecard.cli import common
from scorecard.util.text import duration, printable

REMINDER_SECONDS = 20.0


class StepLines:
    """Says each step as it begins, and again while it lasts."""

    def __init__(self) -> None:
        self._under_way: dict[str, tuple[str, float]] = {}

    def say(self, message: str) -> None:
        common.say(message)

    def step(self, task: str, doing: str | None) -> None:
        """Note what is being done to a task, or with None, that it is finished."""
        self._note(task, doing)
        if doing:
            self.say(f"{task}: {doing}")

    def remind(self) -> None:
        for line in self.rows(longer_than=REMINDER_SECONDS):
            self.say(line)

    def rows(self, longer_than: float = 0.0) -> list[str]:
        now = time.monotonic()
        steps = self._under_way.copy().items()
        return [f"{task}: {doing} ({duration(now - at)})" for task, (doing, at) in steps if now - at >= longer_than]

    def _note(self, task: str, doing: str | None) -> None:
        if doing:
            self._under_way[task] = (doing, time.monotonic())
        else:
            self._under_way.pop(task, None)


class LiveSteps(StepLines):
    """Keeps the steps under way at the foot of a terminal, with their times running."""

    def __init__(self) -> None:
        super().__init__()
        self.live = Live(
            console=Console(stderr=True), get_renderable=self._picture, transient=True, redirect_stdout=False
        )

    def say(self, message: str) -> None:
        with suppress(OSError):
            self.live.console.print(Text(printable(message)), soft_wrap=True)

    def step(self, task: str, doing: str | None) -> None:
        self._note(task, doing)

    def _picture(self) -> Text:
        return Text("\n".join(self.rows()), style="dim", no_wrap=True, overflow="ellipsis")


@contextmanager
def step_display() -> Iterator[StepLines]:
    """Give the display that suits stderr."""
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        steps = LiveSteps()
        with steps.live:
            yield steps
        return
    lines, finished = StepLines(), threading.Event()

    def remind() -> None:
        while not finished.wait(REMINDER_SECONDS):
            lines.remind()

    threading.Thread(target=remind, daemon=True).start()
    try:
        yield lines
    finally:
        finished.set()
