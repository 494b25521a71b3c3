"""Paces attempts near the total budget. One that is cut off is paid for and tells nothing, so few should be."""

from __future__ import annotations

import math
import threading
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

_LONG_ATTEMPT = 50  # calls; assumed until one of a run's attempts has finished
_LIKELY_ENOUGH = 0.75  # of the usual cost, for an attempt that no other competes with


@dataclass(kw_only=True)
class Claim:
    """An attempt's claim on the budget. `limit` is its own budget, and one that `can_wait` may be paused for others."""

    run: str
    task: str
    limit: float | None = None
    can_wait: bool = True
    spent: float = 0.0
    calls: int = 0


class Pacing:
    """What attempts have cost, and what those under way are likely to need. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._claims: dict[str, Claim] = {}  # by attempt, oldest first
        self._costs_by_run: defaultdict[str, list[float]] = defaultdict(list)
        self._costs_by_task: defaultdict[tuple[str, str], list[float]] = defaultdict(list)

    @property
    def is_idle(self) -> bool:
        """Whether no attempt has a claim."""
        return not self._claims

    def learn(self, run: str, task: str, cost: float) -> None:
        """Take note of what an agent's whole work on a task cost."""
        with self._lock:
            self._costs_by_run[run].append(cost)
            self._costs_by_task[run, task].append(cost)

    def fits(self, claim: Claim, left: float) -> bool:
        """Whether the dollars that are left are likely to finish this attempt, and all that are under way."""
        with self._lock:
            if not self._claims:
                usual = self._usual_cost(claim)
                return usual is None or left >= _LIKELY_ENOUGH * usual
            needed = sum(map(self._still_needs, self._claims.values()))
            if math.isinf(own := self._still_needs(claim)):
                return left > needed  # its first call will tell
            return left >= needed + own

    def open(self, attempt: str, claim: Claim) -> None:
        """Hold part of the budget for an attempt that is about to start."""
        with self._lock:
            self._claims[attempt] = claim

    def pay(self, attempt: str, cost: float) -> None:
        """Count one of an attempt's calls."""
        with self._lock:
            if claim := self._claims.get(attempt):
                claim.spent += cost
                claim.calls += 1

    def close(self, attempt: str, *, is_finished: bool = False) -> None:
        """End an attempt's claim, if it has one. Only the cost of finished work says what others will need."""
        with self._lock:
            claim = self._claims.pop(attempt, None)
            if claim and is_finished:
                self.learn(claim.run, claim.task, claim.spent)

    def must_give_way(self, attempt: str, left: float) -> bool:
        """Whether older attempts are likely to need all that is left, so that this one should wait for them."""
        with self._lock:
            if attempt not in self._claims or not self._claims[attempt].can_wait:
                return False
            needed = 0.0
            for name, claim in self._claims.items():
                if name == attempt:
                    break
                if claim.calls:  # one that has not begun may itself be waiting
                    needed += self._still_needs(claim)
            return 0 < left <= needed

    def _usual_cost(self, claim: Claim) -> float | None:
        if costs := self._costs_by_task[claim.run, claim.task] or self._costs_by_run[claim.run]:
            return min(fmean(costs), claim.limit or math.inf)
        return None

    def _still_needs(self, claim: Claim) -> float:
        usual = self._usual_cost(claim)
        if usual is None:
            usual = _LONG_ATTEMPT * self._cost_of_a_call(claim.run)
        if usual < claim.spent:
            usual = 3 * claim.spent  # it is past the usual, and may be far past it
        return max(min(usual, claim.limit or math.inf) - claim.spent, 0.0)

    def _cost_of_a_call(self, run: str) -> float:
        alike = [claim for claim in self._claims.values() if claim.run == run and claim.calls]
        if not alike:
            return math.inf
        return sum(claim.spent for claim in alike) / sum(claim.calls for claim in alike)
