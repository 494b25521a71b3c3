"""Hands out attempts, repetition by repetition, until they are done or something stops them."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from scorecard.agents.baselines import Baseline, baseline_answer
from scorecard.archive import Archive
from scorecard.errors import Cancelled, ModelUnusable
from scorecard.meter import Purse
from scorecard.prepare.overlay import Overlaid
from scorecard.protocols import Agent, Layer, Model
from scorecard.provider import is_local
from scorecard.records import Attempt, Run, Spend
from scorecard.runner.attempt import Assignment, run_attempt
from scorecard.runner.request import Observer
from scorecard.runner.stopping import Looks
from scorecard.util.parallel import in_parallel
from scorecard.util.text import money
from scorecard.verify.proof import Proven

_GRACE = 3  # seconds for attempts to close their transcripts, once told to stop


@dataclass(frozen=True, kw_only=True)
class ScheduledRun:
    """A stored run, with all that its attempts need. `proven` and `overlaid` are by task id.

    A baseline has no `agent`, since it answers each task in its own way. `kept` are the attempts that a resumed run
    already has.
    """

    run: Run
    proven: Mapping[str, Proven]
    overlaid: Mapping[str, Overlaid]
    agent: Agent | None
    model: Model
    tools: Mapping[str, Layer | None]  # by task id
    warnings: tuple[str, ...]
    kept: Sequence[Attempt]


class Schedule:
    """Interleaves the attempts of several runs, so that a provider's bad hour falls on all of them alike."""

    def __init__(self, archive: Archive, runs: Sequence[ScheduledRun], purse: Purse, observer: Observer) -> None:
        self._archive, self._runs, self._purse, self._observer = archive, runs, purse, observer
        self._kept = {attempt.id for scheduled in runs for attempt in scheduled.kept}
        self._running: set[str] = set()
        self._unusable: set[str] = set()  # ids of runs
        self._first: dict[str, list[Spend]] = {scheduled.run.id: [] for scheduled in runs}

    def run(self, jobs: int) -> None:
        """Make every attempt that is due. With `--until-decided`, a repetition ends before the next one starts."""
        runs = [scheduled.run for scheduled in self._runs]
        repetitions = range(1, max(run.repeat for run in runs) + 1)
        if not runs[0].stopping:
            self._work_through(repetitions, jobs)
            return
        looks = Looks(self._archive, runs, self._observer.say)
        for repetition in repetitions:
            self._work_through([repetition], jobs)
            if not looks.go_on_after(repetition):
                return

    def wait_for_stragglers(self) -> None:
        """Give the attempts that were told to stop a moment to close their transcripts."""
        deadline = time.monotonic() + _GRACE
        while self._running and time.monotonic() < deadline:
            time.sleep(0.02)

    def _work_through(self, repetitions: Sequence[int], jobs: int) -> None:
        for attempt in in_parallel(self._attempt, self._assignments(repetitions), jobs):
            if attempt and attempt.rep == 1:
                self._project(attempt)

    def _assignments(self, repetitions: Sequence[int]) -> Iterator[Assignment]:
        for group in self._groups():
            tasks = dict.fromkeys(task.id for scheduled in group for task in scheduled.run.tasks)
            for rep, task, scheduled in product(repetitions, tasks, group):
                if self._purse.stopping.is_set() or self._purse.empty:
                    return
                if self._is_due(scheduled, task, rep):
                    yield self._assign(scheduled, task, rep)

    def _groups(self) -> list[list[ScheduledRun]]:
        """The runs to interleave. A local server holds one model at a time, so local models take turns."""
        local: dict[str, list[ScheduledRun]] = {}
        for scheduled in self._runs:
            if scheduled.run.model_settings and is_local(scheduled.run.model_settings):
                local.setdefault(scheduled.run.model, []).append(scheduled)
        later = list(local)[1:]
        first = [scheduled for scheduled in self._runs if scheduled.run.model not in later]
        return [first, *(local[model] for model in later)]

    def _is_due(self, scheduled: ScheduledRun, task: str, rep: int) -> bool:
        run = scheduled.run
        planned = rep <= run.repeat and task in scheduled.proven
        return planned and run.id not in self._unusable and f"{run.id}/{task}/rep{rep}" not in self._kept

    def _assign(self, scheduled: ScheduledRun, task: str, rep: int) -> Assignment:
        start, proof = scheduled.proven[task].start, scheduled.proven[task].proof
        return Assignment(
            archive=self._archive,
            run=scheduled.run,
            rep=rep,
            start=start,
            overlaid=scheduled.overlaid[task],
            proof=proof,
            agent=scheduled.agent or Baseline(start, baseline_answer(scheduled.run.agent, start.task)),
            model=scheduled.model,
            purse=self._purse,
            tools=scheduled.tools.get(task),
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
        # Another run of the same model may have another address, other parameters or another agent, and goes on.
        if isinstance(error, ModelUnusable) and assignment.run.id not in self._unusable:
            self._unusable.add(assignment.run.id)
            self._observer.say(f"{assignment.run.id} gets no more attempts, since each would fail the same way.")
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
