"""Records an attempt's events, and holds the attempt to its limits on time, steps and money."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol, Self

from scorecard.errors import Cancelled, LimitReached
from scorecard.meter.clock import Clock
from scorecard.meter.purse import Purse
from scorecard.meter.recorder import Recorder
from scorecard.records import Json
from scorecard.transcript.totals import Totals

__all__ = ["CallMeter", "Meter", "Purse", "Totals"]


class CallMeter(Protocol):
    """The part of a meter that one call to a provider needs. The gateway has one of its own."""

    totals: Totals
    purse: Purse
    name: str
    timeout: float

    @property
    def remaining(self) -> float: ...

    def admit(self, model: str, thread: str | None = None) -> None: ...

    def record(self, kind: str, **fields: Any) -> None: ...

    def refund(self, seconds: float) -> None: ...

    def wait(self, seconds: float) -> None: ...


class Meter:
    """An agent's view of its attempt's transcript, clock and purse. Any thread may use it."""

    def __init__(
        self,
        write: Callable[[Json], None],
        *,
        timeout: float = math.inf,
        max_steps: int | None = None,
        budget: float | None = None,
        purse: Purse | None = None,
        name: str = "",
    ) -> None:
        self.name = name  # of the attempt, for the display
        self.timeout = timeout
        self.budget = budget
        self.purse = purse or Purse()
        self._clock = Clock()
        self._recorder = Recorder(write, self._clock)
        self.totals = self._recorder.totals
        self.max_steps = max_steps
        self._rewrite_reply: Callable[[Json], Json] | None = None

    def record(self, kind: str, **fields: Any) -> None:
        """Append an event to the transcript, and pay its cost. docs/archive.md lists the events."""
        if kind == "reply" and self._rewrite_reply:
            fields = self._rewrite_reply(fields)
        self.purse.pay(fields.get("cost_usd") or 0.0)
        if kind == "reply":
            self.purse.pacing.pay(self.name, fields.get("cost_usd") or 0.0)
        self._recorder.append(kind, fields)

    def rewriting_replies(self, rewrite: Callable[[Json], Json]) -> Self:
        """Return a meter for the same attempt that passes each reply's fields through `rewrite` as it records them."""
        view = copy.copy(self)
        view._rewrite_reply = rewrite
        return view

    def admit(self, model: str, thread: str | None = None) -> None:
        """Record a request to a provider, or raise if a limit forbids it. One `reply` or `failure` must follow."""
        while self.purse.pacing.must_give_way(self.name, self.purse.left):
            self.wait(0.05)
        with self._recorder.lock:
            self.check_time()
            if self.max_steps is not None and self.totals.replies + self.totals.unanswered >= self.max_steps:
                raise LimitReached("max_steps")
            cost = self.totals.spend.cost_usd
            if self.budget is not None and cost is not None and cost >= self.budget:
                raise LimitReached("budget")
            if self.purse.empty:
                raise Cancelled
            self.record("request", model=model, thread=thread)

    def check_time(self) -> None:
        """Raise Cancelled if the run is stopping, and LimitReached if the agent's time is up."""
        if self.purse.stopping.is_set():
            raise Cancelled
        if self.remaining <= 0:
            raise LimitReached("timeout")

    @property
    def elapsed(self) -> float:
        """The agent's own seconds, which leave out pauses and refunds."""
        return self._clock.elapsed

    @property
    def remaining(self) -> float:
        """The seconds that the agent has left."""
        return self.timeout - self.elapsed

    def paused(self) -> AbstractContextManager[None]:
        """Stop the agent's clock, while it waits for something that is not its doing."""
        return self._clock.paused()

    def refund(self, seconds: float) -> None:
        """Give back the seconds just past, which turned out not to be the agent's, as when the provider failed."""
        self._clock.refund(seconds)

    def wait(self, seconds: float) -> None:
        """Sleep off the clock, unless the run stops first."""
        with self.paused():
            if self.purse.stopping.wait(seconds):
                raise Cancelled
