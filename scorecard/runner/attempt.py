"""One attempt: start, work, capture, verify, record."""

from __future__ import annotations

import errno
import traceback
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace

from scorecard.archive import Archive, AttemptWriter, Work, causes
from scorecard.errors import ArchiveError, Cancelled, LimitReached, SandboxError, ScorecardError, verdict_for
from scorecard.files import tree
from scorecard.files.gitignore import without_gitignored
from scorecard.files.patches import render_patch
from scorecard.meter import Meter, Purse, Totals
from scorecard.prepare import Start
from scorecard.prepare.overlay import Overlaid
from scorecard.protocols import Agent, Finish, Job, Layer, Model
from scorecard.provider import scrub
from scorecard.records import Attempt, Run, Verdict, now
from scorecard.sandbox.blame import Symptom, excuse_for
from scorecard.sandbox.control.sandbox import ShellSandbox
from scorecard.transcript.events import (
    EndEvent,
    Event,
    ReplyEvent,
    ResultEvent,
    StartEvent,
    read_event,
)
from scorecard.verify.results.console import read_summary
from scorecard.verify.verdict import Proof, Verifier


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """One attempt that is due, with all that it needs."""

    archive: Archive
    run: Run
    rep: int
    start: Start
    proof: Proof
    agent: Agent
    model: Model
    purse: Purse
    overlaid: Overlaid | None = None
    tools: Layer | None = None
    warnings: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.run.id}/{self.start.task.id}/rep{self.rep}"


def run_attempt(assignment: Assignment) -> tuple[Attempt, Exception | None]:
    """Make an attempt, and give its record and the error that ended it, if one did. Cancelled leaves it unscored."""
    start, task = assignment.start, assignment.start.task
    # Work that an earlier try captured is verified, not bought again, unless it lived in its sandbox.
    writer = AttemptWriter(assignment.archive, assignment.id, reuse_work=task.verify_in == "fresh")
    work, verifier, error = writer.work, None, None
    try:
        with ExitStack() as stack:
            live = None
            if work is None:
                overlaid = assignment.overlaid or Overlaid.of(start, None, ())
                opening = overlaid.start.sandbox(assignment.tools, fill=overlaid.lay, log=writer.save_service_logs)
                sandbox = stack.enter_context(opening)
                with sandbox.cores.for_agent():
                    work = _work(assignment, overlaid, sandbox, writer)
                if task.verify_in == "same":
                    live = sandbox
                else:
                    stack.close()
            verifier = Verifier(start, assignment.proof, work.changes, live, work.traces)
            verdict = verifier.verdict(work.answer)
    except (Cancelled, ArchiveError):
        raise
    except Exception as caught:
        error = caught
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            error = SandboxError(f"Could not write a temporary file: {error.strerror}.")
        verdict = Verdict(*verdict_for(error), scrub(_explain(error)))
    if work and work.doubt and verdict.outcome in ("fail", "regressed"):
        error = SandboxError(f"{work.doubt} That was while the agent worked, and may be why its work fails.")
        verdict = Verdict(*verdict_for(error), str(error))
    if error and assignment.purse.stopping.is_set():
        raise Cancelled  # stopping removes the sandboxes, which is no fault of theirs
    writer.save_log(verifier.log if verifier else "")
    if error and _is_unexpected(error):
        writer.save_traceback(scrub("".join(traceback.format_exception(error))))
    attempt = _record(assignment, verdict)
    if work and assignment.run.settings.get("keep"):
        warning = writer.keep_tree(tree.apply(start.tree, work.changes))
        if warning:
            attempt = replace(attempt, warnings=(*attempt.warnings, warning))
    if work:
        patch = assignment.archive.patch(assignment.id).encode()
        attempt = causes.with_cause(causes.with_size(attempt, patch), assignment.run)
    writer.finish(attempt)
    return attempt, error


def budget_of(assignment: Assignment) -> float | None:
    """Give the dollars that an attempt may spend."""
    budget = assignment.run.settings.get("budget")
    if budget is None:
        return assignment.start.task.budget
    return budget


def _is_unexpected(error: Exception) -> bool:
    return verdict_for(error) == ("error", "internal")


def _explain(error: Exception) -> str:
    if isinstance(error, ScorecardError):
        return str(error)
    return f"{type(error).__name__}: {error} (traceback.txt in the attempt's folder shows where)"


