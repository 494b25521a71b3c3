"""Hands out attempts, repetition by repetition, until they are done or something stops them."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from scorecard.agents.baselines import Baseline, baseline_answer
from scorecard.archive import Archive
from scorecard.errors import Cancelled, ModelUnusable, SandboxError, ScorecardError
from scorecard.meter import Purse
from scorecard.meter.pacing import Claim
from scorecard.prepare.layers import DamagedCache
from scorecard.prepare.overlay import Overlaid
from scorecard.protocols import Agent, Layer, Model
from scorecard.provider import is_local
from scorecard.records import Attempt, Run, Spend
from scorecard.runner.attempt import Assignment, budget_of, run_attempt
from scorecard.runner.request import Observer
from scorecard.runner.stopping import Looks
from scorecard.sandbox.machine import Machine
from scorecard.util.parallel import in_parallel
from scorecard.util.text import money
from scorecard.verify.proof import Proven

_GRACE = 3  # seconds for attempts to close their transcripts, once told to stop
_TRIES = 4  # at an attempt that the machine spoils before anything is paid for that would be paid for again
_DISK_PATIENCE = 10  # seconds; past that, only an attempt of our own is likely to free space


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

    def __init__(
        self, archive: Archive, runs: Sequence[ScheduledRun], purse: Purse, observer: Observer, machine: Machine
    ) -> None:
        self._archive = archive
        self._runs = runs
        self._purse = purse
        self._observer = observer
        self._machine = machine
        self._gave_up = False  # on the machine
        self._in_sandboxes: set[str] = set()  # those of `_running` that do not wait for the machine
        self._kept = {attempt.id for scheduled in runs for attempt in scheduled.kept}
        self._running: set[str] = set()
        self._remade: dict[tuple[str, str], Overlaid] = {}  # starts, by run and task, whose cache was lost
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
                if not self._is_due(scheduled, task, rep):
                    continue
                assignment = self._assign(scheduled, task, rep)
                try:
                    if not self._wait_for_machine() or not self._wait_for_money(assignment):
                        return
                except Cancelled:
                    return
                if self._is_due(scheduled, task, rep):  # its model may have proved unusable meanwhile
                    yield assignment
                else:
                    self._purse.pacing.close(assignment.id)

    def _wait_for_machine(self) -> bool:
        """Wait while the engine is away or the disk is full, when every attempt would fail. Say whether to go on."""
        machine, holds = self._machine, self._purse.holds
        engine, disk = holds.of(machine.engine), holds.of("space on the disk")
        while not self._gave_up:
            self._sleep(0)
            if reason := machine.lost_engine():
                keep_waiting = engine.wait(reason, self._sleep)
            elif reason := machine.full_disk():
                may_be_freed = self._in_sandboxes or (disk.waited or 0) < _DISK_PATIENCE
                keep_waiting = bool(may_be_freed) and disk.wait(reason, self._sleep)
            else:
                engine.release()
                disk.release()
                return True
            if not keep_waiting and not self._gave_up:
                self._gave_up = True
                self._observer.say(f"{reason} No more attempts are started. Mend that, and resume.")
        return False

    def _wait_for_money(self, assignment: Assignment) -> bool:
        """Wait until the total budget is likely to finish an attempt, and claim its part. Say whether to go on."""
        purse, run, task = self._purse, assignment.run, assignment.start.task
        if purse.budget is None or run.baseline or self._has_paid_work(assignment):
            return not purse.empty
        can_wait = "command" not in run.agent_definition  # a program would give up on its request
        claim = Claim(run=run.id, task=task.id, limit=budget_of(assignment), can_wait=can_wait)
        while not purse.empty:
            was_idle = purse.pacing.is_idle
            if purse.pacing.fits(claim, purse.left):
                purse.pacing.open(assignment.id, claim)
                return True
            if was_idle:
                purse.fell_short = True
                break
            self._sleep(0.05)
        return False

    def _sleep(self, seconds: float) -> None:
        if self._purse.stopping.wait(seconds):
            raise Cancelled

    def _has_paid_work(self, assignment: Assignment) -> bool:
        """Whether the attempt needs only to be verified."""
        return assignment.start.task.verify_in == "fresh" and self._archive.reusable_work(assignment.id) is not None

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
        overlaid = self._remade.get((scheduled.run.id, task), scheduled.overlaid[task])
        start, proof = overlaid.plain, scheduled.proven[task].proof
        return Assignment(
            archive=self._archive,
            run=scheduled.run,
            rep=rep,
            start=start,
            overlaid=overlaid,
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
            for tries_left in reversed(range(_TRIES)):
                began = time.monotonic()
                attempt = error = None  # the next try sets the last one aside
                had_work = self._has_paid_work(assignment)
                attempt, error = self._try(assignment)
                # A kill may leave work that was in doubt. If that now fails, one resume should still finish the job.
                work_is_void = had_work and attempt.outcome == "error" and not self._has_paid_work(assignment)
                if tries_left and work_is_void and self._wait_for_money(assignment):
                    continue
                if not tries_left or not (again := self._another_try(assignment, attempt, error, began)):
                    break
                assignment = again
        except Cancelled:
            pass
        finally:
            self._purse.pacing.close(assignment.id)
            self._observer.ended(assignment.id, attempt)
            self._running.discard(assignment.id)
        # Another run of the same model may have another address, other parameters or another agent, and goes on.
        if isinstance(error, ModelUnusable) and assignment.run.id not in self._unusable:
            self._unusable.add(assignment.run.id)
            self._observer.say(f"{assignment.run.id} gets no more attempts, since each would fail the same way.")
        return attempt

    def _try(self, assignment: Assignment) -> tuple[Attempt, Exception | None]:
        self._in_sandboxes.add(assignment.id)
        try:
            return run_attempt(assignment)
        finally:
            self._in_sandboxes.discard(assignment.id)

    def _another_try(
        self, assignment: Assignment, attempt: Attempt, error: Exception | None, began: float
    ) -> Assignment | None:
        """Give what to try next, if the machine spoilt an attempt that costs nothing to repeat, and is well again."""
        if attempt.outcome != "error" or not isinstance(error, SandboxError):
            return None
        self._machine.ask_engine()  # so that the queue is held from this moment
        if attempt.model_calls and not self._has_paid_work(assignment):
            return None
        if isinstance(error, DamagedCache):
            return self._with_new_start(assignment)
        if self._machine.faults_since(began) and self._wait_for_machine():
            return assignment
        return None

    def _with_new_start(self, assignment: Assignment) -> Assignment | None:
        run, task = assignment.run, assignment.start.task
        try:
            overlaid = Overlaid.of(assignment.start.preparer.start_for(task), run.overlay, run.omit)
        except ScorecardError:
            return None  # a resume meets the same failure, and reports it
        self._remade[run.id, task.id] = overlaid
        return replace(assignment, start=overlaid.plain, overlaid=overlaid)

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
