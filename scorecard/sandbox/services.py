"""Waits for a task's services, and keeps what they print.

A backend says how a service is started and asked. What counts as ready, and what is said when it is not, is the same
everywhere, so it is here.
"""

from __future__ import annotations

import re
import shlex
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from scorecard.errors import ServiceError
from scorecard.protocols import Output, Stream
from scorecard.records import Service
from scorecard.util.head_and_tail import HeadAndTail
from scorecard.util.text import duration, last_lines

KEPT_LOG = 200_000  # bytes of each service's output, head and tail
# Shell text that follows a service's command, so that its output ends by saying how it ended.
REPORT_EXIT = 'printf "\\n[The service exited with status %s.]\\n" $?'
_EXIT = re.compile(r"^\[The service exited with status (\d+)\.\]$", re.MULTILINE)
_SETTLE = 0.5  # seconds that a service with no `ready` must last
_LONGEST_PAUSE = 0.5


class CommandServiceError(ServiceError):
    """The service that failed runs inside the sandbox, so the task's files may be the cause."""


class RunningService(ABC):
    """A service that has been started."""

    def __init__(self, service: Service) -> None:
        self.service = service

    @abstractmethod
    def ask(self, command: str, timeout: float) -> Output:
        """Run a command where the service runs."""

    @abstractmethod
    def ending(self) -> str | None:
        """How it ended, as the rest of a sentence, or None while it may still serve."""

    @abstractmethod
    def log(self) -> str:
        """What it has printed so far."""


class Recording:
    """The output of a process, read in the background so that the process never waits for a reader."""

    def __init__(self, stream: Stream) -> None:
        self._output = HeadAndTail(KEPT_LOG)
        self._lock = threading.Lock()
        self.is_over = threading.Event()
        threading.Thread(target=self._read, args=(stream,), name="service-output", daemon=True).start()

    def text(self) -> str:
        with self._lock:
            return Output(0, *self._output.parts()).text()

    def exit_status(self) -> int | None:
        """The status that REPORT_EXIT printed, if it has."""
        found = _EXIT.search(self.text())
        return int(found[1]) if found else None

    def _read(self, stream: Stream) -> None:
        for data in iter(stream.receive, b""):
            with self._lock:
                self._output.write(data)
        self.is_over.set()


def answer_of(stream: Stream, timeout: float, exit_status: Callable[[], int]) -> Output:
    """Wait for a process that an engine started. `exit_status` is asked once its output has ended."""
    recording = Recording(stream)
    try:
        if recording.is_over.wait(timeout):
            return Output(exit_status(), recording.text().encode())
        return Output(137, recording.text().encode(), timed_out=True)
    finally:
        stream.close()


def arguments_of(service: Service) -> list[str]:
    """What replaces the command of a service's image.

    Plain words go to the image's entry point as they are, since PostgreSQL's and others' prepare the server only
    when they see its name. Anything more is left to a shell.
    """
    if not service.command:
        return []
    command = service.command.strip()
    if re.search(r"[|&;<>$`\n]|^\w+=", re.sub(r"'[^']*'", "", command)):
        return ["sh", "-c", command]
    return shlex.split(command)


def wait_until_ready(running: RunningService) -> None:
    """Return once a service can be used, or raise a ServiceError with its last lines."""
    service = running.service
    if not service.ready:
        time.sleep(_SETTLE)
        require_alive(running)
        return
    deadline = time.monotonic() + service.timeout
    pause = 0.02
    while True:
        answer = running.ask(service.ready, max(deadline - time.monotonic(), 1))
        require_alive(running)
        if answer.exit_code == 0:
            return
        if time.monotonic() >= deadline:
            break
        time.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_PAUSE)
    how = "did not end" if answer.timed_out else f"exited {answer.exit_code}"
    said = f":\n{last_lines(answer.text(), 4)}" if answer.text().strip() else "."
    advice = f"\nIts `ready` {how}{said}\nMend the service or its `ready`, or give it a longer `timeout`."
    raise _failure(running, f"was not ready after {duration(service.timeout)}", advice)


def logs_of(services: Iterable[RunningService]) -> str:
    """The output of each service, under its name."""
    return "".join(f"=== service {each.service.name} ===\n{each.log().strip()}\n\n" for each in services)


def require_alive(running: RunningService) -> None:
    """Raise a ServiceError if a service that is not yet ready has ended."""
    if ending := running.ending():
        raise _failure(running, f"{ending} before it was ready")


def _failure(running: RunningService, what: str, advice: str = "") -> ServiceError:
    printed = _EXIT.sub("", running.log()).strip()
    last_words = f"Its last lines:\n{last_lines(printed)}" if printed else "It printed nothing."
    message = f"The service `{running.service.name}` {what}. {last_words}{advice}"
    return ServiceError(message) if running.service.image else CommandServiceError(message)
