"""The terminal as a full screen: rows out, named keys in."""

from __future__ import annotations

import codecs
import os
import re
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Self

from rich.console import Console
from rich.text import Text

from scorecard.report.reading.lines import encodable, painted

PASTED = "pasted:"  # starts a key that is really pasted text, which must never be taken for scores
# The other screen, no cursor, no wrapping, the wheel as arrows, and pastes between brackets.
_ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?1007h\x1b[?2004h"
_LEAVE = "\x1b[?2004l\x1b[?1007l\x1b[?7h\x1b[?25h\x1b[?1049l"
_KEY = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|\x1b(?:\[[0-?]*[ -/]*[@-~]|O.)|.", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*|O)?\Z")
_NAMES = {
    "\r": "enter",
    "\n": "enter",
    "\t": "tab",
    "\x7f": "backspace",
    "\b": "backspace",
    "\x1b": "escape",
    "\x15": "clear",
    "\x04": "eof",
    "[Z": "backtab",
    "[5~": "pageup",
    "[6~": "pagedown",
    "[1~": "home",
    "[4~": "end",
    **{
        lead + letter: name
        for lead in "[O"
        for letter, name in zip("ABCDHF", ("up", "down", "right", "left", "home", "end"), strict=True)
    },
}


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


class FullScreen:
    """Gives the terminal back as it was, however the block ends, and while the process is suspended."""

    def __enter__(self) -> Self:
        self._console = Console()
        self._input = sys.stdin.fileno()
        self._settings = termios.tcgetattr(self._input)
        self._undo = ExitStack()
        self._woken, self._wake = os.pipe()
        self._undo.callback(os.close, self._woken)
        self._undo.callback(os.close, self._wake)
        for number in (signal.SIGWINCH, signal.SIGTSTP, signal.SIGTERM):
            self._undo.callback(signal.signal, number, signal.signal(number, self._signalled))
        self._undo.callback(self._give_back)
        self._take()
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()

    def _take(self) -> None:
        tty.setcbreak(self._input, termios.TCSANOW)
        self._write(_ENTER)

    def _give_back(self) -> None:
        self._write(_LEAVE)
        termios.tcsetattr(self._input, termios.TCSAFLUSH, self._settings)

    def _signalled(self, number: int, frame: object) -> None:
        os.write(self._wake, bytes([number]))

    def _write(self, text: str) -> None:
        sys.stdout.write(encodable(text, sys.stdout.encoding, "replace"))
        sys.stdout.flush()

    @property
    def size(self) -> tuple[int, int]:
        columns, lines = os.get_terminal_size(sys.stdout.fileno())
        return columns or 80, lines or 24

    def draw(self, rows: Sequence[Text]) -> None:
        self._write("".join(f"\x1b[{n};1H\x1b[2K{painted(row, self._console)}" for n, row in enumerate(rows, 1)))

    def presses(self) -> Iterator[str]:
        """A character, or a name such as `up` or `enter`, until the input ends. `redraw` follows a resize."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while True:
            if self._woken in select.select([self._input, self._woken], [], [])[0]:
                self._obey(os.read(self._woken, 1)[0])
                yield "redraw"
                continue
            if not (data := os.read(self._input, 4096)):
                return
            typed = decoder.decode(data)
            while (wait := _patience(typed)) and select.select([self._input], [], [], wait)[0]:
                if not (data := os.read(self._input, 4096)):
                    return
                typed += decoder.decode(data)
            for key in _KEY.finditer(typed):
                name = _NAMES.get(key[0][1:] or key[0], key[0])
                yield name if key[1] is None else PASTED + key[1]

    def _obey(self, number: int) -> None:
        if number == signal.SIGTERM:
            raise KeyboardInterrupt
        if number == signal.SIGTSTP:
            self._give_back()
            os.kill(os.getpid(), signal.SIGSTOP)
            self._take()


def _patience(typed: str) -> float:
    """How many seconds to wait for the rest of a paste or of a key's sequence."""
    if typed.count("\x1b[200~") > typed.count("\x1b[201~"):
        return 2
    return 0.03 if _UNFINISHED.search(typed) else 0
