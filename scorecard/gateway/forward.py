"""One try at a call: the provider's response is read, and as much of it passed on as is safe before it is recorded."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scorecard.gateway.dialects.base import Dialect, ParsedReply
from scorecard.gateway.wire import Client, Refused
from scorecard.provider import Failure, classify, scrub
from scorecard.records import Json

if TYPE_CHECKING:
    import httpx

MAX_RESPONSE = 64 << 20
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # from reading JSON of another shape
_EVENT_END = re.compile(rb"\r\n\r\n|\n\n")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
_SHORTEST_KEY = 12  # a shorter one, like `test`, is a placeholder that a reply may well contain


class Try:
    def __init__(self, dialect: Dialect, client: Client, key: str | None, hide_usage: bool) -> None:
        self.events: list[Json] = []
        self.streamed = False
        self._dialect = dialect
        self._client = client
        self._key = key
        self._hide_usage = hide_usage
        self._status: int | None = None
        self._headers: dict[str, str] = {}
        self._is_sse = False
        self._error: str | None = None
        self._held: list[bytes] = []

    def read(self, response: httpx.Response, abandoned: Callable[[], bool]) -> None:
        self._status, self._headers = response.status_code, dict(response.headers)
        self.streamed = self._is_sse = response.is_success and "event-stream" in self._headers.get("content-type", "")
        chunks = _limited(response.iter_bytes(), abandoned)
        if self._is_sse:
            self._read_stream(chunks)
        else:
            self._read_whole(b"".join(chunks), response.is_success)

    def broke(self, error: Exception) -> None:
        self._error = self._error or f"{type(error).__name__}: {error}"

    def outcome(self, params: Iterable[str]) -> ParsedReply | Failure:
        accepted = self._status is not None and self._status < 300
        try:
            sound = self.events and not any(map(_is_error, self.events))
            if sound and (answer := self._dialect.answer(self.events, self.streamed)).finish:
                return replace(answer, items=[item.checked() for item in answer.items])
        except (Refused, *MISSHAPEN) as error:
            self.broke(error)
        text = self._error or "The response broke off, or held no reply."
        return replace(classify(self._status, scrub(text, self._key), self._headers, params), billed=accepted)

    def deliver(self) -> None:
        """Pass on what was held back."""
        data = b"".join(self._held)
        if self._is_sse:
            self._pass_on(data)
            self._client.end()
        else:
            self._client.respond(self._status or 502, data)

    def _read_whole(self, data: bytes, success: bool) -> None:
        data = self._without_key(data)
        body = _parse(data) if success else None
        self.streamed = isinstance(body, list)  # Gemini's other way to stream
        self.events = [each for each in (body if isinstance(body, list) else [body]) if isinstance(each, dict)]
        if not self.events or any(map(_is_error, self.events)):
            self._error = scrub(data.decode("utf-8", "replace"), self._key)
            data = self._error.encode()
        self._held = [data]

    def _read_stream(self, chunks: Iterable[bytes]) -> None:
        closing = False
        for raw in map(self._without_key, _split_events(chunks)):
            data = b"\n".join(line[5:].strip() for line in raw.splitlines() if line.startswith(b"data:"))
            event = _parse(data)
            if not isinstance(event, dict):
                event = {}
            if event:
                self.events.append(event)
            if _is_error(event):
                inner = event.get("response") or event
                self._error = json.dumps(inner.get("error") or inner)
                raw = scrub(raw.decode("utf-8", "replace"), self._key).encode()
            # The end waits until the reply is recorded, so that the program's next request cannot overtake it.
            closing = closing or bool(self._error) or self._dialect.closes(event) or data == b"[DONE]"
            if not (self._hide_usage and event.get("usage") and not event.get("choices")):
                self._held.append(raw)
            if self._error or data == b"[DONE]" or event.get("type") in _LAST_EVENTS:
                return
            if self.events and not closing:
                self._pass_on(b"".join(self._held))
                self._held.clear()

    def _pass_on(self, data: bytes) -> None:
        if not self._client.answered:
            self._client.begin(200, "text/event-stream")
        self._client.write(data)

    def _without_key(self, data: bytes) -> bytes:
        return data.replace(self._key.encode(), b"[key]") if self._key and len(self._key) >= _SHORTEST_KEY else data


def _limited(chunks: Iterable[bytes], abandoned: Callable[[], bool]) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > MAX_RESPONSE:
            raise ValueError(f"the response is larger than the limit of {MAX_RESPONSE >> 20} MiB")
        if abandoned():
            return
        yield chunk


def _split_events(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        rest, start = rest + chunk, 0
        for end in _EVENT_END.finditer(rest, max(0, len(rest) - len(chunk) - 3)):
            yield rest[start : end.end()]
            start = end.end()
        rest = rest[start:]
    if rest.strip():
        yield rest


def _parse(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _is_error(event: Json) -> bool:
    return bool(event.get("error")) or event.get("type") in ("error", "response.failed")
