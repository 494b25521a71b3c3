"""The progress of `mine`, on stderr: a line for each commit's fate, and on a terminal what is under way."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from scorecard.authoring.mining.history import Candidate
from scorecard.authoring.mining.miner import Funnel, MinedTask, RejectedCommit
from scorecard.cli import common
from scorecard.util.text import count, duration, printable


class MiningLines:
    """Plain lines, for a log."""

    def __init__(self) -> None:
        self.funnel: Funnel | None = None
        self.under_way: dict[Candidate, tuple[str, float]] = {}

    def begin(self, funnel: Funnel) -> None:
        self.funnel = funnel

    def say(self, message: str) -> None:
        common.say(message)

    def step(self, candidate: Candidate, doing: str) -> None:
        if candidate not in self.under_way:
            self._announce(candidate)
        _, began = self.under_way.get(candidate, ("", time.monotonic()))
        self.under_way[candidate] = doing, began

    def made(self, candidate: Candidate, task: MinedTask, notes: tuple[str, ...]) -> None:
        tests = "exit status only"
        if task.to_fix is not None:
            tests = f"{task.to_fix:,} to fix, {task.to_keep:,} to keep"
        size = f"{count(candidate.lines or 0, 'line')} in {count(len(candidate.source_paths), 'file')}"
        self._ended(candidate, "proven", "green", " ".join([f"{task.id}: {size}; {tests}.", *notes]))

    def rejected(self, candidate: Candidate, rejection: RejectedCommit) -> None:
        self._ended(candidate, rejection.reason, "yellow", " ".join(rejection.detail.split()))

    def _announce(self, candidate: Candidate) -> None:
        self.say(f"Trying {_named(candidate)}")

    def _ended(self, candidate: Candidate, fate: str, colour: str, detail: str) -> None:
        _, began = self.under_way.pop(candidate)
        self.say(f"{candidate.commit.hash[:7]} {fate} ({duration(time.monotonic() - began)}): {detail[:400]}")


class MiningPanel(MiningLines):
    """Shows mining on a terminal.

    Each fate scrolls by above the commits that are being tried, which are redrawn in place.
    """

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._began = time.monotonic()
        self.live = Live(
            console=self._console,
            get_renderable=self._draw,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
        )

    def begin(self, funnel: Funnel) -> None:
        super().begin(funnel)
        self.live.start(refresh=True)

    def say(self, message: str) -> None:
        with suppress(OSError):
            self._console.print(printable(message), style="dim", soft_wrap=True)

    def _announce(self, candidate: Candidate) -> None:
        """The panel shows it."""

    def _ended(self, candidate: Candidate, fate: str, colour: str, detail: str) -> None:
        self.under_way.pop(candidate)
        with suppress(OSError):
            for line in (_row((f"{fate:<15}", colour), _named(candidate)), _row(" " * 15, (printable(detail), "dim"))):
                self._console.print(line, no_wrap=True, overflow="ellipsis")

    def _draw(self) -> Group:
        if self.funnel is None:
            return Group()
        now, funnel = time.monotonic(), self.funnel
        rows = [Text()]
        for candidate, (doing, began) in self.under_way.copy().items():
            rows.append(_row((f"{'trying':<15}", "cyan"), _named(candidate)))
            rows.append(_row(" " * 15, (f"{doing} ({duration(now - began)})", "dim")))
        tried = len(funnel.tasks) + len(funnel.rejected)
        totals = f"   {tried:,} tried, {count(funnel.history.read, 'commit')} read, {duration(now - self._began)}"
        rows.append(_row((f"{funnel.total:,} of {count(funnel.wanted, 'task')}", "bold"), totals))
        return Group(*rows)


@contextmanager
def mining_display() -> Iterator[MiningLines]:
    """Give the display that suits standard error, and clear it at the end."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield MiningLines()
        return
    panel = MiningPanel()
    try:
        yield panel
    finally:
        with suppress(OSError):
            panel.live.stop()


def _named(candidate: Candidate) -> str:
    return printable(f"{candidate.commit.hash[:7]} {candidate.commit.subject[:100]}")


def _row(*pieces: str | tuple[str, str]) -> Text:
    return Text.assemble(*pieces, no_wrap=True, overflow="ellipsis")
