"""Read what test runners print, because exit status 0 does not show that any test ran."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from scorecard.util.text import without_colours
from scorecard.verify.results.console import cargo, go, javascript, python
from scorecard.verify.results.console.spans import Passage, Summary

__all__ = ["Summary", "read_summary"]

_FINDERS = (
    python.find_pytest,
    python.find_unittest,
    javascript.find_node,
    javascript.find_jest,
    javascript.find_vitest,
    javascript.find_mocha,
    cargo.find_cargo,
    go.find_go,
)


def read_summary(output: str) -> Summary | None:
    """Add up every runner's summary in a command's merged output. None when there is none."""
    text = go.unwrap_json(re.sub(r"\r+\n?", "\n", without_colours(output)))
    parts = []
    position = 0
    for span in _believed(span for find in _FINDERS for span in find(text)):
        parts.append(span.read(text[position : span.end]))
        position = span.end
    if not parts:
        return None
    return Summary(
        runners=_unique(part.runners for part in parts),
        passed=sum(part.passed for part in parts),
        failed=sum(part.failed for part in parts),
        skipped=sum(part.skipped for part in parts),
        failed_names=_unique(part.failed_names for part in parts if part.failed),
        passed_names=_unique(part.passed_names for part in parts if part.passed),
        empty_files=_unique(part.empty_files for part in parts),
    )


def _believed(spans: Iterable[Passage]) -> Iterator[Passage]:
    """In order, without the summaries that a test printed: those inside another run, and doubtful ones before one."""
    kept: list[Passage] = []
    for span in sorted(spans, key=lambda span: span.end, reverse=True):
        if not kept or (span.end <= kept[-1].start and not span.doubtful):
            kept.append(span)
    return reversed(kept)


def _unique(groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(groups)))
