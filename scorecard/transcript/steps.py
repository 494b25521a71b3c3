"""Numbers a transcript's steps, and pairs each tool call with its result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from scorecard.transcript.events import Call, Event, ReplyEvent, ResultEvent


@dataclass(eq=False)
class PairedCall:
    call: Call
    result: ResultEvent | None = None


@dataclass(frozen=True, eq=False)
class Step:
    """One reply and its calls. Each thread numbers its steps from 1."""

    number: int
    event: ReplyEvent
    calls: list[PairedCall]


@dataclass(frozen=True)
class PairedResult:
    """A result at its place in time, with the call that it answers and that call's step, if there is one."""

    event: ResultEvent
    step: Step | None = None
    call: Call | None = None


@dataclass(frozen=True)
class Aside:
    """Any event that is neither a reply nor a result."""

    event: Event


Moment = Step | PairedResult | Aside


def pair_calls(events: Iterable[Event]) -> list[Moment]:
    """Return one moment for each event, in order.

    Some servers give every call the same id. A result therefore answers the first open call with its id in the newest
    step of its thread that has one.
    """
    moments: list[Moment] = []
    numbers: Counter[str | None] = Counter()
    waiting: dict[tuple[str | None, str | None], list[tuple[Step, PairedCall]]] = {}
    for event in events:
        if isinstance(event, ReplyEvent):
            numbers[event.thread] += 1
            step = Step(numbers[event.thread], event, [PairedCall(call) for call in event.calls])
            for paired in reversed(step.calls):
                waiting.setdefault((event.thread, paired.call.id), []).append((step, paired))
            moments.append(step)
        elif not isinstance(event, ResultEvent):
            moments.append(Aside(event))
        elif open_calls := waiting.get((event.thread, event.id)):
            step, paired = open_calls.pop()
            paired.result = event
            moments.append(PairedResult(event, step, paired.call))
        else:
            moments.append(PairedResult(event))
    return moments
