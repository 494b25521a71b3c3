"""Watches the engine and the disk under a backend's sandboxes, so that there is evidence when something fails.

Asking afterwards is not enough: by then a silent engine answers again, and a neighbour has removed its large file.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from scorecard.errors import SandboxError
from scorecard.sandbox.blame import Fault, Part
from scorecard.util import awake
from scorecard.util.holds import wait_limit
from scorecard.util.text import duration

FULL = 1 << 20  # free bytes under which a disk is full
NEARLY_FULL = 256 << 20  # enough to believe a command that says so, whose own large file may be gone again
ENGINE_PATIENCE = 3.0  # seconds
_ENGINE_INTERVAL = 1.0
_DISK_INTERVAL = 0.25
_LONG_SUSPENSION = 5.0


class Machine:
    """What has been wrong with the machine, and when. Any thread may use it.

    `engine` is the engine's name as the user reads it, and `ping` raises a SandboxError unless that answers.
    """

    def __init__(self, engine: str, ping: Callable[[], None] | None) -> None:
        self.engine = engine
        self._ping = ping
        self._disk: Path | None = None
        self._lock = threading.RLock()
        self._is_watching = False
        self._closed = threading.Event()
        self._last_seen: dict[Part, tuple[float, Fault]] = {}
        self._unanswered_since: float | None = None
        self._refusal: str | None = None
        self._engine_away = 0.0  # seconds in all

    def watch(self, disk: Path | None) -> None:
        """Start watching, unless that has been done. `disk` is where sandboxes write, if that is on this machine."""
        with self._lock:
            if self._is_watching:
                return
            self._is_watching = True
            self._disk = disk
        if self._ping:
            self._repeat(self.ask_engine, _ENGINE_INTERVAL)
        if disk:
            self._repeat(self.full_disk, _DISK_INTERVAL)

    def close(self) -> None:
        """Stop watching."""
        self._closed.set()

    def note(self, part: Part, sentence: str) -> None:
        """Record that something is wrong at this moment."""
        with self._lock:
            self._last_seen[part] = (time.monotonic(), Fault(part, sentence))

    def faults_since(self, moment: float) -> list[Fault]:
        """List what has been wrong at any time since a reading of `time.monotonic`."""
        self.full_disk()
        with self._lock:
            self.lost_engine()
            faults = [fault for seen, fault in self._last_seen.values() if seen >= moment]
        for start, end in awake.suspensions():
            if end >= moment and end - start >= _LONG_SUSPENSION:
                faults.append(Fault(Part.CLOCK, f"scorecard was suspended for {duration(end - start)}."))
        return faults

    def now(self) -> float:
        """Read the clock for time limits in a sandbox. It stands still while we are suspended or the engine is away."""
        with self._lock:
            return awake.now() - self._engine_away - self._away_at_present()

    def ask_engine(self) -> None:
        """Ping the engine, if there is one, and record how that went."""
        if not self._ping:
            return
        with self._lock:
            if self._unanswered_since is None:
                self._unanswered_since = awake.now()
        try:
            self._ping()
        except SandboxError as error:
            with self._lock:
                self._unanswered_since = self._unanswered_since or awake.now()
                self._refusal = f"{str(error).rstrip('.')}."
                self.lost_engine()
            return
        with self._lock:
            self._engine_away += self._away_at_present()
            self._unanswered_since = self._refusal = None

    def lost_engine(self) -> str | None:
        """Give a sentence if the engine is away or silent at present."""
        with self._lock:
            if self._unanswered_since is None:
                return None
            silence = awake.now() - self._unanswered_since
            if not self._refusal and silence < ENGINE_PATIENCE:
                return None
            sentence = self._refusal or f"The engine did not answer for {duration(silence)}."
            self.note(Part.ENGINE, sentence)
            return sentence

    def full_disk(self, least: int = FULL) -> str | None:
        """Give a sentence if the disk under the sandboxes is on this machine, and has under `least` bytes free."""
        if not self._disk:
            return None
        try:
            status = os.statvfs(self._disk)
        except OSError:
            return None
        blocks = status.f_bavail if os.geteuid() else status.f_bfree
        has_space = blocks * status.f_frsize >= least or not status.f_blocks  # some file systems count neither
        has_inodes = status.f_favail > 0 or not status.f_files
        if has_space and has_inodes:
            return None
        sentence = f"There was no space left on the disk that holds the sandboxes, at {self._disk}."
        self.note(Part.DISK, sentence)
        return sentence

    def _away_at_present(self) -> float:
        if self._unanswered_since is None or not self.lost_engine():
            return 0.0
        return min(awake.now() - self._unanswered_since, wait_limit())

    def _repeat(self, look: Callable[[], object], interval: float) -> None:
        def keep_looking() -> None:
            while not self._closed.wait(interval):
                look()

        threading.Thread(target=keep_looking, name="machine-watch", daemon=True).start()
