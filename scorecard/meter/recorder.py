"""Writes an attempt's transcript, and adds it up as it grows."""

from __future__ import annotations

import threading
from collections.abc import Callable

from scorecard.meter.clock import Clock
from scorecard.records import SCHEMA, Json
from scorecard.transcript.totals import Totals


class Recorder:
    """Stamps each event, counts it and writes it. Hold `lock` to act on the totals before another event comes."""

    def __init__(self, write: Callable[[Json], None], clock: Clock) -> None:
        self.totals = Totals()
        self.lock = threading.RLock()
        self._write = write
        self._clock = clock

    def append(self, kind: str, fields: Json) -> None:
        """Add an event. A `thread` of None, which is the main conversation, is left out."""
        with self.lock:
            event = {"schema": SCHEMA, "type": kind, "t": round(self._clock.since_start, 3), **fields}
            if event.get("thread") is None:
                event.pop("thread", None)
            self.totals.add(event)
            self._write(event)
