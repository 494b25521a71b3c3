"""Pauses that jobs share while something that they all need is away, such as a provider or the engine."""

from __future__ import annotations

import logging
import os
import random
import threading
import time
from collections.abc import Callable

from scorecard.errors import UsageError
from scorecard.util.text import duration, printable

FIRST_INTERVAL = 2.0  # seconds between one job's tries, which grow with the wait
_LONGEST_INTERVAL = 30.0
_NAP = 0.2


def wait_limit() -> int:
    """Read how many seconds a hold may last."""
    text = os.environ.get("SCORECARD_WAIT", "").strip() or "1800"
    if not text.isdecimal() or len(text) > 9:
        raise UsageError(f"SCORECARD_WAIT is `{text}`. Set it to a whole number of seconds, such as 1800.")
    return int(text)


class Hold:
    """The wait for one `subject`. A job calls `wait` after each failed try, and `release` when a try works.

    The limit counts from the first job's failure, so that jobs which come later do not each wait it out again.
    """

    def __init__(self, subject: str, say: Callable[[str], None]) -> None:
        self.subject = subject
        self._say = say
        self._lock = threading.Lock()
        self._since: float | None = None

    @property
    def waited(self) -> float | None:
        """The seconds since the hold began, or None while there is none."""
        since = self._since
        if since is None:
            return None
        return time.monotonic() - since

    def wait(self, reason: str, sleep: Callable[[float], None]) -> bool:
        """Sleep until the next try is due or another job's has worked. Return False at once past the limit.

        `sleep` is called for short stretches, and may raise to end the wait.
        """
        limit = wait_limit()
        with self._lock:
            if self._since is None:
                self._since = time.monotonic()
                if limit:
                    self._say(f"Waiting up to {duration(limit)} for {self.subject}: {reason}")
            since = self._since
        now = time.monotonic()
        if now - since >= limit:
            return False
        interval = min(max((now - since) / 4, FIRST_INTERVAL), _LONGEST_INTERVAL) * random.uniform(1, 1.2)
        due = min(now + interval, since + limit)
        while self._since == since and (left := due - time.monotonic()) > 0:
            sleep(min(left, _NAP))
        return True

    def release(self) -> None:
        """End the hold, if there is one, and wake the jobs that wait."""
        with self._lock:
            waited = self.waited
            self._since = None
        if waited is not None:
            self._say(f"Going on: {self.subject} is back after {duration(waited)}.")


class Holds:
    """The holds of one command. The display sets `say`, to hear when one begins and ends, or that is logged."""

    def __init__(self) -> None:
        self.say: Callable[[str], None] = _log
        self._holds: dict[str, Hold] = {}

    def of(self, subject: str) -> Hold:
        """Return the one hold for a subject, which is named as the user will read it."""
        return self._holds.setdefault(subject, Hold(subject, lambda message: self.say(message)))

    def lines(self) -> list[str]:
        """Describe each hold that is on."""
        found = []
        for hold in list(self._holds.values()):
            waited = hold.waited
            if waited is not None and waited < wait_limit():
                found.append(f"Paused: waiting for {hold.subject}, {duration(waited)} of {duration(wait_limit())}")
        return found


def _log(message: str) -> None:
    logging.getLogger("scorecard").warning(printable(message))
