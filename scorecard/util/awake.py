"""Time that stands still while this process is suspended, as by Ctrl-Z or a paused virtual machine.

A process is not told that it was stopped. So a thread reads the clock a few times a second, and a long gap between
two readings is taken for a suspension. Every caller's reading counts too, since it may wake before that thread.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Sequence

_BEAT = 0.25
_SHORTEST_SUSPENSION = 1.5


class _Pulse:
    def __init__(self) -> None:
        self.suspensions: list[tuple[float, float]] = []
        self._suspended = 0.0
        self.restart()

    def restart(self) -> None:
        self._lock = threading.Lock()
        self._last: float | None = None

    def read(self) -> float:
        with self._lock:
            now = time.monotonic()
            if self._last is None:
                threading.Thread(target=self._beat, name="pulse", daemon=True).start()
            elif now - self._last >= _SHORTEST_SUSPENSION:
                self.suspensions.append((self._last, now))
                self._suspended += now - self._last
            self._last = now
            return now - self._suspended

    def _beat(self) -> None:
        never = threading.Event()
        while not never.wait(_BEAT):
            self.read()


_pulse = _Pulse()
os.register_at_fork(after_in_child=_pulse.restart)  # a child has no threads


def now() -> float:
    """Read a clock that is like `time.monotonic`, but leaves suspensions out."""
    return _pulse.read()


def suspensions() -> Sequence[tuple[float, float]]:
    """List the start and end of each suspension so far, oldest first, by `time.monotonic`."""
    _pulse.read()
    return _pulse.suspensions
