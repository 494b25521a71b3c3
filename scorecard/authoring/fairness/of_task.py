"""The reading that `check` gives a proven task."""

from __future__ import annotations

from scorecard.agents.baselines import answered_tree
from scorecard.authoring.fairness import Finding, material_of, read_for_fairness
from scorecard.authoring.fairness.untested import untested
from scorecard.files import tree
from scorecard.verify.proof import Proven
from scorecard.verify.trial import try_answer


def findings_of(proven: Proven, *, deep: bool, jobs: int) -> list[Finding] | None:
    """Return a task's findings, or None if it has no solution that changes files to read it against."""
    start, proof = proven.start, proven.proof
    task = start.task
    if task.manual or task.solution is None or task.solution.kind == "text":
        return None
    if task.solution.kind == "script":
        solution = try_answer(start, proof, task.solution).changes
    else:
        solution = tree.compare(start.tree, answered_tree(start, task.solution))
    to_fix, to_keep = proof.verify.fix, (*proof.verify.keep, *proof.guard.keep)
    if task.tests:
        to_fix, to_keep = task.tests.fix, task.tests.keep
    material = material_of(start.tree, tree.load(task.hidden, start.store), solution, start.store)
    found = read_for_fairness(task.prompt, material, to_fix, to_keep)
    if deep:
        found += untested(proven, solution, jobs)
    return found
