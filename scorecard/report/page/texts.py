"""The long texts of a page: cut to fit its room, and packed so that the browser unpacks one task's at a time."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from scorecard.report.page.document import spelled_out
from scorecard.util.text import printable

LONGEST = 60_000
SHORTEST = 160
EVIDENCE = 8  # a log, a prompt or an answer may be this many times as long as a tool's output


class LongText:
    """A text that may be cut to its head and tail. One that is `cut_last` stays whole while others can give way."""

    def __init__(self, value: object, weight: int = 1, *, cut_last: bool = False) -> None:
        if value is None:
            value = ""
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        self.size = len(text)
        self.weight = weight
        self.cut_last = cut_last
        self.limit = LONGEST * weight
        half = self.limit // 2
        self._kept = text if len(text) <= 2 * half else text[:half] + text[-half:]

    def shown(self) -> str:
        """Give the text within its `limit`, saying how much is left out."""
        if self.size <= self.limit:
            return self._kept
        head, tail = self._kept[: self.limit // 2], self._kept[-(self.limit // 2) :]
        head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
        return f"{head}\n[{self.size - len(head) - len(tail):,} characters left out of this page]\n{tail}"


def fit(data: Any, room: int) -> None:
    """Lower the limits of the texts in some data until they fit `room` characters, the longest first."""
    texts = list(_texts(data))
    for cut_last in (False, True):
        limit = LONGEST
        while limit > SHORTEST and sum(min(text.size, text.limit) for text in texts) > room:
            limit = max(limit * 3 // 4, SHORTEST)
            for text in texts:
                if text.cut_last == cut_last:
                    text.limit = limit * text.weight


def _texts(value: Any) -> Iterator[LongText]:
    if isinstance(value, LongText):
        yield value
    elif isinstance(value, dict):
        yield from _texts(list(value.values()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts(each)


def pack(data: Any) -> Markup:
    """Compress data for packed.js, which has the other half of this format.

    Its JSON comes first, with `{"$": N}` for each long text. The texts follow, each once, apart by NUL and with a
    control character for four spaces; neither can be in a text that is spelled out. Deflate is what every browser
    unpacks, and these steps and Base85 make a page of source code about an eighth smaller than JSON in Base64.
    """
    numbers: dict[str, int] = {}

    def reference(text: LongText) -> object:
        shown = printable(text.shown()).replace("    ", "\x01")
        return {"$": numbers.setdefault(shown, len(numbers))}

    outline = json.dumps(spelled_out(data), ensure_ascii=False, separators=(",", ":"), default=reference)
    deflated = zlib.compress("\0".join([outline, *numbers]).encode(), 9)
    # The first digit counts the padding. A comma stands for `<`, which could end the element.
    padding = -len(deflated) % 4
    return Markup(f"{padding}{base64.b85encode(deflated, pad=True).decode().replace('<', ',')}")
