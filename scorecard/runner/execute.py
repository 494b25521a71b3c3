"""`scorecard run`: plan, prove the tasks, store the runs, and work through their attempts."""

from __future__ import annotations

import resource
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace

from scorecard.agents import build_agent
from scorecard.analysis.run_result import RunResult
from scorecard.archive import Archive, create_run, hold_run, save_run
from scorecard.errors import AgentError, UsageError
from scorecard.meter import Purse
from scorecard.prepare import Preparer, choose_backend
from scorecard.protocols import Finish, Job
from scorecard.provider import open_model, warm_up
from scorecard.provider.usage import Prices
from scorecard.records import Run
from scorecard.runner import resume
from scorecard.runner.plan import DEFAULT_JOBS, plan_runs, private_paths
from scorecard.runner.request import Observer, RunRequest
from scorecard.runner.schedule import Schedule, ScheduledRun
from scorecard.util.text import count, money
from scorecard.verify.proof import Proven, prove_all


def execute(request: RunRequest, archive: Archive, observer: Observer) -> list[RunResult]:
    with ExitStack() as stack:
        if request.resume:
            run_ids = resume.find_runs(request, archive)
            for run_id in run_ids:
                stack.enter_context(hold_run(archive, run_id))
            runs = [resume.resumed(request, archive.run(run_id, fresh=True)) for run_id in run_ids]
            request = replace(request, sandbox=resume.sandbox_choice(request, runs))
        else:
            runs = plan_runs(request, archive, archive.store, observer.say)
        earlier = [RunResult.read(archive, run) for run in runs] if request.resume else []
        if earlier and all(result.complete and not result.counts["error"] for result in earlier):
            for run in runs:
                save_run(archive, run)  # it may have a new label
            observer.say("Nothing is left to do. To add repetitions, raise --repeat.")
            return earlier
        purse = _purse(runs, earlier)
        scheduled_runs = [_scheduled(run, observer) for run in runs]
        preparer = _open_backend(request, archive, runs, observer)
        stack.enter_context(closing(preparer.backend))
        for scheduled, result in zip(scheduled_runs, earlier, strict=False):
            scheduled.kept = [attempt for attempt in result.attempts if attempt.outcome != "error"]
            _warn_of_mended_checks(result, observer)
        left = sum(each.run.planned - len(each.kept) for each in scheduled_runs)
        jobs = min(run.settings.get("jobs") or DEFAULT_JOBS for run in runs)
        observer.say(f"{count(left, 'attempt')} on {preparer.backend.name}, {min(jobs, left)} at a time.")
        _allow_open_files(min(jobs, left))
        _prove(scheduled_runs, preparer, jobs, observer)
        for scheduled in scheduled_runs:
            _install(scheduled, preparer, observer)
        for scheduled in scheduled_runs:
            if earlier:
                save_run(archive, scheduled.run)
            else:
                scheduled.run = create_run(archive, scheduled.run)
                stack.enter_context(hold_run(archive, scheduled.run.id))
        observer.begin(
            [each.run for each in scheduled_runs], [kept for each in scheduled_runs for kept in each.kept], purse
        )
        schedule = Schedule(archive, scheduled_runs, purse, observer)
        stack.callback(schedule.wait_for_stragglers)
        stack.callback(preparer.backend.close)
        stack.callback(purse.stopping.set)
        schedule.run(min(jobs, left))
    return [RunResult.read(archive, scheduled.run) for scheduled in scheduled_runs]


