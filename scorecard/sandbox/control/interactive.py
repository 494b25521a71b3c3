"""Joins the user's terminal to a terminal in a sandbox."""

from __future__ import annotations

import contextlib
import os
import select
import sys
import termios
import threading
import tty
from collections.abc import Callable

from scorecard.errors import SandboxError
from scorecard.protocols import Stream


def converse(stream: Stream, resize: Callable[[int, int], object]) -> None:
    """Copy both ways until the far side ends. `resize` takes rows and columns."""
    keyboard = sys.stdin.fileno()
    over = threading.Event()

    def type_in() -> None:
        size, has_input = os.terminal_size((0, 0)), True
        with contextlib.suppress(SandboxError, OSError):
            while not over.is_set():
                if saved and size != (size := os.get_terminal_size(keyboard)):
                    resize(size.lines, size.columns)
                if not has_input:
                    stream.send(b"\x04")  # again and again, since a shell that is starting or busy misses it
                    over.wait(0.2)
                elif select.select([keyboard], [], [], 0.1)[0]:
                    keys = os.read(keyboard, 4096)
                    has_input = bool(keys)
                    stream.send(keys)

    saved = termios.tcgetattr(keyboard) if os.isatty(keyboard) else None
    typist = threading.Thread(target=type_in, daemon=True)
    try:
        if saved:
            tty.setraw(keyboard, termios.TCSADRAIN)
        typist.start()
        for data in iter(stream.receive, b""):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
    finally:
        over.set()
        stream.close()
        if saved:
            termios.tcsetattr(keyboard, termios.TCSADRAIN, saved)
    typist.join()
