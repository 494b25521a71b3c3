"""The verdict that a given answer would get, with no model and no archive."""

from __future__ import annotations

from dataclasses import dataclass, replace

from scorecard.agents.baselines import Baseline, NoModel, answer_text, answered_tree
from scorecard.errors import SandboxCrashed, TooLarge, verdict_for
from scorecard.files import tree
from scorecard.meter import Meter
from scorecard.prepare import Start
from scorecard.protocols import Job, Sandbox
from scorecard.records import Answer, Changes, Verdict
from scorecard.verify.verdict import Proof, Verifier


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    changes: Changes
    verifier: Verifier
    ignored: tuple[str, ...] = ()  # an answer's files that were left out, as an agent's would be

    @property
    def accepted(self) -> bool:
        """Whether every command passed, which for a task with a rubric leaves it pending."""
        return self.verdict.outcome in ("pass", "pending")


def try_changes(start: Start, proof: Proof, changes: Changes, answer: str = "", live: Sandbox | None = None) -> Trial:
    verifier = Verifier(start, proof, changes, live)
    try:
        return Trial(verifier.verdict(answer), changes, verifier)
    except (SandboxCrashed, TooLarge) as error:
        return Trial(Verdict(*verdict_for(error), str(error)), changes, verifier)


def try_answer(start: Start, proof: Proof, answer: Answer | None, *, is_solution: bool = False) -> Trial:
    def judge(changes: Changes, live: Sandbox | None = None) -> Trial:
        held_to = replace(proof, solution_paths=tuple(changes)) if is_solution else proof
        return try_changes(start, held_to, changes, answer_text(start, answer), live)

    if answer is None or answer.kind != "script":
        after = answered_tree(start, answer)
        is_ignored = tree.ignorer(start.task.ignore, after.__contains__)
        kept = {path: entry for path, entry in after.items() if path in start.tree or not is_ignored(path)}
        return replace(judge(tree.compare(start.tree, kept)), ignored=tuple(sorted(after.keys() - kept.keys())))
    with start.sandbox() as sandbox:
        watcher = start.watch(sandbox)
        job = Job(start.task.prompt, sandbox, NoModel(), Meter(lambda event: None), start.task.command_timeout)
        Baseline(start, answer).work(job)
        if start.task.verify_in == "same":
            return judge(watcher.changes(start.store), sandbox)
        sandbox.end_processes()
        changes = watcher.changes(start.store)
    return judge(changes)
