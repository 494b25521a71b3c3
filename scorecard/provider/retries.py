"""When to ask again, and how long to wait first."""

from __future__ import annotations

import os
import random
import threading
import time
from collections import Counter
from typing import Any

from scorecard.errors import Cancelled, LimitReached, ModelUnusable, ProviderError, UsageError
from scorecard.meter import CallMeter
from scorecard.provider.endpoint import Endpoint
from scorecard.provider.failures import Failure
from scorecard.provider.outage import Repeat, health_of
from scorecard.provider.replies import EMPTY, ParsedReply
from scorecard.util.holds import wait_limit
from scorecard.util.text import count, duration

FIRST_WAIT = 0.5
LONGEST_WAIT = 900  # a provider that asks for more has in effect run out of quota
_COSTLY_RETRIES = 2  # for a stall or a doubtful reply, where each try may be paid for in full
ABANDONED = Failure("final", "The call was abandoned before its reply ended.", billed=True)
_cooldowns: dict[tuple[str, str | None], float] = {}  # by provider and address: when requests may go again
_cooldowns_lock = threading.Lock()


def allowed_retries() -> int:
    """Read how often a failed request is sent again."""
    text = _users_bound() or "5"
    if not text.isdecimal():
        raise UsageError(f"SCORECARD_RETRIES is `{text}`. Set it to a whole number, such as 5.")
    return int(text)


def _users_bound() -> str:
    return os.environ.get("SCORECARD_RETRIES", "").strip()


