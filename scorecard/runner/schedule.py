"""Hands out attempts, repetition by repetition, until they are done or something stops them."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from scorecard.agents.baselines import Baseline, NoModel, baseline_answer
from scorecard.archive import Archive
from scorecard.errors import Cancelled, ModelUnusable
from scorecard.meter import Purse
from scorecard.protocols import Agent, Layer, Model
from scorecard.provider import is_local
from scorecard.records import Attempt, Run, Spend
from scorecard.runner.attempt import Assignment, run_attempt
from scorecard.runner.request import Observer
from scorecard.util.parallel import in_parallel
from scorecard.util.text import money
from scorecard.verify.proof import Proven

_GRACE = 3  # seconds for attempts to close their transcripts, once told to stop


@dataclass
class ScheduledRun:
    """A run that is under way. A baseline has no `agent`, since it answers each task in its own way."""

    run: Run
    proven: dict[str, Proven]
    agent: Agent | None = None
    model: Model = field(default_factory=NoModel)
    tools: Layer | None = None
    warnings: tuple[str, ...] = ()
    kept: Sequence[Attempt] = ()


class Schedule:
    def __init__(self, archive: Archive, runs: Sequence[ScheduledRun], purse: Purse, observer: Observer) -> None:
        self._archive, self._runs, self._purse, self._observer = archive, runs, purse, observer
        self._kept = {attempt.id for scheduled in runs for attempt in scheduled.kept}
        self._running: set[str] = set()
        self._unusable: set[str] = set()
        self._first: dict[str, list[Spend]] = {scheduled.run.id: [] for scheduled in runs}

    def run(self, jobs: int) -> None:
        for attempt in in_parallel(self._attempt, self._assignments(), jobs):
            if attempt and attempt.rep == 1:
                self._project(attempt)

    def wait_for_stragglers(self) -> None:
        deadline = time.monotonic() + _GRACE
        while self._running and time.monotonic() < deadline:
            time.sleep(0.02)

    def _assignments(self) -> Iterator[Assignment]:
        # A local server holds one model at a time, and loading another is slow.
        in_turn = any(each.run.model_settings and is_local(each.run.model_settings) for each in self._runs)
        models = dict.fromkeys(each.run.model for each in self._runs) if in_turn else [None]
        for model in models:
            group = [each for each in self._runs if model in (None, each.run.model)]
            for rep in range(1, max(each.run.repeat for each in group) + 1):
                for task in dict.fromkeys(task.id for each in group for task in each.run.tasks):
                    for scheduled in group:
                        if self._purse.stopping.is_set() or self._purse.empty:
                            return
                        if self._is_due(scheduled, task, rep):
                            yield self._assign(scheduled, task, rep)

    def _is_due(self, scheduled: ScheduledRun, task: str, rep: int) -> bool:
        run = scheduled.run
        planned = rep <= run.repeat and task in scheduled.proven
        return planned and run.model not in self._unusable and f"{run.id}/{task}/rep{rep}" not in self._kept

    def _assign(self, scheduled: ScheduledRun, task: str, rep: int) -> Assignment:
        start, proof = scheduled.proven[task].start, scheduled.proven[task].proof
        return Assignment(
            archive=self._archive,
            run=scheduled.run,
            rep=rep,
            start=start,
            proof=proof,
            agent=scheduled.agent or Baseline(start, baseline_answer(scheduled.run.agent, start.task)),
            model=scheduled.model,
            purse=self._purse,
            tools=scheduled.tools,
            warnings=scheduled.warnings,
        )

    def _attempt(self, assignment: Assignment) -> Attempt | None:
        self._running.add(assignment.id)
        self._observer.started(assignment.id)
        attempt = error = None
        try:
            attempt, error = run_attempt(assignment)
        except Cancelled:
            pass
        finally:
            self._observer.ended(assignment.id, attempt)
            self._running.discard(assignment.id)
        if isinstance(error, ModelUnusable) and assignment.run.model not in self._unusable:
            self._unusable.add(assignment.run.model)
            self._observer.say(f"{assignment.run.model} gets no more attempts, since each would fail the same way.")
        return attempt

    def _project(self, attempt: Attempt) -> None:
        """Once a run's first repetition is in, say what all of them will cost."""
        run = next(each.run for each in self._runs if each.run.id == attempt.run)
        first = self._first[run.id]
        if attempt.outcome != "error":
            first.append(attempt.spend)
        if len(first) == len(run.tasks) and run.repeat > 1 and (cost := sum(first, Spend()).cost_usd):
            self._observer.say(
                f"{run.id}: the first repetition cost {money(cost)}, "
                f"so all {run.repeat} are projected at about {money(cost * run.repeat)}."
            )
