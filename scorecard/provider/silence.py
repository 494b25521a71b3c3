"""Tells a provider that has stalled from a model that has used up its time.

Only output is evidence that the model is at work. So a call that is silent at the attempt's deadline is given a
while longer: if output comes, the time was the model's, and if none does, the request is a failure off the clock.
"""

from __future__ import annotations

from scorecard.errors import Cancelled, LimitReached
from scorecard.meter import CallMeter
from scorecard.util import awake
from scorecard.util.text import duration

DEFAULT_LIMIT = 600  # seconds, which `--param timeout` changes
SHORTEST_STALL = 10.0


class Stalled(Exception):
    """The provider sent no output for too long."""


class SilenceWatch:
    """Watches one request from the moment that it is sent."""

    def __init__(self, meter: CallMeter, limit: float) -> None:
        self._meter = meter
        self._limit = limit
        self._limit_past_deadline = min(limit, max(meter.timeout / 2, SHORTEST_STALL))
        self._heard_at = awake.now()

    @property
    def longest(self) -> float:
        """The most seconds of silence that can pass before `check` raises."""
        return min(self._limit, max(self._meter.remaining, self._limit_past_deadline))

    def heard(self) -> None:
        """Note that output has come."""
        self._heard_at = awake.now()

    def expect_the_end(self) -> None:
        """Note that the reply is whole, and only its usage may still come."""
        self._limit = min(self._limit, SHORTEST_STALL)

    def check_deadline(self) -> None:
        """Raise LimitReached if the time is up. Call it when output has shown that the time was the model's."""
        overrun = -self._meter.remaining
        if overrun >= 0:
            self._meter.refund(overrun)
            raise LimitReached("timeout")

    def check(self) -> None:
        """Raise Cancelled if the run is stopping, and Stalled if the silence is too long."""
        if self._meter.purse.stopping.is_set():
            raise Cancelled
        silence = awake.now() - self._heard_at
        if silence >= self._limit or (silence >= self._limit_past_deadline and self._meter.remaining <= 0):
            raise Stalled(f"No output came for {duration(silence)}.")
