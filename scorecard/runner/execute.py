"""`scorecard run`: plan, prove the tasks, store the runs, and work through their attempts."""

from __future__ import annotations

import resource
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from scorecard.analysis.run_result import RunResult
from scorecard.archive import Archive, create_run, hold_run, save_run
from scorecard.errors import UsageError
from scorecard.meter import Purse
from scorecard.meter.pacing import Claim
from scorecard.prepare import Preparer, choose_backend
from scorecard.prepare.overlay import Overlaid
from scorecard.provider import warm_up
from scorecard.records import Attempt, Run
from scorecard.runner import readiness, resume
from scorecard.runner.healing import require_objects
from scorecard.runner.plan import DEFAULT_JOBS, plan_runs, private_paths
from scorecard.runner.readiness import Worker
from scorecard.runner.request import Observer, RunRequest
from scorecard.runner.schedule import Schedule, ScheduledRun
from scorecard.runner.stopping import as_rivals
from scorecard.suite.live_keys import refuse_keys_in_run
from scorecard.suite.load import repositories_of
from scorecard.util.text import count, money
from scorecard.verify.proof import Proven


def execute(request: RunRequest, archive: Archive, observer: Observer) -> list[RunResult]:
    """Start or resume the runs that were asked for, and return them as they then stand."""
    with ExitStack() as stack:
        earlier: list[RunResult] = []
        if request.resume:
            run_ids = resume.find_runs(request, archive)
            for run_id in run_ids:
                stack.enter_context(hold_run(archive, run_id))
            runs = resume.resumed(request, [archive.run(run_id, fresh=True) for run_id in run_ids])
            for run in runs:
                refuse_keys_in_run(run)
            request = replace(request, sandbox=resume.sandbox_choice(request, runs))
            earlier = [RunResult.read(archive, run) for run in runs]
        else:
            runs = plan_runs(request, archive, archive.store, observer.say)
        if earlier and all(result.complete and not result.counts["error"] for result in earlier):
            for run in runs:
                save_run(archive, run)  # it may have a new label
            advice = "" if runs[0].stopping else " To add repetitions, raise --repeat."
            observer.say(f"Nothing is left to do.{advice}")
            return earlier
        for result in earlier:
            _warn_of_mended_checks(result, observer)
        if request.resume or request.like:
            require_objects(runs, archive, request.suite, observer.say)
        purse = _purse(runs, earlier, archive)
        kept = [attempt for result in earlier for attempt in result.attempts if attempt.outcome != "error"]
        left = sum(run.planned for run in runs) - len(kept)
        jobs = min(run.settings.get("jobs") or DEFAULT_JOBS for run in runs)

        workers = [readiness.build_worker(run, observer.say) for run in runs]
        preparer = _open_backend(request, archive, runs, observer)
        stack.enter_context(closing(preparer.backend))
        at_most = "At most " if request.until_decided or runs[0].stopping else ""
        observer.say(f"{at_most}{count(left, 'attempt')} on {preparer.backend.name}, {min(jobs, left)} at a time.")
        _allow_open_files(min(jobs, left))
        proofs = readiness.prove_runs(runs, preparer, jobs, observer.say)
        workers = [readiness.installed(*each, preparer, observer.say) for each in zip(workers, runs, strict=True)]
        runs = [readiness.described(*each) for each in zip(runs, proofs, workers, strict=True)]
        runs = _store(runs, request, archive, stack)
        scheduled = [_scheduled(*each, kept, observer) for each in zip(runs, proofs, workers, strict=True)]

        observer.begin(runs, kept, purse)
        schedule = Schedule(archive, scheduled, purse, observer, preparer.backend.machine)
        stack.callback(schedule.wait_for_stragglers)
        stack.callback(preparer.backend.close)
        stack.callback(purse.stopping.set)
        schedule.run(min(jobs, left))
    return [RunResult.read(archive, archive.run(run.id)) for run in runs]  # a look may have ended them early


