"""Reads a task for what could fail a right answer, or give the answer away. It needs no model and runs nothing."""

from __future__ import annotations

from collections.abc import Collection

from scorecard.authoring.fairness.bound import private_calls, snapshots, spies
from scorecard.authoring.fairness.ids import are_known, ids_affected
from scorecard.authoring.fairness.leaks import leaks
from scorecard.authoring.fairness.material import Finding, Material, Texts
from scorecard.authoring.fairness.names import needed_names
from scorecard.authoring.fairness.reversals import one_for_each_file, reversals
from scorecard.authoring.fairness.texts import needed_texts
from scorecard.protocols import Store
from scorecard.records import Changes, Tree

__all__ = ["Finding", "Material", "ids_affected", "material_of", "read_for_fairness"]


def material_of(source: Tree, hidden: Tree, solution: Changes, store: Store) -> Material:
    """Gather a task's stored files for reading."""
    written = {path: entry for path, entry in solution.items() if entry}
    return Material(Texts(source, store), Texts(hidden, store), Texts(written, store))


def read_for_fairness(
    prompt: str,
    material: Material,
    to_fix: Collection[str] = (),
    to_keep: Collection[str] = (),
    *,
    thorough: bool = False,
) -> list[Finding]:
    """Return every finding, by file and line.

    Where the ids of the tests are known, a finding about a test that decides nothing is left out. So is one that says
    that a test to keep needs something new, since it passes without. `thorough` is for writing a prompt: it finds all
    that is worth stating, even what the prompt may already hint at.
    """
    announced = prompt
    if thorough:
        announced = ""
    found = [
        *needed_names(prompt, material, thorough=thorough),
        *needed_texts(prompt, material),
        *spies(prompt, material),
        *private_calls(prompt, material),
        *snapshots(material),
        *reversals(announced, material),
    ]
    can_trace = are_known(material, [*to_fix, *to_keep])
    kept = []
    for finding in found:
        deciding = list(to_fix)
        if finding.kind == "bound":
            deciding += to_keep
        is_traceable = can_trace or (bool(to_fix) and finding.subject == "snapshot")
        if not is_traceable or ids_affected(finding, material, deciding):
            kept.append(finding)
    kept.sort(key=lambda finding: (finding.path, finding.line))
    if not thorough:
        kept = one_for_each_file(kept)
    return [*kept, *leaks(prompt, material)]
