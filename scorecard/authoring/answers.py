"""Some changes as the files of an answer: a patch where one can hold them, else a folder, else a script."""

from __future__ import annotations

from contextlib import suppress

from scorecard.authoring.scaffold import under
from scorecard.authoring.scripts import script_writing
from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.files.patches import apply_patch, render_patch
from scorecard.protocols import Store
from scorecard.records import Changes, Entry, Tree


def answer_files(name: str, before: Tree, changes: Changes, store: Store) -> dict[str, Entry]:
    """Return the files of an answer called `name` that makes exactly these changes."""
    patch = render_patch(before, changes, store)
    with suppress(SuiteError):
        if apply_patch(before, patch, store) == tree.apply(before, changes):
            return {f"{name}.patch": tree.file_entry(patch, store)}
    written = {path: entry for path, entry in changes.items() if entry}
    if len(written) == len(changes):
        return under(name, written)
    script = f"#!/bin/sh\nset -e\n{script_writing(changes, '.', store)}"
    return {f"{name}.sh": tree.file_entry(script.encode(), store)}
