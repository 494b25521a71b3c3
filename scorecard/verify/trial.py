"""The verdict that a given answer would get, with no model and no archive."""

from __future__ import annotations

from dataclasses import dataclass, replace

from scorecard.agents.baselines import Baseline, NoModel, answer_text, answered_tree
from scorecard.errors import SandboxCrashed, TooLarge, verdict_for
from scorecard.files import tree
from scorecard.files.traces import Traces
from scorecard.meter import Meter
from scorecard.prepare import Start
from scorecard.protocols import Job, Sandbox
from scorecard.records import Answer, Changes, Verdict
from scorecard.verify.verdict import Proof, Verifier


@dataclass(frozen=True)
class Trial:
    """Some changes, and their verdict."""

    verdict: Verdict
    changes: Changes
    verifier: Verifier

    @property
    def accepted(self) -> bool:
        """Whether every command passed, which for a task with a rubric leaves it pending."""
        return self.verdict.outcome in ("pass", "pending")


def try_changes(
    start: Start,
    proof: Proof,
    changes: Changes,
    answer: str = "",
    live: Sandbox | None = None,
    traces: Traces | None = None,
) -> Trial:
    """Verify changes as an agent's would be."""
    verifier = Verifier(start, proof, changes, live, traces)
    try:
        return Trial(verifier.verdict(answer), changes, verifier)
    except (SandboxCrashed, TooLarge) as error:
        return Trial(Verdict(*verdict_for(error), str(error)), changes, verifier)


def try_answer(start: Start, proof: Proof, answer: Answer | None, *, is_solution: bool = False) -> Trial:
    """Apply an answer, and verify what it changed. The solution may change whatever it likes."""

    def judge(changes: Changes, traces: Traces | None, live: Sandbox | None = None) -> Trial:
        held_to = replace(proof, solution_paths=tuple(changes)) if is_solution else proof
        return try_changes(start, held_to, changes, answer_text(start, answer), live, traces)

    if answer is None or answer.kind != "script":
        after = answered_tree(start, answer)
        is_ignored = tree.ignorer(start.task.ignore, after.__contains__)
        kept = {path: entry for path, entry in after.items() if path in start.tree or not is_ignored(path)}
        return judge(tree.compare(start.tree, kept), Traces(left_out=tuple(sorted(after.keys() - kept.keys()))))
    with start.sandbox() as sandbox:
        watcher = start.watch(sandbox)
        job = Job(start.task.prompt, sandbox, NoModel(), Meter(lambda event: None), start.task.command_timeout)
        Baseline(start, answer).work(job)
        if start.task.verify_in == "fresh":
            sandbox.end_processes()
        changes = watcher.changes(start.store)
        traces = watcher.traces(changes)
        if start.task.verify_in == "same":
            return judge(changes, traces, sandbox)
    return judge(changes, traces)