class Retries:
    """The tries at one reply. Call `admit` before each, and after it `failed` or `answered`."""

    def __init__(self, endpoint: Endpoint, meter: CallMeter, model: str, thread: str | None = None) -> None:
        self._place = (endpoint.provider, endpoint.api_base)
        self._meter = meter
        self._model = model
        self._thread = thread
        subject = model if endpoint.is_default else f"{model} at {endpoint.api_base}"
        self._health = health_of(meter.purse, subject)
        self._hold = meter.purse.holds.of(subject)
        self._failures: Counter[str] = Counter()
        self._first_failed = 0.0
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

    def answered(self, repeat: Repeat) -> None:
        """Note that the try got a reply, which ends any wait for this model."""
        self._health.answered(self._sent, repeat)
        self._hold.release()

    def doubts(self, reply: ParsedReply) -> Failure | None:
        """Return a failure for a reply that should be asked for again. One that lasts is taken, with a warning."""
        if reply.doubt is None:
            return None
        if reply.doubt == EMPTY and not self._meter.totals.replies:
            return Failure("doubtful", reply.doubt, 200)  # with nothing before it, there is nothing to score
        taken_before = any(warning.startswith(reply.doubt) for warning in self._meter.totals.warnings)
        if taken_before or self._failures["doubtful"] >= self._allowance("doubtful"):
            return None
        return Failure("doubtful", reply.doubt, 200)

    def write_off(self, failure: Failure, **charge: Any) -> None:
        """Record a failure, and take its time off the clock. `charge` is from `Prices.charge`."""
        self._meter.refund(time.monotonic() - self._sent)
        self.record(failure, **charge)

    def record(self, failure: Failure, **charge: Any) -> None:
        """Write the `failure` event alone."""
        fields = {"error": failure.message, "status": failure.status, "billed": failure.billed, **charge}
        self._meter.record("failure", **fields, meaning=failure.kind, seconds=self.seconds, thread=self._thread)

    def failed(self, failure: Failure, **charge: Any) -> None:
        """Record a failure and wait for the next try, or raise LimitReached, ModelUnusable or ProviderError."""
        policy = failure.policy
        if policy.stop:
            self.record(failure, **charge)
            raise LimitReached(policy.stop)
        self.write_off(failure, **charge)
        if not policy.retried:
            raise self.error_for(failure)
        if (failure.retry_after or 0) > LONGEST_WAIT:
            raise ModelUnusable(
                f"{self._model} asks for a wait of {duration(failure.retry_after)}{self._what(failure)}"
            )
        if not self._failures:
            self._first_failed = time.monotonic()
        group = _group_of(failure)
        self._failures[group] += 1
        used_up = self._failures[group] > self._allowance(group)
        if self._may_wait(failure) and (self._hold.waited is not None or (used_up and self._is_down())):
            self._wait_out(failure)
        elif used_up:
            raise self.error_for(failure)
        else:
            self._back_off(failure, group)

    def error_for(self, failure: Failure) -> ProviderError:
        """Make the error that ends an attempt at this failure."""
        if not failure.policy.retried:
            return failure.policy.error(f"{self._model} refused the request{self._what(failure)}")
        message = f"{self._model} failed {count(self._failures.total(), 'time')} in a row{self._what(failure)}"
        if failure.kind == "unreachable" and not self._meter.totals.replies:
            return ModelUnusable(message)
        return failure.policy.error(message)

    def _what(self, failure: Failure) -> str:
        where = ""
        if failure.status:
            where = f" (HTTP {failure.status})"
        elif self._place[1]:
            where = f" at {self._place[1]}"
        return f"{where}: {failure.message}\n{failure.policy.remedy}".rstrip()

    def _allowance(self, group: str) -> int:
        if group == "told":  # a named wait is a promise
            return allowed_retries() * 4
        if group in ("stalled", "doubtful"):
            return min(allowed_retries(), _COSTLY_RETRIES)
        return allowed_retries()

    def _back_off(self, failure: Failure, group: str) -> None:
        if failure.retry_after is not None:
            pause = max(failure.retry_after, FIRST_WAIT / 5)
        else:
            first_wait = FIRST_WAIT * 4 if group == "rate" else FIRST_WAIT  # a rate's backoff must outlast a minute
            pause = min(first_wait * 2.0 ** min(self._failures[group] - 1, 10), 60) * random.uniform(1, 1.2)
        if failure.kind == "rate":
            with _cooldowns_lock:
                _cooldowns[self._place] = max(_cooldowns.get(self._place, 0), time.monotonic() + pause)
        else:
            self._meter.wait(pause)

    def _may_wait(self, failure: Failure) -> bool:
        return failure.kind != "doubtful" and not _users_bound() and wait_limit() > 0

    def _is_down(self) -> bool:
        """Say whether the model has answered in this run, and now answers nothing.

        When no other job can tell, as with one job or at the end of the queue, a request that once worked does.
        """
        repeat = self._health.known_good
        if repeat is None or self._health.last_answered > self._first_failed:
            return False
        self.admit()
        try:
            incoming = repeat(self._meter)
        except LimitReached:  # output came, past the deadline
            self.write_off(ABANDONED)
            return False
        except Cancelled:
            self.record(ABANDONED)
            raise
        outcome = incoming.outcome()
        if isinstance(outcome, Failure):
            self.write_off(outcome, **incoming.charge_so_far())
            return outcome.policy.retried
        note = "An earlier request was sent again, to learn whether the provider is down. It is not."
        self.write_off(Failure("final", note, 200, billed=True), **incoming.charge_so_far())
        return False

    def _wait_out(self, failure: Failure) -> None:
        self._failures.clear()  # once the provider is back, the request has all its tries again
        reason = self._what(failure).partition("\n")[0][:200]
        if not self._hold.wait(f"it fails for every job{reason}", self._meter.wait):
            waited = duration(self._hold.waited)
            raise ModelUnusable(f"{self._model} has failed for every job for {waited}{self._what(failure)}")
        if failure.retry_after:
            self._meter.wait(failure.retry_after)


def _group_of(failure: Failure) -> str:
    """Name the allowance of tries that a failure draws on."""
    if failure.kind == "rate" and failure.retry_after is not None:
        return "told"
    if failure.kind in ("rate", "stalled", "doubtful"):
        return failure.kind
    return "other"
