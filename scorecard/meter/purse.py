"""What all the attempts of one command share: the total budget, the order to stop, and what they wait for."""

from __future__ import annotations

import math
import threading
import time
from dataclasses import dataclass, field

from scorecard.meter.pacing import Pacing
from scorecard.util.holds import Holds


@dataclass(eq=False)
class CallUnderWay:
    """A call to a provider, as the display shows it."""

    attempt: str
    doing: str = "waiting for the first word"
    began: float = field(default_factory=time.monotonic)


class Purse:
    """The dollars spent against a total budget. Setting `stopping` cancels every attempt that uses it."""

    def __init__(self, budget: float | None = None, spent: float = 0.0) -> None:
        self.budget = budget
        self.spent = spent
        self.stopping = threading.Event()
        self.holds = Holds()
        self.pacing = Pacing()
        self.fell_short = False  # attempts were not started, since what is left was unlikely to finish them
        self.calls: set[CallUnderWay] = set()
        self._lock = threading.Lock()

    def pay(self, cost: float) -> None:
        """Add the cost of a call to what is spent."""
        with self._lock:
            self.spent += cost

    @property
    def left(self) -> float:
        """The dollars that may still be spent."""
        if self.budget is None:
            return math.inf
        return self.budget - self.spent

    @property
    def empty(self) -> bool:
        """Whether the budget is used up."""
        return self.budget is not None and self.spent >= self.budget
