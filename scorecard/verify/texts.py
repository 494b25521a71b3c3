"""Stored files as source code, to be read for names or rewritten without harm to their other bytes."""

from __future__ import annotations

from scorecard.files import tree
from scorecard.protocols import Store
from scorecard.records import Entry

LARGEST_SOURCE = 1 << 20


def is_source(entry: Entry | None) -> bool:
    """Whether an entry is a file that is small enough to have been written by hand."""
    return entry is not None and entry.digest is not None and entry.size <= LARGEST_SOURCE


def text_of(entry: Entry | None, store: Store) -> str:
    """Read a source file. Anything else reads as empty."""
    if entry is None or entry.digest is None or not is_source(entry):
        return ""
    return store.read(entry.digest).decode("utf-8", "surrogateescape")


def entry_of(text: str, store: Store, mode: int) -> Entry:
    """Store what `text_of` read, after an edit."""
    return tree.file_entry(text.encode("utf-8", "surrogateescape"), store, mode)
