"""What a transcript adds up to. The same code counts a live attempt and an archived one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from scorecard.records import Json, Spend
from scorecard.transcript.events import (
    ChargedEvent,
    Event,
    FailureEvent,
    ReplyEvent,
    RequestEvent,
    WarningEvent,
    read_event,
)


class Totals:
    """The calls, turns, warnings and spend of some events, which may be typed or as stored."""

    def __init__(self, events: Iterable[Event | Json] = ()) -> None:
        self.replies = 0
        self.turns = 0
        self.tool_calls: Counter[str] = Counter()
        self.warnings: list[str] = []
        self.unanswered = 0
        self._spend = Spend()
        self._unpriced = False
        for event in events:
            self.add(event)

    def add(self, event: Event | Json) -> None:
        """Count one more event."""
        if isinstance(event, dict):
            event = read_event(event)
        match event:
            case RequestEvent():
                self.unanswered += 1
            case WarningEvent() if event.text not in self.warnings:
                self.warnings.append(event.text)
            case FailureEvent():
                self._charge(event, billed=event.billed)
            case ReplyEvent():
                self._charge(event, billed=True)
                self.replies += 1
                self.tool_calls.update(call.name for call in event.calls)
                self.turns += len(event.calls)
                if event.text.strip():
                    self.turns += 1

    @property
    def spend(self) -> Spend:
        """The sums, marked partial when a call's usage or price is missing from them."""
        partly_priced = self._unpriced and self._spend.cost_usd is not None
        return replace(self._spend, partial=self._spend.partial or self.unanswered > 0 or partly_priced)

    def _charge(self, event: ChargedEvent, *, billed: bool) -> None:
        self.unanswered -= 1
        has_usage = event.tokens.total is not None
        self._spend += Spend(event.tokens, event.cost_usd, partial=event.partial or (billed and not has_usage))
        if has_usage and event.cost_usd is None:
            self._unpriced = True
