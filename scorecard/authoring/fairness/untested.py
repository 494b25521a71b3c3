"""`check --deep`: the hunks of a solution that the checks do not miss."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from scorecard.authoring.fairness.code import Code
from scorecard.authoring.fairness.material import Finding
from scorecard.authoring.paths import is_source
from scorecard.files import tree
from scorecard.files.patches.parse import split_lines
from scorecard.protocols import Store
from scorecard.records import Changes, Tree
from scorecard.util.parallel import in_parallel
from scorecard.verify.proof import Proven
from scorecard.verify.trial import try_changes


@dataclass(frozen=True)
class PartialSolution:
    """A solution less one hunk, which begins at `line` of the solved file."""

    path: str
    line: int
    changes: Changes


def untested(proven: Proven, solution: Changes, jobs: int) -> list[Finding]:
    """Verify the solution once without each of its hunks, and name those that are not missed."""
    start = proven.start

    def if_it_passes(variant: PartialSolution) -> Finding | None:
        if not try_changes(start, proven.proof, variant.changes, "Left out one hunk.").accepted:
            return None
        sentence = "the checks still pass without the solution's hunk here. Add a hidden test that needs it."
        return Finding("untested", variant.path, variant.line, sentence)

    found = in_parallel(if_it_passes, list(each_hunk_left_out(start.tree, solution, start.store)), jobs)
    return sorted(filter(None, found), key=lambda finding: (finding.path, finding.line))


def each_hunk_left_out(before: Tree, solution: Changes, store: Store) -> Iterator[PartialSolution]:
    """Yield the solution without each hunk of source in turn. No test could miss a comment, so those stay."""
    for path, after in solution.items():
        if not is_source(path) or after is None or after.digest is None:
            continue
        others = {name: entry for name, entry in solution.items() if name != path}
        was = before.get(path)
        if was is None or was.digest is None:
            yield PartialSolution(path, 1, others)
            continue
        old, new = split_lines(store.read(was.digest)), split_lines(store.read(after.digest))
        for steps in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes():
            first, last = steps[0], steps[-1]
            without = b"".join([*new[: first[3]], *old[first[1] : last[2]], *new[last[4] :]])
            if _meaning(path, without) != _meaning(path, b"".join(new)):
                line = next(step[3] for step in steps if step[0] != "equal") + 1
                entry = tree.file_entry(without, store, after.mode)
                yield PartialSolution(path, line, others | {path: entry})


def _meaning(path: str, data: bytes) -> tuple[list[str], list[str]]:
    code = Code(path, data.decode(errors="replace"))
    return [line.rstrip() for line in code.bare if line.strip()], [string.text for string in code.strings]