def _store(runs: list[Run], request: RunRequest, archive: Archive, stack: ExitStack) -> list[Run]:
    """Write the runs to the archive. New ones get their full ids, and are held until `stack` closes."""
    if not request.resume:
        runs = [create_run(archive, run) for run in runs]
        for run in runs:
            stack.enter_context(hold_run(archive, run.id))
        if not request.until_decided:
            return runs
        runs = as_rivals(*runs)
    for run in runs:
        save_run(archive, run)
    return runs


def _scheduled(
    run: Run, proven: dict[str, Proven], worker: Worker, kept: Sequence[Attempt], observer: Observer
) -> ScheduledRun:
    warnings = readiness.drift_warnings(run, proven, worker)
    for warning in warnings:
        observer.say(f"Warning: {warning}")
    return ScheduledRun(
        run=run,
        proven=proven,
        overlaid={task: Overlaid.of(each.start, run.overlay, run.omit) for task, each in proven.items()},
        agent=worker.agent,
        model=worker.model,
        tools=worker.tools,
        warnings=warnings,
        kept=[attempt for attempt in kept if attempt.run == run.id],
    )


def _allow_open_files(jobs: int) -> None:
    """Raise the limit on open files, since the usual 256 or 1,024 would end a run of many jobs in errors."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 128 + 16 * jobs
    if 0 <= soft < wanted:  # unlimited is -1
        if hard >= 0:
            wanted = min(wanted, hard)
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _purse(runs: Sequence[Run], earlier: Sequence[RunResult], archive: Archive) -> Purse:
    budgets = [budget for run in runs if (budget := run.settings.get("total_budget")) is not None]
    purse = Purse(min(budgets, default=None), sum(result.spend.cost_usd or 0.0 for result in earlier))
    for result in earlier:
        for attempt in result.attempts:
            if attempt.outcome != "error" and attempt.cost_usd is not None:
                purse.pacing.learn(result.id, attempt.task, attempt.cost_usd)
    if purse.empty or (earlier and not any(_can_go_on(result, purse, archive) for result in earlier)):
        raise UsageError(
            f"{money(purse.spent)} is spent, of a total budget of {money(purse.budget)}, "
            "which leaves too little to finish an attempt. "
            "To go on, pass a larger --total-budget; it counts what is already spent."
        )
    return purse


def _can_go_on(result: RunResult, purse: Purse, archive: Archive) -> bool:
    """Whether the purse is likely to pay for one more of a run's attempts."""
    for task in result.run.tasks:
        scored = {attempt.rep for attempt in result.by_task[task.id] if attempt.outcome != "error"}
        for rep in range(1, result.run.repeat + 1):
            if rep in scored:
                continue
            if archive.has_work(f"{result.id}/{task.id}/rep{rep}"):
                return True
            if purse.pacing.fits(Claim(run=result.id, task=task.id), purse.left):
                return True
    return False


def _warn_of_mended_checks(result: RunResult, observer: Observer) -> None:
    tasks = [task.id for task in result.run.tasks if any(a.grading != task.grading for a in result.by_task[task.id])]
    if tasks:
        observer.say(
            f"Warning: {', '.join(tasks)} had other checks at `reverify`, and new attempts get the run's first ones. "
            f"To judge all alike, end with `scorecard reverify {result.id}`."
        )


def _open_backend(request: RunRequest, archive: Archive, runs: Sequence[Run], observer: Observer) -> Preparer:
    def import_litellm() -> None:
        with suppress(Exception):  # the first call meets the same failure, and reports it
            warm_up()

    # It starts only once the engine's client is imported, since two threads that import at once can deadlock.
    warming = threading.Thread(target=import_litellm, daemon=True)
    needs_litellm = any(not run.baseline and "command" not in run.agent_definition for run in runs)

    def start_warming() -> None:
        if needs_litellm and not warming.ident:
            warming.start()

    return choose_backend(
        request.sandbox,
        [task for run in runs for task in run.tasks],
        archive.store,
        observer.say,
        hidden_paths=[*private_paths(request.suite, archive), *repositories_of(request.suite, runs)],
        local_will_do=all(run.baseline for run in runs) and not request.like,
        on_open=start_warming,
    )
