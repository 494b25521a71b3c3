"""The commits that were tried before, in a file beside the suite, so that no work is done twice."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scorecard.util import codec


@dataclass(frozen=True, kw_only=True)
class Tried:
    """One line of the ledger. It has a `task`, or else a `reason` that holds while `settings` stay the same."""

    commit: str
    change: str
    task: str | None = None
    settings: str | None = None
    reason: str | None = None
    detail: str | None = None


class TriedCommits:
    """Remembers the commits that were tried, so that mining again repeats no work.

    `settings` is a digest of all the flags and defaults that could give a commit another fate.
    """

    def __init__(self, suite: Path, settings: str) -> None:
        self.path = suite.with_suffix(".mined.jsonl")
        self.settings = settings
        self._by_commit: dict[str, Tried] = {}
        self._made_by_change: dict[str, Tried] = {}
        if self.path.exists():
            for line in self.path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines():
                with suppress(ValueError):  # a line that was cut short only means that one commit is tried again
                    self._note(codec.load(Tried, json.loads(line)))

    def find(self, commit: str, change: str) -> Tried | None:
        """Return what became of this commit, or the task that another commit with the same change made."""
        return self._made_by_change.get(change) or self._by_commit.get(commit)

    def add(self, tried: Tried) -> None:
        """Append a line, on a line of its own even if the last was cut short."""
        self._note(tried)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "a+b") as file:
            if file.tell():
                file.seek(-1, 2)
                if file.read(1) != b"\n":
                    file.write(b"\n")
            file.write(codec.dumps(tried).encode() + b"\n")

    def _note(self, tried: Tried) -> None:
        if tried.task:
            self._made_by_change[tried.change] = tried
        if tried.task or tried.settings == self.settings:
            self._by_commit[tried.commit] = tried
