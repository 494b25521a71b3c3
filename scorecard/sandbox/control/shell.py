"""The runner's side of control.sh: calls and their marked answers, over any byte stream."""

from __future__ import annotations

import contextlib
import os
import queue
import re
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from shlex import quote
from typing import IO

from scorecard.protocols import Stream, chunks
from scorecard.util.head_and_tail import HeadAndTail

Sink = Callable[[bytes], object]
PATIENCE = 120.0  # seconds for the shell to answer when no command of the user's is running
KILL_PATIENCE = 20.0
_POLL = 1.0


class Lost(Exception):
    """The stream ended or, when `silent`, the shell stopped answering."""

    def __init__(self, *, silent: bool = False) -> None:
        super().__init__()
        self.silent = silent


def encode(text: str) -> bytes:
    """File names keep their raw bytes; any other lone surrogate is spelled out."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")


@cache
def _script() -> str:
    text = Path(__file__).with_name("control.sh").read_text(encoding="utf-8")
    return re.sub(r"(?m)^#.*\n", "", text)


class Shell:
    """One control shell. `now` is the clock by which it runs out of patience."""

    def __init__(self, stream: Stream, run_folder: str, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._stream = stream
        self._arrivals: queue.Queue[bytes] = queue.Queue(maxsize=4)  # a full queue holds the sender back
        self._unread = b""
        self._mark = b""
        self._closed = False
        self._unsent = f"sc_run={quote(run_folder)}\n{_script()}"
        self.noise = HeadAndTail(2000)  # what came outside any call, such as why the shell could not start
        threading.Thread(target=self._listen, name="sandbox-output", daemon=True).start()

    def call(self, line: str, sink: Sink, payload: IO[bytes] | None = None) -> str:
        """Run one of the script's functions, and return its status."""
        self._begin(line)
        if payload:
            for chunk in chunks(payload):
                self._send(chunk)
        deadline = self._now() + (10 * PATIENCE if payload else PATIENCE)
        return self._answer(sink, lambda: self._expect_by(deadline))

    def run(self, arguments: str, sink: Sink, overdue: Callable[[], float]) -> tuple[str, bool]:
        """Run a command, killing it once `overdue` gives zero or more. Returns its status and whether that happened."""
        self._begin(f"sc_exec {arguments}")
        killed_at: float | None = None
        next_order = self._now() + _POLL

        def supervise() -> float:
            nonlocal killed_at, next_order
            now, left = self._now(), -overdue()
            if killed_at is None and left <= 0:
                killed_at = next_order = now
            if now >= next_order:
                self._send(b"p\n" if killed_at is None else b"k\n")
                next_order = now + (_POLL if killed_at is None else _POLL / 5)
            if killed_at is None:
                return min(left, next_order - now)
            return min(self._expect_by(killed_at + KILL_PATIENCE), next_order - now)

        status = self._answer(sink, supervise)
        self._send(b"sc_release\n")
        return status, killed_at is not None

    def close(self) -> None:
        self._closed = True
        self._stream.close()
        with contextlib.suppress(queue.Full):
            self._arrivals.put_nowait(b"")

    def _begin(self, line: str) -> None:
        mark = os.urandom(16).hex()
        self._mark = mark.encode()
        request, self._unsent = f"{self._unsent}sc_begin {mark}; {line}\n", ""
        with contextlib.suppress(Lost):  # reading finds that too, along with any last words
            self._send(encode(request))
        deadline = self._now() + PATIENCE
        self._answer(self.noise.write, lambda: self._expect_by(deadline))

    def _expect_by(self, deadline: float) -> float:
        if (left := deadline - self._now()) <= 0:
            raise Lost(silent=True)
        return left

    def _answer(self, sink: Sink, wait: Callable[[], float]) -> str:
        """Pass on all that precedes the mark, and return the rest of its line. `wait` gives the seconds to block."""
        while True:
            found = self._unread.find(self._mark)
            ready = found if found >= 0 else max(0, len(self._unread) - len(self._mark))
            if ready:
                data, self._unread = self._unread[:ready], self._unread[ready:]
                sink(data)
            if found >= 0 and b"\n" in self._unread:
                status, _, self._unread = self._unread[len(self._mark) :].partition(b"\n")
                return status.decode("ascii", "replace")
            try:
                arrived = self._arrivals.get(timeout=wait())
            except queue.Empty:
                continue
            if not arrived or self._closed:
                self.noise.write(self._unread)
                raise Lost
            self._unread += arrived

    def _send(self, data: bytes) -> None:
        try:
            self._stream.send(data)
        except Exception as error:
            raise Lost from error

    def _listen(self) -> None:
        data = b"start"
        while data and not self._closed:
            data = self._stream.receive()
            while not self._closed:
                with contextlib.suppress(queue.Full):
                    self._arrivals.put(data, timeout=_POLL)
                    break
