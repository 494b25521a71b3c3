"""Stores a run's overlay, and refuses one that would spoil the comparison that it is meant for."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from pathlib import Path

from scorecard.agents.instructions import instruction_choices
from scorecard.errors import TooLarge, UsageError
from scorecard.files import tree
from scorecard.protocols import Progress, Store
from scorecard.records import Run, Task, Tree
from scorecard.suite import defaults, find_secrets
from scorecard.suite.document import shown
from scorecard.suite.live_keys import guarded
from scorecard.util.text import listed


def store_overlay(folder: Path, store: Store, private: Sequence[Path] = ()) -> str:
    """Store a folder as a tree, and return the tree's name. It may hold none of the `private` folders."""
    for path in private:
        if path.resolve().is_relative_to(folder.resolve()):
            raise UsageError(
                f"The overlay {shown(folder)} holds the suite or its results, so the agent could read the answers. "
                "Put the overlay's files in a folder of their own."
            )
    guard = guarded(store)
    try:
        files = tree.scan(folder, guard, defaults.IGNORE)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename} in the overlay: {error.strerror}.") from error
    except TooLarge:
        raise UsageError(f"The overlay {shown(folder)} is too large. Keep to the files that it is for.") from None
    if all(entry.kind == "dir" for entry in files.values()):
        raise UsageError(f"The overlay {shown(folder)} holds no file, so it would change nothing.")
    for name, entry in files.items():
        if entry.target and not tree.is_safe(posixpath.normpath(posixpath.join(name, "..", entry.target))):
            raise UsageError(
                f"{shown(folder / name)} is a link that leaves the overlay, so a sandbox would not have its content. "
                "Put a copy of the file there."
            )
    ref = tree.save(files, guard)
    guard.refuse(f"the overlay {shown(folder)}", ref, files, "Take the key out.")
    return ref


def check_overlay(run: Run, store: Store, progress: Progress) -> None:
    """Refuse an overlay that covers a file that judges the work, and warn of a set-up that may not be as meant."""
    if not run.overlay and not run.omit:
        return
    name = run.label or run.id
    overlay = tree.load(run.overlay, store)
    sources = {ref: tree.load(ref, store) for ref in {task.source for task in run.tasks}}
    for task in run.tasks:
        _refuse_covering(name, overlay, task, sources[task.source], tree.load(task.hidden, store))
    omitted = tree.matcher(run.omit)
    if run.omit and not any(omitted(path) for source in sources.values() for path in source):
        progress(f"Warning: {name} omits {listed(run.omit)}, and no task has such a file.")
    for secret in find_secrets(overlay, store):
        progress(f"Warning: the overlay of {name} may hold a secret, which the model can read: {secret}")
    if "tool_definitions" in run.agent_definition:  # the built-in loop; other programs have their own rules
        read = {file for choice in instruction_choices(run.agent_definition) for file in choice}
        usual = [file for file in ("AGENTS.md", "CLAUDE.md") if file in overlay]
        if usual and read.isdisjoint(usual):
            progress(
                f"Warning: the agent {run.agent} does not put {usual[0]} in its prompt, so the model sees it only by "
                "opening it. The agent key `instructions` lists the files that it reads."
            )


def _refuse_covering(name: str, overlay: Tree, task: Task, source: Tree, hidden: Tree) -> None:
    files = {path for path, entry in overlay.items() if entry.kind != "dir"}
    folders = tree.folders_of(files)

    def covered(judging: Tree) -> list[str]:
        return [path for path in judging if path in folders or not files.isdisjoint((path, *tree.parents(path)))]

    is_protected = tree.matcher(task.protect)
    protected = {path: entry for path, entry in source.items() if entry.kind != "dir" and is_protected(path)}
    for kind, paths in (("hidden", covered(hidden)), ("protected", covered(protected))):
        if paths:
            raise UsageError(
                f"The overlay of {name} would cover {listed(paths)}, which the task `{task.id}` has as {kind}. "
                "The agent would work to other checks than those that judge it. Take that out of the overlay."
            )
