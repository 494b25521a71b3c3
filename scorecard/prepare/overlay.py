"""A run's `overlay` and `omit`, which shape the start that its agent sees and nothing else.

The agent's changes are measured from that shaped start and then applied to the task's own. So the overlay is never
counted as the agent's work, and verification has neither the overlay's files nor the gaps that `omit` left.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scorecard.files import tree
from scorecard.prepare import layers
from scorecard.prepare.start import Start
from scorecard.protocols import Sandbox
from scorecard.records import Changes, Entry


@dataclass(frozen=True)
class Overlaid:
    """A task's start with a run's overlay and omissions.

    `plain` is the task's own start, `start` is the agent's, and `difference` turns the one into the other.
    """

    plain: Start
    start: Start
    difference: Changes

    @classmethod
    def of(cls, plain: Start, overlay: str | None, omit: Sequence[str]) -> Overlaid:
        """Take the files that `omit` matches out of a start, and lay the stored tree `overlay` over the rest."""
        if not overlay and not omit:
            return cls(plain, plain, {})
        omitted = tree.matcher(tuple(omit))
        kept = {path: entry for path, entry in plain.tree.items() if not omitted(path)}
        shaped = tree.apply(kept, tree.load(overlay, plain.store))
        # Changes are not looked for among ignored files, so those of the overlay stay out of the watched tree.
        ignored = tree.ignorer(plain.task.ignore, shaped.__contains__)
        watched = {path: entry for path, entry in shaped.items() if path in plain.tree or not ignored(path)}
        folders = [folder for folder in tree.folders_of(shaped.keys() - watched.keys()) if not ignored(folder + "/")]
        watched = tree.tidy(dict.fromkeys(folders, tree.EMPTY_FOLDER) | watched)
        start = replace(plain, key=layers.cache_key(plain.key, overlay, omit), tree_ref=tree.save(watched, plain.store))
        return cls(plain, start, tree.compare(plain.tree, shaped))

    def lay(self, sandbox: Sandbox) -> None:
        """Turn a sandbox that holds the task's own start into one that holds the agent's."""
        if self.difference:
            self.plain.upload(sandbox, tree.apply(self.plain.tree, self.difference))

    def own_changes(self, seen: Changes) -> Changes:
        """Turn the changes to the agent's start into changes to the task's own.

        What the agent did to a file that only the overlay has goes with that file. If it rewrote one of the task's
        files, its version stands, whether or not the overlay had replaced that file first.
        """
        if not self.difference:
            return seen
        plain = self.plain.tree
        added = {path for path, entry in self.difference.items() if entry and path not in plain}
        shaped_folders = tree.folders_of(self.difference)
        own: dict[str, Entry | None] = {}
        for path, entry in seen.items():
            emptied_folder = entry == tree.EMPTY_FOLDER and path in shaped_folders
            if path not in added and not emptied_folder and entry != plain.get(path):
                own[path] = entry
        return own

    def lift(self, sandbox: Sandbox, seen: Changes) -> None:
        """Take the overlay off the agent's sandbox and put omitted files back, so that it can be verified in place."""
        if self.difference:
            left = tree.apply(tree.apply(self.plain.tree, self.difference), seen)
            self.plain.upload(sandbox, tree.apply(self.plain.tree, self.own_changes(seen)), before=left)
