"""A rubric: Markdown for the grader, with optional front matter that sets the scale."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from scorecard.errors import SuiteError
from scorecard.suite.document import Document

BUILT_IN = """\
Score each dimension from 0 to 2. An answer passes with 5 of the 6 points.

## mechanism
- 2: names the real cause, and explains how it leads to what was observed.
- 1: points to the right place, but a step is missing or wrong.
- 0: gives another cause, or only restates the symptom.

## mitigation
- 2: proposes a specific change that would remove the cause.
- 1: proposes something that would only ease the symptom, or is too vague to act on.
- 0: proposes nothing, or something that would not help.

## grounded
- 2: its claims rest on code, settings or output that exist in the task.
- 1: plausible, but it cites little from the task.
- 0: cites nothing, or invents evidence: a log line, an option or a name that is not there.
"""
_DIMENSIONS = {"mechanism": 2, "mitigation": 2, "grounded": 2}
_NAME = {"type": "string", "pattern": r"^[^\s=]([^=\n]*[^\s=])?$", "errorMessage": "must be a name without `=`"}
_POINTS = {"type": "integer", "minimum": 1, "maximum": 100, "errorMessage": "must be a whole number from 1 to 100"}
_SCHEMA = {
    "type": "object",
    "errorMessage": "must have `dimensions` or `pass` between its `---` lines",
    "additionalProperties": False,
    "properties": {
        "dimensions": {
            "type": ["object", "array"],
            "errorMessage": "must be a list of different names, or a mapping of name to most points",
            "minItems": 1,
            "maxItems": 100,
            "minProperties": 1,
            "items": _NAME,
            "propertyNames": _NAME,
            "additionalProperties": _POINTS,
        },
        "pass": {"type": "integer", "minimum": 1, "errorMessage": "must be a whole number of points, 1 or more"},
    },
}
_FENCE = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)


@dataclass(frozen=True)
class Rubric:
    """How a written answer is scored.

    `dimensions` gives each one's most points. `text` is the Markdown without its front matter.
    """

    dimensions: dict[str, int]
    pass_mark: int
    text: str


def read_rubric(text: str | None, name: str = "rubric") -> Rubric:
    """Read a rubric's scale and text.

    None gives the built-in rubric. Without `pass`, the mark is five sixths of the points, rounded up.
    """
    body = BUILT_IN if text is None else text.removeprefix("\ufeff").replace("\r\n", "\n")
    dimensions, mark = dict(_DIMENSIONS), None
    if opening := _FENCE.match(body.lstrip()):
        start = len(body) - len(body.lstrip()) + opening.end()
        closing = _FENCE.search(body, start)
        if not closing:
            raise SuiteError(f"{name}:1: the front matter has no closing `---` line.")
        if re.search(r"^ *[^#\s]", body[start : closing.start()], re.MULTILINE):
            dimensions, mark = _scale("\n" * body.count("\n", 0, start) + body[start : closing.start()], name)
        body = body[closing.end() :].lstrip("\n")
    elif not body.strip():
        raise SuiteError(f"{name}:1: the rubric is empty. Say what earns each point, or remove it.")
    return Rubric(dimensions, mark or math.ceil(sum(dimensions.values()) * 5 / 6), body)


def _scale(front_matter: str, name: str) -> tuple[dict[str, int], int | None]:
    document = Document(front_matter, name, _SCHEMA)
    data = document.checked()
    written = data.get("dimensions", _DIMENSIONS)
    dimensions = dict.fromkeys(written, 2) if isinstance(written, list) else dict(written)
    if len(dimensions) < len(written):
        document.complain(("dimensions",), "`dimensions` names one twice.")
    elif data.get("pass", 0) > (total := sum(dimensions.values())):
        document.complain(("pass",), f"`pass` is {data['pass']}, but the dimensions add up to {total}.")
    if document.problems:
        raise SuiteError(*document.problems)
    return dimensions, data.get("pass")
