"""Passes a response on to the program: as much of it as is safe while it comes, and the rest once it is recorded."""

from __future__ import annotations

from scorecard.gateway.wire import Client
from scorecard.provider import scrub
from scorecard.provider.framing import Frame
from scorecard.provider.incoming import Incoming, is_error


class Forwarder:
    """Serves one try. With `hide_usage`, the usage that only the gateway asked for is left out of a stream."""

    def __init__(self, incoming: Incoming, client: Client, hide_usage: bool) -> None:
        self._incoming = incoming
        self._client = client
        self._hide_usage = hide_usage
        self._held: list[bytes] = []
        self._closing = False

    def on_frame(self, frame: Frame) -> None:
        """Pass one event of a stream on, or hold it back."""
        event = frame.event
        if is_error(event):
            self._closing = True
            self._held.append(self._scrubbed(frame.raw))
            return
        # The end waits until the reply is recorded, so that the program's next request cannot overtake it.
        if frame.done or self._incoming.outgoing.dialect.closes(event):
            self._closing = True
        if not (self._hide_usage and event.get("usage") and not event.get("choices")):
            self._held.append(frame.raw)
        if self._incoming.events and not self._closing:
            self._pass_on()

    def deliver(self) -> None:
        """Pass on what was held back."""
        incoming = self._incoming
        if incoming.framed:
            self._pass_on()
            self._client.end()
        elif incoming.has_error:
            self._client.respond(incoming.status or 502, self._scrubbed(incoming.whole_body))
        else:
            self._client.respond(incoming.status or 502, incoming.whole_body)

    def _pass_on(self) -> None:
        if not self._client.answered:
            self._client.begin(200, "text/event-stream")
        self._client.write(b"".join(self._held))
        self._held.clear()

    def _scrubbed(self, data: bytes) -> bytes:
        return scrub(data.decode("utf-8", "replace"), self._incoming.outgoing.key).encode()
