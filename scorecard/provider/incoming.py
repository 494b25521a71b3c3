"""One try at a call: the provider's response is read as it comes, and turns out a reply or a failure."""

from __future__ import annotations

import json
import queue
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from scorecard.errors import Cancelled
from scorecard.meter import CallMeter
from scorecard.meter.purse import CallUnderWay
from scorecard.provider.connection import Download
from scorecard.provider.dialects.base import Dialect, objects
from scorecard.provider.failures import Failure, classify, scrub
from scorecard.provider.framing import Frame, framing_for, parse_json, server_sent
from scorecard.provider.replies import MALFORMED_REPLY, ParsedReply, read_reply
from scorecard.provider.silence import SilenceWatch, Stalled
from scorecard.records import Json

if TYPE_CHECKING:
    import httpx

MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # from reading JSON of another shape
_SHORTEST_KEY = 12  # a shorter one, like `test`, is a placeholder that a reply may well contain
_UNSENT = ("ConnectError", "ConnectTimeout", "ProxyError", "UnsupportedProtocol")


class Unsent(Exception):
    """The request could not be made."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


@dataclass
class Outgoing:
    """A request, and what is needed to read its answer. Its sender may fill in `dialect` and `body` as it sends."""

    dialect: Dialect
    price: Callable[[list[Json]], Json]  # gives the charge for a response's events
    silence_limit: float
    key: str | None = field(default=None, repr=False)
    params: Iterable[str] = ()  # those that the user chose
    body: Json = field(default_factory=dict)


class Incoming:
    def __init__(self, outgoing: Outgoing, meter: CallMeter) -> None:
        self.outgoing = outgoing
        self.status: int | None = None
        self.events: list[Json] = []
        self.framed = False  # whether it comes event by event
        self.ended = False  # whether it was read to its proper end
        self.whole_body = b""
        self.watch = SilenceWatch(meter, outgoing.silence_limit)
        self._meter = meter
        self._shown = CallUnderWay(meter.name)
        self._headers: dict[str, str] = {}
        self._streamed = False
        self._abandoned = False
        self._error: str | None = None
        self._break: Failure | None = None

    def read(self, send: Callable[[float], httpx.Response], on_frame: Callable[[Frame], None] | None = None) -> None:
        """Send the request and read its response. Raises only LimitReached, Cancelled or what `on_frame` raises.

        `send` is given the seconds after which it should give up on a silent connection.
        """
        import httpx

        patience = self.watch.longest + 1
        download = Download(lambda: send(patience))
        self._meter.purse.calls.add(self._shown)
        try:
            self._read(download, on_frame)
        except Unsent as unsent:
            self._break = unsent.failure
        except (Stalled, httpx.ReadTimeout) as error:
            self._break = Failure("stalled", str(error), self.status, billed=True)
        except (httpx.HTTPError, *MISSHAPEN) as error:
            self._break = transport_failure(error, self.outgoing.key, self.status)
        finally:
            self._meter.purse.calls.discard(self._shown)
            if not self.ended:
                download.hang_up()

    def outcome(self) -> ParsedReply | Failure:
        """Say what came of it."""
        outgoing = self.outgoing
        accepted = self.status is not None and self.status < 300
        if self._error is not None:
            text = scrub(self._error, outgoing.key)
            failure = classify(self.status, text, self._headers, outgoing.params, outgoing.body)
            if failure.kind == "malformed":
                return replace(MALFORMED_REPLY, message={"error": failure.message})
            return replace(failure, billed=accepted and self.framed)
        try:
            if self.events and (read := read_reply(outgoing.dialect, self.events, self._streamed, self.ended)):
                return read
        except MISSHAPEN:
            pass
        if self._break:
            return self._break
        if self.framed:
            return Failure("passing", "The response broke off, or held no reply.", self.status, billed=True)
        shown = scrub(self.whole_body[:1000].decode("utf-8", "replace"), outgoing.key)
        return Failure("passing", f"The answer holds no reply: {' '.join(shown.split())}", self.status, billed=True)

    @property
    def has_error(self) -> bool:
        """Whether the provider sent an error."""
        return self._error is not None

    def abandon(self) -> None:
        """Make `read` raise Cancelled, from another thread."""
        self._abandoned = True

    def charge_so_far(self) -> Json:
        """Return the cost of a try that gave no reply, as far as it is known."""
        charge = self.outgoing.price(list(self.events))
        if not charge["usage"]:
            return {}
        return {**charge, "partial": self.framed and not self.ended}

    def _read(self, download: Download, on_frame: Callable[[Frame], None] | None) -> None:
        response = self._next(download)
        self.status = response.status_code
        self._headers = dict(response.headers)
        chunks = iter(lambda: self._next(download), None)
        framing = framing_for(self._headers.get("content-type", ""))
        if not response.is_success:
            self._error = ""
        elif framing:
            self.framed = self._streamed = True
            self._read_frames(framing(chunks, self._without_key), on_frame)
            return
        self._read_whole(chunks)

    def _next(self, download: Download) -> Any:
        while True:
            if self._abandoned:
                raise Cancelled
            self.watch.check()
            try:
                piece = download.pieces.get(timeout=0.1)
            except queue.Empty:
                continue
            if isinstance(piece, Exception):
                raise piece
            return piece

    def _read_frames(self, frames: Iterator[Frame], on_frame: Callable[[Frame], None] | None) -> None:
        dialect = self.outgoing.dialect
        for frame in frames:
            event = frame.event
            if event:
                self.events.append(event)
            if is_error(event):
                self._error = json.dumps(_error_in(event))
            elif dialect.closes(event):
                self.watch.heard()
                self.watch.expect_the_end()
            elif doing := dialect.activity(event):
                self._shown.doing = doing
                self.watch.heard()
                self.watch.check_deadline()
            if on_frame:
                on_frame(frame)
            if self._error is not None:
                return
            if frame.done or dialect.is_last(event):
                self.ended = True
                return
        self.ended = bool(self.events) and any(map(dialect.closes, self.events))

    def _read_whole(self, chunks: Iterable[bytes]) -> None:
        data = bytearray()
        for chunk in chunks:
            data += chunk
            if chunk.strip():  # some routers drip blanks to keep the connection open
                self.watch.heard()
        self.ended = True
        self.whole_body = self._without_key(bytes(data))
        if self._error is not None:
            self._error = self.whole_body.decode("utf-8", "replace")
            return
        body = parse_json(self.whole_body)
        if self.whole_body.startswith((b"data:", b"event:")):  # a stream under another content type
            body = [frame.event for frame in server_sent([self.whole_body], bytes)]
        self._streamed = isinstance(body, list)  # which is also Gemini's other way to stream
        listed = body if isinstance(body, list) else [body]
        self.events = [each for each in listed if each and isinstance(each, dict)]
        if failed := next(filter(is_error, self.events), None):
            self._error = json.dumps(_error_in(failed))

    def _without_key(self, data: bytes) -> bytes:
        key = self.outgoing.key
        if key and len(key) >= _SHORTEST_KEY:
            return data.replace(key.encode(), b"[key]")
        return data


def is_error(event: Json) -> bool:
    """Say whether an event, or a whole body, reports an error."""
    if event.get("error") or event.get("type") in ("error", "response.failed"):
        return True
    return any(choice.get("error") for choice in objects(event.get("choices")))


def transport_failure(error: BaseException, key: str | None, status: int | None = None) -> Failure:
    """Describe a connection that could not be made, or that broke."""
    text = scrub(f"{type(error).__name__}: {error}", key)
    if type(error).__name__ in _UNSENT:
        return classify(None, text)
    return Failure("passing", text, status, billed=True)


def _error_in(event: Json) -> Json:
    for holder in (event, *objects(event.get("response")), *objects(event.get("choices"))):
        if holder.get("error"):
            return {"error": holder["error"]}
    return {"error": event}
