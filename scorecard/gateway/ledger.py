"""The gateway's account of an attempt, which stands between its many threads and the attempt's meter."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from scorecard.errors import Cancelled, ProviderError
from scorecard.meter import Meter
from scorecard.records import Json

_MAX_REMARKS = 20


class Unanswered(ProviderError):
    """A call failed in passing, or broke off. A program that ends there, even with 0, has had no fair chance."""


class Ledger:
    """A CallMeter that lets nothing through once the attempt is over."""

    def __init__(self, meter: Meter) -> None:
        self.totals = meter.totals
        self.purse = meter.purse
        self.name = meter.name
        self.timeout = meter.timeout
        self.lock = threading.Condition()
        self.closed = False
        self.calls = 0
        # How the agent's own conversation went:
        self.models: set[str] = set()
        self.last_text = ""
        self.last_stop: str | None = None
        self.last_error: ProviderError | None = None
        self._meter = meter
        self._halt: Exception | None = None
        self._remarks: set[str] = set()
        self._open: dict[int, tuple[str | None, Callable[[], Json]]] = {}  # calls under way, by the thread making them

    @property
    def remaining(self) -> float:
        return self._meter.remaining

    def admit(self, model: str, thread: str | None = None) -> None:
        with self.lock:
            self.check()
            self._meter.admit(model, thread)
            self.calls += 1
            self._open[threading.get_ident()] = (thread, dict)

    def watch(self, charge_so_far: Callable[[], Json]) -> None:
        """Say how to learn what the call just admitted has cost, should it be abandoned."""
        with self.lock:
            if opened := self._open.get(threading.get_ident()):
                self._open[threading.get_ident()] = (opened[0], charge_so_far)

    def record(self, kind: str, **fields: Any) -> None:
        with self.lock:
            if self.closed:
                raise Cancelled
            self._meter.record(kind, **fields)
            if kind in ("reply", "failure"):
                self._open.pop(threading.get_ident(), None)
                self.lock.notify_all()

    def remark(self, kind: str, text: str) -> None:
        """A `note` or a `warning`, once."""
        with self.lock:
            if not self.closed and text not in self._remarks and len(self._remarks) < _MAX_REMARKS:
                self._remarks.add(text)
                self.record(kind, text=text)

    def refund(self, seconds: float) -> None:
        self._meter.refund(seconds)

    def wait(self, seconds: float) -> None:
        with self._meter.paused(), self.lock:
            if self.lock.wait_for(lambda: self.closed, seconds):
                raise Cancelled

    def halt(self, reason: Exception) -> None:
        """No more calls go out, and `check` raises the first reason given."""
        self._halt = self._halt or reason

    def check(self) -> None:
        if self._halt or self.closed:
            raise self._halt or Cancelled

    def close(self, patience: float = 0) -> None:
        """Wait that many seconds for calls under way, and write off the rest."""
        with self.lock:
            self.lock.wait_for(lambda: not self._open, patience)
            self.closed = True
            self.lock.notify_all()
            while self._open:
                thread, charge_so_far = self._open.popitem()[1]
                fields = {"error": "The call was abandoned before its reply ended.", "status": None, "billed": True}
                self._meter.record("failure", **fields, **charge_so_far(), thread=thread)
