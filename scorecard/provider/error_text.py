"""Takes an error's body apart, so that the provider's own words are told from what it quotes of the model's."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

_CODE_KEYS = ("code", "type", "status", "reason")
# Only these fields hold the provider's words. Others, such as `failed_generation` and `input`, hold the model's.
_WORD_KEYS = ("message", "Message", "msg", "error", "detail", "raw", "param", "loc", "reason")
_INNER_KEYS = ("error", "errors", "metadata", "details", "detail", "violations", "raw", "message", "response")
_QUOTATION = re.compile(
    r"(?s)(\braw=|input_value=|failed_generation|last read:|(?<=at pos )\d+:|<function|<tool_call>|```).*"
    r"""|(?<!\w)'[^'\n]*\s[^'\n]*'(?!\w)"""
)
_MESSAGE_INSIDE = re.compile(r"""["']message["']: ?""")
_LONGEST_WORDS = 4000
_MARGIN = 8  # characters beside a match, which tell a quotation from the same words by chance


@dataclass
class ErrorText:
    """An error, read. `shown` is for people, and `status` is one that the body itself names."""

    shown: str
    conversation: Any = None
    status: int | None = None
    codes: set[str] = field(default_factory=set)
    words: list[str] = field(default_factory=list)

    def says(self, pattern: str) -> bool:
        """Say whether the provider's own words match the pattern."""
        for text in self.words:
            for match in re.finditer(pattern, text, re.IGNORECASE):
                if not self._is_quoted(match):
                    return True
        return False

    def _is_quoted(self, match: re.Match[str]) -> bool:
        with_before = match.string[max(match.start() - _MARGIN, 0) : match.end()]
        with_after = match.string[match.start() : match.end() + _MARGIN]
        return any(passage != match[0] and passage in self._models_text for passage in (with_before, with_after))

    @cached_property
    def _models_text(self) -> str:
        # A call's arguments are JSON inside JSON, so their quotes and line ends are escaped once more.
        return "\n".join(_strings(self.conversation)).replace('\\"', '"').replace("\\n", "\n")


def read_error(text: str, conversation: Any = None) -> ErrorText:
    """Read an error's body, which may be JSON of any shape or plain text."""
    body = _parsed(text)
    error = ErrorText(_shown(body) or text, conversation)
    if isinstance(body, dict | list):
        _collect(body, error)
    else:
        error.words.append(_without_quotations(text))
    return error


def _shown(body: Any) -> str | None:
    error = body.get("error") if isinstance(body, dict) else None
    if not isinstance(error, dict) or not isinstance(error.get("message"), str):
        return None
    rest = {key: value for key, value in error.items() if key != "message" and value is not None}
    if not rest:
        return str(error["message"])
    return f"{error['message']} {json.dumps(rest)}"


def _collect(value: Any, error: ErrorText, depth: int = 0) -> None:
    if depth > 10:
        return
    if isinstance(value, list):
        for each in value:
            _collect(each, error, depth + 1)
        return
    if not isinstance(value, dict):
        return
    code = value.get("code")
    if error.status is None and isinstance(code, int) and 400 <= code < 600:
        error.status = code
    error.codes.update(value[key].lower() for key in _CODE_KEYS if isinstance(value.get(key), str))
    if "quotaId" in value:
        error.words.append(f"quotaId: {value['quotaId']}")
    for key, inner in value.items():
        # A router passes its upstream's whole error on as text.
        if isinstance(inner, str) and key in _INNER_KEYS and isinstance(nested := _parsed(inner), dict | list):
            inner = nested
        if key in _INNER_KEYS and isinstance(inner, dict | list):
            _collect(inner, error, depth + 1)
        elif key in _WORD_KEYS and inner:
            error.words += map(_without_quotations, _strings(inner))


def _without_quotations(text: str) -> str:
    # A proxy's message may wrap its upstream's, which is no quotation of the model.
    pieces = _MESSAGE_INSIDE.split(text[:_LONGEST_WORDS])
    return " ".join(_QUOTATION.sub(" ", piece.lstrip("'")) for piece in pieces)


def _strings(value: Any) -> Iterator[str]:
    left = [value]
    while left:
        value = left.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            left += value.values()
        elif isinstance(value, list):
            left += value


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
