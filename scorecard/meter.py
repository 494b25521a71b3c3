"""Records an attempt's events, adds them up, and holds the attempt to its limits."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from scorecard.errors import Cancelled, LimitReached
from scorecard.records import BUCKETS, SCHEMA, Json, Spend, Tokens


class Totals:
    """What a transcript adds up to. The same code counts a live attempt and an archived one."""

    def __init__(self, events: Iterable[Json] = ()) -> None:
        self.replies = 0
        self.turns = 0
        self.tool_calls: Counter[str] = Counter()
        self.warnings: list[str] = []
        self.unanswered = 0
        self._spend = Spend()
        self._unpriced = False
        for event in events:
            self.add(event)

    def add(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "request":
            self.unanswered += 1
        elif kind == "warning" and event["text"] not in self.warnings:
            self.warnings.append(event["text"])
        elif kind in ("reply", "failure"):
            self.unanswered -= 1
            tokens = Tokens(*((event.get("tokens") or {}).get(name) for name in BUCKETS))
            # A failure is free unless it came with usage, or `billed` says that it may have been charged unseen.
            billed = kind == "reply" or bool(event.get("billed"))
            unseen = bool(event.get("partial")) or (billed and tokens.total is None)
            self._spend += Spend(tokens, event.get("cost_usd"), unseen)
            self._unpriced |= tokens.total is not None and event.get("cost_usd") is None
        if kind == "reply":
            names = [str(call.get("name")) for call in event.get("calls") or ()]
            self.replies += 1
            self.turns += len(names) + bool((event.get("text") or "").strip())
            self.tool_calls.update(names)

    @property
    def spend(self) -> Spend:
        partly_priced = self._unpriced and self._spend.cost_usd is not None
        return replace(self._spend, partial=self._spend.partial or self.unanswered > 0 or partly_priced)


class Purse:
    """What all the attempts of one command share: the total budget, and the order to stop."""

    def __init__(self, budget: float | None = None, spent: float = 0.0) -> None:
        self.budget = budget
        self.spent = spent
        self.stopping = threading.Event()
        self._lock = threading.Lock()

    def pay(self, cost: float) -> None:
        with self._lock:
            self.spent += cost

    @property
    def empty(self) -> bool:
        return self.budget is not None and self.spent >= self.budget


class Meter:
    """Safe to use from several threads. docs/archive.md lists the events."""

    def __init__(
        self,
        write: Callable[[Json], None],
        *,
        timeout: float = math.inf,
        max_steps: int | None = None,
        budget: float | None = None,
        purse: Purse | None = None,
    ) -> None:
        self.totals = Totals()
        self.budget = budget
        self.purse = purse or Purse()
        self._write = write
        self._timeout = timeout
        self._max_steps = max_steps
        self._lock = threading.RLock()
        self._began = time.monotonic()
        self._pauses = 0
        self._paused_at = 0.0
        self._paused_for = 0.0

    def record(self, kind: str, **fields: Any) -> None:
        """Append an event. A `thread` of None, which is the main conversation, is left out."""
        if fields.get("thread") is None:
            fields.pop("thread", None)
        with self._lock:
            event = {"schema": SCHEMA, "type": kind, "t": round(time.monotonic() - self._began, 3), **fields}
            self.totals.add(event)
            self.purse.pay(event.get("cost_usd") or 0.0)
            self._write(event)

    def admit(self, model: str, thread: str | None = None) -> None:
        """Call before each request to a provider, and answer it with one `reply` or `failure` event."""
        with self._lock:
            self.check_time()
            if self._max_steps is not None and self.totals.replies + self.totals.unanswered >= self._max_steps:
                raise LimitReached("max_steps")
            cost = self.totals.spend.cost_usd
            if self.budget is not None and cost is not None and cost >= self.budget:
                raise LimitReached("budget")
            if self.purse.empty:
                raise Cancelled
            self.record("request", model=model, thread=thread)

    def check_time(self) -> None:
        if self.purse.stopping.is_set():
            raise Cancelled
        if self.remaining <= 0:
            raise LimitReached("timeout")

    @property
    def elapsed(self) -> float:
        """The agent's own time, which leaves out pauses."""
        with self._lock:
            return (self._paused_at if self._pauses else time.monotonic()) - self._began - self._paused_for

    @property
    def remaining(self) -> float:
        return self._timeout - self.elapsed

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the agent's clock, while it waits for something that is not its doing."""
        with self._lock:
            if not self._pauses:
                self._paused_at = time.monotonic()
            self._pauses += 1
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self._paused_for += time.monotonic() - self._paused_at

    def refund(self, seconds: float) -> None:
        """Give back time that turned out not to be the agent's, such as a request that the provider failed."""
        with self._lock:
            self._paused_for += seconds

    def wait(self, seconds: float) -> None:
        """Sleep off the clock, unless the run stops first."""
        with self.paused():
            if self.purse.stopping.wait(seconds):
                raise Cancelled
