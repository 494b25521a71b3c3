"""Streams over sockets and file descriptors. Any thread may close one, which wakes those that wait on it."""

from __future__ import annotations

import contextlib
import os
import select
import socket
import ssl
import threading
from collections.abc import Callable
from typing import TypeVar, cast

from scorecard.errors import SandboxError

T = TypeVar("T")
CHUNK = 1 << 18
_TICK_MS = 200


class _TakingTurns:
    """A TLS socket for a reading and a writing thread. OpenSSL lets only one in at a time, so neither waits inside."""

    def __init__(self, connection: ssl.SSLSocket) -> None:
        self._socket = connection
        self._turn = threading.Lock()
        connection.setblocking(False)

    def recv(self, size: int) -> bytes:
        return self._patiently(lambda: self._socket.recv(size))

    def send(self, data: bytes | memoryview) -> int:
        return self._patiently(lambda: self._socket.send(data))

    def sendall(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self.send(rest) :]

    def gettimeout(self) -> None:
        return None

    def shutdown(self, how: int) -> None:
        with self._turn:
            self._socket.shutdown(how)

    def close(self) -> None:
        with self._turn:
            self._socket.close()

    def _patiently(self, step: Callable[[], T]) -> T:
        while True:
            poller = select.poll()
            with self._turn:
                try:
                    return step()
                except ssl.SSLWantReadError:
                    poller.register(self._socket, select.POLLIN)
                except ssl.SSLWantWriteError:
                    poller.register(self._socket, select.POLLOUT)
            poller.poll(5 * _TICK_MS)


def for_two_threads(connection: socket.socket) -> socket.socket:
    """The socket, with no time limit, fit for one thread to read while another writes."""
    if getattr(connection, "family", None) in (socket.AF_INET, socket.AF_INET6):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if isinstance(connection, ssl.SSLSocket):
        return cast(socket.socket, _TakingTurns(connection))
    connection.settimeout(None)
    return connection


class SocketStream:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = for_two_threads(connection)
        self._sending = threading.Lock()

    def send(self, data: bytes) -> None:
        try:
            with self._sending:
                self._socket.sendall(data)
        except (OSError, ValueError) as error:
            raise SandboxError("The process in the sandbox no longer takes input.") from error

    def receive(self) -> bytes:
        try:
            return self._socket.recv(CHUNK)
        except (OSError, ValueError):
            return b""

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()


class PipeStream:
    """Owns both descriptors."""

    def __init__(self, reading: int, writing: int) -> None:
        self._reading, self._writing = reading, writing
        self._receiving, self._sending = threading.Lock(), threading.Lock()
        self._closing = threading.Lock()  # taken once and for all
        os.set_blocking(reading, False)
        os.set_blocking(writing, False)

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        with self._sending, contextlib.suppress(OSError):
            while rest and self._wait(self._writing, select.POLLOUT):
                with contextlib.suppress(BlockingIOError):
                    rest = rest[os.write(self._writing, rest) :]
        if rest:
            raise SandboxError("The process in the sandbox no longer takes input.")

    def receive(self) -> bytes:
        with self._receiving, contextlib.suppress(OSError):
            while self._wait(self._reading, select.POLLIN):
                with contextlib.suppress(BlockingIOError):
                    return os.read(self._reading, CHUNK)
        return b""

    def close(self) -> None:
        if not self._closing.acquire(blocking=False):
            return
        with self._sending:
            os.close(self._writing)
        with self._receiving:
            os.close(self._reading)

    def _wait(self, descriptor: int, event: int) -> bool:
        poller = select.poll()
        poller.register(descriptor, event)
        while not self._closing.locked():
            if poller.poll(_TICK_MS):
                return True
        return False
