"""HTTP towards the program: one request and one response on each connection."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

import h11

from scorecard.gateway.relay import MAX_REQUEST, Connection


class Refused(Exception):
    """A request that goes no further. The vendors' programs retry most statuses, but give up on 400."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes


class Client:
    def __init__(self, connection: Connection) -> None:
        self.answered = False
        self._connection = connection
        self._http = h11.Connection(h11.SERVER)
        self._asked_at = 0.0
        self._wants_body = True

    def read(self) -> Request | None:
        """The request, or None if the connection ends without one."""
        head, body = None, bytearray()
        while not isinstance(event := self._next_event(), h11.EndOfMessage | h11.ConnectionClosed):
            if isinstance(event, h11.Request):
                head = event
            elif isinstance(event, h11.Data):
                body += event.data
            if len(body) > MAX_REQUEST:
                raise Refused(f"The request is larger than the limit of {MAX_REQUEST >> 20} MiB.", 413)
        if head is None:
            return None
        self._asked_at = time.monotonic()
        self._wants_body = head.method != b"HEAD"
        path, _, query = head.target.decode("latin-1").partition("?")
        headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        return Request(head.method.decode(), unquote(path), dict(parse_qsl(query)), headers, bytes(body))

    @property
    def gave_up(self) -> bool:
        """Some clients close their sending side as soon as they have asked, and still wait for the answer."""
        ended_at = self._connection.ended_at
        return ended_at is not None and ended_at > self._asked_at + 1

    def begin(self, status: int, content_type: str, length: int | None = None) -> None:
        self.answered = True
        headers = [("content-type", content_type), ("connection", "close")]
        if length is not None:
            headers.append(("content-length", str(length)))
        self._send(h11.Response(status_code=status, headers=headers))

    def write(self, data: bytes) -> None:
        if self._wants_body:
            self._send(h11.Data(data=data))

    def end(self) -> None:
        self._send(h11.EndOfMessage())

    def respond(self, status: int, body: bytes) -> None:
        self.begin(status, "application/json", len(body))
        self.write(body)
        self.end()

    def refuse(self, status: int, message: str) -> None:
        """An error that the clients of all four APIs can read. A response under way is just cut short."""
        if not self.answered:
            error = {"type": "invalid_request_error", "code": status, "message": f"scorecard: {message}"}
            self.respond(status, json.dumps({"type": "error", "error": error}).encode())

    def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                if self._http.they_are_waiting_for_100_continue:
                    self._send(h11.InformationalResponse(status_code=100, headers=[]))
                self._http.receive_data(self._connection.receive())
        except h11.RemoteProtocolError as error:
            raise Refused(f"The request is not HTTP/1.1: {error}") from error
        return event

    def _send(self, event: h11.Event) -> None:
        self._connection.send(self._http.send(event) or b"")
