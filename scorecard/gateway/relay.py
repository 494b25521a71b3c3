"""The runner's end of the relay, which brings a sandbox's loopback connections here over one stream.

Both ends write lines. The relay begins with `port N`. Then `ID +` opens a connection, `ID HEX` carries its bytes and
`ID ` ends them. The relay is one of four short scripts, so that an image needs no particular language.
"""

from __future__ import annotations

import queue
import shlex
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.resources import files

from scorecard.errors import AgentError, SandboxError
from scorecard.protocols import Sandbox, Stream

MAX_REQUEST = 64 << 20
MAX_CONNECTIONS = 128
_MAX_LINE = 1 << 20
_PIECE = 16_000  # bytes in a line to the relay: a whole line fits in a pipe
_START_TIMEOUT = 60

# Perl comes first: it is the smallest, and an agent's `pkill python` or `pkill node` spares it.
_RELAYS = {
    "relay.pl": ("perl -MSocket -Mstrict -e1", "perl {}"),
    "relay.python": ("python3 -I -c 'import socket, threading'", "python3 -I {}"),
    "relay.cjs": ("node -e 0", "node {}"),
    "relay.sh": ("busybox --list | grep -qx nc", "busybox sh {} | cat"),
}


def relay_scripts() -> dict[str, bytes]:
    return {name: (files(__package__) / "relays" / name).read_bytes() for name in _RELAYS}


def lines(stream: Stream, limit: int) -> Iterator[bytes]:
    """A stream's lines, with their ends. One that is longer than `limit` comes in parts."""
    rest = b""
    with suppress(SandboxError, OSError):
        while data := stream.receive():
            *whole, rest = (rest + data).split(b"\n")
            yield from (line + b"\n" for line in whole)
            if len(rest) > limit:
                yield rest
                rest = b""
    if rest:
        yield rest


class Connection:
    """One connection from a program in the sandbox."""

    def __init__(self, name: bytes, write: Callable[[bytes], None]) -> None:
        self.ended_at: float | None = None  # when the program stopped sending
        self._name = name
        self._write = write
        self._incoming: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._size = 0

    def feed(self, data: bytes) -> None:
        if not data:
            self.ended_at = time.monotonic()
        if not data or self._size <= 2 * MAX_REQUEST:
            self._size += len(data)
            self._incoming.put(data)

    def receive(self) -> bytes:
        return self._incoming.get()

    def send(self, data: bytes) -> None:
        for start in range(0, len(data), _PIECE):
            self._write(b"%s %s\n" % (self._name, data[start : start + _PIECE].hex().encode()))

    def close(self) -> None:
        self._write(b"%s \n" % self._name)


class Relay:
    """Starts the relay from `folder`, which holds `relay_scripts()`, and serves each connection in its own thread."""

    def __init__(self, sandbox: Sandbox, folder: str, serve: Callable[[Connection], None]) -> None:
        self.port = 0
        self.alive = True
        self._serve = serve
        self._connections: dict[bytes, Connection] = {}
        self._writing = threading.Lock()
        self._settled = threading.Event()
        starts = (
            f"if ({probe}) </dev/null >/dev/null; then {start.format(shlex.quote(f'{folder}/{name}'))}; exit; fi"
            for name, (probe, start) in _RELAYS.items()
        )
        search = f'PATH="$PATH":{shlex.quote(sandbox.tools)}/bin:{shlex.quote(sandbox.tools)}/node/bin'
        self._stream = sandbox.spawn("\n".join(["cd /; unset NODE_OPTIONS PERL5OPT", search, *starts]))
        threading.Thread(target=self._dispatch, name="relay", daemon=True).start()
        self._settled.wait(_START_TIMEOUT)
        if not self.port:
            self.close()
            sandbox.exec("true", timeout=_START_TIMEOUT)  # a dead sandbox says so here
            raise AgentError(
                "The relay to the gateway could not start. It needs one of perl, python3, node or BusyBox with nc: "
                "add one to the task's image, or have the agent's `install` put one in `bin`."
            )

    def close(self) -> None:
        self._stream.close()

    def _dispatch(self) -> None:
        for line in lines(self._stream, _MAX_LINE):
            name, _, data = line.strip().partition(b" ")
            if name == b"port" and data.isdigit():
                self.port = int(data)
                self._settled.set()
            elif data == b"+":
                self._open(name)
            elif connection := self._connections.get(name):
                with suppress(ValueError):
                    connection.feed(bytes.fromhex(data.decode()))
        self.alive = False
        self._settled.set()
        for connection in list(self._connections.values()):
            connection.feed(b"")

    def _open(self, name: bytes) -> None:
        connection = Connection(name, self._write)
        if len(self._connections) >= MAX_CONNECTIONS:
            connection.close()
            return
        self._connections[name] = connection
        threading.Thread(target=self._handle, args=(name, connection), name="gateway", daemon=True).start()

    def _handle(self, name: bytes, connection: Connection) -> None:
        try:
            self._serve(connection)
        finally:
            self._connections.pop(name, None)
            connection.close()

    def _write(self, line: bytes) -> None:
        # A call is metered to its end even when nobody is left to hear it.
        with self._writing, suppress(SandboxError, OSError):
            self._stream.send(line)
