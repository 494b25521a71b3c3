"""The size of an attempt's change, and the cause of its failure. Both follow from the archive, with no model."""

from __future__ import annotations

import re
from dataclasses import replace

from scorecard.outcomes import Cause
from scorecard.records import Attempt, ChangeSize, Run

_NOT_SOURCE = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|testdata|docs?)/"
    r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+|README|CHANGELOG|NOTES)$"
    r"|(_test|_spec|\.test|\.spec)\.\w+$"
    r"|\.(md|rst|adoc|log|bak|orig|rej)$"
    r"|(?<!requirements)(?<!CMakeLists)\.txt$",
    re.IGNORECASE,
)
_LIMITS = ("timeout", "max_steps", "budget", "context", "length")
_NOT_ABOUT_CODE = ("rubric", "modified")  # reasons for which an answer can fail where no code was to change


def size_of(patch: bytes) -> ChangeSize:
    """Count the files and lines in a patch that scorecard wrote. A binary file counts as a file with no lines."""
    headers = set()
    added = removed = 0
    in_hunk = False
    for line in patch.split(b"\n"):
        if line.startswith(b"diff --git "):
            headers.add(line.removeprefix(b"diff --git "))
            in_hunk = False
        elif line.startswith(b"@@"):
            in_hunk = True
        elif in_hunk and line.startswith(b"+"):
            added += 1
        elif in_hunk and line.startswith(b"-"):
            removed += 1
    # A header is `a/PATH b/PATH`, so its second half names the file whatever spaces the path holds.
    paths = [header[len(header) // 2 + 1 :].strip(b'"')[2:].decode("utf-8", "replace") for header in headers]
    source_files = sum(1 for path in paths if not _NOT_SOURCE.search(path))
    return ChangeSize(len(paths), source_files, added, removed)


def with_size(attempt: Attempt, patch: bytes | None) -> Attempt:
    """Fill in the counts from the attempt's patch. With no patch they stay unknown."""
    if patch is None:
        return attempt
    size = size_of(patch)
    return replace(
        attempt,
        changed_files=size.files,
        changed_source_files=size.source_files,
        lines_added=size.lines_added,
        lines_removed=size.lines_removed,
    )


def with_cause(attempt: Attempt, run: Run) -> Attempt:
    """Fill in the cause that fits the attempt's current outcome."""
    cause = _cause(attempt, run.solution_sizes.get(attempt.task))
    return attempt if cause == attempt.cause else replace(attempt, cause=cause)


def _cause(attempt: Attempt, solution: ChangeSize | None) -> Cause | None:
    """The first cause that fits a `fail` or `regressed`. An imported row, which has no patch, has none."""
    if attempt.outcome not in ("fail", "regressed") or attempt.changed_files is None:
        return None
    if attempt.stop in _LIMITS:
        return "limit"
    if attempt.outcome == "regressed":
        return "broke_other"
    if attempt.reason in _NOT_ABOUT_CODE:
        return "wrong_fix"
    if not attempt.changed_files:
        return "no_change"
    if not attempt.changed_source_files and (solution is None or solution.source_files):
        return "no_source_change"
    if attempt.build_error:
        return "broke_build"
    if tests := attempt.tests:
        if 0 < tests.fixed < tests.to_fix:
            return "partial"
        if tests.fixed and tests.kept < tests.to_keep:
            return "broke_other"
    return "wrong_fix"