def _work(assignment: Assignment, overlaid: Overlaid, sandbox: ShellSandbox, writer: AttemptWriter) -> Work:
    run, start, task = assignment.run, assignment.start, assignment.start.task
    watcher, started = overlaid.start.watch(sandbox), now()
    meter = Meter(
        writer.event,
        timeout=task.timeout,
        max_steps=task.max_steps,
        budget=budget_of(assignment),
        purse=assignment.purse,
        name=assignment.id,
    )
    meter.record("start", at=started, attempt=assignment.id, model=run.model, agent=run.agent)
    finish = None
    try:
        finish = assignment.agent.work(Job(task.prompt, sandbox, assignment.model, meter, task.command_timeout))
    except LimitReached as limit:
        finish = Finish(stop=limit.stop)
    finally:
        elapsed = round(meter.elapsed, 3)
        meter.record("end", stop=finish and finish.stop, elapsed_s=elapsed)
        assignment.purse.pacing.close(assignment.id, is_finished=finish is not None)
    if task.verify_in == "fresh":
        sandbox.end_processes()
    seen = watcher.changes(start.store)
    traces = watcher.traces(seen)
    doubt = _doubt(sandbox, finish.stop)
    if task.verify_in == "same":
        overlaid.lift(sandbox, seen)
    work = Work(overlaid.own_changes(seen), finish.answer, finish.stop, elapsed, started, traces, doubt)
    shown = without_gitignored(work.changes, start.tree, start.store)
    writer.save_work(work, render_patch(start.tree, shown, start.store))
    return work


def _doubt(sandbox: ShellSandbox, stop: str) -> str | None:
    """Name a fault of the machine that could explain a failure of work that ended like this."""
    symptoms = [Symptom.FAILURE]
    if stop == "timeout" or sandbox.had_time_out:
        symptoms.append(Symptom.TIME_OUT)
    if stop == "exit":
        symptoms.append(Symptom.CRASH)
    faults = sandbox.faults(thorough=False)
    for symptom in symptoms:
        if excuse := excuse_for(symptom, faults):
            return excuse
    return None


def _record(assignment: Assignment, verdict: Verdict) -> Attempt:
    """Build the attempt's record. Every figure comes from the transcript, so the two cannot disagree."""
    run, task = assignment.run, assignment.start.task
    totals = Totals()
    start, end = None, EndEvent()
    first_reply = ReplyEvent()
    served_by = set()
    for event in _events(assignment):
        totals.add(event)
        if isinstance(event, StartEvent):
            start = event
        elif isinstance(event, EndEvent):
            end = event
        elif isinstance(event, ReplyEvent):
            if not first_reply.api and event.thread is None:
                first_reply = event
            if event.served_by:
                served_by.add(event.served_by)
    spend = totals.spend
    return Attempt(
        id=assignment.id,
        run=run.id,
        task=task.id,
        area=task.area,
        rep=assignment.rep,
        model=run.model,
        agent=run.agent,
        outcome=verdict.outcome,
        reason=verdict.reason,
        explanation=verdict.explanation,
        stop=end.stop,
        started=start.at if start else None,
        elapsed_s=end.elapsed_s,
        turns=totals.turns if start else None,
        model_calls=totals.replies,
        tool_calls=dict(totals.tool_calls),
        tokens=spend.tokens,
        context_tokens=spend.tokens.context,
        cost_usd=spend.cost_usd,
        partial=spend.partial,
        api=first_reply.api,
        effort=first_reply.effort,
        output_limit=first_reply.output_limit,
        served_by=tuple(sorted(served_by)) or None,
        stimulus=task.stimulus,
        grading=task.grading,
        exemptions=task.exemptions,
        tests=verdict.tests,
        test_messages=verdict.test_messages,
        build_error=verdict.build_error,
        own_check_passed=not task.manual and _own_check_passed(_events(assignment), task.verify),
        warnings=(*assignment.warnings, *totals.warnings),
    )


def _events(assignment: Assignment) -> Iterable[Event]:
    """Read the transcript an event at a time, since its outputs may be large."""
    return map(read_event, assignment.archive.events(assignment.id))


def _own_check_passed(events: Iterable[Event], verify: str) -> bool:
    """Whether the agent's last run of the `verify` command passed."""
    wanted = " ".join(verify.split()).replace('"', "")
    checks: set[str | None] = set()
    passed = False
    for event in events:
        if isinstance(event, ReplyEvent):
            for call in event.calls:
                if wanted in " ".join(call.arguments.replace('\\"', "").replace('"', "").split()):
                    checks.add(call.id)
        elif isinstance(event, ResultEvent) and event.id in checks:
            checks.discard(event.id)
            if summary := read_summary(event.text):
                passed = summary.passed > 0 and not summary.failed and not event.exit_code
            else:
                passed = event.exit_code == 0
    return passed
