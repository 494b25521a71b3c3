"""What the rules read, and what they find."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from scorecard.authoring.fairness.code import Edit, language_of
from scorecard.protocols import Store
from scorecard.records import Tree

_LARGEST_FILE = 1_000_000  # bytes; anything larger was not written by hand


@dataclass(frozen=True)
class Finding:
    """One way in which a task may be unfair.

    `kind` is `unstated`, `bound`, `reversed`, `leak` or `untested`. `subject` is the name or text at issue, and `tests`
    names the tests that it affects, as their file does; with none, it affects the whole file. `to_state` is a line
    that would mend it in the prompt.
    """

    kind: str
    path: str
    line: int
    sentence: str
    subject: str = ""
    tests: tuple[str, ...] = ()
    to_state: str | None = None

    def __str__(self) -> str:
        kind = "bound to the solution" if self.kind == "bound" else self.kind
        return f"{self.path}:{self.line}: {kind}: {self.sentence}"


class Texts(Mapping[str, str]):
    """The files of a tree as text, read when they are asked for. A binary file is empty."""

    def __init__(self, files: Tree, store: Store) -> None:
        self._digests = {
            path: entry.digest for path, entry in files.items() if entry.digest and entry.size <= _LARGEST_FILE
        }
        self._store = store

    def __getitem__(self, path: str) -> str:
        data = self._store.read(self._digests[path])
        if b"\0" in data:
            return ""
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)


class Material:
    """A task's files by path: the source, the hidden files, and those that the solution writes.

    Once the tests have run without the solution, `missing` holds the names that they found lacking. That tells a new
    method from an old one of another type that has the same name.
    """

    def __init__(self, source: Mapping[str, str], hidden: Mapping[str, str], solved: Mapping[str, str]) -> None:
        self.source = source
        self.missing: frozenset[str] = frozenset()
        self.hidden = [Edit(path, source.get(path, ""), text) for path, text in hidden.items()]
        self.tests = [edit for edit in self.hidden if edit.new.language]
        self.solution = [
            Edit(path, source.get(path, ""), solved[path])
            for path in solved
            if language_of(path) and path not in hidden
        ]

    @cached_property
    def source_text(self) -> str:
        """All that an agent could find by searching: every file's name and text."""
        return "\n".join([*self.source, *self.source.values()])

    @cached_property
    def hidden_text(self) -> str:
        return "\n".join(edit.new.text for edit in self.hidden)


def says(prompt: str, text: str) -> bool:
    """Return whether a prompt holds a text's words in their order, however it quotes, wraps or capitalises them."""
    words = " ".join(re.findall(r"\w+", text.lower()))
    if not words:
        return text.strip() in prompt
    return f" {words} " in " " + " ".join(re.findall(r"\w+", prompt.lower())) + " "


def quoted(text: str, most: int = 100) -> str:
    """Put a text on one line between backticks."""
    text = text.replace("\0", "...").replace("\n", "\\n").strip()
    if len(text) > most:
        text = text[: most - 3] + "..."
    if "`" in text:
        return f"`` {text} ``"
    return f"`{text}`"
