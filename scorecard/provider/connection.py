"""The HTTP clients that reach providers, and a response that can be waited for in short steps."""

from __future__ import annotations

import queue
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import httpx

# Routers and CI machines drop a connection that is idle for a minute, and a model may think for longer.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4}
_CONNECT_SECONDS = 30
MAX_RESPONSE = 64 << 20


def client_options() -> dict[str, Any]:
    """Return the arguments for an httpx client that any number of jobs share, with TCP keep-alive."""
    import httpx

    return {
        "limits": httpx.Limits(max_connections=None, max_keepalive_connections=64),
        "event_hooks": {"request": [_watch_for_new_connections]},
    }


def timeouts(silence: float) -> httpx.Timeout:
    """Return httpx's limits for a call that may be silent for this many seconds."""
    import httpx

    return httpx.Timeout(silence, connect=min(silence, _CONNECT_SECONDS))


def _watch_for_new_connections(request: httpx.Request) -> None:
    # httpx takes socket options only with a transport of one's own, which would turn off the user's proxy settings.
    request.extensions["trace"] = _keep_alive


def _keep_alive(event: str, details: dict[str, Any]) -> None:
    if event.endswith("connect_tcp.complete"):
        opened = details["return_value"].get_extra_info("socket")
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEP_ALIVE.items():
            if hasattr(socket, name):  # Linux and macOS name them differently
                opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


class Download:
    """Sends a request and reads its response in a thread, so that whoever waits for it can stop waiting.

    `pieces` gets the response, then each chunk of its body, then None. An exception takes the place of the rest.
    """

    def __init__(self, send: Callable[[], httpx.Response]) -> None:
        self.pieces: queue.SimpleQueue[httpx.Response | bytes | Exception | None] = queue.SimpleQueue()
        self._hung_up = False
        self._response: httpx.Response | None = None
        threading.Thread(target=self._read, args=(send,), name="model call", daemon=True).start()

    def hang_up(self) -> None:
        """Close the connection, which tells the server to stop work that nobody will read."""
        self._hung_up = True
        response = self._response
        if response is not None and not response.is_closed and "network_stream" in response.extensions:
            with suppress(OSError):
                response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)

    def _read(self, send: Callable[[], httpx.Response]) -> None:
        try:
            with closing(send()) as response:
                self._response = response
                if not self._hung_up:
                    self.pieces.put(response)
                    self._read_body(response)
        except Exception as error:
            self.pieces.put(error)
        else:
            self.pieces.put(None)

    def _read_body(self, response: httpx.Response) -> None:
        size = 0
        for chunk in response.iter_bytes():
            size += len(chunk)
            if size > MAX_RESPONSE:
                raise ValueError(f"the response is larger than the limit of {MAX_RESPONSE >> 20} MiB")
            self.pieces.put(chunk)
