"""The gateway's account of an attempt, which stands between its many threads and the attempt's meter."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import Any

from scorecard.errors import Cancelled, ProviderError
from scorecard.meter import Meter
from scorecard.outcomes import Stop
from scorecard.provider.failures import Failure
from scorecard.provider.incoming import Incoming
from scorecard.provider.retries import ABANDONED

_MAX_REMARKS = 20


@dataclass(frozen=True)
class LastCall:
    """How the latest call of the agent's own conversation went. It is replaced whole, and never changed."""

    text: str = ""  # of the last reply, unless that made calls
    stop: Stop | None = None
    failure: Failure | None = None
    error: ProviderError | None = None  # what the attempt is, should the program not get past the failure


@dataclass
class _OpenCall:
    thread: str | None
    incoming: Incoming | None = None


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
        self.models: set[str] = set()  # those that the agent's own conversation used
        self.last = LastCall()
        self._meter = meter
        self._halt: Exception | None = None
        self._remarks: set[str] = set()
        self._open: dict[int, _OpenCall] = {}  # by the thread that makes the call

    @property
    def remaining(self) -> float:
        """The seconds that the agent has left."""
        return self._meter.remaining

    def admit(self, model: str, thread: str | None = None) -> None:
        """Record a request, or raise if the attempt is over or at a limit."""
        with self.lock:
            self.check()
            self._meter.admit(model, thread)
            self.calls += 1
            self._open[threading.get_ident()] = _OpenCall(thread)

    def watch(self, incoming: Incoming) -> None:
        """Keep the response of the call just admitted, to learn its cost should it be abandoned."""
        with self.lock:
            if opened := self._open.get(threading.get_ident()):
                opened.incoming = incoming

    def record(self, kind: str, **fields: Any) -> None:
        """Append an event to the transcript, or raise Cancelled if the attempt is over."""
        with self.lock:
            if self.closed:
                raise Cancelled
            self._meter.record(kind, **fields)
            if kind in ("reply", "failure"):
                self._open.pop(threading.get_ident(), None)
                self.lock.notify_all()

    def remark(self, kind: str, text: str) -> None:
        """Record a `note` or a `warning`, once."""
        with self.lock:
            if not self.closed and text not in self._remarks and len(self._remarks) < _MAX_REMARKS:
                self._remarks.add(text)
                self.record(kind, text=text)

    def refund(self, seconds: float) -> None:
        """Take the seconds just past off the agent's clock."""
        if not self.closed:
            self._meter.refund(seconds)

    def wait(self, seconds: float) -> None:
        """Sleep off the clock, unless the attempt ends first."""
        with self._meter.paused(), self.lock:
            if self.lock.wait_for(lambda: self.closed, seconds):
                raise Cancelled

    def halt(self, reason: Exception) -> None:
        """Let no more calls go out. `check` raises the first reason given."""
        self._halt = self._halt or reason

    def check(self) -> None:
        """Raise if no more calls may go out."""
        if self._halt or self.closed:
            raise self._halt or Cancelled

    def check_time(self) -> None:
        """Raise if the run is stopping or the time is up. A call under way decides first whose time it was."""
        with self.lock:
            if not self._open or self.purse.stopping.is_set():
                self._meter.check_time()

    def close(self, patience: float = 0) -> None:
        """Wait that many seconds for calls under way, and write off the rest."""
        with self.lock:
            self.lock.wait_for(lambda: not self._open, patience)
            self.closed = True
            self.lock.notify_all()
            while self._open:
                call = self._open.popitem()[1]
                charge = {}
                if call.incoming:
                    charge = call.incoming.charge_so_far()
                    call.incoming.abandon()
                fields = {"error": ABANDONED.message, "status": None, "billed": True, **charge}
                self._meter.record("failure", **fields, thread=call.thread)
