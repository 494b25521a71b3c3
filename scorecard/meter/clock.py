"""The agent's own time in an attempt."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from scorecard.util import awake


class Clock:
    """Counts the seconds since it was made, less those that were not the agent's. Any thread may use it.

    Pauses and refunds may overlap, as when four calls fail side by side. Each second is left out only once.
    So is the time for which this process was suspended.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._suspensions_seen = len(awake.suspensions())
        self._began = time.monotonic()
        self._pauses = 0
        self._paused_at = 0.0
        self._gaps: list[tuple[float, float]] = []  # in order of time, and apart
        self._left_out = 0.0

    @property
    def since_start(self) -> float:
        """The seconds since it was made, with nothing left out."""
        return time.monotonic() - self._began

    @property
    def elapsed(self) -> float:
        """The agent's own seconds."""
        with self._lock:
            now = self._now()
            if self._pauses:
                self._leave_out(self._paused_at, now)
            return max(now - self._began - self._left_out, 0.0)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock for the length of the block."""
        with self._lock:
            if not self._pauses:
                self._paused_at = self._now()
            self._pauses += 1
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self._leave_out(self._paused_at, self._now())

    def refund(self, seconds: float) -> None:
        """Leave out the seconds that have just passed."""
        with self._lock:
            now = self._now()
            self._leave_out(max(now - seconds, self._began), now)

    def _now(self) -> float:
        """Read the time, once every suspension before it is left out."""
        while True:
            now = time.monotonic()
            unseen = awake.suspensions()[self._suspensions_seen :]
            if not unseen:
                return now
            self._suspensions_seen += len(unseen)
            for start, end in unseen:
                self._leave_out(max(start, self._began), end)

    def _leave_out(self, start: float, now: float) -> None:
        # Every gap ends at the present, so it can only overlap the newest ones.
        while self._gaps and self._gaps[-1][1] >= start:
            earlier_start, earlier_end = self._gaps.pop()
            self._left_out -= earlier_end - earlier_start
            start = min(start, earlier_start)
        self._gaps.append((start, now))
        self._left_out += now - start
