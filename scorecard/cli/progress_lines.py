"""A run's progress as one line for each attempt, for logs and pipes."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from scorecard.cli import common
from scorecard.meter import Purse
from scorecard.records import Attempt, Run
from scorecard.runner.request import Observer
from scorecard.util.text import duration, money


class Lines(Observer):
    def __init__(self) -> None:
        super().__init__()
        self.runs: Sequence[Run] = ()
        self.purse = Purse()
        self.states: dict[str, str] = {}  # by attempt: its outcome, or `running`
        self.lock = threading.RLock()
        self._finished = self._kept = 0
        self._priced = False
        self._explained: set[str] = set()
        self._began = time.monotonic()

    def say(self, message: str) -> None:
        with self.lock, suppress(OSError):  # a closed terminal is no reason to lose a run
            common.say(message)

    def begin(self, runs: Sequence[Run], kept: Sequence[Attempt], purse: Purse) -> None:
        self.runs, self.purse, self._kept, self._began = runs, purse, len(kept), time.monotonic()
        purse.holds.say = self.say
        self.states = {attempt.id: attempt.outcome for attempt in kept}
        self._priced = any(run.model in run.prices for run in runs)
        for run in runs:
            self.say(f"Run {run.id}" + (" (a baseline, with no model)" if run.baseline else ""))

    def started(self, attempt_id: str) -> None:
        with self.lock:
            self.states[attempt_id] = "running"

    def ended(self, attempt_id: str, attempt: Attempt | None) -> None:
        with self.lock:
            if attempt is None:
                del self.states[attempt_id]
                return
            self.states[attempt_id] = attempt.outcome
            self._finished += 1
            self.announce(attempt)
            if attempt.outcome == "error" and attempt.explanation not in self._explained:
                self._explained.add(attempt.explanation)
                self.say(f"{attempt.id}: {attempt.explanation}")
            for warning in attempt.warnings:  # such as a budget that cannot be kept, which must not wait for the end
                if warning not in self._explained:
                    self._explained.add(warning)
                    self.say(f"Warning: {attempt.id}: {warning}")

    def announce(self, attempt: Attempt) -> None:
        name = attempt.id if len(self.runs) > 1 else f"{attempt.task}/rep{attempt.rep}"
        reason = f" ({attempt.reason})" if attempt.reason else ""
        self.say(f"{name}: {attempt.outcome}{reason}  [{self.status()}]")

    def status(self) -> str:
        """Say how many attempts are done, what was spent and about how long is left."""
        planned, done = sum(run.planned for run in self.runs), self._kept + self._finished
        parts = [f"{done} of {planned}"]
        if self._priced or self.purse.spent:
            budget = "" if self.purse.budget is None else f" of {money(self.purse.budget)}"
            parts.append(f"{money(self.purse.spent)}{budget} spent")
        if self._finished and done < planned:
            parts.append(f"about {duration((time.monotonic() - self._began) / self._finished * (planned - done))} left")
        return ", ".join(parts)
