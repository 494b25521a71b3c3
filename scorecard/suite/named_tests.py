"""A task's `tests` file, which names the tests that decide its verdicts."""

from __future__ import annotations

from pathlib import Path

from scorecard.errors import SuiteError
from scorecard.records import NamedTests
from scorecard.suite.document import read_yaml, shown

_ID = {"type": "string", "pattern": r"\S", "errorMessage": "must be a test's id, in quotes if it holds `: `"}
_SCHEMA = {
    "type": "object",
    "errorMessage": "must be a mapping with the lists `fix` and `keep`",
    "required": ["fix"],
    "additionalProperties": False,
    "properties": {
        "fix": {"type": ["array", "string", "null"], "items": _ID, "errorMessage": "must be a list of test ids"},
        "keep": {"type": ["array", "string", "null"], "items": _ID, "errorMessage": "must be a list of test ids"},
    },
}


def read_named_tests(path: Path) -> NamedTests:
    """Read a `tests` file. The ids are sorted, so that their order and repeats count for no digest."""
    data = read_yaml(path, _SCHEMA)
    fix, keep = _ids(data["fix"]), _ids(data.get("keep"))
    if not fix:
        raise SuiteError(f"{shown(path)}: `fix` names no test, so an idle agent would pass. Name one that fails today.")
    if both := sorted(fix & keep):
        raise SuiteError(f"{shown(path)}: `{both[0][:200]}` is in both `fix` and `keep`. Take it out of one.")
    return NamedTests(tuple(sorted(fix)), tuple(sorted(keep)))


def _ids(written: list[str] | str | None) -> set[str]:
    if isinstance(written, str):
        return {written}
    return set(written or ())
