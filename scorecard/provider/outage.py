"""Tells a provider that is down from one request that it cannot serve. Only the first is worth a long wait."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from scorecard.meter import CallMeter, Purse
from scorecard.provider.incoming import Incoming

Repeat = Callable[[CallMeter], Incoming]  # sends a request again, and reads its response


@dataclass
class Health:
    """What the jobs of one command have seen of one model."""

    last_answered: float = 0.0  # when the latest request that it answered was sent
    known_good: Repeat | None = None  # the first request that it answered, which is a short one

    def answered(self, sent_at: float, repeat: Repeat) -> None:
        """Note a request that got its reply."""
        self.last_answered = max(self.last_answered, sent_at)
        self.known_good = self.known_good or repeat


_seen: WeakKeyDictionary[Purse, dict[str, Health]] = WeakKeyDictionary()
_lock = threading.Lock()


def health_of(purse: Purse, subject: str) -> Health:
    """Return the record that all attempts with this purse share."""
    with _lock:
        return _seen.setdefault(purse, {}).setdefault(subject, Health())
