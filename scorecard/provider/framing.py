"""Cuts a response's body into events: server-sent events, lines of JSON, or Amazon's binary frames."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from scorecard.records import Json

_EVENT_END = re.compile(rb"\r\n\r\n|\n\n")
_LINE_END = re.compile(rb"\n")


@dataclass(frozen=True)
class Frame:
    """One event, as it came and as it reads. A comment or anything else that is no JSON object reads as `{}`."""

    raw: bytes
    event: Json
    done: bool = False  # it is `[DONE]`, with which a chat stream ends


def framing_for(content_type: str) -> Callable[[Iterable[bytes], Callable[[bytes], bytes]], Iterator[Frame]] | None:
    """Choose the reader for a stream of this type, or None for a body that comes whole.

    A reader takes the chunks, and a function that cleans an event's bytes before they are read.
    """
    if "event-stream" in content_type:
        return server_sent
    if "ndjson" in content_type:
        return _json_lines
    if "amazon.eventstream" in content_type:
        return _amazon
    return None


def parse_json(data: bytes) -> Any:
    """Parse JSON, or return None. Bytes that are not UTF-8 are replaced, as when a token ends inside a character."""
    try:
        return json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def server_sent(chunks: Iterable[bytes], clean: Callable[[bytes], bytes]) -> Iterator[Frame]:
    """Read server-sent events."""
    for raw in map(clean, _split(chunks, _EVENT_END)):
        data = b"\n".join(line[5:].strip() for line in raw.splitlines() if line.startswith(b"data:"))
        if raw.startswith(b"error:"):  # llama.cpp's own kind of line
            yield Frame(raw, {"error": parse_json(raw[6:]) or raw.decode("utf-8", "replace")})
        else:
            yield Frame(raw, _object(data or raw), done=data == b"[DONE]")


def _json_lines(chunks: Iterable[bytes], clean: Callable[[bytes], bytes]) -> Iterator[Frame]:
    for raw in map(clean, _split(chunks, _LINE_END)):
        yield Frame(raw, _object(raw))


def _amazon(chunks: Iterable[bytes], clean: Callable[[bytes], bytes]) -> Iterator[Frame]:
    from botocore.eventstream import EventStreamBuffer, ParserError

    buffer = EventStreamBuffer()
    for chunk in chunks:
        buffer.add_data(chunk)
        try:
            messages = list(buffer)
        except ParserError as error:
            raise ValueError(str(error)) from None
        for message in messages:
            event = _object(clean(message.payload))
            if message.headers.get(":message-type") == "event":
                yield Frame(message.payload, {**event, "type": message.headers.get(":event-type")})
            else:
                yield Frame(message.payload, {"error": {**event, "type": message.headers.get(":exception-type")}})


def _object(data: bytes) -> Json:
    value = parse_json(data)
    return value if isinstance(value, dict) else {}


def _split(chunks: Iterable[bytes], ending: re.Pattern[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        searched = max(len(rest) - 3, 0)
        rest += chunk
        start = 0
        for end in ending.finditer(rest, searched):
            yield rest[start : end.end()]
            start = end.end()
        rest = rest[start:]
    if rest.strip():
        yield rest
