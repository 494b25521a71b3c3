"""When to ask again, how long to wait first, and how to stop waiting."""

from __future__ import annotations

import os
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from scorecard.errors import LimitReached, ModelUnusable, ProviderError, UsageError
from scorecard.meter import CallMeter, Meter
from scorecard.provider.endpoint import Endpoint
from scorecard.provider.failures import Failure
from scorecard.util.text import count, duration

T = TypeVar("T")
FIRST_WAIT = 0.5
LONGEST_WAIT = 900  # a provider that asks for more has in effect run out of quota
_cooldowns: dict[tuple[str, str | None], float] = {}  # by provider and address: when requests may go again
_cooldowns_lock = threading.Lock()


def allowed_retries() -> int:
    text = os.environ.get("SCORECARD_RETRIES", "").strip() or "5"
    if not text.isdecimal():
        raise UsageError(f"SCORECARD_RETRIES is `{text}`. Set it to a whole number, such as 5.")
    return int(text)


def interruptibly(work: Callable[[], T], meter: Meter) -> T:
    """Do blocking work in a thread, which is abandoned if the run stops or the attempt's time runs out."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="model call", daemon=True).start()
    while not wait([future], timeout=0.1).done:
        meter.check_time()
    return future.result()


class Retries:
    """The tries at one reply. Call `admit` before each, and `failed` after each that gave nothing usable."""

    def __init__(self, endpoint: Endpoint, meter: CallMeter, model: str, thread: str | None = None) -> None:
        self._place = (endpoint.provider, endpoint.api_base)
        self._meter = meter
        self._model = model
        self._thread = thread
        self._failures: Counter[str] = Counter()
        self._sent = 0.0

    @property
    def seconds(self) -> float:
        """How long ago the current try was sent."""
        return round(time.monotonic() - self._sent, 3)

    def admit(self) -> None:
        """Sit out any rate limit that a job on this provider has met, then ask the meter."""
        while (left := _cooldowns.get(self._place, 0) - time.monotonic()) > 0:
            self._meter.wait(left * random.uniform(1, 1.1))  # spread out, so that the jobs do not all return at once
        self._meter.admit(self._model, self._thread)
        self._sent = time.monotonic()

    def record(self, failure: Failure, **charge: Any) -> None:
        """Write the `failure` event alone. `charge` is from `Prices.charge`."""
        fields = {"error": failure.message, "status": failure.status, "billed": failure.billed, **charge}
        self._meter.record("failure", **fields, seconds=self.seconds, thread=self._thread)

    def failed(self, failure: Failure, **charge: Any) -> None:
        """Record it, then wait for the next try, or raise LimitReached, ModelUnusable or ProviderError."""
        self.record(failure, **charge)
        if failure.kind in ("context", "refusal"):
            raise LimitReached(failure.kind)
        self._meter.refund(time.monotonic() - self._sent)
        pause = self._pause(failure)
        if failure.kind == "rate":
            with _cooldowns_lock:
                _cooldowns[self._place] = max(_cooldowns.get(self._place, 0), time.monotonic() + pause)
        else:
            self._meter.wait(pause)

    def _pause(self, failure: Failure) -> float:
        status = f" (HTTP {failure.status})" if failure.status else ""
        status = status or (f" at {self._place[1]}" if self._place[1] else "")
        what = f"{status}: {failure.message}\n{failure.remedy}".rstrip()
        if failure.kind in ("unusable", "final"):
            kind = ModelUnusable if failure.kind == "unusable" else ProviderError
            raise kind(f"{self._model} refused the request{what}")
        if (failure.retry_after or 0) > LONGEST_WAIT:
            raise ModelUnusable(f"{self._model} asks for a wait of {duration(failure.retry_after)}{what}")
        # Rate limits have an allowance of their own: the backoff must outlast a minute, and a named wait is a promise.
        allowance, first_wait = allowed_retries(), FIRST_WAIT
        group = "other" if failure.kind != "rate" else "rate" if failure.retry_after is None else "told"
        if group != "other":
            allowance, first_wait = (allowance * 4, 0) if group == "told" else (allowance, FIRST_WAIT * 4)
        self._failures[group] += 1
        if self._failures[group] > allowance:
            never_reached = failure.kind == "unreachable" and not self._meter.totals.replies
            kind = ModelUnusable if never_reached else ProviderError
            raise kind(f"{self._model} failed {count(self._failures.total(), 'time')} in a row{what}")
        if failure.retry_after is not None:
            return max(failure.retry_after, FIRST_WAIT / 5)
        return min(first_wait * 2.0 ** min(self._failures[group] - 1, 10), 60) * random.uniform(1, 1.2)