def _allow_open_files(jobs: int) -> None:
    """The usual soft limit, 256 or 1,024, would end a run of many jobs in errors."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 128 + 16 * jobs
    if 0 <= soft < wanted:  # unlimited is -1
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard >= 0 else wanted, hard))


def _purse(runs: Sequence[Run], earlier: Sequence[RunResult]) -> Purse:
    budgets = [budget for run in runs if (budget := run.settings.get("total_budget")) is not None]
    purse = Purse(min(budgets, default=None), sum(result.spend.cost_usd or 0.0 for result in earlier))
    if purse.empty:
        raise UsageError(
            f"{money(purse.spent)} is spent, of a total budget of {money(purse.budget)}. "
            "To go on, pass a larger --total-budget; it counts what is already spent."
        )
    return purse


def _warn_of_mended_checks(result: RunResult, observer: Observer) -> None:
    tasks = [task.id for task in result.run.tasks if any(a.grading != task.grading for a in result.by_task[task.id])]
    if tasks:
        observer.say(
            f"Warning: {', '.join(tasks)} had other checks at `reverify`, and new attempts get the run's first ones. "
            f"To judge all alike, end with `scorecard reverify {result.id}`."
        )


def _scheduled(run: Run, observer: Observer) -> ScheduledRun:
    if run.model_settings is None:
        return ScheduledRun(run, {})
    prices = Prices(run.prices)
    agent = build_agent(run.agent_definition, run.model_settings, prices)
    if notice := run.agent_definition.get("notice"):
        observer.say(notice.strip())
    return ScheduledRun(run, {}, agent, open_model(run.model_settings, prices))


def _open_backend(request: RunRequest, archive: Archive, runs: Sequence[Run], observer: Observer) -> Preparer:
    def import_litellm() -> None:
        with suppress(Exception):  # the first call meets the same failure, and reports it
            warm_up()

    # It starts only once the engine's client is imported, since two threads that import at once can deadlock.
    warming = threading.Thread(target=import_litellm, daemon=True)
    needs_litellm = any(not run.baseline and "command" not in run.agent_definition for run in runs)
    return choose_backend(
        request.sandbox,
        [task for run in runs for task in run.tasks],
        archive.store,
        observer.say,
        hidden_paths=private_paths(request.suite, archive),
        local_will_do=all(run.baseline for run in runs) and not request.like,
        on_open=lambda: warming.start() if needs_litellm and not warming.ident else None,
    )


def _prove(scheduled_runs: Sequence[ScheduledRun], preparer: Preparer, jobs: int, observer: Observer) -> None:
    proofs: dict[tuple[object, ...], Proven] = {}
    said: set[str] = set()
    for scheduled in scheduled_runs:
        run = scheduled.run
        keys = {task.id: (task.id, task.stimulus, task.grading) for task in run.tasks}
        unproved = [task for task in run.tasks if keys[task.id] not in proofs]
        proofs |= {keys[task]: each for task, each in prove_all(preparer, unproved, jobs, observer.say).items()}
        scheduled.proven = {task: proofs[key] for task, key in keys.items()}
        environments = {task: each.start.environment for task, each in scheduled.proven.items()}
        if moved := [task for task, was in run.environments.items() if was.image_id != environments[task].image_id]:
            scheduled.warnings = (f"The image changed after the run began, for {', '.join(moved)}.",)
        marks = {task: each.marks for task, each in scheduled.proven.items() if each.marks}
        scheduled.run = replace(run, environments=run.environments or environments, marks=marks)
        warnings = [
            text for each in scheduled.proven.values() for text in (*each.start.environment.warnings, *each.warnings)
        ]
        for warning in (*warnings, *scheduled.warnings):
            if warning not in said:
                said.add(warning)
                observer.say(f"Warning: {warning}")


def _install(scheduled: ScheduledRun, preparer: Preparer, observer: Observer) -> None:
    if "command" not in scheduled.run.agent_definition:
        return
    from scorecard.agents.command.agent import CommandAgent

    assert isinstance(scheduled.agent, CommandAgent)
    try:
        installed = scheduled.agent.install(preparer.backend, observer.say)
    except AgentError as error:
        scheduled.agent = _Uninstalled(str(error))
        return
    scheduled.tools, was = installed.tools, scheduled.run.versions.get("agent")
    if installed.version and was is None:
        scheduled.run = replace(scheduled.run, versions=scheduled.run.versions | {"agent": installed.version})
    elif installed.version != was:
        scheduled.warnings += (f"The agent's version changed after the run began, from {was} to {installed.version}.",)


@dataclass(frozen=True)
class _Uninstalled:
    """An agent whose program did not install: its attempts are errors, which a resume retries."""

    why: str

    def work(self, job: Job) -> Finish:
        raise AgentError(self.why)
