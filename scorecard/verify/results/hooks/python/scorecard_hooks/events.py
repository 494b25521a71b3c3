"""Writes the events that `readers/events.py` reads. Tests may replace anything in `os`, so its parts are kept here."""

from __future__ import annotations

import os
from os import close, getpid, urandom, write
from os import open as open_file

_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), ord('"'), ord("\\"))}
_ROOT = os.environ.get("SCORECARD_TASK_FOLDER", "/")
_ROOTS = (os.path.join(_ROOT, ""), os.path.join(os.path.realpath(_ROOT), ""))


class EventWriter:
    """The report of one call of a runner. While it is open, no other runner in this process or below it reports."""

    def __init__(self, runner: str) -> None:
        self._folder = os.environ.pop("SCORECARD_REPORTS")
        self._call = urandom(8).hex()
        self._process = getpid()
        self._write(runner=runner)

    @staticmethod
    def is_wanted() -> bool:
        return "SCORECARD_REPORTS" in os.environ

    def result(self, name: str, status: str, message: str = "", file: str = "", kind: str = "test") -> None:
        self._write(id=name, status=status, message=message[:4000], file=file, kind=kind)

    def close(self, finished: bool) -> None:
        if finished:
            self._write(end="")
        os.environ["SCORECARD_REPORTS"] = self._folder

    def _write(self, **fields: str) -> None:
        if getpid() != self._process:  # a test forked
            return
        pairs = "".join(f',"{key}":"{value.translate(_ESCAPES)}"' for key, value in fields.items())
        line = f'{{"call":"{self._call}"{pairs}}}\n'
        try:
            file = open_file(f"{self._folder}/python", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
            write(file, line.encode("utf-8", "replace"))
            close(file)
        except OSError:
            pass  # the result is then missing, and the tests go on


def in_task(path: str) -> str:
    """An absolute path as seen from the task's folder, if it is in there."""
    for root in _ROOTS:
        if path.startswith(root):
            return path[len(root) :]
    return path
